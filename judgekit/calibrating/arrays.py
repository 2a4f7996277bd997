"""Labelled and judged rows as arrays, which is all that measuring needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from judgekit.calibration.decide import Flags
from judgekit.calibration.model import LabelKind
from judgekit.calibration.signals import Signals
from judgekit.statistics.intervals import Estimate, Floats, Indexes


@dataclass(frozen=True)
class Inputs:
    """What teaching knows of one row."""

    turns: Sequence[Signals] = ()
    """One for a response or a pair. None for a row that is unscored."""
    allowed: int = 0
    """How many of them may fail."""
    vetoed: bool = False
    """By a rule that no taught score can overrule."""

    def deciding(self, scores: Floats | Sequence[float], higher_is_better: bool) -> float:
        """Of the turns' scores, the one on which the row's verdict turns."""
        worst_first = sorted(scores, reverse=not higher_is_better)
        return float(worst_first[min(self.allowed, len(scores) - 1)])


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
    inputs: Sequence[Inputs] = ()
    """For teaching."""
    layers: tuple[int, ...] = ()
    """Those that the inputs' hidden states are of."""

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Indexes | Flags) -> "RowArrays":
        return replace(
            self,
            labels=self.labels[rows],
            scores=self.scores[rows],
            groups=self.groups[rows],
            vetoed=self.vetoed[rows],
            inputs=self.inputs and [self.inputs[row] for row in np.arange(len(self))[rows]],
        )

    def without_soft_vetoes(self) -> "RowArrays":
        return replace(self, vetoed=np.array([each.vetoed for each in self.inputs], dtype=bool))

    @property
    def scored(self) -> Flags:
        return ~np.isnan(self.scores)

    @property
    def has_turns(self) -> bool:
        return any(len(each.turns) > 1 for each in self.inputs)

    @property
    def violations(self) -> Floats:
        """1 where a boolean label says that the row should fail."""
        return 1 - self.labels if self.higher_is_better else self.labels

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
    side: Floats
    probability: Floats
    confidence: Floats
    shipped_side: Floats
    """The side by the threshold that ships, where `side` is by one that never saw the row."""

    @classmethod
    def empty(cls, rows: int) -> "Predictions":
        return cls(*np.full((5, rows), np.nan))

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
    def ranked(self) -> Floats:
        """The scores, with unscored rows in the middle, where they count as no help."""
        missing = np.isnan(self.scores)
        return np.where(missing, 0 if missing.all() else np.nanmedian(self.scores), self.scores)
