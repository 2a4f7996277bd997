"""Tests of a recent window against a reference, safe to repeat at every look.

Repeated looks leave each test a level near 0.00001. Normal approximations are far off that deep in
the tail of a rare failure or a skewed score, so these tests do not use them.
"""

import math

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import ndtri
from scipy.stats import hypergeom

from judgekit.statistics.intervals import Floats, Indexes

# A sharp drop shows in the last period, and a mild one only over several.
_WINDOWS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)


def window_lengths(periods: int, *, has_baseline: bool) -> list[int]:
    """How many of the last periods to test together. Without a baseline, half stay as reference."""
    if has_baseline:
        return [*(length for length in _WINDOWS if length < periods), periods]
    return [length for length in _WINDOWS if length <= periods // 2]


def rise_p_value(
    values: Floats, groups: Indexes, split: int, *, yes_or_no: bool, level: float = 0.05
) -> float:
    """One-sided test that `values[split:]` run higher than `values[:split]`.

    Yes-or-no values get Fisher's exact test, and others a Chernoff bound on the permutation test.
    Rows that share a group count for less, by the design effect. A rise that falls short of `level`
    by more than a standard error gets 1, with no exact test.
    """
    reference, recent = values[:split], values[split:]
    if not len(reference) or not len(recent):
        return 1.0
    rise, spread = float(recent.mean() - reference.mean()), float(values.std())

    def hopeless(before: float, after: float) -> bool:
        needed = max(-float(ndtri(level)) - 1, 0)
        return rise <= needed * spread * math.sqrt(1 / before + 1 / after) + 1e-12

    if hopeless(len(reference), len(recent)):
        return 1.0
    likeness = _correlation_within_groups(values, groups)
    before, after = (_effective(side, likeness) for side in (groups[:split], groups[split:]))
    if hopeless(before, after):
        return 1.0
    if yes_or_no:
        return _fisher(float(reference.mean()), before, float(recent.mean()), after)
    return _chernoff(values, rise, before, after)


def _correlation_within_groups(values: Floats, groups: Indexes) -> float:
    sizes, residuals = np.bincount(groups), values - values.mean()
    pairs = float(sizes @ (sizes - 1))
    if not pairs:
        return 0.0
    totals = np.bincount(groups, residuals)
    return float(np.clip((totals @ totals - residuals @ residuals) / pairs / values.var(), 0, 1))


def _effective(groups: Indexes, likeness: float) -> float:
    """Kish's effective number of rows."""
    sizes = np.bincount(groups)
    return len(groups) / (1 + (float(sizes @ sizes) / len(groups) - 1) * likeness)


def _fisher(old_rate: float, old_rows: float, new_rate: float, new_rows: float) -> float:
    # Effective counts are not whole, and are rounded against finding a rise.
    before, after = round(old_rows), round(new_rows)
    old, new = math.ceil(old_rate * before - 1e-9), math.floor(new_rate * after + 1e-9)
    return float(hypergeom.sf(new - 1, before + after, old + new, after))


def _chernoff(values: Floats, rise: float, before: float, after: float) -> float:
    """Drawing with replacement bounds drawing without (Hoeffding 1963, theorem 4)."""
    spread = float(values.std())
    # The bound is tighter for the smaller side, which for the reference is a fall.
    standard = (values - values.mean()) / spread * (1 if after <= before else -1)
    excess = rise / spread * max(before, after) / (before + after)
    top = standard.max()  # Taken out of the exponent, which would overflow.
    best = minimize_scalar(
        lambda tilt: math.log(np.exp(tilt * (standard - top)).mean()) + tilt * (top - excess),
        bounds=(0, 50),
        options={"xatol": 1e-3},
    )
    return min(1.0, math.exp(min(before, after) * best.fun))
