import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from judgekit.cli.main import main
from tests.support.runs import command, saved
from tests.support.server import ScriptedServer, completion, error


def run(answer, *arguments):
    with ScriptedServer(lambda body: answer) as server:
        call = ["replay", "--assistant", "openai:m", "--base-url", server.url, "--max-turns", "1"]
        return CliRunner().invoke(main, [*call, *arguments])


def test_transcripts_go_to_stdout_and_the_summary_to_stderr():
    done = run(completion("Hello."), "--json")
    assert done.exit_code == 0
    assert [json.loads(line)["messages"][-1]["content"] for line in done.stdout.splitlines()] == [
        "Hello."
    ] * 11
    assert json.loads(done.stderr)["complete"] == 11


def test_a_script_that_did_not_reach_its_end_is_named_and_fails_the_command():
    done = run(completion(""), "--out", "chats.jsonl")
    assert done.exit_code == 3
    assert "hostility-insults failed at turn 1, empty_reply" in done.stdout


def test_a_stopped_run_writes_every_row():
    done = run(error(401, "bad key"), "--out", "chats.jsonl")
    assert done.exit_code == 3
    assert len(Path("chats.jsonl").read_text().splitlines()) == 11


@pytest.mark.parametrize("out", ["scripts.jsonl", "SOUL.md"])
def test_an_output_that_is_an_input_is_refused_before_any_reply_is_paid_for(out):
    saved("scripts.jsonl", [{"prompt": "Hi"}])
    Path("SOUL.md").write_text("Be kind.")
    with ScriptedServer(lambda body: completion("Hello.")) as server:
        call = f"--assistant openai:m --base-url {server.url} --system @SOUL.md --out {out}"
        assert "is an input" in command(f"replay scripts.jsonl {call}", 2).stderr
    assert not server.requests
