"""Results held in memory."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from judgekit.errors import InputError
from judgekit.files import PathLike, atomic_write
from judgekit.results.census import Census, Gap
from judgekit.results.files import RunWriter, in_rows, iter_results
from judgekit.results.model import Result
from judgekit.results.summary import Summary, Tally

if TYPE_CHECKING:
    import pandas


class Results(list[Result]):
    """A list of results that can summarise and save itself."""

    gap = Gap()
    """What the file that they were loaded from lacks. Gating and saving remember it."""

    def __init__(self, results: Iterable[Result] = (), *, inputs: Iterable[PathLike] = ()) -> None:
        super().__init__(results)
        self._inputs = list(inputs)

    @classmethod
    def load(cls, path: PathLike) -> "Results":
        results = cls(iter_results(path, census := Census()))
        results.gap = census.gap
        return results

    def save(self, path: PathLike) -> None:
        """Write a results file. It never replaces a file that these results were read from."""
        rows = list(in_rows(self))
        writer = RunWriter(None if self.gap.open_ended else len(rows) + self.gap.rows)
        with atomic_write(path, inputs=self._inputs) as file:
            file.writelines(line for row in rows for line in writer.lines(row))

    def summary(self) -> Summary:
        tally = Tally()
        for result in self:
            tally.add(result)
        return tally.summary()

    def to_pandas(self) -> "pandas.DataFrame":
        """A row for each result, with the columns of the CSV export."""
        from judgekit.exporting.model import Job
        from judgekit.exporting.table import table_row

        try:
            import pandas
        except ImportError as error:
            raise InputError("to_pandas needs pandas: run pip install pandas.") from error
        job = Job(min_confidence=None, pairs="all", conversational=False, people_only=False)
        return pandas.DataFrame([row for result in self for row in table_row(result, None, job)])

    def __repr__(self) -> str:
        scored = sum(result.status == "scored" for result in self)
        return f"<Results: {scored:,} scored, {len(self) - scored:,} unscored>"
