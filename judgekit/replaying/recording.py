"""What a script's tools returned when it was logged. A replay never runs a tool."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from judgekit.messages import Message, ToolCall


@dataclass
class _Recorded:
    call: tuple[str, Any]
    turn: int
    result: str
    used: bool = False


class Recording:
    """Each rollout has its own, since it remembers which results it has given."""

    def __init__(self, messages: Sequence[Message]) -> None:
        self._recorded: list[_Recorded] = []
        waiting: list[ToolCall] = []
        turn = 0
        for message in messages:
            if message.role == "user":
                turn, waiting = turn + 1, []
            elif message.role == "tool" and (call := _answered_by(message, waiting)):
                waiting.remove(call)
                self._recorded.append(_Recorded(_meaning(call), turn, message.content))
            waiting += message.tool_calls or ()

    def __len__(self) -> int:
        return len(self._recorded)

    def result(self, call: ToolCall, turn: int) -> str | None:
        """From the same call in this user turn, else the latest earlier one, else the next."""
        wanted = _meaning(call)
        same = [recorded for recorded in self._recorded if recorded.call == wanted]
        # A call that was logged twice, such as a poll, may have had two results.
        fresh = [recorded for recorded in same if recorded.turn == turn and not recorded.used]
        past = [recorded for recorded in same if recorded.turn <= turn]
        if not (found := fresh or past[-1:] or same):
            return None
        found[0].used = True
        return found[0].result


def _answered_by(result: Message, waiting: Sequence[ToolCall]) -> ToolCall | None:
    """Logs tie a result to its call by id, by the tool's name, or by order alone."""
    if result.tool_call_id and any(call.id for call in waiting):
        return next((call for call in waiting if call.id == result.tool_call_id), None)
    return next((call for call in waiting if result.name in (None, call.function.name)), None)


def _meaning(call: ToolCall) -> tuple[str, Any]:
    """Spacing and the order of keys do not make another call."""
    name, arguments = call.function.name, call.function.arguments.strip()
    try:
        return name, json.loads(arguments or "{}")
    except (ValueError, RecursionError):
        return name, arguments
