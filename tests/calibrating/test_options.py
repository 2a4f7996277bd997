"""An option of `calibrate` is used or refused, and never passed over."""

import pytest

import judgekit
from tests.support.chats import chat, graded, label
from tests.support.golden import golden_rows, reading_judge
from tests.support.judges import FakeJudge, asked, says
from tests.support.rubrics import BODY, PERCENT, write_rubric

INPUTS = "inputs: {wording: {default: old}, limit: {default: 50}}"


@pytest.fixture
def rubric():
    return write_rubric(INPUTS + PERCENT, "{{ wording }} {{ limit }} {{ context }}" + BODY)


@pytest.fixture
def results(rubric):
    rows = [row | {"context": "Then."} for row in golden_rows(20, 6)]
    return judgekit.score(rubric, rows, judge=reading_judge())


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"variables": {"wording": "new"}}, "wording"),
        ({"variables": {"context": "Now."}}, "context"),
        ({"method": "sampled"}, "method"),
        ({"passes": 3}, "passes"),
        ({"draws": 3}, "draws"),
        ({"turns": "each"}, "turns"),
        ({"adapter": "mine"}, "adapter"),
        ({"base_url": "http://judge.invalid/v1"}, "base.url"),
        ({"columns": {"label": "stored"}}, "columns of an input file"),
    ],
)
def test_an_option_that_stored_verdicts_were_not_made_with_is_refused(
    rubric, results, options, named
):
    with pytest.raises(judgekit.InputError, match=named):
        judgekit.calibrate(rubric, results, **options)


def test_options_that_are_true_of_the_stored_verdicts_are_accepted(rubric, results):
    variables = {"wording": "old", "limit": "50", "context": "Then."}
    found = judgekit.calibrate(rubric, results, variables=variables, passes=1, turns="last")
    assert found.rule == judgekit.calibrate(rubric, results).rule


def test_a_named_judge_is_asked_with_the_new_wording(rubric, results):
    judge = reading_judge()
    judgekit.calibrate(rubric, results, judge=judge, variables={"wording": "new"})
    assert [asked(request).split()[0] for request in judge.requests] == ["new"] * 20


def test_another_tools_scores_take_no_option_of_a_judge(rubric):
    with pytest.raises(judgekit.InputError, match=r"passes.* says how to ask a judge"):
        judgekit.calibrate(rubric, golden_rows(20), scores="stored", passes=3)


def test_labelled_conversations_are_judged_again_turn_by_turn():
    chats = graded(chat(f"c{n}", 3, bad=[1] * (n < 6)) for n in range(12))
    chats.save("r.jsonl")
    for result in chats:
        if not result.is_turn:
            label("r.jsonl", result, result.passed)
    judge = FakeJudge(lambda _: says({"30": 1}))
    assert judgekit.calibrate(write_rubric(), "r.jsonl", judge=judge).unit == "conversation"


def test_a_calibration_that_is_worse_than_none_says_so_first():
    """The rubric's own pass mark parts these rows, and one fitted without the 50 misses it."""
    scores = [0, 5, 10, 15, 20, 50, 85, 90, 95, 99]
    rows = [{"prompt": f"Q{s}", "response": f"worth {s}", "label": s >= 50} for s in scores]
    found = judgekit.calibrate(write_rubric(), rows, judge=reading_judge())
    assert found.finding.message.startswith(
        "This calibration does worse than none. Agreement is 100% without it, and 90% with it."
    )
    better = judgekit.calibrate(write_rubric(), golden_rows(60, 6), judge=reading_judge())
    assert better.finding.message.startswith("The judge is fit")
