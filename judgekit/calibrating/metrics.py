"""Is this judge any good here? The finding, and the figures and curves behind it."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from judgekit.calibrating.rows import LabelledRow, Predictions, RowArrays, as_number, group_numbers
from judgekit.calibration.figures import (
    Confusion,
    CoveragePoint,
    Curves,
    ErrorRates,
    Finding,
    Metrics,
    ReliabilityBin,
    Status,
    ThresholdPoint,
)
from judgekit.calibration.model import LabelKind
from judgekit.statistics import agreement
from judgekit.statistics.formatting import with_interval
from judgekit.statistics.intervals import Estimate, Flags, rate_interval

_NEAR = 0.02
_FITTED = 1.12
"""Folds share their fitting rows, so their errors are correlated. In simulation, intervals this
much wider cover as often as they should."""
_POINTS = 40


def headline(rows: RowArrays, predictions: Predictions) -> Estimate:
    """The figure that the finding rests on."""
    if rows.kind == "numeric":
        return agreement.rank_correlation(rows.labels, predictions.ranked, rows.groups)
    found = agreement.balanced_accuracy(rows.labels, predictions.side, rows.groups)
    if (wider := widening(rows)) == 1:
        return found
    low, high = (found.value + wider * (end - found.value) for end in (found.low, found.high))
    return replace(found, low=max(low, 0.0), high=min(high, 1.0))


def widening(rows: RowArrays) -> float:
    """No label has a part in an untaught pair's verdict, so its errors are independent."""
    return 1.0 if rows.kind == "pairwise" and not rows.examples else _FITTED


def beats_chance(rows: RowArrays, predictions: Predictions) -> bool:
    """Whether the verdicts that were given are shown to be better than always the same one."""
    if rows.kind == "numeric":
        return headline(rows, predictions).low > 0
    decided = predictions.decided
    both = len(np.unique(rows.labels[decided])) == 2
    return both and headline(rows[decided], predictions[decided]).low > 0.5


def headline_statistic(rows: RowArrays, predictions: Predictions) -> agreement.Statistic:
    """The same figure with no interval, for any subset of the rows."""
    if rows.kind == "numeric":
        scores = predictions.ranked
        return lambda part: agreement.spearman(rows.labels[part], scores[part])
    return lambda part: agreement.balanced_share(rows.labels[part], predictions.side[part])


def metrics(rows: RowArrays, predictions: Predictions) -> Metrics:
    labels, groups = rows.labels, rows.groups
    correlation = agreement.rank_correlation(labels, predictions.ranked, groups)
    if rows.kind == "numeric":
        return Metrics(rank_correlation=correlation)
    bins = _reliability(rows, predictions) if rows.scored.any() else []
    tied, decided = predictions.side == 0.5, predictions.decided
    right = (predictions.side == labels)[decided]
    # A vetoed row fails at every threshold, so it ranks as the worst.
    ranked = np.where(rows.vetoed, -np.inf if rows.higher_is_better else np.inf, predictions.ranked)
    return Metrics(
        ties=rate_interval(tied, groups) if tied.any() else None,
        decided_accuracy=rate_interval(right, groups[decided])
        if tied.any() and decided.any()
        else None,
        accuracy=predictions.spanned(lambda side: rate_interval(side == labels, groups)),
        balanced_accuracy=headline(rows, predictions),
        kappa=predictions.spanned(lambda side: agreement.kappa(labels, side, groups)),
        auc=agreement.auc(labels, ranked, groups),
        rank_correlation=correlation,
        calibration_error=agreement.calibration_error(bins) if bins else None,
    )


def finding(rows: RowArrays, predictions: Predictions, floor: float) -> Finding:
    estimate = headline(rows, predictions)
    figure = _in_words(estimate, floor, rows.kind)
    status: Status
    needed = None
    if estimate.low > floor:
        status, message = "fit", f"The judge is fit. {figure}"
    elif estimate.high < floor:
        status, message = "unfit", f"The judge is unfit. {figure}"
        if not beats_chance(rows, predictions):
            message += " It is not shown to be better than chance."
    else:
        status, needed = "inconclusive", _labels_needed(estimate, floor)
        amount = "At least" if abs(estimate.value - floor) < _NEAR else "About"
        message = f"Too few labels to tell. {figure} {amount} {needed:,} more labels are needed."
    return Finding(
        status=status,
        metric="rank_correlation" if rows.kind == "numeric" else "balanced_accuracy",
        estimate=estimate,
        floor=floor,
        labels_needed=needed,
        message=message + _of_ties(rows, predictions),
    )


def _in_words(estimate: Estimate, floor: float, kind: LabelKind) -> str:
    if kind == "numeric":
        return (
            "Rank correlation with the labels is "
            f"{with_interval(estimate, '.2f')}, and must be shown to exceed {floor:g}."
        )
    classes = "wins of A and of B" if kind == "pairwise" else "good and bad rows"
    return (
        f"Agreement with the labels is {with_interval(estimate, '.0%')}, weighing {classes} "
        f"equally, and must be shown to exceed {floor * 100:g}%."
    )


def _of_ties(rows: RowArrays, predictions: Predictions) -> str:
    tied, decided = predictions.side == 0.5, predictions.decided
    if not tied.any() or not decided.any():
        return ""
    right = np.mean((predictions.side == rows.labels)[decided])
    return (
        f" It ties {tied.mean():.0%} of the pairs, which count as wrong. Where it names a "
        f"winner, it is right in {right:.0%}."
    )


def _labels_needed(estimate: Estimate, floor: float) -> int:
    """Enough for the interval to clear the floor, if the estimate stays where it is."""
    reach = abs((estimate.low if estimate.value > floor else estimate.high) - estimate.value)
    distance = max(abs(estimate.value - floor), _NEAR)
    more = max(estimate.n * ((reach / distance) ** 2 - 1), 1)
    step = 10 if more < 1000 else 100
    return math.ceil(more / step) * step


def side_names(rows: RowArrays) -> dict[float, str]:
    if rows.kind == "pairwise":
        return {1.0: "A", 0.0: "B", 0.5: "TIE"}
    return {float(rows.higher_is_better): "pass", float(not rows.higher_is_better): "fail"}


def confusion(rows: RowArrays, predictions: Predictions) -> Confusion:
    names = side_names(rows)
    columns = {name: predictions.side == side for side, name in names.items()}
    if not rows.scored.all():
        columns["unscored"] = ~rows.scored
    labels = list(names)[:2]
    return Confusion(
        labels=[names[label] for label in labels],
        verdicts=list(columns),
        counts=[[np.sum(said[rows.labels == c]) for said in columns.values()] for c in labels],
    )


def error_rates(rows: RowArrays, predictions: Predictions, critical: Flags) -> ErrorRates:
    violation, clean = rows.violations == 1, rows.violations == 0
    passing = float(rows.higher_is_better)
    failing = 1 - passing

    def share(events: Flags, among: Flags) -> Estimate:
        if not among.any():
            return Estimate(0.0, 0.0, 1.0, 0)
        return rate_interval(events[among], rows.groups[among])

    precision = predictions.spanned(lambda side: share(violation, side == failing))
    return ErrorRates(
        false_fail=predictions.spanned(lambda side: share(side != passing, clean)),
        false_pass=predictions.spanned(lambda side: share(side == passing, violation)),
        recall=predictions.spanned(lambda side: share(side == failing, violation)),
        precision=precision if precision.n else None,
        false_veto=share(rows.vetoed, clean),
        false_critical=share(critical, clean),
    )


def curves(rows: RowArrays, predictions: Predictions) -> Curves:
    if rows.kind == "numeric" or not rows.scored.any():
        return Curves()
    bins = _reliability(rows, predictions)
    return Curves(
        threshold=_threshold_curve(rows, predictions) if rows.kind == "boolean" else (),
        reliability=[ReliabilityBin(probability=stated, observed=seen) for stated, seen in bins],
        coverage=_coverage_curve(rows, predictions),
    )


def _reliability(rows: RowArrays, predictions: Predictions) -> list[tuple[float, Estimate]]:
    scored, chances = rows[rows.scored], predictions.probability[rows.scored]
    return agreement.reliability(scored.labels, chances, scored.groups)


def _threshold_curve(rows: RowArrays, predictions: Predictions) -> list[ThresholdPoint]:
    options = replace(rows, scores=predictions.scores).sweep()
    return [
        ThresholdPoint(
            threshold=options.thresholds[at],
            balanced_accuracy=options.balanced_accuracy[at],
            recall=options.recall[at],
            precision=None if np.isnan(options.precision[at]) else options.precision[at],
            false_fail=options.false_fail[at],
        )
        for at in np.unique(np.linspace(0, len(options.thresholds) - 1, _POINTS).astype(int))
    ]


def _coverage_curve(rows: RowArrays, predictions: Predictions) -> list[CoveragePoint]:
    confidence, agrees = predictions.confidence, predictions.side == rows.labels
    cuts = np.nanquantile(confidence, np.linspace(0, 0.95, _POINTS // 2), method="lower")
    return [
        CoveragePoint(
            confidence=cut,
            coverage=np.mean(confidence >= cut),
            agreement=rate_interval(agrees[confidence >= cut], rows.groups[confidence >= cut]),
        )
        for cut in np.unique(cuts)
    ]


def with_rater_agreement(
    metrics: Metrics, cases: Sequence[LabelledRow], *, nominal: bool
) -> Metrics:
    rated = [case for case in cases if len(case.ratings) > 1]
    if not rated:
        return metrics
    ratings = np.full((len(rated), max(len(case.ratings) for case in rated)), np.nan)
    for row, case in zip(ratings, rated, strict=True):
        row[: len(case.ratings)] = [as_number(rating) for rating in case.ratings]
    groups = group_numbers(rated)
    return metrics.replace(
        rater_agreement=agreement.rater_agreement(ratings, groups),
        rater_alpha=agreement.krippendorff_alpha(ratings, groups, nominal=nominal),
    )
