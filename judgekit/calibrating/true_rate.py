"""What is the true rate over many judged rows, of which a random few are labelled?"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from judgekit.calibrating.rows import LabelledRow, as_number, group_numbers
from judgekit.calibration.figures import TrueRate
from judgekit.calibration.model import LabelKind
from judgekit.statistics.corrected import corrected_rate
from judgekit.statistics.intervals import Estimate, Floats, rate_interval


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
