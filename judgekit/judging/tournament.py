"""Ranks more than two responses, in about n log n comparisons."""

import math
from collections.abc import Awaitable, Callable, Collection, Sequence
from itertools import combinations

from judgekit.judging.member import Unscored, each, most_telling
from judgekit.judging.pairwise import Preference
from judgekit.statistics.ranking import strengths

Pair = tuple[int, int]

ALL_PAIRS_UP_TO = 7


async def rank(
    responses: Sequence[str],
    compare: Callable[[int, int], Awaitable[Preference]],
    last: Collection[int] = (),
) -> tuple[list[int], dict[Pair, Preference]]:
    """The responses' indexes, best first, and every comparison that was made.

    A large field plays Swiss rounds, in which neighbours in the standings meet. Texts break ties,
    so the order in which the responses came changes nothing. Those in `last` come after the rest.
    """
    count = len(responses)
    played: dict[Pair, Preference | Unscored] = {}

    def standings() -> list[int]:
        chances = {pair: p.p_a for pair, p in played.items() if isinstance(p, Preference)}
        strength = strengths(count, chances)
        return sorted(range(count), key=lambda i: (i in last, -round(strength[i], 6), responses[i]))

    async def play(pairs: Sequence[Pair]) -> None:
        pairs = [pair for pair in pairs if pair not in played]
        played.update(zip(pairs, await each(compare(*pair) for pair in pairs), strict=True))

    if count <= ALL_PAIRS_UP_TO:
        await play(list(combinations(range(count), 2)))
    else:
        for _ in range(2 * math.ceil(math.log2(count))):
            await play(_neighbours(standings(), played))
    # Best against worst is the pair that gets exported, so it must have been judged itself.
    while (ends := _pair((order := standings())[0], order[-1])) not in played:
        await play([ends])
    if errors := [outcome for outcome in played.values() if isinstance(outcome, Unscored)]:
        raise most_telling(errors)
    return order, {pair: p for pair, p in sorted(played.items()) if isinstance(p, Preference)}


def _neighbours(order: Sequence[int], played: Collection[Pair]) -> list[Pair]:
    waiting, pairs = list(order), []
    while waiting:
        first = waiting.pop(0)
        second = next((other for other in waiting if _pair(first, other) not in played), None)
        if second is not None:
            waiting.remove(second)
            pairs.append(_pair(first, second))
    return pairs


def _pair(one: int, other: int) -> Pair:
    return min(one, other), max(one, other)
