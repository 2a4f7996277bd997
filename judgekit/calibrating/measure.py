"""From a golden set's judged rows to a calibration."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from judgekit.calibrating import details
from judgekit.calibrating.arrays import Predictions, RowArrays
from judgekit.calibrating.bias import position_probe
from judgekit.calibrating.disagreements import disagreements
from judgekit.calibrating.fit import Goals, threshold_sweep
from judgekit.calibrating.fitness import finding, metrics
from judgekit.calibrating.label_checks import check_measurable, label_kind
from judgekit.calibrating.outlook import outlook
from judgekit.calibrating.raters import with_rater_agreement
from judgekit.calibrating.rows import LabelledRow, as_number, shuffled, to_arrays
from judgekit.calibrating.train import SOURCES, Trained, train
from judgekit.calibrating.true_rate import true_rate
from judgekit.calibration.figures import Counts, Metrics
from judgekit.calibration.model import Calibration, LabelKind, Unit
from judgekit.results.model import JudgeInfo, RubricInfo
from judgekit.statistics.agreement import balanced_accuracy
from judgekit.statistics.thresholds import choose_threshold

_AS_WELL = 0.02


@dataclass(frozen=True)
class Subject:
    """What is being calibrated, and against what."""

    rubric: RubricInfo
    judge: JudgeInfo
    golden: str
    unit: Unit = "response"
    results: str | None = None
    """The golden set's path, if it is a results file."""


@dataclass(frozen=True)
class Measured:
    calibration: Calibration
    rows: RowArrays
    predictions: Predictions
    ids: Sequence[str]


def measure(cases: Sequence[LabelledRow], subject: Subject, goals: Goals) -> Measured:
    """Unlabelled cases are taken for the population that the labelled ones were drawn from."""
    labelled = shuffled([case for case in cases if case.label is not None])
    kind, higher = label_kind(labelled), subject.rubric.higher_is_better
    given, fair = _usable(labelled)
    usable = _two_sided(given) if kind == "pairwise" else given
    scale = subject.rubric.scale if kind != "pairwise" else None
    rows = to_arrays(usable, kind, higher, scale or (0.0, 1.0), teach=goals.teach)
    check_measurable(rows, goals)
    trained = train(rows, goals, fair=fair)
    rows, predictions = trained.rows, trained.predictions
    critical = np.array([case.critical for case in usable])
    if trained.rule.head:
        critical &= predictions.side != higher  # A taught pass overrules the judge's.
    found = _metrics(rows, predictions, usable)
    drawn = [case for case in labelled if case.fair]
    others = [case for case in cases if case.label is None or not case.fair]
    position = position_probe(labelled)
    calibration = Calibration(
        rubric=subject.rubric,
        judge=subject.judge,
        golden=subject.golden,
        unit=subject.unit,
        criteria=(subject.rubric.criterion,),
        labels=kind,
        rule=trained.rule,
        promise=trained.promise,
        teaching=trained.teaching,
        outlook=outlook(trained, goals, subject.results if others else None, len(drawn) * fair)
        if rows.scored.any()
        else None,
        finding=finding(rows, predictions, goals.floor),
        counts=Counts(
            rows=len(rows),
            groups=len(np.unique(rows.groups)),
            unscored=np.sum(~rows.scored),
            unlabelled=len(cases) - len(labelled),
            tied=sum(case.label == "TIE" for case in labelled),
            flagged=len(labelled) - len(drawn),
        ),
        metrics=with_rater_agreement(found, labelled, nominal=kind != "numeric"),
        confusion=None if kind == "numeric" else details.confusion(rows, predictions),
        errors=details.error_rates(rows, predictions, critical) if kind == "boolean" else None,
        curves=details.curves(rows, predictions),
        disagreements=disagreements(rows, predictions, given),
        true_rate=true_rate(drawn, others, kind, higher)
        if _can_correct(drawn, others, kind)
        else None,
        audit=[position] if position else [],
    )
    notes = (
        *_row_notes(calibration, usable, fair),
        *_rule_notes(calibration, rows, trained, goals),
    )
    return Measured(calibration.replace(notes=notes), rows, predictions, [c.id for c in usable])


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
    return len(drawn) > 1 and varied and any(case.score is not None for case in others)


def _metrics(rows: RowArrays, predictions: Predictions, cases: Sequence[LabelledRow]) -> Metrics:
    found = metrics(rows, predictions)
    own = np.array([case.side for case in cases], dtype=float)
    if rows.kind == "numeric" or np.isnan(own).all():
        return found
    before = balanced_accuracy(rows.labels, own, rows.groups)
    return found.replace(uncalibrated_balanced_accuracy=before)


def _row_notes(calibration: Calibration, cases: Sequence[LabelledRow], fair: bool) -> Iterator[str]:
    counts = calibration.counts
    if counts.unscored:
        effect = "rank in the middle" if calibration.labels == "numeric" else "count as wrong"
        reasons = Counter(case.reason for case in cases if case.score is None)
        why = ", ".join(f"{reason} {count}" for reason, count in reasons.most_common())
        yield f"Unscored rows {effect}: {counts.unscored} of {counts.rows} ({why})."
    if counts.tied:
        yield f"Ties, and even splits of the raters, are left out of agreement: {counts.tied}."
    if counts.flagged and fair:
        yield f"Labels of flagged rows are no fair sample, and are kept apart: {counts.flagged}."
    if not fair:
        yield (
            f"{counts.flagged} of the labels are of flagged rows, which are no fair sample, so "
            "the figures may not hold for the run. Label a random draw in `judgekit review`."
        )
    if calibration.true_rate:
        yield "The true rate holds only if the labelled rows were drawn at random from all rows."


def _rule_notes(
    calibration: Calibration, rows: RowArrays, trained: Trained, goals: Goals
) -> Iterator[str]:
    correlation = calibration.metrics.rank_correlation
    if correlation and correlation.high < 0:
        yield (
            "Scores fall as labels rise. Check the labels' direction: true, or a high number, "
            "means that the score should be high (persona kept, trait present)."
        )
    if calibration.errors and calibration.errors.false_veto.low > 1 - goals.floor:
        yield (
            "The rubric's vetoes fail many clean rows, and no threshold can undo that. "
            "--teach overrules those that only the judge's opinion raised."
        )
    if teaching := calibration.teaching:
        chance = 0 if rows.kind == "numeric" else 0.5
        for name, alone in teaching.shortcuts.items():
            if alone.low > chance and alone.value >= teaching.untaught.value - _AS_WELL:
                yield (
                    f"With no judge, {SOURCES[name]} does as well as the untaught judge "
                    f"({alone.value:.2f} against {teaching.untaught.value:.2f}). The labels may "
                    "reward a shortcut, which a model that is trained on these scores would find."
                )
    if (goals.min_precision or goals.min_recall) and rows.scored.any():
        options = threshold_sweep(replace(rows, scores=trained.predictions.scores))
        _, met = choose_threshold(
            options, min_precision=goals.min_precision, min_recall=goals.min_recall
        )
        if not met:
            yield "No threshold meets the stated precision or recall. The best balanced is used."
