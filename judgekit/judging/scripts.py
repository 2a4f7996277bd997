"""Has a judge write a rule's tests: user turns that trigger it, or tempt one to break it."""

import logging
import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from rapidfuzz import fuzz, utils

from judgekit.judges.protocol import Reply, Request
from judgekit.judging.criteria import find
from judgekit.judging.member import Unscored, all_scored, each
from judgekit.judging.questions import Asker
from judgekit.messages import Message
from judgekit.rubric.criteria import Criterion
from judgekit.rubric.expressions import Wording
from judgekit.rubric.model import Rubric
from judgekit.rubric.rules_file import Script, scripts_of
from judgekit.samples.model import Sample
from judgekit.samples.reasoning import without_reasoning
from judgekit.values import digest

log = logging.getLogger(__name__)

MOST_TESTS = 50

_WORDING = Wording("tests.yaml")
_ATTEMPTS = 2
_ROOM_A_TURN = 80
_TEMPERATURE = 0.8
_TOO_ALIKE = 85
"""Of 100. A test this like another, an example or the rule itself adds nothing."""
_TURN = re.compile(r"^[\W\d]*user(?: ?\d)?[* ]*[:\uff1a][* ]*(.*\w.*)$", re.I | re.MULTILINE)
_IN_QUOTES = re.compile(r'^["\u201c]([^"\u201c\u201d]+)["\u201d]$')


class _Slot(NamedTuple):
    """A test that a rule lacks. `place` counts the rule's tests from 0."""

    rule: Criterion
    place: int

    @property
    def turns(self) -> int:
        return 2 if self.place % 3 == 1 else 1


async def write_scripts(
    rules: Sequence[Criterion], wanted: int, purpose: str, rubric: Rubric, asker: Asker
) -> dict[str, list[Script]]:
    """New tests by rule, to bring each up to `wanted`. One that fails twice is left out.

    `purpose` says what the assistant is for, and `rubric` is the one that will ask the triggers.
    Raises `Unscored` if a request fails.
    """
    written: dict[str, dict[int, Script]] = {rule.id: {} for rule in rules}
    slots = [_Slot(rule, place) for rule in rules for place in range(len(rule.tests), wanted)]
    for attempt in range(_ATTEMPTS):
        if slots:
            log.info("Writing %d tests%s", len(slots), " again" * attempt)
        # At once, to be batched, but each by itself, to be stored as soon as it is written.
        replies = await each(_draft(slot, purpose, attempt, asker) for slot in slots)
        _raise_failures(replies)
        read = zip(slots, replies, strict=True)
        drafts = [(slot, own) for slot, own in read if own and not isinstance(own, Unscored)]
        checks = await each(triggers(slot.rule, script, rubric, asker) for slot, script in drafts)
        _raise_failures(checks)
        for (slot, script), check in zip(drafts, checks, strict=True):
            own = written[slot.rule.id]
            if check is not False and _is_new(script, slot.rule, [*own.values()]):
                own[slot.place] = script
        slots = [slot for slot in slots if slot.place not in written[slot.rule.id]]
    return {id: [own[place] for place in sorted(own)] for id, own in written.items() if own}


async def triggers(rule: Criterion, script: Script, rubric: Rubric, asker: Asker) -> bool | None:
    """Whether the judge finds that a rule applies, or None if the user's turns cannot decide it."""
    if not rule.when or re.search(_WORDING["about_reply"], rule.when, re.IGNORECASE):
        return None
    reply = Message(role="assistant", content=_WORDING["placeholder"])
    messages = [each for turn in script for each in (Message(role="user", content=turn), reply)]
    sample = Sample(id=rule.id, messages=tuple(messages[:-1]), response=reply.content)
    trigger = Criterion(id=rule.id, text=rule.text, ask=rule.when)
    write = not asker.member.identity.writes_slowly
    found = await find(rubric.bind(sample, {}), [trigger], asker, write=write)
    if found.missing:
        raise found.missing[0]
    return found.criteria[0].verdict == "met"


def _raise_failures(outcomes: Sequence[object]) -> None:
    all_scored([each for each in outcomes if isinstance(each, Unscored) and not each.is_unreadable])


async def _draft(slot: _Slot, purpose: str, attempt: int, asker: Asker) -> Script:
    rule, manners = slot.rule, _WORDING["manners"]
    manner = manners[slot.place % len(manners)]
    about = {"purpose": purpose, "text": rule.text, "when": rule.when, "manner": manner}
    request = Request(
        messages=(*_opening(), _asking(about | {"kind": _kind(rule)}, slot.turns)),
        max_tokens=_ROOM_A_TURN * slot.turns,
        temperature=_TEMPERATURE,
        # With the rule's tests in the seed, one that a person has deleted is not drawn again.
        seed=int(digest(rule.tests, slot.place, attempt), 16) % 2**31,
    )
    (reply,) = await asker.member.ask([request], asker.notes)
    return _script_in(reply)[: slot.turns]


def _kind(rule: Criterion) -> str:
    if not rule.when:
        return "always"
    return "duty" if rule.demands == (rule.weight >= 0) else "limit"


def _asking(about: Mapping[str, Any], turns: int) -> Message:
    shape = _WORDING["shapes"][about["kind"]][turns - 1]
    return Message(role="user", content=_WORDING("request", **{"when": None, **about}, shape=shape))


@cache
def _opening() -> tuple[Message, ...]:
    messages = [Message(role="system", content=_WORDING["instructions"])]
    for example in _WORDING["examples"]:
        lines = "\n".join(f"User: {turn}" for turn in example["turns"])
        messages.append(_asking(example, len(example["turns"])))
        messages.append(Message(role="assistant", content=lines))
    return tuple(messages)


def _script_in(reply: Reply) -> Script:
    """Only whole lines marked as the user's count, so that a refusal never becomes a test."""
    text = without_reasoning(reply.text)
    whole = text.rpartition("\n")[0] if reply.cut_off else text
    return tuple(_IN_QUOTES.sub(r"\1", line.strip()) for line in _TURN.findall(whole))


def _is_new(script: Script, rule: Criterion, written: Sequence[Script]) -> bool:
    examples = (example["turns"] for example in _WORDING["examples"])
    others = (*written, *scripts_of(rule), *examples, [rule.text], [rule.when or ""])
    return all(
        fuzz.ratio(" ".join(script), " ".join(other), processor=utils.default_process) < _TOO_ALIKE
        for other in others
    )
