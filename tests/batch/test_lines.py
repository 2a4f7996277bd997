import json

import pytest

from judgekit.batch.lines import Again, Lines, read_line
from judgekit.judges.config import JudgeConfig
from judgekit.judges.protocol import Request
from judgekit.judges.served.endpoint import find_endpoint
from judgekit.messages import Message
from tests.support.batches import line
from tests.support.server import completion

CONFIG = JudgeConfig(model="openai:m", base_url="http://127.0.0.1/v1", extra_body={"top_k": 1})
LINES = Lines(CONFIG, find_endpoint(CONFIG))
REQUEST = Request(messages=(Message(role="user", content="Caf\u00e9\u2028\n"),), adapter="tuned")


def outcome(entry):
    return LINES.read(read_line(json.dumps(entry).encode()), REQUEST, {})


def test_a_request_is_one_ascii_line_with_the_judge_s_settings():
    text = LINES.write("k", REQUEST, {})
    body = json.loads(text)["body"]
    assert (text.isascii(), len(text.splitlines())) == (True, 1)
    assert (body["model"], body["top_k"]) == ("tuned", 1)
    assert body["messages"][0]["content"] == REQUEST.messages[0].content


@pytest.mark.parametrize(
    "text", [b'{"custom_id": "k", "resp', b"[]", b"\xff", LINES.write("k", REQUEST, {}).encode()]
)
def test_what_is_no_reply_is_not_read_as_one(text):
    assert read_line(text) is None


@pytest.mark.parametrize(
    "shape",
    [lambda said: said, lambda said: {"message": said}, lambda said: {"error": {"message": said}}],
)
def test_each_shape_of_vllm_s_errors_is_understood(shape):
    error = shape("This model's maximum context length is 1000 tokens. You asked for 2000.")
    failure = outcome({"custom_id": "k", "response": {"status_code": 400}, "error": error})
    assert (failure.reason, failure.overflow) == ("too_long", 2)


@pytest.mark.parametrize("body", [None, {}, {"choices": []}])
def test_a_success_that_holds_no_reply_is_asked_again(body):
    assert isinstance(outcome(line("k", body)), Again)


def test_a_reply_that_was_all_thought_is_asked_again_without_thinking():
    again = outcome(line("k", completion("", finish_reason="length", reasoning="Hmm")))
    assert (again.changes["reasoning_effort"], again.usage.input_tokens) == ("none", 10)
