"""Gemini's and Vertex AI's `contents` and `candidates`, in camel case or snake case."""

from typing import Any

from judgekit.samples.family import Family, Json, NoReply, Part, call, first, medium, result, snake
from judgekit.samples.fields import Fields, as_text


def _row(row: Fields) -> None:
    contents = row.structure("contents")
    items = contents if isinstance(contents, list) else [contents]
    if row.awaits_prompt and any("parts" in snake(item) for item in items):
        row.take("messages", "contents")
    elif row.awaits_prompt and isinstance(contents, str) and row.has("candidates", "response"):
        row.take("prompt", "contents")
    for name in ("system_instruction", "systemInstruction"):
        for path in (name, f"config.{name}"):
            row.take("system", path, row.structure(path))
    row.take("tools", "config.tools")


def _reply(value: Json) -> list[Any] | None:
    if reason := snake(value.get("prompt_feedback")).get("block_reason"):
        raise NoReply(f"holds no reply, as the prompt was blocked ({reason})")
    match value:
        case {"candidates": [dict(one), *_] as candidates} if _is_candidate(snake(one)):
            if not snake(snake(one).get("content")).get("parts"):
                return []
            return [snake(snake(each).get("content")) | {"role": "model"} for each in candidates]
    return None


def _is_candidate(candidate: Json) -> bool:
    return "finish_reason" in candidate or "parts" in snake(candidate.get("content"))


def _content(item: Json) -> list[Json] | None:
    """A turn with no role is the user's."""
    is_bare = item.keys() == {"parts"} and isinstance(item["parts"], list)
    return [item | {"role": "user"}] if is_bare else None


def _part(part: Json) -> list[Part] | None:
    if "type" in part:
        return None
    if part.get("thought") is True or part.keys() == {"thought_signature"}:
        return [None]
    if asked := snake(part.get("function_call")):
        return [call(asked.get("name"), asked.get("args"), asked.get("id"))]
    if given := snake(part.get("function_response")):
        return [result(given.get("response"), given.get("id"), given.get("name"))]
    if asked := snake(part.get("tool_call")):
        return [call(first(asked, "tool_name", "tool_type"), asked.get("args"), asked.get("id"))]
    if given := snake(part.get("tool_response")):
        return [result(given.get("response"), given.get("id"))]
    if "executable_code" in part:
        return [call("code_execution", part["executable_code"])]
    if "code_execution_result" in part:
        return [result(part["code_execution_result"])]
    if data := snake(part.get("inline_data", part.get("file_data"))):
        return [medium({"type": as_text(data.get("mime_type"))}) or "[file]"]
    return None


FAMILY = Family(
    "Gemini",
    columns=("contents", "system_instruction", "systeminstruction", "config"),
    row=_row,
    reply=_reply,
    message=_content,
    part=_part,
)
