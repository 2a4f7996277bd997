"""Finding a golden set and reading its rows, from any input file or from reviewed results."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from judgekit.calibrating.reviewed import reviewed_rows
from judgekit.calibrating.rows import LabelledRow
from judgekit.errors import InputError, for_caller
from judgekit.files import PathLike, bundled
from judgekit.results.files import starts_with_result
from judgekit.results.labels import labels_path
from judgekit.results.model import Result
from judgekit.samples.layout import Layout
from judgekit.samples.reader import BadRow, Row, Source, is_stream, read_samples

GoldenSource = Source | Iterable[Result]

log = logging.getLogger(__name__)


def lightened(entry: LabelledRow) -> LabelledRow:
    """An unlabelled row only counts towards a rate. A large run's details need not be held."""
    if entry.label is not None or entry.result is None:
        return entry

    def light(result: Result) -> Result:
        verdict = result.verdict if result.kind == "rollup" else None
        return result.replace(
            sample=entry.sample, verdict=verdict, dimensions={}, distribution=None
        )

    return replace(entry, result=light(entry.result), turns=tuple(map(light, entry.turns)))


def locate(golden: GoldenSource) -> Any:
    """The path of a starter set that is named, and otherwise a source that can be read twice."""
    if isinstance(golden, Iterator):
        return list(golden)
    if not isinstance(golden, str | os.PathLike):
        return golden
    if is_stream(golden):
        raise InputError("A golden set is read more than once, so it must be a file.")
    starters = {path.stem: path for path in sorted(bundled("golden").glob("*.jsonl"))}
    if os.path.isfile(golden):  # noqa: PTH113 (Path.is_file raises for a name that is too long)
        return golden
    if os.fspath(golden) not in starters and not os.access(golden, os.F_OK):
        raise InputError(
            f"{golden} is not a file or a starter set. The starter sets are {', '.join(starters)}."
        )
    return starters.get(os.fspath(golden), golden)


def read_entries(source: Any, columns: Mapping[str, str] | None) -> Iterator[LabelledRow]:
    if holds_results(source):
        return reviewed_rows(source)
    pairs = _holds_pairs(read_samples(source, columns=columns, pairs=True))
    return map(_from_row, _reported(read_samples(source, columns=columns, pairs=pairs)))


def _reported(rows: Iterable[Row | BadRow]) -> Iterator[Row | BadRow]:
    """The judge is given samples, so how their file was read is said here."""
    layout, notices = Layout(), Counter[str]()
    for row in rows:
        if isinstance(row, Row):
            layout |= row.layout
            notices.update(row.notices)
        yield row
    if layout.formats:
        log.info("%s", layout.describe())
    for notice, count in notices.items():
        log.warning("%s (%s of the rows)", for_caller(notice), f"{count:,}")


def _holds_pairs(rows: Iterable[Row | BadRow]) -> bool:
    """Told by the first label, or with no labels by whether any row has two responses."""
    paired = False
    for row in rows:
        if row.sample.label is not None:
            return isinstance(row.sample.label, str)
        paired |= isinstance(row, Row) and row.sample.response is None
    return paired


def _from_row(row: Row | BadRow) -> LabelledRow:
    problem = row.problem if isinstance(row, BadRow) else None
    # A golden set exported from a review says how each row came to be labelled.
    fair = row.sample.extra.get("drawn") not in ("flagged", "duplicate")
    entry = LabelledRow(row.sample, row.where, row.sample.label, fair=fair, problem=problem)
    return replace(entry, label_is_verdict=isinstance(row, Row) and row.label_is_verdict)


def holds_results(source: Any) -> bool:
    if isinstance(source, Sequence) and not isinstance(source, str):
        return bool(source) and isinstance(source[0], Result)
    return isinstance(source, str | os.PathLike) and starts_with_result(source)


def labels_beside(source: Any) -> list[PathLike]:
    """A results file and its labels' file. Results in memory have neither."""
    return [source, labels_path(source)] if isinstance(source, str | os.PathLike) else []
