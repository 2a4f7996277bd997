import json
from pathlib import Path

import pytest
from click.testing import CliRunner

import judgekit
from judgekit.cli.main import main
from tests.support.results import make_result, write_results
from tests.support.runs import saved


@pytest.fixture(autouse=True)
def files(tmp_path):
    for name, failing in (("old", 0), ("new", 10)):
        results = (
            make_result(f"r{i}", passed=i >= failing, score=4, evidence=["[red]\x1b[2Jslip"])
            for i in range(40)
        )
        write_results(tmp_path / f"{name}.jsonl", results)


def gate(line):
    return CliRunner().invoke(main, ["gate", *line.split()])


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("old.jsonl --min-pass-rate 0.95", 0),
        ("new.jsonl --min-pass-rate 0.95", 1),
        ("new.jsonl --baseline old.jsonl", 1),
        ("old.jsonl --baseline new.jsonl", 0),
        ("old.jsonl", 2),
        ("absent.jsonl --min-pass-rate 0.5", 2),
        ("old.jsonl --baseline new.jsonl --junit new.jsonl", 2),
    ],
)
def test_the_exit_status_is_the_verdict(line, status):
    assert gate(line).exit_code == status


def test_a_failed_gate_still_writes_its_files():
    run = gate("new.jsonl --baseline old.jsonl --junit j.xml --markdown s.md --out g.json --json")
    assert json.loads(run.stdout) == json.loads(Path("g.json").read_text())
    assert json.loads(run.stdout)["baseline"]["measures"][0]["regressed"]
    assert "<failure" in Path("j.xml").read_text()
    assert "gate: failed" in Path("s.md").read_text()


def test_the_terminal_shows_sensitivity_and_evidence_as_text():
    text = gate("new.jsonl --baseline old.jsonl").stdout
    assert "smallest drop" in text
    assert "[red]\ufffd[2Jslip" in text


@pytest.mark.parametrize("order", [1, -1])
def test_runs_of_one_table_pair_up_although_pandas_wrote_its_ids_as_floats(judged_here, order):
    Path("t.csv").write_text("id,prompt,response\n1.0,A?,Yes.\n1.5,B?,Yes.\n10.0,C?,Yes.\n")
    ids = {"A?": 1.0, "B?": 1.5, "C?": 10.0}
    saved("t.jsonl", [{"id": id, "prompt": q, "response": "Yes."} for q, id in ids.items()])
    old, new = (judgekit.score("mine.jinja", name) for name in ["t.csv", "t.jsonl"][::order])
    found = judgekit.gate(new, baseline=old).baseline
    assert (found.paired, found.missing, found.added) == (3, (), 0)
