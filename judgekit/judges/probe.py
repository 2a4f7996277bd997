"""What a judge can do, learned from its replies to a few tiny requests."""

import functools
import math
import re
from collections.abc import Sequence
from itertools import accumulate, islice
from typing import Any, Literal

import yaml

from judgekit.errors import RunStopped
from judgekit.files import bundled, read_text
from judgekit.judges.protocol import Failure, Judge, Reply, Request, Token
from judgekit.judges.tokens import text_of, tokens_from
from judgekit.messages import Message
from judgekit.samples.reasoning import reasoning_end
from judgekit.values import Value

_DIGITS = re.compile(r"[0-9]+")
# Two readings of one distribution differ by up to this total variation, through rounding alone.
_SAME = 0.25
SIGNS_OF_REASONING = frozenset({"max_tokens", "temperature", "reasoning_effort"})
"""A model that reasons by default refuses one of these, as well as logprobs."""


class Capabilities(Value):
    logprobs: bool
    splits_digits: bool
    """Numbers up to 100 may take several tokens. It is assumed until a reply shows otherwise."""
    prefill: bool
    """The judge continues a reply that is started for it. Tried only where digits split."""

    @property
    def method(self) -> Literal["logprobs", "logprobs-coarse", "sampled"]:
        """The best way to read a score from such a judge."""
        if not self.logprobs:
            return "sampled"
        return "logprobs-coarse" if self.splits_digits and not self.prefill else "logprobs"


class SchemaProbe(Value):
    messages: tuple[Message, ...]
    json_schema: dict[str, Any]


class Probes(Value):
    format_version: Literal[1]
    numbers: tuple[tuple[Message, ...], ...]
    enforcement: SchemaProbe
    decision: Request


@functools.cache
def probes() -> Probes:
    return Probes.model_validate(yaml.safe_load(read_text(bundled("rubrics") / "probes.yaml")))


async def probe(judge: Judge) -> Capabilities:
    """Raises `RunStopped` if a request fails, since that says nothing about the judge."""
    seen: tuple[Request, Sequence[Token]] | None = None
    for seed, messages in enumerate(probes().numbers):
        request = Request(messages=messages, max_tokens=16, top_logprobs=20, seed=seed or None)
        reply = await answer(judge, request)
        refused = (reply.adjustments or {}).keys()
        # The first reply may be a stored one, from a release that never tried reasoning off.
        if "logprobs" in refused and (seed or not refused & SIGNS_OF_REASONING):
            break
        tokens = _after_thinking(reply)
        if _numbers_are_whole(tokens):
            return Capabilities(logprobs=True, splits_digits=False, prefill=False)
        if tokens:
            seen = request, tokens
        if any(_DIGITS.search(token.text) for token in tokens):
            break
    if seen is None:
        return Capabilities(logprobs=False, splits_digits=False, prefill=False)
    return Capabilities(logprobs=True, splits_digits=True, prefill=await _continues(judge, *seen))


async def answer(judge: Judge, request: Request) -> Reply:
    (reply,) = await judge.ask([request])
    if isinstance(reply, Failure):
        raise RunStopped(f"Could not find out what the judge can do. {reply.message}")
    return reply


def _after_thinking(reply: Reply) -> Sequence[Token]:
    if reply.refusal is not None or not any(token.top for token in reply.tokens):
        return ()
    skipped = reasoning_end(text_of(reply.tokens))
    return tokens_from(reply.tokens, skipped) if skipped else reply.tokens


def _numbers_are_whole(tokens: Sequence[Token]) -> bool:
    ends = set(accumulate(len(token.text) for token in tokens))
    for number in _DIGITS.finditer(text_of(tokens)):
        in_range = len(number[0]) <= 2 or number[0] == "100"
        if in_range and ends.intersection(range(number.start() + 1, number.end())):
            return False
    written = {token.text.strip() for token in tokens}
    offered = {text.strip() for token in tokens for text, _ in token.top}
    numbers = set(filter(_DIGITS.fullmatch, written | offered))
    long = {number for number in numbers if len(number) > 1}
    # Most single digits but few longer numbers: the vocabulary has those few, and splits the rest.
    only_some = len(numbers - long) >= 8 and len(long) < 5
    return bool(long) and not only_some


async def _continues(judge: Judge, request: Request, tokens: Sequence[Token]) -> bool:
    """Hand back the start of the judge's own reply, and see if it goes on as it did before.

    This needs no skill of the model and no token counts, which a stored reply no longer has.
    A judge that ignores the prefill can still see it, and may start its new turn with the next
    digit. So a second cut is made before a space, which never starts a turn.
    """
    spaces = (n for n in _possible_cuts(tokens) if tokens[n].text.startswith(" "))
    for cut in dict.fromkeys([_best_cut(tokens), *islice(spaces, 1)]):
        if not await _continues_at(cut, judge, request, tokens):
            return False
    return True


async def _continues_at(cut: int, judge: Judge, request: Request, tokens: Sequence[Token]) -> bool:
    prefill = text_of(tokens[:cut])
    if not prefill.strip():
        return False
    for seed in (None, 1, 2):
        reply = await answer(judge, request.replace(prefill=prefill, max_tokens=1, seed=seed))
        if "prefill" in (reply.adjustments or {}):
            return False
        if reply.refusal is None and reply.tokens and reply.tokens[0].top:
            first = reply.tokens[0]
            if _distance(first, tokens[0]) <= _SAME:
                return False
            if cut < len(tokens):
                return _distance(first, tokens[cut]) <= _SAME
            return bool(_DIGITS.fullmatch(first.text)) and first.text != tokens[0].text
    return False


def _best_cut(tokens: Sequence[Token]) -> int:
    """Where to end the prefill: inside a number, if possible."""
    places = _possible_cuts(tokens)
    return min(places, key=lambda place: not tokens[place - 1].text[-1].isdigit(), default=1)


def _possible_cuts(tokens: Sequence[Token]) -> list[int]:
    """Places after a non-space whose alternatives differ clearly from the first token's."""
    return [
        place
        for place in range(1, len(tokens))
        if tokens[place].top
        and tokens[place - 1].text[-1:].strip()
        and _distance(tokens[place], tokens[0]) > 2 * _SAME
    ]


def _distance(one: Token, other: Token) -> float:
    gaps: dict[str, float] = {}
    for sign, token in ((1, one), (-1, other)):
        for text, logprob in token.top:
            gaps[text] = gaps.get(text, 0) + sign * math.exp(logprob)
    return sum(map(abs, gaps.values())) / 2
