"""Ridge and logistic regression, and weighing several fits by how they predict unseen rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from judgekit.statistics.intervals import Floats, Indexes

FOLDS = 5
_LEAST_SLOPE = 1e-3
_PENALTY = 3.0
"""On a stack's squared weights, which spreads them over predictions that are alike."""
_LEAST_GAIN = 0.25
"""The log-likelihood that a prediction must add to be kept. Blending beats picking."""


def grouped_folds(labels: Floats, codes: Indexes) -> Indexes:
    """Each row's fold. Groups are dealt out by mean label, so that every fold is like the whole."""
    groups = np.unique(codes, return_inverse=True)[1]
    means = np.bincount(groups, labels) / np.bincount(groups)
    places = np.argsort(np.argsort(means, kind="stable"))
    return (places % FOLDS)[groups]


@dataclass(frozen=True)
class Ridge:
    strength: float
    weights: Floats
    bias: float
    held_out: Floats
    """Each row's prediction by the fit that left its fold out."""


def ridge_path(
    inputs: Floats, targets: Floats, folds: Indexes, strengths: Sequence[float], *, intercept: bool
) -> list[Ridge]:
    """A fit for each strength. Inputs are standardised, and strength is relative to their number.

    Without an intercept nothing is centred, so negating an input negates its prediction.
    """
    rows, width = inputs.shape
    centre = inputs.mean(axis=0) if intercept else np.zeros(width)
    level = float(targets.mean()) if intercept else 0.0
    spread = np.sqrt(np.mean((inputs - centre) ** 2, axis=0))
    spread[spread < 1e-9] = np.inf
    standard = (inputs - centre) / spread
    if width < rows:
        return [
            Ridge(strength, weights / spread, level - float(centre @ (weights / spread)), held_out)
            for strength, (weights, held_out) in zip(
                strengths, _narrow(standard, targets, folds, strengths, intercept), strict=True
            )
        ]
    # With many columns, one decomposition of the rows serves every strength and every fold.
    values, vectors = np.linalg.eigh(standard @ standard.T / width)
    projected = vectors.T @ (targets - level)
    fits = []
    for strength in strengths:
        dual = vectors @ (projected / (values + strength))
        weights = standard.T @ dual / width / spread
        # A fold's residuals under the fit without it are (I - H)⁻¹ times its residuals here,
        # where H is the fold's block of the hat matrix.
        held_out = targets.copy()
        for fold in np.unique(folds):
            part = folds == fold
            rest = (vectors[part] * (strength / (values + strength))) @ vectors[part].T
            held_out[part] -= np.linalg.solve(rest - intercept / rows, strength * dual[part])
        fits.append(Ridge(strength, weights, level - float(centre @ weights), held_out))
    return fits


def _narrow(
    inputs: Floats, targets: Floats, folds: Indexes, strengths: Sequence[float], intercept: bool
) -> list[tuple[Floats, Floats]]:
    """Weights and held-out predictions. With few columns, refitting each fold is quicker."""
    penalties = np.multiply(strengths, inputs.shape[1])

    def fit(rows: Floats, wanted: Floats) -> tuple[Floats, Floats]:
        centre, level = rows.mean(axis=0) * intercept, wanted.mean() * intercept
        centred = rows - centre
        values, vectors = np.linalg.eigh(centred.T @ centred)
        projected = vectors.T @ (centred.T @ (wanted - level))
        weights = vectors @ (projected[:, None] / (values[:, None] + penalties))
        return weights, level - centre @ weights

    held_out = np.zeros((len(targets), len(strengths)))
    for fold in np.unique(folds):
        part = folds == fold
        weights, bias = fit(inputs[~part], targets[~part])
        held_out[part] = inputs[part] @ weights + bias
    return list(zip(fit(inputs, targets)[0].T, held_out.T, strict=True))


def fit_logistic(x: Floats, targets: Floats, *, intercept: bool = True) -> tuple[float, float]:
    """Slope and intercept. The slope stays positive, so the order of scores is never changed."""

    def loss(weights: Floats) -> tuple[float, Floats]:
        logits = weights[0] * x + weights[1]
        errors = expit(logits) - targets
        value = np.mean(np.logaddexp(0, logits) - targets * logits)
        return float(value), np.array([np.mean(errors * x), errors.mean()])

    bounds = [(_LEAST_SLOPE, None), (None, None) if intercept else (0, 0)]
    slope, shift = minimize(loss, [1.0, 0.0], jac=True, method="L-BFGS-B", bounds=bounds).x
    return float(slope), float(shift)


def stack(predictions: Floats, labels: Floats, *, intercept: bool) -> tuple[Floats, float]:
    """Weights, none negative, and a shift, that turn held-out predictions into log-odds.

    `predictions` has a column for each predictor, around zero. Labels run from 0 to 1.
    """
    sizes = np.sqrt(np.mean(predictions**2, axis=0))
    kept = sizes > 1e-9
    standard = predictions / np.where(kept, sizes, np.inf)
    loss, weights = _penalised(standard, labels, intercept)
    while (kept := weights[:-1] > 0).any():
        kept[np.where(kept, weights[:-1], np.inf).argmin()] = False
        simpler = _penalised(standard * kept, labels, intercept)
        if simpler[0] - loss > _LEAST_GAIN:
            break
        loss, weights = simpler
    return weights[:-1] / np.maximum(sizes, 1e-9), float(weights[-1])


def stack_evenly(predictions: Floats, labels: Floats, *, intercept: bool) -> tuple[Floats, float]:
    """As `stack`, but every prediction counts alike, and only their sum is scaled."""
    sizes = np.sqrt(np.mean(predictions**2, axis=0))
    alike = 1 / np.where(sizes > 1e-9, sizes, np.inf)
    slope, shift = fit_logistic(predictions @ alike, labels, intercept=intercept)
    return slope * alike, shift


def _penalised(inputs: Floats, labels: Floats, intercept: bool) -> tuple[float, Floats]:
    """Penalised logistic regression: its loss, and the weights followed by the shift."""

    def loss(values: Floats) -> tuple[float, Floats]:
        weights = values[:-1]
        logits = inputs @ weights + values[-1]
        errors = expit(logits) - labels
        total = np.sum(np.logaddexp(0, logits) - labels * logits) + _PENALTY * weights @ weights / 2
        return float(total), np.append(errors @ inputs + _PENALTY * weights, errors.sum())

    bounds = [*[(0, None)] * inputs.shape[1], (None, None) if intercept else (0, 0)]
    if not inputs.shape[1] and not intercept:
        return 0.0, np.zeros(1)
    found = minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds)
    return float(found.fun), found.x
