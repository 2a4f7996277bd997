"""Counts a results file's lines against what their runs say they wrote."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from judgekit.results.model import RunPlace

Line = TypeVar("Line")


@dataclass(frozen=True)
class Gap:
    """What a file lacks. It is false if that is nothing."""

    rows: int = 0
    expected: int = 0
    open_ended: bool = False
    """A stream's end is not here, so more rows may be missing than can be counted."""

    def __bool__(self) -> bool:
        return bool(self.rows or self.open_ended)

    def __str__(self) -> str:
        if self.open_ended:
            return "The run's end is missing: its input broke off, or the file was cut short."
        here = self.expected - self.rows
        return f"Only {here:,} of the run's {self.expected:,} rows are here."


@dataclass
class _Run(Generic[Line]):
    claimed: int = 0
    """The most rows that any of its lines says it had."""
    whole_up_to: int = 0
    later: set[int] = field(default_factory=set)
    """Whole rows past a gap. With none, a run of any length takes no memory."""
    partial: dict[int, dict[int, Line]] = field(default_factory=dict)

    @property
    def whole(self) -> int:
        return self.whole_up_to + len(self.later)

    @property
    def least_rows(self) -> int:
        return max(self.claimed, self.whole_up_to, *self.later, *self.partial)

    def has(self, place: RunPlace) -> bool:
        row = place.row
        return (
            row <= self.whole_up_to or row in self.later or place.part in self.partial.get(row, ())
        )

    def finish(self, row: int) -> None:
        self.later.add(row)
        while self.whole_up_to + 1 in self.later:
            self.whole_up_to += 1
            self.later.remove(self.whole_up_to)


class Completeness(Generic[Line]):
    """Puts lines together by their places in their runs, and knows which places stayed empty."""

    def __init__(self) -> None:
        self.repeats = 0
        """Rows whose lines came a second time."""
        self._runs: dict[str, _Run[Line]] = {}
        self._by_size: dict[int, set[int]] = {}

    @property
    def runs(self) -> int:
        return len(self._runs)

    def place(self, line: Line, place: RunPlace) -> list[Line]:
        """The lines of this line's row, once they are all here, and never again."""
        run = self._runs.setdefault(place.id, _Run())
        # Earlier releases closed a stream with its last line again, now with the count.
        closes, run.claimed = (place.rows or 0) > run.claimed, max(place.rows or 0, run.claimed)
        if run.has(place):
            self.repeats += place.part == place.parts and not closes
            return []
        parts = run.partial.setdefault(place.row, {})
        parts[place.part] = line
        if len(parts) < place.parts:
            return []
        run.finish(place.row)
        return _in_order(run.partial.pop(place.row))

    def partial_rows(self) -> Iterator[list[Line]]:
        return (_in_order(parts) for run in self._runs.values() for parts in run.partial.values())

    def count(self, key: int, run_rows: int) -> None:
        """For a row that has no place, and knows only the size of its run."""
        self._by_size.setdefault(run_rows, set()).add(key)

    @property
    def gap(self) -> Gap:
        runs = self._runs.values()
        expected = sum(run.least_rows for run in runs)
        open_ended = any(run.least_rows > run.claimed for run in runs)
        by_place = Gap(expected - sum(run.whole for run in runs), expected, open_ended)
        short = sum(-len(rows) % size for size, rows in self._by_size.items())
        return by_place or Gap(short, short + sum(map(len, self._by_size.values())))


def _in_order(parts: dict[int, Line]) -> list[Line]:
    return [parts[number] for number in sorted(parts)]
