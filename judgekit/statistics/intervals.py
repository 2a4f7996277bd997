"""Confidence intervals for a rate or a mean, over rows that may come in correlated groups."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy  # It loads `special`, which is slow to import, at its first use.
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indexes = NDArray[np.intp]
Groups = Sequence[Hashable] | NDArray[Any] | None
"""One key a row. Rows with equal keys are not independent; `None` says that all rows are."""

LEVEL = 0.95


@dataclass(frozen=True)
class Estimate:
    """A figure, its confidence interval, and the number of rows behind it."""

    value: float
    low: float
    high: float
    n: int


def rate_interval(outcomes: ArrayLike, groups: Groups = None) -> Estimate:
    """The mean of outcomes from 0 to 1, with a Clopper-Pearson interval.

    Grouped rows count for their effective number (the Korn-Graubard interval).
    Raises `ValueError` when there are no outcomes.
    """
    values = _checked(outcomes)
    if values.min() < 0 or values.max() > 1:
        raise ValueError("A rate's outcomes must lie between 0 and 1.")
    rate = float(values.mean())
    rows = min(len(values), effective_rows(values, group_codes(groups, len(values))))
    return Estimate(rate, *exact_bounds(rate * rows, rows), len(values))


def mean_interval(
    values: ArrayLike, groups: Groups = None, *, bounds: tuple[float, float] | None = None
) -> Estimate:
    """The mean, with a cluster-robust t interval, which is endless for a single group.

    Give a scale's `bounds` where there are any: the interval is then finite, and stays honest
    when nearly every value lies at one end. Raises `ValueError` when there are no values.
    """
    data = _checked(values)
    codes = group_codes(groups, len(data))
    mean, count = float(data.mean()), int(codes.max()) + 1
    if bounds is not None:
        start, span = bounds[0], bounds[1] - bounds[0]
        shares = np.clip((data - start) / span, 0, 1)
        rows = effective_rows(shares, codes)
        low, high = exact_bounds(float(shares.mean()) * rows, rows)
        return Estimate(mean, start + span * low, start + span * high, len(data))
    if count < 2:
        return Estimate(mean, -math.inf, math.inf, len(data))
    margin = t_quantile(count - 1) * math.sqrt(variance_of_mean(data, codes))
    return Estimate(mean, mean - margin, mean + margin, len(data))


def exact_bounds(successes: float, trials: float) -> tuple[float, float]:
    """The two-sided Clopper-Pearson interval. The counts need not be whole."""
    tail, failures = (1 - LEVEL) / 2, trials - successes
    low = scipy.special.betaincinv(successes, failures + 1, tail) if successes > 0 else 0.0
    high = scipy.special.betaincinv(successes + 1, failures, 1 - tail) if failures > 0 else 1.0
    return float(low), float(high)


def effective_rows(shares: Floats, codes: Indexes, level: float = LEVEL) -> float:
    """How many independent yes-or-no outcomes would pin the mean down as well as these do."""
    return effective_trials(float(shares.mean()), variance_of_mean(shares, codes), codes, level)


def effective_trials(
    share: float,
    variance: float,
    codes: Indexes,
    level: float = LEVEL,
    *,
    rows: int | None = None,
    events: float = 1,
) -> float:
    """The size of a binomial sample as precise as any figure from 0 to 1 with this variance.

    A few rare events cannot show their own variance, or whether they come in clumps. So `events`
    more are imagined, each of which takes a whole group with it, and moves the figure by one part
    in `rows` for each row. With no real events, a group then counts as one row.
    """
    sizes = np.bincount(codes)
    if len(sizes) < 2:
        return 1.0
    rows = max(rows or len(codes), 2)
    clump = float(sizes @ sizes) / len(codes)
    grouped = variance * rows**2 + events * clump
    independent = share * (1 - share) * rows**2 / (rows - 1) + 1
    few_groups = (t_quantile(len(codes) - 1, level) / t_quantile(len(sizes) - 1, level)) ** 2
    return rows * independent / grouped * few_groups


def variance_of_mean(values: Floats, codes: Indexes) -> float:
    """The mean's variance, by a jackknife that leaves out one group at a time."""
    sizes = np.bincount(codes)
    if len(sizes) < 2:
        return 0.0
    shifts = np.bincount(codes, values - values.mean()) / (len(values) - sizes)
    return float(shifts @ shifts) * (len(sizes) - 1) / len(sizes)


def group_codes(groups: Groups, rows: int) -> Indexes:
    """Each row's group as a number from 0, in order of first appearance."""
    if groups is None:
        return np.arange(rows)
    if len(groups) != rows:
        raise ValueError(f"There are {rows} rows but {len(groups)} group keys.")
    if isinstance(groups, np.ndarray) and groups.dtype.kind == "i":
        # A dict would take twice the memory.
        _, firsts, codes = np.unique(groups, return_index=True, return_inverse=True)
        return firsts.argsort().argsort()[codes]
    seen: dict[Hashable, int] = {}
    keys = groups.tolist() if isinstance(groups, np.ndarray) else groups
    return np.fromiter((seen.setdefault(key, len(seen)) for key in keys), np.intp, rows)


def t_quantile(freedom: float, level: float = LEVEL) -> float:
    """How many standard errors reach to each side of a two-sided interval."""
    return float(scipy.special.stdtrit(freedom, (1 + level) / 2))


def _checked(values: ArrayLike) -> Floats:
    data = np.asarray(values, dtype=np.float64)
    if data.ndim != 1 or not len(data) or not np.isfinite(data).all():
        raise ValueError("An interval needs a flat list of at least one value, all finite.")
    return data
