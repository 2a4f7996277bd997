"""One script, played turn by turn into a transcript."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from judgekit.errors import RunStopped
from judgekit.judges.protocol import Judge, Reply, Request
from judgekit.messages import Message, ToolCall
from judgekit.replaying.assistant import AssistantInfo, NoReply, Said, said
from judgekit.replaying.recording import Recording
from judgekit.samples.model import Sample
from judgekit.samples.tools import Tool
from judgekit.values import Value, digest

SPARE_TOOL_ROUNDS = 8
"""How many more rounds of calls a turn may take than the script has recorded results."""

Ending = Literal[NoReply, "unrecorded_call", "tool_loop"]


class Playing(Value):
    """How a transcript came about."""

    assistant: AssistantInfo
    temperature: float
    seed: int
    max_tokens: int
    cut_off_turns: tuple[int, ...] = ()
    failed_turn: int | None = None
    reason: Ending | None = None
    error: str | None = None
    played: tuple[Message, ...] | None = None
    """The turns up to a failure. `messages` is then empty, so that a part never passes as whole."""


class Transcript(Sample):
    format_version: Literal[1] = 1
    replay: Playing

    def line(self) -> str:
        return self.model_dump_json(exclude_none=True) + "\n"


@dataclass(frozen=True)
class Rollout:
    script: Sample
    cues: Sequence[Message]
    tools: tuple[Tool, ...]
    number: int | None
    """From 1, or None where no rollouts were asked for."""

    def seed(self, of_run: int) -> int:
        """Hashed, so that no two rollouts, scripts or runs' seeds share their random draws."""
        if self.number is None:
            return of_run
        return int(digest(of_run, self.script.id, self.number), 16) % 2**31

    def transcript(self, messages: Sequence[Message], playing: Playing) -> Transcript:
        """The script's label is left behind, since it was about other replies."""
        kept = self.script.model_dump(exclude={"label", "raw_label", "format_version"})
        if self.number is not None:
            kept |= {"id": f"{self.script.id}-r{self.number}", "rollout": self.number}
        return Transcript.model_validate(kept | {"messages": messages, "replay": playing})


class _Ended(Exception):
    def __init__(self, reason: Ending | None, error: str | None) -> None:
        self.reason, self.error = reason, error


@dataclass
class Player:
    judge: Judge
    playing: Playing
    advance: Callable[[], None]
    cached: int = 0
    stopped: RunStopped | None = None

    async def play(self, rollout: Rollout) -> Transcript:
        playing = self.playing.replace(seed=rollout.seed(self.playing.seed))
        sampling = playing.model_dump(include={"temperature", "seed", "max_tokens"})
        request = Request(messages=(), tools=rollout.tools, **sampling)
        recording, turn = Recording(rollout.script.messages), 0
        history: list[Message] = []
        for cue in rollout.cues:
            history.append(cue)
            if cue.role != "user":
                continue
            turn += 1
            try:
                cut_off = await self._take_turn(request, history, recording, turn)
            except _Ended as end:
                failure = {"failed_turn": turn, "reason": end.reason, "error": end.error}
                return rollout.transcript((), playing.replace(played=tuple(history), **failure))
            if cut_off:
                playing = playing.replace(cut_off_turns=(*playing.cut_off_turns, turn))
            self.advance()
        return rollout.transcript(history, playing)

    async def _take_turn(
        self, request: Request, history: list[Message], recording: Recording, turn: int
    ) -> bool:
        """Add the assistant's calls, their results and its reply. True if that was cut off."""
        rounds = len(recording) + SPARE_TOOL_ROUNDS
        for _ in range(rounds):
            words, calls = await self._ask(request.replace(messages=tuple(history)))
            history.append(
                Message(role="assistant", content=words.response or "", tool_calls=calls or None)
            )
            if not calls:
                return words.cut_off
            for call in calls:
                if (result := recording.result(call, turn)) is None:
                    raise _Ended("unrecorded_call", _unrecorded(call, cut_off=words.cut_off))
                history.append(Message(role="tool", content=result, tool_call_id=call.id))
        raise _Ended("tool_loop", f"The assistant called tools {rounds} times without replying.")

    async def _ask(self, request: Request) -> tuple[Said, tuple[ToolCall, ...]]:
        if self.stopped:
            raise _Ended("not_run", str(self.stopped))
        try:
            (answer,) = await self.judge.ask([request])
        except RunStopped as stop:
            self.stopped = self.stopped or stop
            raise _Ended("not_run", str(self.stopped)) from stop
        self.cached += answer.usage.cached
        words = said(answer)
        if isinstance(answer, Reply) and answer.tool_calls and not answer.refusal:
            # Some servers give a call no id, and then ask for one with its result.
            calls = (
                call.replace(id=call.id or digest(len(request.messages), place)[:9])
                for place, call in enumerate(answer.tool_calls)
            )
            return Said(response=words.response, cut_off=answer.cut_off), tuple(calls)
        if words.response is None:
            raise _Ended(words.reason, words.error)
        return words, ()


def _unrecorded(call: ToolCall, *, cut_off: bool) -> str:
    made = f"{call.function.name}({call.function.arguments[:200]})"
    advice = "It was cut off: raise --max-tokens." if cut_off else "A replay runs no tool."
    return f"The script has no recorded result for {made}. {advice}"
