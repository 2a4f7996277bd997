"""The output folder: finished batches as they arrive, and at the end all results in order."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from uuid import uuid4

import pyarrow
from pyarrow import parquet

from judgekit.errors import InputError, RunStopped
from judgekit.files import PathLike, atomic_write, check_outputs, is_path
from judgekit.results.files import RunWriter
from judgekit.results.model import Result
from judgekit.results.row import Row
from judgekit.results.sharing import restored
from judgekit.results.summary import Summary, Tally

_ROWS_IN_A_GROUP = 4096
_FIELDS = {
    "id": "string",
    "kind": "string",
    "group_id": "string",
    "turn": "int64",
    "status": "string",
    "reason": "string",
    "score": "double",
    "passed": "bool",
    "winner": "string",
    "p_a": "double",
    "confidence": "double",
    "needs_review": "bool",
}
_SCHEMA = pyarrow.schema([*_FIELDS.items(), ("result", "large_string")])


def output_folder(out: PathLike, *sources: object) -> Path:
    if "://" in os.fspath(out):
        raise InputError(f"`out` must be a folder on the driver's machine, not {out}.")
    path = Path(out).resolve()
    for source in sources:
        for item in source if isinstance(source, list | tuple | set) else [source]:
            if is_path(item) and path.is_relative_to(Path(item).resolve()):
                raise InputError(f"{out} would be read as part of the input. Choose another `out`.")
    return path


class Folder:
    """Only the driver touches it. A temporary table puts results in order in flat memory."""

    def __init__(self, path: Path, inputs: Sequence[PathLike]) -> None:
        self._lines, self._table = path / "results.jsonl", path / "results.parquet"
        self._batches = path / ".finished"  # Readers of a folder of Parquet skip hidden names.
        check_outputs(self._lines, self._table, inputs=inputs)
        try:
            self._batches.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot write to the folder {path}: {error.strerror}.") from error
        self._db = sqlite3.connect("")
        self._db.execute("CREATE TABLE input (key TEXT)")
        self._db.execute("CREATE TABLE judged (key TEXT PRIMARY KEY, lines TEXT)")
        for file in sorted(self._batches.glob("*.parquet")):
            try:
                self._index(parquet.read_table(file, columns=["key", "lines"]))
            except (pyarrow.ArrowException, OSError) as error:
                self.close()
                raise InputError(
                    f"Cannot read {file}. Delete it, and its rows are judged again."
                ) from error

    def enrol(self, key: str) -> bool:
        """Note the input's next row, and say whether an earlier run finished it."""
        self._db.execute("INSERT INTO input VALUES (?)", (key,))
        return bool(self._db.execute("SELECT 1 FROM judged WHERE key = ?", (key,)).fetchone())

    def add(self, batch: pyarrow.Table) -> None:
        self._index(batch)
        if finished := batch.filter(batch["finished"]).select(["key", "lines"]):
            with atomic_write(self._batches / f"{uuid4().hex}.parquet") as file:
                parquet.write_table(finished, file.buffer)

    def publish(self) -> Summary:
        lines = self._in_order(tally := Tally())
        with (
            atomic_write(self._lines) as text,
            atomic_write(self._table) as binary,
            parquet.ParquetWriter(binary.buffer, _SCHEMA) as table,
        ):
            while group := list(islice(lines, _ROWS_IN_A_GROUP)):
                rows = []
                for result, line, cell in group:
                    text.write(line)
                    rows.append({n: getattr(result, n) for n in _FIELDS} | {"result": cell})
                table.write_table(pyarrow.Table.from_pylist(rows, _SCHEMA))
        return tally.summary()

    def close(self) -> None:
        self._db.close()

    def _index(self, batch: pyarrow.Table) -> None:
        rows = zip(batch["key"].to_pylist(), batch["lines"].to_pylist(), strict=True)
        self._db.executemany("INSERT OR IGNORE INTO judged VALUES (?, ?)", rows)

    def _in_order(self, tally: Tally) -> Iterator[tuple[Result, str, str]]:
        """Each result, its line in the file, and its JSON without the place in that file."""
        writer = RunWriter(self._db.execute("SELECT count(*) FROM input").fetchone()[0])
        query = "SELECT lines FROM input LEFT JOIN judged USING (key) ORDER BY input.rowid"
        for (lines,) in self._db.execute(query):
            if lines is None:  # Ray drops a failed batch if it is told to allow that.
                raise RunStopped("Ray returned no result for some rows. Run the same call again.")
            cells = lines.removesuffix("\n").split("\n")
            stored = list(map(Result.model_validate_json, cells))
            row = [restored(result, stored[-1]) for result in stored]
            tally.add(Row.of(row))
            yield from zip(row, writer.lines(row), cells, strict=True)
