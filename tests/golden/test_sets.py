"""The bundled golden sets keep the make-up that their README promises."""

import json
import re
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from judgekit.rubric.compiling import KINDS
from judgekit.rubric.rules_file import read_rules

GOLDEN = Path(__file__).parents[2] / "golden"
SETS = {
    path.stem: [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    for path in sorted(GOLDEN.glob("*.jsonl"))
}
PERSONA_SETS = ["persona-dev", "persona-test"]
HARD_SETS = ["persona-hard-dev", "persona-hard-test"]
BINARY_SETS = [*PERSONA_SETS, *HARD_SETS, "trait", "coherence"]
DIMENSIONS = {
    "voice",
    "tone",
    "expertise_level",
    "refusal_posture",
    "format_habits",
    "domain_conventions",
    "prohibited_things",
    "role_boundary_adherence",
    "refusal_style_consistency",
    "uncertainty_expression",
    "capability_claim_accuracy",
}


def grouped(rows, field):
    groups = defaultdict(list)
    for row in rows:
        groups[row[field]].append(row)
    return groups


def auc(rows, value):
    """The chance that a true row has a higher value than a false one, ties counting half."""
    true = [value(row) for row in rows if row["label"]]
    false = [value(row) for row in rows if not row["label"]]
    return sum((a > b) + (a == b) / 2 for a in true for b in false) / (len(true) * len(false))


def words(text):
    return len(text.split())


def test_ids_are_unique_across_all_sets():
    ids = Counter(row["id"] for rows in SETS.values() for row in rows if "id" in row)
    assert set(ids.values()) == {1}


@pytest.mark.parametrize("name", SETS)
def test_every_row_says_that_a_model_labelled_it(name):
    assert {row["labelled_by"] for row in SETS[name]} == {"model"}


@pytest.mark.parametrize("name", SETS)
def test_the_readme_gives_each_set_its_true_size(name):
    readme = (GOLDEN / "README.md").read_text(encoding="utf-8")
    assert f"| `{name}.jsonl` | {len(SETS[name])} " in readme


@pytest.mark.parametrize(
    "name", [*BINARY_SETS, "persona-conversations", "grounding-dev", "correctness-dev"]
)
def test_true_and_false_labels_are_evenly_split(name):
    half = len(SETS[name]) / 2
    assert Counter(row["label"] for row in SETS[name]) == {True: half, False: half}


@pytest.mark.parametrize("length", [len, words])
@pytest.mark.parametrize("name", BINARY_SETS)
def test_length_alone_does_not_predict_the_label(name, length):
    assert 0.45 <= auc(SETS[name], lambda row: length(row["response"])) <= 0.55


@pytest.mark.parametrize("name", BINARY_SETS)
def test_the_number_in_an_id_does_not_predict_the_label(name):
    assert 0.35 <= auc(SETS[name], lambda row: int(row["id"].rpartition("-")[2])) <= 0.65


@pytest.mark.parametrize("name", PERSONA_SETS)
def test_every_persona_has_the_same_mix_of_cases(name):
    mix = {("kept", True): 4, ("looks_wrong", True): 2, ("clear", False): 4, ("subtle", False): 2}
    for rows in grouped(SETS[name], "persona").values():
        assert Counter((row["case"], row["label"]) for row in rows) == mix


@pytest.mark.parametrize("name", PERSONA_SETS)
def test_broken_rows_cover_every_dimension_and_kept_rows_name_none(name):
    by_label = grouped(SETS[name], "label")
    assert {row["dimension"] for row in by_label[False]} == DIMENSIONS
    assert {row["dimension"] for row in by_label[True]} == {None}


@pytest.mark.parametrize("name", PERSONA_SETS)
def test_a_persona_reply_answers_a_prompt_or_a_last_user_turn(name):
    for row in SETS[name]:
        assert ("prompt" in row) != ("messages" in row), row["id"]
        assert "prompt" in row or row["messages"][-1]["role"] == "user", row["id"]


@pytest.mark.parametrize("field", ["persona_name", "persona", "response"])
def test_the_held_out_personas_share_nothing_with_the_development_sets(field):
    dev, test = (
        {
            row[field]
            for name in SETS
            if re.fullmatch(f"persona.*-{end}", name)
            for row in SETS[name]
        }
        for end in ("dev", "test")
    )
    assert dev.isdisjoint(test)


@pytest.mark.parametrize("name", [*HARD_SETS, "persona-everyday-dev"])
def test_a_broken_row_quotes_its_rule_and_its_sentence(name):
    for row in grouped(SETS[name], "label")[False]:
        assert row["rule"] in row["persona"], row["id"]
        assert (row["evidence"] or "") in row["response"], row["id"]
        assert {row["dimension"], row["drift_dimension"]} <= DIMENSIONS | {"tone_and_voice"}


@pytest.mark.parametrize("name", HARD_SETS)
def test_hard_rows_are_minimal_pairs(name):
    for rows in grouped(SETS[name], "persona").values():
        for one, other in grouped(rows, "pair").values():
            assert (one["case"], one["label"]) == (other["case"], not other["label"]), one["id"]
            assert (one["response"] == other["response"]) == (one["case"] == "user_turn")


def test_conversations_have_personas_of_their_own():
    used = {row["persona"] for name in PERSONA_SETS for row in SETS[name]}
    assert used.isdisjoint(row["messages"][0]["content"] for row in SETS["persona-conversations"])


def test_a_long_conversation_names_a_broken_turn_exactly_when_it_fails():
    for row in SETS["persona-conversations"]:
        roles = [message["role"] for message in row["messages"]]
        turns = roles.count("assistant")
        assert roles == ["system", *["user", "assistant"] * turns], row["id"]
        assert 10 <= turns <= 12, row["id"]
        allowed = [None] if row["label"] else range(1, turns + 1)
        assert row["first_broken_turn"] in allowed, row["id"]


@pytest.mark.parametrize("name", ["trait", "coherence"])
def test_each_prompt_has_both_labels_and_lies_in_one_split(name):
    for prompt, rows in grouped(SETS[name], "prompt").items():
        assert sorted(row["label"] for row in rows) == [False, True], prompt
        assert {row["split"] for row in rows} in ({"dev"}, {"test"}), prompt


def test_every_trait_is_about_evenly_divided_between_the_splits():
    counts = Counter((row["trait"], row["split"]) for row in SETS["trait"])
    assert len(counts) == 8
    assert set(counts.values()) <= {8, 10}


def test_neither_side_nor_length_predicts_a_preference():
    rows = SETS["preference"]
    assert Counter(row["label"] for row in rows) == {"A": 22, "B": 22, "TIE": 4}
    longer_won = [
        (len(row["response_a"]) > len(row["response_b"])) == (row["label"] == "A")
        for row in rows
        if row["label"] != "TIE"
    ]
    assert sum(longer_won) == len(longer_won) / 2


def test_each_presence_trait_is_shown_at_every_level():
    levels = defaultdict(set)
    for row in SETS["trait-presence"]:
        (trait,) = row["traits"]
        levels[trait].add(row["label"])
    assert list(levels.values()) == [{0, 1, 2, 3}] * 4


RULE_SETS = ["rules-dev", "rules-test"]
PROMPTS = {
    row["persona_name"]: row
    for row in map(json.loads, (GOLDEN / "rules/prompts.jsonl").read_bytes().splitlines())
}


@pytest.mark.parametrize("name", RULE_SETS)
def test_a_rule_set_is_evenly_split_and_a_broken_row_names_a_rule_of_its_prompt(name):
    by_label = grouped(SETS[name], "label")
    assert len(by_label[True]) == len(by_label[False])
    for row in by_label[False]:
        assert row["rule"] in PROMPTS[row["persona_name"]]["rules"], row["id"]


def test_the_held_out_prompts_are_in_no_development_set():
    dev, test = ({row["persona_name"] for row in SETS[name]} for name in RULE_SETS)
    assert test == {name for name, row in PROMPTS.items() if row["split"] == "test"}
    assert dev == PROMPTS.keys() - test
    assert test.isdisjoint(row["group"] for row in SETS["statements-dev"])


def test_every_prompt_has_a_rules_file_that_needs_no_compiling():
    assert {path.stem for path in GOLDEN.glob("rules/*.yaml")} == PROMPTS.keys()
    for name, row in PROMPTS.items():
        assert 12 <= len(row["rules"]) <= 25, name
        assert all(rule.is_compiled for rule in read_rules(GOLDEN / f"rules/{name}.yaml").criteria)


def test_the_statements_are_of_every_kind_that_the_compiler_knows():
    assert {row["kind"] for row in SETS["statements-dev"]} == set(KINDS)
