"""A golden set's rows, with what a judge made of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from judgekit.calibrating.arrays import Inputs, RowArrays
from judgekit.calibration.decide import own_score
from judgekit.calibration.model import LabelKind
from judgekit.calibration.signals import signals_of
from judgekit.results.model import Result
from judgekit.samples.model import Label, Sample
from judgekit.statistics.intervals import Floats, Indexes
from judgekit.values import digest

SIDES: dict[Label, float] = {"A": 1.0, "B": 0.0, "TIE": 0.5}


@dataclass(frozen=True, slots=True)
class LabelledRow:
    """One row of a golden set, or of the population that it was drawn from."""

    sample: Sample
    where: str = ""
    label: Label | None = None
    ratings: tuple[Label, ...] = ()
    """Each rater's label, where there were several."""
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
    states: Sequence[Mapping[int, Floats]] = ()
    """Hidden states by layer, of the result or else of each turn."""
    is_swapped: bool = False
    """Its A is its result's B."""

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

    @property
    def id(self) -> str:
        return self.sample.id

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
            is_swapped=not self.is_swapped,
        )

    def inputs(self) -> Inputs:
        if self.result is None or self.score is None:
            return Inputs()
        results = self.turns or [self.result]
        scored = [
            (signals_of(result, raw, states), result.vetoed and not result.soft_veto)
            for result, states in zip(results, self.states or [{}] * len(results), strict=True)
            if (raw := own_score(result)) is not None
        ]
        allowed = (self.result.verdict or {}).get("allowed_failures") if self.turns else 0
        left = (allowed or 0) - sum(vetoed for _, vetoed in scored)
        turns = [turn for turn, vetoed in scored if not vetoed] or [turn for turn, _ in scored]
        return Inputs(
            [-turn if self.is_swapped else turn for turn in turns], max(left, 0), left < 0
        )


def as_number(label: Label | None) -> float:
    return np.nan if label is None else SIDES[label] if isinstance(label, str) else float(label)


def shuffled(cases: Sequence[LabelledRow]) -> list[LabelledRow]:
    """In an order fixed by hashes, so that splits owe nothing to labels or to the file's order."""
    return sorted(cases, key=lambda case: (digest(case.group), digest(case.id)))


def group_numbers(cases: Sequence[LabelledRow]) -> Indexes:
    seen: dict[str, int] = {}
    return np.array([seen.setdefault(case.group, len(seen)) for case in cases], dtype=np.intp)


def to_arrays(
    cases: Sequence[LabelledRow],
    kind: LabelKind,
    higher_is_better: bool,
    scale: tuple[float, float],
    *,
    teach: bool = False,
) -> RowArrays:
    return RowArrays(
        kind=kind,
        labels=np.array([as_number(case.label) for case in cases]),
        scores=np.array([case.score for case in cases], dtype=float),
        groups=group_numbers(cases),
        vetoed=np.array([case.vetoed for case in cases], dtype=bool),
        higher_is_better=higher_is_better,
        scale=scale,
        inputs=[case.inputs() for case in cases] if teach else (),
        layers=tuple(sorted({n for case in cases for states in case.states for n in states})),
    )
