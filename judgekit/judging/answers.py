"""Matches a token's alternatives to the answers that a question allows."""

import math
from collections.abc import Iterator, Mapping
from functools import lru_cache

from judgekit.judges.protocol import Token

_MARKUP = " \t\n*_`\"'(["
_OPENS_PROSE = ("a", "i")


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
