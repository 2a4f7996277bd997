"""Rows that several people labelled."""

import statistics
from collections import Counter
from collections.abc import Sequence

import numpy as np

from judgekit.calibrating.rows import LabelledRow, as_number, group_numbers
from judgekit.calibration.figures import Metrics
from judgekit.samples.model import Label
from judgekit.statistics.agreement import krippendorff_alpha, rater_agreement


def consensus(ratings: Sequence[Label]) -> Label:
    """The median of numbers, or else the commonest label. Raters who split evenly give a TIE."""
    if not any(isinstance(rating, bool | str) for rating in ratings):
        middle = statistics.median(map(as_number, ratings))
        return "TIE" if middle == 0.5 and set(ratings) == {0, 1} else middle
    (first, votes), *rest = Counter(ratings).most_common(2)
    return "TIE" if rest and rest[0][1] == votes else first


def with_rater_agreement(
    metrics: Metrics, cases: Sequence[LabelledRow], *, nominal: bool
) -> Metrics:
    rated = [case for case in cases if len(case.ratings) > 1]
    if not rated:
        return metrics
    ratings = np.full((len(rated), max(len(case.ratings) for case in rated)), np.nan)
    for row, case in zip(ratings, rated, strict=True):
        row[: len(case.ratings)] = [as_number(rating) for rating in case.ratings]
    groups = group_numbers(rated)
    return metrics.replace(
        rater_agreement=rater_agreement(ratings, groups),
        rater_alpha=krippendorff_alpha(ratings, groups, nominal=nominal),
    )
