"""Which rows a person should label, and in what order."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from judgekit.errors import InputError
from judgekit.files import PathLike
from judgekit.results.files import RowReader, iter_results
from judgekit.results.labels import Answer, Topic, topic_of, verdict_of
from judgekit.results.model import Result, falls_short
from judgekit.results.ratings import load_labels
from judgekit.values import digest
from judgekit.web.views.agreement import is_flagged

Word = Literal["yes", "no", "left", "right", "tie"]

HIGH, LOW = 0.8, 0.2
"""A blind pair sets a row from above this share of the scale against one from below that."""


@dataclass(frozen=True)
class Item:
    """One question for a person."""

    result: Result
    drawn: Literal["flagged", "random", "blind_pair", "disputed"]
    turns: Sequence[Result] = ()
    other: Result | None = None
    """The second row of a blind pair."""
    copies: tuple[Result, ...] = ()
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

    @property
    def shown(self) -> list[Result]:
        """The row, or a blind pair's two from left to right."""
        rows = [self.result, self.other] if self.other else [self.result]
        return rows[::-1] if self.swapped else rows

    @property
    def sides(self) -> tuple[int, int] | None:
        """Which of a comparison's responses stand left and right."""
        if self.result.sample.responses is None:
            return None
        return self.pair[::-1] if self.swapped else self.pair

    @cached_property
    def words(self) -> dict[Answer, Word]:
        """The page's word for each answer."""
        if not (self.other or self.sides):
            return {True: "yes", False: "no"}
        if self.swapped:
            return {"B": "left", "A": "right", "TIE": "tie"}
        return {"A": "left", "B": "right", "TIE": "tie"}

    @property
    def verdict(self) -> Answer | None:
        """The judge's own answer."""
        return "A" if self.other else verdict_of(self.result, self.pair)


def flagged_rows(
    path: PathLike, *, failures: bool = False, min_confidence: float = 0
) -> list[Item]:
    """Critical failures, then unscored, disputed and uncertain rows, then the others asked for."""

    def wanted(result: Result) -> bool:
        failed = failures and result.passed is False
        unsure = result.status == "scored" and falls_short(result.confidence, min_confidence)
        return _has_text(result) and (is_flagged(result) or failed or unsure)

    items: list[Item] = []
    for row in RowReader(path):
        chosen = [Item(turn, "flagged") for turn in row.turns if wanted(turn)]
        if not chosen and wanted(row.result):
            chosen = [Item(row.result, "flagged", row.turns)]
        items += chosen
    return _distinct(_by_urgency(items))


def random_rows(path: PathLike, size: int) -> list[Item]:
    """A fair sample, whatever the judge said. A larger one begins with the smaller one's rows."""
    rows = (row for row in RowReader(path) if _has_text(row.result) and not row.cut_short)
    chosen = heapq.nsmallest(size, rows, key=lambda row: _lot(row.result))
    return _distinct(Item(row.result, "random", row.turns) for row in chosen)


def disputed_rows(path: PathLike) -> list[Item]:
    """Rows on which reviewers differ. Settled ones keep their place, and can be looked at again."""
    labels = load_labels(path)
    return _distinct(
        Item(result, "disputed", () if result.is_turn else row.turns, disputed_pair=said.pair)
        for row in RowReader(path)
        for result in row.results
        for said in labels.pairs(result)
        if said.disputed or said.settlement
    )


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
    alike = defaultdict[object, list[Item]](list)
    for item in items:
        alike[item.topic, item.disputed_pair].append(item)
    return [
        replace(first, copies=tuple(copy.result for copy in copies)) if copies else first
        for first, *copies in alike.values()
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
