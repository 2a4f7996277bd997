"""Results held in memory."""

import logging
from collections.abc import Iterable
from typing import TYPE_CHECKING

from judgekit.errors import InputError
from judgekit.files import PathLike, atomic_write
from judgekit.results.completeness import Gap
from judgekit.results.files import RowReader, RunWriter, iter_results
from judgekit.results.model import Result
from judgekit.results.summary import Summary, Tally
from judgekit.results.table import columns

if TYPE_CHECKING:
    import pandas

log = logging.getLogger(__name__)


class Results(list[Result]):
    """A list of results that can summarise and save itself."""

    gap = Gap()
    """What the file that they were loaded from lacks. Gating and saving remember it."""

    def __init__(self, results: Iterable[Result] = (), *, inputs: Iterable[PathLike] = ()) -> None:
        super().__init__(results)
        self._inputs = list(inputs)

    @classmethod
    def load(cls, path: PathLike) -> "Results":
        reader = RowReader(path)
        # `gap` takes the place of each line's count, so that a part of them is no broken run.
        results = cls(result.replace(run_rows=None) for row in reader for result in row.results)
        results.gap = reader.gap
        if reader.repeats:
            log.warning("%s: %s repeated rows were read once.", path, f"{reader.repeats:,}")
        return results

    def save(self, path: PathLike) -> None:
        """Write a results file. It never replaces a file that these results were read from."""
        rows: list[list[Result]] = []
        for row, _ in RowReader(self).with_repeats():
            # Turns can share their text only with a roll-up.
            rows += [[turn] for turn in row.turns] if row.cut_short else [row.results]
        writer = RunWriter(None if self.gap.open_ended else len(rows) + self.gap.rows)
        with atomic_write(path, inputs=self._inputs) as file:
            file.writelines(line for row in rows for line in writer.lines(row))

    def summary(self) -> Summary:
        tally = Tally()
        for row in RowReader(self):
            tally.add(row)
        return tally.summary()

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each result, with the columns of the CSV export."""
        try:
            import pandas
        except ImportError as error:
            raise InputError("to_pandas needs pandas: run pip install pandas.") from error
        return pandas.DataFrame([columns(result) for result in iter_results(self)])

    def __repr__(self) -> str:
        scored = sum(result.status == "scored" for result in self)
        return f"<Results: {scored:,} scored, {len(self) - scored:,} unscored>"
