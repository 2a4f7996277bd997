"""A conversation's own time, and the fields that results are broken down by."""

import json
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from pydantic import TypeAdapter, ValidationError

from judgekit.errors import InputError
from judgekit.results.model import Result

TIME_FIELDS = ("timestamp", "created_at", "started_at", "created", "datetime", "date", "time")
FieldValue = str | float | None

_TIME = TypeAdapter(datetime)
# A small number, such as a latency, would otherwise pass for a moment in 1970.
_EARLIEST = 1980


def row_fields(result: Result) -> dict[str, Any]:
    """The row's other fields, and `turns` and `judge` unless the row has its own."""
    turns = 1 + sum(message.role == "assistant" for message in result.sample.messages)
    if result.kind == "rollup":
        turns = (result.verdict or {}).get("turns") or turns
    own = {name.lower(): value for name, value in result.sample.extra.items()}
    return {"turns": turns, "judge": result.judge.model} | own


def lookup(fields: Mapping[str, Any], path: str) -> Any:
    """A field, in any letter case, by a dotted path whose keys may themselves hold dots."""
    path = path.lower()
    for name, value in fields.items():
        if name.lower() == path:
            return value
        nested = isinstance(value, dict) and path.startswith(f"{name.lower()}.")
        if nested and (found := lookup(value, path[len(name) + 1 :])) is not None:
            return found
    return None


def field_value(fields: Mapping[str, Any], path: str) -> FieldValue:
    value = lookup(fields, path)
    if isinstance(value, str):
        return value.strip() or None
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, sort_keys=True)
    return value if value is None or isinstance(value, int | float) else str(value)


def own_time(id: str, fields: Mapping[str, Any], time_field: str | None) -> datetime | None:
    """ISO 8601 or Unix time, and UTC where no zone is given."""
    for name in (time_field,) if time_field else TIME_FIELDS:
        value = lookup(fields, name) if time_field else fields.get(name)
        if value is None or value == "":
            continue
        with suppress(ValidationError, OverflowError):
            time = _TIME.validate_python(value.strip() if isinstance(value, str) else value)
            if time.year >= _EARLIEST:
                return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
        if time_field:
            raise InputError(
                f"Row {id} has {name} {value!r}, which is not a time. "
                "Write it as 2026-03-01T09:30:00Z, or as Unix time."
            )
    return None
