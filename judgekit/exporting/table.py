"""Results as CSV, in which no cell can run as a formula."""

import csv
import json
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

from judgekit.exporting.model import Job, Line
from judgekit.results.model import Result
from judgekit.results.ratings import Ratings
from judgekit.results.table import Record, columns

_FORMULA = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")
_OTHER_PAIRS = "have labels for several pairs of their ranking, and CSV holds only the latest."


def table_row(result: Result, rated: Sequence[Ratings], job: Job) -> Iterator[Line]:
    """Every result has a row, unscored and flagged ones too."""
    said = rated[0] if rated else Ratings()
    if said.decided is None and job.too_unsure(result.confidence):
        job.leave_out("low_confidence")
        return
    record = columns(result, said.decided)
    if job.labels:
        record["disputed"] = said.disputed
        record |= {f"reviewers.{one.reviewer}": one.label for one in said.labels}
    yield Line(record, said.decided is not None, [_OTHER_PAIRS] * (len(rated) > 1))


def write_csv(records: Iterable[Record], out: TextIO) -> None:
    # The header needs every row's columns, so rows wait on the disk and not in memory.
    header: dict[str, None] = {"id": None}
    with tempfile.TemporaryFile("w+", encoding="utf-8") as waiting:
        for record in records:
            header.update(dict.fromkeys(record))
            waiting.write(json.dumps(record, default=str) + "\n")
        waiting.seek(0)
        writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(_cell, header))
        for line in waiting:
            record = json.loads(line)
            writer.writerow(_cell(record.get(column)) for column in header)


def _cell(value: object) -> object:
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, str) and (
        value.startswith(("\t", "\r")) or value.lstrip().startswith(_FORMULA)
    ):
        return "'" + value
    return value
