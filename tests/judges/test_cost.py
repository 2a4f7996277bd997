"""The limit and the estimate, against what a server itself says that it billed."""

import json
import random
from pathlib import Path

import pytest
from click.testing import CliRunner

import judgekit
from judgekit import JudgeConfig, RunStopped
from judgekit.cli.main import main
from judgekit.judges import tokens
from judgekit.judges.served import client
from judgekit.values import Usage
from tests.support.batches import BatchServer
from tests.support.judges import FakeJudge, says
from tests.support.rubrics import write_rubric
from tests.support.server import Scripted, ScriptedServer, completion, error

PRICES = {"input_price": 1000, "output_price": 4000}
ROWS = [{"id": str(n), "response": f"{n} " + "some words " * 20} for n in range(40)]


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(client, "FIRST_WAIT", 0.001)
    monkeypatch.setattr("judgekit.batch.rounds.FIRST_WAIT", 0.001)
    monkeypatch.setattr(tokens, "_counter", lambda: tokens.count_by_characters)


class Vendor:
    """Bills for every token that its model reads and writes, whatever becomes of the reply."""

    def __init__(self, thinks=0, *, past_limit=False, letters_a_token=4, fault=None):
        self.thinks, self.past_limit, self.letters_a_token = thinks, past_limit, letters_a_token
        self.fault, self.random, self.billed = fault, random.Random(0), 0

    def __call__(self, body):
        if self.thinks and "logprobs" in body:
            return error(400, "logprobs is not supported with this model.")
        room = body["max_tokens"]
        text = "".join(turn["content"] for turn in body["messages"])
        read = len(text) // self.letters_a_token
        written = self.thinks + 1 if self.past_limit else min(self.thinks + 1, room)
        self.billed += (read * PRICES["input_price"] + written * PRICES["output_price"]) / 1e6
        if self.fault and "some words" in text and self.random.random() < 0.4:
            return self.fault
        return self.reply(body, written > self.thinks) | {"usage": self.usage(read, written)}

    def reply(self, body, finished):
        if not finished:
            return completion("", finish_reason="length")
        if "response_format" in body:
            return completion('{"score": 10}' if len(body["messages"]) > 1 else "Ten, I would say.")
        return completion("10", [{"10": 0.9}] if "logprobs" in body else None)

    def usage(self, read, written):
        counts = {"prompt_tokens": read, "total_tokens": read + written}
        if self.past_limit:
            return counts | {"completion_tokens": 1}
        details = {"reasoning_tokens": min(self.thinks, written)}
        return counts | {"completion_tokens": written, "completion_tokens_details": details}


def run_until_stopped(server, limit, rows=ROWS, **options):
    judge = JudgeConfig(model="openai:m", base_url=server.url, concurrency=16, **PRICES)
    with pytest.raises(RunStopped, match="cost past") as stopped:
        judgekit.score(write_rubric(), rows, judge=judge, max_cost=limit, **options)
    return stopped.value


@pytest.mark.parametrize(
    ("vendor", "limit", "options"),
    [
        pytest.param({"thinks": 3000}, 200, {"draws": 1}, id="reasoning"),
        pytest.param({"thinks": 3000}, 200, {"method": "json"}, id="reasoning and corrections"),
        pytest.param({"thinks": 3000, "past_limit": True}, 200, {"draws": 1}, id="past the limit"),
        pytest.param({"letters_a_token": 1}, 4, {}, id="a tokenizer of single letters"),
        pytest.param({"fault": Scripted(hang_up=True)}, 2, {}, id="dropped connections"),
        pytest.param({"fault": Scripted('{"choi')}, 2, {}, id="unreadable replies"),
        pytest.param({"fault": error(504, "Gateway time-out")}, 2, {}, id="gateway time-outs"),
    ],
)
def test_the_limit_holds_and_most_of_it_is_used(vendor, limit, options):
    vendor = Vendor(**vendor)
    with ScriptedServer(vendor) as server:
        run_until_stopped(server, limit, **options)
    assert limit / 2 < vendor.billed <= limit


def test_the_limit_holds_for_a_row_that_takes_more_tokens_than_any_before():
    vendor, dense = Vendor(), Vendor(letters_a_token=1)
    rows = [*ROWS[:2], {"response": "dense " * 200}]
    with ScriptedServer(lambda body: (dense if "dense" in str(body) else vendor)(body)) as server:
        run_until_stopped(server, 1, rows)
    assert 0 < vendor.billed + dense.billed <= 1


def test_the_limit_holds_for_a_server_that_first_reasons_past_it_with_many_in_flight():
    def answer(body):
        thinks = 3000 if len(billed) > 1 else 0  # Not for the probe, or the first row.
        billed.append(0.01 + (thinks + 1) * PRICES["output_price"] / 1e6)
        usage = {"prompt_tokens": 10, "completion_tokens": 1, "total_tokens": 11 + thinks}
        return completion("10", [{"10": 0.9}]) | {"usage": usage}

    billed = []
    with ScriptedServer(answer) as server:
        run_until_stopped(server, 100)
    assert 50 < sum(billed) <= 100


def test_the_costs_that_a_judge_of_ones_own_reports_count_towards_the_limit():
    class Paid(FakeJudge):
        async def ask(self, requests):
            return [each.replace(usage=Usage(cost=1)) for each in await super().ask(requests)]

    judge = Paid(lambda _: says({"10": 1}))
    with pytest.raises(RunStopped, match="at up to 2, could take"):
        judgekit.score(write_rubric(), ROWS, judge=judge, max_cost=10)
    assert len(judge.requests) == 8


@pytest.mark.parametrize("batch", [False, True])
def test_writes_to_the_prompt_cache_cost_a_quarter_more(batch):
    details = {"cache_write_tokens": 1600}
    usage = {"prompt_tokens": 2000, "completion_tokens": 1, "prompt_tokens_details": details}
    with BatchServer(lambda _: completion("10", [{"10": 0.9}]) | {"usage": usage}) as server:
        options = {"judge": JudgeConfig(model="openai:m", base_url=server.url, **PRICES)}
        options["batch"], share = batch, 0.5 if batch else 1
        (result,) = judgekit.score(write_rubric(), ROWS[:1], **options)
        assert result.usage.cost == pytest.approx(share * (0.4 + 1.6 * 1.25 + 0.004))
        long = {"response": "word " * 4000}  # It would fit at the plain price.
        with pytest.raises(RunStopped, match="cost past"):
            judgekit.score(write_rubric(), long, max_cost=share * 4.7, **options)


def test_a_limit_too_small_for_one_thought_stops_before_it():
    vendor = Vendor(thinks=3000)
    with ScriptedServer(vendor) as server:
        run_until_stopped(server, 10)
    assert 0 < vendor.billed < 1


def test_room_that_extra_body_gives_is_counted():
    judge = JudgeConfig(model="openai:m", extra_body={"max_tokens": 1000, "n": 3}, **PRICES)
    with ScriptedServer(Vendor()) as server, pytest.raises(RunStopped, match="cost past"):
        judgekit.score(write_rubric(), ROWS, judge=judge, base_url=server.url, max_cost=10)
    assert not server.requests


def test_refused_attempts_use_none_of_the_limit():
    vendor, chance = Vendor(), random.Random(0)
    judge = JudgeConfig(model="openai:m", retries=20, **PRICES)
    with ScriptedServer(lambda b: error(503, "no") if chance.random() < 0.5 else vendor(b)) as up:
        results = judgekit.score(write_rubric(), ROWS, judge=judge, base_url=up.url, max_cost=4)
    assert results.summary().scored == len(ROWS)
    assert vendor.billed > 2.5


def test_the_limit_holds_for_a_batch_whose_judge_reasons():
    vendor = Vendor(thinks=3000)
    with BatchServer(vendor) as server:
        run_until_stopped(server, 100, batch=True, draws=1)
    assert 50 < vendor.billed / 2 <= 100


@pytest.mark.parametrize("method", ["auto", "json"])
@pytest.mark.parametrize("thinks", [0, 3000])
def test_a_dry_runs_range_holds_what_the_run_then_costs(thinks, method):
    def score(*more):
        command = [
            "score",
            str(write_rubric()),
            "rows.jsonl",
            f"--method={method}",
            "--out=o.jsonl",
        ]
        done = CliRunner().invoke(main, [*command, "--judge=mine", *more])
        assert done.exit_code == 0, done.output
        return done.stdout

    vendor = Vendor(thinks)
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, ROWS[:4])))
    with ScriptedServer(vendor) as server:
        settings = PRICES | {"model": "openai:m", "base_url": server.url}
        lines = [f"{name} = {json.dumps(value)}" for name, value in settings.items()]
        Path("judgekit.toml").write_text("\n".join(["[judges.mine]", *lines]))
        dry = json.loads(score("--dry-run", "--json"))
        low, high = dry["usage_low"]["cost"], dry["usage_high"]["cost"]
        assert f"{low:.4f} to {high:.4f}" in score("--dry-run")
        assert not server.requests
        paid = json.loads(score("--json"))["usage"]["cost"]
    assert low < paid == pytest.approx(vendor.billed) and paid < high
    assert high < 4 * paid or not thinks
