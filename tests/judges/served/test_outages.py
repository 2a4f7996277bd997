import asyncio
import sqlite3
from contextlib import closing

import pytest

import judgekit
from judgekit.errors import RunStopped
from judgekit.judges.cache import identify
from judgekit.store.migrations import MIGRATIONS
from judgekit.store.sqlite import DEFAULT_PATH, Store
from tests.support.rubrics import write_rubric
from tests.support.served import ask_all, finish, in_turn, judge_at, request
from tests.support.server import Scripted, ScriptedServer, completion, error

OK = completion("ok")
HANG = Scripted(OK, delay=60)
ROWS = [{"id": str(n), "prompt": "Hi", "response": str(n)} for n in range(3)]


def says(number):
    return completion(number, [{number: 0.9}])


def llama(name):
    return {"/props": {"model_path": f"/models/{name}.gguf"}}


def ollama(name):
    return {"/api/tags": {"models": [{"name": "m:latest", "digest": name}]}}


def scores(server, rows=ROWS):
    results = judgekit.score(write_rubric(), rows, judge="openai:m", base_url=server.url)
    return [(round(result.score), result.judge) for result in results]


@pytest.mark.parametrize(("answers", "sent"), [([HANG], 2), ([OK, HANG], 1 + 3)])
def test_a_server_that_hangs_stops_the_run_without_using_up_the_retries(answers, sent):
    with ScriptedServer(in_turn(*answers)) as server, pytest.raises(RunStopped, match="timeout"):
        ask_all(server.url, [request()] * 50, timeout=0.2, concurrency=1)
    assert len(server.requests) == sent


def test_a_request_that_alone_hangs_fails_alone():
    def handler(body):
        return HANG if body["messages"][0]["content"] == "bad" else OK

    with ScriptedServer(handler) as server:
        asked = [request("bad"), request()]
        bad, good = ask_all(server.url, asked, timeout=0.3, retries=1, concurrency=1)
    assert (bad.reason, good.text) == ("request_failed", "ok")
    assert bad.usage.requests + good.usage.requests == len(server.requests)


@pytest.mark.parametrize("software", [llama, ollama, lambda name: {}])
def test_a_stored_run_is_repeated_with_the_server_down_and_says_so(software, caplog):
    with ScriptedServer(says("80"), software("first")) as server:
        before = scores(server)
    assert not caplog.text
    assert scores(server) == before
    assert caplog.text.count("is not answering") == 1


def test_a_server_that_is_down_is_taken_for_the_model_that_it_last_served(caplog):
    with ScriptedServer(says("10")) as server:
        scores(server)
        for name, number in (("first", "20"), ("second", "30"), ("first", "never asked")):
            server.routes, server.handler = llama(name), says(number)
            scores(server)
    with ScriptedServer(says("40"), llama("elsewhere")) as other:
        scores(other)
    assert [score for score, _ in scores(server)] == [20] * 3
    assert "last served: first.gguf" in caplog.text


def test_rows_that_are_not_stored_wait_for_the_server():
    with ScriptedServer(says("80"), llama("first")) as server:
        scores(server, ROWS[1:])
    with pytest.raises(RunStopped, match="server is running") as stopped:
        scores(server)
    assert [result.reason for result in stopped.value.results] == ["not_run", None, None]


def test_a_server_that_never_answered_is_not_said_to_have_served_anything(caplog):
    with ScriptedServer(OK) as server:
        pass
    for _ in range(2):
        with pytest.raises(RunStopped, match="server is running"):
            scores(server)
    assert caplog.text.count("is not known") == 2


def test_a_store_from_before_judges_were_kept_is_used_with_the_server_down():
    with ScriptedServer(says("80"), llama("first")) as server:
        before = scores(server)
    with closing(sqlite3.connect(DEFAULT_PATH)) as db:
        result = "json_object('judge', json(identity))"
        db.execute(f"INSERT INTO results SELECT 'e', 'a', 'mine', name, {result} FROM judges")
        db.execute("DROP TABLE judges")
        for statement in MIGRATIONS["judges"]:
            db.execute(statement)
        db.commit()
    assert scores(server) == before


def test_a_server_that_comes_back_is_asked_only_if_its_weights_are_the_same():
    async def after_outage(name):
        server.routes = dict.fromkeys(["/props", "/api/tags", "/v1/models"], error(503, "loading"))
        await identify(judge, store)
        server.routes = llama(name)
        return await judge.ask([request()])

    with ScriptedServer(OK, llama("first")) as server, closing(Store(None)) as store:
        asyncio.run(identify(judge_at(server.url), store))
        judge = judge_at(server.url)
        with pytest.raises(RunStopped, match="other weights"):
            finish(judge, after_outage("second"))
        assert not server.requests
        judge = judge_at(server.url)
        assert finish(judge, after_outage("first"))[0].text == "ok"
