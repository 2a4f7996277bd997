"""What a reader of a calibration should be warned of."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from judgekit.calibrating.fit import SOURCES, Fitted
from judgekit.calibrating.options import Goals
from judgekit.calibrating.rows import (
    LabelledRow,
)
from judgekit.calibration.model import Calibration
from judgekit.results.model import JudgeInfo
from judgekit.samples.fields import listed

_AS_WELL = 0.02


def machine_labelled(entries: Iterable[LabelledRow], judge: JudgeInfo) -> Iterator[str]:
    """Notes on the labels that an export took from a judge, which cannot show that it is right."""
    by_judge: defaultdict[str, list[str]] = defaultdict(list)
    for entry in entries:
        if entry.label is not None and entry.sample.extra.get("labelled_by") == "judge":
            by_judge[str(entry.sample.extra.get("labeller"))].append(entry.id)
    for model, ids in by_judge.items():
        rows = f"{len(ids):,} ({listed(ids)})"
        if model in (judge.model, judge.name):
            yield (
                f"Rows that this judge labelled itself: {rows}. Its agreement with them proves "
                "nothing. Have people label them, or export with --people-only."
            )
        else:
            yield f"Rows that the judge {model} labelled, and no person: {rows}."


def row_notes(calibration: Calibration, cases: Sequence[LabelledRow], fair: bool) -> Iterator[str]:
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


def rule_notes(calibration: Calibration, fitted: Fitted, goals: Goals) -> Iterator[str]:
    rows, correlation = fitted.rows, calibration.metrics.rank_correlation
    if correlation and correlation.high < 0:
        yield (
            "Scores fall as labels rise. Check the labels' direction: true, or a high number, "
            "means that the score should be high (rules kept, trait present)."
        )
    errors = None if rows.answers else calibration.errors
    if errors and errors.false_veto.low > 1 - goals.floor:
        yield (
            "The rubric fails many clean rows whatever their score, and no threshold can undo "
            "that. --teach overrules it where the cause was only the judge's opinion."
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
    if goals.trades_errors and rows.scored.any():
        _, met = replace(rows, scores=fitted.predictions.scores).threshold(goals)
        if not met:
            yield "No threshold meets the stated precision or recall. The best balanced is used."
