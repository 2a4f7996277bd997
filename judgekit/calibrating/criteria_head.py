"""Fitting a head for criteria: its weights from their labels, and its shift from the rows'."""

import numpy as np
from scipy.special import logit

from judgekit.calibrating.options import Goals
from judgekit.calibrating.rows import RowArrays
from judgekit.heads.fit import fit_head
from judgekit.heads.model import Head, Term
from judgekit.heads.numbers import ODDS, WANTED
from judgekit.judging.taught import kept_odds
from judgekit.statistics.intervals import Floats
from judgekit.statistics.regression import fit_logistic
from judgekit.statistics.thresholds import platt_targets

CUT = 0.5
"""The head holds the shift, so that a verdict always follows its own probability."""
_SUREST = 1e-9


def fit_criteria(rows: RowArrays, goals: Goals) -> tuple[Head, RowArrays]:
    """The head, and the scored `rows` as it would leave them if it had not seen them."""
    head, odds = _weights(rows, teach=goals.teach)
    cut, _ = rows.adjusted(odds).threshold(goals)
    shift = -float(logit(np.clip(cut, _SUREST, 1 - _SUREST)))
    wanted = head.terms.get(WANTED, Term(weight=0))
    terms = head.terms | {WANTED: wanted.replace(weight=wanted.weight + shift)}
    return head.replace(terms=terms, per_criterion=True), rows.adjusted(odds + shift)


def adjusted_by(head: Head, rows: RowArrays) -> Floats:
    return np.array([kept_odds(head, a.inputs) for own in rows.answers for a in own if a.inputs])


def _weights(rows: RowArrays, *, teach: bool) -> tuple[Head, Floats]:
    """Untaught, a slope and a shift of the odds that a criterion is kept."""
    read = [
        (answer.inputs, answer.lesson, group)
        for own, group in zip(rows.answers, rows.groups, strict=True)
        for answer in own
        if answer.inputs
    ]
    known = np.array([lesson is not None for _, lesson, _ in read], dtype=bool)
    inputs = [each for each, lesson, _ in read if lesson is not None]
    kept = np.array([lesson for _, lesson, _ in read], dtype=float)[known]
    groups = np.array([group for _, _, group in read], dtype=np.intp)[known]
    signs = np.array([each.numbers[WANTED] for each in inputs])
    if teach and len(np.unique(groups)) > 1:
        head, held_out = fit_head(inputs, np.where(signs > 0, kept, 1 - kept), groups)
        odds = adjusted_by(head, rows)
        odds[known] = signs * held_out
        return head, odds
    slope, shift = 1.0, 0.0
    if len(np.unique(kept)) > 1:
        own = signs * np.array([each.numbers[ODDS] for each in inputs])
        slope, shift = fit_logistic(own, platt_targets(kept))
    head = Head(sources=("judge",), terms={ODDS: Term(weight=slope), WANTED: Term(weight=shift)})
    return head, adjusted_by(head, rows)
