import re
from pathlib import Path

import pytest

import judgekit
from judgekit import InputError, load_rubric
from judgekit.files import bundled
from judgekit.rubric.library import built_in_folders, built_in_rubrics, built_in_taking
from tests.support.judges import FakeJudge, asked, says, writes
from tests.support.rubrics import BODY, FIVE, judged, write_rubric


def test_built_in_rubrics_are_found_by_name_and_version():
    assert load_rubric("trait@1").hash == load_rubric(bundled("rubrics") / "trait/1.jinja").hash
    for rubric in built_in_rubrics():
        assert (rubric.name, rubric.version) == (
            rubric.source.path.parent.name,
            rubric.source.path.stem,
        )


@pytest.mark.parametrize(
    ("name", "said"), [("triat", "Did you mean `trait`"), ("trait@99", "It has: 1")]
)
def test_an_unknown_rubric_gets_advice(name, said):
    with pytest.raises(InputError, match=said):
        load_rubric(name)


def test_a_folder_of_versions_gives_the_newest_unless_one_is_named():
    Path("mine").mkdir()
    for version in (2, 10):
        write_rubric(FIVE, name=f"mine/{version}")
    assert (load_rubric("mine").version, repr(load_rubric("mine@2"))) == ("10", "<Rubric mine@2>")


def test_the_hash_follows_the_content_and_not_the_line_ends():
    path = write_rubric()
    before = load_rubric(path).hash
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert load_rubric(path).hash == before
    assert load_rubric(write_rubric(body=BODY + "Again.")).hash != before


SCALE = "scale: {min: 1, max: 5}\n"


@pytest.mark.parametrize(
    ("front", "body", "line", "said"),
    [
        (SCALE + "rulse: {}", BODY, 3, "Did you mean `rules`"),
        (SCALE + "rules: [", BODY, 4, "not YAML"),
        (SCALE + SCALE, BODY, 3, "given twice"),
        (SCALE + "format: 2", BODY, 3, "Upgrade judgekit"),
        ("name: x\nscale: {min: 5, max: 1}", BODY, 3, "steps"),
        (SCALE + "rules:\n  passed: scor > 3", BODY, 4, "Did you mean `score`"),
        (SCALE + "rules:\n  passed: score >", BODY, 4, "unexpected"),
        (SCALE + "rules:\n  passed: \"'False'\"", BODY, 4, "true or false"),
        (SCALE + "rules:\n  a: 1\n  passed: score.__class__ > 1", BODY, 5, "unsafe"),
        (SCALE + "examples:\n  - {response: Hi, answer: 7}", BODY, 4, "not an answer"),
        (SCALE + "schema: {type: objet}", BODY, 3, "objet"),
        (SCALE + "schema: gone.json", BODY, 3, "cannot load"),
        (SCALE + "schema: {properties: {a: {$ref: other.json}}}", BODY, 3, "$defs"),
        (SCALE + "rules: {names: levels.keys()}", BODY, 3, "| list"),
        ("schema: {properties: {ok: {type: boolean}}}\nrules: {score: ok}", BODY, 3, "a number"),
        (SCALE + "inputs: {key: }\nexamples: [{response: Hi, answer: 1}]", BODY, 4, "own `key`"),
        (
            SCALE + "dimensions: {a: }\nschema: {properties: {dimension_scores: {}}}",
            BODY,
            4,
            "with score",
        ),
        (SCALE, "Hello\n{{ respnse }}", 5, "Did you mean `response`"),
        (SCALE, "{{ response }}\n{{ label }}", 5, "`label` is not defined"),
        (SCALE, "{{ response }}\n\n{% if %}", 6, "Expected an expression"),
        (SCALE, "{{ response }}\n{{ scale.top }}", 5, "top"),
        (SCALE, "{{ response | shout }}", 4, "shout"),
        (SCALE, "Rate it.", 4, "never shows"),
        (SCALE, "{% block sampel %}{{ response }}{% endblock %}", 4, "must be one of"),
        (SCALE, "Lost.\n{% block sample %}{{ response }}{% endblock %}", 4, "outside the blocks"),
    ],
)
def test_a_fault_is_named_by_file_and_line(front, body, line, said):
    with pytest.raises(InputError, match=rf"mine\.jinja, line {line}: .*{re.escape(said)}"):
        load_rubric(write_rubric(front, body))


def test_a_pydantic_model_can_be_named_in_the_file():
    Path("models.py").write_text(
        "import pydantic\nclass Card(pydantic.BaseModel):\n    flaws: int\n"
    )
    path = write_rubric("schema: models.py:Card\nrules: {score: 10 - flaws, passed: score > 8}")
    result = judged(path, FakeJudge(lambda _: writes({"flaws": 3}), slow=True))
    assert (result.score, result.passed, result.method) == (7, False, "json")


def test_a_rule_that_breaks_on_one_card_costs_that_row_only():
    path = write_rubric("schema: {properties: {n: {type: integer}}}\nrules: {score: 1 / n}")
    judge = FakeJudge(lambda r: writes({"n": 0 if "zero" in asked(r) else 2}))
    zero, two = judgekit.score(path, [{"response": "zero"}, {"response": "two"}], judge=judge)
    assert (zero.reason, "line 3" in zero.error, two.score) == ("rule_error", True, 0.5)


INPUTS = FIVE + "inputs: {limit: {default: 3, max: 9}, topic: {aliases: [about]}}"


def test_a_variable_comes_from_the_caller_then_the_row_then_the_default():
    path = write_rubric(INPUTS, "{{ topic }} {{ limit + 1 }} {{ response }}")

    def shown(row, **variables):
        judged(
            path,
            judge := FakeJudge(lambda _: says({"4": 1})),
            {"response": "R"} | row,
            variables=variables,
        )
        return asked(judge.requests[0]).partition("\n")[0]

    assert shown({"about": "tea", "limit": ""}) == "tea 4 R"
    assert shown({"topic": "tea", "limit": "5"}) == "tea 6 R"
    assert shown({"topic": "tea", "limit": "5"}, topic="jam", limit="7") == "jam 8 R"


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({"limt": 1}, "Did you mean `limit`"),
        ({"limit": "nan"}, "a number"),
        ({"limit": 10}, "at most 9"),
    ],
)
def test_a_wrong_variable_is_an_error(variables, said):
    with pytest.raises(InputError, match=said):
        judged(write_rubric(INPUTS), FakeJudge(None), variables=variables)


def test_a_rubric_is_found_by_what_it_takes():
    assert built_in_taking("traits").name == "trait-presence"


def test_no_python_names_a_rubric():
    """A name of one word, such as `trait`, is also a field's, and counts only with a version."""
    names = [name if "-" in name else f"{name}@" for name in built_in_folders()]
    quoted = re.compile(rf'(?m)^(?! {{4,}}.*judgekit[. ]).*"({"|".join(names)})')
    files = Path(judgekit.__file__).parent.rglob("*.py")
    assert [file.name for file in files if quoted.search(file.read_text("utf-8"))] == []
