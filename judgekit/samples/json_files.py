"""JSON Lines and JSON documents, read into records."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from judgekit.errors import InputError
from judgekit.samples.conversations import holds_messages
from judgekit.samples.family import is_row_name
from judgekit.samples.fields import is_known, suggests_field
from judgekit.samples.literals import decoded
from judgekit.samples.records import (
    MAX_DEPTH,
    MAX_ROW_SIZE,
    MAX_ROW_VALUES,
    TOO_DEEP,
    TOO_LARGE,
    TOO_MANY,
    Record,
    Text,
)
from judgekit.samples.replies import is_logged

# A document up to this size is read whole, which allows NaN and gives errors a line number.
SMALL_DOCUMENT = 4 * 2**20

_DECODER = json.JSONDecoder(strict=False)
_VALUE = re.compile(r"\S")
# A row that lost its start still has its end, and must not pass for a title.
_NO_TITLE = re.compile(r'[{}]|```|^\s*\[\s*[\["]|":')
_MOST_TITLES = 5


def json_records(text: Text, columns: Collection[str], *, by_line: bool) -> Iterator[Record]:
    """Either layout is found under either name, so `by_line` only settles a doubtful first line."""
    if not _is_document(text.head.strip(), columns, by_line):
        return _line_records(text)
    start = text.read(SMALL_DOCUMENT)
    if len(start) < SMALL_DOCUMENT:
        values = _whole(start, text)
    else:
        values = _streamed(_Feed(start, text), in_array=start.lstrip().startswith("["))
    rows = (row for value in values for row in _rows(value, columns))
    numbered = enumerate(rows, 1)
    return (Record(f"{text.name}, row {n}", row, formats=("JSON",)) for n, row in numbered)


def _is_document(head: str, columns: Collection[str], by_line: bool) -> bool:
    if head.startswith("["):
        return not holds_messages(head)
    if by_line:
        return head == "{"
    first = decoded(head)
    return not isinstance(first, dict) or _wrapped(first, columns) is not None


def _line_records(text: Text) -> Iterator[Record]:
    titles: list[Record] | None = []
    for number, line in enumerate(text.lines(), text.first_line):
        if not (line := line.removeprefix("\ufeff").rstrip()):  # Joined files keep their marks.
            continue
        try:
            record = Record(text.where(number), _DECODER.decode(line), formats=("JSON Lines",))
        except (ValueError, RecursionError) as error:
            record = Record(text.where(number), problem=_cause(error))
        if titles is not None and len(titles) < _MOST_TITLES and not _NO_TITLE.search(line):
            titles.append(record)
            continue
        if titles and record.problem:
            yield from titles
        elif titles:
            record = replace(record, notices=("The text above the first row is skipped.",))
        titles = None
        yield record
    yield from titles or ()


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON ({_slip(error) or error.msg}: column {error.colno})"
    return TOO_DEEP if isinstance(error, RecursionError) else "a number is too long to read"


def _slip(error: json.JSONDecodeError) -> str | None:
    """What people often leave in JSON that they typed or pasted."""
    if error.doc.startswith("```", error.pos):
        return "remove the Markdown fence"
    if error.doc.startswith(("//", "/*", "#"), error.pos):
        return "remove the comment"
    if error.doc.startswith(("}", "]"), error.pos) and error.doc[: error.pos].rstrip()[-1:] == ",":
        return "remove the trailing comma"
    return None


def _whole(document: str, text: Text) -> Iterator[Any]:
    end = 0
    while start := _VALUE.search(document, end):
        try:
            value, end = _DECODER.raw_decode(document, start.start())
        except (ValueError, RecursionError) as error:
            line = getattr(error, "lineno", 1) + text.first_line - 1
            raise InputError(f"{text.where(line)}: {_cause(error)}.") from error
        is_array = isinstance(value, list) and not holds_messages(value)
        yield from value if is_array else [value]


def _rows(value: Any, columns: Collection[str]) -> list[Any]:
    return (_wrapped(value, columns) if isinstance(value, dict) else None) or [value]


def _wrapped(value: dict[str, Any], columns: Collection[str]) -> list[Any] | None:
    """The rows inside an object such as `{"version": 2, "data": [...]}`."""
    if any(is_known(name, columns) for name in value) or is_logged(value):
        return None
    if any(isinstance(item, str) and suggests_field(name) for name, item in value.items()):
        return None  # A row, whose list may be its candidates or passages.
    lists = [
        rows
        for rows in value.values()
        if isinstance(rows, list) and rows and isinstance(rows[0], dict)
        if any(is_row_name(name, columns) for name in rows[0]) and not holds_messages(rows)
    ]
    return lists[0] if len(lists) == 1 else None


class _Feed:
    """Hands a text to the streaming parser, and stops it in a row that never ends."""

    def __init__(self, start: str, text: Text) -> None:
        self.name = text.name
        self.rows = 0
        self.since_row = 0
        self._start = memoryview(start.encode())
        self._text = text

    def read(self, size: int) -> bytes:
        if self.since_row > MAX_ROW_SIZE:
            raise self.error(TOO_LARGE)
        chunk, self._start = bytes(self._start[:size]), self._start[size:]
        chunk = chunk or self._text.read(size).encode()
        self.since_row += len(chunk)
        return chunk

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.name}, row {self.rows + 1}: {cause}.")


def _streamed(feed: _Feed, *, in_array: bool) -> Iterator[Any]:
    import ijson

    builder, depth, values = ijson.ObjectBuilder(), 0, 0
    try:
        for event, value in ijson.basic_parse(feed, multiple_values=True, buf_size=2**18):
            opens, closes = event.startswith("start_"), event.startswith("end_")
            depth += opens - closes
            values += not closes and event != "map_key"
            if depth > MAX_DEPTH + 2 or values > MAX_ROW_VALUES + 1:
                raise feed.error(TOO_MANY if values > MAX_ROW_VALUES else TOO_DEEP)
            if in_array and depth - opens == 0:
                continue
            builder.event(event, value)
            if depth == in_array:
                yield builder.value
                builder, values = ijson.ObjectBuilder(), 0
                feed.rows, feed.since_row = feed.rows + 1, 0
    except (ijson.JSONError, ValueError, ArithmeticError) as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise feed.error(
            f"not valid JSON ({cause}). NaN and broken escapes are read only in JSON Lines"
        ) from error
