"""Reads results once, keeping a few numbers of each conversation."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from judgekit.errors import InputError
from judgekit.gating.trend.fields import (
    TIME_FIELDS,
    FieldValue,
    field_value,
    own_time,
    row_fields,
)
from judgekit.results.census import Census
from judgekit.results.files import ResultSource, iter_results
from judgekit.results.findings import require_scores
from judgekit.results.model import Result, RubricInfo
from judgekit.results.setup import Setups
from judgekit.values import near_miss


@dataclass(frozen=True, slots=True)
class TrendRow:
    time: datetime
    has_own_time: bool
    setup: int
    group: str
    scored: bool
    passed: bool | None
    critical: bool
    score: float | None
    dimensions: dict[str, tuple[float, bool]]
    """Each one's score, and whether it failed."""
    by: tuple[FieldValue, ...]


@dataclass
class ResultReader:
    """Reads the results and their baseline, and remembers what they were judged with."""

    by: Sequence[str]
    time_field: str | None
    rubric: RubricInfo | None = None
    setups: Setups = field(default_factory=Setups)
    field_names: set[str] = field(default_factory=set)
    repeats: int = 0
    broken: list[str] = field(default_factory=list)

    def read(self, sources: Iterable[ResultSource]) -> list[TrendRow]:
        """Rows in time order. A result met twice, as in files that overlap, counts once."""
        rows: dict[tuple[str, str, datetime | None], TrendRow] = {}
        for result in self._results(sources):
            require_scores(result, "trend")
            if result.is_turn:
                continue
            self._check_rubric(result)
            row = self._row(result)
            key = result.id, result.evaluation_id, row.time if row.has_own_time else None
            self.repeats += key in rows
            if row.scored or key not in rows:
                rows[key] = row
        return sorted(rows.values(), key=lambda row: row.time)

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
        if self.repeats:
            yield f"Results that appear more than once were counted once: {self.repeats:,}."
        if self.broken:
            more = f", and {len(self.broken) - 1:,} more" if self.broken[1:] else ""
            yield f"A half-written line was skipped: {self.broken[0]}{more}."

    def _results(self, sources: Iterable[ResultSource]) -> Iterator[Result]:
        for source in sources:
            yield from iter_results(source, census := Census(), live=True)
            self.repeats += census.repeats
            self.broken += census.broken

    def _row(self, result: Result) -> TrendRow:
        fields = row_fields(result)
        self.field_names.update(fields)
        time, scored = own_time(result.id, fields, self.time_field), result.status == "scored"
        return TrendRow(
            time=time or result.timestamp,
            has_own_time=time is not None,
            setup=self.setups.add(result),
            group=result.group_id,
            scored=scored,
            passed=result.passed if scored else None,
            critical=bool(result.critical),
            score=result.score if scored else None,
            dimensions={n: (d.score, not d.passed) for n, d in result.dimensions.items() if scored},
            by=tuple(field_value(fields, name) for name in self.by),
        )

    def _check_rubric(self, result: Result) -> None:
        rubric, own = result.rubric, result.sample.extra
        # What a row itself supplies, such as its own trait, is a field to break down by.
        shared = {k: v for k, v in rubric.criterion.items() if v not in (None, own.get(k))}
        rubric = rubric.replace(criterion=shared)
        first = self.rubric = self.rubric or rubric
        if _measured(rubric) != _measured(first):
            was, now = (f"{r.name} {r.criterion or ''}".strip() for r in (first, rubric))
            raise InputError(
                f"Row {result.id} measures {now}, and earlier rows {was}. "
                "Follow one rubric, with the same variables, at a time."
            )

    def _refuse_field(self, name: str) -> None:
        guess = near_miss(name.lower(), self.field_names - {name.lower()})
        known = ", ".join(sorted(self.field_names)[:20])
        raise InputError(
            f"No row has a value for {name}. "
            + (f"Did you mean {guess}?" if guess else f"The fields are {known}.")
        )


def _measured(rubric: RubricInfo) -> tuple[object, ...]:
    return rubric.name, rubric.criterion, rubric.scale, rubric.higher_is_better
