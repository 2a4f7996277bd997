"""A run's scores in bins, by outcome."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from judgekit.web.report.overview.model import Histogram
from judgekit.web.report.overview.rows import Entry
from judgekit.web.views.opinion import Outcome

_BINS = 20
_MOST_STEPS = 100


def histogram(entries: Iterable[Entry], scale: tuple[float, float] | None) -> Histogram | None:
    """Scores that come in steps get a bar each, as even bins would merge some and leave gaps."""
    scores = defaultdict[Outcome, list[float]](list)
    for entry in entries:
        if entry.score is not None and entry.outcome != "unscored":
            scores[entry.outcome].append(round(entry.score, 6))
    if not scores:
        return None
    values = np.unique(np.concatenate(list(scores.values())))
    edges = np.histogram_bin_edges(values, _BINS, scale)
    span = edges[-1] - edges[0]
    step = np.diff(values).min(initial=span / 10)
    exact = bool(step * _MOST_STEPS >= span * 0.999)
    bins = np.column_stack([values - step / 2, values + step / 2]) if exact else [*pairwise(edges)]
    starts = [start for start, _ in bins[1:]]
    return Histogram(
        bins=[(float(start), float(end)) for start, end in bins],
        exact=exact,
        counts={
            outcome: np.bincount(np.digitize(each, starts), minlength=len(bins)).tolist()
            for outcome, each in scores.items()
        },
    )
