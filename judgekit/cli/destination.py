"""Where a run's results go as they come: stdout, or the file of `--out`."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from judgekit.errors import InputError
from judgekit.results.files import RunWriter, starts_with_result
from judgekit.results.model import Result
from judgekit.results.row import not_run
from judgekit.run.rows import Rows
from judgekit.samples.reader import read_samples

_WAIT_FOR_END_SECONDS = 0.25


class Destination:
    """A stream's last row must say that it is the last, so each row waits for what follows it.

    On stdout someone may be waiting too, and a row is held only for a moment. If the input has
    then paused with every row judged, the row says that it is the last so far.
    """

    def __init__(self, file: TextIO, rows: Rows, out: Path | None) -> None:
        self._file, self._rows, self._out = file, rows, out
        self._writer = RunWriter(rows.total)
        self._held: Sequence[Result] = ()
        self._timer: asyncio.TimerHandle | None = None
        self._failure: OSError | None = None
        self._last_so_far: Result | None = None

    def add(self, row: Sequence[Result]) -> None:
        self._write_held()
        if self._out and self._rows.once_only and not self._writer.written:
            self._check_not_piped_in(self._out, row[-1])
        self._held = row if self._out else [one.replace(run_rows=self._rows.total) for one in row]
        if self._rows.total is not None:
            self._write_held()
        elif not self._out:
            self._timer = asyncio.get_running_loop().call_later(_WAIT_FOR_END_SECONDS, self._late)

    def end(self) -> None:
        """The input was read to its end."""
        self._write_held(last=True)

    def break_off(self) -> None:
        """The input had not ended. If a row said that it was the last, an unscored one follows."""
        self._write_held()
        if self._last_so_far:
            id, why = f"row {self._writer.written + 1}", "The run broke off at this row."
            self._held = [not_run(id, self._last_so_far, why)]
            self._write_held()

    def _write_held(self, *, last: bool = False) -> None:
        if self._timer:
            self._timer.cancel()
        if self._failure:
            raise self._failure
        row, self._held = self._held, ()
        if row:
            self._writer.rows = self._writer.written + 1 if last else self._rows.total
            self._last_so_far = row[-1] if last else None
            self._file.writelines(self._writer.lines(row))
            if not self._out:
                self._file.flush()

    def _late(self) -> None:
        try:
            self._write_held(last=self._rows.read == self._writer.written + 1)
        except OSError as error:
            self._failure = error

    def _check_not_piped_in(self, out: Path, first: Result) -> None:
        """A pipe hides which file feeds it, so that file is known by its rows."""
        if not out.is_file() or starts_with_result(out):
            return
        found, sample = False, first.sample
        with suppress(InputError):
            rows = read_samples(out, columns=self._rows.settings.columns, pairs=self._rows.pairs)
            found = any(
                (row.sample.response, row.sample.responses) == (sample.response, sample.responses)
                for row in rows
            )
        if found:
            raise InputError(f"{out} is an input, and would be overwritten. Choose another name.")
