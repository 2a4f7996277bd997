"""From labelled rows to the rule that ships, with an out-of-sample prediction for every row."""

from dataclasses import dataclass, replace

import numpy as np

from judgekit.calibrating.arrays import Predictions, RowArrays
from judgekit.calibrating.coverage import certify
from judgekit.calibrating.fit import Goals, cross_validate, fit_rule
from judgekit.calibrating.fitness import headline
from judgekit.calibration.decide import decide
from judgekit.calibration.figures import Promise, Teaching
from judgekit.calibration.model import Blend, Rule
from judgekit.statistics.intervals import Estimate

SOURCES = {
    "judge": "the judge's own score",
    "dimensions": "its dimensions' scores",
    "states": "its hidden states",
    "length": "the response's length",
    "overlap": "word overlap",
}
SHORTCUTS = ("length", "overlap")


@dataclass(frozen=True)
class Trained:
    rule: Rule
    rows: RowArrays
    """With the vetoes that stand under this rule."""
    predictions: Predictions
    teaching: Teaching | None = None
    promise: Promise | None = None

    @property
    def figure(self) -> Estimate:
        return headline(self.rows, self.predictions)

    @property
    def loss(self) -> float:
        """The Brier score, which tells two rules apart on far fewer rows than accuracy does."""
        if self.rows.kind == "numeric":
            return -self.figure.value
        return float(np.nanmean((self.predictions.probability - self.rows.labels) ** 2))


def train(rows: RowArrays, goals: Goals, *, fair: bool = True) -> Trained:
    """Rows that are not a `fair` sample of the data can carry no promise."""
    best = choose(rows, goals)
    if best.teaching:
        alone = {name: _alone(rows, goals, name) for name in SHORTCUTS}
        best = replace(best, teaching=best.teaching.replace(shortcuts=alone))
    if goals.target_agreement is None:
        return best
    tested = np.full(len(rows), fair)
    return replace(best, promise=certify(best.rows[tested], best.predictions[tested], goals))


def choose(rows: RowArrays, goals: Goals) -> Trained:
    """The untaught rule, or a taught one that predicts unseen rows better."""
    if not rows.scored.any():
        return Trained(Rule(), rows, Predictions.empty(len(rows)))
    untaught = _fitted(replace(rows, inputs=()), replace(goals, teach=False))
    if not goals.teach:
        return untaught
    taught = _fitted(rows.without_soft_vetoes(), goals)
    head = taught.rule.head
    assert isinstance(head, Blend)
    overrules = (taught.rows.vetoed != rows.vetoed).any()
    differs = overrules or head.sources != ("judge",) or _turned_round(taught, untaught)
    kept = bool(head.sources and differs and taught.loss < untaught.loss)
    teaching = Teaching(
        kept=kept,
        layer=max(head.layers, default=0),
        taught=taught.figure,
        untaught=untaught.figure,
        sources=head.sources if kept else (),
        message=_learned(head) if kept else "Nothing did better than the judge's own score.",
    )
    return replace(taught if kept else untaught, teaching=teaching)


def _turned_round(taught: Trained, untaught: Trained) -> bool:
    """A head on the judge's score alone is that score again, unless it is far better."""
    return taught.figure.low > untaught.figure.value


def _learned(head: Blend) -> str:
    *others, last = (SOURCES[name] for name in head.sources)
    if not others:
        return f"It learned from {last} alone."
    return f"It learned from {', '.join(others)} and {last}, in that order of weight."


def _alone(rows: RowArrays, goals: Goals, source: str) -> Estimate:
    rows = rows.without_soft_vetoes()
    return headline(rows, cross_validate(rows, replace(goals, only=(source,))))


def _fitted(rows: RowArrays, goals: Goals) -> Trained:
    rule, predictions = fit_rule(rows, goals), cross_validate(rows, goals)
    if rule.threshold is not None:
        scored = rows.scored
        shipped = decide(
            rule, predictions.scores[scored], rows.vetoed[scored], rows.higher_is_better
        )
        predictions.shipped_side[scored] = shipped.side
    return Trained(rule, rows, predictions)
