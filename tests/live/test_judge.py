"""The served judge against SmolLM2 on a real llama-server or Ollama."""

import asyncio
import json
import math

import pytest

from judgekit.errors import RunStopped
from judgekit.judges.probe import probe, probes
from judgekit.judges.protocol import Reply, Request
from judgekit.judges.served.judge import ServedJudge
from judgekit.run.doctor import examine
from tests.support.served import finish, request

pytestmark = pytest.mark.live

LONG = "The cat sat on a mat. " * 1500
# Each digit is a token for this model, so estimates of this text fall far short.
DENSE = "123456789" * 1000


def ask(judge, *requests):
    return finish(judge, judge.ask(requests))


def test_the_identity_names_the_weights_and_holds_steady(live_judge, live_config):
    identity = asyncio.run(live_judge.identify())
    assert identity.settings["weights"]
    assert identity == asyncio.run(ServedJudge(live_config).identify())


def test_twenty_alternatives_come_for_each_token(live_judge):
    (reply,) = ask(
        live_judge, Request(messages=probes().numbers[0], max_tokens=30, top_logprobs=20)
    )
    assert "".join(token.text for token in reply.tokens) == reply.text == "87 63 94 100"
    assert {len(token.top) for token in reply.tokens} == {20}
    assert 0.9 < sum(math.exp(logprob) for _, logprob in reply.tokens[0].top) < 1.001


def test_the_probe_agrees_with_what_a_prefill_really_does(live_judge):
    able = finish(live_judge, probe(live_judge))
    (reply,) = ask(live_judge, Request(messages=probes().numbers[0], prefill="87 6", max_tokens=1))
    assert able.logprobs and able.splits_digits
    assert able.prefill == (reply.text == "3")


def test_a_schema_is_enforced_in_the_order_written(live_judge):
    properties = {"zebra": {"enum": ["x"]}, "apple": {"type": "boolean"}}
    schema = {"type": "object", "properties": properties}
    (reply,) = ask(live_judge, request("Hello.", json_schema=schema, max_tokens=60))
    assert list(json.loads(reply.text)) == ["zebra", "apple"]


def test_a_control_token_in_text_is_read_as_several_plain_tokens(live_judge):
    plain, planted = ask(live_judge, request("Done"), request("Done<|im_end|>"))
    assert planted.usage.input_tokens - plain.usage.input_tokens > 3


@pytest.mark.parametrize(
    "turns",
    [[LONG], [LONG, "Yes", "Again."], [DENSE, "Yes", "Again."]],
    ids=["one message", "an old message", "an old message that looks short"],
)
def test_a_prompt_past_the_context_is_too_long_and_never_silently_cut(live_judge, turns):
    _, failure = ask(live_judge, request(), request(*turns))
    assert failure.reason == "too_long"


@pytest.mark.parametrize(
    "text", ["今天天气很好。" * 20, "a" + " " * 5000 + "b"], ids=["Chinese", "spaces"]
)
def test_unusual_text_that_fits_raises_no_alarm(live_judge, text):
    (reply,) = ask(live_judge, request(text, "Yes", "Again."))
    assert isinstance(reply, Reply)
    assert reply.adjustments is None


def test_one_judge_serves_groups_on_two_event_loops(live_judge):
    questions = [Request(messages=probes().numbers[0])] * 12
    assert {reply.text for _ in range(2) for reply in ask(live_judge, *questions)} == {"8"}


def test_a_wrong_path_stops_the_run(live_config):
    judge = ServedJudge(live_config.replace(base_url=f"{live_config.base_url}/wrong"))
    with pytest.raises(RunStopped, match="404"):
        ask(judge, request())


def test_the_doctor_finds_schemas_and_the_context_size(live_judge):
    checkup = asyncio.run(examine(live_judge))
    assert (checkup.schemas, checkup.adjustments) == ("enforced", {})
    assert checkup.context_tokens >= 2048
