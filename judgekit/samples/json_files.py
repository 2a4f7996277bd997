"""JSON Lines and JSON documents, read into records."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from judgekit.errors import InputError
from judgekit.samples.conversations import holds_messages
from judgekit.samples.family import is_row_name
from judgekit.samples.fields import is_known, suggests_field
from judgekit.samples.literals import decoded
from judgekit.samples.records import MAX_ROW_SIZE, TOO_DEEP, TOO_LARGE, Record, Text
from judgekit.samples.replies import is_logged

_CHUNK = 2**20
_DECODER = json.JSONDecoder(strict=False)
_MARK = re.compile(r"\S")
# A row that lost its start still has its end, and must not pass for a title.
_NO_TITLE = re.compile(r'[{}]|```|^\s*\[\s*[\["]|":')
_MOST_TITLES = 5


def json_records(text: Text, columns: Collection[str], *, by_line: bool) -> Iterator[Record]:
    """Either layout is found under either name, so `by_line` only settles a doubtful first line."""
    if not _is_document(text.head.strip(), columns, by_line):
        return _line_records(text)
    rows = (row for value in _Document(text) for row in _rows(value, columns))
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


class _Document:
    """Decodes JSON a value at a time, so that an array of any length takes little memory."""

    def __init__(self, text: Text) -> None:
        self._text, self._buffer = text, ""
        self._line, self._column = text.first_line, 0  # Where the buffer starts in the file.
        self._row_start = self._at = 0

    def __iter__(self) -> Iterator[Any]:
        try:
            for value in self._values():
                self._row_start = self._at
                yield value
        except json.JSONDecodeError as error:
            error.colno += self._column if error.lineno == 1 else 0
            raise self._fault(_cause(error), error.pos) from error
        except (ValueError, RecursionError) as error:
            raise self._fault(_cause(error), self._at) from error

    def _values(self) -> Iterator[Any]:
        """An array gives its items, unless they are the messages of one conversation."""
        while mark := self._next_mark():
            if mark != "[":
                yield self._value()
                continue
            items = self._items()
            first = list(islice(items, 1))
            yield from [[*first, *items]] if holds_messages(first) else chain(first, items)

    def _items(self) -> Iterator[Any]:
        self._take("[")
        if self._take("]"):
            return
        yield self._value()
        while self._take(","):
            yield self._value()
        if not self._take("]"):
            raise json.JSONDecodeError("Expecting ',' delimiter", self._buffer, self._at)

    def _value(self) -> Any:
        self._next_mark()
        while True:
            try:
                value, self._at = _DECODER.raw_decode(self._buffer, self._at)
                return value
            except json.JSONDecodeError as error:
                # An open string is reported at its start, and any other cut near the end.
                is_cut = error.msg.startswith("Unterminated") or len(error.doc) - error.pos < 16
                if not (is_cut and self._read_more()):
                    raise

    def _take(self, mark: str) -> bool:
        is_next = self._next_mark() == mark
        self._at += is_next
        return is_next

    def _next_mark(self) -> str:
        """Moves past white space, to the next character. That is empty at the end of the text."""
        while not (mark := _MARK.search(self._buffer, self._at)):
            if not self._read_more():
                return ""
        self._at = mark.start()
        return mark[0]

    def _read_more(self) -> bool:
        done, row = self._buffer[: self._row_start], self._buffer[self._row_start :]
        if len(row) > MAX_ROW_SIZE:
            raise self._fault(TOO_LARGE, self._at)
        if more := self._text.read(max(_CHUNK, len(row))):
            self._line += done.count("\n")
            self._column = len(done.rpartition("\n")[2]) + (0 if "\n" in done else self._column)
            self._buffer, self._row_start, self._at = row + more, 0, self._at - len(done)
        return bool(more)

    def _fault(self, cause: str, at: int) -> InputError:
        line = self._line + self._buffer.count("\n", 0, at)
        return InputError(f"{self._text.where(line)}: {cause}.")
