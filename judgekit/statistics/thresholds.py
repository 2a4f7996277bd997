"""Where to cut a score, and how likely a true label is at each score."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtri

from judgekit.statistics.agreement import ranks
from judgekit.statistics.intervals import Flags, Floats
from judgekit.statistics.regression import fit_logistic

_KNOTS = 41


@dataclass(frozen=True)
class Sweep:
    """What each possible threshold does to finding violations. Thresholds rise."""

    thresholds: Floats
    recall: Floats
    precision: Floats
    """NaN where nothing is failed."""
    false_fail: Floats

    @property
    def balanced_accuracy(self) -> Floats:
        return (self.recall + 1 - self.false_fail) / 2


def sweep(violations: Floats, scores: Floats, vetoed: Flags, *, high_fails: bool) -> Sweep:
    """Try a threshold in every gap between scores, and past each end. Vetoed rows always fail."""
    free = ~vetoed
    values = np.unique(scores[free] if free.any() else scores)
    step = (values[-1] - values[0]) / len(values) or 1.0
    middles = np.maximum((values[:-1] + values[1:]) / 2, np.nextafter(values[:-1], np.inf))
    # Vetoed rows beyond the others show how wide the last gap is. Without them the threshold would
    # hug the worst good row whenever vetoes catch every violation.
    lowest, highest = values[0] - step / 2, values[-1] + step / 2
    if high_fails and (beyond := scores[scores > highest]).size:
        highest = (values[-1] + beyond.min()) / 2
    if not high_fails and (beyond := scores[scores < lowest]).size:
        lowest = (values[0] + beyond.max()) / 2
    thresholds = np.concatenate([[lowest], middles, [highest]])

    def failed(kind: int) -> Floats:
        ordered = np.sort(scores[free & (violations == kind)])
        below = np.searchsorted(ordered, thresholds)
        forced = np.count_nonzero(vetoed & (violations == kind))
        return np.asarray((len(ordered) - below if high_fails else below) + forced, dtype=float)

    caught, false_alarms, total = failed(1), failed(0), violations.sum()
    with np.errstate(invalid="ignore"):
        precision = caught / (caught + false_alarms)
    clean = len(violations) - total
    return Sweep(thresholds, caught / max(total, 1), precision, false_alarms / max(clean, 1))


def choose_threshold(
    options: Sweep, min_precision: float | None = None, min_recall: float | None = None
) -> tuple[float, bool]:
    """The threshold, and whether it meets the goals. If none does, it is the best balanced one.

    A stated precision is met with the most recall, and a stated recall with the fewest false fails.
    """
    allowed = options.recall >= (min_recall or 0)
    if min_precision:
        allowed &= options.precision >= min_precision
    met, merits = bool(allowed.any()), [options.balanced_accuracy]
    if not met:
        allowed = ~allowed
    elif min_precision:
        merits.insert(0, options.recall)
    elif min_recall:
        merits.insert(0, -options.false_fail)
    for merit in merits:
        allowed &= merit >= merit[allowed].max() - 1e-12
    best = options.thresholds[allowed]
    return float(best[len(best) // 2]), met


def probability_curve(labels: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """Rising points of score and probability, by Platt scaling of the scores' normal ranks.

    Ranks make it work on any scale, and for a judge whose scores crowd at one end.
    """
    knots = _knots(scores)
    slope, intercept = fit_logistic(_normal_ranks(scores, scores), platt_targets(labels))
    return knots, expit(slope * _normal_ranks(knots, scores) + intercept)


def mirrored_curve(labels: Floats, p_a: Floats) -> tuple[Floats, Floats]:
    """The upper half of a curve that treats A and B alike, and so passes through (0.5, 0.5)."""
    leans = np.round(p_a - 0.5, 12)
    both = np.concatenate([leans, -leans])
    knots = np.union1d([0.0], _knots(np.abs(leans)))
    targets = platt_targets(labels, mirrored=True)
    slope, _ = fit_logistic(_normal_ranks(leans, both), targets, intercept=False)
    return 0.5 + knots, expit(slope * _normal_ranks(knots, both))


def platt_targets(labels: Floats, *, mirrored: bool = False) -> Floats:
    """Labels drawn in from 0 and 1, so that a few perfect rows do not buy certainty."""
    true = len(labels) / 2 if mirrored else labels.sum()
    return np.where(labels == 1, (true + 1) / (true + 2), 1 / (len(labels) - true + 2))


def _knots(scores: Floats) -> Floats:
    values = np.unique(scores)
    if len(values) <= _KNOTS:
        return values
    return np.unique(np.quantile(scores, np.linspace(0, 1, _KNOTS), method="nearest"))


def _normal_ranks(values: Floats, among: Floats) -> Floats:
    normal: Floats = ndtri(ranks(values, among) / (len(among) + 1))
    return normal
