"""From labelled rows to the rule that ships, with an out-of-sample prediction for every row."""

import math
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress

import numpy as np

from judgekit.calibrating.criteria_head import CUT, adjusted_by, fit_criteria
from judgekit.calibrating.metrics import headline, headline_statistic
from judgekit.calibrating.options import Goals
from judgekit.calibrating.promise import certify
from judgekit.calibrating.rows import Predictions, RowArrays
from judgekit.calibration.apply import decide
from judgekit.calibration.figures import Forecast, Promise, Teaching
from judgekit.calibration.model import Rule
from judgekit.heads.fit import fit_head
from judgekit.heads.model import Head
from judgekit.statistics.intervals import Estimate
from judgekit.statistics.regression import FOLDS, grouped_folds
from judgekit.statistics.thresholds import (
    mirrored_curve,
    probability_curve,
)

SOURCES = {
    "judge": "the judge's own score",
    "dimensions": "its dimensions' scores",
    "states": "its hidden states",
    "length": "the response's length",
    "overlap": "word overlap",
}
SHORTCUTS = ("length", "overlap")
MORE = 100
_PARTS = 4
_ENOUGH_OF_A_CLASS = 30
"""With so many violations, the share that is caught is known to about 15 points."""


@dataclass(frozen=True)
class Fitted:
    rule: Rule
    rows: RowArrays
    """With the vetoes that stand under this rule."""
    predictions: Predictions
    teaching: Teaching | None = None
    promise: Promise | None = None
    unseen: Mapping[int, Rule] = field(default_factory=dict)
    """For each group, the rule that was fitted without it."""

    @cached_property
    def figure(self) -> Estimate:
        return headline(self.rows, self.predictions)

    @property
    def right_ids(self) -> set[str]:
        return set(compress(self.rows.ids, self.predictions.side == self.rows.labels))

    @property
    def loss(self) -> float:
        """The Brier score, which tells two rules apart on far fewer rows than accuracy does."""
        if self.rows.kind == "numeric":
            return -self.figure.value
        return float(np.nanmean((self.predictions.probability - self.rows.labels) ** 2))


def train(rows: RowArrays, goals: Goals, *, fair: bool = True) -> Fitted:
    """Rows that are not a `fair` sample of the data can carry no promise."""
    best = choose(rows, goals)
    if best.teaching and not rows.answers:
        alone = {name: _alone(rows, goals, name) for name in SHORTCUTS}
        best = replace(best, teaching=best.teaching.replace(shortcuts=alone))
    if goals.target_agreement is None:
        return best
    tested = np.full(len(rows), fair)
    return replace(
        best,
        promise=certify(
            best.rows[tested], best.predictions[tested], goals.target_agreement, goals.risk
        ),
    )


def choose(rows: RowArrays, goals: Goals) -> Fitted:
    """The untaught rule, or a taught one that predicts unseen rows better."""
    if not rows.scored.any():
        return Fitted(Rule(), rows, Predictions.empty(len(rows)))
    untaught = _fitted(replace(rows, examples=()), replace(goals, teach=False))
    if not goals.teach:
        return untaught
    taught = _fitted(rows, goals)
    head = taught.rule.head
    assert head
    overrules = (taught.rows.vetoed < rows.vetoed).any()
    # A head on the judge's score alone is that score again, unless it is far better.
    differs = overrules or head.sources != ("judge",) or taught.figure.low > untaught.figure.value
    kept = bool(head.sources and (differs or head.per_criterion) and taught.loss < untaught.loss)
    teaching = Teaching(
        kept=kept,
        layer=max(head.layers, default=0),
        taught=taught.figure,
        untaught=untaught.figure,
        sources=head.sources if kept else (),
        message=_learned(head) if kept else "It is not shown to beat the judge's own score.",
    )
    return replace(taught if kept else untaught, teaching=teaching)


def _learned(head: Head) -> str:
    *others, last = (SOURCES[name] for name in head.sources)
    if not others:
        return f"It learned from {last} alone."
    return f"It learned from {', '.join(others)} and {last}, in that order of weight."


def _alone(rows: RowArrays, goals: Goals, source: str) -> Estimate:
    examples = [[e._replace(inputs=e.inputs.only(source)) for e in each] for each in rows.examples]
    return headline(rows, cross_validate(replace(rows, examples=examples), goals)[0])


def _fitted(rows: RowArrays, goals: Goals) -> Fitted:
    rule, (predictions, by_group) = fit_rule(rows, goals), cross_validate(rows, goals)
    rows, scored = replace(rows, vetoed=predictions.vetoed == 1), rows.scored
    if rule.threshold is not None:
        unseen = predictions.scores[scored], rows.vetoed[scored]
        predictions.shipped_side[scored] = decide(rule, *unseen, rows.higher_is_better)[0]
    return Fitted(rule, rows, predictions, unseen=by_group)


def fit_rule(rows: RowArrays, goals: Goals) -> Rule:
    rows, head = rows[rows.scored], None
    if rows.answers:
        head, rows = fit_criteria(rows, goals)
        return _with_curve(head, CUT, rows)
    if goals.teach:
        # A head scores its own rows too well, so the threshold is set on held-out scores.
        head, rows = _teach(rows)
    if rows.kind == "numeric":
        return Rule(head=head)
    if rows.kind == "pairwise":
        return Rule(
            head=head, curve=np.transpose(mirrored_curve(rows.labels, rows.scores)).tolist()
        )
    if head and not (goals.trades_errors or rows.has_turns):
        # A head gives probabilities, for which the best balanced cut is the labels' own rate.
        # That is much steadier than the best cut of a few rows.
        threshold = rows.scale[0] + (rows.scale[1] - rows.scale[0]) * float(rows.labels.mean())
    else:
        threshold, _ = rows.threshold(goals)
    return _with_curve(head, threshold, rows)


def _with_curve(head: Head | None, threshold: float, rows: RowArrays) -> Rule:
    free = rows if rows.vetoed.all() else rows[~rows.vetoed]
    vetoes = rows.violations[rows.vetoed]
    return Rule(
        head=head,
        threshold=threshold,
        curve=np.transpose(probability_curve(free.labels, free.scores)).tolist(),
        veto_confidence=max(0.5, (vetoes.sum() + 1) / (len(vetoes) + 2)),
    )


def predict(rule: Rule, rows: RowArrays) -> Predictions:
    predictions, scored = Predictions.empty(len(rows)), rows[rows.scored]
    if (head := rule.head) and head.per_criterion:
        scored = scored.adjusted(adjusted_by(head, scored))
    elif head:
        odds = [head(each.inputs) for examples in scored.examples for each in examples]
        scored = scored.taught(head, np.array(odds))
    predictions.scores[rows.scored], predictions.vetoed[rows.scored] = scored.scores, scored.vetoed
    if rule.curve:
        side, probability, confidence = decide(
            rule, scored.scores, scored.vetoed, rows.higher_is_better
        )
        vetoed = scored.vetoed.astype(float)
        predictions.fill(
            rows.scored, Predictions(scored.scores, vetoed, side, probability, confidence, side)
        )
    return predictions


def _teach(rows: RowArrays) -> tuple[Head, RowArrays]:
    """A head, and the rows as it would leave them if it had not seen them.

    Every turn of a conversation learns from that conversation's label.
    """
    pairs, sizes = rows.kind == "pairwise", [len(examples) for examples in rows.examples]
    inputs = [example.inputs for examples in rows.examples for example in examples]
    labels = rows.labels
    if not pairs:
        labels = (labels - labels.min()) / (np.ptp(labels) or 1)
    head, held_out = fit_head(
        inputs, np.repeat(labels, sizes), np.repeat(rows.groups, sizes), pairs=pairs
    )
    head = head.replace(scale=rows.scale)
    return head, rows.taught(head, held_out)


def cross_validate(rows: RowArrays, goals: Goals) -> tuple[Predictions, dict[int, Rule]]:
    """Predict each fold by a rule, with any head, that was chosen and fitted on the others."""
    predictions, folds = Predictions.empty(len(rows)), np.full(len(rows), -1)
    scored, by_group = rows[rows.scored], dict[int, Rule]()
    folds[rows.scored] = grouped_folds(scored.labels, scored.groups)
    for fold in np.unique(folds[rows.scored]):
        # An unscored row's fold is -1, and fitting passes it over.
        rule = fit_rule(rows[folds != fold], goals)
        predictions.fill(folds == fold, predict(rule, rows[folds == fold]))
        by_group |= dict.fromkeys(rows.groups[folds == fold].tolist(), rule)
    return predictions, by_group


def forecast(fitted: Fitted, goals: Goals, results: str | None, drawn: int) -> Forecast:
    """`results` is a file that has rows left to label, besides the `drawn` that are labelled."""
    rows, figure = fitted.rows, fitted.figure
    growth = 1 + MORE / len(rows)
    margin = (figure.high - figure.low) / 2
    buys = [f"narrow the interval from ±{margin:.3f} to ±{margin / math.sqrt(growth):.3f}"]
    gain = _gain(fitted, goals, growth) if fitted.teaching and fitted.teaching.kept else None
    if gain is not None:
        amount = f"about {gain:.2f}" if gain >= 0.005 else "little"
        buys.append(f"add {amount} to the taught figure")
    coverage = None
    if fitted.promise and drawn:
        now = fitted.promise.coverage.value if fitted.promise.coverage else 0.0
        later = certify(
            rows, fitted.predictions, fitted.promise.target, goals.risk, growth
        ).coverage
        coverage = max(now, later.value if later else 0.0)
        buys.append(
            f"let {coverage:.0%} of verdicts go unreviewed, against {now:.0%} now"
            if coverage > now
            else "leave the share that goes unreviewed as it is"
        )
    # A larger random draw begins with the smaller one's rows.
    size = drawn + MORE if results else MORE
    return Forecast(
        labels=MORE,
        gain=gain,
        coverage=coverage,
        message=" ".join([f"Another {MORE} labels would probably {_listed(buys)}.", *_rare(rows)]),
        command=f"judgekit review {shlex.quote(results or 'RESULTS')} --random {size}",
    )


def _gain(fitted: Fitted, goals: Goals, growth: float) -> float | None:
    """From heads taught on a quarter of the rows, if error falls as one over the rows' root."""
    rows, few = fitted.rows, Predictions.empty(len(fitted.rows))
    parts = rows.groups % _PARTS
    for part in range(_PARTS):
        seen, unseen = rows[parts == part], parts == (part + 1) % _PARTS
        if not seen.can_fit:
            return None
        few.fill(unseen, predict(fit_rule(seen, goals), rows[unseen]))
    now = fitted.figure.value
    rise = now - headline_statistic(rows, few)(np.arange(len(rows)))
    slope = rise / (math.sqrt(_PARTS) - math.sqrt(FOLDS / (FOLDS - 1)))
    return float(np.clip(slope, 0, 1 - now) * (1 - 1 / math.sqrt(growth)))


def _rare(rows: RowArrays) -> Iterator[str]:
    found = int(rows.violations.sum()) if rows.kind == "boolean" else 0
    if 0 < found < min(_ENOUGH_OF_A_CLASS, len(rows) / 4):
        needed = math.ceil(_ENOUGH_OF_A_CLASS * len(rows) / found / 10) * 10
        yield (
            f"Violations are rare here: {found} of {len(rows):,}. At that rate it takes about "
            f"{needed:,} labels to hold the {_ENOUGH_OF_A_CLASS} that show how many are caught."
        )


def _listed(parts: list[str]) -> str:
    return ", and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
