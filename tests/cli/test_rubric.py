import json
from pathlib import Path

import pytest
from click.testing import CliRunner

import judgekit
from judgekit.cli.main import main
from tests.support.judges import FakeJudge, says
from tests.support.rubrics import CARD, ROW, SAVED_DRIFT, judged, write_rubric


def rubric(*arguments, status=0):
    done = CliRunner().invoke(main, ["rubric", *arguments])
    assert done.exit_code == status, done.output
    return done.output


def test_the_built_in_rubrics_are_listed_in_their_newest_versions():
    rows = json.loads(rubric("list", "--json"))
    listed = {row["name"]: row["version"] for row in rows}
    assert listed.items() >= {"persona-qa": "3", "trait": "2", "checklist": "1"}.items()
    assert len(listed) == len(rows)


def test_show_prints_exactly_what_the_judge_gets():
    Path("in.jsonl").write_text(json.dumps(ROW))
    judged(write_rubric(CARD), judge := FakeJudge(lambda _: says({"Yes": 1}), slow=True))
    shown = json.loads(rubric("show", "mine.jinja", "in.jsonl", "--json"))["prompts"]
    sent = [[m.content for m in request.messages] for request in judge.requests]
    assert [[m["content"] for m in prompt["messages"]] for prompt in shown] == sent
    assert all(text in rubric("show", "mine.jinja", "in.jsonl") for text in sent[-1][-1:])


def test_show_without_a_sample_uses_placeholders():
    assert "[persona]" in rubric("show", SAVED_DRIFT, "--road", "write")


@pytest.mark.parametrize("kind", ["scale", "card", "pair"])
def test_a_new_rubric_works_as_it_is(kind):
    rubric("new", "mine", "--kind", kind)
    assert "mine@1 is sound" in rubric("check", "mine.jinja")
    judge = FakeJudge(lambda _: says({"4": 0.3, "Yes": 0.3, "A": 0.3}), slow=True)
    row, run = (
        ({"responses": ["x", "y"]}, judgekit.compare) if kind == "pair" else (ROW, judgekit.score)
    )
    assert run("mine.jinja", row, judge=judge)[0].status == "scored"
    assert "exists already" in rubric("new", "mine", status=2)


def test_check_names_the_file_and_line():
    assert "mine.jinja, line 6" in rubric(
        "check", str(write_rubric(body="{{ respons }}")), status=2
    )
