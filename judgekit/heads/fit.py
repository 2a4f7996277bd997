"""Fitting a head: a ridge regression for each source, weighed by how it predicts unseen rows.

This is stacking with weights that cannot be negative (Breiman 1996).
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from judgekit.heads.model import Head, Inputs, Term, encode_weights
from judgekit.statistics.agreement import cosine
from judgekit.statistics.intervals import Floats, Indexes
from judgekit.statistics.regression import Ridge, grouped_folds, ridge_path, stack, stack_evenly

STRENGTHS = (10.0, 3.0, 1.0, 0.3, 0.1)
LEAST_GROUPS = 10
MOST_ROWS = 3000
"""Fitting takes time in the cube of the rows."""


def fit_head(
    inputs: Sequence[Inputs],
    labels: Floats,
    groups: Indexes,
    *,
    pairs: bool = False,
    evenly: bool = False,
) -> tuple[Head, Floats]:
    """The head, and each row's log-odds by a fit that left the row's group out.

    Labels run from 0 to 1. The inputs of `pairs` are A's less B's, and get no intercept. With
    `evenly`, every source counts alike, whatever these rows say of it.
    """
    targets = labels - (0.5 if pairs else labels.mean())
    # Folds that balance A against B would change when a pair is swapped.
    folds = grouped_folds(labels * (not pairs), groups)

    def best(columns: Floats) -> Ridge:
        fits = ridge_path(columns, targets, folds, STRENGTHS, intercept=not pairs)
        return max(fits, key=lambda fit: cosine(fit.held_out, targets))

    sources = {name: (usual, best(columns)) for name, usual, columns in _sources(inputs, pairs)}
    held_out = np.array([fit.held_out for _, fit in sources.values()]).reshape(-1, len(inputs)).T
    weighed, shift = (stack_evenly if evenly else stack)(held_out, labels, intercept=not pairs)
    shares = {name: share for name, share in zip(sources, weighed, strict=True) if share}
    weights = {name: share * sources[name][1].weights for name, share in shares.items()}
    states = weights.pop("states", None)
    head = Head(
        sources=sorted(shares, key=lambda name: -shares[name] * sources[name][1].held_out.std()),
        terms={
            name: Term(weight=weight, usual=usual)
            for source, own in weights.items()
            for (name, usual), weight in zip(sources[source][0].items(), own, strict=True)
        },
        layers=() if states is None else sorted({n for each in inputs for n in each.states}),
        states="" if states is None else encode_weights(states.tolist()),
        bias=shift + sum(share * sources[name][1].bias for name, share in shares.items()),
    )
    return head, held_out @ weighed + shift


def _sources(
    inputs: Sequence[Inputs], pairs: bool
) -> Iterator[tuple[str, dict[str, float], Floats]]:
    """Each source's name, the usual value of each of its numbers, and its columns."""
    names = sorted({name for each in inputs for name in each.numbers})
    for source, group in groupby(names, lambda name: name.partition(":")[0]):
        own = list(group)
        values = np.array([[each.numbers.get(name, np.nan) for name in own] for each in inputs])
        usual = np.nanmean(values, axis=0) * (not pairs)
        yield source, dict(zip(own, usual, strict=True)), np.where(np.isnan(values), usual, values)
    if like := next((each.states for each in inputs if each.states), None):
        # No judge is asked about two equal responses.
        none = {layer: 0 * spans for layer, spans in like.items()}
        rows = ([(each.states or none)[n].ravel() for n in sorted(like)] for each in inputs)
        yield "states", {}, np.stack([np.concatenate(row) for row in rows])
