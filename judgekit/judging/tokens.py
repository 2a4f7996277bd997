"""From the alternatives for a reply's tokens to a probability for each answer."""

import math
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from functools import lru_cache

from judgekit.judges.protocol import Token
from judgekit.judging.distribution import LEAST_MASS, Distribution

_MARKUP = " \t\n*_`\"'(["
_OPENS_PROSE = ("a", "i")

FOLLOW = 0.002
"""A prefix less likely than this is not continued, and its probability counts as not covered."""
CONFIRM = 0.05
"""A number that cannot grow on this scale is taken to end there, unless it is this likely."""

Continue = Callable[[Sequence[str]], Awaitable[Sequence[Token]]]


def behind_written(token: Token, answers: Mapping[str, float]) -> Distribution | None:
    """The probabilities behind an answer in JSON, if enough of them fall on valid answers."""
    read = Distribution.of(answer_weights(token, answers), "json")
    return read if read.mass >= LEAST_MASS else None


def answer_weights(token: Token, answers: Mapping[str, float]) -> list[tuple[float, float]]:
    """The probability of each alternative that is one answer, or the start of only one."""
    by_text, words = _spellings(tuple(answers))
    if not words:  # A number is never the start of another answer.
        texts = ((by_text.get(text.strip(_MARKUP).casefold()), p) for text, p in token.top)
        return [(answers[text], math.exp(logprob)) for text, logprob in texts if text is not None]
    return [(values.pop(), p) for values, p in _matches(token, answers) if len(values) == 1]


def ambiguous_mass(token: Token, answers: Mapping[str, float]) -> float:
    """The probability on tokens that could start several answers, as "Very" might."""
    return sum(p for values, p in _matches(token, answers) if len(values) > 1)


def _matches(token: Token, answers: Mapping[str, float]) -> Iterator[tuple[set[float], float]]:
    by_text, words = _spellings(tuple(answers))
    for text, logprob in token.top:
        text = text.strip(_MARKUP).casefold()
        values = {answers[by_text[text]]} if text in by_text else set()
        if words and text and text not in _OPENS_PROSE:
            values.update(answers[by_text[word]] for word in words if word.startswith(text))
        yield values, math.exp(logprob)


@lru_cache(maxsize=64)
def _spellings(answers: tuple[str, ...]) -> tuple[Mapping[str, str], tuple[str, ...]]:
    """Each answer by its text in any case, and those texts that are words and not numbers."""
    by_text = {answer.casefold(): answer for answer in answers}
    return by_text, tuple(text for text in by_text if text[0].isalpha())


async def number_weights(
    first: Token, numerals: Mapping[str, float], go_on: Continue
) -> list[tuple[float, float]]:
    """Where a tokenizer splits numbers, P(85) = P(8) P(5|8) P(end|85).

    `go_on` gives the next token after each of some prefills.
    """
    unfinished = {numeral[:end] for numeral in numerals for end in range(len(numeral))}
    weights: list[tuple[float, float]] = []
    prefixes, tokens = {"": 1.0}, [first]
    while prefixes:
        grown: defaultdict[str, float] = defaultdict(float)
        for (prefix, p), token in zip(prefixes.items(), tokens, strict=True):
            written = prefix.lstrip()
            for text, logprob in token.top:
                longer = (prefix + text).lstrip()
                if text and (longer in numerals or longer in unfinished) and (longer or not prefix):
                    grown[prefix + text] += p * math.exp(logprob)
                elif written in numerals and not text[:1].isdigit():
                    weights.append((numerals[written], p * math.exp(logprob)))
        prefixes = {}
        for prefix, p in grown.items():
            written = prefix.lstrip()
            if p >= (FOLLOW if written and written in unfinished else CONFIRM):
                prefixes[prefix] = p
            elif written not in unfinished:
                weights.append((numerals[written], p))
        tokens = list(await go_on(list(prefixes))) if prefixes else []
    return weights
