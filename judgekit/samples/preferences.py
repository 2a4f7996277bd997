"""The sides of a comparison, split into what they share and where they differ."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from judgekit.errors import InputError
from judgekit.messages import Message
from judgekit.samples.reasoning import without_marks
from judgekit.samples.turns import turn_end

Side = list[Message]


@dataclass(frozen=True)
class Split:
    messages: list[Message]
    sides: list[Side]
    notices: tuple[str, ...] = ()


def split_preference(history: list[Message], chosen: Side, rejected: Side) -> Split:
    """Split the two sides at the first turn that differs. `history` is the row's own prompt."""
    alone = not any(m.role == "user" for m in history + chosen + rejected)
    if alone and all(len(side) == 1 and not side[0].tool_calls for side in (chosen, rejected)):
        return _split_text(history, chosen[0].content, rejected[0].content)
    split = split_sides(history, [chosen, rejected], "'chosen' and 'rejected'", within_turn=True)
    turns = [side[: turn_end(side)] for side in split.sides]
    notices = ("Turns after the first one that differs are left out of the pair.",)
    return Split(split.messages, turns, notices if turns != split.sides else ())


def split_sides(
    history: list[Message], sides: list[Side], names: str, *, within_turn: bool = False
) -> Split:
    """What the sides all start with is history: up to a user turn, or `within_turn` beyond it."""
    first, at = sides[0], _shared(sides)
    if any(message.role == "user" for message in first[:at]):
        # The sides carry the prompt. The row's own `messages` is then often a copy of one.
        history = [m for m in history if m.role == "system" and first[0].role != "system"]
    if not within_turn:
        at = max((i + 1 for i in range(at) if first[i].role in ("user", "system")), default=0)
    while at and first[at - 1].role != "user" and any(side[at].role == "tool" for side in sides):
        at -= 1  # A result stays with its call.
    if any(side[at].role != "assistant" for side in sides):
        raise InputError(f"{names} must first differ at an assistant turn.")
    return Split(history + first[:at], [side[at:] for side in sides])


def _shared(sides: Sequence[Side]) -> int:
    """How many messages the sides share, leaving each at least one."""
    last = min(map(len, sides)) - 1
    differ = (i for i in range(last) if len({(side[i].role, side[i].text) for side in sides}) > 1)
    return next(differ, last)


def _split_text(history: list[Message], chosen: str, rejected: str) -> Split:
    """TRL's implicit prompt in plain text: the whole words that both sides start with."""
    pairs = enumerate(zip(chosen, rejected, strict=False))
    common = chosen[: next((i for i, (a, b) in pairs if a != b), min(len(chosen), len(rejected)))]
    words = re.match(r".*\s", common, re.DOTALL)
    prompt = words[0] if words and words[0].strip() and without_marks(words[0]) == words[0] else ""
    sides = [[Message(role="assistant", content=t[len(prompt) :])] for t in (chosen, rejected)]
    if not prompt:
        return Split(history, sides)
    return Split(
        [*history, Message(role="user", content=prompt.rstrip())],
        sides,
        ("The row has no prompt, so the words that both sides start with are taken as one.",),
    )
