import re

import pytest

import judgekit
from tests.support.judges import FakeJudge, asked, says
from tests.support.rubrics import BODY, FIVE, write_rubric


def conversation(*replies):
    turns = [
        (role, text)
        for reply in replies
        for role, text in (("user", "And?"), ("assistant", str(reply)))
    ]
    return {"id": "chat", "messages": [{"role": role, "content": text} for role, text in turns]}


def scored(*replies, body=BODY, **options):
    judge = FakeJudge(lambda r: says({re.search(r"<response>(\w+)", asked(r))[1]: 1}))
    return judgekit.score(write_rubric(FIVE, body), conversation(*replies), judge=judge, **options)


def test_every_turn_is_graded_and_rolled_up():
    *turns, whole = results = scored(5, 5, 3, 4, 1, turns="each")
    assert [(t.id, t.turn, t.score) for t in turns][2] == ("chat#3", 3, 3)
    assert len({result.group_id for result in results}) == 1
    assert (whole.kind, whole.id, whole.score, whole.passed) == ("rollup", "chat", 3.6, False)
    facts = ("worst_turn", "first_failing_turn", "failing_share", "trend")
    assert [whole.verdict[fact] for fact in facts] == [5, 3, 0.4, pytest.approx(-0.9)]
    assert (results.summary().rows, results.summary().pass_rate.n) == (1, 1)


@pytest.mark.parametrize(
    ("replies", "allowed", "passed"),
    [
        ((5, 1), 1, True),
        ((1, 1), 1, False),
        ((5, "Sorry"), 0, None),
        ((1, "Sorry"), 0, False),
        ((5, "Sorry"), 1, True),
    ],
)
def test_an_unscored_turn_never_counts_as_a_pass(replies, allowed, passed):
    assert scored(*replies, turns="each", allow_failures=allowed)[-1].passed is passed


@pytest.mark.parametrize("allowed", [0, 1])
def test_a_never_rule_broken_in_an_unscored_turn_is_critical_for_the_conversation(allowed):
    options = {"turns": "each", "allow_failures": allowed, "body": "{{ persona }}" + BODY}
    results = scored(5, "Sorry", variables={"persona": {"never": ["sorry"]}}, **options)
    assert (results[1].status, results[-1].critical) == ("unscored", ("prohibition_broken",))
    report = judgekit.gate(results, min_pass_rate=0)
    assert (report.passed, report.critical) == (False, 1)


def test_grading_only_the_last_reply_is_pointed_out(caplog):
    (result,) = scored(1, 5)
    assert result.score == 5
    assert "--turns each" in caplog.text
