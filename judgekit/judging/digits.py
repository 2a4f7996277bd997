"""Reads whole numbers from a tokenizer that splits them: P(85) = P(8) P(5|8) P(end|85)."""

import math
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence

from judgekit.judges.protocol import Token

FOLLOW = 0.002
"""A prefix less likely than this is not continued, and its probability counts as not covered."""
CONFIRM = 0.05
"""A number that cannot grow on this scale is taken to end there, unless it is this likely."""

Continue = Callable[[Sequence[str]], Awaitable[Sequence[Token]]]


async def number_weights(
    first: Token, numerals: Mapping[str, float], go_on: Continue
) -> list[tuple[float, float]]:
    """Each value's probability. `go_on` gives the next token after each of some prefills."""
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
