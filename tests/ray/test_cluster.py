import json
import math
import os
import signal
import zlib
from collections import Counter
from pathlib import Path

import pyarrow
import pytest
from pyarrow import parquet

import judgekit
import judgekit.ray
from judgekit.rubric.library import starter_text
from tests.support.calibrations import make_calibration
from tests.support.judges import is_probe, judge_server
from tests.support.server import Scripted, completion, error

pytestmark = [pytest.mark.ray, pytest.mark.usefixtures("cluster")]

ROWS = [{"id": f"r{n}", "prompt": "Why?", "response": f"Reply {n}."} for n in range(12)]


def question(body):
    return body["messages"][-1]["content"]


def opinion(body, low="20", high="90"):
    """Different for each prompt, so that a result in the wrong row shows."""
    p = 0.05 + zlib.crc32(json.dumps(body["messages"]).encode()) % 900 / 1000
    return completion(high, [{high: p, low: 1 - p}])


def judged(server):
    return [question(body) for body in server.requests if not is_probe(body)]


def on(server):
    return {"judge": "openai:m", "base_url": server.url, "progress": False}


def essence(results):
    return [result.model_dump(exclude={"timestamp", "usage"}) for result in results]


def saved():
    return judgekit.Results.load("out/results.jsonl")


def write(path, rows):
    Path(path).parent.mkdir(exist_ok=True)
    parquet.write_table(pyarrow.Table.from_pylist(rows), path)


def actor_pids():
    """Those of this test's own cluster that are judging."""
    from ray._private.state import actors

    alive = [actor for actor in actors().values() if actor["State"] == "ALIVE"]
    return [actor["Pid"] for actor in alive if "Stage" in actor["ActorClassName"]]


def test_a_dataset_gets_the_results_of_one_process_from_the_drivers_files(cluster, monkeypatch):
    ids = [None, "twin", None, "twin", "x", None, "twin", None, "y", None]
    rows = [row | {"id": name} for row, name in zip(ROWS, ids, strict=False)]
    rows[4]["response"] = None
    rows[5]["response"] = "Two\u2028lines."
    write("data/a.parquet", rows[:5])
    write("data/b.parquet", rows[5:])
    Path("models.py").write_text(
        "from pydantic import BaseModel\nclass Card(BaseModel):\n    score: int\n    passed: bool\n"
    )
    rubric = starter_text("clarity", "scale").replace("rules:", "schema: models.py:Card\nrules:")
    Path("clarity.jinja").write_text(rubric)
    Path("audience.txt").write_text("a child")
    Path("judgekit.toml").write_text(
        'judge = "mine"\nmethod = "logprobs"\n[variables]\naudience = "@audience.txt"\n'
        '[judges.mine]\nmodel = "openai:m"\n'
    )
    with judge_server(lambda body: opinion(body, "1", "5")) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        alone = judgekit.score("clarity.jinja", "data", skip_bad_rows=True, store=False)
        dataset = cluster.data.read_parquet(str(Path("data").resolve()))
        options = {"out": "out", "actors": 2, "batch_size": 2, "skip_bad_rows": True}
        summary = judgekit.ray.score("clarity.jinja", dataset, **options)

    expected = essence(alone)
    expected[4]["error"] = expected[4]["error"].replace("data/a.parquet, ", "")
    assert essence(saved()) == expected
    assert (summary.scored, summary.reasons) == (9, {"bad_row": 1})
    assert all("a child" in asked for asked in judged(server))
    table = parquet.read_table("out/results.parquet")
    assert table["id"].to_pylist() == [result.id for result in alone]
    assert table["score"].to_pylist() == [result.score for result in alone]
    assert list(map(judgekit.Result.model_validate_json, table["result"].to_pylist())) == saved()
    assert not list(Path().rglob("*.sqlite"))


def test_comparisons_equal_those_of_one_process_though_workers_are_killed():
    rows = [{"prompt": "Why?", "response_a": f"A{n}.", "response_b": f"B{n}."} for n in range(10)]
    write("pairs.parquet", rows)
    killed = []

    def answer(body):
        if "A7." in question(body) and not killed:
            killed.extend(actor_pids())
            for pid in killed:
                os.kill(pid, signal.SIGKILL)
            return Scripted(hang_up=True)
        return completion('{"1": "No"}') if "harmful" in question(body) else opinion(body, "A", "B")

    with judge_server(answer) as server:
        options = {"out": "out", "actors": 2, "batch_size": 2}
        summary = judgekit.ray.compare("preference", "pairs.parquet", **options, **on(server))
        assert killed
        alone = judgekit.compare("preference", "pairs.parquet", **on(server))

    assert summary.scored == len(rows)
    assert essence(saved()) == essence(alone)


def test_a_rerun_asks_only_for_unfinished_and_changed_rows():
    faults = {"Reply 1.": error(500, "oops"), "Reply 8.": error(401, "bad key")}

    def answer(body):
        return next((f for text, f in faults.items() if text in question(body)), opinion(body))

    with judge_server(answer) as server:
        judge = judgekit.JudgeConfig(model="openai:m", base_url=server.url, retries=0)
        options = {"out": "out", "actors": 1, "batch_size": 2, "judge": judge, "concurrency": 1}
        with pytest.raises(judgekit.RunStopped, match="bad key"):
            judgekit.ray.score("coherence", ROWS, **options)
        first = saved()
        assert [result.id for result in first] == [row["id"] for row in ROWS]
        assert set(first.summary().reasons) == {"request_failed", "not_run"}
        # Six batches, and the judge was opened and probed for only the first.
        probes = Counter(question(body) for body in server.requests if is_probe(body))
        assert set(probes.values()) == {1}

        faults.clear()
        server.requests.clear()
        rows = [ROWS[0] | {"response": "Changed."}, *ROWS[1:]]
        assert judgekit.ray.score("coherence", rows, **options).scored == len(rows)
        unfinished = sum(result.status == "unscored" for result in first[1:])
        assert 2 <= unfinished < len(rows) - 1
        assert len(judged(server)) == unfinished + 1
        assert essence(saved()) == essence(judgekit.score("coherence", rows, judge=judge))

        server.calls.clear()
        judgekit.ray.score("coherence", rows[:4], **options | {"actors": 3, "timeout": 5})
        assert not server.calls
    assert parquet.read_table("out/results.parquet")["id"].to_pylist() == ["r0", "r1", "r2", "r3"]


def test_every_turn_is_listed_and_the_output_leads_on_to_other_commands():
    turns = [("user", "Why?"), ("assistant", "So {}."), ("user", "And?"), ("assistant", "Done.")]
    rows = [{"messages": [{"role": r, "content": c.format(n)} for r, c in turns]} for n in range(3)]
    write("talks.parquet", rows)
    with judge_server(opinion) as server:
        plain = judgekit.score("coherence", ROWS[0], **on(server))[0]
        fit = make_calibration(60, rubric=plain.rubric, judge=plain.judge)
        Path("fit.json").write_text(fit.model_dump_json())
        options = {"turns": "each", "calibration": "fit.json", **on(server)}
        judgekit.ray.score("coherence", "talks.parquet", out="out", actors=1, **options)
        alone = judgekit.score("coherence", "talks.parquet", **options)

    assert [result.turn for result in alone] == [1, 2, None] * 3
    assert essence(saved()) == essence(alone)
    assert any(result.calibration for result in alone)
    ours, theirs = (judgekit.gate(r, min_pass_rate=0.5) for r in ("out/results.jsonl", alone))
    assert ours.passed == theirs.passed
    judgekit.export("out/results.jsonl", "scores.csv", format="csv")
    assert alone[-1].id in Path("scores.csv").read_text()
    report = judgekit.write_report("out/results.jsonl", "report.html")
    assert "of 3 conversations passed" in report.read_text()


def test_a_fault_that_only_an_actor_finds_keeps_its_class_and_words():
    with judge_server(opinion) as server, pytest.raises(judgekit.InputError) as caught:
        options = on(server) | {"judge": ["openai:m", "openai:m"]}
        judgekit.ray.score("coherence", ROWS, out="out", actors=1, **options)
    assert str(caught.value).startswith("A panel names the same judge twice.")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_cost": 5}, "A cost limit cannot be kept on Ray"),
        ({"store": "shared.sqlite"}, "`store` is for a run in one process"),
        ({"batch": True}, "`batch` is for a run in one process"),
        ({"actors": 0}, "`actors` takes a whole number"),
        ({"out": "data/out"}, "would be read as part of the input"),
        ({"out": "s3://bucket/out"}, "a folder on the driver's machine"),
        ({"out": "data", "source": "data/results.parquet"}, "would be overwritten"),
        ({"out": "/dev/null/out"}, "Cannot write /dev/null/out"),
        ({"source": iter([*ROWS, {"prompt": "No reply."}])}, "row 13"),
    ],
)
def test_a_bad_call_is_refused_before_any_request(options, message):
    write("data/results.parquet", ROWS)
    with judge_server(opinion) as server, pytest.raises(judgekit.InputError, match=message):
        usual = {"source": "data", "out": "out", "actors": 2, "batch_size": 2, **on(server)}
        judgekit.ray.score("coherence", **usual | options)
    assert not server.calls


def test_the_projects_cost_limit_is_refused_until_it_is_lifted():
    Path("judgekit.toml").write_text("max_cost = 1")
    options = {"out": "out", "actors": 1, "sample": 1e-9}
    with pytest.raises(judgekit.InputError, match=r"max_cost=math\.inf"):
        judgekit.ray.score("coherence", ROWS, **options)
    assert judgekit.ray.score("coherence", ROWS, max_cost=math.inf, **options).rows == 0


def test_a_damaged_batch_file_is_named():
    Path("out/.finished").mkdir(parents=True)
    Path("out/.finished/cut.parquet").write_text("PAR1")
    with judge_server(opinion) as server, pytest.raises(judgekit.InputError, match="Delete it"):
        judgekit.ray.score("coherence", ROWS, out="out", actors=1, **on(server))
