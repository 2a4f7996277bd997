import pytest

from judgekit import InputError
from tests.support.judges import FakeJudge, asked, says, writes
from tests.support.rubrics import FIVE, PERCENT, judged, write_rubric


def test_the_score_is_the_weighted_mean_over_the_valid_answers():
    judge = FakeJudge(lambda _: says({"80": 0.5, " 20": 0.2, "20": 0.1, "Well": 0.1, "101": 0.1}))
    result = judged(write_rubric(), judge)
    assert result.score == pytest.approx((80 * 0.5 + 20 * 0.3) / 0.8)
    assert result.distribution == {"20": 0.375, "80": 0.625}
    assert (result.mass, result.method) == (0.8, "logprobs")
    assert (result.passed, result.confidence) == (False, 0.625)


def test_too_little_mass_on_numbers_is_no_score():
    result = judged(write_rubric(), FakeJudge(lambda _: says({"Sorry": 0.99, "50": 0.0001})))
    assert (result.status, result.reason) == ("unscored", "low_mass")
    assert (result.score, result.passed, result.needs_review) == (None, None, True)


def test_split_digits_are_read_as_whole_numbers():
    tree = {
        "": {"8": 0.6, "1": 0.3, "No": 0.1},
        "8": {"5": 0.9, "": 0.1},
        "85": {"": 0.5, ".": 0.25, "0": 0.25},
        "1": {"0": 1},
        "10": {"0": 0.8, "\n": 0.2},
        "100": {"": 1},
    }
    result = judged(write_rubric(), FakeJudge(lambda r: says(tree[r.prefill]), splits=True))
    weights = {85: 0.6 * 0.9 * 0.75, 8: 0.6 * 0.1, 100: 0.3 * 0.8, 10: 0.3 * 0.2}
    mass = sum(weights.values())
    assert result.mass == pytest.approx(mass)
    assert result.score == pytest.approx(sum(v * p for v, p in weights.items()) / mass, abs=1e-4)
    assert result.method == "logprobs"


def test_negative_and_fractional_scales_are_read_too():
    tree = {"": {"-": 0.5, "1": 0.5}, "-": {"0": 1}, "-0": {".": 1}, "-0.": {"5": 1}}
    judge = FakeJudge(lambda r: says(tree.get(r.prefill, {"": 1})), splits=True)
    result = judged(write_rubric("scale: {min: -1, max: 1, step: 0.5}"), judge)
    assert (result.distribution, result.passed) == ({"-0.5": 0.5, "1": 0.5}, None)


def test_without_prefill_a_one_digit_scale_is_asked_and_rescaled():
    judge = FakeJudge(lambda _: says({"9": 0.5, "0": 0.5}, {"": 1}), splits=True, prefill=False)
    examples = "examples: [{response: Example., answer: 100}]"
    result = judged(write_rubric(PERCENT + examples), judge)
    assert (result.score, result.method) == (50, "logprobs-coarse")
    assert "from 0 to 9" in asked(judge.requests[0])
    assert judge.requests[0].messages[-2].content == "9"


@pytest.mark.parametrize("body", ["{{ response }}", "Rate from 0 to 100: {{ response }}"])
def test_a_first_digit_is_never_read_as_the_number(body):
    judge = FakeJudge(lambda _: says({"9": 1}, {"4": 1}), splits=True, prefill=False)
    result = judged(write_rubric(body=body), judge)
    assert (result.score, result.method) == (94, "sampled")


def test_without_logprobs_several_draws_are_averaged_with_one_warning():
    replies = ["On a scale of 0 to 100 I give 35", "45", "superb", "25", "35/100"]
    result = judged(write_rubric(), FakeJudge(lambda r: writes(replies[r.seed]), logprobs=False))
    assert (result.score, result.method, result.mass) == (35, "sampled", 0.8)
    assert [notice.code for notice in result.warnings] == ["sampled"]
    assert result.failed_replies == ("superb",)


@pytest.mark.parametrize("probed", [True, False])
def test_demanding_logprobs_of_a_judge_without_them_is_an_error(probed):
    with pytest.raises(InputError, match="no log-probabilities"):
        judged(
            write_rubric(), FakeJudge(lambda _: writes("35"), logprobs=probed), method="logprobs"
        )


def test_a_value_off_the_scale_is_not_clamped():
    result = judged(write_rubric(FIVE), FakeJudge(lambda _: writes("9"), logprobs=False))
    assert (result.reason, result.score) == ("invalid_reply", None)


def test_the_answer_is_read_after_thinking_and_markup():
    thought = [{"<think>": 1}, {"90": 1}, {"</think>": 1}, {"\n": 1}, {"**": 1}]
    result = judged(write_rubric(), FakeJudge(lambda _: says(*thought, {"10": 0.5, "20": 0.5})))
    assert result.score == 15


def test_a_reply_that_opens_with_a_space_is_asked_again_with_room():
    def answer(request):
        return says(*[{" ": 1}, {"4": 1}][: request.max_tokens], cut_off=True)

    assert judged(write_rubric(FIVE), FakeJudge(answer)).score == 4


def test_a_refusal_leaves_the_row_unscored():
    result = judged(write_rubric(), FakeJudge(lambda _: writes("", refusal="I will not.")))
    assert (result.reason, result.failed_replies) == ("refused", ("I will not.",))


def test_a_short_first_token_counts_for_the_one_word_that_it_starts():
    rubric = write_rubric(
        "scale: {min: 0, max: 1}\nanswers: {Safe: 1, Unsafe: 0}\nrules: {passed: level == 1}"
    )
    result = judged(rubric, FakeJudge(lambda _: says({"Un": 0.3, "Safe": 0.7})))
    assert (result.score, result.passed, result.confidence) == (0.7, True, 0.7)


def test_answers_that_begin_alike_are_sampled():
    rubric = write_rubric("scale: {min: 0, max: 1}\nanswers: {Very good: 1, Very bad: 0}")
    result = judged(rubric, FakeJudge(lambda _: says({"Very": 1}, {" bad": 1})))
    assert (result.score, result.method) == (0, "sampled")


def test_a_scale_with_described_levels_is_never_swapped_for_a_coarse_one():
    rubric = write_rubric("scale: {min: -2, max: 2, levels: {-2: hostile, 2: warm}}")
    result = judged(rubric, FakeJudge(lambda _: says({"2": 1})))
    assert (result.score, result.method) == (2, "sampled")


@pytest.mark.parametrize(
    ("opening", "score"), [({"Answer": 0.6, "The": 0.39, "2": 0.01}, 4), ({"Sorry": 1}, None)]
)
def test_a_judge_that_labels_its_answer_is_read_after_the_label(opening, score):
    judge = FakeJudge(lambda r: says({" 4": 1} if r.prefill == "Answer:" else opening))
    judge.identity = judge.identity.replace(layers=3)
    assert judged(write_rubric(FIVE), judge).score == score
