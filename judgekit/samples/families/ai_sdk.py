"""The parts of the AI SDK's UI messages, and Mastra's, where a tool's call holds its result."""

from judgekit.samples.family import Family, Json, Part, snake, tool_use
from judgekit.samples.fields import as_text


def _part(part: Json) -> list[Part] | None:
    kind = as_text(part.get("type"))
    if kind == "tool-invocation" and "tool_invocation" in part:
        return tool_use(snake(part["tool_invocation"]))
    if kind.startswith(("tool-", "dynamic-tool")) and part.keys() >= {"state", "tool_call_id"}:
        denied = {"error": "The call was denied."} if part["state"] == "output-denied" else {}
        return tool_use({"tool_name": kind.removeprefix("tool-")} | denied | part)
    return [] if kind in ("step-start", "source", "source-url", "source-document") else None


FAMILY = Family("AI SDK", part=_part)
