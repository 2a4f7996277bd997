"""From a golden set's judged rows to a calibration."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from judgekit.calibrating.audit import position_probe
from judgekit.calibrating.checks import check_measurable, label_kind
from judgekit.calibrating.criteria import LEAST_LABELS, agreement_by_criterion
from judgekit.calibrating.fit import SOURCES, Fitted, forecast, train
from judgekit.calibrating.golden import Golden
from judgekit.calibrating.metrics import (
    confusion,
    curves,
    error_rates,
    finding,
    metrics,
    side_names,
    with_rater_agreement,
)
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
from judgekit.calibration.figures import Counts, Disagreement, Finding, Metrics, TrueRate
from judgekit.calibration.model import Calibration, LabelKind, Rule
from judgekit.results.labels import row_variables
from judgekit.results.model import JudgeInfo, Result
from judgekit.samples.fields import listed
from judgekit.samples.model import Sample
from judgekit.statistics.agreement import balanced_accuracy, ranks
from judgekit.statistics.corrected import corrected_rate
from judgekit.statistics.intervals import Estimate, Floats, rate_interval

_AS_WELL = 0.02
_LONGEST = 600
_FAR = 0.25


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
        *_machine_labelled(golden.entries, opinions.judge),
        *_row_notes(calibration, usable, fair),
        *_rule_notes(calibration, fitted, goals),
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


def _machine_labelled(entries: Iterable[LabelledRow], judge: JudgeInfo) -> Iterator[str]:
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


def _rule_notes(calibration: Calibration, fitted: Fitted, goals: Goals) -> Iterator[str]:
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


def disagreements(
    rows: RowArrays, predictions: Predictions, cases: Sequence[LabelledRow]
) -> list[Disagreement]:
    """The most confident first. For numeric labels, rows ranked a quarter of the set away or more.

    `cases` are as the golden set has them, although `rows` may have some pairs swapped.
    """
    if rows.kind == "numeric":
        distance = np.abs(ranks(rows.labels) - ranks(predictions.ranked))
        badness = distance * rows.scored * (distance >= _FAR * len(rows))
    else:
        badness = np.nan_to_num(predictions.confidence) * (predictions.side != rows.labels)
    found = []
    for at in np.argsort(-badness, kind="stable")[: np.count_nonzero(badness)]:
        case, side, score = cases[at], predictions.side[at], predictions.scores[at]
        if as_number(case.label) != rows.labels[at]:
            side, score = 1 - side, 1 - score
        least = min(case.answers, key=lambda each: (not each.vetoes, each.own.kept), default=None)
        turn = case.turns[least.turn] if least and case.turns else _deciding_turn(case)
        if least and least.vetoes:
            score = 0.0
        elif turn and turn.vetoed and turn.score is not None and not least:
            score = turn.score  # The fitted score is that of the worst turn with no veto.
        quoted = (turn.sample.response or "",) if turn else case.responses
        found.append(
            Disagreement(
                id=case.id,
                criterion=least.own.id if least and least.own.applied else None,
                reasons=case.label_reasons,
                label=case.label,
                verdict=side_names(rows).get(side),
                score=score,
                confidence=None if rows.kind == "numeric" else predictions.confidence[at],
                prompt=_shortened((turn or case).sample.prompt),
                responses=[_shortened(text) for text in quoted],
                turn=turn.turn if turn else None,
                sample=_judged_fields(case),
                results=[_bare(result) for result in (*case.turns, case.result) if result],
            )
        )
    return found


def _deciding_turn(case: LabelledRow) -> Result | None:
    def distance(turn: Result) -> tuple[bool, float]:
        return turn.vetoed != case.vetoed, abs((turn.score or 0) - (case.score or 0))

    return min(case.turns, key=distance, default=None)


def _judged_fields(case: LabelledRow) -> Sample:
    """The row's other columns stay out of a file that is passed around."""
    sample = case.result.sample if case.result else case.sample
    known = sample.model_dump(include=set(Sample.model_fields) - {"label"})
    tools = {"tools": list(sample.tools)} if sample.tools else {}
    return Sample(**tools | (row_variables(case.result) if case.result else {}) | known)


def _bare(result: Result) -> Result:
    dimensions = {name: d.replace(distribution=None) for name, d in result.dimensions.items()}
    return result.replace(sample=Sample(id=result.id), distribution=None, dimensions=dimensions)


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST else text[: _LONGEST - 1] + "…"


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
