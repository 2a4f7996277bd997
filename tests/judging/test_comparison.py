import math
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import judgekit
from judgekit.judges.protocol import Failure
from judgekit.judging.distribution import sigmoid
from tests.support.judges import FakeJudge, asked, says, writes
from tests.support.rubrics import ROW, SAVED_QA, pair_rubric, qa_card, write_rubric


def shown(request):
    return re.findall(r"<[ab]>(.*)</[ab]>", asked(request))


def numbers_judge(bias=0.0, name="fake", sign=1):
    """Likes the larger number, and the first position by `bias` in log-odds."""

    def answer(request):
        first, second = map(float, shown(request))
        p = min(max(sigmoid(sign * (first - second) + bias), 1e-9), 1 - 1e-9)
        return says({"A": p, "B": 1 - p})

    return FakeJudge(answer, name=name)


def compared(judge, *responses, rubric=None, **options):
    row = {"prompt": "Pick.", "persona": ROW["persona"], "responses": list(map(str, responses))}
    (result,) = judgekit.compare(rubric or pair_rubric(), row, judge=judge, store=False, **options)
    return result


def test_position_bias_cancels_even_when_the_two_orders_name_different_winners():
    result = compared(numbers_judge(bias=3), 1, 2)
    assert (result.winner, result.p_a) == ("B", pytest.approx(sigmoid(-1), abs=1e-6))
    assert [(vote.name, vote.winner) for vote in result.votes] == [("AB", "A"), ("BA", "B")]
    assert not result.needs_review


def test_swapping_the_responses_mirrors_the_result():
    rubric = judgekit.load_rubric(pair_rubric())

    @given(st.floats(-3, 3), st.floats(-3, 3), st.floats(-2, 2))
    def mirrored(a, b, bias):
        rows = [{"prompt": "Pick.", "responses": [str(x), str(y)]} for x, y in ((a, b), (b, a))]
        one, other = judgekit.compare(rubric, rows, judge=numbers_judge(bias), store=False)
        assert one.p_a + other.p_a == pytest.approx(1, abs=1e-12)
        assert one.confidence == other.confidence
        assert (one.winner, other.winner) in {("A", "B"), ("B", "A"), ("TIE", "TIE")}

    mirrored()


@pytest.mark.parametrize(
    ("judge", "method"),
    [
        (FakeJudge(lambda _: says({"A": 1})), None),
        (FakeJudge(lambda _: writes("A"), logprobs=False), None),
        (FakeJudge(lambda _: writes({"explanation": "", "winner": "A"})), "json"),
    ],
)
def test_a_judge_that_always_says_a_has_no_preference(judge, method):
    result = compared(judge, 1, 2, method=method)
    assert (result.winner, result.p_a, result.review_reasons) == ("TIE", 0.5, ("tie",))


def test_a_judge_without_logprobs_votes_in_both_orders():
    judge = FakeJudge(lambda r: writes("A" if shown(r)[0] == "2" else "B"), logprobs=False)
    result = compared(judge, 1, 2)
    assert (result.winner, result.method, len(judge.requests)) == ("B", "sampled", 2)


def test_identical_responses_tie_without_a_call():
    result = compared(judge := numbers_judge(), 1, 1)
    assert (result.winner, judge.requests) == ("TIE", [])


@pytest.mark.parametrize(
    "second", [Failure(reason="request_failed", message="500"), says({"Both": 1})]
)
def test_a_pair_that_fails_in_either_order_is_unscored(second):
    result = compared(FakeJudge(lambda r: says({"A": 1}) if shown(r)[0] == "1" else second), 1, 2)
    assert (result.status, result.winner, result.p_a) == ("unscored", None, None)


def test_which_response_was_chosen_never_shows():
    def prompts(chosen, rejected):
        judge = FakeJudge(lambda _: says({"A": 1}))
        row = {"prompt": "Pick.", "chosen": chosen, "rejected": rejected}
        judgekit.compare("preference", row, judge=judge, store=False)
        return {request.messages for request in judge.requests}

    assert prompts("Tea.", "Coffee.") == prompts("Coffee.", "Tea.")


def test_a_pointwise_rubric_compares_distributions_and_the_lower_unwanted_score_wins():
    tops = {"x": {"10": 0.5, "60": 0.5}, "y": {"60": 0.8, "5": 0.2}}
    judge = FakeJudge(lambda r: says(tops[re.search("<response>(.)", asked(r))[1]]))
    result = compared(judge, "x", "y", rubric=write_rubric())
    assert (result.winner, result.p_a) == ("A", pytest.approx(0.5 * 0.8 + 0.5 * 0.8 / 2))


def test_persona_qa_fills_its_pairwise_result_and_a_veto_loses():
    cards = {"AAA": qa_card(5, 5, 5, 5, 2), "BBB": qa_card(4, 4, 4, 4, 4)}
    judge = FakeJudge(lambda r: writes(cards["AAA" if "AAA" in asked(r) else "BBB"]))
    result = compared(judge, "AAA", "BBB", rubric=SAVED_QA)
    assert (result.winner, result.verdict["pairwise_result"]) == ("B", "RESPONSE_B")


def test_rubrics_or_judges_that_disagree_are_flagged():
    def answer(request):
        return numbers_judge(sign=-0.5 if "contrary" in asked(request) else 1).answer(request)

    agreed = compared(FakeJudge(answer), 3, 1, rubric=[pair_rubric(), pair_rubric("alike")])
    assert (agreed.winner, agreed.needs_review, agreed.rubric.name) == ("A", False, "better+alike")
    split = compared(FakeJudge(answer), 3, 1, rubric=[pair_rubric(), pair_rubric("contrary")])
    assert ([v.winner for v in split.votes], split.review_reasons) == (["A", "B"], ("disputed",))
    judges = [numbers_judge(), numbers_judge(name="other", sign=-0.5)]
    assert compared(judges, 3, 1).review_reasons == ("disputed",)


def test_a_few_responses_are_ranked_by_all_pairs():
    result = compared(numbers_judge(bias=1), 2, 0, 3, 1)
    assert (result.ranking, len(result.votes), result.winner) == ((2, 0, 3, 1), 6, None)


def test_many_responses_are_ranked_in_about_n_log_n_comparisons():
    values = random.Random(0).sample(range(32), 32)
    result = compared(numbers_judge(), *(value / 4 for value in values))
    assert len(result.votes) <= 32 * math.log2(32) + 3
    ranked = [values[index] for index in result.ranking]
    assert (ranked[0], ranked[-1]) == (31, 0)
    assert max(abs(place - (31 - value)) for place, value in enumerate(ranked)) <= 2


def by_cards(a, b):
    judge = FakeJudge(lambda r: writes(a if "AAA" in asked(r) else b))
    return compared(judge, "AAA", "BBB", rubric=SAVED_QA)


def test_a_small_gap_between_written_scores_is_not_certainty():
    result = by_cards(qa_card(), qa_card(5, 5, 5, 5, 4))
    assert result.winner == "A" and result.confidence < 0.65


def test_a_winner_with_a_critical_failure_is_set_aside():
    critical = {"critical_failures": ["role_overreach"]}
    assert by_cards(qa_card(**critical), qa_card(3, 3, 3, 3, 3, **critical)).needs_review
