"""A batched run: go through the rows, send what the store lacks, and go through them again."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from judgekit.batch.judge import BatchedJudge, at_half_price
from judgekit.batch.lines import Lines
from judgekit.batch.records import BatchRecords
from judgekit.batch.service import NoAnswer
from judgekit.batch.submit import ApiSubmitter, FolderSubmitter
from judgekit.errors import InputError, RunStopped
from judgekit.files import PathLike
from judgekit.judges.cache import CachedJudge
from judgekit.judges.config import JudgeConfig
from judgekit.judges.cost import Meter
from judgekit.judges.probe import Capabilities, probe
from judgekit.judges.protocol import Failure, Judge, Reply, Request
from judgekit.judges.served.endpoint import find_endpoint
from judgekit.judges.served.judge import ServedJudge
from judgekit.judges.wrapper import Wrapper
from judgekit.judging.member import Member, Unscored
from judgekit.store.sqlite import Store
from judgekit.values import digest

log = logging.getLogger(__name__)

FIRST_WAIT, LONGEST_WAIT = 1.0, 60.0
"""Seconds between looks at the batches."""

_MOST_MISSED_LOOKS = 15


class _BatchMember(Member):
    """For a judge whose probes may be pending too."""

    async def _probe(self) -> Capabilities:
        try:
            return await probe(_PendingRaises(self.judge))
        except Unscored:
            if not (isinstance(self.judge, BatchedJudge) and self.judge.rehearsing):
                raise
        # A guess, true of vLLM, lets the rows' requests go out with the probes. No result uses it.
        return Capabilities(logprobs=True, splits_digits=True, prefill=True)


class _PendingRaises(Wrapper):
    async def ask(self, requests: Sequence[Request]) -> Sequence[Reply | Failure]:
        answers = await self.inner.ask(requests)
        for answer in answers:
            if isinstance(answer, Failure) and answer.reason == "pending":
                raise Unscored("pending", answer.message)
        return answers


class Batches:
    """A run's batches: through the Batch API, or in `folder`. `exits` closes what they open."""

    member = _BatchMember

    def __init__(
        self,
        store: Store,
        meter: Meter,
        exits: AsyncExitStack,
        *,
        folder: PathLike | None,
        wait: bool,
        dry_run: bool,
    ) -> None:
        assert store.path
        self._store, self._meter, self._exits, self._dry_run = store, meter, exits, dry_run
        self._home = Path(store.path).resolve().parent
        self._lock = FileLock(f"{Path(store.path).resolve()}-batch.lock")
        self._folder = None if folder is None else Path(folder)
        self._waits = folder is None and wait
        self._submitters: dict[str, ApiSubmitter | FolderSubmitter] = {}
        self._used: dict[BatchedJudge, int] = {}

    async def judge(
        self, config: JudgeConfig, metered: Callable[[Judge, JudgeConfig], Judge]
    ) -> Judge:
        """Each pass over the rows asks again, and gets the same judge."""
        if known := self._submitters.get(name := config.model_dump_json()):
            return known.judge
        folder, endpoint = self._folder, find_endpoint(config)
        if endpoint.azure and folder is None:
            raise InputError("--batch does not speak Azure's Batch API. Use --batch-dir.")
        served = ServedJudge(config, offline=folder is not None)
        self._exits.push_async_callback(served.close)
        identity = await served.identify()
        if self._dry_run:
            counted = metered(served, at_half_price(config))
            return CachedJudge(counted, identity, self._store)
        # Seen from the store, a folder is the same when the whole project moves.
        place = folder and os.path.relpath(folder.resolve(), self._home)
        records = BatchRecords(self._store, digest(identity.fingerprint, place))
        inner, lines = metered(served, config), Lines(config, endpoint)
        judge = BatchedJudge(
            inner, identity, self._store, records, lines, self._meter, live=folder is None
        )
        self._submitters[name] = (
            ApiSubmitter(judge, self._home) if folder is None else FolderSubmitter(judge, folder)
        )
        self._exits.push_async_callback(self._submitters[name].close)
        return judge

    async def gather(self, rehearse: Callable[[], Awaitable[None]]) -> RunStopped | None:
        """Fetch all replies, or return what stopped that. `rehearse` judges every row."""
        stop = None
        try:
            await self._rounds(rehearse)
        except RunStopped as error:
            stop = error
        except OSError as error:
            stop = RunStopped(f"Cannot keep a batch's files in {self._home}: {error}.")
        for submitter in self._submitters.values():
            submitter.judge.rehearsing = False
            submitter.judge.continues = not self._waits and bool(stop or self._awaited)
            if stop or not self._awaited:  # After the last pass, which lists the failures.
                self._exits.callback(submitter.judge.records.start_afresh)
            for number in sorted(submitter.judge.awaited):
                batch = submitter.judge.records.batch(number)
                if batch and batch.name and isinstance(submitter, FolderSubmitter):
                    log.info("%s", submitter.instructions(batch))
        return stop

    async def _rounds(self, rehearse: Callable[[], Awaitable[None]]) -> None:
        while True:
            await self._rehearse(rehearse)
            if await self._collect():
                continue
            await self._send()
            if not self._awaited:
                break
            if not self._waits:
                return
            await self._wait()
        if any(next(judge.unsent(), None) for judge in self._judges):
            raise self._meter.over_limit(carried=not self._waits)

    async def _rehearse(self, rehearse: Callable[[], Awaitable[None]]) -> None:
        before = [(judge, self._used[judge]) for judge in self._judges if judge.received]
        for judge in self._judges:
            judge.records.want_nothing()
            judge.used = judge.received = 0
        await rehearse()
        self._used = {judge: judge.used for judge in self._judges}
        if self._waits and any(judge.used <= used for judge, used in before):
            # Going on could mean paying for round after round.
            raise RunStopped("The input or its prompts changed while a batch was running.")

    async def _collect(self) -> bool:
        changed = False
        async with self._alone():
            for submitter in self._submitters.values():
                for number in sorted(submitter.judge.awaited):
                    if batch := submitter.judge.records.batch(number):
                        changed |= await submitter.collect(batch)
                    else:  # Another process has read it.
                        submitter.judge.awaited.discard(number)
                        changed = True
        return changed

    async def _send(self) -> None:
        async with self._alone():
            sending = [one for one in self._submitters.values() if next(one.judge.unsent(), None)]
            for submitter in sending:  # This costs a little, so it comes before any is promised.
                await submitter.prepare()
            for submitter in sending:
                for number in await submitter.judge.pack(self._budget()):
                    await submitter.send(number)

    async def _wait(self) -> None:
        log.info("Waiting, which can take up to a day. It is safe to interrupt and run again.")
        pause, missed = FIRST_WAIT, 0
        while self._awaited:
            await asyncio.sleep(pause)
            pause = min(pause * 1.5, LONGEST_WAIT)
            try:
                await self._collect()
                missed = 0
            except NoAnswer:
                if (missed := missed + 1) >= _MOST_MISSED_LOOKS:
                    raise

    def _budget(self) -> float:
        self._meter.refuse_copy()
        promised = sum(judge.records.size(n)[1] for judge in self._judges for n in judge.awaited)
        return max(self._meter.left - promised, 0)

    @asynccontextmanager
    async def _alone(self) -> AsyncIterator[None]:
        """Another process would take a batch that is being sent for one that was abandoned."""
        while not self._lock.is_locked:
            try:
                self._lock.acquire(blocking=False)
            except Timeout:
                await asyncio.sleep(FIRST_WAIT)
        try:
            yield
        finally:
            self._lock.release()

    @property
    def _judges(self) -> list[BatchedJudge]:
        return [submitter.judge for submitter in self._submitters.values()]

    @property
    def _awaited(self) -> bool:
        return any(judge.awaited for judge in self._judges)
