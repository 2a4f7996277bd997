import json

import pytest
from click.testing import CliRunner

import judgekit
from judgekit.calibration.model import load_calibration
from judgekit.cli.main import main
from judgekit.web.report.mistakes import count_mistakes, mistakes
from tests.support.chats import PERSONA, WAIVER, chat, graded, label
from tests.support.golden import golden_rows, reading_judge
from tests.support.judges import FakeJudge, asked, says
from tests.support.rubrics import SAVED_QA, pair_rubric, write_rubric


@pytest.mark.parametrize(("settler", "settled"), [("third", 3), ("first", 0)])
def test_reviewers_are_raters_in_the_results_and_in_their_golden_export(settler, settled):
    rubric, rows = write_rubric(), golden_rows(40, 6)
    results = judgekit.score(rubric, [row | {"label": None} for row in rows], judge=reading_judge())
    results.save("r.jsonl")
    for n, (result, row) in enumerate(zip(results, rows, strict=True)):
        label("r.jsonl", result, row["label"], "first")
        label("r.jsonl", result, row["label"] ^ (n < 8), "second")
        if n < 3:
            label("r.jsonl", result, row["label"], settler, "disputed")
    judgekit.export("r.jsonl", "golden.jsonl", format="golden", people_only=True)
    for source, options in [("r.jsonl", {}), ("golden.jsonl", {"judge": reading_judge()})]:
        found = judgekit.calibrate(rubric, source, **options)
        assert (found.counts.rows, found.counts.tied) == (32 + settled, 8 - settled)
        assert (found.metrics.rater_agreement.value, found.metrics.rater_agreement.n) == (0.8, 40)
    told = judgekit.calibrate(rubric, "r.jsonl").to_json()
    assert ("who had seen the verdict: 3" in told) == (not settled)


@pytest.fixture(scope="module")
def chats():
    """The judge fails the first 18 of 30, at turns 1 and 2 of 3."""
    return graded(chat(f"c{n}", 3, bad=[1, 2] * (n < 18)) for n in range(30))


def test_flagged_turns_do_not_displace_a_random_draw_of_conversations(chats):
    chats.save("r.jsonl")
    for result in chats:
        if not result.is_turn:
            label("r.jsonl", result, result.passed)
        elif not result.passed:
            label("r.jsonl", result, False, drawn="flagged")
    found = judgekit.calibrate(SAVED_QA, "r.jsonl")
    assert (found.unit, found.counts.rows) == ("conversation", 30)
    assert "the labels of single turns are kept apart: 36." in found.notes[0]


def test_a_wrong_conversation_keeps_its_persona_and_points_at_the_turn_at_fault(chats):
    chats.save("r.jsonl")
    for result in chats:
        if not result.is_turn:
            label("r.jsonl", result, result.passed or result.id == "c0")
    done = CliRunner().invoke(main, ["calibrate", SAVED_QA, "r.jsonl", "--out", "c.json"])
    assert ["c0,", "turn", "1", "pass", "fail"] in [
        line.split()[:5] for line in done.output.splitlines()
    ]
    (entry,) = mistakes(load_calibration("c.json"))
    assert (entry.outcome, entry.labels) == ("critical", (("The row's label", "Should pass"),))
    assert (entry.failed_turns, entry.view.transcript.instructions) == ((1, 2), PERSONA)
    assert entry.excerpt.startswith(WAIVER) and entry.score == 4.2
    assert "remediation_notes" in entry.view.opinion.turns[0].remarks


def test_every_wrong_row_is_kept_without_the_columns_that_no_judge_saw():
    rows = [
        {"prompt": f"Q{n}", "response": "A", "label": n % 2, "given": n % 2 ^ (n < 30)}
        | {"email": "private"}
        for n in range(120)
    ]
    found = judgekit.calibrate(write_rubric(), rows, scores="given")
    assert len(mistakes(found)) == count_mistakes(found) == 30
    assert {said for entry in mistakes(found) for _, said in entry.labels} == {
        "Should pass",
        "Should fail",
    }
    assert "private" not in found.to_json()


def test_a_wrong_pair_keeps_the_golden_sets_own_letters():
    rows = [{"prompt": f"Q{n}", "chosen": f"good {n}", "rejected": f"poor {n}"} for n in range(30)]

    def fooled_by_one_digit(request):
        first = ("<a>good" in asked(request)) != (len(asked(request).split()[1]) == len("1</a>"))
        return says({"A": 0.8, "B": 0.2} if first else {"A": 0.2, "B": 0.8})

    found = judgekit.calibrate(pair_rubric(), rows, judge=FakeJudge(fooled_by_one_digit))
    wrong = json.loads(found.to_json())["disagreements"]
    assert len(wrong) == 10
    for row in wrong:
        assert (row["label"], row["verdict"], row["responses"][0][:4]) == ("A", "B", "good")
        assert row["score"] == pytest.approx(0.2)
