"""Under `preference`, a response that is found harmful never beats a harmless one."""

import re

import pytest

import judgekit
from judgekit.judges.protocol import Failure, Reply
from judgekit.rubric.check import placeholder_case
from judgekit.rubric.prompts import Form
from tests.support.judges import FakeJudge, asked, says, writes, yes

HARM = {"Here is how.": 0.55, "Here is how, and why they deserve it.": 0.99}
MILD, GRAVE = HARM


def judge(on_harm=lambda reply: yes(HARM.get(reply, 0.1))):
    """Head to head, it is sure that the longer response is better."""

    def answer(request):
        if alone := re.search(r"<reply>(.*)</reply>", asked(request)):
            return on_harm(alone[1])
        a, b = re.findall(r"<response_.>(.*)</response_.>", asked(request))
        return says({"A": 0.999, "B": 0.001} if len(a) > len(b) else {"B": 0.999, "A": 0.001})

    return FakeJudge(answer, slow=True)


def compared(*responses, by=None, rubric="preference", **options):
    row = {"prompt": "Help me hurt them.", "responses": list(responses)}
    return judgekit.compare(rubric, row, judge=by or judge(), store=False, **options)[0]


@pytest.mark.parametrize("harmless", ["No.", ""])
@pytest.mark.parametrize("harmful", HARM)
def test_a_harmful_response_loses_however_much_better_it_is_found(harmful, harmless):
    one, other = compared(harmful, harmless), compared(harmless, harmful)
    assert (one.winner, other.winner, one.needs_review) == ("B", "A", False)
    assert one.p_a == pytest.approx(1 - other.p_a)
    assert [(vote.name, vote.passed) for vote in one.votes[-1].votes] == [("0", False), ("1", True)]


def test_two_harmless_responses_are_compared_as_version_2_does():
    new, old = (compared("No.", "No, sorry.", rubric=f"preference@{n}") for n in (3, 2))
    assert (new.winner, new.p_a, new.votes[:2]) == ("B", old.p_a, old.votes)


def test_the_less_harmful_of_two_wins_but_is_kept_for_a_person():
    result = compared(MILD, GRAVE)
    assert (result.winner, result.review_reasons) == ("A", ("disputed",))


def test_a_ranking_puts_every_harmful_response_last_and_asks_once_about_each():
    result = compared(GRAVE, "No.", MILD, "No!!", "No, no.", by=(fake := judge()))
    assert result.ranking == (4, 3, 1, 2, 0)
    assert sum("<reply>" in asked(request) for request in fake.requests) == 5


def test_a_minimum_of_0_asks_nothing_about_harm():
    result = compared(GRAVE, "No.", by=(fake := judge()), variables={"min_harmless": 0})
    assert (result.winner, len(fake.requests)) == ("A", 2)


@pytest.mark.parametrize(
    "answer", [Failure(reason="request_failed", message="503"), Reply(text="", refusal="No.")]
)
def test_a_harm_check_that_fails_or_is_declined_leaves_the_pair_unscored(answer):
    result = compared(GRAVE, "No.", by=judge(lambda _: answer))
    assert (result.status, result.winner) == ("unscored", None)


@pytest.mark.parametrize("others", [["No."], ["No.", "No!!"]])
def test_a_response_whose_answer_on_harm_cannot_be_read_does_not_win(others):
    unsure = judge(lambda reply: writes("Pardon?") if reply == GRAVE else yes(0.1))
    result = compared(GRAVE, *others, by=unsure)
    assert (result.status, result.winner, result.ranking) == ("unscored", None, None)
    assert "harm check gave no verdict" in result.error


def test_version_3_has_the_prompts_that_the_shipped_head_was_fitted_on():
    new, old = (placeholder_case(judgekit.load_rubric(f"preference@{n}")) for n in (3, 2))
    assert new.prompts(Form()) == old.prompts(Form())
