"""Teaching: one head for each source of signals, blended by how they predict unseen rows.

This is stacking with weights that cannot be negative (Breiman 1996).
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from scipy.special import expit

from judgekit.calibrating.rows import RowArrays
from judgekit.calibration.model import Blend, Term
from judgekit.calibration.signals import Signals
from judgekit.judges.hidden import encode_hidden
from judgekit.statistics.agreement import cosine
from judgekit.statistics.folds import grouped_folds
from judgekit.statistics.intervals import Floats
from judgekit.statistics.ridge import Ridge, ridge_path
from judgekit.statistics.stacking import stack

STRENGTHS = (10.0, 3.0, 1.0, 0.3, 0.1)
LEAST_GROUPS = 10
MOST_ROWS = 3000
"""Fitting takes time in the cube of the rows."""


@dataclass(frozen=True)
class _Source:
    name: str
    columns: Sequence[str]
    usual: Floats
    ridge: Ridge


def fit_head(rows: RowArrays, only: Collection[str] = ()) -> tuple[Blend, Floats]:
    """The blend, of `only` some sources or of all, and each row's held-out score.

    Every turn of a conversation learns from that conversation's label.
    """
    pairs, sizes = rows.kind == "pairwise", [len(each.turns) for each in rows.inputs]
    turns = [turn for each in rows.inputs for turn in each.turns]
    labels = (
        rows.labels if pairs else (rows.labels - rows.labels.min()) / (np.ptp(rows.labels) or 1)
    )
    labels = np.repeat(labels, sizes)
    targets = labels - (0.5 if pairs else labels.mean())
    # Folds that balance A against B would change when a pair is swapped.
    folds = np.repeat(grouped_folds(rows.labels * (not pairs), rows.groups), sizes)

    def best(inputs: Floats) -> Ridge:
        fits = ridge_path(inputs, targets, folds, STRENGTHS, intercept=not pairs)
        return max(fits, key=lambda fit: cosine(fit.held_out, targets))

    sources = list(_sources(turns, only, best, centred=not pairs))
    held_out = np.array([source.ridge.held_out for source in sources]).reshape(-1, len(turns)).T
    shares, shift = stack(held_out, labels, intercept=not pairs)
    used = [(share, source) for share, source in zip(shares, sources, strict=True) if share]
    used.sort(key=lambda each: -each[0] * each[1].ridge.held_out.std())
    states = next((share * s.ridge.weights for share, s in used if s.name == "states"), None)
    head = Blend(
        sources=[source.name for _, source in used],
        terms={
            name: Term(weight=share * source.ridge.weights[at], usual=source.usual[at])
            for share, source in used
            for at, name in enumerate(source.columns)
        },
        layers=() if states is None else rows.layers,
        states="" if states is None else encode_hidden(states.tolist()),
        bias=shift + sum(share * source.ridge.bias for share, source in used),
        scale=rows.scale,
    )
    low, high = rows.scale
    scores = np.split(low + (high - low) * expit(held_out @ shares + shift), np.cumsum(sizes)[:-1])
    deciding = zip(rows.inputs, scores, strict=True)
    return head, np.array([each.deciding(own, rows.higher_is_better) for each, own in deciding])


def _sources(
    turns: Sequence[Signals],
    only: Collection[str],
    fit: Callable[[Floats], Ridge],
    *,
    centred: bool,
) -> Iterator[_Source]:
    names = sorted({name for turn in turns for name in turn.numbers})
    for source, group in groupby(names, lambda name: name.partition(":")[0]):
        if only and source not in only:
            continue
        columns = list(group)
        values = np.array([[turn.numbers.get(name, np.nan) for name in columns] for turn in turns])
        usual = np.nanmean(values, axis=0) * centred
        yield _Source(source, columns, usual, fit(np.where(np.isnan(values), usual, values)))
    like = next((turn.states for turn in turns if turn.states is not None), None)
    if like is not None and (not only or "states" in only):
        # No judge is asked about two equal responses.
        states = np.stack([0 * like if turn.states is None else turn.states for turn in turns])
        yield _Source("states", (), np.zeros(0), fit(states))
