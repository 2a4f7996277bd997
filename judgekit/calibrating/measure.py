"""From a golden set's judged rows to a calibration."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from judgekit.calibrating.audit import position_probe
from judgekit.calibrating.checks import check_measurable, label_kind
from judgekit.calibrating.criteria import LEAST_LABELS, agreement_by_criterion
from judgekit.calibrating.disagreements import disagreements
from judgekit.calibrating.fit import Fitted, forecast, train
from judgekit.calibrating.golden import Golden
from judgekit.calibrating.metrics import (
    confusion,
    curves,
    error_rates,
    finding,
    metrics,
    with_rater_agreement,
)
from judgekit.calibrating.notes import machine_labelled, row_notes, rule_notes
from judgekit.calibrating.opinions import Opinions
from judgekit.calibrating.options import Goals
from judgekit.calibrating.rows import (
    LabelledRow,
    Predictions,
    RowArrays,
    as_number,
    group_numbers,
    shuffled,
    to_arrays,
)
from judgekit.calibration.figures import Counts, Finding, Metrics, TrueRate
from judgekit.calibration.model import Calibration, LabelKind, Rule
from judgekit.statistics.agreement import balanced_accuracy
from judgekit.statistics.corrected import corrected_rate
from judgekit.statistics.intervals import Estimate, Floats, rate_interval


def measure(opinions: Opinions, golden: Golden, goals: Goals) -> tuple[Calibration, Fitted]:
    """Unlabelled cases are taken for the population that the labelled ones were drawn from."""
    cases = opinions.cases
    labelled = shuffled([case for case in cases if case.label is not None])
    kind, higher = label_kind(labelled), opinions.rubric.higher_is_better
    given, fair = _usable(labelled)
    usable = _two_sided(given) if kind == "pairwise" else given
    scale = opinions.rubric.scale if kind != "pairwise" else None
    rows = to_arrays(usable, kind, higher, scale or (0.0, 1.0))
    check_measurable(rows, goals)
    fitted = train(rows, goals, fair=fair)
    rows, predictions = fitted.rows, fitted.predictions
    # A critical failure is a veto, and goes with one that a head has overruled.
    critical = np.array([case.critical for case in usable]) & (rows.vetoed | ~rows.scored)
    found = _metrics(rows, predictions, usable)
    drawn = [case for case in labelled if case.fair]
    others = [case for case in cases if case.label is None or not case.fair]
    groups = zip(usable, rows.groups.tolist(), strict=True)
    unseen = {case.group: fitted.unseen[n] for case, n in groups if n in fitted.unseen}
    by_criterion, too_few = agreement_by_criterion(labelled, unseen, fitted.rule)
    calibration = unmeasured(opinions, golden, kind, goals).replace(
        rule=fitted.rule,
        promise=fitted.promise,
        teaching=fitted.teaching,
        outlook=forecast(fitted, goals, golden.results if others else None, len(drawn) * fair)
        if rows.scored.any()
        else None,
        finding=_against_none(finding(rows, predictions, goals.floor), found, goals),
        counts=Counts(
            rows=len(rows),
            groups=len(np.unique(rows.groups)),
            unscored=np.sum(~rows.scored),
            unlabelled=len(cases) - len(labelled),
            tied=sum(case.label == "TIE" for case in labelled),
            flagged=len(labelled) - len(drawn),
            reviewed=sum(case.reviewed for case in usable),
        ),
        metrics=with_rater_agreement(found, labelled, nominal=kind != "numeric"),
        confusion=None if kind == "numeric" else confusion(rows, predictions),
        errors=error_rates(rows, predictions, critical) if kind == "boolean" else None,
        curves=curves(rows, predictions),
        disagreements=tuple(disagreements(rows, predictions, given)),
        true_rate=true_rate(drawn, others, kind, higher)
        if _can_correct(drawn, others, kind)
        else None,
        by_criterion=tuple(by_criterion),
    )
    notes = (
        *calibration.notes,
        *machine_labelled(golden.entries, opinions.judge),
        *row_notes(calibration, usable, fair),
        *rule_notes(calibration, fitted, goals),
    )
    if too_few:
        notes += (f"Criteria with under {LEAST_LABELS} labels have no figure: {too_few:,}.",)
    return calibration.replace(notes=notes), fitted


def unmeasured(opinions: Opinions, golden: Golden, kind: LabelKind, goals: Goals) -> Calibration:
    """What is known with no label. It changes no verdict."""
    cases = [case for case in opinions.cases if case.label is not None] or opinions.cases
    position = position_probe(shuffled(cases))
    return Calibration(
        rubric=opinions.rubric,
        judge=opinions.judge,
        golden=golden.name,
        unit=opinions.unit,
        criteria=opinions.criteria,
        personas=opinions.personas,
        profiles=opinions.profiles,
        usage=opinions.usage,
        labels=kind,
        rule=Rule(),
        finding=Finding(
            status="inconclusive",
            metric="balanced_accuracy",
            estimate=Estimate(0.5, 0.0, 1.0, 0),
            floor=goals.floor,
            message="No row has a label. The audit alone cannot say whether the judge is fit.",
        ),
        counts=Counts(rows=0, groups=0, unlabelled=len(golden.entries)),
        metrics=Metrics(),
        audit=[position] if position else [],
        notes=(*golden.notes, *opinions.notes),
    )


def _against_none(found: Finding, figures: Metrics, goals: Goals) -> Finding:
    """A calibration that does worse than the rubric's own pass mark says so before all else."""
    own, fitted = figures.uncalibrated_balanced_accuracy, found.estimate.value
    if own is None or round(fitted, 2) >= round(own.value, 2):
        return found
    advice = (
        "That is the price of the precision or recall that was asked for."
        if goals.trades_errors
        else "Score without it, or label more rows."
    )
    return found.replace(
        message=f"This calibration does worse than none. Agreement is {own.value:.0%} "
        f"without it, and {fitted:.0%} with it. {advice} {found.message}"
    )


def _usable(labelled: Sequence[LabelledRow]) -> tuple[list[LabelledRow], bool]:
    """The rows to measure on, and whether they are a fair sample. Flagged ones come last."""
    untied = [case for case in labelled if case.label != "TIE"]
    fair = [case for case in untied if case.fair]
    if len(fair) == len(untied) or len({case.label for case in fair}) > 1:
        return fair, True
    return untied, False


def _two_sided(cases: list[LabelledRow]) -> list[LabelledRow]:
    """Preference data always lists the better response first, so swap every second pair.

    That changes nothing for a judge that was asked in both orders, and is wrong for any other.
    """
    scored = [case for case in cases if case.score is not None]
    if len({case.label for case in cases}) > 1 or not all(case.orders for case in scored):
        return cases
    return [case.swapped() if row % 2 else case for row, case in enumerate(cases)]


def _can_correct(
    drawn: Sequence[LabelledRow], others: Sequence[LabelledRow], kind: LabelKind
) -> bool:
    varied = kind != "numeric" or len({as_number(case.label) for case in drawn}) > 1
    whole = not any(case.partial for case in drawn)
    return len(drawn) > 1 and varied and whole and any(case.score is not None for case in others)


def _metrics(rows: RowArrays, predictions: Predictions, cases: Sequence[LabelledRow]) -> Metrics:
    found = metrics(rows, predictions)
    own = np.array([case.side for case in cases], dtype=float)
    if rows.kind == "numeric" or np.isnan(own).all():
        return found
    before = balanced_accuracy(rows.labels, own, rows.groups)
    return found.replace(uncalibrated_balanced_accuracy=before)


def true_rate(
    labelled: Sequence[LabelledRow],
    others: Sequence[LabelledRow],
    kind: LabelKind,
    higher_is_better: bool,
) -> TrueRate:
    """Uses the judge's own verdicts, or else its scores, since neither was fitted to the labels."""
    cases, n = [*labelled, *others], len(labelled)
    labels = np.array([as_number(case.label) for case in labelled])
    judged = _judged(cases, kind)
    low, span = 0.0, 1.0
    if kind == "numeric":
        low, span = float(labels.min()), float(np.ptp(labels))
    if kind == "boolean" and not higher_is_better:
        labels, judged = 1 - labels, 1 - judged
    # An unscored row has not passed, and has favoured neither side.
    judged = np.nan_to_num(judged, nan=0 if kind == "boolean" else 0.5)
    shares, groups = (labels - low) / span, group_numbers(cases)

    def scaled(share: Estimate) -> Estimate:
        ends = {name: low + span * getattr(share, name) for name in ("value", "low", "high")}
        return replace(share, **ends)

    return TrueRate(
        measure={"boolean": "pass_rate", "pairwise": "win_rate", "numeric": "mean_label"}[kind],
        corrected=scaled(corrected_rate(shares, judged[:n], judged[n:], groups)),
        judge_only=low + span * judged.mean(),
        labels_only=scaled(rate_interval(shares, groups[:n])),
        judged_rows=len(cases),
    )


def _judged(cases: Sequence[LabelledRow], kind: LabelKind) -> Floats:
    sides = np.array([case.side for case in cases], dtype=float)
    scores = np.array([case.score for case in cases], dtype=float)
    if kind != "numeric" and not np.isnan(sides[~np.isnan(scores)]).any():
        return sides
    low, high = np.nanmin(scores), np.nanmax(scores)
    return scores if low >= 0 and high <= 1 else (scores - low) / (high - low or 1)
