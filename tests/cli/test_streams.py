"""The command as a process, whose streams are real."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.judges import judge_server
from tests.support.runs import command, rows, saved
from tests.support.server import completion

JUDGEKIT = [sys.executable, "-m", "judgekit"]


@pytest.fixture
def server(judged_here):
    with judge_server(lambda body: completion("10", [{"10": 1}])) as started:
        yield started


def score(server):
    return f"score mine.jinja --judge openai:m --base-url {server.url}"


def with_no_reader(line):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as pipe:
        done = subprocess.run([*JUDGEKIT, *line.split()], stdout=pipe, stderr=pipe, check=False)
    return done.returncode


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("gate out.jsonl --min-pass-rate 0.5", 0),
        ("gate out.jsonl --min-pass-rate 0.5 --json", 0),
        ("gate out.jsonl --min-pass-rate 1", 1),
        ("gate missing.jsonl", 2),
        ("--help", 0),
    ],
)
def test_a_reader_that_leaves_does_not_change_the_exit_status(judged_here, line, status):
    saved("in.jsonl", rows(3) + rows(1, "x", response="That is rude."))
    command("score mine.jinja in.jsonl --out out.jsonl")
    assert with_no_reader(line) == status


def test_a_run_whose_results_nobody_reads_stops_unfinished(server):
    assert with_no_reader(f"{score(server)} {saved('in.jsonl', rows(3))}") == 3


def test_every_stream_is_utf8_in_a_windows_code_page(server):
    row = {"prompt": "何時?", "response": "九時です é", "備考": "x"}
    done = subprocess.run(
        [*JUDGEKIT, *score(server).split(), "-"],
        input=(json.dumps(row, ensure_ascii=False) + "\n").encode(),
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        check=True,
    )
    assert json.loads(done.stdout.decode().splitlines()[0])["sample"]["response"] == "九時です é"
    assert "備考" in done.stderr.decode()
