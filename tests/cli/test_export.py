import json

import pytest
from click.testing import CliRunner

from judgekit.cli.main import main
from tests.support.results import make_result, write_results


@pytest.fixture
def export(tmp_path):
    sample = {"responses": ["a", "b"]}
    results = [make_result(w, sample=sample, winner=w, p_a=0.8) for w in ("A", "TIE")]
    write_results(tmp_path / "r.jsonl", results)
    return lambda line: CliRunner().invoke(main, ["export", "r.jsonl", *line.split()])


@pytest.mark.parametrize("out", ["", "--out -"])
def test_data_goes_to_stdout_and_what_was_left_out_to_stderr(export, out):
    run = export(f"--format trl {out}")
    assert run.exit_code == 0
    assert json.loads(run.stdout)["chosen"] == [{"role": "assistant", "content": "a"}]
    assert "Left out 1" in run.stderr
    assert "tie: neither response is better" in run.stderr


def test_the_json_summary_never_mixes_with_the_data(export):
    assert json.loads(export("--format trl --json").stderr)["left_out"] == {"tie": 1}
    assert json.loads(export("--format trl --json --out t.jsonl").stdout)["written"] == 1
