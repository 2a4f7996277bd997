import numpy as np
import pytest
from scipy.special import expit

from judgekit.statistics.thresholds import (
    choose_threshold,
    mirrored_curve,
    probability_curve,
    sweep,
)

SCORES = np.arange(1.0, 11)
VIOLATIONS = np.array([1.0, 1, 0, 1, 1, 0, 0, 0, 1, 0])


@pytest.mark.parametrize(
    ("goals", "expected"),
    [
        ({}, (5.5, True)),
        ({"min_precision": 1}, (2.5, True)),
        ({"min_recall": 1}, (9.5, True)),
        ({"min_recall": 1, "min_precision": 1}, (5.5, False)),
    ],
)
def test_the_threshold_meets_the_goal_whichever_way_scores_run(goals, expected):
    low = sweep(VIOLATIONS, SCORES, np.zeros(10, bool), high_fails=False)
    high = sweep(VIOLATIONS, -SCORES, np.zeros(10, bool), high_fails=True)
    assert choose_threshold(low, **goals) == expected
    assert choose_threshold(high, **goals) == (-expected[0], expected[1])


def test_a_violation_that_a_veto_catches_does_not_raise_the_threshold():
    options = sweep(VIOLATIONS, SCORES, SCORES == 9, high_fails=False)
    assert choose_threshold(options, min_recall=1) == (5.5, True)


def test_the_curve_recovers_true_probabilities_on_a_crowded_scale():
    random = np.random.default_rng(0)
    skill = random.normal(size=4000)
    labels, scores = (random.random(4000) < expit(2 * skill)) * 1.0, 100 * expit(5 + 3 * skill)
    stated = np.interp(scores, *probability_curve(labels, scores))
    assert np.abs(stated - expit(2 * skill)).mean() < 0.02


def test_a_pairs_curve_starts_at_a_half_and_rises_even_for_a_judge_that_is_always_wrong():
    p_a = np.linspace(0.05, 0.95, 20)
    knots, chances = mirrored_curve((p_a < 0.5) * 1.0, p_a)
    assert (knots[0], chances[0]) == (0.5, 0.5)
    assert (np.diff(chances) > 0).all()
    assert chances[-1] < 0.51


@pytest.mark.parametrize("sign", [1, -1])
def test_where_vetoes_catch_every_violation_the_threshold_lies_midway_to_them(sign):
    scores, bad = sign * np.array([3.0, 3.2, 4.8, 4.9, 5.0]), np.array([1, 1, 0, 0, 0])
    threshold, _ = choose_threshold(sweep(bad, scores, bad == 1, high_fails=sign < 0))
    assert threshold == pytest.approx(sign * 4)
