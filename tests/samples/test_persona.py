import json
from pathlib import Path

import pytest

from judgekit.errors import InputError
from judgekit.samples.persona import load_persona, parse_persona

FIELDS = {"name": "Bo", "speaking_style": ["dry", "brief"], "never": ["lol", {"emoji": True}]}
YAML = "name: Bo\nspeaking_style: [dry, brief]\nnever:\n  - lol\n  - emoji\n"
OUTLINE = "Name: Bo\nSpeaking style:\n  - dry\n  - brief"
RULES = '- Never say "lol".\n- Never use emoji.'


def load(name, text):
    Path(name).write_bytes(text.encode())
    return load_persona(name)


def test_fields_become_an_outline_and_rules_are_stated():
    persona = parse_persona(FIELDS)
    assert (persona.text, len(persona.never)) == (f"{OUTLINE}\n\n{RULES}", 2)
    assert load("p.yaml", YAML) == load("p.json", json.dumps(FIELDS)) == persona
    assert parse_persona(persona) == parse_persona(persona.model_dump()) == persona


def test_markdown_may_have_front_matter():
    text = f"\ufeff---\n{YAML}---\n# Soul\nBe kind.\n".replace("\n", "\r\n")
    assert load("SOUL.md", text).text == f"{OUTLINE}\n\n# Soul\nBe kind.\n\n{RULES}"


@pytest.mark.parametrize("text", ["never: {{ x }} lol", "---\nA poet.\n---\nBe kind."])
def test_text_stays_text(text):
    assert load("p.md", text) == parse_persona(text)
    assert parse_persona(text).text == text


ALIASES = f"a0: &a0 {'x' * 1000}\n" + "".join(
    f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)
)


@pytest.mark.parametrize(
    "text, words",
    [
        ("", "is empty"),
        ("- a\n- b", "must be text"),
        ("name: [", "line 1"),
        ("never:\n  - lol\n\t- max_words: 4", "line 3.*not tabs"),
        ("never:\n  - lol\n\t- emoji", "lines 2 to 3 run together"),
        ("never:\n  words:\n  - lol\n   - yo", "lines 3 to 4 run together"),
        ("never: [a]\nnever: [b]", "line 2: `never` is given twice"),
        ("name: Bo\nnevr: [a]", "Did you mean 'never'"),
        ("a: &a {x: 1}\nb: {<<: *a}", "merge keys"),
        (ALIASES, "over the limit"),
        ("a: &a [*a]", "over the limit"),
        ("[" * 50_000, "over the limit"),
        ("x" * 2**21, "over the limit"),
    ],
    ids=range(13),
)
def test_a_bad_persona_file_is_refused_by_name(text, words):
    with pytest.raises(InputError, match=rf"(?s)p\.yaml.*{words}"):
        load("p.yaml", text)


@pytest.mark.parametrize(
    "text",
    [
        "\n\n---\nnever: [as an AI]\n---\nBe kind.",
        "---\nnever: [\u201cas an AI\u201d]\n---\nBe kind.",
        "---\nNever:\n  - \u2018as an AI\u2019\n...\nBe kind.",
        "---\npersona:\n  never: as an AI\n---\nBe kind.",
    ],
)
def test_front_matter_works_as_people_type_it(text):
    assert load("p.md", text).text == 'Be kind.\n\n- Never say "as an AI".'


@pytest.mark.parametrize(
    "text, words",
    [
        ("---\nnever: [lol]\nBe kind.", "two lines of ---"),
        ("# Bo\n---\nnever: [lol]\n---\n", "at the top"),
        ("---\nnever:[lol]\n---\n", "space after each colon"),
        ("---\nnever: lol, yo\n---\n", "Write a list"),
        ("---\nnever: |\n  lol\n  yo\n---\n", "Write a list"),
        ("---\nnever:\n  - words: lol, yo\n---\n", "Write a list"),
        ("---\nnever: [\u201cwell, no\u201d]\n---\n", "straight quotes"),
        ("---\nnever:\n  - max_words:3\n---\n", "max_words: 3"),
        ("---\nnever:\n  max_words:3\n---\n", "max_words: 3"),
        ("---\nrules:\n  never: [lol]\n---\n", "under 'rules'"),
    ],
)
def test_rules_that_would_be_off_are_refused(text, words):
    with pytest.raises(InputError, match=words):
        load("p.md", text)


@pytest.mark.parametrize("version", [1, 2])
def test_a_character_card_gives_the_character_and_nothing_about_the_card(version):
    card = {
        "name": "Ida",
        "description": "{{char}} rows {{user}} across.",
        "mes_example": "<START>\n{{Char}}: Sit still.",
        "creator_notes": "Rate my card!",
        "tags": ["river"],
        "extensions": {"fav": True},
    }
    saved = card if version == 1 else {"spec": "chara_card_v2", "data": card}
    assert load("ida.json", json.dumps(saved)).text == (
        "Name: Ida\nDescription: Ida rows User across.\nExample dialogue: Ida: Sit still."
    )


@pytest.mark.parametrize(
    "name, text",
    [
        ("p.yaml", YAML.replace("  -", "\t-")),
        ("p.yaml", YAML.replace(" ", "\xa0")),
        ("p.yaml", f"```yaml\n{YAML}```\n"),
        ("p.json", f"```json\n{json.dumps(FIELDS)}\n```"),
    ],
)
def test_a_pasted_persona_reads_as_a_clean_one(name, text):
    assert load(name, text) == parse_persona(FIELDS)


def test_numbers_stay_as_they_were_typed():
    persona = load("p.yaml", "opens: 9:30\nversion: 1.10\nnever: [007, {max_words: 80}]")
    assert persona.text == (
        'Opens: 9:30\nVersion: 1.10\n\n- Never say "007".\n- Never use more than 80 words.'
    )
