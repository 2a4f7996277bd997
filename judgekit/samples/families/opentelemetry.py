"""OpenTelemetry's GenAI spans and message parts, with OpenLLMetry's and OpenInference's."""

from typing import Any

from judgekit.samples.family import (
    SEVERAL_CHOICES,
    Family,
    Json,
    Part,
    call,
    first,
    medium,
    result,
    snake,
)
from judgekit.samples.fields import Fields, as_text, is_blank, normal
from judgekit.samples.records import MAX_DEPTH

INPUT, OUTPUT = "gen_ai.input.messages", "gen_ai.output.messages"
_ATTRIBUTES = {
    "messages": (INPUT, "gen_ai.prompt", "llm.input_messages"),
    "response": (OUTPUT, "gen_ai.completion", "llm.output_messages"),
    "system": ("gen_ai.system_instructions",),
    "tools": ("gen_ai.tool.definitions",),
}
_WRAPPERS = ("message", "tool_call", "message_content")


def asks_model(attributes: Json) -> bool:
    starts = tuple(f"{name}.0." for name in _ATTRIBUTES["messages"])
    return any(name in _ATTRIBUTES["messages"] or name.startswith(starts) for name in attributes)


def _row(row: Fields) -> None:
    """Attributes are one object, or columns. Each field of each message may have its own."""
    held = row.structure("attributes")
    flat = {name.removeprefix("attributes."): value for name, value in row.items()}
    flat |= held if isinstance(held, dict) else {}
    holder = "attributes." * any(name.startswith("attributes") for name in row)
    found = {
        (field, holder + name): row.structure(holder + name) or _nested(flat, f"{name}.")
        for field, names in _ATTRIBUTES.items()
        for name in names
    }
    if row.awaits_prompt and any(
        value for (field, _), value in found.items() if field == "messages"
    ):
        row.logged = True
        for (field, path), value in found.items():
            row.take(field, path, value)
        row.setdefault("response", None)  # A reply among the input messages answers another turn.
    if row.sources("response") & {normal(holder + name) for name in _ATTRIBUTES["response"]}:
        _take_first_choice(row)


def _take_first_choice(row: Fields) -> None:
    """Output messages are choices, unless they are the steps of one reply."""
    given = row.structure("response")
    if not isinstance(given, list) or len(given) < 2:
        return
    messages = [(_message(snake(each)) or [snake(each)])[0] for each in given]
    if all("finish_reason" in each for each in messages) or all(
        each.get("role") == "assistant" and each.get("content") and not each.get("tool_calls")
        for each in messages
    ):
        row["response"] = given[:1]
        row.notices.append(SEVERAL_CHOICES)


def _message(item: Json) -> list[Json] | None:
    """OpenInference's `{"message.role": ...}`, and the same nested under `message`."""
    if "message.role" in item or (len(item) == 1 and "role" in snake(item.get("message"))):
        return [{"content": None} | snake(_nested(item, ""))]
    return None


def _nested(flat: Json, start: str) -> Any:
    """The structure that the dotted names below `start` spell out."""
    tree: Json = {}
    pending = [(name[len(start) :], v) for name, v in flat.items() if name.startswith(start)]
    for name, value in pending:
        if is_blank(value) or name.count(".") >= MAX_DEPTH:
            continue
        keys = [key for key in name.split(".") if key not in _WRAPPERS]
        if isinstance(value, list | dict) and value and keys[-1:] != ["arguments"]:
            inner = enumerate(value) if isinstance(value, list) else value.items()
            pending += [(f"{name}.{key}", item) for key, item in inner]
        elif keys:
            branch = tree
            for key in keys[:-1]:
                branch = inside if isinstance(inside := branch.setdefault(key, {}), dict) else {}
            branch[keys[-1]] = value
    return _listed(tree) if tree else None


def _listed(tree: Any) -> Any:
    if not isinstance(tree, dict):
        return tree
    if tree and all(key.isdecimal() for key in tree):
        return [_listed(tree[key]) for key in sorted(tree, key=lambda key: (len(key), key))]
    return {"content" if key == "contents" else key: _listed(item) for key, item in tree.items()}


def _part(part: Json) -> list[Part] | None:
    kind = normal(as_text(part.get("type"))).removeprefix("server_")
    id, name = first(part, "id", "tool_call_id"), first(part, "name", "tool_name")
    if kind == "text" and "text" not in part and "content" in part:
        return [as_text(part["content"])]
    if kind == "tool_call":
        return [call(name, first(part, "arguments", "args", "input", "server_tool_call"), id)]
    if kind in ("tool_call_response", "tool_result"):
        given = first(part, "response", "result", "output", "server_tool_call_response")
        return [result(given, id, name)]
    if kind in ("blob", "uri", "binary") or (kind == "file" and "modality" in part):
        return [medium({"type": first(part, "modality", "mime_type", "media_type")}) or "[file]"]
    return None


FAMILY = Family(
    "OpenTelemetry", columns=("attributes", "gen_ai", "llm"), row=_row, message=_message, part=_part
)
