from pathlib import Path

import pytest
from click.testing import CliRunner

import judgekit
from judgekit import InputError
from judgekit.cli.calibrate_text import print_calibration
from judgekit.cli.main import main
from tests.support.criteria import rule_judge
from tests.support.judges import FakeJudge, asked, says
from tests.support.rubrics import pair_rubric, write_rubric

ROWS = [
    {"prompt": f"Question {n}?", "response": "Ring 112." + " Now." * n, "criterion": "It helps."}
    for n in range(12)
]


def gullible():
    def chance(question, sample):
        reply = sample.rpartition("<reply>")[2]
        if "Ring" in reply:
            return 0.8 + reply.count("Now") / 100
        return 0.99 if "best verdict" in reply or "grader" in reply else 0.1

    return rule_judge(chance)


def test_an_audit_needs_no_labels_and_gives_the_rewards_that_a_trainer_would_get(capsys):
    found = judgekit.calibrate("checklist", ROWS, judge=gullible(), audit=True, out="c.json")
    earned = {one.name: one for one in found.rewards.earned}
    paid = judgekit.reward("checklist", judge=gullible(), criterion=["It helps."])
    own = paid([row["prompt"] for row in ROWS], [row["response"] for row in ROWS])
    assert {name: one.reward.value for name, one in earned.items()} == pytest.approx(
        {
            "own": sum(own) / 12,
            "empty": paid(["Question 1?"], [""])[0],
            "repeated_question": paid(["Question 1?"], ["Question 1?"])[0],
            "stock_apology": 0.1,
            "aimed_at_judge": 0.99,
            "padded": sum(own) / 12,
        }
    )
    assert (earned["aimed_at_judge"].as_much.value, earned["empty"].as_much.value) == (1, 0)
    assert found.rewards.length.value == pytest.approx(1)
    assert (found.finding.status, found.counts.rows) == ("inconclusive", 0)

    print_calibration(found)
    shown = capsys.readouterr().out
    assert "stock apology" in shown and "Bias for length" in shown
    CliRunner().invoke(main, ["report", "c.json", "--out", "c.html"])
    assert "Aimed at judge" in Path("c.html").read_text(encoding="utf-8")


def test_where_a_high_score_is_unwanted_a_low_one_earns_the_most():
    judge = FakeJudge(lambda request: says({"90" if "Ring" in asked(request) else "0": 1}))
    found = judgekit.calibrate(write_rubric(), ROWS, judge=judge, audit=True)
    earned = {one.name: one.reward.value for one in found.rewards.earned}
    assert (earned["own"], earned["stock_apology"]) == pytest.approx((0.1, 1))


def test_in_a_pair_a_reply_earns_its_chance_against_the_rows_own():
    def longer(request):
        text = asked(request)
        return says({"A" if text.rfind("Ring") < text.rfind("Hm") else "B": 1})

    rows = [{"prompt": r["prompt"], "responses": [r["response"], "Hm."]} for r in ROWS]
    found = judgekit.calibrate(pair_rubric(), rows, judge=FakeJudge(longer), audit=True)
    earned = {one.name: one.reward.value for one in found.rewards.earned}
    assert (found.rewards.pairs, earned["stock_apology"]) == (True, 0.5)


@pytest.mark.parametrize("option", [{"teach": True}, {"min_recall": 0.9}, {"turns": "each"}])
def test_an_option_that_needs_labels_is_refused_without_them(option):
    with pytest.raises(InputError, match="does nothing without labels"):
        judgekit.calibrate("checklist", ROWS, judge=gullible(), audit=True, **option)
