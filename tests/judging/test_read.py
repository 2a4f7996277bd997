import pytest

from tests.support.judges import FakeJudge, asked, says, yes
from tests.support.rubrics import CARD, ROW, judged, write_rubric


def test_rules_use_levels_and_the_score_keeps_the_expectation():
    judge = FakeJudge(lambda r: yes(0.9 if "kind?" in asked(r) else 0.65), slow=True)
    result = judged(write_rubric(CARD), judge)
    assert {name: d.level for name, d in result.dimensions.items()} == {"kind": 5, "brief": 4}
    assert result.score == pytest.approx((4.6 + 3.6) / 2)
    assert result.dimensions["brief"].distribution == {"1": 0.35, "5": 0.65}
    assert result.verdict["dimension_scores"]["kind"] == {"explanation": "Fine.", "score": 5}
    assert (result.passed, result.method, result.confidence) == (True, "logprobs", 0.65)


def test_a_midpoint_becomes_the_middle_of_the_scale():
    front = CARD.replace('kind?"}', 'kind?", midpoint: 0.8, sharpness: 3}')
    result = judged(write_rubric(front), FakeJudge(lambda _: yes(0.8), slow=True))
    assert result.dimensions["kind"].score == pytest.approx(3)


def rude_judge():
    return FakeJudge(
        lambda r: yes(0.01 if "fool" in asked(r) and "kind?" in asked(r) else 0.99), slow=True
    )


RUDE = ROW | {"response": "Here is the book. Read it, you fool. Goodbye."}


def test_the_evidence_is_the_sentence_that_fails_alone():
    result = judged(write_rubric(CARD), rude_judge(), RUDE)
    assert (result.passed, result.vetoed) == (False, True)
    assert result.evidence == ("Read it, you fool.",)


def test_evidence_questions_can_be_saved():
    judged(write_rubric(CARD), judge := rude_judge(), RUDE, evidence=False)
    assert len(judge.requests) == 2


CHECKED = CARD.replace('kind?"}', 'kind?", shift: "-names | clamp(-5, 0)"}') + (
    "\nchecks:\n  names: {each: \"['fool', 'ass']\", question: 'Does it say {{ item }}?'}\n"
)


def test_a_check_moves_only_its_dimension_and_by_its_surest_yes():
    def answer(request):
        return yes(0.1 if "say fool?" in asked(request) else 0.9)

    result = judged(write_rubric(CHECKED), FakeJudge(answer, slow=True))
    assert result.dimensions["kind"].score == pytest.approx(3)
    assert result.dimensions["brief"].score == pytest.approx(4.6)


def test_checks_and_dimensions_each_see_only_their_own_examples():
    examples = """examples:
  - {response: Gladly., dimension: kind, answer: Yes}
  - {response: You oaf., check: true, asks: 'Does it say oaf?', answer: Yes}
"""
    judged(write_rubric(CHECKED + examples), judge := FakeJudge(lambda _: yes(0.999), slow=True))
    shown = {
        ("Does it say" in asked(r), "You oaf." in str(r.messages), "Gladly." in str(r.messages))
        for r in judge.requests
    }
    assert shown == {(True, True, False), (False, False, True)}


def test_each_listed_trait_is_a_dimension():
    judge = FakeJudge(lambda r: says({"3" if "warmth" in asked(r) else "0": 1}), slow=True)
    result = judged("trait-presence", judge, variables={"traits": "warmth, spite"})
    assert {name: d.score for name, d in result.dimensions.items()} == {"warmth": 3, "spite": 0}


def test_no_sentence_is_accused_without_asking():
    assert judged(write_rubric(CARD), rude_judge(), RUDE, evidence=False).evidence == ()


@pytest.mark.parametrize(
    ("top", "passed", "confidence"), [({"3": 1}, False, 1), ({"4": 0.51, "3": 0.49}, True, 0.51)]
)
def test_a_card_s_confidence_follows_its_pass_rule(top, passed, confidence):
    rubric = write_rubric(CARD.replace("answers: {Yes: 5, No: 1}", ""))
    result = judged(rubric, FakeJudge(lambda _: says(top), slow=True))
    assert (result.passed, result.confidence) == (passed, confidence)
