"""What was made with a version of a persona rubric that is no longer built in."""

from pathlib import Path

import pytest

import judgekit
from judgekit import InputError
from judgekit.web.review import server as review_server
from tests.support.criteria import rule_judge
from tests.support.judges import FakeJudge, asked, writes
from tests.support.rubrics import ROW, SAVED_QA, qa_card
from tests.support.runs import command

ROWS = [
    ROW | {"id": f"r{n}", "prompt": f"Q{n}", "response": "Fine." if n % 2 else "Go away."}
    for n in range(24)
]
OWN_COPY = r"persona-qa@2 \(no longer built in, so give the path of your own copy"


def card_judge():
    return FakeJudge(lambda r: writes(qa_card(*[1 if "Go away" in asked(r) else 5] * 5)))


@pytest.fixture(autouse=True)
def stored(isolated):
    rows = [row | {"label": row["response"] == "Fine."} for row in ROWS]
    judgekit.score(SAVED_QA, rows, judge=card_judge()).save("old.jsonl")
    judgekit.calibrate(SAVED_QA, "old.jsonl", out="c.json")


def test_the_saved_file_is_the_released_rubric():
    assert judgekit.load_rubric(SAVED_QA).hash == "1a0b093bdc69158a9bc0a6152365c344"


@pytest.mark.parametrize("name", ["persona-qa@1", "persona-qa@2", "persona-drift@2"])
def test_asking_for_it_gives_the_upgrade_step(name):
    with pytest.raises(InputError, match=r"no longer built in.*version 3.*rubric of your own"):
        judgekit.load_rubric(name)


def test_a_version_that_never_was_is_not_called_removed():
    with pytest.raises(InputError, match=r"has no version 9\. It has: 3\.$"):
        judgekit.load_rubric("persona-qa@9")


def test_its_calibration_is_refused_with_the_upgrade_step_and_fits_a_copy_of_the_file():
    with pytest.raises(InputError, match=f"{OWN_COPY}.*judgekit calibrate"):
        judgekit.score("persona-qa", ROW, judge=rule_judge(), calibration="c.json")
    assert judgekit.score(SAVED_QA, ROW, judge=card_judge(), calibration="c.json")[0].calibration


def test_its_baseline_is_refused_with_the_upgrade_step():
    new = judgekit.score("persona-qa", ROWS, judge=rule_judge())
    with pytest.raises(InputError, match=f"{OWN_COPY}.*score its rows again"):
        judgekit.gate(new, baseline="old.jsonl")


def test_its_results_are_gated_reported_reviewed_and_exported(monkeypatch):
    gated = command("gate old.jsonl --calibration c.json --min-pass-rate 0.9", 1)
    assert "12 of 24 rows passed" in gated.output
    command("report old.jsonl --out old.html")
    assert "50% of 24 responses passed" in Path("old.html").read_text(encoding="utf-8")
    command("export old.jsonl --format csv --out old.csv")
    assert Path("old.csv").read_text(encoding="utf-8").count("Go away.") == 12
    shown = []
    monkeypatch.setattr(review_server, "serve", lambda review, **_: shown.append(review.card(0)))
    command("review old.jsonl --random 3")
    assert ROW["persona"] in shown[0].model_dump_json()


def test_what_was_measured_as_a_whole_does_not_fit_a_copy_that_is_read_by_criteria():
    def judge():
        return rule_judge(lambda question, sample: 0.9)

    with pytest.raises(InputError, match="as a whole, not cards filled rule by rule"):
        judgekit.score(SAVED_QA, ROW, judge=judge(), calibration="c.json")
    with pytest.raises(InputError, match="by_criteria"):
        judgekit.gate(judgekit.score(SAVED_QA, ROWS[:2], judge=judge()), baseline="old.jsonl")
