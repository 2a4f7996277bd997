"""The one thread that runs the model, so that the event loop stays free."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from judgekit.errors import RunStopped
from judgekit.judges.embedded.hardware import prepare_torch
from judgekit.judges.embedded.plan import Plan
from judgekit.judges.embedded.source import Source
from judgekit.judges.protocol import Failure, Reply, Request

if TYPE_CHECKING:
    from judgekit.judges.embedded.draft import Draft
    from judgekit.judges.embedded.engine import Engine


@dataclass(eq=False)
class Job:
    request: Request
    adapter: Source | None
    keeps_opening: bool
    answer: Future[Reply | Failure] = field(default_factory=Future)
    draft: "Draft | None" = None

    def settle(self, outcome: Reply | Failure | BaseException) -> None:
        with suppress(InvalidStateError):  # whoever asked has stopped waiting
            if isinstance(outcome, BaseException):
                self.answer.set_exception(outcome)
            else:
                self.answer.set_result(outcome)


class _Abandoned(BaseException):
    """Nobody waits for the work in hand. Not an Exception, so that no library swallows it."""


class Worker:
    """Loads the model for the first job, and keeps it. Belongs to no event loop."""

    def __init__(self, plan: Plan) -> None:
        self.engine: Engine | None = None
        self._plan = plan
        self._jobs: list[Job] = []
        self._lock = threading.Lock()
        self._running = False
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="judgekit-model")

    def submit(self, jobs: Sequence[Job]) -> None:
        with self._lock:
            self._jobs = [*self._jobs, *jobs]
            if not self._running:
                self._running = True
                self._thread.submit(self._work)

    def _work(self) -> None:
        while jobs := self._waiting():
            try:
                self._step(jobs)
            except _Abandoned:
                continue
            except Exception as error:
                for job in jobs:
                    job.settle(_explained(error))

    def _waiting(self) -> list[Job]:
        with self._lock:
            self._jobs = [job for job in self._jobs if not job.answer.done()]
            self._running = bool(self._jobs)
            return self._jobs

    def _checkpoint(self) -> None:
        if all(job.answer.done() for job in self._jobs):
            raise _Abandoned

    def _step(self, jobs: list[Job]) -> None:
        if self.engine is None:
            prepare_torch()
            from judgekit.judges.embedded.engine import Engine

            self.engine = Engine(self._plan, self._checkpoint)
            return
        for job in jobs:
            if job.draft is None:
                self._begin(self.engine, job)
        drafts = {job.draft: job for job in jobs if job.draft is not None}
        if drafts:
            for draft, outcome in self.engine.step(list(drafts)).items():
                drafts[draft].settle(outcome)

    def _begin(self, engine: "Engine", job: Job) -> None:
        try:
            begun = engine.begin(job.request, job.adapter, keeps_opening=job.keeps_opening)
        except Exception as error:
            job.settle(_explained(error))
            return
        if isinstance(begun, Failure):
            job.settle(begun)
        else:
            job.draft = begun


def _explained(error: Exception) -> Exception:
    text = str(error)
    if isinstance(error, MemoryError) or "out of memory" in text or "allocate memory" in text:
        return RunStopped(
            "The embedded judge ran out of memory. Lower cache_megabytes, or use a smaller model."
        )
    return error
