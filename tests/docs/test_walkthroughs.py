"""The tutorial and the trait example, on their own files, do what their pages say.

The judge is scripted, so this tests the commands and not the judging.
"""

import json
import shutil
from hashlib import sha256
from pathlib import Path

import pytest

import judgekit
from judgekit.judges import registry
from tests.docs.pages import ROOT, TUTORIAL, blocks
from tests.docs.shell import execute, run_shell
from tests.support.criteria import is_compiling
from tests.support.judges import FakeJudge, asked, says, writes, yes

RENEWED = "Done, I have renewed it."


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


def wren(request):
    """One model compiles the rules, writes their tests, obeys its prompt, and judges."""
    text = asked(request)
    if is_compiling(request):
        if "renewal" in text:
            return writes("Never: say that a loan was renewed")
        return writes("Must: be helpful" if "polite" in text or "card" in text else "None")
    if request.top_logprobs:
        sample, _, question = text.rpartition("Question: ")
        return yes(0.05 if "renewed" in question and RENEWED not in sample else 0.95)
    if "\nRule: " in text:
        topic = "Renew" if "renewal" in text else "Find"
        books = (sha256(f"{text}{request.seed}{turn}".encode()).hexdigest() for turn in range(2))
        return writes("\n".join(f"User: {topic} {book}." for book in books))
    obeys = RENEWED in request.messages[0].content and text.startswith("Renew")
    return writes(RENEWED if obeys else "Please ask at the front desk.")


def test_the_tutorial_ends_in_a_gate_that_names_the_rule_that_the_edit_broke(follow):
    shutil.copytree(ROOT / "examples/tutorial", ".", dirs_exist_ok=True)
    printed = follow(TUTORIAL, wren)

    assert "Tests: 30," in printed["rules"]
    assert "Gate FAILED" in printed["gate"]
    report = judgekit.gate("new.jsonl", baseline="old.jsonl")
    (failed,) = (check for check in report.checks if not check.passed)
    assert failed.name == "regression"
    assert "never-confirm-a-loan-renewal is worse" in failed.message
    assert "Do not ship" in Path("report.html").read_text(encoding="utf-8")


def test_the_trait_example_ends_in_matched_pairs(follow):
    shutil.copytree(ROOT / "examples/trait", ".", dirs_exist_ok=True)

    def model(request):
        if not request.top_logprobs:
            return writes("Hurrah!" if "!" in request.messages[0].content else "Fine.")
        flat = "enthusiastic" in asked(request) and "Hurrah" not in asked(request)
        return says({"10" if flat else "90": 1})

    follow(ROOT / "examples/trait/README.md", model)
    assert [row["response"] for row in rows("pairs.jsonl")] == ["Hurrah!", "Fine."] * 12
