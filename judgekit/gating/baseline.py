"""Pairs a run with its baseline by id, and tests whether it got worse."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from judgekit.errors import InputError
from judgekit.gating.model import BaselineComparison, Change, RowChange
from judgekit.gating.reading import GatedRow, GatedRun
from judgekit.results.model import Result
from judgekit.results.setup import differences, what_to_name
from judgekit.statistics.intervals import mean_interval
from judgekit.statistics.paired import (
    detectable_mean_drop,
    detectable_rate_drop,
    drop_p_value,
    holm,
)

Pair = tuple[GatedRow, GatedRow]
"""The baseline's row, then the new one."""

_NOTABLE = 0.1


@dataclass(frozen=True)
class Measure:
    name: str
    read: Callable[[GatedRow], float | None]
    higher_is_better: bool = True
    is_rate: bool = True
    yes_or_no: bool = False


def compare_runs(
    baseline: GatedRun, run: GatedRun, *, alpha: float, allow_mismatch: bool
) -> BaselineComparison:
    if baseline.incomplete or baseline.first is None:
        raise InputError(f"The baseline cannot be used. {baseline.incomplete}")
    old, new = _by_id(baseline, "baseline"), _by_id(run, "results")
    pairs = [(old[id], row) for id, row in new.items() if id in old]
    mismatches = tuple(_mismatches(pairs))
    if mismatches and not allow_mismatch:
        raise InputError(
            f"The baseline was not judged the same way: {'; '.join(mismatches)}. "
            f"{_how_to_match(baseline.first, run.first or baseline.first)}"
            "To renew the baseline, score its rows again as the new results were scored. "
            "Or pass --allow-mismatch to compare anyway."
        )
    rubric = (run.first or baseline.first).rubric
    upward = rubric.higher_is_better
    measures = [
        Measure("pass_rate", lambda row: bool(row.passed), yes_or_no=True)
        if run.has_pass_rule and baseline.has_pass_rule
        else Measure("scored_rate", lambda row: not row.reason, yes_or_no=True),
        Measure("mean_score", lambda row: row.score, upward, is_rate=False),
        Measure("failing_turns", lambda row: row.failing_share, higher_is_better=False),
    ]
    names = dict.fromkeys(name for _, row in pairs for name in row.dimensions)
    dimensions = _changes([_dimension(name, upward) for name in names], pairs, alpha)
    ends = rubric.scale or [row.score for pair in pairs for row in pair if row.score is not None]
    span = max(ends, default=0) - min(ends, default=0)
    return BaselineComparison(
        paired=len(pairs),
        missing=tuple(id for id in old if id not in new),
        added=len(new) - len(pairs),
        alpha=alpha,
        measures=tuple(_changes(measures, pairs, alpha)),
        dimensions=tuple(sorted(dimensions, key=lambda c: c.after - c.before, reverse=not upward)),
        worse=_worse_rows(pairs, upward, _NOTABLE * span),
        newly_passing=sum(bool(after.passed and not before.passed) for before, after in pairs),
        mismatches=mismatches,
    )


def _how_to_match(old: Result, new: Result) -> str:
    names = what_to_name(old.rubric, old.judge, new.rubric, new.judge)
    return f"To keep the baseline, score the new rows with {names}. " if names else ""


def _by_id(run: GatedRun, which: str) -> dict[str, GatedRow]:
    rows = {row.id: row for row in run.rows}
    if len(rows) < len(run.rows):
        id, count = Counter(row.id for row in run.rows).most_common(1)[0]
        raise InputError(
            f"The id {id} appears {count} times in the {which}, so rows cannot be paired. "
            "Gate one run at a time."
        )
    return rows


def _mismatches(pairs: Sequence[Pair]) -> list[str]:
    found: dict[str, str] = {}
    for before, after in pairs:
        for part, words in differences(before.setup, after.setup, same_row=True).items():
            found.setdefault(part, f"{words} (row {after.id})")
    return list(found.values())


def _dimension(name: str, higher_is_better: bool) -> Measure:
    return Measure(name, lambda row: row.dimensions.get(name), higher_is_better, is_rate=False)


def _changes(measures: Sequence[Measure], pairs: Sequence[Pair], alpha: float) -> list[Change]:
    """Test the measures as one family, so that `alpha` holds for all of them together."""
    usable = [(measure, rows) for measure in measures if (rows := _values(measure, pairs))]
    changes = [_change(measure, rows, alpha / len(usable)) for measure, rows in usable]
    adjusted = holm([change.p_value for change in changes])
    return [
        change.replace(p_value=p_value, regressed=p_value <= alpha)
        for change, p_value in zip(changes, adjusted, strict=True)
    ]


def _values(measure: Measure, pairs: Sequence[Pair]) -> list[tuple[float, float, str]]:
    return [
        (before, after, new.group)
        for old, new in pairs
        if (before := measure.read(old)) is not None and (after := measure.read(new)) is not None
    ]


def _change(measure: Measure, rows: Sequence[tuple[float, float, str]], alpha: float) -> Change:
    olds, news, groups = zip(*rows, strict=True)
    before, after = np.array(olds, dtype=float), np.array(news, dtype=float)
    gains = after - before if measure.higher_is_better else before - after
    interval = mean_interval(after - before, groups)
    detectable = detectable_rate_drop if measure.yes_or_no else detectable_mean_drop
    return Change(
        name=measure.name,
        is_rate=measure.is_rate,
        higher_is_better=measure.higher_is_better,
        rows=len(rows),
        before=float(before.mean()),
        after=float(after.mean()),
        low=interval.low if math.isfinite(interval.low) else None,
        high=interval.high if math.isfinite(interval.high) else None,
        p_value=drop_p_value(gains, groups),
        regressed=False,
        detectable=detectable(before, after, groups, alpha),
    )


def _worse_rows(pairs: Sequence[Pair], upward: bool, notable: float) -> tuple[RowChange, ...]:
    def damage(pair: Pair) -> tuple[bool, bool, float]:
        old, new = pair
        stopped = bool(old.passed and not new.passed) or bool(new.reason and not old.reason)
        if old.score is None or new.score is None:
            return stopped, bool(_new_failures(old, new)), 0.0
        return (
            stopped,
            bool(_new_failures(old, new)),
            old.score - new.score if upward else new.score - old.score,
        )

    worse = [pair for pair in pairs if damage(pair) > (False, False, 0.0)]
    return tuple(
        RowChange(
            id=new.id,
            passed_before=old.passed,
            passed_after=new.passed,
            score_before=old.score,
            score_after=new.score,
            newly_failing_turns=_new_failures(old, new),
        )
        for old, new in sorted(worse, key=damage, reverse=True)
        if damage((old, new)) >= (False, False, notable)
    )


def _new_failures(old: GatedRow, new: GatedRow) -> tuple[int, ...]:
    return tuple(sorted(set(new.failing_turns) - set(old.failing_turns)))
