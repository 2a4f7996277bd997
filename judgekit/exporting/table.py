"""Results as CSV, in which no cell can run as a formula."""

import csv
import json
import tempfile
from collections.abc import Iterable, Iterator
from typing import TextIO

from judgekit.exporting.model import Job, LeftOut
from judgekit.results.labels import PersonLabel
from judgekit.results.model import Result
from judgekit.results.table import Record, columns

_FORMULA = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def table_row(result: Result, label: PersonLabel | None, job: Job) -> Iterator[Record | LeftOut]:
    """Every result has a row, unscored and flagged ones too."""
    if not label and job.too_unsure(result.confidence):
        yield "low_confidence"
    else:
        yield columns(result, label)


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
