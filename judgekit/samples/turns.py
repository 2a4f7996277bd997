"""The assistant's turns in a conversation, and what is graded in each."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from judgekit.messages import Message
from judgekit.samples.model import Sample, Turn
from judgekit.samples.reasoning import visible
from judgekit.values import digest

_COMING = (Message(role="assistant"),)


def each_turn(sample: Sample) -> list[Sample]:
    """One sample for each assistant turn, in its context, with the ids `ID#1`, `ID#2` and so on.

    Only the last keeps the row's label, which says nothing certain about the earlier ones.
    """
    messages, graded = _graded(sample)
    turns = [
        sample
        if index == len(sample.messages)
        else sample.replace(
            **_split_at(messages, index),
            persona=_persona_until(sample, index),
            label=sample.label if index == graded[-1] else None,
        )
        for index in graded
    ]
    return [turn.replace(id=f"{sample.id}#{number}") for number, turn in enumerate(turns, 1)]


def each_response(sample: Sample) -> list[Sample]:
    """One sample for each of several responses, with the ids `ID/1`, `ID/2` and so on.

    The row's label is about them all, so none takes it for its own.
    """
    fields = dict(sample) | {"responses": None, "label": None}
    if (label := fields.pop("raw_label", sample.label)) is not None:
        fields["row_label"] = label
    samples = []
    for number, text in enumerate(sample.responses or (), 1):
        own = last_turn(sample.messages, sample.turn(text).messages)
        samples.append(Sample(**fields | own | {"id": f"{sample.id}/{number}"}))
    return samples


def count_turns(sample: Sample) -> int:
    if not any(message.role == "assistant" for message in sample.messages):
        return int(sample.response is not None)
    return len(_graded(sample)[1])


def prompt_group(sample: Sample) -> str:
    """A hash of the user turns, shared by rows that answer the same prompts."""
    return digest([m.content for m in sample.messages if m.role == "user"])[:16]


def system_text(messages: Sequence[Message]) -> str:
    """Every system message, once."""
    said = (m.content for m in messages if m.role == "system" and m.content.strip())
    return "\n\n".join(dict.fromkeys(said))


def graded_indexes(messages: Sequence[Message]) -> list[int]:
    """For each assistant turn, the place of its last message that holds anything."""
    return [
        ([i for i in turn if messages[i].text.strip()] or turn)[-1] for turn in _turns(messages)
    ]


def split_at(messages: Sequence[Message], index: int) -> dict[str, Any]:
    """A sample's fields for grading the turn that ends at `index`.

    The response is all the words of the turn, and its last message's calls. Earlier calls and
    their results stay in the history, where a judge does not take a result for the assistant's.
    """
    before = (visible(message, strict=True) for message in messages[:index])
    return _split_at([*before, *messages[index:]], index)


def last_turn(before: Sequence[Message], reply: Sequence[Message]) -> dict[str, Any]:
    """As `split_at`, for the last turn of a reply."""
    return split_at([*before, *reply], len(before) + graded_indexes(reply)[-1])


def whole_turn(messages: Sequence[Message]) -> Turn:
    """One side of a comparison: its words, calls and results, since the sides differ in those."""
    shown = [visible(message) for message in messages]
    marks = {"assistant": "", "tool": "[tool result] "}
    lines = (marks.get(m.role, f"[{m.role}] ") + m.text for m in shown)
    words = _words(messages, strict=True)
    return Turn(text="\n".join(filter(None, lines)), words=words, messages=tuple(messages))


def structured(*turns: Turn) -> tuple[Turn, ...]:
    """Those turns that their text alone would not give back."""
    return tuple(turn for turn in turns if [m.content for m in turn.messages] != [turn.text])


def history(sample: Sample) -> Sequence[Message]:
    """The messages before the response, less the words that the response already holds."""
    messages, response = [*map(visible, sample.messages)], sample.response or ""
    if not sample.response_turns or sample.responses or not structured(sample.turn(response)):
        return messages
    start = turn_start(messages, len(messages))
    own = (
        m.replace(content="") if m.role == "assistant" and m.content in response else m
        for m in messages[start:]
    )
    return [*messages[:start], *(m for m in own if m.text or m.role != "assistant")]


def turn_start(messages: Sequence[Message], index: int) -> int:
    """Where the turn began that has an assistant message at `index`, or is about to."""
    return _turns([*messages[:index], *(messages[index : index + 1] or _COMING)])[-1][0]


def turn_end(messages: Sequence[Message]) -> int:
    """How many messages the first turn has, with the results of its calls."""
    last = _turns(messages)[0][-1] + 1
    return last + len(list(takewhile(lambda message: message.role == "tool", messages[last:])))


def _split_at(messages: Sequence[Message], index: int) -> dict[str, Any]:
    earlier, last = messages[turn_start(messages, index) : index], visible(messages[index])
    results = takewhile(lambda message: message.role == "tool", messages[index + 1 :])
    turn = Turn(
        text="\n\n".join(filter(None, (_words(earlier), last.text))),
        words=_words([*earlier, messages[index]], strict=True),
        messages=(messages[index], *(results if last.tool_calls else ())),
    )
    fields = {"messages": tuple(messages[:index]), "response": turn.text}
    return fields | {"response_turns": structured(turn)}


def _words(messages: Sequence[Message], *, strict: bool = False) -> str:
    said = (visible(m, strict=strict).content for m in messages if m.role == "assistant")
    return "\n\n".join(filter(str.strip, said))


def _persona_until(sample: Sample, index: int) -> str | None:
    """A turn is not held to a system message that came after it."""
    later, now = system_text(sample.messages), system_text(sample.messages[:index])
    if now and now != later and sample.persona and sample.persona.startswith(later):
        return now + sample.persona.removeprefix(later)
    return sample.persona


def _graded(sample: Sample) -> tuple[tuple[Message, ...], list[int]]:
    if sample.response is None:
        return sample.messages, graded_indexes(sample.messages)
    messages = (*sample.messages, sample.turn(sample.response).messages[0])
    return messages, [*graded_indexes(messages)[:-1], len(sample.messages)]


def _turns(messages: Sequence[Message]) -> list[list[int]]:
    """Assistant messages that tool use ties together are one turn; two plain ones are two."""
    turns: list[list[int]] = []
    in_turn = False
    for index, message in enumerate(messages):
        if message.role == "user":
            in_turn = False
        elif message.role == "assistant":
            if not in_turn or not (_uses_tools(message) or _uses_tools(messages[index - 1])):
                turns.append([])
            turns[-1].append(index)
            in_turn = True
    return turns


def _uses_tools(message: Message) -> bool:
    return message.role == "tool" or bool(message.tool_calls)
