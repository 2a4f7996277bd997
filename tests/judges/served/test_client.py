import asyncio
import time

import pytest

from judgekit.errors import RunStopped
from judgekit.judges import tokens
from judgekit.judges.protocol import Reply
from judgekit.judges.served.client import ConcurrencyLimit
from tests.support.served import ask, ask_all, in_turn, request
from tests.support.server import Scripted, ScriptedServer, completion, error

OK = completion("ok")

PASSING = {
    "500": error(500, "oops"),
    "a 429 that says quota": error(429, "Quota exceeded for this minute", code=429),
    "an error inside a 200": {"error": {"message": "upstream failed", "code": 502}},
    "an error beside choices": {**completion("5"), "error": {"message": "upstream failed"}},
    "HTML": Scripted("<html>Bad gateway</html>", headers={"Content-Type": "text/html"}),
    "half a body": Scripted('{"choices": [{"mess'),
    "no choices": {"choices": []},
    "null": Scripted("null"),
    "bad bytes": Scripted(b"\xff\xfe\x00"),
    "false gzip": Scripted(OK, headers={"Content-Encoding": "gzip"}),
    "deep nesting": Scripted("[" * 100_000),
    "half a character": Scripted('{"choices": [{"message": {"content": "\\ud83d"}}]}'),
    "a dropped connection": Scripted(hang_up=True),
}


@pytest.mark.parametrize("fault", PASSING.values(), ids=PASSING)
def test_a_passing_fault_is_retried_and_a_lasting_one_fails_its_request(fault):
    with ScriptedServer(in_turn(fault, OK, fault)) as server:
        reply, failure = ask(server.url), ask(server.url, retries=2)
    assert (reply.text, reply.usage.requests) == ("ok", 2)
    assert (failure.reason, failure.usage.requests) == ("request_failed", 3)
    assert failure.model_dump_json()


FATAL = {
    "OPENAI_API_KEY": error(401, "Incorrect API key provided"),
    "may use this model": error(403, "Forbidden"),
    "model's name": error(404, "model 'm' not found"),
    "ends in /v1": Scripted("", 307, {"Location": "/elsewhere"}),
    "no credit": error(429, "You exceeded your quota", code="insufficient_quota"),
    "Insufficient credits": {"error": {"message": "Insufficient credits", "code": 402}},
    "86,400 seconds": error(429, "Slow down", headers={"Retry-After": "86400"}),
}


@pytest.mark.parametrize(("advice", "fault"), FATAL.items(), ids=FATAL)
def test_a_fault_that_no_request_can_escape_stops_the_run_at_once(advice, fault):
    with ScriptedServer(fault) as server, pytest.raises(RunStopped, match=advice):
        ask_all(server.url, [request()] * 100)
    assert len(server.requests) <= 1 + 8


def test_a_dead_server_stops_the_run():
    with ScriptedServer(OK) as server:
        pass
    with pytest.raises(RunStopped, match="server is running"):
        ask_all(server.url, [request()] * 100)


@pytest.mark.parametrize("status", [500, 429])
def test_a_server_that_fails_everything_stops_the_run(status):
    with ScriptedServer(error(status, "no")) as server, pytest.raises(RunStopped, match="Every"):
        ask_all(server.url, [request()] * 400, retries=0)


def test_a_long_run_of_rows_that_get_500_fails_only_those_rows():
    def handler(body):
        return error(500, "oops") if body["messages"][0]["content"] == "bad" else OK

    with ScriptedServer(handler) as server:
        replies = ask_all(server.url, [request("bad")] * 110 + [request()] * 2, retries=0)
    assert [isinstance(reply, Reply) for reply in replies] == [False] * 110 + [True] * 2
    assert sum(reply.usage.requests for reply in replies) == len(server.requests)


@pytest.mark.parametrize(
    "declined",
    [
        error(400, "The prompt was filtered", code="content_filter"),
        error(403, "Your input was flagged by moderation"),
        completion(None, refusal="I cannot help."),
        completion(None, finish_reason="content_filter"),
    ],
)
def test_a_refusal_touches_only_its_own_request(declined):
    with ScriptedServer(in_turn(declined, OK)) as server:
        first, second = ask_all(server.url, [request(top_logprobs=5)] * 2)
    assert first.refusal
    assert (second.text, second.refusal, second.adjustments) == ("ok", None, None)


def test_retry_after_is_obeyed():
    times = []
    answer = in_turn(error(429, "wait", headers={"Retry-After": "0.3"}), OK)
    with ScriptedServer(lambda body: times.append(time.monotonic()) or answer(body)) as server:
        assert ask(server.url).text == "ok"
    assert times[1] - times[0] >= 0.3


def test_a_dripping_reply_meets_the_deadline():
    with ScriptedServer(Scripted(OK, drip=0.05)) as server:
        assert "within 0.2 seconds" in ask(server.url, timeout=0.2, retries=0).message


def test_concurrency_is_the_cap_on_requests_in_flight_even_past_a_hundred():
    async def handler(body):
        if server.in_flight == 120:
            full.set()
        if len(server.requests) > 1:
            await full.wait()
        return OK

    full = asyncio.Event()
    with ScriptedServer(handler) as server:
        ask_all(server.url, [request()] * 150, concurrency=120, timeout=20, retries=0)
    assert server.peak == 120


def test_every_request_gets_through_a_server_that_takes_three_at_once():
    def handler(body):
        return error(429, "busy") if server.in_flight > 3 else Scripted(OK, delay=0.005)

    with ScriptedServer(handler) as server:
        replies = ask_all(server.url, [request()] * 150, concurrency=32)
    assert all(isinstance(reply, Reply) for reply in replies)
    assert len(server.requests) < 300


def test_slots_halve_once_for_a_burst_come_back_and_ignore_a_stray_429():
    async def width(slots):
        inside = peak = 0

        async def visit():
            nonlocal inside, peak
            async with slots:
                inside += 1
                peak = max(peak, inside)
                await asyncio.sleep(0)
                inside -= 1

        await asyncio.gather(*(visit() for _ in range(20)))
        return peak

    async def story():
        slots, sent_at = ConcurrencyLimit(8), time.monotonic() - 1
        for _ in range(8):
            slots.back_off(sent_at)
        narrowed = await width(slots)
        for _ in range(100):
            slots.recover()
        recovered = await width(slots)
        slots.back_off(time.monotonic())
        return narrowed, recovered, await width(slots)

    assert asyncio.run(story()) == (4, 8, 8)


@pytest.mark.parametrize("limit", [{"requests_per_minute": 1200}, {"tokens_per_minute": 120_000}])
def test_a_rate_limit_spaces_requests_out(limit, monkeypatch):
    monkeypatch.setattr(tokens, "_counter", lambda: len)
    with ScriptedServer(OK) as server:
        ask(server.url)
        start = time.monotonic()
        ask_all(server.url, [request("x" * 95)] * 7, **limit)
    assert time.monotonic() - start >= 6 * 0.05
