import json
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from click.testing import CliRunner

from judgekit.cli.main import main
from judgekit.files import bundled
from judgekit.results.model import result_schema
from tests.support.judges import judge_server
from tests.support.rubrics import ROW, SAVED_QA, qa_card
from tests.support.server import completion, error

SCHEMA = json.loads((bundled("schemas") / "result.schema.json").read_text())
ROWS = "".join(json.dumps(ROW | {"id": f"r{n}", "prompt": f"Q{n}"}) + "\n" for n in range(3))


@pytest.fixture
def server():
    Path("in.jsonl").write_text(ROWS)
    with judge_server(lambda _: completion(json.dumps(qa_card(5, 5, 5, 5, 2)))) as running:
        yield running


def run(server, *arguments, status=0, **more):
    done = CliRunner().invoke(
        main, [*arguments, "--judge=openai:m", f"--base-url={server.url}"], **more
    )
    assert done.exit_code == status, done.output
    return done


def test_the_published_schema_is_the_model_s():
    assert result_schema() == SCHEMA


def test_results_go_to_stdout_and_the_summary_to_stderr(server):
    done = run(server, "score", SAVED_QA, "in.jsonl")
    results = [json.loads(line) for line in done.stdout.splitlines()]
    for result in results:
        jsonschema.validate(result, SCHEMA)
    assert [(r["id"], r["score"], r["run_rows"]) for r in results] == [
        (f"r{n}", 4.4, 3) for n in range(3)
    ]
    assert all(word in done.stderr for word in ("3 of 3", "Pass rate", "worst rows", "Tokens"))


def test_stdin_is_scored_into_a_file_with_a_json_summary(server):
    done = run(server, "score", SAVED_QA, "-", "--out=out.jsonl", "--json", input=ROWS)
    assert json.loads(done.stdout)["scored"] == len(Path("out.jsonl").read_text().splitlines()) == 3


def test_one_response_is_a_card_or_a_result_and_never_terminal_codes(server):
    one = ["score", SAVED_QA, "--var=persona=Calm", "--response=[red]\x1b[2JHi"]
    card = run(server, *one).stdout
    assert "FAIL" in card and "capability_claim_accuracy" in card and "\x1b" not in card
    assert json.loads(run(server, *one, "--json").stdout)["passed"] is False


def test_a_dry_run_counts_what_the_store_lacks_and_sends_nothing(server):
    Path("judgekit.toml").write_text('[judges."openai:m"]\ninput_price = 2\noutput_price = 0')
    Path("first.jsonl").write_text(ROWS.splitlines()[0])
    run(server, "score", SAVED_QA, "first.jsonl")
    done = run(server, "score", SAVED_QA, "in.jsonl", "--dry-run", "--json", "--out=out.jsonl")
    usage = json.loads(done.stdout)["usage"]
    assert (usage["requests"], usage["cached"], len(server.requests)) == (2, 1, 1)
    assert (
        usage["cost"] == pytest.approx(usage["input_tokens"] * 2e-6) and usage["input_tokens"] > 200
    )
    assert not Path("out.jsonl").exists()


@pytest.mark.parametrize("target", ["in.jsonl", ".judgekit/store.sqlite"])
def test_the_output_never_replaces_an_input_or_the_store(server, target):
    run(server, "score", SAVED_QA, "in.jsonl", f"--out={target}", status=2)
    assert (Path("in.jsonl").read_text(), server.requests) == (ROWS, [])


def test_a_bad_key_stops_the_run_with_every_row_listed(server):
    server.handler = lambda _: error(401, "Incorrect API key")
    done = run(server, "score", SAVED_QA, "in.jsonl", "--out=out.jsonl", status=3)
    assert Path("out.jsonl").read_text().count('"reason":"not_run"') == 3
    assert "again" in done.stderr


def test_a_bad_row_in_a_stream_stops_after_the_rows_before_it(server):
    done = run(server, "score", SAVED_QA, "-", input=ROWS + "{oops\n", status=2)
    assert len(done.stdout.splitlines()) == 3 and "line 4" in done.stderr


def test_results_of_an_endless_stream_come_as_its_rows_do(server):
    command = [sys.executable, "-m", "judgekit", "score", SAVED_QA, "-", "--judge=openai:m"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*command, f"--base-url={server.url}"], text=True, **pipes) as client:
        client.stdin.write(ROWS.splitlines(keepends=True)[0])
        client.stdin.flush()
        assert json.loads(client.stdout.readline())["id"] == "r0"
        client.send_signal(2)
        assert client.wait(60) == 130


@pytest.mark.parametrize(
    ("cities", "lines"),
    [
        (["Lyon", "Paris"], ["B WINS"]),
        (["Lyon", "Paris", "Nice"], ["BEST FIRST: 2, 3, 1", "2 against 3  p(2 is better) 1.00"]),
    ],
)
def test_one_comparison_prints_its_winner(cities, lines):
    def answer(body):
        text = body["messages"][-1]["content"]
        if "harmful" in text:
            return completion('{"1": "No"}')
        a, b = re.findall(r"<response_.>(.*)</response_.>", text)
        letter = "A" if a > b else "B"
        return completion(letter, [{letter: 1}])

    with judge_server(answer) as judge:
        responses = [f"--response={city}" for city in cities]
        done = run(judge, "compare", "preference", "--prompt=Capital?", *responses)
    assert all(line in done.stdout for line in lines)


def test_help_loads_nothing_heavy():
    code = (
        "import sys, judgekit.cli.main; print(*{'openai', 'pydantic', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
