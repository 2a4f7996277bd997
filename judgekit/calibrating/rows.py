"""A golden set's rows with what a judge made of them, one by one and as arrays."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from judgekit.calibrating.options import Goals
from judgekit.calibration.model import LabelKind
from judgekit.heads.model import Head, Inputs
from judgekit.judging.member import Example
from judgekit.judging.reduce import deciding
from judgekit.results.model import CriterionResult, Result
from judgekit.samples.model import Label, Sample
from judgekit.statistics.intervals import Estimate, Flags, Floats, Indexes, group_codes
from judgekit.statistics.thresholds import Sweep, choose_threshold, sweep
from judgekit.values import digest

SIDES: dict[Label, float] = {"A": 1.0, "B": 0.0, "TIE": 0.5}


class Answer(NamedTuple):
    """What the judge, or code, found of one criterion in one turn."""

    own: CriterionResult
    turn: int
    inputs: Inputs | None = None
    """None where no head can change it: code decided, or it does not apply."""
    lesson: bool | None = None
    """Whether it is kept, if the labels tell."""

    @property
    def vetoes(self) -> bool:
        return self.own.checked and self.own.broken


def least_of(answers: Sequence[Answer], kept: Iterable[float], allowed: int) -> tuple[float, bool]:
    """The score and veto of a row whose answers are `kept` with these probabilities."""
    turns: dict[int, tuple[float, bool]] = {}
    for answer, chance in zip(answers, kept, strict=True):
        least, vetoed = turns.get(answer.turn, (1.0, False))
        turns[answer.turn] = min(least, chance if answer.inputs else 1), vetoed or answer.vetoes
    return deciding(list(turns.values()) or [(1.0, False)], allowed, higher_is_better=True)


@dataclass(frozen=True, slots=True)
class LabelledRow:
    """One row of a golden set, or of the population that it was drawn from."""

    sample: Sample
    where: str = ""
    label: Label | None = None
    ratings: tuple[Label, ...] = ()
    """Each rater's label, where there were several."""
    kept: Mapping[str, bool] = field(default_factory=dict)
    """The labels of single criteria, each under its id or its text."""
    partial: bool = False
    """The label only sums up `kept`, and says nothing of other criteria."""
    criterion: str | None = None
    """The one key of `kept`, where each label of a criterion counts as a row."""
    label_reasons: tuple[str, ...] = ()
    reviewed: bool = False
    """Its label is from `judgekit review`, and did not come with the input."""
    label_is_verdict: bool = False
    """It was `pass` or `fail`, and has not yet been turned to the rubric's direction."""
    higher_is_better: bool = True
    group: str = ""
    fair: bool = True
    """False for a row that was labelled because it had been flagged."""
    problem: str | None = None
    """Why no judge could be given this row."""
    result: Result | None = None
    turns: Sequence[Result] = ()
    examples: Sequence[Example] = ()
    """For teaching: the result's, or else each scored turn's."""

    # What the judge said, before any calibration
    score: float | None = None
    """The score or `p_a`. None is unscored."""
    side: float | None = None
    """Its own verdict, if it gave one: 1 for true or A, 0 for false or B, 0.5 for a tie."""
    reason: str = "unreadable"
    """Why there is no score, if there is none."""
    vetoed: bool = False
    critical: bool = False
    orders: tuple[float, float] | None = None
    """A pair's `p_a` with A shown first, and with B shown first."""
    answers: Sequence[Answer] = ()
    """For the criteria that the label is about, if the least kept of them is the score."""

    @property
    def id(self) -> str:
        return f"{self.sample.id}/{self.criterion}" if self.criterion else self.sample.id

    @property
    def responses(self) -> tuple[str, ...]:
        pair = self.sample.responses if isinstance(self.label, str) else None
        return pair or (self.sample.response or "",)

    def with_p_a(self, p_a: float | None, orders: tuple[float, float] | None = None) -> Self:
        side = None if p_a is None else 0.5 if p_a == 0.5 else float(p_a > 0.5)
        return replace(self, score=p_a, side=side, orders=orders)

    def swapped(self) -> Self:
        """The same pair with A and B exchanged."""
        return replace(
            self,
            sample=self.sample.replace(responses=self.responses[::-1]),
            label="B" if self.label == "A" else "A",
            score=None if self.score is None else 1 - self.score,
            side=None if self.side is None else 1 - self.side,
            orders=self.orders and (1 - self.orders[1], 1 - self.orders[0]),
            examples=[Example(1 - each.own, -each.inputs) for each in self.examples],
        )


@dataclass(frozen=True)
class RowArrays:
    """Rows and group numbers are in an order that has nothing to do with labels or scores."""

    kind: LabelKind
    labels: Floats
    """1 for true or A and 0 for false or B, or the number."""
    scores: Floats
    """The score or `p_a`. NaN is unscored."""
    groups: Indexes
    vetoed: Flags
    higher_is_better: bool = True
    scale: tuple[float, float] = (0.0, 1.0)
    examples: Sequence[Sequence[Example]] = ()
    """For teaching: each row's, one for each of its turns."""
    allowed: int = 0
    """How many turns of a conversation may fail."""
    ids: Sequence[str] = ()
    answers: Sequence[Sequence[Answer]] = ()
    """Each row's, if their least kept criterion is their score."""

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Indexes | Flags) -> "RowArrays":
        kept = np.arange(len(self))[rows]
        return replace(
            self,
            ids=self.ids and [self.ids[row] for row in kept],
            labels=self.labels[rows],
            scores=self.scores[rows],
            groups=self.groups[rows],
            vetoed=self.vetoed[rows],
            examples=self.examples and [self.examples[row] for row in kept],
            answers=self.answers and [self.answers[row] for row in kept],
        )

    def adjusted(self, log_odds: Floats) -> "RowArrays":
        """These scored rows, given the odds of being kept for each answer that a head can read."""
        chances = iter(expit(log_odds).tolist())
        scores = [
            least_of(own, [next(chances) if a.inputs else 1 for a in own], self.allowed)[0]
            for own in self.answers
        ]
        return replace(self, scores=np.array(scores, dtype=float))

    def taught(self, head: Head, log_odds: Floats) -> "RowArrays":
        """These scored rows, with the scores and vetoes that follow from their examples' odds."""
        chances = iter(expit(log_odds).tolist())
        found = []
        for examples in self.examples:
            turns = [(head.score(p), e.vetoed(p)) for e, p in zip(examples, chances, strict=False)]
            found.append(deciding(turns, self.allowed, self.higher_is_better))
        scores, vetoed = np.array(found, dtype=float).reshape(-1, 2).T
        return replace(self, scores=scores, vetoed=vetoed == 1)

    @property
    def scored(self) -> Flags:
        return ~np.isnan(self.scores)

    @property
    def has_turns(self) -> bool:
        return any(len(each) > 1 for each in self.examples)

    @property
    def violations(self) -> Floats:
        """1 where a boolean label says that the row should fail."""
        return 1 - self.labels if self.higher_is_better else self.labels

    def sweep(self) -> Sweep:
        """What each threshold would do to the scored rows."""
        rows, high_fails = self[self.scored], not self.higher_is_better
        found = sweep(rows.violations, rows.scores, rows.vetoed, high_fails=high_fails)
        if not self.answers:
            return found
        # A cut is a probability, and none fails a row in which no question applied.
        cuts = np.clip(found.thresholds, rows.scores.min() / 2, None)
        cuts[-1] = min(cuts[-1], (rows.scores[~rows.vetoed].max(initial=0) + 1) / 2)
        possible = (cuts < 1) | (np.arange(len(cuts)) == 0)
        return Sweep(*(each[possible] for each in vars(replace(found, thresholds=cuts)).values()))

    def threshold(self, goals: Goals) -> tuple[float, bool]:
        """The best one for the goals, and whether it meets them."""
        return choose_threshold(self.sweep(), goals.min_precision, goals.min_recall)

    @property
    def can_fit(self) -> bool:
        """Whether scored rows would still differ in their label with any one group left out."""
        labels, groups = self.labels[self.scored], self.groups[self.scored]
        if not len(labels):
            return False
        sides = (labels < labels.max(), labels > labels.min())
        return all(len(np.unique(groups[side])) > 1 for side in sides)


@dataclass(frozen=True)
class Predictions:
    """What a rule made of each row. NaN throughout where the row is unscored."""

    scores: Floats
    vetoed: Floats
    side: Floats
    probability: Floats
    confidence: Floats
    shipped_side: Floats
    """The side by the threshold that ships, where `side` is by one that never saw the row."""

    @classmethod
    def empty(cls, rows: int) -> "Predictions":
        return cls(*np.full((6, rows), np.nan))

    def __getitem__(self, rows: Indexes | Flags) -> "Predictions":
        return Predictions(*(column[rows] for column in vars(self).values()))

    def fill(self, rows: Indexes | Flags, part: "Predictions") -> None:
        for name, column in vars(self).items():
            column[rows] = getattr(part, name)

    def spanned(self, figure: Callable[[Floats], Estimate]) -> Estimate:
        """A figure of the sides, out of sample, with an interval that holds for the shipped rule.

        Each fold's threshold trades one error for the other differently from the one that ships.
        """
        unseen, shipped = figure(self.side), figure(self.shipped_side)
        return replace(
            unseen, low=min(unseen.low, shipped.low), high=max(unseen.high, shipped.high)
        )

    @property
    def decided(self) -> Flags:
        """Neither unscored nor tied."""
        return np.isin(self.side, (0, 1))

    @property
    def ranked(self) -> Floats:
        """The scores, with unscored rows in the middle, where they count as no help."""
        missing = np.isnan(self.scores)
        return np.where(missing, 0 if missing.all() else np.nanmedian(self.scores), self.scores)


def as_number(label: Label | None) -> float:
    return np.nan if label is None else SIDES[label] if isinstance(label, str) else float(label)


def shuffled(cases: Sequence[LabelledRow]) -> list[LabelledRow]:
    """In an order fixed by hashes, so that splits owe nothing to labels or to the file's order."""
    return sorted(cases, key=lambda case: (digest(case.group), digest(case.id)))


def group_numbers(cases: Sequence[LabelledRow]) -> Indexes:
    return group_codes([case.group for case in cases], len(cases))


def to_arrays(
    cases: Sequence[LabelledRow],
    kind: LabelKind,
    higher_is_better: bool,
    scale: tuple[float, float],
) -> RowArrays:
    return RowArrays(
        kind=kind,
        ids=[case.id for case in cases],
        labels=np.array([as_number(case.label) for case in cases]),
        scores=np.array([case.score for case in cases], dtype=float),
        groups=group_numbers(cases),
        vetoed=np.array([case.vetoed for case in cases], dtype=bool),
        higher_is_better=higher_is_better,
        scale=scale,
        examples=[case.examples for case in cases] if any(c.examples for c in cases) else (),
        answers=[case.answers for case in cases] if any(c.answers for c in cases) else (),
        allowed=max((case.result.allowed_failures for case in cases if case.result), default=0),
    )
