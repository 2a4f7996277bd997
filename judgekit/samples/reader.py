"""Reading any source into samples, one row at a time."""

import logging
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from judgekit.errors import InputError, RunStopped, printable
from judgekit.samples.cells import from_cells
from judgekit.samples.failures import logged_failure
from judgekit.samples.family import NoReply
from judgekit.samples.fields import (
    REPLY_FIELDS,
    ColumnMap,
    Fields,
    likely_column,
    renamed,
    standardised,
)
from judgekit.samples.labels import is_verdict, numbered_sides, side_columns
from judgekit.samples.layout import Layout, layout_of
from judgekit.samples.logs import is_answered, kind_of, other_kind, recognise
from judgekit.samples.model import Sample, is_dump
from judgekit.samples.records import Record, plain
from judgekit.samples.rows import salvage, to_sample
from judgekit.samples.sources import Source, is_stream, records, records_by_file, source_files
from judgekit.samples.texts import Purpose
from judgekit.samples.trait_files import trait_scripts
from judgekit.samples.turns import each_response, prompt_group

__all__ = ["BadRow", "Row", "Source", "is_stream", "read_samples", "read_scripts", "source_files"]

log = logging.getLogger(__name__)

_MOST_WAITING = 1000
_MOST_KINDS = 12
_NO_REPLY = "the row holds no reply"


@dataclass(frozen=True)
class Row:
    sample: Sample
    where: str
    """Such as `data.jsonl, line 12`."""
    notices: tuple[str, ...] = ()
    """Worded without the row's particulars, so that equal notices can be counted."""
    layout: Layout = Layout()  # noqa: RUF009 (it is frozen)
    label_is_verdict: bool = False
    """The label was such as `pass` or `bad`, so it turns round where a high score is unwanted."""


@dataclass(frozen=True)
class BadRow:
    sample: Sample
    """An id, and whatever else could be kept."""
    where: str
    problem: str
    no_reply: bool = False
    """It logs a reply that never came, or is a log's unreadable record. It stops no run."""


@dataclass(slots=True)
class _Reading:
    """What one record turned out to be."""

    where: str
    row: Row | BadRow | None
    fields: Fields
    other: str | None = None
    """What it is, if a log would hold it for some other purpose than a reply."""

    @property
    def refused(self) -> bool:
        return isinstance(self.row, BadRow) and not self.row.no_reply


def read_samples(
    source: Source,
    *,
    columns: Mapping[str, str] | None = None,
    pairs: bool = False,
    say: Callable[[str], object] = log.warning,
) -> Iterator[Row | BadRow]:
    """Each row with its `response`, or with its `responses` if `pairs` is set.

    `columns` maps a field to the column or dotted path that holds it. After the last row, `say`
    is told of a log's records that were passed over. A fault of a whole file raises InputError.
    """
    return _read(source, columns or {}, "compare" if pairs else "score", say)


def read_scripts(
    source: Source, *, columns: Mapping[str, str] | None = None
) -> Iterator[Row | BadRow]:
    """Each row with its whole transcript in `messages`. Only a user turn is needed."""
    return _read(source, columns or {}, "replay", log.warning)


def _read(
    source: Source, columns: Mapping[str, str], purpose: Purpose, say: Callable[[str], object]
) -> Iterator[Row | BadRow]:
    stream = is_stream(source)
    column_map = ColumnMap(columns, stream=stream)
    numbers = cache(lambda: set() if stream else _label_numbers(source, columns))
    passed_over, first_passed = Counter[str](), None
    with closing(_Ids()) as ids:
        for found in records_by_file(source, list(columns.values())):
            if purpose == "replay":
                found = (script for record in found for script in trait_scripts(record))
            for one in _going_on((_reading(r, column_map, purpose) for r in found), stream):
                if (row := one.row) is None:
                    kind = repr(one.other or "")[:80]
                    is_new = kind not in passed_over and len(passed_over) >= _MOST_KINDS
                    passed_over["others" if is_new else kind] += 1
                    first_passed = first_passed or one.where
                    continue
                if purpose == "compare" and isinstance(row, Row) and _numbered(row.sample):
                    row = _with_side(row, side_columns(one.fields), numbers)
                row = _identified(row, ids)
                if purpose == "score" and isinstance(row, Row) and row.sample.response is None:
                    for sample in each_response(row.sample):
                        yield _identified(replace(row, sample=sample), ids)
                else:
                    yield row
    if passed_over:
        kinds = ", ".join(f"{kind} ({count:,})" for kind, count in passed_over.most_common())
        total = f"{passed_over.total():,}, from {first_passed} on"
        say(printable(f"Records that hold no chat are passed over: {total}. They are {kinds}."))
    column_map.check()


def _going_on(readings: Iterable[_Reading], stream: bool) -> Iterator[_Reading]:
    """One bad record does not stop a log, which nobody can be asked to mend.

    A file is a log once a logged call has been read in it. Bad rows before that wait to be told,
    so that a file in which nothing is understood is still refused.
    """
    waiting: list[_Reading] = []
    is_log, may_wait = False, not stream
    for one in readings:
        if one.refused and may_wait and len(waiting) < _MOST_WAITING:
            waiting.append(one)
            continue
        if one.row is not None:
            is_log, may_wait = is_log or (one.fields.logged and not one.refused), False
            yield from map(_in_log, waiting) if is_log else waiting
            waiting.clear()
        yield _in_log(one) if is_log and one.refused else one
    yield from waiting


def _in_log(refused: _Reading) -> _Reading:
    if refused.other or not isinstance(refused.row, BadRow):
        return replace(refused, row=None)
    return replace(refused, row=replace(refused.row, no_reply=True))


def _reading(record: Record, columns: ColumnMap, purpose: Purpose) -> _Reading:
    given: dict[str, Any] = {}
    fields = None
    try:
        given = {} if record.passed_over else _given(record)
        if record.problem:
            raise InputError(record.problem)
        if other := record.passed_over or other_kind(given):
            return _Reading(record.where, None, Fields({}), other)
        fields = _fields(given, columns)
        if record.cells:
            from_cells(fields)
        sample, notices = _sample(given, fields, purpose)
    except InputError as error:
        fields = Fields(standardised(given)) if fields is None else fields
        no_reply = isinstance(error, NoReply)
        problem = str(error).rstrip(".")
        if (
            no_reply
            and (failure := logged_failure(given))
            and failure[1].rstrip(".") not in problem
        ):
            problem += f" ({': '.join(failure)})"
        bad = BadRow(salvage(fields), record.where, problem + "." * (problem[-1] != "?"), no_reply)
        other = (
            kind_of(given, fields, understood=no_reply) if given and not record.problem else None
        )
        return _Reading(record.where, None if other and no_reply else bad, fields, other)
    if fields.logged and (other := kind_of(given, fields, understood=True)):
        return _Reading(record.where, None, fields, other)
    layout = layout_of(fields, sample, record.formats)
    verdict = isinstance(sample.label, bool) and is_verdict(fields.get("label"))
    row = Row(sample, record.where, (*record.notices, *notices), layout, verdict)
    return _Reading(record.where, row, fields)


def _given(record: Record) -> dict[str, Any]:
    data = plain(record.data)
    if isinstance(data, dict):
        return data
    if isinstance(data, list) and all(isinstance(item, dict) for item in data):
        return {"messages": data}
    raise InputError(record.problem or "a row must be an object with fields such as 'response'")


def _fields(given: dict[str, Any], columns: ColumnMap) -> Fields:
    try:
        mapped = columns.apply(given)
    except InputError:
        if logged_failure(given):  # A call that failed lacks the column of its reply.
            raise NoReply(_NO_REPLY) from None
        raise
    if is_dump(mapped):
        return Fields(mapped)
    fields = Fields(standardised(mapped))
    fields.origins = renamed(mapped, fields)
    fields.origins |= {
        field: column for field, column in columns.origins.items() if field in mapped
    }
    recognise(fields)
    return fields


def _sample(given: dict[str, Any], fields: Fields, purpose: Purpose) -> tuple[Sample, list[str]]:
    """No text means no verdict, unless a plain row gives the empty string and no reason for it."""
    if purpose == "replay":
        return to_sample(fields, purpose)
    if not fields.has(*REPLY_FIELDS) and not is_answered(fields):
        unmapped = "response" not in fields and likely_column("response", fields)
        if not (unmapped and fields.has(unmapped)) and logged_failure(given):
            raise NoReply(_NO_REPLY)
    sample, notices = to_sample(fields, purpose)
    is_one = purpose == "score" and sample.response is not None
    texts = [sample.response or ""] if is_one else sample.responses or ()
    if not all(map(str.strip, texts)) and (fields.logged or logged_failure(given)):
        raise NoReply(_NO_REPLY)
    return sample, notices


def _numbered(sample: Sample) -> bool:
    is_pair = sample.response is None and len(sample.responses or ()) == 2
    return is_pair and type(sample.label) in (int, float)


def _label_numbers(source: Source, columns: Mapping[str, str]) -> set[Any]:
    """What a pair's label 1 means turns on the other rows: beside 0 alone, it could be A or B."""
    column_map, numbers = ColumnMap(columns, stream=False), set()
    for record in records(source, list(columns.values())):
        if (row := _reading(record, column_map, "compare").row) and _numbered(row.sample):
            numbers.add(row.sample.label)
        if len(numbers) > 3:
            break
    return numbers


def _with_side(row: Row, columns: list[str], numbers: Callable[[], set[Any]]) -> Row:
    number: Any = row.sample.label
    side = numbered_sides(columns, numbers() | {number}).get(number)
    if side is None:
        notice = "The pair's label is a number that names no side. Write A, B or TIE, or 1 or 2."
        return replace(row, notices=(*row.notices, notice))
    notices = ("Beside the labels 1 and 2, 0 is read as a tie.",) * (side == "TIE")
    return replace(row, sample=row.sample.replace(label=side), notices=(*row.notices, *notices))


def _identified(row: Row | BadRow, ids: "_Ids") -> Row | BadRow:
    given = row.sample.id
    name = ids.given(given) if given else ids.generated(prompt_group(row.sample))
    if name == given:
        return row
    row = replace(row, sample=row.sample.replace(id=name))
    if given and isinstance(row, Row):
        notice = "The id repeats an earlier row's, so it gets a suffix such as ~2."
        return replace(row, notices=(*row.notices, notice))
    return row


class _Ids:
    """The ids so far, in a temporary table so that memory stays flat however many there are."""

    def __init__(self) -> None:
        # A reader may be advanced from worker threads, though never from two at once.
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.execute("CREATE TABLE seen (id TEXT PRIMARY KEY, n INTEGER) WITHOUT ROWID")

    def given(self, name: str) -> str:
        """`name`, then `name~2`, `name~3` and so on."""
        unique = name
        while self._count(f"id {unique}") > 1:
            unique = f"{name}~{self._count(f'repeat {name}') + 1}"
        return unique

    def generated(self, group: str) -> str:
        """`group-1`, then `group-2` and so on."""
        return self.given(f"{group}-{self._count(f'group {group}')}")

    def close(self) -> None:
        self._db.close()

    def _count(self, key: str) -> int:
        try:
            if self._db.execute("INSERT OR IGNORE INTO seen VALUES (?, 1)", (key,)).rowcount:
                return 1
            self._db.execute("UPDATE seen SET n = n + 1 WHERE id = ?", (key,))
            return int(self._db.execute("SELECT n FROM seen WHERE id = ?", (key,)).fetchone()[0])
        except sqlite3.OperationalError as error:
            raise RunStopped(f"Cannot keep track of ids in a temporary file: {error}.") from error
