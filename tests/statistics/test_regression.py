import numpy as np
import pytest
from sklearn.linear_model import Ridge

from judgekit.statistics.regression import grouped_folds, ridge_path


@pytest.mark.parametrize("width", [4, 50])
@pytest.mark.parametrize("intercept", [True, False])
def test_fits_and_held_out_predictions_match_refitting_with_the_library(intercept, width):
    random = np.random.default_rng(0)
    inputs, targets = random.normal(3, 2, (30, width)), random.normal(1, 1, 30)
    folds = np.arange(30) % 3
    (fit,) = ridge_path(inputs, targets, folds, [0.5], intercept=intercept)
    scaled = inputs / (inputs.std(axis=0) if intercept else np.sqrt((inputs**2).mean(axis=0)))
    model = Ridge(alpha=0.5 * width, fit_intercept=intercept)
    assert inputs @ fit.weights + fit.bias == pytest.approx(
        model.fit(scaled, targets).predict(scaled)
    )
    model.fit(scaled[folds != 1], targets[folds != 1])
    assert fit.held_out[folds == 1] == pytest.approx(model.predict(scaled[folds == 1]))


def test_folds_keep_groups_whole_and_spread_a_rare_class():
    codes = np.repeat(np.arange(20), 3)
    labels = np.isin(codes, (0, 5, 10)) * 1.0
    folds = grouped_folds(labels, codes)
    assert len(set(zip(codes, folds, strict=True))) == 20
    assert len(set(folds[labels == 1])) == 3
