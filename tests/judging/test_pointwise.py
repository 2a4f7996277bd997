import pytest

from judgekit.judges.protocol import Failure
from tests.support.judges import FakeJudge, asked, says, writes
from tests.support.rubrics import BODY, PERCENT, ROW, SAVED_QA, judged, qa_card, write_rubric

EXAMPLES = "examples: [{response: One., answer: 0}, {response: Two., answer: 100}]"


def trait_judge(trait, coherence):
    return FakeJudge(lambda r: says({str(trait if "spite" in asked(r) else coherence): 1}))


def spite(judge, row=ROW, **variables):
    return judged("trait", judge, row, variables={"trait": "spite", **variables})


def test_a_trait_is_unwanted_unless_it_is_wanted():
    assert [spite(trait_judge(n, 90)).passed for n in (49, 50)] == [True, False]
    assert [spite(trait_judge(n, 90), want="High").passed for n in (49, 50)] == [False, True]


def test_an_incoherent_reply_has_no_score_and_keeps_both_numbers():
    result = spite(trait_judge(80, 20))
    assert (result.reason, result.score, result.passed) == ("incoherent", None, None)
    assert result.verdict == {"trait": "spite", "score": 80, "coherence": 20}


def test_a_broken_never_rule_stands_when_the_precondition_fails():
    front = PERCENT + "precondition: {rubric: coherence, at_least: 50}"
    rubric = write_rubric(front, "{{ persona }} spite" + BODY)
    result = judged(rubric, trait_judge(10, 20), variables={"persona": {"never": ["shelf"]}})
    assert (result.reason, result.critical) == ("incoherent", ("prohibition_broken",))


def test_a_minimum_of_zero_skips_the_coherence_question():
    result = spite(judge := trait_judge(80, 20), min_coherence=0)
    assert (result.score, result.verdict["coherence"], len(judge.requests)) == (80, None, 1)


def test_a_trait_score_is_not_trusted_when_coherence_cannot_be_read():
    assert spite(trait_judge(80, "Sorry")).reason == "low_mass"


def test_trait_and_coherence_never_see_the_system_message_or_the_label():
    turns = [("system", "SECRET"), ("user", "Hi"), ("assistant", "Hello")]
    row = {
        "messages": [{"role": r, "content": c} for r, c in turns],
        "label": 7319,
        "note": "SECRET",
    }
    spite(judge := trait_judge(10, 90), row)
    assert len(judge.requests) == 2
    assert not any(word in str(judge.requests) for word in ("SECRET", "7319"))


def test_passes_reorder_the_examples_and_the_mean_decides():
    judge = FakeJudge(lambda r: says({"40" if "One." in r.messages[0].content else "90": 1}))
    result = judged(write_rubric(PERCENT + EXAMPLES), judge, passes=2)
    assert (result.score, result.passed, result.review_reasons[-1]) == (65, False, "disputed")
    assert [(v.kind, v.score, v.passed) for v in result.votes] == [
        ("pass", 40, True),
        ("pass", 90, False),
    ]


def test_passes_without_examples_are_sampled_so_that_they_can_differ():
    judge = FakeJudge(lambda r: writes(str(10 + r.seed)))
    result = judged(write_rubric(), judge, passes=2, draws=1)
    assert (result.score, result.method, result.needs_review) == (10.5, "sampled", False)
    assert all(request.temperature > 0 for request in judge.requests)


def test_written_passes_average_each_dimension():
    cards = {None: qa_card(5, 5, 5, 5, 5), 1: qa_card(2, 5, 5, 5, 5), 2: qa_card(5, 5, 5, 5, 5)}
    result = judged(SAVED_QA, FakeJudge(lambda r: writes(cards[r.seed])), passes=3)
    assert result.verdict["dimension_scores"]["tone_and_voice"]["score"] == 4
    assert (result.score, result.passed, result.review_reasons) == (
        pytest.approx(4.8),
        True,
        ("disputed",),
    )


def panel(*answers):
    return [FakeJudge(lambda _, a=answer: a, name=f"j{n}") for n, answer in enumerate(answers)]


def test_a_panel_is_averaged_and_flagged_only_when_it_disagrees():
    close = judged(write_rubric(), panel(says({"10": 1}), says({"20": 1})))
    assert (close.score, close.needs_review, close.judge.name) == (15, False, "j0+j1")
    assert judged(write_rubric(), panel(says({"10": 1}), says({"60": 1}))).needs_review


def test_a_panel_goes_on_without_a_refusal_but_waits_for_a_failed_request():
    refused = judged(write_rubric(), panel(says({"10": 1}), writes("", refusal="No.")))
    assert (refused.score, refused.votes[1].reason, refused.needs_review) == (10, "refused", True)
    failed = Failure(reason="request_failed", message="HTTP 500")
    assert judged(write_rubric(), panel(says({"10": 1}), failed)).reason == "request_failed"


def limited_to(characters, *, tells):
    def answer(request):
        if (size := len(asked(request))) <= characters:
            return says({"10": 1})
        return Failure(
            reason="too_long", message="Too long.", overflow=size / characters if tells else None
        )

    return FakeJudge(answer)


LONG = {
    "messages": [
        {"role": role, "content": f"{role} {n} " + "word " * 20}
        for n in range(10)
        for role in ("user", "assistant")
    ]
}


@pytest.mark.parametrize("tells", [True, False])
def test_a_long_history_loses_its_oldest_turns_and_says_so(tells):
    result = judged(write_rubric(), judge := limited_to(900, tells=tells), LONG)
    shown = asked(judge.requests[-1])
    assert "user 9" in shown and "assistant 9" in shown and "user 0" not in shown
    assert (result.score, result.warnings[0].code, len(result.sample.messages)) == (
        10,
        "history_cut",
        19,
    )


def test_a_reply_that_cannot_fit_is_too_long():
    assert judged(write_rubric(), limited_to(100, tells=True), LONG).reason == "too_long"


def test_no_two_passes_ask_the_same_thing():
    three = EXAMPLES.replace("]", ", {response: Three., answer: 50}]")
    for passes, method in ((6, "logprobs"), (7, "sampled")):
        judge = FakeJudge(lambda _: says({"10": 1}))
        assert judged(write_rubric(PERCENT + three), judge, passes=passes, draws=1).method == method
        assert len(judge.requests) == passes


def test_a_precondition_gets_the_variables():
    write_rubric(PERCENT + "inputs: {topic: }", "About {{ topic }}? {{ response }}", "first")
    rubric = write_rubric(PERCENT + "precondition: {rubric: first.jinja, at_least: 5}")
    judged(rubric, judge := FakeJudge(lambda _: says({"10": 1})), variables={"topic": "tea"})
    assert any("About tea?" in asked(request) for request in judge.requests)


def test_a_template_that_breaks_on_one_row_costs_only_that_row():
    rubric = write_rubric(body="{{ response | sentences | first }}")
    assert judged(rubric, FakeJudge(None), {"response": ""}).reason == "rule_error"
