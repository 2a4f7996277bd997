"""The summary of comparisons: who wins, the judge's biases, and where labels look wrong."""

from collections import Counter
from collections.abc import Iterable, Iterator

from judgekit.results.labels import overturns_label
from judgekit.results.model import Result, Vote, Winner
from judgekit.results.series import Series, Top
from judgekit.statistics.intervals import Estimate
from judgekit.values import Value

SUSPECT_FROM = 0.7
"""A disagreement with a label is suspect from this confidence up."""
SUSPECTS_SHOWN = 20


class Suspect(Value):
    id: str
    label: str
    winner: Winner
    confidence: float


class Preferences(Value):
    wins: dict[str, int]
    """Pairs by winner: A, B and TIE."""
    ranked: int
    """Rows of more than two responses."""
    win_rate: Estimate | None
    """A's, with a tie as half a win."""
    first_position_rate: Estimate | None
    """How often one order's answer is the response shown first. Without bias it is 0.5."""
    orders_agree: Estimate | None
    longer_wins: Estimate | None
    label_agreement: Estimate | None
    """Over rows labelled A or B. A tie or an unscored row counts as a miss."""
    overturned_labels: int = 0
    """Pairs whose winner is not the one that their label names."""
    suspected_label_errors: int
    suspects: list[Suspect]
    """The most confident of those."""


class PreferenceTally:
    def __init__(self) -> None:
        self._wins, self._ranked, self._suspect_count = Counter[str](), 0, 0
        self._a, self._first, self._same, self._longer, self._agree = (Series() for _ in range(5))
        self._overturned = 0
        self._suspects = Top[Suspect](SUSPECTS_SHOWN)

    def add(self, result: Result) -> None:
        group, responses = result.group_id, result.sample.responses or ()
        self._add_label(result)
        self._overturned += overturns_label(result)
        for ab, ba in _orders(result.votes):
            self._first.add((_share(ab.winner) + 1 - _share(ba.winner)) / 2, group)
            self._same.add(ab.winner == ba.winner, group)
        if result.winner:
            self._wins[result.winner] += 1
            self._a.add(_share(result.winner), group)
        self._ranked += len(responses) > 2 and result.status == "scored"
        order = result.ranking or {"A": (0, 1), "B": (1, 0)}.get(result.winner or "")
        if order and "tie" not in result.review_reasons:
            best, worst = len(responses[order[0]]), len(responses[order[-1]])
            if best != worst:
                self._longer.add(best > worst, group)

    def _add_label(self, result: Result) -> None:
        label, winner, confidence = result.sample.label, result.winner, result.confidence or 0
        if label not in ("A", "B") or len(result.sample.responses or ()) != 2:
            return
        self._agree.add(winner == label, result.group_id)
        sure = confidence >= SUSPECT_FROM and not result.needs_review
        if winner and winner not in (label, "TIE") and sure:
            self._suspect_count += 1
            suspect = Suspect(id=result.id, label=label, winner=winner, confidence=confidence)
            self._suspects.add(suspect, confidence)

    def summary(self) -> Preferences:
        return Preferences(
            wins={winner: self._wins[winner] for winner in ("A", "B", "TIE")},
            ranked=self._ranked,
            win_rate=self._a.rate(),
            first_position_rate=self._first.rate(),
            orders_agree=self._same.rate(),
            longer_wins=self._longer.rate(),
            label_agreement=self._agree.rate(),
            overturned_labels=self._overturned,
            suspected_label_errors=self._suspect_count,
            suspects=self._suspects.items(),
        )


def pair_of(vote: Vote) -> tuple[int, int]:
    """Which two of a ranking's responses a `pair` vote is about."""
    first, second = vote.name.split("-")
    return int(first), int(second)


def disagree(votes: Iterable[Vote]) -> bool:
    """Whether opinions name different winners. A tie under one rubric leaves it to the others."""
    return len({v.winner for v in votes if (v.kind, v.winner) != ("rubric", "TIE")}) > 1


def _share(winner: Winner | None) -> float:
    return {"A": 1.0, "B": 0.0}.get(winner or "", 0.5)


def _orders(votes: Iterable[Vote]) -> Iterator[tuple[Vote, Vote]]:
    orders = {vote.name: vote for vote in votes if vote.kind == "order"}
    if orders:
        yield orders["AB"], orders["BA"]
    for vote in votes:
        yield from _orders(vote.votes)
