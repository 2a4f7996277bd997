import asyncio
import json
import multiprocessing
import os
import signal
import threading
from itertools import count
from pathlib import Path

import pytest
from click.testing import CliRunner

import judgekit
from judgekit.batch import judge as batched
from judgekit.batch import rounds, submit
from judgekit.cli.main import main
from judgekit.errors import InputError, RunStopped
from judgekit.judges import tokens
from judgekit.judges.config import JudgeConfig
from judgekit.judges.served.bodies import size_of
from tests.support.batches import BatchServer, run_offline
from tests.support.judges import FakeJudge, is_probe, says
from tests.support.rubrics import FIVE, PERCENT, ROW, SAVED_QA, pair_rubric, qa_card, write_rubric
from tests.support.server import Scripted, completion, error

ROWS = [ROW | {"id": f"r{n}", "response": f"Shelf {n}."} for n in range(1, 6)]
PRICES = {"input_price": 1000, "output_price": 2000}


def shelf(body):
    return int(body["messages"][-1]["content"].partition("Shelf ")[2][0])


def by_shelf(body):
    return completion(str(shelf(body)), [{str(shelf(body)): 1}])


def shelves(server):
    return [[shelf(entry["body"]) for entry in requests] for requests in server.submitted]


def scores(results):
    return [result.reason or result.score for result in results]


def first(times, answer):
    calls = count()
    return lambda: answer if next(calls) < times else None


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(rounds, "FIRST_WAIT", 0.001)
    monkeypatch.setattr(submit, "SECONDS_TO_APPEAR", 0.01)
    monkeypatch.setattr(tokens, "_counter", lambda: tokens.count_by_characters)
    write_rubric(FIVE)
    Path("in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in ROWS))


@pytest.fixture
def server():
    with BatchServer(by_shelf) as running:
        yield running


def judge(server, **settings):
    return JudgeConfig(model="openai:m", base_url=server.url, **{"retries": 0} | settings)


def score(server, rubric="mine.jinja", rows=ROWS, settings=None, **options):
    options = {"batch": True, "judge": judge(server, **settings or {})} | options
    return judgekit.score(rubric, rows, **options)


def cli(server, *more, status=0):
    named = ["--judge=openai:m", f"--base-url={server.url}"]
    done = CliRunner().invoke(main, ["score", "mine.jinja", "in.jsonl", *named, *more])
    assert done.exit_code == status, done.output
    return done


def test_a_batch_sends_and_gives_what_ordinary_calls_do(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "a-key-for-the-test")
    batched = score(server)
    assert all(map(is_probe, server.requests))
    assert server.keys == {"Bearer a-key-for-the-test"}
    ordinary = score(server, batch=False, store=False)
    assert scores(batched) == [1, 2, 3, 4, 5]
    assert [r.replace(timestamp=None) for r in batched] == [
        r.replace(timestamp=None) for r in ordinary
    ]
    sent = sorted((body for body in server.requests if not is_probe(body)), key=shelf)
    assert [entry["body"] for entry in server.submitted[0]] == sent


def test_batched_and_ordinary_calls_share_the_store(server):
    score(server, rows=ROWS[:2], batch=False)
    score(server, rows=[*ROWS, ROWS[4] | {"id": "twin"}])
    server.requests.clear()
    assert scores(score(server, batch=False)) == scores(score(server)) == [1, 2, 3, 4, 5]
    assert (shelves(server), server.requests) == ([[3, 4, 5]], [])


def test_pairs_are_batched_in_both_orders(server):
    def prefer_good(body):
        letter = "A" if "<a>good" in body["messages"][-1]["content"] else "B"
        return completion(letter, [{letter: 1}])

    server.reply = prefer_good
    row = {"prompt": "Hi", "response_a": "bad", "response_b": "good"}
    (result,) = judgekit.compare(pair_rubric(), row, judge=judge(server), batch=True)
    assert (result.winner, server.sizes) == ("B", [2])


def test_a_correction_is_a_further_round(server):
    def answer(body):
        corrected = any(turn["content"] == "No JSON." for turn in body["messages"])
        wrong = "Shelf 2" in json.dumps(body) and not corrected
        return completion("No JSON." if wrong else json.dumps(qa_card()))

    server.reply = answer
    results = score(server, SAVED_QA)
    assert (scores(results), server.sizes) == ([5] * 5, [5, 1])
    assert [result.usage.requests for result in results] == [1, 2, 1, 1, 1]


def test_batches_are_split_by_count_and_by_size(server, monkeypatch):
    monkeypatch.setattr(batched, "MOST_REQUESTS", 3)
    score(server)
    two_lines = len(server.files["file-0"].encode()) // 3 * 2
    monkeypatch.setattr(batched, "MOST_BYTES", two_lines)
    assert scores(score(server, store="other.sqlite")) == [1, 2, 3, 4, 5]
    assert server.sizes == [3, 2, 2, 2, 1]


def test_a_full_queue_is_filled_a_part_at_a_time(server):
    score(server, rows=ROWS[:1], store="other.sqlite")
    four = json.loads(cli(server, "--dry-run", "--json", "--store=other.sqlite").stdout)
    limit = four["usage"]["input_tokens"] * 3 // 4
    message = f"Enqueued token limit reached for m. Limit: {limit:,} enqueued tokens."
    refusal = "failed", 0, [{"code": "token_limit_exceeded", "message": message}]
    server.ending = lambda requests: refusal if len(requests) > 3 else ("completed", 3, [])
    assert scores(score(server)) == [1, 2, 3, 4, 5]
    assert server.sizes[1:] == [5, 2, 2, 1]


@pytest.mark.parametrize("state", ["expired", "cancelled", "failed"])
def test_a_batch_that_ends_early_keeps_what_it_finished(server, state):
    server.ending = lambda requests: (state if len(requests) > 3 else "completed", 3, [])
    assert scores(score(server)) == [1, 2, 3, 4, 5]
    assert shelves(server) == [[1, 2, 3, 4, 5], [4, 5]]


def test_failures_are_asked_again_as_often_as_could_help_and_anew_by_the_next_run(server):
    faults = {
        1: error(500, "Oops."),
        2: error(400, "Nonsense."),
        3: error(400, "Blocked.", code="content_filter"),
        4: error(400, "The maximum context length is 100 tokens."),
    }
    server.reply = lambda body: faults.get(shelf(body)) or by_shelf(body)
    results = score(server)
    assert scores(results) == ["request_failed", "request_failed", "refused", "too_long", 5]
    assert "Oops." in results[0].error
    assert shelves(server) == [[1, 2, 3, 4, 5], [1], [1]]
    server.reply = by_shelf
    assert scores(score(server)) == [1, 2, "refused", "too_long", 5]


def test_a_batch_that_always_fails_is_given_up_with_its_reason(server):
    server.ending = lambda _: ("failed", 0, [{"code": "invalid", "message": "Not for batches."}])
    done = cli(server, "--batch", status=3)
    assert server.sizes == [5, 5, 5]
    assert all("Not for batches." in json.loads(t)["error"] for t in done.stdout.splitlines())


def test_a_batch_s_files_are_deleted_once_its_replies_are_stored(server):
    server.ending = lambda requests: ("expired", 3, [])
    server.before["download"] = first(1, error(403, "Not now."))
    with pytest.raises(RunStopped, match="Not now"):
        score(server)
    assert not server.deleted
    assert (scores(score(server)), server.sizes) == ([1, 2, 3, 4, 5], [5, 2])
    assert server.deleted == {f"file-{n}" for n in range(5)} == set(server.files)


def test_a_file_that_cannot_be_deleted_is_named_and_the_run_goes_on(server, caplog):
    server.before["delete"] = first(1, error(403, "Not allowed."))
    assert (scores(score(server)), server.deleted) == ([1, 2, 3, 4, 5], {"file-1"})
    assert "Could not delete file-0" in caplog.text


def test_replies_that_the_server_has_deleted_are_asked_for_again(server):
    server.before["download"] = first(1, error(404, "No such file."))
    assert (scores(score(server)), server.sizes) == ([1, 2, 3, 4, 5], [5, 5])


@pytest.mark.parametrize(("probe_too", "sizes"), [(True, [5]), (False, [5, 5])])
def test_a_refused_parameter_is_changed(server, probe_too, sizes):
    def fussy(handler):
        refusal = error(400, "Unsupported parameter.", param="max_tokens")
        return lambda body: refusal if "max_tokens" in body else handler(body)

    server.reply, server.probe = fussy(by_shelf), fussy(server.probe) if probe_too else server.probe
    results = score(server)
    assert (scores(results), server.sizes) == ([1, 2, 3, 4, 5], sizes)
    assert results[0].judge.settings["adjustments"] == {"max_tokens": "max_completion_tokens"}


def test_without_waiting_rows_are_pending_until_a_later_run(server):
    server.running = True
    for _ in range(2):
        done = cli(server, "--batch", "--no-wait", status=3)
        assert [json.loads(text)["reason"] for text in done.stdout.splitlines()] == ["pending"] * 5
        assert "replies are pending" in done.stderr
    server.running = False
    cli(server, "--batch", "--no-wait")
    assert server.sizes == [5]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize(
    ("when", "step"),
    [
        ("after", "upload"),
        ("before", "create"),
        ("after", "create"),
        ("before", "download"),
        ("after", "delete"),
    ],
)
def test_a_killed_run_goes_on_without_submitting_twice(server, when, step):
    def kill():
        started.wait(60)
        process.kill()
        return Scripted(hang_up=True)

    getattr(server, when)[step], started = kill, threading.Event()
    process = multiprocessing.get_context("fork").Process(target=score, args=[server])
    process.start()
    started.set()
    process.join(120)
    assert process.exitcode == -signal.SIGKILL
    getattr(server, when).clear()
    assert (scores(score(server)), server.sizes) == ([1, 2, 3, 4, 5], [5])
    assert step == "upload" or server.deleted == set(server.files)  # That one's id never came.


def test_a_run_that_stops_while_reading_replies_reads_the_rest_later(server, monkeypatch):
    settle, calls = batched.BatchRecords.settle, count()

    def full_disk(*given):
        if next(calls) == 2:
            raise RunStopped("The disk is full.")
        settle(*given)

    monkeypatch.setattr(batched.BatchRecords, "settle", full_disk)
    with pytest.raises(RunStopped, match="disk"):
        score(server)
    assert (scores(score(server)), server.sizes) == ([1, 2, 3, 4, 5], [5])


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("fault", [Scripted(hang_up=True), error(502, "Oops."), Scripted("<html>")])
def test_a_batch_whose_start_gets_no_answer_is_started_once(server, when, fault):
    getattr(server, when)["create"] = first(1, fault)
    assert scores(score(server, settings={"retries": 1})) == [1, 2, 3, 4, 5]
    assert server.sizes == [5]


def test_a_batch_that_is_slow_to_be_listed_is_still_found(server):
    server.after["create"] = first(1, Scripted(hang_up=True))
    server.before["list"] = first(1, {"data": []})
    assert (scores(score(server, settings={"retries": 1})), server.sizes) == ([1, 2, 3, 4, 5], [5])


def test_two_runs_at_once_submit_once(server):
    async def both():
        options = {"judge": judge(server), "batch": True, "progress": False}
        return await asyncio.gather(*(judgekit.ascore("mine.jinja", ROWS, **options) for _ in "ab"))

    assert [scores(results) for results in asyncio.run(both())] == [[1, 2, 3, 4, 5]] * 2
    assert server.sizes == [5]


def test_waiting_outlasts_a_short_outage(server):
    server.before["status"] = first(3, error(503, "Down."))
    assert (scores(score(server)), server.sizes) == ([1, 2, 3, 4, 5], [5])


def test_a_long_outage_stops_the_run_and_loses_nothing(server, monkeypatch):
    monkeypatch.setattr(rounds, "LONGEST_WAIT", 0.001)
    server.before["status"] = lambda: error(503, "Down.")
    with pytest.raises(RunStopped, match="Down") as stop:
        score(server)
    assert scores(stop.value.results) == ["pending"] * 5
    server.before.clear()
    assert (scores(score(server)), server.sizes) == ([1, 2, 3, 4, 5], [5])


@pytest.mark.parametrize("step", ["upload", "status", "download"])
@pytest.mark.parametrize("fault", [error(503, "Busy."), Scripted(hang_up=True)])
def test_a_step_that_fails_once_is_tried_again(server, monkeypatch, step, fault):
    monkeypatch.setattr("judgekit.judges.served.client.FIRST_WAIT", 0.001)
    server.before[step] = first(1, fault)
    assert (scores(score(server, settings={"retries": 1})), server.sizes) == ([1, 2, 3, 4, 5], [5])


def test_a_server_s_refusal_names_its_cause_and_not_the_key(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "a-key-for-the-test")
    server.before["upload"] = lambda: error(404, "Not found.")
    assert "--batch-dir" in cli(server, "--batch", status=2).stderr
    server.before = {"create": lambda: error(401, "Wrong: a-key-for-the-test")}
    said = cli(server, "--batch", status=3).output
    assert "OPENAI_API_KEY" in said
    assert "a-key-for-the-test" not in said


def test_input_that_keeps_changing_is_not_paid_for_again_and_again(server):
    server.after["create"] = lambda: Path("in.jsonl").write_text(json.dumps(ROW)) and None
    with pytest.raises(RunStopped, match="changed"):
        score(server, rows="in.jsonl")
    assert server.sizes == [5]


def test_the_cost_is_half_in_results_and_in_a_dry_run(server):
    Path("judgekit.toml").write_text('[judges."openai:m"]\ninput_price=1000\noutput_price=2000')

    def cost(*more):
        return json.loads(cli(server, "--dry-run", "--json", *more).stdout)["usage"]["cost"]

    assert cost("--batch") == pytest.approx(cost() / 2)
    assert cost("--batch") > 0
    assert not server.submitted + server.requests
    assert [r.usage.cost for r in score(server, settings=PRICES)] == pytest.approx([0.006] * 5)
    assert score(server, settings=PRICES).summary().usage.cost is None


def test_a_cost_limit_holds_back_requests_and_counts_those_under_way(server):
    score(server, rows=ROWS[:1])
    size = size_of(server.submitted[0][0]["body"])
    estimated, worst = (
        (count * 1000 + size.output_tokens * 2000) / 2e6
        for count in (size.input_tokens, size.most_input_tokens)
    )
    server.reply = lambda body: by_shelf(body) | {"usage": None}
    server.running = True
    for _ in range(2):
        score(server, settings=PRICES, max_cost=2.5 * worst, wait=False)
    assert shelves(server) == [[1], [2, 3]]
    server.running = False
    with pytest.raises(RunStopped, match="cost past") as stop:
        score(server, settings=PRICES, max_cost=1.5 * estimated + worst)
    assert scores(stop.value.results) == [1, 2, 3, "pending", "pending"]
    assert shelves(server) == [[1], [2, 3]]


def test_runs_that_do_not_wait_share_one_cost_limit_until_they_finish(server):
    def run(max_cost, rows=ROWS):
        # Half of this price is 1 for each token.
        prices = {"input_price": 2e6, "output_price": 0}
        return score(server, rows=rows, settings=prices, max_cost=max_cost, wait=False)

    score(server, rows=ROWS[:1])
    worst = size_of(server.submitted[0][0]["body"]).most_input_tokens
    usage = {"prompt_tokens": worst * 3 // 4, "completion_tokens": 1}
    server.reply, each = lambda body: by_shelf(body) | {"usage": usage}, usage["prompt_tokens"]
    for _ in range(2):
        run(2.6 * worst)
    for _ in range(2):
        with pytest.raises(RunStopped, match="Raise it"):
            run(2.6 * worst)
    assert shelves(server) == [[1], [2, 3], [4]]
    run(1.1 * worst, [ROW | {"response": "Shelf 6."}])  # Other rows have a limit of their own.
    run(3.3 * worst)
    assert shelves(server)[3:] == [[6], [5]]
    assert [result.usage.cost for result in run(3.3 * worst)[1:]] == [each] * 4
    assert run(3.3 * worst).summary().usage.cost is None


def test_a_cost_limit_holds_with_a_tokenizer_that_counts_every_byte(server):
    score(server, rows=ROWS[:1])
    billed = []

    def by_bytes(body):
        billed.append(sum(len(message["content"].encode()) for message in body["messages"]))
        return by_shelf(body) | {"usage": {"prompt_tokens": billed[-1], "completion_tokens": 1}}

    server.reply = by_bytes
    rows = [row | {"response": row["response"] + " And more." * 200} for row in ROWS]
    with pytest.raises(RunStopped, match="cost past") as stop:
        # Half of this price is 1 for each token.
        score(server, rows=rows, settings={"input_price": 2e6, "output_price": 0}, max_cost=8000)
    assert scores(stop.value.results) == [1, 2, 3, "pending", "pending"]
    assert 6000 < sum(billed) <= 8000


def test_other_judges_of_a_panel_are_asked_as_usual_and_once(server):
    other = FakeJudge(lambda _: says({"5": 1}))
    assert scores(score(server, judge=[judge(server), other])) == [3, 3.5, 4, 4.5, 5]
    assert (len(other.requests), server.sizes) == (5, [5])


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"judge": "local"}, "openai:MODEL"),
        ({"store": False}, "needs the store"),
        ({"store": ""}, "should be a path"),
        ({"rows": iter(ROWS)}, "files or a list"),
        ({"batch": False, "wait": False}, "needs --batch"),
        ({"settings": {"api_version": "1"}}, "Azure"),
        ({"batch_dir": "in.jsonl"}, "takes a folder"),
    ],
)
def test_a_run_that_cannot_be_batched_is_refused(server, options, said):
    with pytest.raises(InputError, match=said):
        score(server, **options)
    assert not server.calls


def test_a_folder_carries_requests_and_replies_with_no_server_contacted(server):
    for _ in range(2):
        assert "0001.replies.jsonl" in cli(server, "--batch-dir=work", status=3).stderr
    assert [path.name for path in Path("work").iterdir()] == ["0001.requests.jsonl"]
    assert len(run_offline("work", by_shelf)) == 6
    done = cli(server, "--batch-dir=work")
    assert [json.loads(text)["score"] for text in done.stdout.splitlines()] == [1, 2, 3, 4, 5]
    assert not server.calls
    assert (scores(score(server, batch=False)), server.requests) == ([1, 2, 3, 4, 5], [])


def test_split_digits_are_read_in_further_rounds(server):
    def digits(body):
        turn = body["messages"][-1]
        rest = "87"[len(turn["content"]) if turn["role"] == "assistant" else 0 :] or "."
        return completion(rest[: body["max_tokens"]], [{d: 1} for d in rest[: body["max_tokens"]]])

    write_rubric(PERCENT)
    seen = []
    for _ in range(4):
        (result,) = score(server, rows=ROWS[:1], batch_dir="work")
        seen.append(result.reason or (result.score, result.method))
        run_offline("work", digits, probe=digits)
    assert seen == ["pending", "pending", "pending", (87, "logprobs")]


def test_after_a_runner_dies_its_request_file_holds_only_the_rest(server, caplog):
    score(server, batch_dir="work")
    done = run_offline("work", by_shelf, first=4)
    with Path("work/0001.replies.jsonl").open("a") as file:
        file.write('{"custom_id": "cut sh')
    assert scores(score(server, batch_dir="work")).count("pending") == 2
    assert "not whole replies" in caplog.text
    Path("work/0001.replies.jsonl").unlink()
    assert len(done + run_offline("work", by_shelf)) == 6
    assert scores(score(server, batch_dir="work")) == [1, 2, 3, 4, 5]


def test_a_lost_request_file_is_written_again(server):
    score(server, batch_dir="work")
    written = (path := Path("work/0001.requests.jsonl")).read_text()
    path.unlink()
    score(server, batch_dir="work")
    assert path.read_text() == written


def test_a_runner_with_the_wrong_model_can_be_put_right(server):
    def missing(_):
        return error(404, "The model `m` does not exist.")

    score(server, batch_dir="work")
    run_offline("work", missing, probe=missing)
    with pytest.raises(RunStopped, match="does not exist"):
        score(server, batch_dir="work")
    assert scores(score(server, batch_dir="work")) == ["pending"] * 5
    run_offline("work", by_shelf)
    assert scores(score(server, batch_dir="work")) == [1, 2, 3, 4, 5]
