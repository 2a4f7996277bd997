"""Rules files, cells and system prompts as people really type or save them."""

import json
from pathlib import Path

import pytest

import judgekit
from judgekit import InputError
from judgekit.rubric.inputs import listed_criteria
from judgekit.rubric.outline import passed_over, statements
from judgekit.rubric.revising import revise
from judgekit.rubric.rules_file import read_rules
from tests.support.criteria import is_compiling, rule_judge, verdicts
from tests.support.judges import FakeJudge, asked, writes, yes

ROW = {"prompt": "Hello", "response": "We open at 12:30, for 1.50."}
ASKED = {"id": "a", "text": "No 😀.", "ask": "Is it sad?", "want": False}
CLEAN = "rules:\n  - id: a\n    text: No 😀.\n    ask: Is it sad?\n    want: false\n"


def saved(text, name="rules.yaml"):
    Path(name).write_bytes(text.encode())
    return Path(name)


def scored(rubric, **row):
    return judgekit.score(rubric, ROW | row, judge=rule_judge(lambda *_: 0.9))[0]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("r.YML", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        (".r.yaml", "Rules:\n- {ID: a, Text: No 😀., Ask: Is it sad?, Want: No}\n"),
        ("r.yaml", CLEAN.removeprefix("rules:\n")),
        ("r.yaml", CLEAN + "    when: ''\n    weight: '1'\n  -\n"),
        ("r.yaml", json.dumps({"rules": [ASKED]})),
        ("r.json", json.dumps([ASKED], indent="\t")),
    ],
)
def test_a_file_however_it_is_saved_is_the_clean_one(name, text):
    assert judgekit.load_rubric(saved(text, name)).hash == judgekit.load_rubric(saved(CLEAN)).hash


@pytest.mark.parametrize("tests", ["[How much?]", "How much?"])
def test_a_test_needs_no_quotes(tests):
    assert read_rules(saved(f"{CLEAN}    tests: {tests}\n")).criteria[0].tests == ("How much?",)


def test_what_looks_like_a_number_stays_as_it_was_typed():
    rules = "- {id: 1.1, text: A, check: {Forbid: 12:30}}\n"
    rules += "- {id: 1.10, text: B, check: {require: 1.50}}\n"
    rules += "- {id: 010, text: C, check: {max_words: 9}, weight: 0.50}\n"
    assert [(c.id, c.verdict, c.weight) for c in scored(saved(rules)).criteria] == [
        ("1.1", "unmet", 1),
        ("1.10", "met", 1),
        ("010", "met", 0.5),
    ]


def test_a_rules_text_is_never_markup():
    text = "No {{ x }}\n---\nor \x7f\x85\u2028 criteria: []"
    assert verdicts(scored(saved(json.dumps([{"text": text, "ask": "Q"}])))) == {text: "met"}


@pytest.mark.parametrize(
    ("entry", "advice"),
    [
        ("- {text: Be kind, warm and brief}", "in quotes"),
        ("- Tone: be warm.", "in quotes"),
        ("\t- Be kind.", "not tabs"),
    ],
)
def test_a_file_that_could_be_misread_is_refused_with_the_cause(entry, advice):
    with pytest.raises(InputError, match=f"line 2: .*{advice}"):
        judgekit.load_rubric(saved(f"rules:\n{entry}\n"))


@pytest.mark.parametrize("opening", ["", "Rules:\n"])
def test_such_a_file_can_be_brought_up_to_date(opening):
    text = f"{opening}- Be kind.\n-\n# Ours.\n- {{id: 1.10, text: B, tests: [How much?]}}\n"
    old = read_rules(saved(text))
    new = revise(text, old, [], []).text
    assert read_rules(saved(new)).criteria == old.criteria
    assert "# Ours." in new


@pytest.mark.parametrize(
    ("cell", "texts"),
    [
        ("- Is kind.", ["Is kind."]),
        ("[Tone] Is kind.\n[Facts] Is right.", ["[Tone] Is kind.", "[Facts] Is right."]),
        ('[{"Text": "Is kind.", "Weight": ""}]', ["Is kind."]),
    ],
)
def test_a_cell_gives_its_criteria(cell, texts):
    assert list(verdicts(scored("checklist", criteria=cell))) == texts


@pytest.mark.parametrize("cell", ['["Is kind.", "Is brief."', "[\u201cA\u201d, \u201cB\u201d]"])
def test_a_broken_list_is_not_judged_as_one_sentence(cell):
    with pytest.raises(InputError, match="must be a list"):
        scored("checklist", criteria=cell)


def test_200_criteria_that_begin_alike_are_not_taken_for_each_other():
    for row in range(12):
        listed = [f"The response mentions that the dose is {n} of {row}." for n in range(200)]
        case = judgekit.load_rubric("checklist").bind(judgekit.Sample(id="a"), {"criteria": listed})
        assert len({criterion.id for criterion in case.criteria}) == 200


def test_a_long_or_repetitive_criterion_is_asked_about():
    listed = ["Say " + '"a", ' * 60 + "x", "Keep " + "a" * 100_000]
    assert not any(c.checked for c in scored("checklist", criteria=listed).criteria)


@pytest.mark.parametrize(
    "text",
    [
        "1. Names a shelf\n   and its aisle.\n2. Is kind.",
        "# Checklist\n\n- [ ] Names a shelf and its aisle.\n---\n- [x] Is kind.",
        "```text\nNames a shelf and its aisle.\nIs kind.\n```",
    ],
)
def test_a_checklist_in_markdown_gives_its_items_and_nothing_else(text):
    found = scored("checklist", criteria=text).criteria
    assert [c.text for c in found] == ["Names a shelf and its aisle.", "Is kind."]


def test_lines_that_are_taken_for_one_criterion_are_said_to_be(caplog):
    text = "names a shelf\nis kind"
    assert listed_criteria("wishes", text) == [text]
    assert "`wishes` reads as one sentence" in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [(f"```yaml\n{CLEAN}```\n", "Markdown fence"), (CLEAN.replace("id: ", "id:\xa0"), "no-break")],
)
def test_a_pasted_rules_file_is_refused_with_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read_rules(saved(text))


def test_two_rules_under_one_id_are_both_judged():
    rules = "- {id: a, text: A, check: {forbid: open}}\n- {id: a, text: B, check: {forbid: shut}}\n"
    result = scored(saved(f"---\ncriteria:\n{rules}---\n", "own.jinja"))
    assert verdicts(result) == {"A": "unmet", "B": "met"}


def test_one_sentence_under_two_headings_is_two_rules():
    def answer(request):
        topic = "Refunds" if "(Refunds)" in asked(request) else "Delays"
        return writes(f"Must: apologise\nWhen: {topic}?") if is_compiling(request) else yes(0.9)

    row = ROW | {"persona": "# Refunds\nSay sorry.\n# Delays\nSay sorry.\n"}
    (result,) = judgekit.score("persona-qa", row, judge=FakeJudge(answer, slow=True))
    assert [c.text for c in result.criteria] == ["Say sorry."] * 2


def test_the_question_about_a_whole_persona_is_not_one_of_the_200():
    persona = f"---\nnever: {[f'word{n}' for n in range(200)]}\n---\nNever quote a price."
    assert scored("persona-qa", persona=persona).status == "scored"


@pytest.mark.parametrize(
    ("prompt", "found", "listed"),
    [
        ("```Never swear.```\n```json\n- \nBe kind.\n```", ["```Never swear.```", "Be kind."], []),
        ("# Never swear\n# Tone\n<x>\nBe kind.\n</x>", ["Be kind."], ["Never swear", "Tone"]),
        ('<rule says="No jokes"/>\nBe kind.', ["Be kind."], ['<rule says="No jokes"/>']),
        ("Use only:\n😀 🎉\n\n# Tone\nBe kind.", ["Be kind."], ["Use only:", "😀 🎉"]),
        ('{"rules": ["Be kind.", "不要报价。"]}', ["Be kind.", "不要报价。"], []),
    ],
)
def test_what_a_prompt_says_is_a_statement_a_heading_or_listed(prompt, found, listed):
    assert ([s.text for s in statements(prompt)], passed_over(prompt)) == (found, listed)


def test_a_line_of_many_tags_is_one_statement():
    assert len(list(statements("x" + "</a>" * 50_000 + "y"))) == 1
