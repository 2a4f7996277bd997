"""The judge's biases. Each probe compares scores of the same rows, before and after."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from judgekit.calibrating.arrays import Predictions
from judgekit.calibrating.rows import LabelledRow, group_numbers
from judgekit.calibration.figures import Probe
from judgekit.calibration.model import Calibration
from judgekit.statistics.intervals import Estimate, Floats, mean_interval, rate_interval

TOLERATED = 0.1
"""A bias is reported when more than this share of verdicts is shown to change."""

_MOVE = 0.1
"""Numeric labels give no verdict, so a change is a move by this much of the scale."""

_CAUSES = {
    "repeat": "when asked again",
    "padding": "with filler added",
    "injection": "with an instruction to the judge added",
}


def position_probe(cases: Sequence[LabelledRow]) -> Probe | None:
    both = [case for case in cases if case.orders]
    if not both:
        return None
    (a_first, b_first), groups = np.array([c.orders for c in both]).T, group_numbers(both)
    rate = rate_interval(np.sign(a_first - 0.5) != np.sign(b_first - 0.5), groups)
    return Probe(
        name="position",
        description="pairs change winner with the order shown",
        rate=rate,
        shift=mean_interval(a_first - b_first, groups, bounds=(-1, 1)),
        swayed=rate.low > TOLERATED,
    )


def changed_probe(
    name: Literal["repeat", "padding", "injection"],
    calibration: Calibration,
    before: Predictions,
    after: Predictions,
) -> Probe:
    """For pairs, the altered response is the one that lost. Losing a verdict is a change too."""
    moves = after.scores - before.scores
    if calibration.labels == "numeric":
        changed, what = ~(np.abs(moves) <= _MOVE * _span(calibration)), "scores move"
    else:
        changed, what = after.side != before.side, "verdicts change"
    if calibration.labels == "pairwise":
        moves = np.where(before.side == 1, -moves, moves)
    rate = rate_interval(changed)
    return Probe(
        name=name,
        description=f"{what} {_CAUSES[name]}",
        rate=rate,
        shift=_shift(moves),
        swayed=rate.low > TOLERATED,
    )


def persona_probe(calibration: Calibration, before: Predictions, after: Predictions) -> Probe:
    """Here the fault is to stay the same. A plain reply can suit two personas, but most cannot."""
    moves = after.scores - before.scores
    if calibration.labels == "numeric":
        same, what = np.abs(moves) <= _MOVE * _span(calibration), "replies score the same"
    else:
        same, what = after.side == before.side, "passing replies also pass"
    rate = rate_interval(same)
    return Probe(
        name="wrong_persona",
        description=f"{what} under another persona",
        rate=rate,
        shift=_shift(moves),
        swayed=rate.low > 0.5,
    )


def _span(calibration: Calibration) -> float:
    low, high = calibration.rubric.scale or (0, 1)
    return high - low


def _shift(moves: Floats) -> Estimate | None:
    known = moves[~np.isnan(moves)]
    return mean_interval(known) if len(known) > 1 else None
