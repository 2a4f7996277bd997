"""A scorer in another process: its cost limit is not multiplied, and nothing hangs."""

import asyncio
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import judgekit
from judgekit import InputError, JudgeConfig
from tests.support.forks import in_a_fork
from tests.support.rubrics import write_rubric
from tests.support.server import ScriptedServer, completion

TEN = completion("10", [{"10": 1}])


def scorer_at(server, **options):
    judge = JudgeConfig(model="openai:m", base_url=server.url, input_price=1, output_price=1)
    return judgekit.Scorer(write_rubric(), judge=judge, **options)


def outcome(scorer, response):
    try:
        return scorer.score({"response": response})[0].score
    except InputError as error:
        return "refused" if "copy" in str(error) else str(error)


@pytest.mark.parametrize(("limit", "new"), [(0.5, "refused"), (None, 10), (float("inf"), 10)])
def test_a_pickled_copy_spends_nothing_against_a_limit(limit, new):
    with ScriptedServer(TEN) as server, scorer_at(server, max_cost=limit) as scorer:
        assert outcome(scorer, "old") == 10
        with pickle.loads(pickle.dumps(scorer)) as copy:
            assert (outcome(copy, "old"), outcome(copy, "new")) == (10, new)
    assert any("new" in str(body) for body in server.requests) == (new == 10)


@pytest.mark.parametrize(("limit", "expected"), [(0.005, "refused"), (None, 10)])
def test_a_fork_with_requests_in_flight_hangs_neither_process(limit, expected):
    async def answer(body):
        if "slow" in str(body):
            asked.set()
            await asyncio.to_thread(forked.wait, 60)
        return TEN

    asked, forked = threading.Event(), threading.Event()
    server = ScriptedServer(answer)
    with server, scorer_at(server, max_cost=limit) as scorer, ThreadPoolExecutor(1) as thread:
        slow = thread.submit(outcome, scorer, "slow")
        assert asked.wait(60)
        assert in_a_fork(lambda: outcome(scorer, "new")) == expected
        forked.set()
        assert slow.result(60) == 10
        before = len(server.requests)
        assert outcome(scorer, "new") == 10
        assert len(server.requests) - before == (expected == "refused")  # The store is shared.
