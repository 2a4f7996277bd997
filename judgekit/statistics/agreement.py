"""How well verdicts and scores agree with labels, each with an interval over grouped rows.

Labels are 1 or 0 unless said otherwise. A verdict of any other value matches no label.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from judgekit.statistics.intervals import (
    Estimate,
    Floats,
    Indexes,
    effective_trials,
    exact_bounds,
    group_codes,
    rate_interval,
    t_quantile,
)

Statistic = Callable[[Indexes], float]
"""A figure computed from the rows with these indexes."""

_BLOCKS = 50
_BINS = 5


def balanced_share(labels: Floats, verdicts: Floats) -> float:
    """The mean of the two classes' accuracies, or the one's if there is only one."""
    return float(np.mean([(verdicts[labels == c] == c).mean() for c in np.unique(labels)]))


def balanced_accuracy(labels: Floats, verdicts: Floats, codes: Indexes) -> Estimate:
    """Joins the two classes' exact intervals by MOVER."""
    rates, pulls = [], []
    for label in (0, 1):
        rows, right = labels == label, verdicts == label
        rates.append(rate_interval(right[rows], codes[rows]))
        pulls.append(np.bincount(codes, rows * (right - rates[-1].value)).astype(float))
    # The classes' errors are correlated where a group holds rows of both.
    shared = max(0.0, cosine(*pulls))

    def reach(first: float, second: float) -> float:
        return math.sqrt(first**2 + second**2 + 2 * shared * first * second) / 2

    value = (rates[0].value + rates[1].value) / 2
    low = value - reach(*(rate.value - rate.low for rate in rates))
    high = value + reach(*(rate.high - rate.value for rate in rates))
    return Estimate(value, low, high, len(labels))


def kappa(labels: Floats, verdicts: Floats, codes: Indexes) -> Estimate:
    """Cohen's kappa."""

    def statistic(rows: Indexes) -> float:
        truth, said = labels[rows], verdicts[rows]
        chance = sum(np.mean(truth == c) * np.mean(said == c) for c in (0, 1))
        return float((np.mean(truth == said) - chance) / (1 - chance)) if chance < 1 else 0.0

    return _bounded(statistic, codes, 2 * _rarer(labels), lowest=-1)


def auc(labels: Floats, scores: Floats, codes: Indexes) -> Estimate:
    """The chance that a true row outscores a false one, with a tie as half."""
    levels = np.unique(scores, return_inverse=True)[1]

    def statistic(rows: Indexes) -> float:
        true = np.bincount(levels[rows], labels[rows])
        false = np.bincount(levels[rows], 1 - labels[rows])
        pairs = true.sum() * false.sum()
        return float(true @ (false.cumsum() - false / 2) / pairs) if pairs else 0.5

    return _bounded(statistic, codes, 2 * _rarer(labels), lowest=0)


def ranks(values: Floats, among: Floats | None = None) -> Floats:
    """From 1, and shared by ties. One that is not `among` the others falls between two ranks."""
    ordered = np.sort(values if among is None else among)
    below, reached = (np.searchsorted(ordered, values, side) for side in ("left", "right"))
    return np.asarray((below + reached + 1) / 2)


def spearman(labels: Floats, scores: Floats) -> float:
    """Zero where either side is constant."""
    middle = (len(labels) + 1) / 2
    return cosine(ranks(labels) - middle, ranks(scores) - middle)


def rank_correlation(labels: Floats, scores: Floats, codes: Indexes) -> Estimate:
    """Spearman's correlation for labels of any value, with an interval on Fisher's scale."""
    n, value = len(labels), spearman(labels, scores)
    if n < 5:
        return Estimate(value, -1.0, 1.0, n)

    def statistic(rows: Indexes) -> float:
        return math.atanh(np.clip(spearman(labels[rows], scores[rows]), 1 / n - 1, 1 - 1 / n))

    centre = statistic(np.arange(n))
    variance = max(jackknife_variance(statistic, codes), 1 / (n - 3))
    margin = _quantile(codes) * math.sqrt(variance)
    low, high = math.tanh(centre - margin), math.tanh(centre + margin)
    return Estimate(value, min(low, value), max(high, value), n)


def reliability(labels: Floats, chances: Floats, codes: Indexes) -> list[tuple[float, Estimate]]:
    """In bins of about equal size, the mean stated probability and the share of true labels."""
    bins = ((ranks(chances) - 0.5) * _BINS // len(chances)).astype(int)
    return [
        (float(chances[bins == b].mean()), rate_interval(labels[bins == b], codes[bins == b]))
        for b in np.unique(bins)
    ]


def calibration_error(bins: list[tuple[float, Estimate]]) -> Estimate:
    """The mean gap between stated and observed probability, over the bins of `reliability`.

    Noise alone opens gaps, so resampling would never reach zero. The true figure lies within the
    mean size of the bins' noise, and the interval reaches to that size's 95th percentile.
    """
    rows = sum(seen.n for _, seen in bins)
    value = sum(abs(stated - seen.value) * seen.n for stated, seen in bins) / rows
    noise = np.array([(seen.high - seen.low) * seen.n for _, seen in bins])
    noise /= 2 * ndtri(0.975) * rows
    mean, variance = math.sqrt(2 / math.pi) * noise.sum(), (1 - 2 / math.pi) * (noise @ noise)
    margin = float(mean + ndtri(0.95) * math.sqrt(variance))
    return Estimate(value, max(0.0, value - margin), min(1.0, value + margin), rows)


def rater_agreement(ratings: Floats, codes: Indexes) -> Estimate:
    """How often two raters of a row agree. Each row has two or more ratings, padded with NaN."""
    raters = (~np.isnan(ratings)).sum(axis=1)
    matches = (ratings[:, :, None] == ratings[:, None, :]).sum(axis=(1, 2)) - raters
    return rate_interval(matches / (raters * (raters - 1)), codes)


def krippendorff_alpha(ratings: Floats, codes: Indexes, *, nominal: bool) -> Estimate:
    """Ratings are as for `rater_agreement`. Unless nominal, a disagreement is a squared gap."""
    given = ~np.isnan(ratings)
    # As one-hot points, all different categories are equally far apart.
    points = ratings[..., None] == np.unique(ratings[given]) if nominal else ratings[..., None]
    points = np.nan_to_num(points.astype(float))
    raters, sums, squares = given.sum(axis=1), points.sum(axis=1), (points**2).sum(axis=(1, 2))
    within = (raters * squares - (sums**2).sum(axis=1)) / (raters - 1)

    def statistic(rows: Indexes) -> float:
        total, pooled = raters[rows].sum(), sums[rows].sum(axis=0)
        between = (total * squares[rows].sum() - pooled @ pooled) / (total - 1)
        return float(1 - within[rows].sum() / between) if between > 1e-9 else 0.0

    return _bounded(statistic, codes, len(ratings), lowest=-1)


def difference(first: Statistic, second: Statistic, codes: Indexes) -> Estimate:
    """How far one figure exceeds another on the same rows. Both lie from -1 to 1."""
    everything = np.arange(len(codes))
    value = first(everything) - second(everything)
    variance = jackknife_variance(lambda rows: first(rows) - second(rows), codes)
    margin = _quantile(codes) * math.sqrt(variance + 2 / len(codes) ** 2)
    return Estimate(value, value - margin, value + margin, len(codes))


def jackknife_variance(statistic: Statistic, codes: Indexes) -> float:
    """Leaves out whole groups, in few enough blocks that the cost stays linear."""
    blocks = np.unique(codes, return_inverse=True)[1] % _BLOCKS
    count = int(blocks.max()) + 1
    if count < 2:
        return 1.0
    without = [statistic(np.flatnonzero(blocks != block)) for block in range(count)]
    return float(np.var(without)) * (count - 1)


def cosine(first: Floats, second: Floats) -> float:
    lengths = math.sqrt((first @ first) * (second @ second))
    return float(np.clip(first @ second / lengths, -1, 1)) if lengths else 0.0


def _bounded(statistic: Statistic, codes: Indexes, rows: int, *, lowest: float) -> Estimate:
    """An interval for a figure from `lowest` to 1, which keeps its width at a perfect score."""
    value, span = statistic(np.arange(len(codes))), 1 - lowest
    share = float(np.clip((value - lowest) / span, 0, 1))
    variance = jackknife_variance(statistic, codes) / span**2
    trials = effective_trials(share, variance, group_codes(codes, len(codes)), rows=rows)
    low, high = exact_bounds(share * trials, trials)
    return Estimate(value, min(value, lowest + span * low), lowest + span * high, len(codes))


def _rarer(labels: Floats) -> int:
    return int(min(labels.sum(), len(labels) - labels.sum()))


def _quantile(codes: Indexes) -> float:
    return t_quantile(np.clip(len(np.unique(codes)), 2, _BLOCKS) - 1)
