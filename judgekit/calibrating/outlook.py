"""What more labels would probably buy, and the command that collects them."""

import math
import shlex
from collections.abc import Iterator

import numpy as np

from judgekit.calibrating.arrays import Predictions, RowArrays
from judgekit.calibrating.coverage import certify
from judgekit.calibrating.fit import Goals, fit_rule, predict
from judgekit.calibrating.fitness import headline_statistic
from judgekit.calibrating.train import Trained
from judgekit.calibration.figures import Outlook
from judgekit.statistics.folds import FOLDS

MORE = 100
_PARTS = 4
_ENOUGH_OF_A_CLASS = 30
"""With so many violations, the share that is caught is known to about 15 points."""


def outlook(trained: Trained, goals: Goals, results: str | None, drawn: int) -> Outlook:
    """`results` is a file that has rows left to label, besides the `drawn` that are labelled."""
    rows, figure = trained.rows, trained.figure
    growth = 1 + MORE / len(rows)
    margin = (figure.high - figure.low) / 2
    buys = [f"narrow the interval from ±{margin:.3f} to ±{margin / math.sqrt(growth):.3f}"]
    gain = _gain(trained, goals, growth) if trained.rule.head else None
    if gain is not None:
        amount = f"about {gain:.2f}" if gain >= 0.005 else "little"
        buys.append(f"add {amount} to the taught figure")
    coverage = None
    if trained.promise and drawn:
        now = trained.promise.coverage.value if trained.promise.coverage else 0.0
        later = certify(rows, trained.predictions, goals, growth).coverage
        coverage = max(now, later.value if later else 0.0)
        buys.append(
            f"let {coverage:.0%} of verdicts go unreviewed, against {now:.0%} now"
            if coverage > now
            else "leave the share that goes unreviewed as it is"
        )
    # A larger random draw begins with the smaller one's rows.
    size = drawn + MORE if results else MORE
    return Outlook(
        labels=MORE,
        gain=gain,
        coverage=coverage,
        message=" ".join([f"Another {MORE} labels would probably {_listed(buys)}.", *_rare(rows)]),
        command=f"judgekit review {shlex.quote(results or 'RESULTS')} --random {size}",
    )


def _gain(trained: Trained, goals: Goals, growth: float) -> float | None:
    """From heads taught on a quarter of the rows, if error falls as one over the rows' root."""
    rows, few = trained.rows, Predictions.empty(len(trained.rows))
    parts = rows.groups % _PARTS
    for part in range(_PARTS):
        seen, unseen = rows[parts == part], parts == (part + 1) % _PARTS
        if not seen.can_fit:
            return None
        few.fill(unseen, predict(fit_rule(seen, goals), rows[unseen]))
    now = trained.figure.value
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
