import asyncio
import gzip
import json
import os
import signal
import socket
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import wraps
from pathlib import Path

import aiohttp
import pytest
from click.testing import CliRunner

import judgekit
from judgekit.cli.main import BAD_INPUT, main
from judgekit.run.settings import RunSettings
from judgekit.web.serve import app
from judgekit.web.serve.app import TOKEN_VARIABLE
from judgekit.web.serve.server import serve, serving
from judgekit.web.serve.service import Service
from tests.support.judges import FakeJudge, asked, says
from tests.support.rubrics import BODY, PERCENT, pair_rubric, write_rubric

ROW = {"prompt": "Any tips?", "response": "Try the second shelf."}


def in_loop(test):
    @wraps(test)
    def run(**fixtures):
        asyncio.run(asyncio.wait_for(test(**fixtures), 60))

    return run


def answer(request):
    text = asked(request)
    if "<a>" in text:
        return says({"A" if "<a>Good" in text else "B": 1})
    return says({"70" if "genius" in text else "10": 1})


class Held(FakeJudge):
    """Answers rows only once it is released."""

    def __init__(self):
        super().__init__(answer)
        self.release, self.waiting, self.cancelled = asyncio.Event(), 0, asyncio.Event()

    async def ask(self, requests):
        if "<response>" in asked(requests[0]):
            self.waiting += 1
            try:
                await self.release.wait()
            except asyncio.CancelledError:
                self.cancelled.set()
                raise
        return await super().ask(requests)

    async def holds(self, count):
        while self.waiting < count:
            await asyncio.sleep(0.005)


@pytest.fixture(autouse=True)
def rubrics(isolated, monkeypatch):
    monkeypatch.delenv(TOKEN_VARIABLE, raising=False)
    write_rubric(), pair_rubric()


def service(judge=None, names=("mine.jinja", "better.jinja"), **options):
    return Service(names, RunSettings.of({"judge": judge or FakeJudge(answer), **options}))


@asynccontextmanager
async def client(*arguments, **options):
    async with (
        serving(service(*arguments, **options), "127.0.0.1", 0) as url,
        aiohttp.ClientSession(url) as session,
    ):
        yield session


async def post(session, *rows, rubric="mine", path="/v1/score", **request):
    if "data" not in request:
        request.setdefault("json", {"rubric": rubric, "rows": rows or [ROW]})
    async with session.post(path, **request) as response:
        return response.status, await response.json()


@in_loop
async def test_rows_get_the_results_that_the_library_gives():
    rows = [ROW, {"prompt": "Good plan?", "response": "Pure genius."}]
    async with client() as session:
        status, body = await post(session, *rows)
        pair = {"prompt": "Tips?", "responses": ["Bad.", "Good."]}
        _, compared = await post(session, pair, rubric="better.jinja", path="/v1/compare")
    expected = await judgekit.ascore("mine.jinja", rows, judge=FakeJudge(answer), store=False)
    results = [judgekit.Result.model_validate(result) for result in body["results"]]
    assert (status, [result.score for result in results]) == (200, [10, 70])
    assert [r.evaluation_id for r in results] == [r.evaluation_id for r in expected]
    assert compared["results"][0]["winner"] == "B"


@in_loop
async def test_concurrent_callers_get_their_own_rows_and_pay_once_for_a_shared_one():
    async with client(judge := Held()) as session:
        rows = [{"id": str(n), "response": f"Shelf {n % 32}."} for n in range(64)]
        calls = asyncio.gather(*(post(session, row) for row in rows))
        await judge.holds(32)
        judge.release.set()
        answers = await calls
    assert [body["results"][0]["id"] for _, body in answers] == [row["id"] for row in rows]
    assert len(judge.requests) == 32


@in_loop
async def test_each_rubric_takes_its_own_variables_and_a_row_may_give_the_rest():
    for name in ("tone", "topic"):
        write_rubric(f"{PERCENT}inputs: {{{name}: {{}}}}", f"{BODY} {{{{ {name} }}}}", name)
    judge, names = FakeJudge(answer), ["tone.jinja", "topic.jinja"]
    async with client(judge, names, variables={"tone": "frosty"}) as session:
        await post(session, rubric="tone")
        await post(session, ROW | {"topic": "atlases"}, rubric="topic")
        status, body = await post(session, rubric="topic")
    assert ["frosty" in asked(request) for request in judge.requests] == [True, False]
    assert "atlases" in asked(judge.requests[1])
    assert (status, "topic" in body["error"]) == (422, True)


@in_loop
async def test_the_caller_is_told_what_was_noticed():
    turns = [{"role": role, "content": "Hi."} for role in ("user", "assistant") * 2]
    async with client() as session:
        for _ in range(2):
            (warning,) = (await post(session, {"messages": turns}, ROW))[1]["warnings"]
            assert "Only the last reply" in warning and "1 of 2 rows" in warning


@in_loop
async def test_a_wrong_request_is_refused_by_name_and_costs_nothing():
    Path("rows.jsonl").write_text(json.dumps(ROW))
    sound = {"rubric": "mine", "rows": [ROW]}
    cases = [
        (sound | {"rows": [ROW, {"prompt": "Tips?"}]}, 422, "row 2", "response"),
        (sound | {"rows": ["rows.jsonl"]}, 422, "row 1", "object"),
        (sound | {"rows": "rows.jsonl"}, 422, "`rows`"),
        (sound | {"rows": []}, 422, "`rows`"),
        (sound | {"rows": [ROW] * (app.MAX_ROWS + 1)}, 413, "`rows`"),
        (sound | {"judge": "local"}, 422, "`judge`"),
        (sound | {"rubric": "coherence"}, 404, "`rubric`", "mine"),
        (sound | {"rubric": str(write_rubric(name="other"))}, 404, "`rubric`"),
        (sound | {"rubric": "better"}, 422, "/v1/compare"),
        ({"rows": [ROW]}, 422, "`rubric`"),
        ([ROW], 422, "an object"),
    ]
    async with client(judge := FakeJudge(answer)) as session:
        for sent, expected, *words in cases:
            status, body = await post(session, json=sent)
            assert (status, [w for w in words if w not in body["error"]]) == (expected, [])
        for data in (b"", b"{", b"\xff\xfe\xfd", b"[" * 100_000):
            assert (await post(session, data=data))[0] == 400
        status, body = await post(session, path="/score")
        assert (status, "/v1/score" in body["error"]) == (404, True)
    assert judge.requests == []


@in_loop
async def test_advice_says_where_flags_go():
    async with client() as session:
        _, body = await post(session, {"prompt": "Tips?"}, ROW)
    assert "--skip-bad-rows" in body["error"] and "given to `judgekit serve`" in body["error"]


@in_loop
async def test_each_of_a_rows_responses_is_scored():
    async with client() as session:
        _, body = await post(session, {"id": "a", "prompt": "Hi", "responses": ["Bad.", "Good."]})
    assert [result["id"] for result in body["results"]] == ["a/1", "a/2"]


@in_loop
async def test_bad_rows_may_be_listed_as_unscored():
    async with client(skip_bad_rows=True) as session:
        _, body = await post(session, {"prompt": "Tips?"}, ROW)
    assert [result["reason"] for result in body["results"]] == ["bad_row", None]


@in_loop
async def test_a_large_body_is_refused_however_it_is_sent(monkeypatch):
    monkeypatch.setattr(app, "MAX_BODY_BYTES", 2**16)
    large = json.dumps({"rubric": "mine", "rows": [{"response": "a " * 2**16}]}).encode()
    packed = {"data": gzip.compress(large), "headers": {"Content-Encoding": "gzip"}}
    for request in ({"data": large}, {"data": large, "chunked": True}, packed):
        async with client() as session:
            status, body = await post(session, **request)
        assert (status, "limit" in body["error"]) == (413, True)


@in_loop
async def test_a_full_queue_refuses_until_a_caller_leaves(monkeypatch):
    monkeypatch.setattr(app, "MAX_QUEUE", 2)
    async with client(judge := Held()) as session:
        leaves, stays = (asyncio.create_task(post(session, {"response": t})) for t in "ab")
        await judge.holds(2)
        async with session.post("/v1/score", json={}) as refused, session.get("/health") as health:
            assert (refused.status, refused.headers["Retry-After"]) == (429, "1")
            assert (await health.json())["queue"] == 2
        leaves.cancel()
        await judge.cancelled.wait()
        judge.release.set()
        assert [(await stays)[0], (await post(session))[0]] == [200, 200]
    assert len(judge.requests) == 2


@in_loop
async def test_a_judge_that_stops_gives_a_503_and_is_tried_again():
    def flaky(request):
        if len(judge.requests) == 1:
            raise judgekit.RunStopped("The judge is down.")
        return answer(request)

    async with client(judge := FakeJudge(flaky)) as session:
        status, body = await post(session)
        assert (status, body["error"]) == (503, "The judge is down.")
        assert body["results"][0]["reason"] == "not_run"
        assert (await post(session))[1]["results"][0]["score"] == 10


@in_loop
async def test_a_token_that_is_set_is_needed(monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, "open-sesame\n")
    async with client() as session:
        for sent, expected in {"": 401, "Bearer é": 401, "Bearer open-sesame": 200}.items():
            assert (await post(session, headers={"Authorization": sent}))[0] == expected
        async with session.get("/health") as health:
            assert await health.json() == {"status": "ok"}


@in_loop
async def test_with_no_token_web_pages_are_refused():
    async with client() as session:
        for headers in ({"Origin": "null"}, {"Host": "page.example"}):
            assert (await post(session, headers=headers))[0] == 403
        for host in ("localhost:80", "[::1]:80"):
            assert (await post(session, headers={"Host": host}))[0] == 200


def test_sigterm_lets_the_requests_in_hand_finish():
    signalled = threading.Event()

    class Signalling(FakeJudge):
        async def ask(self, requests):
            if "<response>" in asked(requests[0]):
                os.kill(os.getpid(), signal.SIGTERM)
                await asyncio.sleep(0.1)
                signalled.set()
            return await super().ask(requests)

    def call(url):
        data = json.dumps({"rubric": "mine", "rows": [ROW]}).encode()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"{url}/v1/score", data, timeout=30) as response:
            return json.load(response)

    calls = []
    try:
        with ThreadPoolExecutor(1) as caller:
            ready = lambda url: calls.append(caller.submit(call, url))  # noqa: E731
            serve(service(Signalling(answer)), "127.0.0.1", 0, ready)
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    assert (signalled.is_set(), calls[0].result()["results"][0]["score"]) == (True, 10)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--host", "0.0.0.0"], TOKEN_VARIABLE),
        (["--port", "TAKEN"], "Choose another --port"),
        (["--judge", "gpt"], "is not a judge"),
        (["better.jinja", "--var", "tone=dry"], "not a variable of mine or better"),
        (["better.jinja", "--turns", "each"], "better compares"),
        (["better.jinja", "--calibration", "c.json"], "alone"),
    ],
)
def test_a_server_that_could_not_work_does_not_start(arguments, words):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        given = [word.replace("TAKEN", str(taken.getsockname()[1])) for word in arguments]
        run = CliRunner().invoke(main, ["serve", "mine.jinja", "--port", "0", *given])
    assert (run.exit_code, words in run.stderr) == (BAD_INPUT, True), run.stderr
