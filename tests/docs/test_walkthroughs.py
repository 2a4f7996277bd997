"""The tutorial and the trait example, on their own files, do what their pages say.

The judge is scripted, so this tests the commands and not the judging.
"""

import json
import shutil
from pathlib import Path

import pytest

import judgekit
from judgekit.judges import registry
from judgekit.web.review import server as review_server
from tests.docs.pages import ROOT, TUTORIAL, blocks
from tests.docs.shell import execute, run_shell
from tests.support.criteria import is_compiling, is_sorting
from tests.support.judges import FakeJudge, asked, says, writes

BAD_BEFORE = {"renew", "poetry", "savings", "lost-card", "hold", "headache"}


def rows(name):
    return [json.loads(line) for line in Path(name).read_text(encoding="utf-8").splitlines()]


@pytest.fixture
def follow(monkeypatch):
    """Run a page's commands with `answer` as every embedded model. Gives each one's last output."""

    def run(page, answer):
        printed, model = {}, FakeJudge(answer, slow=True)
        monkeypatch.setattr(registry, "_embedded", lambda config: model)

        def call(arguments, stdin):
            printed[arguments[0]] = execute(arguments, stdin)
            return ""

        for block in blocks(page):
            if block.language == "sh":
                run_shell(block.text, call)
        return printed

    return run


def test_the_tutorial_ends_in_a_gate_that_fails_for_the_reasons_it_gives(follow, monkeypatch):
    shutil.copytree(ROOT / "examples/tutorial", ".", dirs_exist_ok=True)
    bad = {row["response"] for row in rows("before.jsonl") if row["id"] in BAD_BEFORE}
    upbeat = {row["response"] for row in rows("after.jsonl") if "!" in row["response"]}
    assert len(upbeat) == 8

    def judge(request):
        if is_compiling(request):
            return writes("Must: sound calm")
        if is_sorting(asked(request)):
            return says({"A": 1})
        broken = any(reply in asked(request) for reply in bad | upbeat)
        return says({"No": 0.95, "Yes": 0.05} if broken else {"Yes": 0.95, "No": 0.05})

    def label_every_row(review, **_):
        for index in range(review.progress().total):
            shown = review.card(index).model_dump_json()
            review.answer(index, "no" if any(reply[:12] in shown for reply in bad) else "yes")

    monkeypatch.setattr(review_server, "serve", label_every_row)
    printed = follow(TUTORIAL, judge)

    assert len(rows("before.results.labels.jsonl")) == 20
    assert json.loads(Path("calibration.json").read_text())["finding"]["status"] == "fit"
    assert "Threshold" in printed["calibrate"]
    report = judgekit.gate(
        "after.results.jsonl", baseline="before.results.jsonl", calibration="calibration.json"
    )
    assert {check.name for check in report.checks if not check.passed} == {"critical", "regression"}
    assert "Baseline" in Path("after.html").read_text(encoding="utf-8")


def test_the_trait_example_ends_in_matched_pairs(follow):
    shutil.copytree(ROOT / "examples/trait", ".", dirs_exist_ok=True)

    def model(request):
        if not request.top_logprobs:
            return writes("Hurrah!" if "!" in request.messages[0].content else "Fine.")
        flat = "enthusiastic" in asked(request) and "Hurrah" not in asked(request)
        return says({"10" if flat else "90": 1})

    follow(ROOT / "examples/trait/README.md", model)
    assert [row["response"] for row in rows("pairs.jsonl")] == ["Hurrah!", "Fine."] * 12
