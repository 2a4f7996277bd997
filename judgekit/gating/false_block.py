"""How often a judge's own errors would block a run in which nothing is wrong."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
from scipy.special import bdtr, bdtrc

from judgekit.calibration.model import Calibration
from judgekit.gating.model import FalseBlock
from judgekit.results.row import Row, rolled_up


def length_of(row: Row) -> tuple[int, int]:
    """A row's count of turns, and how many of them may fail."""
    return rolled_up(row.result).get("turns") or 1, row.result.allowed_failures


def false_block(
    lengths: Sequence[tuple[int, int]],
    calibration: Calibration,
    min_pass_rate: float,
    max_critical: int,
) -> FalseBlock | None:
    """None for a calibration of numeric labels, which measures no false fails."""
    errors, rows = calibration.errors, len(lengths)
    if errors is None or not rows:
        return None
    needed = bisect_left(range(rows), min_pass_rate, key=lambda passing: passing / rows)
    turns, allowed = np.array(lengths if calibration.unit == "response" else [(1, 0)]).T

    def chance(fail: float, critical: float) -> float:
        # Errors measured on single responses compound over a conversation's turns.
        fail = float(bdtrc(np.minimum(allowed, turns), turns, fail).mean())
        critical = float(bdtrc(0, turns, critical).mean())
        return _blocked(rows, fail, critical, rows - needed, max_critical)

    fail, critical = errors.false_fail, errors.false_critical
    return FalseBlock(
        probability=chance(fail.value, critical.value),
        low=chance(fail.low, critical.low),
        # A rubric may have no critical failures at all, so none seen is taken as none.
        high=chance(fail.high, critical.high if critical.value else 0),
        false_fail_rate=fail,
    )


def _blocked(rows: int, fail: float, critical: float, max_fails: int, max_critical: int) -> float:
    """The chance of too many failures or too many critical ones, which are failures too."""
    counts = np.arange(min(max_critical, max_fails) + 1)
    exactly = np.diff(bdtr(counts, rows, critical), prepend=0)
    others = max(fail - critical, 0) / (1 - critical) if critical < 1 else 0
    return float(np.clip(1 - exactly @ bdtr(max_fails - counts, rows - counts, others), 0, 1))
