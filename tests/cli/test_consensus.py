import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from judgekit.cli.main import main
from tests.support.runs import command
from tests.support.server import ScriptedServer, completion


def run(replies, *arguments):
    rows = [
        {"condition": name, "id": f"p{n}", "response": text}
        for name, texts in replies.items()
        for n in range(8)
        for text in texts
    ]
    Path("samples.jsonl").write_text("\n".join(map(json.dumps, rows)))
    call = ["consensus", "--samples", "samples.jsonl", "--quick", "--embedder", "none"]
    return CliRunner().invoke(main, [*call, *arguments])


def test_json_gives_each_conditions_means():
    result = json.loads(run({"lora": ["a b c d", "a b c e"]}, "--json").stdout)["conditions"][
        "lora"
    ]
    assert result["lexical"]["mean"] == pytest.approx(1 / 3)
    assert result["semantic"] is result["trait_variance"] is None


def test_the_summary_names_the_steadier_condition():
    done = run({"base": ["a", "b"], "lora": ["a", "a b"]})
    assert done.exit_code == 0
    assert "lora is the most stable condition." in done.stdout


def test_a_run_worse_than_its_baseline_exits_with_one():
    run({"lora": ["a", "a b"]}, "--out", "before.json")
    done = run({"lora": ["a", "b"]}, "--baseline", "before.json")
    assert done.exit_code == 1
    assert "Worse than the baseline: lora (lexical)." in done.stdout


def test_a_lead_over_only_some_conditions_names_them():
    done = run({"base": ["a", "b"], "lora": ["a", "a b"], "prompt": ["a", "a b"]})
    assert "lora is more stable than base (lexical); prompt is" in done.stdout


def test_an_output_that_is_the_baseline_is_refused_before_any_sample_is_paid_for():
    run({"lora": ["a", "a b"]}, "--out", "run.json")
    Path("c.toml").write_text('[conditions.lora]\nmodel = "openai:m"')
    with ScriptedServer(lambda body: completion("Hello.")) as server:
        call = f"--base-url {server.url} --quick --embedder none --baseline run.json --out run.json"
        assert "is an input" in command(f"consensus c.toml {call}", 2).stderr
    assert not server.requests
