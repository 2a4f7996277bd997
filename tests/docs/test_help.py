import re
import textwrap

import pytest

from tests.docs.shell import execute, parse, run_shell
from tests.support.commands import all_commands


@pytest.mark.parametrize("path", all_commands(), ids=lambda path: " ".join(("judgekit", *path)))
def test_each_commands_help_has_an_example_of_it_that_parses(path, scratch):
    examples = re.search(r"Examples?:\n((?: +\S.*\n)+)", execute([*path, "--help"]))
    assert examples
    calls = []

    def call(arguments, stdin):
        calls.append(tuple(arguments[: len(path)]))
        return parse(arguments)

    run_shell(textwrap.dedent(examples[1]), call)
    assert path in calls


def test_help_leads_with_the_main_job():
    listed = re.findall(r"^  ([a-z]+)  ", execute(["--help"]), re.MULTILINE)
    assert listed[:4] == ["rules", "replay", "score", "gate"]


def test_the_few_options_that_everyone_needs_come_before_the_rest():
    first, rest = execute(["score", "--help"]).split("More options:")
    flags = re.findall(r"^  (--[a-z-]+)", first, re.MULTILINE)
    assert flags == ["--out", "--judge", "--var", "--prompt", "--response"]
    assert "--concurrency" in rest
    assert "--out " not in rest
    assert "RUBRIC" not in rest


@pytest.mark.parametrize("path", all_commands(), ids=lambda path: " ".join(("judgekit", *path)))
def test_no_help_opens_with_more_than_five_options(path):
    first = execute([*path, "--help"]).partition("Options:")[2].partition("More options:")[0]
    assert 1 <= len(re.findall(r"^  -", first, re.MULTILINE)) <= 5
