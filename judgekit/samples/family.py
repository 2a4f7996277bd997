"""The seam between the reader and each family of formats. A family is one file in `families/`."""

import importlib
import pkgutil
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from judgekit.errors import InputError
from judgekit.messages import Function, Message, ToolCall
from judgekit.samples import families as folder
from judgekit.samples.fields import Fields, as_text, is_known, normal, suggests_field
from judgekit.samples.records import Record

Json = dict[str, Any]
Part = str | ToolCall | Message | None
"""Words, a tool call, a tool's result, or None for what the user never saw."""
SEVERAL_CHOICES = "A logged reply has several choices, and only the first is read."
EVENTS = "stream events"
"""`reply` gets a list under this key, which `snake` gives to nothing else."""
_DATA = frozenset({"source", "data", "image_url", "file_id", "file_data", "file", "input_audio"})


class NoReply(InputError):
    """The row is understood, but the assistant never answered. It is unscored, and not refused."""


@dataclass(frozen=True)
class Family:
    """Each function gives None for what is not the family's own.

    An object arrives as `snake` makes it. A chat message has OpenAI's `role` and `content`.
    """

    name: str
    columns: tuple[str, ...] = ()
    """`row` is called only for a row that has one of these, alone or before a dot."""
    row: Callable[[Fields], None] | None = None
    """Takes fields from the family's own columns, with `Fields.take`."""
    reply: Callable[[Json], Sequence[Any] | None] | None = None
    """Each choice in a logged API reply: a message or a list of them. May raise `NoReply`."""
    message: Callable[[Json], list[Json] | None] | None = None
    """The chat messages that one item of a conversation stands for."""
    part: Callable[[Json], list[Part] | None] | None = None
    """What one part of a message's content holds."""
    text: Callable[[str], list[Json] | None] | None = None
    """The chat messages that a text spells out."""
    records: Callable[[Json, Iterator[Record]], Iterator[Record] | None] | None = None
    """A file's rows, where they are not its records. It is told by the first of those."""


@cache
def families(having: str) -> tuple[Family, ...]:
    """The families that have this function, in the order of their files' names."""
    names = sorted(module.name for module in pkgutil.iter_modules(folder.__path__))
    found = (importlib.import_module(f"{folder.__name__}.{name}").FAMILY for name in names)
    return tuple(family for family in found if getattr(family, having))


def ask(hook: str, value: Any, row: Fields | None = None, where: str = "") -> Any:
    """The answer of the first family that knows the value, or None."""
    for family in families(hook):
        try:
            found = getattr(family, hook)(value)
        except InputError as error:
            raise type(error)(f"'{where}' {error}") from error
        if found is not None:
            if row is not None:
                row.formats[family.name] = None
            return found
    return None


@lru_cache(maxsize=256)
def row_families(names: tuple[str, ...]) -> tuple[Family, ...]:
    """The families that read any of these columns. A file's rows share them, and so the answer."""
    starts = {normal(name).partition(".")[0] for name in names}
    return tuple(family for family in families("row") if not starts.isdisjoint(family.columns))


def is_row_name(name: str, columns: Collection[str]) -> bool:
    """Whether a name shows that a line is a header, or that an object is a row."""
    owned = any(name.partition(".")[0] in family.columns for family in families("row"))
    return owned or is_known(name, columns) or suggests_field(name)


def snake(value: Any) -> Json:
    """An object's fields in snake case, less the nulls that SDKs and Parquet fill in."""
    items = value.items() if isinstance(value, dict) else ()
    return {_snake(key): item for key, item in items if item is not None}


@lru_cache(maxsize=1024)
def _snake(name: object) -> str:
    return normal(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(name)))


def each(holder: Json, name: str) -> list[Json]:
    """The objects in one of an object's lists."""
    items = holder.get(name)
    return [snake(item) for item in items] if isinstance(items, list) else []


def first(holder: Json, *keys: str) -> Any:
    return next((holder[key] for key in keys if key in holder), None)


def tool_use(given: Json) -> list[Part]:
    """A tool's call, its result or both, from one object in any framework's spelling."""
    function = snake(first(given, "function", "custom")) or given
    id, name = first(given, "tool_call_id", "id"), first(function, "name", "tool_name")
    arguments = first(function, "arguments", "input", "args", "parameters", "input_parameters")
    outcome = first(given, "output", "result", "response", "error_text", "error")
    made: list[Part] = [call(name, arguments, id)] if name or outcome is None else []
    return made if outcome is None else [*made, result(outcome, id, name)]


def call(name: Any, arguments: Any, id: Any = None) -> ToolCall:
    if not name:
        raise InputError("has a tool call with no 'name'")
    function = Function(name=as_text(name), arguments=as_text(arguments))
    return ToolCall(id=as_text(id) or None, function=function)


def result(content: Any, id: Any = None, name: Any = None) -> Message:
    """A tool's result, which may be any JSON."""
    parts = content if isinstance(content, list) else []
    texts = [part if isinstance(part, str) else _said(snake(part)) for part in parts]
    return Message(
        role="tool",
        content="\n".join(filter(None, texts)) if texts and all(texts) else as_text(content),
        tool_call_id=as_text(id) or None,
        name=as_text(name) or None,
    )


def _said(part: Json) -> str | None:
    if part.get("type") in ("text", "input_text", "output_text") or part.keys() <= {"text", "json"}:
        return as_text(part.get("text", part.get("json")))
    # A listing of a folder has `"type": "file"` too, but none of a medium's data.
    has_data = len(part) == 1 or not _DATA.isdisjoint(part)
    return medium(part) if has_data else None


def medium(part: Json) -> str | None:
    """`[image]` or the like, for a part that a judge cannot read."""
    keyed = [key for key, value in part.items() if isinstance(value, dict) and len(part) == 1]
    words = re.split(r"[_/-]", as_text(part.get("type")) or "".join(keyed))
    media = ("image", "audio", "video", "file", "document")
    return next((f"[{name}]" for name in media if name in words), None)


def failure(error: Any) -> NoReply:
    return NoReply(f"holds an error and no reply: {error_text(error)}")


def error_text(error: Any) -> str:
    while isinstance(error, dict) and (inner := error.get("error") or error.get("message")):
        error = inner
    return " ".join(as_text(error)[:1000].split())[:200]
