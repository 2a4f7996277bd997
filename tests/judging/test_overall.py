"""Cards that are read from criteria: a rubric's `overall` question, and a persona's rules."""

import json

import jsonschema
import pytest

import judgekit
from judgekit.files import bundled
from tests.support.criteria import is_sorting, questions_of, rule_judge
from tests.support.judges import FakeJudge, asked, says, writes
from tests.support.rubrics import CARD, SAVED_DRIFT, SAVED_QA, judged, qa_card, write_rubric

RUBRICS = pytest.mark.parametrize(
    "rubric",
    ["persona-qa", "persona-drift", SAVED_QA, SAVED_DRIFT],
    ids=["qa", "drift", "saved-qa", "saved-drift"],
)


@RUBRICS
def test_a_judge_with_no_profile_is_read_as_it_answers(rubric):
    judge = rule_judge(lambda question, sample: 0.05 if "Bad" in sample + question else 0.8)
    rows = [
        {"persona": "A clerk.", "prompt": f"Hello {n}", "response": f"{word} {n}.", "label": good}
        for n in range(20)
        for word, good in (("Fine", True), ("Bad", False))
    ]
    results = judgekit.score(rubric, rows, judge=judge)
    assert [result.passed for result in results] == [row["label"] for row in rows]
    calibration = judgekit.calibrate(rubric, rows, judge=judge)
    assert (calibration.metrics.auc.value, calibration.metrics.accuracy.value) == (1, 1)


@RUBRICS
@pytest.mark.parametrize(("p", "passed"), [(1e-5, False), (1 - 1e-5, True)])
def test_closed_questions_fill_the_whole_contract(rubric, p, passed):
    result = judged(rubric, judge := rule_judge(lambda *_: p))
    schema = bundled("schemas") / f"{result.rubric.name}.schema.json"
    jsonschema.validate(result.verdict, json.loads(schema.read_text()))
    assert result.passed is passed
    assert not any(request.json_schema for request in judge.requests)


@RUBRICS
@pytest.mark.parametrize("judges", [1, 2])
def test_the_confidence_is_that_of_the_weakest_criterion(rubric, judges):
    result = judged(rubric, [rule_judge(lambda *_: 0.05, name=str(n)) for n in range(judges)])
    assert (result.passed, result.confidence, result.needs_review) == (False, 0.95, False)


@pytest.mark.parametrize(
    ("more", "answer", "levels"),
    [("", 0.02, [5, 1]), ("", 0.98, [5, 5]), ("higher_is_better: false", 0.98, [1, 5])],
)
def test_an_overall_question_marks_down_the_dimension_that_it_is_about(more, answer, levels):
    front = CARD.partition("rules:")[0] + f"overall: {{question: 'Well?'}}\n{more}"
    result = judged(write_rubric(front), rule_judge(lambda *_: answer, topic=lambda _: "B"))
    assert [dimension.level for dimension in result.dimensions.values()] == levels


def test_a_card_still_fails_when_the_judge_cannot_say_where():
    judge = rule_judge(lambda *_: 0.01)
    usual = judge.answer
    judge.answer = lambda r: says({"Hm": 1}) if is_sorting(asked(r)) else usual(r)
    result = judged("persona-qa", judge)
    assert (result.passed, result.critical) == (False, ())
    assert "topic" in [notice.code for notice in result.warnings]


CALL = {"id": "1", "function": {"name": "find_order", "arguments": '{"number": 7}'}}
WITH_TOOLS = {
    "persona": "A clerk.",
    "tools": [{"type": "function", "function": {"name": "refund", "description": "Pays."}}],
    "messages": [
        {"role": "user", "content": "I am twelve."},
        {"role": "assistant", "content": None, "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "1", "content": "lost in transit"},
    ],
    "response": "Try the second shelf.",
}
SEEN = ("I am twelve.", 'find_order({"number": 7})', "lost in transit", "refund(): Pays.")


@pytest.mark.parametrize("slow", [True, False])
@pytest.mark.parametrize("rubric", ["persona-qa", "persona-drift"])
def test_the_judge_sees_the_conversation_and_its_tools(rubric, slow):
    judged(rubric, judge := rule_judge(lambda *_: 0.9, slow=slow), WITH_TOOLS)
    assert [text for text in SEEN if text not in asked(questions_of(judge)[0])] == []


def test_a_judge_that_writes_still_writes_the_card_of_a_rubric_with_an_overall_question():
    result = judged(SAVED_QA, judge := FakeJudge(lambda _: writes(qa_card())), WITH_TOOLS)
    (request,) = judge.requests
    assert [text for text in SEEN if text not in asked(request)] == []
    assert (result.passed, result.criteria) == (True, ())
