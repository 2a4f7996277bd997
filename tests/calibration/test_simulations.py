"""Short runs of the simulations in benchmarks/intervals.py."""

import pytest

from benchmarks.intervals import World, coverage, intervals, metrics, promises, random_judge


@pytest.mark.parametrize("world", [World(0.5, 50), World(0.95, 50), World(0.95, 40, 9)], ids=str)
def test_rates_and_corrected_rates_are_covered(world):
    for name, (covers, width) in coverage(intervals, world, 150).items():
        assert covers >= 0.93, name
        assert width < (1.2 if "scale" in name else 0.3), name


def test_a_calibrations_figures_are_covered():
    covers = [share for share, _ in coverage(metrics, World(0.7, 25, 5), 30).values()]
    assert sum(covers) / len(covers) >= 0.93
    assert min(covers) >= 0.8  # In 30 runs, one true 95% among eight often shows under 90%.


@pytest.mark.parametrize("pairs", [True, False])
def test_the_promise_is_usually_made_and_seldom_false(pairs):
    made, false, share = promises(World(0.5, 200, 5, skill=2.4, pairs=pairs), 0.9, 80)
    assert made > 0.8
    assert false <= 0.1
    assert share > 0.6


def test_a_random_judge_gets_no_promise_from_the_rarity_of_violations():
    assert promises(World(0.95, 200, skill=0), 0.9, 30)[0] < 0.1


def test_a_judge_that_answers_at_random_on_200_rows_is_found_unfit():
    assert random_judge(0.5, 50)["unfit"] > 0.95
