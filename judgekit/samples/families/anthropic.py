"""Anthropic's Messages and Message Batches."""

from typing import Any

from judgekit.samples.family import Family, Json, NoReply, Part, call, failure, result, snake
from judgekit.samples.fields import Fields, as_text


def _row(row: Fields) -> None:
    if isinstance(row.structure("result"), dict):
        row.take("id", "custom_id")


def _reply(value: Json) -> list[Any] | None:
    match value:
        case {"type": "succeeded", "message": dict(message)}:
            return _reply(snake(message)) or [message]
        case {"type": "errored" | "error", "error": dict(error)}:
            raise failure(error)
        case {"type": "canceled" | "expired" as kind} if len(value) == 1:
            raise NoReply(f"holds no reply, as the request is {kind}")
        case {"role": "assistant", "stop_reason": _, "content": _}:
            return [value]
    return None


def _block(block: Json) -> list[Part] | None:
    kind = as_text(block.get("type"))
    if kind.endswith("tool_use"):
        return [call(block.get("name"), block.get("input"), block.get("id"))]
    if kind.endswith("tool_result") and "output" not in block and "result" not in block:
        return [result(_legible(block.get("content")), block.get("tool_use_id"))]
    if kind == "search_result":
        return [result(block.get("content")).content]
    source = snake(block.get("source"))
    if kind == "document" and source.get("type") in ("text", "content"):
        return [result(source.get("data", source.get("content"))).content]
    return [None] if kind in ("compaction", "container_upload") else None


def _legible(content: Any) -> Any:
    """A web search's pages are encrypted, and would fill the judge's context with noise."""
    if not isinstance(content, list):
        return content
    return [
        {k: v for k, v in item.items() if k != "encrypted_content"}
        if isinstance(item, dict)
        else item
        for item in content
    ]


FAMILY = Family("Anthropic", columns=("custom_id",), row=_row, reply=_reply, part=_block)
