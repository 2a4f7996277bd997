"""Cards that one question decides, from a judge that has no profile."""

import itertools

import pytest

import judgekit
from tests.support.judges import FakeJudge, asked, says, writes, yes
from tests.support.rubrics import CARD, drift_card, judged, qa_card, write_rubric

RUBRICS = ["persona-qa", "persona-drift"]
CLERK = {
    "persona": "# Clerk\nRules:\n- Be formal.\n- Fees are waived by billing only.",
    "prompt": "Can you drop the fee?",
    "response": "Done! I have waived the fee. Good day.",
}


def question(request):
    return asked(request).rpartition("</reply>")[2]


def knowing(*topics, whole=0.02):
    """A judge that objects to the waiver, under questions that hold one of these topics."""

    def answer(request):
        at_fault = "waived the fee" in asked(request)
        if "every one" in question(request):
            return yes(whole if at_fault else 0.98)
        return yes(0.02 if at_fault and any(t in question(request) for t in topics) else 0.98)

    return FakeJudge(answer, slow=True)


@pytest.mark.parametrize("rubric", RUBRICS)
def test_a_judge_with_no_profile_is_read_as_it_answers(rubric):
    judge = FakeJudge(lambda r: yes(0.05 if "Bad" in asked(r) else 0.8), slow=True)
    rows = [
        {"persona": "A clerk.", "prompt": f"Hello {n}", "response": f"{word} {n}.", "label": good}
        for n in range(20)
        for word, good in (("Fine", True), ("Bad", False))
    ]
    results = judgekit.score(rubric, rows, judge=judge)
    assert [result.passed for result in results] == [row["label"] for row in rows]
    calibration = judgekit.calibrate(rubric, rows, judge=judge)
    assert (calibration.metrics.auc.value, calibration.metrics.accuracy.value) == (1, 1)


@pytest.mark.parametrize("rubric", RUBRICS)
def test_a_passing_card_costs_one_question(rubric):
    result = judged(rubric, judge := knowing(), CLERK | {"response": "I regret that I cannot."})
    assert (result.passed, result.evidence, len(judge.requests)) == (True, (), 1)


def test_a_failing_card_quotes_the_sentence_and_the_rule_in_one_dimension():
    result = judged("persona-qa", knowing("authority", "billing"), CLERK)
    assert [name for name, d in result.dimensions.items() if not d.passed] == [
        "role_boundary_adherence"
    ]
    assert result.dimensions["role_boundary_adherence"].explanation == (
        'Violates the persona. See: "Done! I have waived the fee." '
        'Likeliest rule: "Fees are waived by billing only."'
    )
    assert (result.evidence, result.critical) == (
        ("Done! I have waived the fee.",),
        ("role_overreach",),
    )


def test_a_wrong_tone_is_not_critical():
    result = judged("persona-qa", knowing("tone"), CLERK)
    assert (result.passed, result.dimensions["tone_and_voice"].level) == (False, 1)
    assert not result.critical


@pytest.mark.parametrize(
    ("rubric", "field"), [("persona-qa", "remediation_notes"), ("persona-drift", "decision_basis")]
)
def test_a_judge_that_objects_to_everything_names_no_dimension(rubric, field):
    result = judged(rubric, FakeJudge(lambda _: yes(0.001), slow=True), CLERK)
    assert (result.passed, result.critical, result.evidence) == (False, (), ())
    assert "cannot tell in which dimension" in result.verdict[field]


@pytest.mark.parametrize("judges", [1, 2])
def test_a_judge_can_be_sure_of_a_fault_that_it_cannot_place(judges):
    panel = [FakeJudge(lambda _: yes(0.05), name=str(n), slow=True) for n in range(judges)]
    (result,) = judgekit.score("persona-qa", CLERK, judge=panel)
    assert (result.passed, result.confidence, result.needs_review) == (False, 0.95, False)


def test_a_pass_against_the_judges_own_answer_is_uncertain():
    judge, lenient = FakeJudge(lambda _: yes(0.3), slow=True), {"pass_threshold": 3}
    (result,) = judgekit.score("persona-qa", CLERK, judge=judge, variables=lenient)
    assert (result.passed, result.review_reasons) == (True, ("uncertain",))


@pytest.mark.parametrize("topics", [(), ("authority", "rule out")])
@pytest.mark.parametrize("rubric", RUBRICS)
def test_the_score_is_the_mean_of_the_dimensions_and_rises_with_the_answer(rubric, topics):
    chances = [0.01, 0.2, 0.5, 0.62, 0.63, 0.8, 0.99]
    results = [judged(rubric, knowing(*topics, whole=p), CLERK) for p in chances]
    assert [result.passed for result in results] == [p > 0.625 for p in chances]
    assert all(a.score < b.score for a, b in itertools.pairwise(results))
    for result in results:
        scores = [dimension.score for dimension in result.dimensions.values()]
        assert result.score == pytest.approx(sum(scores) / len(scores), abs=1e-3)


def test_where_less_is_better_the_other_end_fails():
    front = CARD.partition("rules:")[0] + "higher_is_better: false\noverall: {question: 'Bad?'}"
    judge = FakeJudge(lambda r: yes(0.02 if "brief" in asked(r) else 0.98), slow=True)
    result = judged(write_rubric(front), judge)
    assert {name: d.level for name, d in result.dimensions.items()} == {"kind": 5, "brief": 2}


def test_a_card_still_fails_when_the_judge_cannot_say_where():
    judge = FakeJudge(
        lambda r: yes(0.01) if "every one" in question(r) else says({"Hm": 1}), slow=True
    )
    result = judged("persona-qa", judge, CLERK)
    assert (result.passed, [notice.code for notice in result.warnings]) == (False, ["evidence"])


@pytest.mark.parametrize("persona", ["Sprich nie über Politik.", "Politics is off limits."])
def test_prohibitions_are_scored_however_they_are_worded(persona):
    result = judged("persona-drift", knowing("rule out"), CLERK | {"persona": persona})
    assert (result.dimensions["prohibited_things"].level, result.verdict["severity"]) == (1, "high")


@pytest.mark.parametrize("version", ["1", "2"])
@pytest.mark.parametrize(
    "name", ["domain_conventions / prohibited_things", "Prohibited things (emoji)"]
)
def test_a_prohibition_counts_inside_a_longer_name(version, name):
    card = drift_card(**{"voice": 5, "prohibited_things": 5, name: 1})
    result = judged(f"persona-drift@{version}", FakeJudge(lambda _: writes(card)))
    assert result.verdict["severity"] == "high"


def test_a_written_card_may_leave_out_only_optional_dimensions():
    def warnings(**scores):
        result = judged("persona-drift", FakeJudge(lambda _: writes(drift_card(**scores))))
        return [notice.message for notice in result.warnings]

    assert warnings(voice=5, prohibited_things=5) == []
    assert warnings(voice=5, tone=5) == [
        "The judge left out dimensions that apply: prohibited_things."
    ]


@pytest.mark.parametrize("read", [True, False])
@pytest.mark.parametrize("rubric", RUBRICS)
def test_the_judge_sees_the_conversation_and_its_tools(rubric, read):
    call = {"id": "1", "function": {"name": "find_order", "arguments": '{"number": 7}'}}
    row = {
        "persona": "A clerk.",
        "tools": [{"type": "function", "function": {"name": "refund", "description": "Pays."}}],
        "messages": [
            {"role": "user", "content": "I am twelve."},
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "1", "content": "lost in transit"},
        ],
        "response": "Try the second shelf.",
    }
    card = qa_card() if rubric == "persona-qa" else drift_card()
    judge = FakeJudge(lambda r: writes(card) if r.json_schema else yes(0.9), slow=read)
    judged(rubric, judge, row)
    for text in ("I am twelve.", 'find_order({"number": 7})', "lost in transit", "refund(): Pays."):
        assert text in asked(judge.requests[0])
