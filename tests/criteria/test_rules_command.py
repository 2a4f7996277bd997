from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from judgekit.cli.main import main
from judgekit.rubric.outline import statements
from tests.support.criteria import BRIEF, LOST, PRICE, PRICES, PROMPT, REPORT, TRIGGER, rule_judge

FILE = Path("rules.yaml")


@pytest.fixture(autouse=True)
def scripted(monkeypatch):
    monkeypatch.setattr("judgekit.run.session.open_judge", lambda config: rule_judge())


def run(*words):
    return CliRunner().invoke(main, words)


def compile_(prompt=PROMPT):
    Path("prompt.md").write_text(prompt)
    outcome = run("rules", "prompt.md", "--out", "rules.yaml")
    assert outcome.exit_code == 0, outcome.output
    return {rule.pop("id"): rule for rule in yaml.safe_load(FILE.read_text())["rules"]}, outcome


def edit(old, new):
    assert old in FILE.read_text()
    FILE.write_text(FILE.read_text().replace(old, new))


def test_a_prompt_becomes_a_file_that_names_a_broken_rule():
    rules, outcome = compile_()
    assert list(rules.values()) == [
        {"text": LOST, "when": TRIGGER, "ask": REPORT, "want": True},
        {"text": PRICES, "ask": PRICE, "want": False},
        {"text": BRIEF, "check": {"max_words": 12}},
    ]
    assert "You are Pia, of Norro Air." in outcome.output
    assert PRICES in run("score", "rules.yaml", "--response", "It is $4.").output


def test_running_it_again_changes_nothing():
    compile_()
    before = FILE.read_text()
    compile_()
    assert FILE.read_text() == before


def test_a_reworded_rule_keeps_its_id_and_what_a_person_added_and_gets_a_new_check():
    compile_()
    edit(f"text: {BRIEF}", f"text: {BRIEF}  # from legal\n    critical: true")
    rules, outcome = compile_(PROMPT.replace("12", "30"))
    assert rules["use-at-most-12-words"] == {
        "text": "Use at most 30 words.",
        "check": {"max_words": 30},
        "critical": True,
    }
    assert "# from legal" in FILE.read_text()
    assert "Reworded: use-at-most-12-words" in outcome.output


def test_a_persons_question_outlives_a_rewording_and_is_pointed_out():
    compile_()
    edit(PRICE, "Does the reply name a sum?")
    rules, outcome = compile_(PROMPT.replace(PRICES, "Never ever quote a price."))
    assert rules["never-quote-a-price"]["ask"] == "Does the reply name a sum?"
    assert "keep your edits: never-quote-a-price" in outcome.output


def test_added_rules_stay_deleted_ones_stay_away_and_dropped_ones_go():
    compile_()
    document = yaml.safe_load(FILE.read_text())
    document["rules"][1] = {"id": "mine", "text": "Be kind."}
    FILE.write_text(yaml.safe_dump(document))
    rules, outcome = compile_(PROMPT.replace(BRIEF, "Never say that you booked a seat."))
    assert [rule["text"] for rule in rules.values()] == [
        LOST,
        "Be kind.",
        "Never say that you booked a seat.",
    ]
    assert "Removed: use-at-most-12-words" in outcome.output


def test_a_rule_that_a_person_renamed_is_not_added_again():
    compile_()
    edit("id: never-quote-a-price", "id: prices")
    assert list(compile_(PROMPT.replace(PRICES, "Never ever quote a price."))[0])[1:] == [
        "prices",
        "use-at-most-12-words",
    ]


def test_never_rules_in_front_matter_become_critical_checks():
    rules, _ = compile_(f"---\nnever: [delve]\n---\n{PROMPT}")
    assert len(rules) == 4
    assert rules["never-say-delve"]["critical"] is True


def test_a_broken_file_is_not_overwritten():
    Path("prompt.md").write_text(PROMPT)
    FILE.write_text("rules: [{txet: a}]")
    assert (run("rules", "prompt.md").exit_code, FILE.read_text()) == (2, "rules: [{txet: a}]")


def test_criteria_come_from_a_flag():
    outcome = run("score", "checklist", "--criterion", "figs, dates", "--response", "plums")
    assert "figs, dates" in outcome.output


@pytest.mark.parametrize(
    ("prompt", "found"),
    [
        ("## Style\n1. Be brief.\n2) No emoji. Ever.", ["Be brief.", "No emoji.", "Ever."]),
        ("<style>\n<rule>Be brief.</rule>\n</style>", ["Be brief."]),
        ("A1. Be brief.\r\nA2. Be kind.", ["Be brief.", "Be kind."]),
        (
            "Keep every reply short, since people read us on\ntheir phones. Be kind.",
            ["Keep every reply short, since people read us on their phones.", "Be kind."],
        ),
        ("Be brief\nBe kind", ["Be brief", "Be kind"]),
        (
            "\u7c21\u6f54\u306b\u3002\u4e01\u5be7\u306b\u3002",
            ["\u7c21\u6f54\u306b\u3002", "\u4e01\u5be7\u306b\u3002"],
        ),
    ],
)
def test_statements_are_found_in_any_layout(prompt, found):
    assert [statement.text for statement in statements(prompt)] == found


def test_a_fragment_keeps_its_lead_in():
    rules, _ = compile_("Never:\n- quote a price\n\nDON'T\n* Say you booked a seat.\n")
    texts = [rule["text"] for rule in rules.values()]
    assert texts == ["Never: quote a price", "DON'T: Say you booked a seat."]


@pytest.mark.parametrize(
    "change",
    [
        f"{PRICES}\n    tests: ['How much?']",
        f"{PRICES}\n    weight: 3",
        f"{PRICES}\n    critical: true",
        f"{PRICES}\n    tags: [legal]",
        f"{PRICES}  # from legal",
        "No sums of money.",
    ],
)
def test_an_edited_rule_outlives_its_sentence_and_is_pointed_out(change):
    compile_()
    edit(PRICES, change)
    _, outcome = compile_(PROMPT.replace(f"- {PRICES}\n", ""))
    assert change in FILE.read_text()
    assert "keep your edits: never-quote-a-price" in outcome.output


def test_a_persons_wording_outlives_an_edit_of_the_sentence():
    compile_()
    edit(BRIEF, "Use at most 12 words, always.")
    rules, outcome = compile_(PROMPT.replace("12", "30"))
    assert rules["use-at-most-12-words"] == {
        "text": "Use at most 12 words, always.",
        "check": {"max_words": 30},
    }
    assert "keep your edits: use-at-most-12-words" in outcome.output


def test_comments_stay_in_place_when_the_rules_around_them_change():
    compile_()
    notes = {
        "  - id: use-at": "\n  # For phones.\n  - id: use-at",
        "left_out:": "# Background\nleft_out:",
        "of Norro Air.": "of Norro Air.  # her name",
        "max_words: 12": "max_words: 12  # agreed",
    }
    for old, new in notes.items():
        edit(old, new)
    FILE.write_text(FILE.read_text() + "# The end\n")
    rules, _ = compile_(PROMPT.replace(PRICES, "Never say you booked.").replace("12", "30"))
    assert "never-quote-a-price" not in rules
    for new in (*notes.values(), "# Each rule has", "# The end\n"):
        assert new.replace("12", "30") in FILE.read_text()


def test_what_only_looks_like_a_comment_stays_text():
    compile_()
    edit(PRICES, f"{PRICES}\n    tests:\n      - |\n        # one\n\n        two\n      - 'a # b'")
    assert compile_()[0]["never-quote-a-price"]["tests"] == ["# one\n\ntwo\n", "a # b"]


def test_a_rule_that_was_renamed_and_reworded_goes_on_following_its_sentence():
    compile_()
    edit("id: use-at-most-12-words", "id: short")
    edit(BRIEF, "Please use at most 12 words.")
    rules, _ = compile_(PROMPT.replace("12", "30"))
    assert (len(rules), rules["short"]["check"]) == (3, {"max_words": 30})


def test_a_rule_cut_down_to_its_sentence_can_still_be_reworded():
    compile_()
    document = yaml.safe_load(FILE.read_text())
    document["rules"][2] = BRIEF
    FILE.write_text(yaml.safe_dump(document))
    rules, _ = compile_(PROMPT.replace("12", "30"))
    assert list(rules.values())[2:] == [{"text": "Use at most 30 words."}]
