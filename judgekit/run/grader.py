"""From one row to its results: judge, calibrate, escalate and roll up."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from functools import cached_property, partial

from judgekit.calibration.apply import apply_calibration, check_fits, check_made_for
from judgekit.calibration.model import Calibration
from judgekit.errors import InputError, RunStopped
from judgekit.judging import comparison, pointwise
from judgekit.judging.guard import guarded
from judgekit.judging.member import Example, Judged, Member, Notes
from judgekit.judging.panel import Panel, unscored
from judgekit.judging.reduce import over_turns
from judgekit.results.model import Result
from judgekit.rubric.case import Case
from judgekit.run.dry_run import DryMember, as_asked
from judgekit.run.escalation import escalated, naming_second, should_escalate
from judgekit.run.options import JudgeRef
from judgekit.run.ordered import as_they_come, at_hand, in_order
from judgekit.run.rows import CheckedRow, Rows
from judgekit.run.session import Session
from judgekit.run.settings import RunSettings
from judgekit.samples.turns import each_turn


@dataclass(frozen=True)
class Graded:
    """What came of one row."""

    result: Result
    turns: Sequence[Result] = ()
    """The results that `result` rolls up, if every turn was graded."""
    examples: Sequence[Example] = ()
    """What a head is taught from: the result's, or else each scored turn's."""
    stop: RunStopped | None = None
    """Why the run cannot go on. After it, rows that the store cannot answer are `not_run`."""
    shown: Callable[[], str] | None = None
    """In a dry run, gives the row as the judge would get it."""

    @property
    def results(self) -> list[Result]:
        return [*self.turns, self.result]


@dataclass(frozen=True)
class Grader:
    """A scorer's judges, open in one session."""

    session: Session
    settings: RunSettings
    calibration: Calibration | None
    panel: Panel
    second: Panel | None
    """The judge to escalate to."""

    @classmethod
    async def open(cls, session: Session) -> "Grader":
        settings, calibration = session.settings, session.settings.calibration
        batches, verdicts = session.batches, settings.verdict_settings
        kind = DryMember if settings.dry_run else batches.member if batches else Member

        async def member(named: JudgeRef, *, second: bool = False) -> Member:
            judge = await session.judge(named, settings.config(named, second=second))
            return kind(judge, await judge.identify(), verdicts)

        first = [await member(judge) for judge in settings.judges()]
        if len({each.identity.fingerprint for each in first}) < len(first):
            raise InputError("A panel names the same judge twice. --passes asks one judge again.")
        head = calibration.rule.head if calibration else None
        panel, second = Panel(first, verdicts, head, teach=settings.teach), None
        if calibration:  # So that a server does not start, only to refuse every row.
            rubric = calibration.rubric.replace(criterion=calibration.criteria[0])
            check_made_for(calibration, rubric, panel.info)
        if settings.escalate_to is not None:
            second = Panel([await member(settings.escalate_to, second=True)], verdicts)
            if second.info.fingerprint == panel.info.fingerprint:
                raise InputError("--escalate-to names the judge that is asked first. Name another.")
        return cls(session, settings, calibration, panel, second)

    async def grade(self, rows: Rows | list[CheckedRow]) -> AsyncGenerator[Graded]:
        """In a batched run, all replies are fetched first, and the rows then read the store."""
        grader, stop = self, None
        if self.session.batches and not self.settings.dry_run:
            stop = await self.session.batches.gather(lambda: self._rehearse(rows))
            if stop:
                self.session.halt(stop)
            grader = await self.open(self.session)
        async with aclosing(grader._each(rows)) as done:
            async for graded in done:
                yield replace(graded, stop=stop) if stop else graded

    async def _rehearse(self, rows: Rows | list[CheckedRow]) -> None:
        """A pass whose results are dropped. It records the requests that the store lacks."""
        grader = await self.open(self.session)  # The last round may have answered its probes.
        async with aclosing(grader._each(rows)) as done:
            async for graded in done:
                if graded.stop:
                    raise graded.stop

    def _each(self, rows: Rows | list[CheckedRow]) -> AsyncGenerator[Graded]:
        slow = isinstance(rows, Rows) and rows.once_only
        return in_order(as_they_come(rows) if slow else at_hand(rows), self.row, self._width)

    @cached_property
    def _width(self) -> int:
        """Twice as many rows as requests, so that a judge never waits for a prompt."""
        return 2 * max(self.settings.config(j).concurrency for j in self.settings.judges())

    async def row(self, row: CheckedRow) -> Graded:
        if row.problem:
            return Graded(unscored(self._blank(row), "bad_row", f"{row.where}: {row.problem}"))
        if row.each_turn:
            graded = await self._conversation(row)
        else:
            graded = await self._escalate(row, await self._judge(row))
        if self.second is None:
            return graded
        return replace(graded, result=naming_second(graded.result, self.second.info))

    async def _conversation(self, row: CheckedRow) -> Graded:
        (case,), whole, allowed = row.cases, self._blank(row), self.settings.allow_failures
        samples = each_turn(case.sample)
        rows = [replace(row, cases=(Case(case.rubric, each, case.values),)) for each in samples]
        # A calibration of whole conversations flags the roll-up, and never a turn.
        as_whole = self.calibration is not None and self.calibration.unit == "conversation"

        # Each turn's prompts hold all the earlier turns, so only a few may exist at once.
        places = asyncio.Semaphore(self._width)

        async def turn(number: int, row: CheckedRow, second: Panel | None = None) -> Graded:
            async with places:
                row = replace(row, cases=(replace(row.cases[0]),))  # A case caches its history.
                if second:
                    return await self._ask(row, second, turn=number)
                graded = await self._judge(row, turn=number, group_id=whole.group_id)
                return graded if as_whole else await self._escalate(row, graded)

        asked = await asyncio.gather(*(turn(*numbered) for numbered in enumerate(rows, 1)))
        turns = [graded.result for graded in asked]
        rolled = over_turns(whole, turns, allowed)
        if self.calibration:
            rolled = apply_calibration(self.calibration, rolled, turns)
        if as_whole and self.second and should_escalate(rolled):
            jobs = (turn(n, row, self.second) for n, row in enumerate(rows, 1))
            asked += await asyncio.gather(*jobs)
            again = [graded.result for graded in asked[len(rows) :]]
            turns = list(map(escalated, turns, again))
            rolled = escalated(rolled, over_turns(whole, again, allowed))
        stop = next((each.stop for each in asked if each.stop), None)
        examples = [each for graded in asked[: len(rows)] for each in graded.examples]
        return Graded(rolled, turns, examples, stop, asked[0].shown)

    async def _judge(self, row: CheckedRow, **place: object) -> Graded:
        if self.calibration is None:
            return await self._ask(row, self.panel, **place)
        blank = self._blank(row)
        check_made_for(self.calibration, blank.rubric, blank.judge)  # Before the row is paid for.
        check_fits(self.calibration, blank)
        graded = await self._ask(row, self.panel, **place)
        untaught = next((example.own for example in graded.examples), None)
        result = apply_calibration(self.calibration, graded.result, untaught=untaught)
        return replace(graded, result=result)

    async def _escalate(self, row: CheckedRow, first: Graded) -> Graded:
        if self.second is None or not should_escalate(first.result):
            return first
        second = await self._ask(row, self.second)
        result = escalated(first.result, second.result)
        return Graded(
            result, examples=first.examples, stop=first.stop or second.stop, shown=first.shown
        )

    async def _ask(self, row: CheckedRow, panel: Panel, **place: object) -> Graded:
        notes, stop = Notes(), None
        try:
            if row.pairs:
                judged = await comparison.compare(row.cases, panel, notes)
            else:
                judged = await pointwise.score(row.cases[0], panel, notes)
                if self.settings.guard:
                    own = await guarded(row.cases[0], judged.result, panel, notes)
                    judged = judged._replace(result=own)
        except RunStopped as error:
            self.session.halt(stop := error)
            judged = Judged(unscored(self._blank(row), "not_run", str(stop)))
        result = panel.annotated(judged.result, notes).replace(**place)
        examples = [judged.example] if judged.example else []
        shown = partial(as_asked, row, panel.members[0]) if self.settings.dry_run else None
        return Graded(result, examples=examples, stop=stop, shown=shown)

    def _blank(self, row: CheckedRow) -> Result:
        if row.pairs:
            return comparison.blank_comparison(row.cases, self.panel)
        return pointwise.blank_score(row.cases[0], self.panel)
