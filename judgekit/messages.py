"""One turn of a conversation."""

from typing import Literal

from judgekit.values import Value

Role = Literal["system", "user", "assistant", "tool"]


class Function(Value):
    name: str
    arguments: str = ""


class ToolCall(Value):
    """A tool call, in OpenAI's shape so that it can be exported unchanged."""

    id: str | None = None
    type: Literal["function"] = "function"
    function: Function


class Message(Value):
    role: Role
    content: str = ""
    tool_calls: tuple[ToolCall, ...] | None = None
    tool_call_id: str | None = None
    name: str | None = None

    @property
    def text(self) -> str:
        """The turn as a judge reads it: its words, then its tool calls."""
        if not self.tool_calls:
            return self.content
        calls = (
            f"[tool call] {call.function.name}({call.function.arguments})"
            for call in self.tool_calls
        )
        return "\n".join(part for part in (self.content, *calls) if part)


class Quoting(Message):
    """Instructions that hold a row's own text, and so are not to be kept for other rows."""
