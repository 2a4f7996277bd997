"""Weighing several predictions of the same labels."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from judgekit.statistics.intervals import Floats
from judgekit.statistics.thresholds import fit_logistic

_PENALTY = 3.0
"""On the squared weights, which spreads them over predictions that are alike."""
_LEAST_GAIN = 0.25
"""The log-likelihood that a prediction must add to be kept. Blending beats picking."""


def stack(predictions: Floats, labels: Floats, *, intercept: bool) -> tuple[Floats, float]:
    """Weights, none negative, and a shift, that turn held-out predictions into log-odds.

    `predictions` has a column for each predictor, around zero. Labels run from 0 to 1.
    """
    sizes = np.sqrt(np.mean(predictions**2, axis=0))
    kept = sizes > 1e-9
    standard = predictions / np.where(kept, sizes, np.inf)
    loss, weights = _fit(standard, labels, intercept)
    while (kept := weights[:-1] > 0).any():
        kept[np.where(kept, weights[:-1], np.inf).argmin()] = False
        simpler = _fit(standard * kept, labels, intercept)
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


def _fit(inputs: Floats, labels: Floats, intercept: bool) -> tuple[float, Floats]:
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
