"""Decides whether the last periods are worse than their reference.

One look may raise a false alarm with probability `alpha / looks`. The pass rate has half of that,
the other measures share the rest, and each share is split among the windows. This is Bonferroni's
bound, which holds however much the windows, measures and looks overlap.

The pass rate is tested on the scored rows, so that a judge's outage is not taken for a worse
assistant. Unscored rows are a measure of their own.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from judgekit.gating.slices import TrendRow
from judgekit.results.row import Grade, Rule
from judgekit.statistics.intervals import Floats, Indexes, group_codes
from judgekit.statistics.sequential import rise_p_value, window_lengths
from judgekit.values import Value

MeasureName = Literal["pass_rate", "mean_score", "unscored", "dimension", "rule"]


class Alert(Value):
    measure: MeasureName
    dimension: str | None = None
    rule: str | None = None
    """Its id. Its figures are the share of rows that broke it, of those that it applied to."""
    since: str
    """The first period of the window in which the change is clearest."""
    before: float
    after: float
    reference_rows: int
    rows: int
    p_value: float
    """Adjusted for every measure, window and look."""
    message: str


@dataclass(frozen=True)
class Metric:
    measure: MeasureName
    values: Floats
    """One for each row, and NaN where the row has none."""
    higher_is_better: bool
    dimension: str | None = None
    rule: Rule | None = None
    rows: Indexes | None = None
    """Which rows the values are of, if not all. Of many rules, each may apply to few."""

    def of_all(self, rows: int) -> "Metric":
        if self.rows is None:
            return self
        values = np.full(rows, np.nan)
        values[self.rows] = self.values
        return replace(self, values=values, rows=None)


@dataclass(frozen=True)
class History:
    """Any baseline rows, then the rest in time order."""

    series: Sequence[Metric]
    groups: Indexes
    starts: Mapping[str, int]
    """Each period's first row. Rows before the first period are the baseline."""

    @property
    def baseline_rows(self) -> int:
        return next(iter(self.starts.values()))

    @property
    def windows(self) -> list[str]:
        """The first period of each window to test."""
        names = list(self.starts)
        lengths = window_lengths(len(names), has_baseline=self.baseline_rows > 0)
        return [names[-length] for length in lengths]

    def sides(self, since: str) -> tuple[slice, slice]:
        """The rows of a window's reference, and its own."""
        start = self.starts[since]
        return slice(self.baseline_rows or start), slice(start, None)


def history_of(
    baseline: Sequence[TrendRow], periods: Mapping[str, Sequence[TrendRow]], higher_is_better: bool
) -> History:
    rows, starts = [row.grade for row in baseline], {}
    for name, period in periods.items():
        starts[name] = len(rows)
        rows += (row.grade for row in period)

    def column(values: Iterator[float | None]) -> Floats:
        return np.array(list(values), dtype=float)

    series = [
        Metric("pass_rate", column(row.passed for row in rows), True),
        Metric("mean_score", column(row.score for row in rows), higher_is_better),
        Metric("unscored", column(bool(row.reason) for row in rows), False),
    ]
    for name in dict.fromkeys(name for row in rows for name in row.dimensions):
        failed = 1 - column(row.dimensions.get(name, (None, None))[1] for row in rows)
        series.append(Metric("dimension", failed, False, name))
    series += _rule_series(rows, list(starts.values()))
    return History(
        [one for one in series if not np.isnan(one.values).all()],
        group_codes([row.group for row in rows], len(rows)),
        starts,
    )


def _rule_series(rows: Sequence[Grade], starts: Sequence[int]) -> Iterator[Metric]:
    """A rule that is never broken, or applies in one period only, could raise no alert."""
    breaks = defaultdict[tuple[str, str], dict[int, bool]](dict)
    latest = {}
    for place, row in enumerate(rows):
        for rule, state in row.checks:
            if state in ("kept", "broken"):
                latest[key := (rule.id, rule.test)] = rule
                breaks[key][place] = breaks[key].get(place) or state == "broken"
    for key, found in breaks.items():
        places = list(found)
        if any(found.values()) and bisect_right(starts, places[0]) < bisect_right(
            starts, places[-1]
        ):
            values = np.array(list(found.values()), dtype=float)
            yield Metric("rule", values, False, rule=latest[key], rows=np.array(places))


def find_alerts(history: History, *, alpha: float, looks: int) -> list[Alert]:
    """At most one alert for each measure, from the window in which its change is clearest."""
    windows, count = history.windows, len(history.series)
    has_pass_rate = any(series.measure == "pass_rate" for series in history.series)
    alerts = []
    for metric in history.series if windows else ():
        series = metric.of_all(len(history.groups))
        shares = count
        if has_pass_rate:
            shares = 2 if series.measure == "pass_rate" else 2 * (count - 1)
        level = alpha / (looks * shares * len(windows))
        tests = (
            (_test(series, history.groups, *sides, level), since, sides)
            for since in windows
            for sides in [history.sides(since)]
        )
        p_value, since, (reference, window) = min(tests, key=lambda test: test[0])
        if p_value <= level:
            values = series.values[reference], series.values[window]
            alerts.append(_alert(series, *values, since, p_value * alpha / level))
    return alerts


def _test(series: Metric, groups: Indexes, reference: slice, window: slice, level: float) -> float:
    known = np.flatnonzero(~np.isnan(series.values))
    earlier = known[known < reference.stop]
    rows = np.concatenate([earlier, known[known >= window.start]])
    badness = 1 - series.values[rows] if series.higher_is_better else series.values[rows]
    yes_or_no = series.measure != "mean_score"
    return rise_p_value(badness, groups[rows], len(earlier), yes_or_no=yes_or_no, level=level)


def _alert(series: Metric, reference: Floats, recent: Floats, since: str, p_value: float) -> Alert:
    aside = ""
    if series.measure == "pass_rate" and np.isnan(reference.sum() + recent.sum()):
        scored = np.nanmean(reference), np.nanmean(recent)
        aside = " Of the scored rows alone, {:.1%} passed before and {:.1%} since.".format(*scored)
        reference, recent = np.nan_to_num(reference), np.nan_to_num(recent)
    reference, recent = reference[~np.isnan(reference)], recent[~np.isnan(recent)]
    before, after = float(reference.mean()), float(recent.mean())
    title = {
        "pass_rate": "The pass rate",
        "mean_score": "The mean score",
        "unscored": "The share of unscored rows",
        "dimension": f"The failure rate of {series.dimension}",
        "rule": f"The share of rows that break {series.rule and series.rule.id}",
    }[series.measure]
    form = ".2f" if series.measure == "mean_score" else ".1%"
    return Alert(
        measure=series.measure,
        dimension=series.dimension,
        rule=series.rule.id if series.rule else None,
        since=since,
        before=before,
        after=after,
        reference_rows=len(reference),
        rows=len(recent),
        p_value=p_value,
        message=f"{title} {'fell' if after < before else 'rose'} from {before:{form}} to "
        f"{after:{form}} since {since} ({len(recent):,} rows against {len(reference):,}).{aside}",
    )
