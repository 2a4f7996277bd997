"""Tests measures of paired rows for a change, all together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from judgekit.statistics.intervals import Estimate, Floats, mean_interval
from judgekit.statistics.paired import detectable_mean_drop, detectable_rate_drop, joint_p_values
from judgekit.values import Value

Answer = Literal["worse", "better", "too_few_rows", "no_change"]
"""With no significant change, `no_change` says that the rows rule out a notable one."""

NOTABLE = 0.1
"""As a share of the scale."""


class Change(Value):
    """One measure, over the rows that have it in both runs."""

    name: str
    """`pass_rate`, `scored_rate`, `shared_rules`, `mean_score`, `failing_turns`, or a dimension."""
    is_rate: bool
    higher_is_better: bool
    rows: int
    before: float
    after: float
    low: float | None
    high: float | None
    """The 95% interval of `after - before`. None with a single prompt or conversation."""
    answer: Answer
    p_value: float
    """One-sided, for a change for the worse, and adjusted for the tests made beside it."""
    p_better: float
    """The same for a change for the better."""
    regressed: bool
    detectable: float | None
    """The smallest change for the worse that this suite finds 80% of the time, if any."""


@dataclass
class Measure:
    """A figure of each row, in the baseline and now."""

    name: str
    higher_is_better: bool = True
    span: float | None = None
    """The length of a score's scale. A rate has none."""
    yes_or_no: bool = False
    before: list[float] = field(default_factory=list)
    after: list[float] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)

    def add(self, before: float | None, after: float | None, group: str) -> None:
        if before is not None and after is not None:
            self.before.append(float(before))
            self.after.append(float(after))
            self.groups.append(group)

    @property
    def gains(self) -> Floats:
        steps: Floats = np.subtract(self.after, self.before)
        return steps if self.higher_is_better else -steps


class Tested(NamedTuple):
    measure: Measure
    answer: Answer
    p_value: float
    p_better: float
    step: Estimate
    level: float
    """A p-value, of this measure by itself, that is enough beside the others."""

    def change(self) -> Change:
        measure, step = self.measure, self.step
        before, after = np.array(measure.before), np.array(measure.after)
        detectable = detectable_rate_drop if measure.yes_or_no else detectable_mean_drop
        return Change(
            name=measure.name,
            is_rate=measure.span is None,
            higher_is_better=measure.higher_is_better,
            rows=len(before),
            before=float(before.mean()),
            after=float(after.mean()),
            low=step.low if math.isfinite(step.low) else None,
            high=step.high if math.isfinite(step.high) else None,
            answer=self.answer,
            p_value=self.p_value,
            p_better=self.p_better,
            regressed=self.answer == "worse",
            detectable=detectable(before, after, measure.groups, self.level),
        )


def tested_together(measures: Sequence[Measure], alpha: float) -> list[Tested]:
    """`alpha` holds for all of them, in each direction. Each must have a row."""
    p_values = joint_p_values([(measure.gains, measure.groups) for measure in measures], alpha)
    # With very few groups, not even a change in every one of them would be significant.
    testable = [0.5 ** len(set(measure.groups)) <= alpha for measure in measures]
    level, found = alpha / max(sum(testable), 1), []
    for measure, enough, worse, better in zip(measures, testable, *p_values, strict=True):
        step = mean_interval(np.subtract(measure.after, measure.before), measure.groups)
        notable = NOTABLE * (1 if measure.span is None else measure.span)
        answer: Answer = "too_few_rows"
        if min(worse, better) <= alpha:
            answer = "worse" if worse <= alpha else "better"
        elif enough and max(-step.low, step.high) <= notable:
            answer = "no_change"
        found.append(Tested(measure, answer, worse, better, step, level))
    return found
