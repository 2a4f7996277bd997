"""OpenAI's chat completions, Responses and Batch output, and the servers that copy them."""

from typing import Any

from judgekit.samples.family import Family, Json, failure, snake
from judgekit.samples.fields import Fields, as_text

_NOT_SHOWN = ("reasoning", "compaction", "mcp_list_tools", "mcp_approval")
_BOOKKEEPING = ("type", "id", "call_id", "status", "name", "server_label", "container_id")
_RESULTS = ("output", "outputs", "results", "error")


def _row(row: Fields) -> None:
    response = row.structure("response")
    if "response" in row and not isinstance(response, str) and not row.sources("id", "response"):
        row.take("id", "custom_id", replace=True)
    is_input = row.awaits_prompt or "input" in row.sources("prompt", "messages")
    if is_input and row.has("instructions") and row.has("input"):
        row.take("system", "instructions")
        if row.awaits_prompt:
            row.take("prompt", "input")
        row.take_reply("output_text", "output")
    for path in ("response", "response.body") if isinstance(response, dict) else ():
        if row.find(f"{path}.object") == "response":
            row.take("system", f"{path}.instructions")
            row.take("tools", f"{path}.tools")


def _reply(value: Json) -> list[Any] | None:
    match value:
        case {"status_code": status, "body": dict(body)}:
            if not as_text(status).startswith("2"):
                raise failure(body or f"status {status}")
            return _reply(snake(body))
        case {"object": "error"} | {"object": "response", "error": _}:
            raise failure(value)
        case {"object": "response", "output": list(items)}:
            return [items]
        case {"output": [dict(first), *_] as items} if _is_output(snake(first)):
            return [items]
        case {"choices": [dict(first), *_] as choices} if _is_choice(snake(first), value):
            return [_chosen(snake(choice)) for choice in choices]
        case {"choices": [], "usage": _}:
            return []
    return None


def _is_output(item: Json) -> bool:
    kind = as_text(item.get("type"))
    return kind == "reasoning" or kind.endswith("_call") or "role" in item or "call_id" in item


def _is_choice(choice: Json, reply: Json) -> bool:
    """A quiz that the assistant wrote has `choices` too."""
    if isinstance(choice.get("message"), dict):
        return True
    return "text" in choice and ("finish_reason" in choice or "usage" in reply or "object" in reply)


def _chosen(choice: Json) -> Json:
    if error := choice.get("error"):
        raise failure(error)
    message = {"role": "assistant", "content": choice.get("text")} | snake(choice.get("message"))
    message["content"] = message["content"] or snake(message.get("audio")).get("transcript")
    return message


def _item(item: Json) -> list[Json] | None:
    """The items of the Responses API that have no role."""
    kind, id = as_text(item.get("type")), item.get("call_id", item.get("id"))
    if "role" in item:
        return None
    if kind.startswith(_NOT_SHOWN) and (id or "summary" in item or "content" in item):
        return [{"role": "assistant", "content": None, "reasoning": True}]
    # A hosted tool has no `arguments`, and holds its own result. An image's `result` is its bytes.
    rest = {k: v for k, v in item.items() if k not in (*_BOOKKEEPING, *_RESULTS, "result")}
    if kind.endswith("_call_output") or (kind.endswith("_output") and id):
        return [{"role": "tool", "tool_call_id": id, "content": item.get("output", rest)}]
    if not kind.endswith("_call") or (kind == "tool_call" or not (id or "arguments" in item)):
        return None
    arguments = item.get("arguments", item.get("input", rest))
    function = {"name": item.get("name", kind.removesuffix("_call")), "arguments": arguments}
    calls = [{"id": id, "function": function}]
    return [
        {"role": "assistant", "tool_calls": calls, "continues": True},
        *({"role": "tool", "tool_call_id": id, "content": item[k]} for k in _RESULTS if k in item),
    ]


FAMILY = Family(
    "OpenAI",
    columns=("custom_id", "instructions", "response"),
    row=_row,
    reply=_reply,
    message=_item,
)
