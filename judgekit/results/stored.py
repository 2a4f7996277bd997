"""A stored run as the gate, trend, report and export read it: its rows, and what they add up to."""

from collections.abc import Callable, Iterator

from judgekit.results.files import ResultSource, RowReader
from judgekit.results.row import Row
from judgekit.results.setup import Setups
from judgekit.results.summary import Tally

Calibrate = Callable[[Row], Row]


class StoredRun:
    """Iterate over it once. Its other members then describe all the rows."""

    def __init__(
        self,
        *sources: ResultSource,
        calibrate: Calibrate | None = None,
        live: bool = False,
        setups: Setups | None = None,
    ) -> None:
        self.reader, self._calibrate = RowReader(*sources, live=live), calibrate
        self.setups = Setups() if setups is None else setups
        self.tally = Tally()
        self.totals = self.tally.totals

    def __iter__(self) -> Iterator[Row]:
        for row, counts in self.reader.with_repeats():
            if self._calibrate:
                row = self._calibrate(row)
            # A repeat too, since it may be of a run that was judged in another way.
            self.setups.add(row.result)
            if counts:
                self.tally.add(row)
                yield row

    @property
    def incomplete(self) -> str | None:
        """Why no verdict can rest on this run."""
        rows = self.totals.rows
        if unfinished := self.totals.unfinished:
            return f"{unfinished:,} of {rows:,} rows are unfinished. Run them again."
        if self.reader.gap:
            return str(self.reader.gap)
        if not rows:
            return "There are no results."
        return f"None of the {rows:,} rows was scored." if self.totals.unscored == rows else None

    @property
    def missing_rows(self) -> int:
        """Rows that a rerun can mend, whether they are in the file or known to be left out."""
        return self.totals.unfinished + self.reader.gap.rows

    def notes(self) -> Iterator[str]:
        """On lines that were not counted."""
        if repeats := self.reader.repeats:
            yield f"Rows that appear more than once were counted once: {repeats:,}."
        if broken := self.reader.half_written:
            more = f", and {len(broken) - 1:,} more" if broken[1:] else ""
            yield f"A half-written line was skipped: {broken[0]}{more}."
