"""What a table's cells mean, where JSON would have said it with a type."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from judgekit.samples.conversations import holds_messages, holds_parts, parse_messages
from judgekit.samples.family import snake
from judgekit.samples.fields import (
    FIELDS,
    PAIR,
    PREFERENCE,
    REPLY_FIELDS,
    Fields,
    as_text,
    is_blank,
)
from judgekit.samples.literals import decoded
from judgekit.samples.records import Record
from judgekit.samples.replies import is_error, is_logged
from judgekit.samples.transcripts import ROLES
from judgekit.values import json_or

_SERIALISED = (("input", "output"), ("inputs", "outputs"), ("request", "response"))
_SAMPLED_ROWS = 50
_NOT_JSON: Any = object()


def unquoted(first: Record, rest: Iterator[Record], *, stream: bool) -> Iterator[Record]:
    """Some tracers write every input and output as JSON, a text in quotes, and some do so twice.

    That is settled for the file, so that a reply which merely stands in quotes keeps them.
    """
    names = first.data if isinstance(first.data, dict) else {}
    pair = next((pair for pair in _SERIALISED if isinstance(names.get(pair[0]), str)), None)
    if pair is None or "instruction" in names or _parsed(names[pair[0]]) is _NOT_JSON:
        return chain([first], rest)
    top = [first, *islice(rest, 0 if stream else _SAMPLED_ROWS)]
    rows = [record.data for record in top if isinstance(record.data, dict)]
    cells = [_parsed(row[name]) for row in rows for name in pair if not is_blank(row.get(name))]
    if any(cell is _NOT_JSON for cell in cells):
        return chain(top, rest)
    records = (_unquoted(record, pair) for record in chain(top, rest))
    return (
        unquoted(next(records), records, stream=stream)
        if any(isinstance(cell, str) for cell in cells)
        else records
    )


def _parsed(cell: Any) -> Any:
    return json_or(cell, _NOT_JSON) if isinstance(cell, str) else cell


def _unquoted(record: Record, names: tuple[str, str]) -> Record:
    if not isinstance(record.data, dict):
        return record
    row = dict(record.data)
    for name in row.keys() & names:
        value = _parsed(row[name])
        if value is None or isinstance(value, str) or _is_turns(value):
            row[name] = value
    if row == record.data or "JSON cells" in record.formats:
        return replace(record, data=row)
    return replace(record, data=row, formats=(*record.formats, "JSON cells"))


def _is_turns(value: Any) -> bool:
    first = snake(value[0] if isinstance(value, list) and value else value)
    return as_text(first.get("role")) in ROLES and not first.keys().isdisjoint(("content", "parts"))


def from_cells(row: Fields) -> None:
    """An empty cell is no value, unless it is the empty response to the row's prompt."""
    filled = {name for name, value in row.items() if not is_blank(value)}
    kept = filled.union(*(pair for pair in (PAIR, PREFERENCE) if filled.intersection(pair)))
    if "response" not in filled and "response" in row and _awaits_response(row, filled):
        kept.add("response")
    for name, cell in row.items():
        value = decoded(cell)
        is_text = value is cell or not _is_structure(name, value)
        row[name] = None if name not in kept else cell if is_text else value


def _is_structure(name: str, value: Any) -> bool:
    """A context such as `[1]` is text that happens to be JSON, and so is most JSON in a reply."""
    is_list = isinstance(value, list) and all(isinstance(item, str) for item in value)
    if name == "persona":
        return isinstance(value, dict) or (is_list and bool(value))
    if name == "context":
        return isinstance(value, list) and all(isinstance(item, str | dict) for item in value)
    if name not in FIELDS:
        return is_list
    failed = is_error(snake(value)) and "message" in snake(snake(value)["error"])
    if isinstance(value, list):
        return holds_messages(value) or holds_parts(value)
    is_turn = as_text(value.get("role")) in ROLES or "parts" in value
    return failed or is_logged(value) or (is_turn and holds_messages(value))


def _awaits_response(row: dict[str, Any], filled: set[str]) -> bool:
    if filled.intersection(REPLY_FIELDS):
        return False
    if "messages" in filled and "prompt" not in filled:
        messages = parse_messages(row["messages"], "messages")
        return bool(messages) and messages[-1].role != "assistant"
    return "prompt" in filled  # Without one, this is a row of totals or a note.
