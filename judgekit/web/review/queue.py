"""Which rows a person should label, and in what order."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from judgekit.errors import InputError
from judgekit.files import PathLike
from judgekit.results.files import iter_results
from judgekit.results.labels import Topic, load_labels, topic_of
from judgekit.results.model import Result, falls_short
from judgekit.values import digest
from judgekit.web.views.agreement import pair_of
from judgekit.web.views.units import Rated, is_flagged, iter_units

HIGH, LOW = 0.8, 0.2
"""A blind pair sets a row from above this share of the scale against one from below that."""


@dataclass(frozen=True)
class Item:
    """One question for a person."""

    result: Result
    drawn: Literal["flagged", "random", "blind_pair", "disputed"]
    turns: tuple[Result, ...] = ()
    other: Result | None = None
    """The second row of a blind pair."""
    twins: tuple[Result, ...] = ()
    """The draw's other rows with the same text."""
    disputed_pair: tuple[int, int] | None = None

    @cached_property
    def topic(self) -> Topic:
        return topic_of(self.result, self.other)

    @property
    def pair(self) -> tuple[int, int]:
        """The responses to show: the best and the worst, in the sample's own order."""
        ranking = self.disputed_pair or self.result.ranking or (0, 1)
        return min(ranking[0], ranking[-1]), max(ranking[0], ranking[-1])

    @cached_property
    def swapped(self) -> bool:
        """B stands on the left. A hash decides, so a reload shows the same sides."""
        return int(digest("sides", self.result.id, self.topic.subject), 16) % 2 == 1


def flagged_rows(
    path: PathLike, *, failures: bool = False, min_confidence: float = 0
) -> list[Item]:
    """Critical failures, then unscored, disputed and uncertain rows, then the others asked for."""

    def wanted(result: Result) -> bool:
        failed = failures and result.passed is False
        unsure = result.status == "scored" and falls_short(result.confidence, min_confidence)
        return _has_text(result) and (is_flagged(result) or failed or unsure)

    items: list[Item] = []
    unfinished: list[Rated] = []
    for unit in iter_units(path, unfinished=unfinished):
        chosen = [Item(turn, "flagged") for turn in unit.turns if wanted(turn)]
        if not chosen and wanted(unit.result):
            chosen = [Item(unit.result, "flagged", unit.turns)]
        items += chosen
    items += (Item(turn, "flagged") for turn, _ in unfinished if wanted(turn))
    return _distinct(_by_urgency(items))


def random_rows(path: PathLike, size: int) -> list[Item]:
    """A fair sample, whatever the judge said. A larger one begins with the smaller one's rows."""
    units = (unit for unit in iter_units(path) if _has_text(unit.result))
    chosen = heapq.nsmallest(size, units, key=lambda unit: _lot(unit.result))
    return _distinct(Item(unit.result, "random", unit.turns) for unit in chosen)


def disputed_rows(path: PathLike) -> list[Item]:
    """Rows on which reviewers differ. Settled ones keep their place, and can be looked at again."""
    items: list[Item] = []
    unfinished: list[Rated] = []

    def add(parts: Iterable[Rated], turns: tuple[Result, ...] = ()) -> None:
        for result, ratings in parts:
            if ratings.differ:
                own = () if result.is_turn else turns
                items.append(Item(result, "disputed", own, disputed_pair=pair_of(ratings)))

    for unit in iter_units(path, load_labels(path), unfinished):
        add(unit.parts, unit.turns)
    add(unfinished)
    return _distinct(items)


def blind_pairs(path: PathLike, size: int) -> list[Item]:
    """Rows scored near the top of the scale, each with one near the bottom. None is used twice."""
    ends: dict[str, tuple[list[Result], list[Result]]] = defaultdict(lambda: ([], []))
    for result in iter_results(path):
        share = _share_of_scale(result)
        if share is not None and not LOW <= share <= HIGH:
            end = ends[digest(result.rubric.name, result.rubric.criterion)][share < LOW]
            end.append(result)
            if len(end) > 4 * size:
                end[:] = heapq.nsmallest(size, end, key=_lot)
    pairs = [
        (place, Item(high, "blind_pair", other=low))
        for highs, lows in ends.values()
        for place, (high, low) in enumerate(
            zip(sorted(highs, key=_lot), sorted(lows, key=_lot), strict=False)
        )
    ]
    if not pairs:
        high, low = (sum(len(both[end]) for both in ends.values()) for end in (0, 1))
        raise InputError(
            f"A blind pair needs a response scored above {HIGH:.0%} of the scale and one below "
            f"{LOW:.0%}, by the same criterion. {path} has {high} above and {low} below. "
            "Use --random instead."
        )
    return _distinct(item for _, item in sorted(pairs, key=lambda pair: pair[0])[:size])


def _distinct(items: Iterable[Item]) -> list[Item]:
    """One label holds for every row with the same text, so each text is asked about once."""
    alike = defaultdict[Topic, list[Item]](list)
    for item in items:
        alike[item.topic].append(item)
    return [
        replace(first, twins=tuple(twin.result for twin in twins)) if twins else first
        for first, *twins in alike.values()
    ]


def _has_text(result: Result) -> bool:
    sample = result.sample
    if sample.responses is not None:
        return len(sample.responses) > 1
    return sample.response is not None or (result.kind == "rollup" and bool(sample.messages))


def _by_urgency(items: Iterable[Item]) -> Iterator[Item]:
    """The least confident first, but no conversation twice while another is waiting."""
    seen: Counter[tuple[int, str]] = Counter()
    ranked = []
    for item in sorted(items, key=lambda item: item.result.confidence or 0.5):
        tier = _tier(item.result)
        seen[tier, item.result.group_id] += 1
        ranked.append(((tier, seen[tier, item.result.group_id]), item))
    return (item for _, item in sorted(ranked, key=lambda entry: entry[0]))


def _tier(result: Result) -> int:
    return [
        bool(result.critical),
        result.status == "unscored",
        "disputed" in result.review_reasons,
        result.needs_review,
        True,
    ].index(True)


def _lot(result: Result) -> str:
    return digest("lot", result.id)


def _share_of_scale(result: Result) -> float | None:
    scale, sample = result.rubric.scale, result.sample
    if result.kind == "rollup" or result.status == "unscored" or sample.response is None:
        return None
    if scale is None or result.score is None:
        return None
    return (result.score - scale[0]) / (scale[1] - scale[0])
