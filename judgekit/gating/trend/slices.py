"""Cuts rows into periods or by a field, and sums each part up."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from statistics import fmean, quantiles

from judgekit.errors import InputError
from judgekit.gating.trend.model import DimensionTrend, Slice
from judgekit.gating.trend.reading import TrendRow
from judgekit.statistics.intervals import rate_interval

Parts = dict[str, list[TrendRow]]

_CALENDAR: dict[str, Callable[[datetime], str]] = {
    "hour": lambda time: f"{time:%Y-%m-%d %H}:00",
    "day": lambda time: f"{time:%Y-%m-%d}",
    "week": lambda time: f"{time:%G-W%V}",
    "month": lambda time: f"{time:%Y-%m}",
}
_SHORTEST_SPANS = {
    "month": timedelta(days=730),
    "week": timedelta(days=120),
    "day": timedelta(days=1),
    "hour": timedelta(hours=2),
}
_BLOCKS, _SMALLEST_BLOCK = 10, 20
_MOST_NUMBERS, _RANGES, _MOST_VALUES = 8, 5, 30


def check_period(every: str | int) -> str:
    name = str(every).strip().lower()
    if name not in _CALENDAR and not (name.isdecimal() and int(name) > 0):
        raise InputError(f"--every is {', '.join(_CALENDAR)} or a number of rows, not {every}.")
    return name


def natural_period(rows: Sequence[TrendRow]) -> str:
    """A calendar unit that suits the span, or blocks of rows if all came at about one time."""
    span = rows[-1].time - rows[0].time
    units = (unit for unit, shortest in _SHORTEST_SPANS.items() if span >= shortest)
    return next(units, str(max(_SMALLEST_BLOCK, math.ceil(len(rows) / _BLOCKS))))


def by_period(rows: Sequence[TrendRow], every: str) -> Parts:
    if every not in _CALENDAR:
        size = int(every)
        blocks = ((start, rows[start : start + size]) for start in range(0, len(rows), size))
        return {f"rows {start + 1}-{start + len(block)}": list(block) for start, block in blocks}
    parts: Parts = defaultdict(list)
    for row in rows:
        parts[_CALENDAR[every](row.time)].append(row)
    return parts


def by_field(rows: Sequence[TrendRow], index: int) -> Parts:
    """Numbers in order, and in ranges if many. Other values by size, the rarest as `(other)`."""
    values: dict[str | float, list[TrendRow]] = defaultdict(list)
    for row in rows:
        if (value := row.by[index]) is not None:
            values[value].append(row)
    numbers = {value: part for value, part in values.items() if not isinstance(value, str)}
    parts = _by_number(numbers) if len(numbers) == len(values) else _by_text(values)
    missing = [row for row in rows if row.by[index] is None]
    return parts | ({"(none)": missing} if missing else {})


def summarise(name: str, rows: Sequence[TrendRow]) -> Slice:
    decided = [row for row in rows if row.passed is not None]
    scores = [row.score for row in rows if row.score is not None]
    dimensions: defaultdict[str, list[tuple[float, bool]]] = defaultdict(list)
    for row in rows:
        for dimension, reading in row.dimensions.items():
            dimensions[dimension].append(reading)
    passes, groups = [bool(row.passed) for row in decided], [row.group for row in decided]
    return Slice(
        name=name,
        rows=len(rows),
        unscored=sum(not row.scored for row in rows),
        critical=sum(row.critical for row in rows),
        pass_rate=rate_interval(passes, groups) if decided else None,
        mean_score=fmean(scores) if scores else None,
        dimensions={
            dimension: DimensionTrend(
                mean=fmean(score for score, _ in readings),
                failure_rate=fmean(failed for _, failed in readings),
            )
            for dimension, readings in dimensions.items()
        },
    )


def _by_number(values: dict[float, list[TrendRow]]) -> Parts:
    edges = sorted(values)
    if len(values) > _MOST_NUMBERS:
        edges = quantiles((value for value, part in values.items() for _ in part), n=_RANGES)
    ranges: defaultdict[int, list[float]] = defaultdict(list)
    for value in sorted(values):
        ranges[bisect_left(edges, value)].append(value)
    return {
        f"{members[0]} to {members[-1]}" if len(members) > 1 else str(members[0]): [
            row for member in members for row in values[member]
        ]
        for members in ranges.values()
    }


def _by_text(values: dict[str | float, list[TrendRow]]) -> Parts:
    parts: Parts = defaultdict(list)
    for rank, value in enumerate(sorted(values, key=lambda value: -len(values[value]))):
        parts[str(value) if rank < _MOST_VALUES else "(other)"] += values[value]
    return parts
