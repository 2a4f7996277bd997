"""Pairs a run with its baseline by id, and tests whether it got better or worse."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from judgekit.errors import InputError
from judgekit.results.findings import require_scores
from judgekit.results.model import Result
from judgekit.results.row import FAILING, Grade, Outcome, Row, Standing, met_rubric
from judgekit.results.setup import Setup, differences, setup_of, what_to_name
from judgekit.results.stored import StoredRun
from judgekit.statistics.intervals import mean_interval
from judgekit.statistics.paired import (
    detectable_mean_drop,
    detectable_rate_drop,
    drop_p_value,
    holm,
)
from judgekit.values import Value

Answer = Literal["worse", "better", "too_few_rows", "no_change"]
"""With no significant change, `no_change` says that the rows rule out a notable one."""

Pair = tuple[Grade, Grade]
"""The baseline's row, then the new one."""

_NOTABLE = 0.1
"""As a share of the scale."""
_FAULTS = {"failed": 1, "unscored": 1, "critical": 2}


class Change(Value):
    """One measure, over the rows that have it in both runs."""

    name: str
    """`pass_rate`, `scored_rate`, `mean_score`, `failing_turns`, or a dimension's name."""
    is_rate: bool
    higher_is_better: bool
    rows: int
    before: float
    after: float
    low: float | None
    high: float | None
    """The 95% interval of `after - before`. None with a single prompt or conversation."""
    answer: Answer
    p_value: float
    """One-sided, for a change for the worse, and adjusted for the tests made beside it."""
    p_better: float
    """The same for a change for the better."""
    regressed: bool
    detectable: float | None
    """The smallest change for the worse that this suite finds 80% of the time, if any."""


class RowChange(Value):
    id: str
    direction: Literal["worse", "better", "same"]
    outcome_before: Outcome
    passed_before: bool | None
    passed_after: bool | None
    """None when the row is unscored, or its rubric has no pass rule."""
    score_before: float | None
    score_after: float | None
    failed_turns_before: tuple[int, ...] = ()
    newly_failing_turns: tuple[int, ...] = ()
    """Turns that got worse. With no pass rule, those that lost a tenth of the scale."""
    better_turns: tuple[int, ...] = ()


class BaselineComparison(Value):
    answer: Answer
    """Worse if any measure is, and else better if any is."""
    paired: int
    missing: tuple[str, ...]
    """Ids that only the baseline has."""
    added: int
    alpha: float
    measures: tuple[Change, ...]
    """These decide the answer."""
    dimensions: tuple[Change, ...]
    """Worst first. They explain a regression, and do not decide one."""
    worse: tuple[RowChange, ...]
    """Rows that stopped passing, then have newly failing turns, then lost a tenth of the scale."""
    newly_passing: int
    edited_prompts: int
    """Rows whose system prompt or persona is not the baseline's."""
    mismatches: tuple[str, ...] = ()
    """How the two runs were judged differently, where that was allowed."""


@dataclass(frozen=True)
class Measure:
    name: str
    read: Callable[[Grade], float | None]
    higher_is_better: bool = True
    span: float | None = None
    """The length of a score's scale. A rate has none."""
    yes_or_no: bool = False


class Baseline:
    """An earlier run's grades. Give it each row of the new run, and then ask for the comparison."""

    def __init__(self, run: StoredRun) -> None:
        self._old: dict[str, tuple[Grade, Setup, int]] = {}
        self._seen, self._edited = Counter[str](), 0
        self._pairs: list[Pair] = []
        self._worse: list[tuple[tuple[bool, bool, float], RowChange]] = []
        self._mismatches: dict[str, str] = {}
        ids, setups = Counter[str](), dict[object, Setup]()
        for row in run:
            require_scores(row.result, "gate")
            ids[row.result.id] += 1
            setup = setup_of(row.result, same_row=True)
            shared = setups.setdefault(tuple(setup.items()), setup)
            self._old[row.result.id] = row.grade(), shared, _prompt(row.result)
        if run.incomplete or run.setups.first is None:
            raise InputError(f"The baseline cannot be used. {run.incomplete}")
        _require_distinct(ids, "baseline")
        self._first, self._has_pass_rule = run.setups.first, run.totals.has_pass_rule
        scores = [grade.score for grade, *_ in self._old.values() if grade.score is not None]
        ends = self._first.rubric.scale or scores or [0]
        self._span = max(ends) - min(ends)

    def add(self, row: Row) -> RowChange | None:
        """How the row moved, if the baseline has it. One new failure outweighs any gain."""
        result = row.result
        require_scores(result, "gate")
        self._seen[result.id] += 1
        if result.id not in self._old:
            return None
        (old, setup, prompt), new = self._old[result.id], row.grade()
        self._pairs.append((old, new))
        if setup and met_rubric(result):
            self._edited += prompt != _prompt(result)
            found = differences(setup, setup_of(result, same_row=True), same_row=True)
            for part, words in found.items():
                self._mismatches.setdefault(part, f"{words} (row {result.id})")
        sign = 1 if result.rubric.higher_is_better else -1
        change = self._row_change(old, new, sign)
        if change.direction == "worse":
            stopped = _verdict_move(old, new) < 0
            damage = stopped, bool(change.newly_failing_turns), -sign * _gain(old, new)
            self._worse.append((damage, change))
        return change

    def comparison(
        self, run: StoredRun, *, alpha: float, allow_mismatch: bool
    ) -> BaselineComparison:
        """`run` is the one whose rows were added."""
        _require_distinct(self._seen, "results")
        old, new, pairs = self._first, run.setups.first or self._first, self._pairs
        if self._mismatches and not allow_mismatch:
            how = "; ".join(self._mismatches.values())
            names = what_to_name(old.rubric, old.judge, new.rubric, new.judge)
            raise InputError(
                f"The baseline was not judged the same way: {how}. "
                + (f"To keep the baseline, score the new rows with {names}. " if names else "")
                + "To renew the baseline, score its rows again as the new results were scored. "
                "Or pass --allow-mismatch to compare anyway."
            )
        upward = new.rubric.higher_is_better
        measures = [
            Measure("pass_rate", lambda row: bool(row.passed), yes_or_no=True)
            if self._has_pass_rule and run.totals.has_pass_rule
            else Measure("scored_rate", lambda row: not row.reason, yes_or_no=True),
            Measure("mean_score", lambda row: row.score, upward, self._span),
            Measure("failing_turns", lambda row: row.failing_share, higher_is_better=False),
        ]
        changes = _changes(measures, pairs, alpha)
        parts = [_dimension(name, upward, self._span) for name in run.totals.dimensions]
        dimensions = _changes(parts, pairs, alpha)
        return BaselineComparison(
            answer=_overall({change.answer for change in changes}),
            paired=len(pairs),
            missing=tuple(id for id in self._old if id not in self._seen),
            added=len(self._seen) - len(pairs),
            alpha=alpha,
            measures=tuple(changes),
            dimensions=tuple(
                sorted(dimensions, key=lambda c: c.after - c.before, reverse=not upward)
            ),
            worse=tuple(c for _, c in sorted(self._worse, key=lambda row: row[0], reverse=True)),
            newly_passing=sum(bool(after.passed and not before.passed) for before, after in pairs),
            edited_prompts=self._edited,
            mismatches=tuple(self._mismatches.values()),
        )

    def _row_change(self, old: Grade, new: Grade, sign: int) -> RowChange:
        moves = {}
        for number, now in new.turns.items() if old.turns else ():
            # A turn that the baseline's conversation did not reach had no fault.
            before = old.turns.get(number, Standing("passed", None))
            moves[number] = _verdict_move(before, now)
            # Only where there is no pass rule, or every long conversation would have moved.
            if before.outcome == now.outcome == "scored":
                moves[number] = sign * self._score_move(before, now)
        worse_turns = tuple(number for number, move in moves.items() if move < 0)
        better_turns = tuple(number for number, move in moves.items() if move > 0)
        move = _verdict_move(old, new) or sign * self._score_move(old, new)
        better = move > 0 or better_turns
        return RowChange(
            id=new.id,
            direction="worse" if move < 0 or worse_turns else "better" if better else "same",
            outcome_before=old.outcome,
            passed_before=old.passed,
            passed_after=new.passed,
            score_before=old.score,
            score_after=new.score,
            failed_turns_before=tuple(n for n, one in old.turns.items() if one.outcome in FAILING),
            newly_failing_turns=worse_turns,
            better_turns=better_turns,
        )

    def _score_move(self, before: Grade | Standing, now: Grade | Standing) -> int:
        gain = _gain(before, now)
        return (gain > 0) - (gain < 0) if abs(gain) >= _NOTABLE * self._span else 0


def _gain(before: Grade | Standing, now: Grade | Standing) -> float:
    return 0 if before.score is None or now.score is None else now.score - before.score


def _verdict_move(before: Grade | Standing, now: Grade | Standing) -> int:
    """Losing a verdict is a loss, even if that verdict was a failure."""
    if now.outcome == "unscored" != before.outcome:
        return -1
    return _FAULTS.get(before.outcome, 0) - _FAULTS.get(now.outcome, 0)


def _prompt(result: Result) -> int:
    return hash(tuple((result.sample.persona or "").split()))


def _require_distinct(ids: Counter[str], which: str) -> None:
    for id, count in ids.most_common(1):
        if count > 1:
            raise InputError(
                f"The id {id} appears {count} times in the {which}, so rows cannot be paired. "
                "Compare one run at a time."
            )


def _dimension(name: str, higher_is_better: bool, span: float) -> Measure:
    return Measure(name, lambda row: row.dimensions.get(name, [None])[0], higher_is_better, span)


def _overall(answers: set[Answer]) -> Answer:
    order: tuple[Answer, ...] = ("worse", "better", "too_few_rows", "no_change")
    return min(answers, key=order.index, default="too_few_rows")


def _changes(measures: Sequence[Measure], pairs: Sequence[Pair], alpha: float) -> list[Change]:
    """Tests the measures as one family, so that `alpha` holds for all of them in each direction."""
    usable = [(measure, rows) for measure in measures if (rows := _values(measure, pairs))]
    changes = [_change(measure, rows, alpha / len(usable)) for measure, rows in usable]
    adjusted = holm([c.p_value for c in changes]), holm([c.p_better for c in changes])
    return [
        change.replace(
            answer="worse" if worse <= alpha else "better" if better <= alpha else change.answer,
            p_value=worse,
            p_better=better,
            regressed=worse <= alpha,
        )
        for change, worse, better in zip(changes, *adjusted, strict=True)
    ]


def _values(measure: Measure, pairs: Sequence[Pair]) -> list[tuple[float, float, str]]:
    return [
        (before, after, new.group)
        for old, new in pairs
        if (before := measure.read(old)) is not None and (after := measure.read(new)) is not None
    ]


def _change(measure: Measure, rows: Sequence[tuple[float, float, str]], alpha: float) -> Change:
    """With the answer that holds if neither test is significant."""
    olds, news, groups = zip(*rows, strict=True)
    before, after = np.array(olds, dtype=float), np.array(news, dtype=float)
    gains = after - before if measure.higher_is_better else before - after
    interval = mean_interval(after - before, groups)
    detectable = detectable_rate_drop if measure.yes_or_no else detectable_mean_drop
    # With very few groups, not even a change in every one of them would be significant.
    testable = 0.5 ** len(set(groups)) <= alpha
    notable = _NOTABLE * (1 if measure.span is None else measure.span)
    settled = testable and max(-interval.low, interval.high) <= notable
    return Change(
        name=measure.name,
        is_rate=measure.span is None,
        higher_is_better=measure.higher_is_better,
        rows=len(rows),
        before=float(before.mean()),
        after=float(after.mean()),
        low=interval.low if math.isfinite(interval.low) else None,
        high=interval.high if math.isfinite(interval.high) else None,
        answer="no_change" if settled else "too_few_rows",
        p_value=drop_p_value(gains, groups),
        p_better=drop_p_value(-gains, groups),
        regressed=False,
        detectable=detectable(before, after, groups, alpha),
    )
