"""A row's several responses, as a history that they share and the sides that differ."""

import re
from collections.abc import Sequence

from judgekit.errors import InputError
from judgekit.messages import Message
from judgekit.samples.conversations import holds_messages, parse_messages
from judgekit.samples.family import ask
from judgekit.samples.fields import PAIR, PREFERENCE, Fields, missing
from judgekit.samples.literals import decoded
from judgekit.samples.prompts import check_prompt, history
from judgekit.samples.reasoning import without_marks
from judgekit.samples.replies import read_reply
from judgekit.samples.transcripts import is_transcript
from judgekit.samples.turns import turn_end

Side = list[Message]


def is_preference(row: Fields) -> bool:
    """Beside other responses, `chosen` may be some other column, such as a vote."""
    pair = row.get("response_a"), row.get("response_b")
    if None not in pair and row.get("chosen") not in pair:
        return False
    sides = [row.get(name) is not None for name in PREFERENCE]
    others = ("responses", *PAIR, "messages")
    return all(sides) or (any(sides) and all(row.get(name) is None for name in others))


def candidates(row: Fields) -> list[Side]:
    if row.get("responses") is not None:
        found = decoded(row["responses"])
        if not isinstance(found, list) or len(found) < 2 or None in found:
            raise InputError("'responses' must be a list of two or more responses, none null.")
        return [read_reply(row, item, f"responses[{i}]") for i, item in enumerate(found)]
    for name in PAIR:
        if row.get(name) is None:
            advice = (
                "A comparison needs 'response_a' and 'response_b', 'responses', or 'chosen' and "
                "'rejected'. To pair the rows of two files, use --against."
            )
            raise missing(name, row, advice)
    return [read_reply(row, row[name], name) for name in PAIR]


def preference(row: Fields) -> tuple[list[Message], list[Side]]:
    """`chosen` and `rejected`, split at the first turn that differs."""
    chosen, rejected = sides = [_side(row, name) for name in PREFERENCE]
    before = history(row, chosen)
    if len(chosen) == 1:
        check_prompt(row, before)
    alone = not any(m.role == "user" for m in before + chosen + rejected)
    if alone and all(len(side) == 1 and not side[0].tool_calls for side in sides):
        return _split_text(row, before, chosen[0].content, rejected[0].content)
    before, sides = split(before, sides, "'chosen' and 'rejected'", within_turn=True)
    turns = [side[: turn_end(side)] for side in sides]
    if turns != sides:
        row.notices.append("Turns after the first one that differs are left out of the pair.")
    return before, turns


def split(
    before: list[Message], sides: list[Side], names: str, *, within_turn: bool = False
) -> tuple[list[Message], list[Side]]:
    """What the sides all start with is history: up to a user turn, or `within_turn` beyond it."""
    first, at = sides[0], _shared(sides)
    if any(message.role == "user" for message in first[:at]):
        # The sides carry the prompt. The row's own `messages` is then often a copy of one.
        before = [m for m in before if m.role == "system" and first[0].role != "system"]
    if not within_turn:
        at = max((i + 1 for i in range(at) if first[i].role in ("user", "system")), default=0)
    while at and first[at - 1].role != "user" and any(side[at].role == "tool" for side in sides):
        at -= 1  # A result stays with its call.
    if any(side[at].role != "assistant" for side in sides):
        raise InputError(f"{names} must first differ at an assistant turn.")
    return before + first[:at], [side[at:] for side in sides]


def _side(row: Fields, field: str) -> Side:
    if (value := row.get(field)) is None or value == []:
        raise missing(field, row)
    if isinstance(value, str) and (is_transcript(value) or ask("text", value)):
        messages = parse_messages(value, field, row)
        if {"user", "assistant"} <= {message.role for message in messages}:
            return messages
    return read_reply(row, decoded(value) if holds_messages(value) else value, field)


def _shared(sides: Sequence[Side]) -> int:
    """How many messages the sides share, leaving each at least one."""
    last = min(map(len, sides)) - 1
    differ = (i for i in range(last) if len({(side[i].role, side[i].text) for side in sides}) > 1)
    return next(differ, last)


def _split_text(
    row: Fields, before: list[Message], chosen: str, rejected: str
) -> tuple[list[Message], list[Side]]:
    """TRL's implicit prompt in plain text: the whole words that both sides start with."""
    pairs = enumerate(zip(chosen, rejected, strict=False))
    common = chosen[: next((i for i, (a, b) in pairs if a != b), min(len(chosen), len(rejected)))]
    words = re.match(r".*\s", common, re.DOTALL)
    prompt = words[0] if words and words[0].strip() and without_marks(words[0]) == words[0] else ""
    if prompt:
        before = [*before, Message(role="user", content=prompt.rstrip())]
        row.notices.append(
            "The row has no prompt, so the words that both sides start with are taken as one."
        )
    endings = (text[len(prompt) :] for text in (chosen, rejected))
    return before, [[Message(role="assistant", content=ending)] for ending in endings]
