"""Panels, and what becomes of single criteria over turns and opinions."""

import pytest

from judgekit.judging import reduce
from judgekit.results.model import CriterionResult
from tests.support.criteria import rule_judge
from tests.support.results import make_result
from tests.support.rubrics import CARD, judged, write_rubric


@pytest.mark.parametrize("rubric", ["persona-qa", "persona-drift", None])
@pytest.mark.parametrize(("first", "passed"), [(0.02, False), (0.7, True)])
def test_a_panel_combines_probabilities_so_that_a_sure_no_outweighs_a_fair_yes(
    rubric, first, passed
):
    def judge(p):
        return rule_judge(lambda *_: p, name=str(p))

    result = judged(rubric or write_rubric(CARD), [judge(first), judge(0.8)])
    assert (result.passed, result.votes[1].passed) == (passed, True)
    assert result.vetoed == (not passed) if rubric else (result.score >= 3.5) == passed


def criterion(given, weight=1):
    """From the probability that it is met, or else the verdict."""
    if isinstance(given, str):
        return CriterionResult(id="c", text="Is kind.", verdict=given, weight=weight)
    verdict = "met" if given > 0.5 else "unmet"
    return criterion(verdict, weight).replace(probability=given, evidence=f"At {given}.")


@pytest.mark.parametrize(
    ("turns", "weight", "whole"),
    [
        ([0.9, 0.4, "unscored", 0.1], 1, 0.1),
        ([0.9, "unscored", "not_applicable"], 1, "unscored"),
        (["not_applicable", 0.9, 0.7], 1, 0.7),
        (["not_applicable", "not_applicable"], 1, "not_applicable"),
        ([0.1, 0.8, "unscored"], -1, 0.8),
    ],
)
def test_a_conversation_has_each_criterion_as_its_worst_turn_has_it(turns, weight, whole):
    results = [
        make_result(f"c#{n}", turn=n, score=5, passed=True, method="logprobs").replace(
            criteria=(criterion(given, weight),)
        )
        for n, given in enumerate(turns, 1)
    ]
    assert reduce.over_turns(make_result("c"), results, 0).criteria == (criterion(whole, weight),)


@pytest.mark.parametrize(
    ("opinions", "weight", "combined"),
    [
        ([0.02, 0.8], 1, ("unmet", 0.41, "At 0.02.", True)),
        ([0.98, 0.2], -1, ("met", 0.59, "At 0.98.", True)),
        ([0.9, 0.7, "unscored"], 1, ("met", 0.8, "At 0.9.", False)),
        ([0.1, "not_applicable"], 1, ("unmet", 0.1, "At 0.1.", True)),
        ([0.1, "not_applicable", "not_applicable"], 1, ("not_applicable", None, None, True)),
        (["unscored", "unscored"], 1, ("unscored", None, None, False)),
    ],
)
def test_a_panel_has_each_criterion_by_its_mean_probability(opinions, weight, combined):
    found = reduce._mean([criterion(given, weight) for given in opinions])
    assert (found.verdict, found.probability, found.evidence, found.doubtful) == combined
