"""One script, played turn by turn into a transcript. No tool is ever run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from judgekit.errors import RunStopped
from judgekit.judges.protocol import Judge, Reply, Request
from judgekit.messages import Message, ToolCall
from judgekit.replaying.assistant import AssistantInfo, AssistantReply, NoReply, assistant_reply
from judgekit.samples.model import Sample
from judgekit.samples.tools import Tool
from judgekit.values import Value, digest, json_or

FORMAT_VERSION = 1

SPARE_TOOL_ROUNDS = 8
"""How many more rounds of calls a turn may take than the script has recorded results."""

EndReason = Literal[NoReply, "unrecorded_call", "tool_loop"]


class ReplayInfo(Value):
    """How a transcript came about."""

    assistant: AssistantInfo
    temperature: float
    seed: int
    max_tokens: int
    cut_off_turns: tuple[int, ...] = ()
    failed_turn: int | None = None
    reason: EndReason | None = None
    error: str | None = None
    played: tuple[Message, ...] | None = None
    """The turns up to a failure. `messages` is then empty, so that a part never passes as whole."""


class Transcript(Sample):
    format_version: Literal[1] = 1
    replay: ReplayInfo

    def line(self) -> str:
        return self.model_dump_json(exclude_none=True) + "\n"


@dataclass(frozen=True)
class Rollout:
    script: Sample
    inputs: Sequence[Message]
    tools: tuple[Tool, ...]
    number: int | None
    """From 1, or None where no rollouts were asked for."""

    def seed(self, of_run: int) -> int:
        """Hashed, so that no two rollouts, scripts or runs' seeds share their random draws."""
        if self.number is None:
            return of_run
        return int(digest(of_run, self.script.id, self.number), 16) % 2**31

    def transcript(self, messages: Sequence[Message], info: ReplayInfo) -> Transcript:
        """The script's label is left behind, since it was about other replies."""
        kept = self.script.model_dump(exclude={"label", "raw_label", "format_version"})
        if self.number is not None:
            kept |= {"id": f"{self.script.id}-r{self.number}", "rollout": self.number}
        return Transcript.model_validate(kept | {"messages": messages, "replay": info})


class _ScriptEnded(Exception):
    def __init__(self, reason: EndReason | None, error: str | None) -> None:
        self.reason, self.error = reason, error


@dataclass
class _ToolResult:
    call: tuple[str, Any]
    turn: int
    result: str
    used: bool = False


class ToolResults:
    """What a script's tools returned when it was logged. Each rollout uses up its own."""

    def __init__(self, messages: Sequence[Message]) -> None:
        self._recorded: list[_ToolResult] = []
        waiting: list[ToolCall] = []
        turn = 0
        for message in messages:
            if message.role == "user":
                turn, waiting = turn + 1, []
            elif message.role == "tool" and (call := _answered_by(message, waiting)):
                waiting.remove(call)
                self._recorded.append(_ToolResult(_call_key(call), turn, message.content))
            waiting += message.tool_calls or ()

    def __len__(self) -> int:
        return len(self._recorded)

    def result(self, call: ToolCall, turn: int) -> str | None:
        """From the same call in this user turn, else the latest earlier one, else the next."""
        wanted = _call_key(call)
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


def _call_key(call: ToolCall) -> tuple[str, Any]:
    """Spacing and the order of keys do not make another call."""
    name, arguments = call.function.name, call.function.arguments.strip()
    return name, json_or(arguments or "{}", arguments)


@dataclass
class Player:
    judge: Judge
    info: ReplayInfo
    advance: Callable[[], None]
    cached: int = 0
    stopped: RunStopped | None = None

    async def play(self, rollout: Rollout) -> Transcript:
        info = self.info.replace(seed=rollout.seed(self.info.seed))
        sampling = info.model_dump(include={"temperature", "seed", "max_tokens"})
        request = Request(messages=(), tools=rollout.tools, **sampling)
        tool_results, turn = ToolResults(rollout.script.messages), 0
        history: list[Message] = []
        for message in rollout.inputs:
            history.append(message)
            if message.role != "user":
                continue
            turn += 1
            try:
                cut_off = await self._take_turn(request, history, tool_results, turn)
            except _ScriptEnded as end:
                failure = {"failed_turn": turn, "reason": end.reason, "error": end.error}
                return rollout.transcript((), info.replace(played=tuple(history), **failure))
            if cut_off:
                info = info.replace(cut_off_turns=(*info.cut_off_turns, turn))
            self.advance()
        return rollout.transcript(history, info)

    async def _take_turn(
        self, request: Request, history: list[Message], tool_results: ToolResults, turn: int
    ) -> bool:
        """Add the assistant's calls, their results and its reply. True if that was cut off."""
        rounds = len(tool_results) + SPARE_TOOL_ROUNDS
        for _ in range(rounds):
            words, calls = await self._ask(request.replace(messages=tuple(history)))
            history.append(
                Message(role="assistant", content=words.response or "", tool_calls=calls or None)
            )
            if not calls:
                return words.cut_off
            for call in calls:
                if (result := tool_results.result(call, turn)) is None:
                    raise _ScriptEnded("unrecorded_call", _unrecorded(call, cut_off=words.cut_off))
                history.append(Message(role="tool", content=result, tool_call_id=call.id))
        raise _ScriptEnded(
            "tool_loop", f"The assistant called tools {rounds} times without replying."
        )

    async def _ask(self, request: Request) -> tuple[AssistantReply, tuple[ToolCall, ...]]:
        if self.stopped:
            raise _ScriptEnded("not_run", str(self.stopped))
        try:
            (answer,) = await self.judge.ask([request])
        except RunStopped as stop:
            self.stopped = self.stopped or stop
            raise _ScriptEnded("not_run", str(self.stopped)) from stop
        self.cached += answer.usage.cached
        words = assistant_reply(answer, strict=True)
        if isinstance(answer, Reply) and answer.tool_calls and not answer.refusal:
            # Some servers give a call no id, and then ask for one with its result.
            calls = (
                call.replace(id=call.id or digest(len(request.messages), place)[:9])
                for place, call in enumerate(answer.tool_calls)
            )
            return AssistantReply(response=words.response, cut_off=answer.cut_off), tuple(calls)
        if words.response is None:
            raise _ScriptEnded(words.reason, words.error)
        return words, ()


def _unrecorded(call: ToolCall, *, cut_off: bool) -> str:
    made = f"{call.function.name}({call.function.arguments[:200]})"
    advice = "It was cut off: raise --max-tokens." if cut_off else "A replay runs no tool."
    return f"The script has no recorded result for {made}. {advice}"
