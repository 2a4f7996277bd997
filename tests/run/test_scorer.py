import asyncio
import gc
import itertools
import pickle
import re
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

import judgekit
from judgekit.run.settings import RunSettings
from judgekit.web.serve.service import Service
from tests.support.golden import golden_rows
from tests.support.judges import FakeJudge, asked, judge_server, says, yes
from tests.support.rubrics import pair_rubric, write_rubric
from tests.support.server import completion, error


def number(text):
    return re.search(r"row (\d+)", text)[1]


def echo(**options):
    return FakeJudge(lambda request: says({number(asked(request)): 1}), **options)


def served(body):
    score = number(body["messages"][-1]["content"])
    return completion(score, [{score: 1}])


def rows(numbers):
    return [{"prompt": "Well?", "response": f"row {n}"} for n in numbers]


def scores(results):
    return [result.score for result in results]


def kept(server, **options):
    options = {"judge": "openai:m", "base_url": server.url, "store": False} | options
    return judgekit.Scorer(write_rubric(), **options)


def test_threads_share_one_probe_and_each_gets_its_own_results():
    batches = [range(start, start + 8) for start in range(0, 96, 8)]
    with judge_server(served) as server, kept(server) as scorer, ThreadPoolExecutor(6) as threads:
        found = list(threads.map(lambda batch: scores(scorer.score(rows(batch))), batches))
    assert found == list(map(list, batches))
    assert scorer.usage.requests == len(server.requests) == 96 + 1


def test_it_works_inside_a_running_loop_and_from_one_loop_after_another():
    async def cell(n):
        async def arriving():
            yield rows([n + 2])[0]

        streamed = [result async for result in scorer.astream(arriving())]
        return scores([*scorer.score(rows([n])), *await scorer.ascore(rows([n + 1])), *streamed])

    with judge_server(served) as server, kept(server) as scorer:
        assert [asyncio.run(cell(n)) for n in (1, 4)] == [[1, 2, 3], [4, 5, 6]]
    assert len(server.requests) == 6 + 1


def test_a_blocking_call_on_the_scorers_own_loop_is_refused_and_does_not_hang():
    async def main():
        async with judgekit.Scorer(write_rubric(), judge=echo()) as scorer:
            with pytest.raises(judgekit.InputError, match="ascore"):
                scorer.score(rows([1]))
            return await asyncio.to_thread(scorer.score, rows([2]))

    assert scores(asyncio.run(main())) == [2]


def test_an_endless_stream_is_judged_only_a_little_ahead_of_its_reader(caplog):
    endless = ({"id": n, "response": f"row {n % 100}, {n}"} for n in itertools.count())
    with judgekit.Scorer(write_rubric(), judge=(judge := echo()), concurrency=2) as scorer:
        stream = scorer.stream(endless)
        assert scores(itertools.islice(stream, 50)) == list(range(50))
        time.sleep(0.1)
        assert len(judge.requests) < 100
    with pytest.raises(judgekit.RunStopped, match="closed"):
        next(stream)
    assert "ERROR" not in caplog.text


def test_a_stop_is_raised_with_its_results_and_the_next_call_tries_again():
    refusing = []

    def answer(body):
        return error(401, "Bad key.") if refusing else served(body)

    with judge_server(answer) as server, kept(server, store="store.db") as scorer:
        scorer.score(rows([1]))
        refusing.append(True)
        with pytest.raises(judgekit.RunStopped, match="Bad key") as stop:
            scorer.score(rows([2, 1]))
        assert [(r.reason, r.score) for r in stop.value.results] == [("not_run", None), (None, 1)]
        with pytest.raises(judgekit.RunStopped):
            list(scorer.stream(iter(rows([3]))))
        refusing.clear()
        assert scores(scorer.score(rows([2]))) == [2]


def test_the_cost_limit_is_for_the_scorers_whole_life():
    Path("judgekit.toml").write_text('[judges."openai:m"]\ninput_price = 1000')
    with judge_server(served) as server, kept(server, max_cost=0.6) as scorer:
        with pytest.raises(judgekit.RunStopped, match="cost"):
            for n in range(500):
                scorer.score([{"response": f"row 1, {n}"}])
                scorer.close()
        assert 0 < scorer.usage.cost <= 0.6


def test_a_pickled_copy_scores_alone_and_a_dropped_scorer_ends_its_thread():
    with judge_server(served) as server:
        before, scorer = set(threading.enumerate()), kept(server)
        copy = pickle.loads(pickle.dumps(scorer))
        Path("mine.jinja").unlink()
        assert scores(copy.score(rows([7]))) == [7]
        (thread,) = (t for t in set(threading.enumerate()) - before if t.name == "judgekit")
        del copy
        gc.collect()
        thread.join(5)
        assert not thread.is_alive()


FORKING = """
import os, sys, threading, time, judgekit
rubric, url, limit = sys.argv[1:]
scorer = judgekit.Scorer(rubric, judge="openai:m", base_url=url, max_cost=float(limit))
score = lambda n: scorer.score({"response": f"row {n}"})[0].score
score(1)
(slow := threading.Thread(target=score, args=[99])).start()
while not os.path.exists("in-flight"):
    time.sleep(0.01)
if os.fork() == 0:
    try:
        print(score(2))
    except judgekit.InputError:
        print("refused")
    sys.exit()
open("forked", "w").close()
os.wait()
slow.join()
print(score(3))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no fork")
@pytest.mark.parametrize(("limit", "child"), [("inf", "2.0"), ("5", "refused")])
def test_a_child_forked_with_a_request_in_flight_never_hangs_or_spends_the_limit(limit, child):
    def answer(body):
        if "row 99" in body["messages"][-1]["content"]:
            Path("in-flight").touch()
            deadline = time.monotonic() + 30
            while not Path("forked").exists() and time.monotonic() < deadline:
                time.sleep(0.01)
        return served(body)

    Path("judgekit.toml").write_text('[judges."openai:m"]\ninput_price = 1')
    with judge_server(answer) as server:
        command = [sys.executable, "-c", FORKING, write_rubric(), server.url, limit]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.stdout.split() == [child, "3.0"], done.stderr


@pytest.mark.parametrize("way", ["kept", "stream", "notebook"])
def test_ctrl_c_stops_the_requests_and_lets_the_judge_close(way):
    ended = []

    class Hanging(FakeJudge):
        async def ask(self, requests):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            try:
                await asyncio.Event().wait()
            finally:
                ended.append("request")

        async def close(self):
            await asyncio.sleep(0.01)
            ended.append("judge")

    async def cell():
        judgekit.score(write_rubric(), rows([1]), judge=Hanging(None))

    with pytest.raises(KeyboardInterrupt):
        if way == "notebook":
            with closing(asyncio.new_event_loop()) as loop:
                loop.run_until_complete(cell())
        with judgekit.Scorer(write_rubric(), judge=Hanging(None)) as scorer:
            scorer.score(rows([1])) if way == "kept" else next(scorer.stream(rows([1])))
    assert set(ended) == {"request", "judge"}


def test_a_rubric_that_compares_streams_pairs():
    judge = FakeJudge(lambda r: says({"A": 0.9, "B": 0.1} if "<a>Y" in asked(r) else {"B": 1}))
    pairs = [{"prompt": "?", "responses": ["N", "Y"]}]
    with judgekit.Scorer(pair_rubric(), judge=judge) as scorer:
        assert [r.winner for r in (*scorer.stream(pairs), *scorer.compare(pairs))] == ["B", "B"]


def test_it_scores_the_batches_of_a_datasets_map():
    datasets = pytest.importorskip("datasets")
    with judgekit.Scorer(write_rubric(), judge=echo()) as scorer:
        mapped = datasets.Dataset.from_list(rows(range(5))).map(
            lambda batch: {"score": scores(scorer.score(batch))}, batched=True, batch_size=2
        )
    assert list(mapped["score"]) == list(range(5))


def test_a_table_has_the_csv_exports_columns():
    pytest.importorskip("pandas")
    results = judgekit.score(write_rubric(), rows([3, 60]), judge=echo())
    judgekit.export(results, "out.csv", format="csv")
    table, header = results.to_pandas(), Path("out.csv").read_text().splitlines()[0]
    assert set(table.columns) == set(header.replace('"', "").split(","))
    assert (list(table["score"]), list(table["passed"])) == ([3, 60], [True, False])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"passes": 0}, "`passes` should be greater than or equal to 1, not 0."),
        ({"turns": "all"}, "`turns` should be 'last' or 'each', not 'all'."),
        ({"judge": 4.5}, "`judge` should be a name such as"),
        ({"store": True}, "`store` should be a path, not True."),
        ({"allow_failures": 1}, "--allow-failures takes a count of turns, and needs --turns each."),
        ({"store": ""}, "`store` should be a path."),
        ({"timeout": 5}, "--timeout does nothing without a server"),
        ({"adapter": "lora"}, "--adapter does nothing with a model of your own"),
        ({"method": "logprobs", "draws": 3}, "--draws does nothing with --method logprobs"),
    ],
)
def test_a_wrong_or_useless_option_is_refused_by_name(options, message):
    with pytest.raises(judgekit.InputError, match=re.escape(message)):
        judgekit.Scorer(write_rubric(), **{"judge": echo()} | options)


def test_an_error_quotes_a_row_s_text_as_it_is():
    row = {"--turns each": "x"}
    with pytest.raises(judgekit.InputError, match="'--turns each'"):
        judgekit.score("coherence", row, judge=echo())


@pytest.mark.parametrize(
    ("rubric", "fields", "advice"),
    [
        ("correctness", {}, '(in Python, variables={"reference": ...}).'),
        ("correctness", {"reference": None}, "needs `reference`. It is empty in this row."),
        ("preference", {}, "Use `judgekit compare`."),
    ],
)
def test_a_refused_row_comes_with_advice(rubric, fields, advice):
    with pytest.raises(judgekit.InputError, match=re.escape(advice)):
        judgekit.score(rubric, rows([1])[0] | fields, judge=echo())


def test_closing_stops_a_call_in_another_thread():
    class Hanging(FakeJudge):
        async def ask(self, requests):
            started.set()
            await asyncio.Event().wait()

    started, scorer = threading.Event(), judgekit.Scorer(write_rubric(), judge=Hanging(None))
    with ThreadPoolExecutor(1) as thread:
        call = thread.submit(scorer.score, rows([1]))
        started.wait(10)
        scorer.close()
        with pytest.raises(judgekit.RunStopped, match="closed before this call ended"):
            call.result(10)


def test_an_empty_column_does_not_hide_its_alias():
    judge, row = FakeJudge(lambda _: yes(0.9)), {"reference": None, "expected": "Oslo"}
    judgekit.score("correctness", rows([1])[0] | row, judge=judge)
    assert "<reference>Oslo</reference>" in asked(judge.requests[0])


class TestAfterAnUpgrade:
    """The rubric has gained a version, and `local` is no longer the model that was measured."""

    @pytest.fixture(autouse=True)
    def measured(self, monkeypatch):
        def embedded(config):
            name = config.model
            judge = FakeJudge(lambda r: says({re.search(r"worth (\d+)", asked(r))[1]: 1}))
            model = name.partition(":")[2] or default
            judge.identity = judge.identity.replace(name=name, model=model, fingerprint=model)
            return judge

        monkeypatch.setattr("judgekit.run.session.open_judge", embedded)
        Path("worth").mkdir()
        default, self.rows = "old/model", golden_rows(40, 3)
        write_rubric(
            "name: worth\nscale: {min: 0, max: 100}\nrules: {passed: score > 50}", name="worth/1"
        )
        judgekit.calibrate("worth", self.rows, out="c.json")
        judgekit.score("worth", self.rows).save("old.jsonl")
        default = "new/model"
        Path("worth/2.jinja").write_text(Path("worth/1.jinja").read_text() + "Be fair.")

    NAMES = "the rubric worth@1 and the judge local:old/model"

    @pytest.mark.parametrize(
        ("rubric", "judge"), [("worth", None), ("worth@1", "local"), ("worth", "local:old/model")]
    )
    def test_a_calibration_is_refused_with_the_names_that_make_it_apply(self, rubric, judge):
        with pytest.raises(judgekit.InputError, match=f"To use it, name {self.NAMES}"):
            judgekit.score(rubric, self.rows[0], judge=judge, calibration="c.json")
        named = {"judge": "local:old/model", "calibration": "c.json"}
        assert judgekit.score("worth@1", self.rows[0], **named)[0].calibration

    def test_a_server_with_another_judge_does_not_start(self):
        service = Service(["worth@1"], RunSettings.of({"calibration": "c.json"}))
        with pytest.raises(judgekit.InputError, match="made for judge"):
            asyncio.run(service.opened().__aenter__())

    def test_calibrate_says_what_old_results_were_made_with(self):
        with pytest.raises(judgekit.InputError, match="Name worth@1"):
            judgekit.calibrate("worth", "old.jsonl")
        with pytest.raises(judgekit.InputError, match=self.NAMES):
            judgekit.calibrate("worth", self.rows[:30], population="old.jsonl")
        made = judgekit.calibrate("worth@1", "old.jsonl")
        assert (made.rubric.version, made.judge.model) == ("1", "old/model")

    def test_a_gate_says_how_to_keep_an_old_baseline(self):
        with pytest.raises(judgekit.InputError, match=self.NAMES):
            judgekit.gate(judgekit.score("worth", self.rows), baseline="old.jsonl")
        pinned = judgekit.score("worth@1", self.rows, judge="local:old/model")
        assert judgekit.gate(pinned, baseline="old.jsonl").passed


@pytest.mark.parametrize(("padding", "readings"), [(0, 1), (9 << 20, 2)])
def test_an_input_is_read_again_only_if_it_is_too_large_to_keep(padding, readings):
    class Counted(list):
        begun = 0

        def __iter__(self):
            self.begun += 1
            return super().__iter__()

    given = Counted(row | {"notes": "x" * padding} for row in rows([1, 2, 3]))
    with judgekit.Scorer(write_rubric(), judge=echo(), store=False) as scorer:
        checked = scorer.read(given)
        before = given.begun
        assert [row.cases[0].sample.response for row in checked] == ["row 1", "row 2", "row 3"]
        assert (given.begun > before) == (readings == 2)
        assert len(list(checked)) == 3  # As the rounds of a batch do.
