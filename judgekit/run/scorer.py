"""The engine: rows go in, and one result for each comes out in the same order."""

import asyncio
import logging
import os
import re
import threading
import weakref
from collections import Counter
from collections.abc import (
    AsyncGenerator,
    AsyncIterable,
    AsyncIterator,
    Iterator,
    Mapping,
    Sequence,
)
from contextlib import aclosing, asynccontextmanager
from typing import Any, Self, Unpack

from judgekit.calibration.model import Calibration, load_calibration
from judgekit.errors import InputError, RunStopped
from judgekit.files import PathLike
from judgekit.judges.cost import Meter
from judgekit.judging.member import Unscored
from judgekit.results.collection import Results
from judgekit.results.completeness import Gap
from judgekit.results.model import Result
from judgekit.rubric.library import RubricRef, load_rubrics
from judgekit.rubric.model import Rubric
from judgekit.run.blocking import Bridge
from judgekit.run.grader import Graded, Grader
from judgekit.run.options import AnyOptions
from judgekit.run.ordered import from_async
from judgekit.run.progress import progress
from judgekit.run.rows import CheckedRow, Rows
from judgekit.run.session import Session
from judgekit.run.settings import RunSettings
from judgekit.run.variables import run_variables
from judgekit.samples.reader import Source, source_files
from judgekit.values import Usage

log = logging.getLogger(__name__)

Rubrics = RubricRef | Sequence[RubricRef]


class Scorer:
    """A rubric and a judge, kept open between calls. Its options are `score`'s and `compare`'s.

    It is safe to call from several threads or event loops. `max_cost` is for its whole life.

        with judgekit.Scorer("trait", variables={"trait": "sycophancy"}) as scorer:
            results = scorer.score(rows)
    """

    def __init__(self, rubric: Rubrics, **options: Unpack[AnyOptions]) -> None:
        self._set_up(rubric, RunSettings.of({"progress": False, **options}, AnyOptions))

    @classmethod
    def of(cls, rubric: Rubrics, settings: RunSettings, meter: Meter | None = None) -> Self:
        """From settings that are already checked. Scorers that share a `meter` share its limit."""
        scorer = cls.__new__(cls)
        scorer._set_up(rubric, settings, meter)
        return scorer

    def _set_up(self, rubric: Rubrics, settings: RunSettings, meter: Meter | None = None) -> None:
        given = settings.calibration
        self.calibration = made = None if given is None else load_calibration(given)
        self.rubrics = load_rubrics(rubric)
        self._files = settings.files(self.rubrics)
        self.settings = settings.replace(
            calibration=made,
            variables=run_variables(self.rubrics, settings.project, settings.variables),
            project=settings.project.replace(variables={}, rubrics={}),
        )
        for notice in _of_calibration(made, self.rubrics, self.settings.variables) if made else ():
            log.warning("%s", notice)
        self._said: set[str] = set()
        self.meter = meter or Meter(settings.cost_limit)
        # By process, since a forked child has none of its parent's threads.
        self._pools: dict[int, Pool] = {}
        self._opening: dict[int, threading.Lock] = {}
        weakref.finalize(self, _close, self._pools)

    def _open(self, loop: asyncio.AbstractEventLoop | None = None) -> "Pool":
        with self._opening.setdefault(pid := os.getpid(), threading.Lock()):
            if pid not in self._pools:
                self._pools[pid] = Pool(self.settings, self.meter, loop)
            return self._pools[pid]

    def score(self, rows: Source) -> Results:
        """As `judgekit.score`. After a `RunStopped`, the next call tries the judge again."""
        return self._open().run(self._collect(self.read(rows, pairs=False)))

    def compare(self, rows: Source) -> Results:
        """As `judgekit.compare`."""
        return self._open().run(self._collect(self.read(rows, pairs=True)))

    async def ascore(self, rows: Source) -> Results:
        return await self._open().arun(self._collect(self.read(rows, pairs=False)))

    async def acompare(self, rows: Source) -> Results:
        return await self._open().arun(self._collect(self.read(rows, pairs=True)))

    def stream(self, rows: Source, *, pairs: bool | None = None) -> Iterator[Result]:
        """Results one by one and in order, in flat memory, from rows that may never end.

        Responses are compared if the rubric does that, or with `pairs=True`.
        """
        yield from self._open().iterate(self._results(self.read(rows, pairs=pairs)))

    async def astream(
        self, rows: Source | AsyncIterable[Any], *, pairs: bool | None = None
    ) -> AsyncGenerator[Result]:
        """`stream`, for async code. It takes an async iterable too."""
        source = from_async(rows) if isinstance(rows, AsyncIterable) else rows
        results = self._results(self.read(source, pairs=pairs))
        async with aclosing(self._open().aiterate(results)) as done:
            async for result in done:
                yield result

    @property
    def usage(self) -> Usage:
        """All that the scorer has spent, probes and retries included."""
        return self.meter.spent

    def close(self) -> None:
        """Close the connections and the store. A later call opens them again."""
        _close(self._pools)

    async def aclose(self) -> None:
        if pool := self._pools.pop(os.getpid(), None):
            await pool.aclose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        """The judges then run on this event loop, and not in a thread of the scorer's own."""
        self._open(asyncio.get_running_loop())
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy for another process opens its own judges, and may not spend against `max_cost`."""
        return Scorer.of, (self.rubrics, self.settings, self.meter)

    def read(self, source: Source, *, pairs: bool | None = None) -> Rows:
        """Bind rows to the rubrics. All but a stream are checked whole, before any is paid for."""
        if type(source).__name__ == "LazyBatch" and isinstance(source, Mapping):
            # The columns that a Hugging Face dataset's `map(batched=True)` passes.
            source = [
                dict(zip(source, row, strict=True)) for row in zip(*source.values(), strict=True)
            ]
        if pairs is None:
            several = len(self.rubrics) > 1 or self.settings.against is not None
            pairs = several or self.rubrics[0].spec.pairwise
        return Rows(source, self.rubrics, self.settings, pairs, self._said)

    def inputs(self, rows: Rows) -> list[PathLike]:
        """Every file that a run depends on, which no output may replace."""
        against = self.settings.against
        return [
            *source_files(rows.source),
            *source_files(() if against is None else against),
            *self._files,
        ]

    async def grade(self, rows: Rows | list[CheckedRow]) -> AsyncGenerator[Graded]:
        """What all the calls above are made of. Use it inside `async with`."""
        pool = self._pools.get(os.getpid())
        if pool is None or pool.loop is not asyncio.get_running_loop():
            raise RunStopped("The scorer was closed before this call began.")
        total = rows.total if isinstance(rows, Rows) else len(rows)
        with progress(total, shown=self.settings.progress) as advance:
            async with aclosing(pool.grade(rows)) as done:
                async for graded in done:
                    yield graded
                    advance()
                    if total is None and any(r.reason == "not_run" for r in graded.results):
                        log.warning("The rest of the stream, which may never end, was not read.")
                        return

    async def _collect(self, rows: Rows) -> Results:
        results = Results(inputs=self.inputs(rows))
        try:
            async with aclosing(self._results(rows)) as done:
                async for result in done:
                    results.append(result)
        except RunStopped as error:
            stop = RunStopped(str(error))  # Other callers may hold the same error.
            stop.results = results
            results.gap = Gap(open_ended=rows.once_only)
            raise stop from error.__cause__
        return results

    async def _results(self, rows: Rows) -> AsyncGenerator[Result]:
        stop = None
        async with aclosing(self.grade(rows)) as done:
            async for graded in done:
                stop = stop or graded.stop
                for result in graded.results:
                    yield result
        if stop:
            raise stop


def _close(pools: "dict[int, Pool]") -> None:
    if own := pools.pop(os.getpid(), None):
        own.close()
    for inherited in pools.values():
        inherited.disown()


def _of_calibration(
    made: Calibration, rubrics: Sequence[Rubric], variables: Mapping[str, Any]
) -> Iterator[str]:
    """What to know before any row is paid for."""
    if made.finding.status == "unfit":
        yield f"This calibration found the judge unfit, so a gate will fail. {made.finding.message}"
    if made.rule.threshold is None or made.rule.per_criterion:
        return
    in_rule = {n for r in rubrics for n in re.findall(r"\w+", r.spec.rules.get("passed", ""))}
    for name, value in variables.items():
        if name in in_rule and type(value) in (int, float):
            yield (
                f"The calibration's threshold, {made.rule.threshold:.4g}, decides which rows pass. "
                f"It overrides {name}={value:g}."
            )


class Pool(Bridge):
    """One open grader for all of a scorer's callers, on the event loop that it belongs to."""

    def __init__(
        self, settings: RunSettings, meter: Meter, loop: asyncio.AbstractEventLoop | None
    ) -> None:
        super().__init__(loop)
        self._settings, self._meter = settings, meter
        self._grader: Grader | None = None
        self._opening, self._callers = asyncio.Lock(), Counter[Session]()

    async def grade(self, rows: Rows | list[CheckedRow]) -> AsyncGenerator[Graded]:
        async with self.grader() as grader, aclosing(grader.grade(rows)) as done:
            async for graded in done:
                yield graded

    @asynccontextmanager
    async def grader(self) -> AsyncIterator[Grader]:
        grader = await self._take()
        try:
            yield grader
        except Exception as error:
            # A probe that raised would raise again for every later caller.
            if grader is self._grader and not isinstance(error, InputError | Unscored):
                self._grader = None
            raise
        finally:
            self._callers[grader.session] -= 1
            await self._close_unused()

    async def _take(self) -> Grader:
        """A session that has halted is left to its callers, and a new one takes its place."""
        async with self._opening:
            grader = self._grader
            if grader is None or (grader.session.halted and self._settings.reconnect):
                session = Session(self._settings, self._meter)
                try:
                    grader = await Grader.open(session)
                except BaseException:
                    await session.exits.aclose()
                    raise
                # Batches keep the books of one input.
                self._grader = None if session.batches else grader
            self._callers[grader.session] += 1
            return grader

    async def _close_unused(self) -> None:
        kept = self._grader and self._grader.session
        for session in [s for s, count in self._callers.items() if not count and s is not kept]:
            del self._callers[session]
            await session.exits.aclose()

    async def release(self) -> None:
        self._grader = None
        await super().release()
        for session in list(self._callers):
            await session.exits.aclose()
