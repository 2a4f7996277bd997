"""Where the judge goes wrong: the confusion matrix, error rates and curves."""

from dataclasses import replace

import numpy as np

from judgekit.calibrating.arrays import Predictions, RowArrays
from judgekit.calibrating.fit import threshold_sweep
from judgekit.calibration.decide import Flags
from judgekit.calibration.figures import (
    Confusion,
    CoveragePoint,
    Curves,
    ErrorRates,
    ReliabilityBin,
    ThresholdPoint,
)
from judgekit.statistics.agreement import reliability
from judgekit.statistics.intervals import Estimate, rate_interval

_POINTS = 40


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
    scored = rows.scored
    if rows.kind == "numeric" or not scored.any():
        return Curves()
    bins = reliability(rows.labels[scored], predictions.probability[scored], rows.groups[scored])
    return Curves(
        threshold=_threshold_curve(rows, predictions) if rows.kind == "boolean" else (),
        reliability=[ReliabilityBin(probability=stated, observed=seen) for stated, seen in bins],
        coverage=_coverage_curve(rows, predictions),
    )


def _threshold_curve(rows: RowArrays, predictions: Predictions) -> list[ThresholdPoint]:
    options = threshold_sweep(replace(rows, scores=predictions.scores))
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
