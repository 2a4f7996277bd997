"""SillyTavern's chat files: a header, then a line for each message of one conversation."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from judgekit.samples.family import Family, Json, is_row_name, snake
from judgekit.samples.records import MAX_ROW_VALUES, Record


def _records(first: Json, records: Iterator[Record]) -> Iterator[Record] | None:
    head = snake(first)
    is_header = "chat_metadata" in head or head.keys() >= {"user_name", "character_name"}
    if is_header and not any(is_row_name(name, ()) for name in head):
        return _chat(next(records), records)
    return (
        None if _message(head) is None else _chat(start := next(records), chain([start], records))
    )


def _chat(start: Record, lines: Iterator[Record]) -> Iterator[Record]:
    messages: list[object] = []
    for record in islice(lines, MAX_ROW_VALUES):
        if record.problem:
            yield record
            return
        found = _message(snake(record.data))
        messages += [record.data] if found is None else found
    yield replace(start, data={"messages": messages})


def _message(item: Json) -> list[Json] | None:
    """`mes` is the swipe that the user kept. A system line is a note that no model was sent."""
    if not item.keys() >= {"mes", "is_user"}:
        return None
    role = "user" if item["is_user"] else "assistant"
    return [] if item.get("is_system") else [{"role": role, "content": item["mes"]}]


FAMILY = Family("SillyTavern", message=_message, records=_records)
