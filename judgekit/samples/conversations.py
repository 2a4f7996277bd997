"""Messages and their parts, read into turns. What no family understands is named."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from judgekit.errors import InputError
from judgekit.messages import Message, Role, ToolCall
from judgekit.samples.family import (
    Json,
    NoReply,
    Part,
    ask,
    first,
    medium,
    result,
    snake,
    tool_use,
)
from judgekit.samples.fields import Fields, as_text, listed
from judgekit.samples.literals import decoded
from judgekit.samples.transcripts import ROLES, from_text

_CONTENT = ("content", "value", "text", "parts", "message", "refusal")
_CALLS = ("tool_calls", "function_call")
_TOOL_USE = re.compile(r"(mcp_)?(tool|function)s?_(calls?|called|invocations|uses|results)")
_BOOKKEEPING = re.compile(
    r"meta|usage|kwargs|annotations|citations|logprobs|cache|provider|audio|details|chunks|^id$"
)
REASONING_KEYS = ("reasoning", "reasoning_content", "reasoning_details", "thinking")
_HIDDEN_KINDS = ("reasoning", "thinking", "thought")
ONLY_REASONING = "holds reasoning, but no reply after it"


def holds_messages(value: Any) -> bool:
    """Whether a value is one or more messages, as opposed to a reply that happens to be JSON."""
    value = decoded(value)
    first = value[0] if isinstance(value, list) and value else value
    return isinstance(first, dict) and (
        ("role" in first and not first.keys().isdisjoint(("content", "parts", *_CALLS)))
        or first.keys() >= {"from", "value"}
        or ask("message", snake(first)) is not None
    )


def holds_parts(value: Any) -> bool:
    """Whether a list is a message's content, as opposed to JSON that the assistant wrote."""
    parts = [snake(part) for part in value] if isinstance(value, list) else []
    return any(
        (part.get("type") in ("text", "input_text", "output_text") and "text" in part)
        or (part.get("type") in _HIDDEN_KINDS and "thinking" in part)
        or ask("part", part) is not None
        for part in parts
    ) or (bool(parts) and all(part.keys() == {"text"} for part in parts))


def parse_messages(value: Any, field: str, row: Fields | None = None) -> list[Message]:
    """Any family's messages, a cell that spells them out, or a transcript in text."""
    row = Fields({}) if row is None else row
    value = decoded(value)
    if isinstance(value, dict):
        value = value.get("messages", [value])
    if isinstance(value, str):
        if (rendered := ask("text", value, row)) is None:
            return from_text(value, field)
        value = rendered
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], list):
        value = value[0]  # A batch of one, as LangChain logs a model's input.
    if not isinstance(value, list):
        raise InputError(f"'{field}' must be a list of messages or a text transcript.")
    messages: list[Message] = []
    unanswered = False
    for item, where in _items(value, field, row):
        found = _messages(item, where, row)
        unanswered = not found
        if item.get("continues") and messages and messages[-1].role == "assistant":
            calls = (*(messages[-1].tool_calls or ()), *(found[0].tool_calls or ()))
            found = [messages.pop().replace(tool_calls=calls)]
        messages += found
    if unanswered and not (messages and messages[-1].role == "assistant"):
        raise NoReply(f"'{field}' {ONLY_REASONING}")
    return messages


def said(role: Role, content: Any, field: str, row: Fields) -> list[Message]:
    """A field that holds one speaker's content."""
    if isinstance(content, str):
        return [Message(role=role, content=content)]
    if not (messages := _messages({"role": role, "content": content}, field, row)):
        raise NoReply(f"'{field}' {ONLY_REASONING}")
    return messages


def _items(items: list[Any], field: str, row: Fields) -> Iterator[tuple[Json, str]]:
    for index, item in enumerate(items):
        where = f"{field}[{index}]"
        if not isinstance(item, dict):
            raise InputError(f"'{where}' must be an object with a 'role' and a 'content'.")
        if item.keys() == {"role", "content"}:
            yield item, where
            continue
        fields = snake(item) | {key: item[key] for key in (*_CONTENT, *_CALLS) if key in item}
        found = ask("message", snake(item), row, where)
        if found is None and _is_other_item(fields, row) and len(items) > 1:
            _pass_over(row, f"an item with {_described(fields)}")
        else:
            yield from ((each, where) for each in ([fields] if found is None else found))


def _is_other_item(item: Json, row: Fields) -> bool:
    """Such as a step of a hosted tool, listed between the messages."""
    if not item.keys().isdisjoint(("role", "from")) or as_text(item.get("type")) in ("", *ROLES):
        return False
    return item.keys().isdisjoint(_CONTENT) or row.logged


def _pass_over(row: Fields, what: str) -> None:
    row.notices.append(f"Not understood, and not shown to the judge: {what}.")


def _described(part: Json) -> str:
    return f"the type {as_text(part['type'])[:40]!r}" if part.get("type") else listed(part)


def _messages(item: Json, where: str, row: Fields) -> list[Message]:
    """One message and the tool results nested in it, or nothing if it holds only reasoning."""
    speaker = as_text(item.get("role") or item.get("from")).strip().lower()
    if speaker not in ROLES:
        found = f"the role {speaker[:40]!r}" if speaker else "no 'role'"
        raise InputError(f"'{where}' has {found}. Use system, user, assistant or tool.")
    role = ROLES[speaker]
    if len(item) == 2 and speaker == role and isinstance(item.get("content"), str):
        return [Message(role=role, content=item["content"])]  # Nearly every message, and quick.
    if item.keys().isdisjoint((*_CONTENT, *REASONING_KEYS)) and not any(map(is_tool_use, item)):
        raise InputError(f"'{where}' has no 'content'. It has {listed(item)}.")
    if unread := [key for key, value in item.items() if _is_unread(key, value)]:
        _pass_over(row, f"a message's {listed(unread)}")
    content = next((item[key] for key in _CONTENT if item.get(key) not in (None, "")), None)
    if speaker in ("function_call", "tool_call"):
        return _joined(_tool_use(content, where), role, None)
    if role == "tool":
        nested = _parts(content, role, where, row) if holds_parts(content) else []
        results = [part for part in nested if isinstance(part, Message)]
        return results or [result(content, item.get("tool_call_id"), item.get("name"))]
    if content is item.get("parts") or holds_parts(item.get("parts")):
        content = {"parts": item["parts"]} if isinstance(item.get("parts"), list) else content
    parts = _parts(content, role, where, row)
    if item.get("channel") == "analysis":
        parts = [None]
    parts += [None for key in REASONING_KEYS if item.get(key)]
    parts = _with_tools(parts, item, where)
    if role == "assistant" and None in parts and not any(parts):
        return []
    return _joined(parts, role, as_text(item.get("name")) or None)


def is_tool_use(key: str) -> bool:
    return _TOOL_USE.fullmatch(key) is not None


def _is_unread(key: str, value: Any) -> bool:
    """Whether a message's field holds a structure or a sentence that nothing takes."""
    if key in (*_CONTENT, *REASONING_KEYS, "name") or is_tool_use(key) or _BOOKKEEPING.search(key):
        return False
    return (
        len(value.split()) > 2
        if isinstance(value, str)
        else isinstance(value, list | dict) and bool(value)
    )


def _with_tools(parts: list[Part], item: Json, where: str) -> list[Part]:
    """The calls that stand beside a message's content. With their results, they came before it."""
    seen, used = {_identity(part) for part in parts}, []
    for key in filter(is_tool_use, item):
        for part in _tool_use(item[key], f"{where}.{key}"):
            # LangChain and the AI SDK list a call both among the parts and beside them.
            if _identity(part) is None or _identity(part) not in seen:
                used.append(part)
        seen.update(map(_identity, used))
    return used + parts if any(isinstance(part, Message) for part in used) else parts + used


def _identity(part: Part) -> tuple[str, str] | None:
    if isinstance(part, ToolCall) and part.id:
        return "call", part.id
    return (
        ("result", part.tool_call_id) if isinstance(part, Message) and part.tool_call_id else None
    )


def _tool_use(value: Any, where: str) -> list[Part]:
    value = decoded(value) or []
    items = value if isinstance(value, list) else [value]
    try:
        return [
            part
            for item in items
            for part in tool_use({"name": item} if isinstance(item, str) else snake(item))
        ]
    except InputError as error:
        raise InputError(f"'{where}' {error}.") from error


def _joined(parts: list[Part], role: Role, name: str | None) -> list[Message]:
    """A hosted tool's result divides the assistant's message. In a user's, results come first."""
    messages: list[Message] = []
    words: list[str] = []
    calls: list[ToolCall] = []

    def close() -> None:
        content, made = "\n".join(words), tuple(calls) or None
        messages.append(Message(role=role, content=content, tool_calls=made, name=name))
        words.clear()
        calls.clear()

    for part in parts:
        if isinstance(part, Message):
            if role == "assistant" and (words or calls):
                close()
            messages.append(part)
        elif isinstance(part, ToolCall):
            calls.append(part)
        elif part:
            words.append(part)
    if words or calls or not messages:
        close()
    return messages


def _parts(content: Any, role: Role, where: str, row: Fields) -> list[Part]:
    if not isinstance(content, list | dict):
        return [as_text(content)]
    # In a logged reply or under `parts`, a list is never JSON that the assistant wrote.
    are_parts = isinstance(content, list) and row.logged
    if isinstance(snake(content).get("parts"), list):
        content, are_parts = snake(content)["parts"], True
    items = content if isinstance(content, list) else [content]
    may_be_json = role == "assistant" and not are_parts and not holds_parts(items)
    if may_be_json and items is not content:
        return [as_text(content)]
    found = [_part(item, where, row) for item in items]
    parts = [part for each in found for part in each or ()]
    unknown = [snake(item) for item, each in zip(items, found, strict=True) if each is None]
    if may_be_json and unknown and "type" not in unknown[0]:
        return [as_text(content)]
    if unknown and not any(parts):
        raise InputError(
            f"'{where}' holds a structure that is not understood, with {_described(unknown[0])}. "
            "Give it as text, or point --map at the text inside it."
        )
    for part in unknown:
        _pass_over(row, f"a part with {_described(part)}")
    is_cited = any(p.get("citations") or "citations_content" in p for p in map(snake, items))
    return list(_run_together(parts)) if is_cited else parts


def _run_together(parts: list[Part]) -> Iterator[Part]:
    """Citations cut a text into parts in the middle of its sentences."""
    for is_text, run in groupby(parts, key=lambda part: isinstance(part, str)):
        found = list(run)
        yield from ["".join(map(str, found))] if is_text else found


def _part(item: Any, where: str, row: Fields) -> list[Part] | None:
    if isinstance(item, str):
        return [item]
    part = snake(item)
    kind = as_text(part.get("type"))
    if (found := ask("part", part, row, where)) is not None:
        return list(found)
    if any(hidden in kind for hidden in _HIDDEN_KINDS) or kind == "summary_text":
        return [None]
    if shown := medium(part):
        return [shown]
    # Beside other fields and with no type, `text` is a field of the assistant's own JSON.
    is_bare = part.keys() <= {"text", "thought", "thought_signature", "cache_control"}
    text = first(part, "text", "refusal")
    if text is not None and (is_bare or "text" in kind.lower() or kind == "refusal"):
        return [as_text(text.get("value", text) if isinstance(text, dict) else text)]
    return None
