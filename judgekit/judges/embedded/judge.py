"""The embedded judge. Nothing heavy is imported until a request has to be answered."""

import asyncio
import os
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import lru_cache
from typing import TypeVar

from judgekit.judges.config import JudgeConfig
from judgekit.judges.embedded.plan import Plan, make_plan
from judgekit.judges.embedded.source import ADAPTER, Source, download, locate
from judgekit.judges.embedded.worker import Job, Worker
from judgekit.judges.protocol import Failure, Identity, Reply, Request

T = TypeVar("T")

shared_worker = lru_cache(maxsize=2)(Worker)
"""Kept between calls, so that a notebook loads the weights once, whichever adapters it uses."""


def _forget_workers() -> None:
    """A forked child would wait for ever for its parent's threads, the worker's or torch's."""
    if shared_worker.cache_info().currsize and (torch := sys.modules.get("torch")):
        torch.set_num_threads(1)
    shared_worker.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_workers)


class EmbeddedJudge:
    """It looks at its files once. A new judge sees an adapter or a model that was saved again."""

    keeps_openings = True
    """Whether it may write the attention states of a rubric's instructions to the disk."""

    def __init__(self, config: JudgeConfig, make_worker: Callable[[Plan], Worker] = Worker) -> None:
        self._config, self._make_worker = config, make_worker
        self._lock = threading.RLock()
        self._plan: Plan | None = None
        self._worker: Worker | None = None
        self._adapters: dict[str | None, Source | None] = {}

    async def identify(self) -> Identity:
        return (self._plan or await _detached(self._make_plan)).identity(self._config.model)

    async def ask(self, requests: Sequence[Request]) -> Sequence[Reply | Failure]:
        if not requests:
            return []
        worker, names = self._worker, {request.adapter for request in requests}
        if worker is None or not names <= self._adapters.keys():
            worker = await _detached(lambda: self._prepare(names))
        jobs = [Job(r, self._adapters[r.adapter], self.keeps_openings) for r in requests]
        try:
            worker.submit(jobs)
            return await asyncio.gather(*(asyncio.wrap_future(job.answer) for job in jobs))
        finally:
            for job in jobs:
                job.answer.cancel()

    async def close(self) -> None:
        """Nothing belongs to an event loop. The weights go when their worker does."""

    def _make_plan(self) -> Plan:
        with self._lock:
            self._plan = self._plan or make_plan(self._config)
            return self._plan

    def _prepare(self, adapters: set[str | None]) -> Worker:
        with self._lock:
            plan = self._make_plan()
            for name in adapters - self._adapters.keys():
                adapter = plan.adapter if name is None else locate(name, ADAPTER)
                if adapter is not None:
                    download(adapter)
                self._adapters[name] = adapter
            if self._worker is None:
                download(plan.model)
                self._worker = self._make_worker(replace(plan, adapter=None))
            return self._worker


async def _detached(work: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, but Ctrl-C does not have to wait for a download to end."""
    result: Future[T] = Future()

    def run() -> None:
        if result.set_running_or_notify_cancel():
            try:
                result.set_result(work())
            except Exception as error:
                result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(result)
