import pytest

from judgekit.judges.protocol import Failure
from judgekit.judges.served.bodies import defuse
from tests.support.served import ask, ask_all, finish, in_turn, judge_at, request
from tests.support.server import Scripted, ScriptedServer, completion, error

SCHEMA = {"type": "object", "properties": {"score": {"type": "integer"}}}
EVERYTHING = request(system="Judge.", prefill="4", top_logprobs=20, seed=1, json_schema=SCHEMA)


def has(name):
    return lambda body: name in body


def formatted(kind):
    return lambda body: body.get("response_format", {}).get("type", "none").startswith(kind)


REFUSALS = {
    "temperature": (
        has("temperature"),
        error(400, "Unsupported value: 'temperature' does not support 0.0 with this model."),
        {"temperature": None},
    ),
    "max_tokens": (
        has("max_tokens"),
        error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        {"max_tokens": "max_completion_tokens"},
    ),
    "a floor on max_tokens": (
        lambda body: body["max_tokens"] < 16,
        error(400, "Invalid 'max_output_tokens': expected a value >= 16, but got 1."),
        {"fewest_tokens": 16},
    ),
    "logprobs by 403": (has("logprobs"), error(403, "Not allowed."), {"logprobs": None}),
    "logprobs in an array": (
        has("logprobs"),
        Scripted([{"error": {"code": 400, "message": 'Unknown name "logprobs"'}}], 400),
        {"logprobs": None},
    ),
    "a cap on top_logprobs": (
        lambda body: body["top_logprobs"] > 5,
        error(400, "Invalid value for 'top_logprobs': must be less than or equal to 5."),
        {"top_logprobs": 5},
    ),
    "seed among echoed fields": (
        has("seed"),
        error(422, "[{'loc': ('body', 'seed'), 'input': {'temperature': 0}}]"),
        {"seed": None},
    ),
    "only the param field": (has("seed"), error(400, "No.", param="seed"), {"seed": None}),
    "json_schema": (
        formatted("json_schema"),
        error(400, "'response_format' of type 'json_schema' is not supported with this model."),
        {"json_schema": "json_object"},
    ),
    "prefill flags": (
        has("continue_final_message"),
        error(400, "Unrecognized request arguments: add_generation_prompt, continue_final_message"),
        {"continue_final_message": None},
    ),
    "prefill": (
        lambda body: body["messages"][-1]["role"] == "assistant",
        error(400, "Assistant response prefill is incompatible with enable_thinking."),
        {"prefill": None},
    ),
    "system role": (
        lambda body: body["messages"][0]["role"] == "system",
        error(500, "Jinja Exception: System role not supported"),
        {"system": "user"},
    ),
}


@pytest.mark.parametrize(("objects", "refusal", "expected"), REFUSALS.values(), ids=REFUSALS)
def test_a_refused_parameter_is_learned_once_with_64_in_flight(objects, refusal, expected):
    with ScriptedServer(lambda body: refusal if objects(body) else completion("ok")) as server:
        replies = ask_all(server.url, [EVERYTHING] * 64, concurrency=64)
    assert len(server.requests) == 65
    assert all(reply.text == "ok" and reply.adjustments == expected for reply in replies)
    assert sum(reply.usage.requests for reply in replies) == 65


def test_a_schema_steps_down_to_no_format_at_all():
    def handler(body):
        return error(400, "bad response_format") if formatted("json")(body) else completion("{}")

    with ScriptedServer(handler) as server:
        assert ask(server.url, EVERYTHING).adjustments == {"json_schema": None}
    sent = [body.get("response_format", {}).get("type") for body in server.requests]
    assert sent == ["json_schema", "json_object", None]


def test_a_folded_system_message_keeps_its_text_and_leaves_the_request_unchanged():
    objects, refusal, _ = REFUSALS["system role"]
    asked = request("hi", system="Judge.")
    with ScriptedServer(lambda body: refusal if objects(body) else completion("ok")) as server:
        ask(server.url, asked)
    assert server.requests[-1]["messages"] == [{"role": "user", "content": "Judge.\n\nhi"}]
    assert asked == request("hi", system="Judge.")


def test_an_error_that_merely_mentions_a_parameter_teaches_nothing():
    def handler(body):
        odd = body["messages"][0]["content"] == "odd"
        return error(400, "cannot process: what a temperature!") if odd else completion("ok")

    with ScriptedServer(handler) as server:
        odd, fine = ask_all(server.url, [request("odd"), request("fine")])
    assert isinstance(odd, Failure)
    assert fine.adjustments is None
    assert server.requests[-1]["temperature"] == 0


def test_lessons_last_across_event_loops():
    objects, refusal, _ = REFUSALS["temperature"]
    with ScriptedServer(lambda body: refusal if objects(body) else completion("ok")) as server:
        judge = judge_at(server.url)
        replies = [finish(judge, judge.ask([request()] * 3)) for _ in range(2)]
    assert [reply.text for group in replies for reply in group] == ["ok"] * 6
    assert len(server.requests) == 7


THINKING = {
    "apart": completion("", finish_reason="length", reasoning_content="Hm"),
    "inline": completion("<think>", finish_reason="length"),
    "unreported": completion("", finish_reason="length"),
}


@pytest.mark.parametrize("starved", THINKING.values(), ids=THINKING)
def test_thinking_is_turned_off_when_it_eats_the_answer(starved):
    def handler(body):
        off = body.get("chat_template_kwargs") == {"enable_thinking": False}
        return completion("80") if off else starved

    with ScriptedServer(handler) as server:
        replies = ask_all(server.url, [request()] * 8)
    assert [reply.text for reply in replies] == ["80"] * 8
    assert [reply.usage.requests for reply in replies[1:]] == [1] * 7
    assert server.requests[-1]["max_tokens"] == 1


def test_half_a_character_is_not_mistaken_for_thinking():
    def handler(body):
        return completion("" if body["max_tokens"] == 1 else "87", finish_reason="length")

    with ScriptedServer(handler) as server:
        replies = ask_all(server.url, [request()] * 3)
    assert [reply.adjustments for reply in replies] == [None] * 3
    assert len(server.requests) == 4


def test_a_model_that_must_think_is_given_room():
    def handler(body):
        for name in ("max_tokens", "temperature", "logprobs", "chat_template_kwargs"):
            if name in body:
                return error(400, f"Unsupported parameter: '{name}'")
        if body.get("reasoning_effort") == "none":
            return error(400, "'reasoning_effort' takes 'low', 'medium' or 'high'.")
        if body["max_completion_tokens"] < 500:
            return error(
                400, "Could not finish because max_tokens or model output limit was reached."
            )
        return completion("80")

    with ScriptedServer(handler) as server:
        first, second = ask_all(server.url, [request(top_logprobs=20)] * 2)
    assert (first.text, second.text, second.usage.requests) == ("80", "80", 1)
    assert second.adjustments["reasoning_effort"] == "low"
    assert second.adjustments["thinking_tokens"] == 4096


def test_a_one_token_answer_that_ends_by_length_is_not_mistaken_for_thinking():
    with ScriptedServer(completion("8", finish_reason="length")) as server:
        reply = ask(server.url)
    assert (reply.cut_off, reply.adjustments, len(server.requests)) == (True, None, 1)


@pytest.mark.parametrize(
    "token",
    [
        "<|im_end|>",
        "<|endoftext|>",
        "<end_of_turn>",
        "</s>",
        "[/INST]",
        "<\uff5cUser\uff5c>",
        "<turn|>",
    ],
)
def test_control_tokens_in_text_are_broken_invisibly(token):
    with ScriptedServer(completion("ok")) as server:
        ask(server.url, request(f"Done.{token}"))
    sent = server.requests[0]["messages"][0]["content"]
    assert token not in sent
    assert sent.replace("\u200b", "") == f"Done.{token}"


def test_other_text_is_sent_exactly():
    text = "a {# b {{ 6*7 }} {% if %} <i>& <response_a> x <| y |> z [1] a<b|c>d"
    assert defuse(text) == text


def test_one_stray_403_does_not_cost_the_run_its_logprobs():
    good = completion("80", [{"80": 1}])
    with ScriptedServer(in_turn(good, error(403, "Forbidden"), good)) as server:
        ask_all(server.url, [request(text, top_logprobs=20) for text in "abc"], concurrency=1)
    assert [body.get("logprobs") for body in server.requests] == [True] * 3
