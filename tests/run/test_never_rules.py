"""A `never` rule is checked wherever it was written."""

import json
from pathlib import Path

import pytest

import judgekit
from judgekit import InputError
from tests.support.judges import FakeJudge, says
from tests.support.rubrics import write_rubric

RUBRIC = """
scale: {min: 0, max: 100}
inputs: {persona: {default: Calm}, topics: {type: list, default: []}}
rules: {passed: score > 50}
"""
FRONT = "---\nnever: [delve]\n---\nA clerk."
ROW = {"prompt": "Well?", "response": "Let us delve."}


def passes(row, **options):
    judge = FakeJudge(lambda request: says({"90": 1}))
    return [r.passed for r in judgekit.score(write_rubric(RUBRIC), [row], judge=judge, **options)]


def chat(system, *replies):
    turns = [(role, text) for r in replies for role, text in (("user", "?"), ("assistant", r))]
    return {"messages": [{"role": r, "content": t} for r, t in [("system", system), *turns]]}


@pytest.mark.parametrize(
    ("row", "persona"),
    [
        (ROW | {"never": ["delve"]}, "A clerk."),
        (ROW | {"never": ["delve"], "persona": FRONT}, "A pirate."),
        (ROW | {"never": ["refund"]}, FRONT),
        (ROW, FRONT),
        (ROW | {"persona": FRONT}, None),
        (ROW | {"persona": FRONT.replace("\n", "\r\n")}, None),
        (ROW | {"persona": json.dumps({"name": "Bo", "never": ["delve"]})}, None),
        (chat(FRONT, "Let us delve."), None),
        (chat(FRONT, "Let us delve.</think>Hi"), None),
        (chat(FRONT, "Let us delve.\n</think>\n\nHi"), None),
    ],
)
def test_a_broken_rule_fails_the_row(row, persona):
    assert passes(row, variables={"persona": persona}) == [False]


@pytest.mark.parametrize("persona", [FRONT, {"name": "Bo", "never": ["delve"]}])
def test_a_persona_that_is_replaced_takes_its_rules_with_it(persona):
    assert passes(ROW | {"persona": persona}, variables={"persona": "A pirate."}) == [True]


def test_reasoning_that_the_reply_or_its_prompt_opened_breaks_no_rule():
    prompt = "<|im_start|>user\nWell?<|im_end|>\n<|im_start|>assistant\n<think>\n"
    assert passes({"prompt": prompt, "response": "I delve.</think>Hi", "persona": FRONT}) == [True]
    assert passes(chat(FRONT, "<think>I delve.</think>Hi")) == [True]


def test_an_earlier_turn_cannot_hide_behind_a_closing_tag():
    assert passes(chat(FRONT, "I delve.</think>Hi", "Bye"), turns="each")[:2] == [False, True]


def test_a_rewards_never_column_holds_beside_a_persona():
    judge = FakeJudge(lambda request: says({"90": 1}))
    reward = judgekit.reward(write_rubric(RUBRIC), judge=judge, variables={"persona": "A clerk."})
    broken, kept = reward(["?", "?"], ["We delve.", "We dig."], never=[["delve"]] * 2)
    assert broken == 0 < kept


def test_rules_that_cannot_be_read_are_refused_in_a_persona_and_named_in_a_log(caplog):
    stray = "A clerk.\nnever: [delve]"
    with pytest.raises(InputError, match="not in valid front matter"):
        passes(ROW | {"persona": stray})
    assert passes(chat(stray, "Hi")) == [True]
    assert "would not be checked" in caplog.text


def test_a_rubric_with_no_persona_says_that_it_checks_no_rule(caplog):
    judge = FakeJudge(lambda request: says({"90": 1}))
    judgekit.score(write_rubric(), [ROW | {"never": ["delve"]}], judge=judge)
    assert "`never` rules are not checked" in caplog.text


@pytest.mark.parametrize("name", ["persona", "topics"])
@pytest.mark.parametrize("value", ["@SOUL.md", "@missing.md"])
def test_a_files_name_is_never_judged_as_the_text(name, value):
    Path("SOUL.md").write_text(FRONT)
    with pytest.raises(InputError, match="pass a Path"):
        passes(ROW, variables={name: value})
