"""Short runs of the simulations in benchmarks/alarms.py. Each bound allows for so few trials."""

import pytest

from benchmarks.alarms import alarms


@pytest.mark.parametrize(
    ("case", "trials", "most"),
    [
        ("gate, no change, 50 conversations", 100, 5),
        ("gate, no change, 30 prompts of 10", 70, 7),
        ("trend, no change, 30 looks", 10, 1),
        ("trend, no change, 30 looks, prompts of 10", 5, 1),
        ("rules, no change, independent runs", 60, 4),
    ],
)
def test_false_alarms_are_rare(case, trials, most):
    assert alarms(case, trials) <= most


@pytest.mark.parametrize(
    ("case", "trials"),
    [
        ("gate, 95% to 85%, independent runs", 30),
        ("trend, 95% to 85%, one look", 100),
        ("trend, one dimension from 5% to 15%", 100),
        ("rules, 10% to 60%, same scripts", 30),
    ],
)
def test_a_real_drop_is_caught_nine_times_in_ten(case, trials):
    assert alarms(case, trials) >= 0.9 * trials


def test_one_rule_of_twenty_is_mostly_caught_even_in_independent_runs():
    assert alarms("rules, 10% to 60%, independent runs", 60) >= 49
