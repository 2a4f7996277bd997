"""Places rows in time and by their fields, and cuts them into periods or by a field."""

import json
import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from statistics import quantiles
from typing import Any

from pydantic import TypeAdapter, ValidationError

from judgekit.errors import InputError
from judgekit.results.findings import require_scores
from judgekit.results.model import Result
from judgekit.results.row import Grade, rolled_up
from judgekit.results.stored import StoredRun
from judgekit.samples.fields import MISSING, lookup
from judgekit.values import did_you_mean

TIME_FIELDS = ("timestamp", "created_at", "started_at", "created", "datetime", "date", "time")
FieldValue = str | float | None

_TIME = TypeAdapter(datetime)
# A small number, such as a latency, would otherwise pass for a moment in 1970.
_EARLIEST = 1980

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


@dataclass(frozen=True, slots=True)
class TrendRow:
    grade: Grade
    time: datetime
    has_own_time: bool
    setup: int
    by: tuple[FieldValue, ...]


Parts = dict[str, list[TrendRow]]


@dataclass
class Timeline:
    """Reads the fields that a trend was asked for, and knows which others the rows have."""

    by: Sequence[str]
    time_field: str | None
    field_names: set[str] = field(default_factory=set)

    def read(self, run: StoredRun) -> list[TrendRow]:
        """In time order."""
        rows = []
        for row in run:
            result = row.result
            require_scores(result, "trend")
            self.field_names.update(fields := _row_fields(result))
            time = _own_time(result.id, fields, self.time_field)
            by = tuple(_field_value(fields, name) for name in self.by)
            rows.append(
                TrendRow(row.grade(), time or result.timestamp, bool(time), run.setups.latest, by)
            )
        return sorted(rows, key=lambda row: row.time)

    def check_fields(self, rows: Sequence[TrendRow]) -> None:
        for index, name in enumerate(self.by):
            if all(row.by[index] is None for row in rows):
                self._refuse_field(name)
        if self.time_field and not any(row.has_own_time for row in rows):
            self._refuse_field(self.time_field)

    def notes(self, rows: Sequence[TrendRow]) -> Iterator[str]:
        timeless = sum(not row.has_own_time for row in rows)
        if timeless and (timeless < len(rows) or self.field_names.intersection(TIME_FIELDS)):
            yield (
                f"{timeless:,} of {len(rows):,} rows have no time of their own in ISO 8601 or Unix "
                "form, and are placed where they were judged."
            )

    def _refuse_field(self, name: str) -> None:
        known = f"The fields are {', '.join(sorted(self.field_names)[:20])}."
        advice = did_you_mean(name.lower(), self.field_names - {name.lower()}, known)
        raise InputError(f"No row has a value for {name}.{advice}")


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


def _row_fields(result: Result) -> dict[str, Any]:
    """The row's other fields, and `turns` and `judge` unless the row has its own."""
    earlier = sum(message.role == "assistant" for message in result.sample.messages)
    turns = rolled_up(result).get("turns") or earlier + 1
    own = {name.lower(): value for name, value in result.sample.extra.items()}
    return {"turns": turns, "judge": result.judge.model} | own


def _field_value(fields: Mapping[str, Any], path: str) -> FieldValue:
    if (value := lookup(fields, path)) is MISSING:
        return None
    if isinstance(value, str):
        return value.strip() or None
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, sort_keys=True)
    return value if value is None or isinstance(value, int | float) else str(value)


def _own_time(id: str, fields: Mapping[str, Any], time_field: str | None) -> datetime | None:
    """ISO 8601 or Unix time, and UTC where no zone is given."""
    for name in (time_field,) if time_field else TIME_FIELDS:
        value = lookup(fields, name) if time_field else fields.get(name)
        if value is MISSING or value is None or value == "":
            continue
        with suppress(ValidationError, OverflowError):
            time = _TIME.validate_python(value.strip() if isinstance(value, str) else value)
            if time.year >= _EARLIEST:
                return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
        if time_field:
            raise InputError(
                f"Row {id} has {name} {value!r}, which is not a time. "
                "Write it as 2026-03-01T09:30:00Z, or as Unix time."
            )
    return None
