"""Fitting a rule to labelled rows, and predicting each row by a rule that never saw it."""

from dataclasses import dataclass, replace

import numpy as np

from judgekit.calibrating.arrays import Predictions, RowArrays
from judgekit.calibrating.teach import fit_head
from judgekit.calibration.decide import decide, taught_score
from judgekit.calibration.model import Rule
from judgekit.statistics.folds import grouped_folds
from judgekit.statistics.thresholds import (
    Sweep,
    choose_threshold,
    mirrored_curve,
    probability_curve,
    sweep,
)


@dataclass(frozen=True)
class Goals:
    """What the user asks of a calibration."""

    floor: float = 0.7
    min_precision: float | None = None
    min_recall: float | None = None
    target_agreement: float | None = None
    risk: float = 0.1
    """The chance of a false promise of agreement."""
    teach: bool = False
    only: tuple[str, ...] = ()
    """The sources to teach from, if not all."""


def fit_rule(rows: RowArrays, goals: Goals) -> Rule:
    rows, head = rows[rows.scored], None
    if goals.teach:
        # A head scores its own rows too well, so the threshold is set on held-out scores.
        head, held_out = fit_head(rows, goals.only)
        rows = replace(rows, scores=held_out)
    if rows.kind == "numeric":
        return Rule(head=head)
    if rows.kind == "pairwise":
        return Rule(
            head=head, curve=np.transpose(mirrored_curve(rows.labels, rows.scores)).tolist()
        )
    threshold, _ = choose_threshold(
        threshold_sweep(rows), min_precision=goals.min_precision, min_recall=goals.min_recall
    )
    if head and not (goals.min_precision or goals.min_recall or rows.has_turns):
        # A head gives probabilities, for which the best balanced cut is the labels' own rate.
        # That is much steadier than the best cut of a few rows.
        threshold = rows.scale[0] + (rows.scale[1] - rows.scale[0]) * float(rows.labels.mean())
    free = rows if rows.vetoed.all() else rows[~rows.vetoed]
    vetoes = rows.violations[rows.vetoed]
    return Rule(
        head=head,
        threshold=threshold,
        curve=np.transpose(probability_curve(free.labels, free.scores)).tolist(),
        veto_confidence=max(0.5, (vetoes.sum() + 1) / (len(vetoes) + 2)),
    )


def threshold_sweep(rows: RowArrays) -> Sweep:
    rows = rows[rows.scored]
    vetoed = rows.vetoed.astype(float)
    return sweep(rows.violations, rows.scores, vetoed, high_fails=not rows.higher_is_better)


def predict(rule: Rule, rows: RowArrays) -> Predictions:
    predictions, scored = Predictions.empty(len(rows)), rows[rows.scored]
    scores = scored.scores
    if head := rule.head:
        scores = np.array(
            [
                each.deciding([taught_score(head, t) for t in each.turns], rows.higher_is_better)
                for each in scored.inputs
            ]
        )
    predictions.scores[rows.scored] = scores
    if rule.curve:
        made = decide(rule, scores, scored.vetoed, rows.higher_is_better)
        predictions.fill(rows.scored, Predictions(scores, **vars(made), shipped_side=made.side))
    return predictions


def cross_validate(rows: RowArrays, goals: Goals) -> Predictions:
    """Predict each fold by a rule, with any head, that was chosen and fitted on the others."""
    predictions, folds = Predictions.empty(len(rows)), np.full(len(rows), -1)
    scored = rows[rows.scored]
    folds[rows.scored] = grouped_folds(scored.labels, scored.groups)
    for fold in np.unique(folds[rows.scored]):
        # An unscored row's fold is -1, and fitting passes it over.
        rule = fit_rule(rows[folds != fold], goals)
        predictions.fill(folds == fold, predict(rule, rows[folds == fold]))
    return predictions
