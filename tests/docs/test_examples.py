"""Each page's fenced examples run in order, in one folder."""

import ast
import asyncio
import json
import re
import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import mkdtemp

import pytest
import yaml

import judgekit
from judgekit.replaying.consensus.inputs import load_config, read_probes
from judgekit.run.grader import Grader
from judgekit.run.project import load_project
from judgekit.samples.persona import load_persona
from judgekit.samples.reader import Row, read_samples, read_scripts
from tests.docs.pages import MANUAL, TUTORIAL, Block, blocks, name_of
from tests.docs.shell import execute, run_shell
from tests.support.rubrics import write_rubric

pytestmark = pytest.mark.usefixtures("scratch")

NEEDS_A_CLUSTER = re.compile(r"\bjudgekit\.ray\b|^(import|from) ray\b", re.M)
CARD = {"scale": {"min": 1, "max": 5}, "answers": {"Yes": 5, "No": 1}}


def run_python(block, names):
    code = compile(block.text, block.where, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    if NEEDS_A_CLUSTER.search(block.text):
        return
    if "assert_passes" in block.text:
        shutil.copy("main.jsonl", "results.jsonl")
    if awaited := eval(code, names):
        asyncio.run(awaited)
    for test in [name for name in names if name.startswith("test_")]:
        names.pop(test)()


def load_toml(text):
    if "[conditions." in text:
        Path("consensus.toml").write_text(text)
        assert load_config("consensus.toml", {}).conditions
        return
    # Apart, so that it does not choose the judge for the page's other examples.
    with chdir(mkdtemp(dir=".")):
        Path("judgekit.toml").write_text(text)
        assert load_project().model_fields_set > {"folder"}


def load_yaml(text):
    """A persona, a rules file, or a part of a rubric's front matter."""
    if "never" in (given := yaml.safe_load(text)):
        Path("persona.yaml").write_text(text)
        assert load_persona("persona.yaml").never
    elif isinstance(given.get("rules"), list):
        Path("rules.yaml").write_text(text)
        judgekit.load_rubric("rules.yaml")
    else:
        rest = "".join(f"{key}: {json.dumps(CARD[key])}\n" for key in CARD if key not in given)
        judgekit.load_rubric(write_rubric(rest + text))


def load_json(text):
    """Probes, scripts for replay, or rows to judge."""
    is_document = text.startswith(("[", "{\n"))
    (path := Path("example.json" if is_document else "example.jsonl")).write_text(text)
    if "target_traits" in text:
        assert read_probes(path)
        return
    if re.search(r'"messages": \["|"eval_prompt"', text):
        rows = read_scripts(path)
    else:
        rows = read_samples(path, pairs=bool(re.search(r'"(responses|response_a)"', text)))
    assert {type(row) for row in rows} == {Row}


def load_jinja(text):
    """It is kept under its name, for the examples that follow."""
    (path := Path("example.jinja")).write_text(text)
    path.rename(f"{judgekit.load_rubric(path).name}.jinja")


LOADERS = {
    "toml": load_toml,
    "yaml": load_yaml,
    "json": load_json,
    "jsonl": load_json,
    "jinja": load_jinja,
}


def run(block, names):
    if block.language in ("sh", "bash", "console") or block.text.startswith("$ "):
        run_shell(block.text, execute)
    elif block.language == "python":
        run_python(block, names)
    elif block.language not in ("", "text"):  # Those are output and diagrams.
        LOADERS[block.language](block.text)


# The tutorial has files and a test of its own.
@pytest.mark.parametrize("page", [p for p in MANUAL if blocks(p) and p != TUTORIAL], ids=name_of)
def test_a_pages_examples_work(page, monkeypatch):
    async def watched(*arguments):
        graded = await grade(*arguments)
        results.extend(graded.results)
        return graded

    results, grade = [], Grader.row
    monkeypatch.setattr(Grader, "row", watched)
    names = {"judgekit": judgekit, "__name__": "example"}
    for block in blocks(page):
        try:
            run(block, names)
        except Exception as error:
            error.add_note(f"In the example at {block.where}")
            raise
    # A run whose rows all went unscored also ends with status 0.
    assert {r.error for r in results if r.reason not in (None, "pending")} == set()


@pytest.mark.parametrize(
    ("language", "text", "error"),
    [
        ("sh", "judgekit score persona chats.jsonl", AssertionError),
        ("sh", "make test && judgekit gate absent.jsonl --min-pass-rate 1", AssertionError),
        ("console", "$ judgekit report results.jsonl --output r.html\nWrote it.", AssertionError),
        ("sh", "judgkit rubric list", AssertionError),
        ("sh", "judgekit score --no-such-flag", AssertionError),
        ("python", "def test_it():\n    judgekit.scores", AttributeError),
        ("toml", "jugde = 'local'", judgekit.InputError),
        ("yaml", "dimension: {}", judgekit.InputError),
        ("json", '{"prompt": "Open?", "reply": "Yes."}', (AssertionError, judgekit.InputError)),
        ("jinja", "---\nscale: {min: 1, max: 5}\n---\n{{ reply }}", judgekit.InputError),
    ],
)
def test_a_wrong_example_is_noticed(language, text, error):
    with pytest.raises(error):
        run(Block(language, text, "here"), {"judgekit": judgekit})
