"""Where one maker's server differs from the rest."""

import asyncio
import re
from pathlib import Path

import pytest
import yaml

import judgekit
from judgekit.errors import InputError, RunStopped
from judgekit.judges.config import JudgeConfig
from judgekit.values import digest
from tests.support.judges import judge_server
from tests.support.rubrics import judged, write_rubric
from tests.support.served import ask, ask_all, judge_at, request
from tests.support.server import Scripted, ScriptedServer, completion, error

OK = completion("ok")
SGLANG_DIGEST = "sha256:sglang" + "0" * 58


def sglang(**adapters):
    base = {"id": "base", "owned_by": "sglang", "root": "base", "max_model_len": 8192}
    loaded = [base | {"id": n, "root": path, "parent": "base"} for n, path in adapters.items()]
    return {
        "/v1/models": {"data": [base, *loaded]},
        "/api/tags": {"models": [{"name": "base", "digest": SGLANG_DIGEST}]},
    }


@pytest.mark.parametrize(
    ("model", "adapter", "sent"),
    [
        ("openai:base", None, "base"),
        ("openai:base", "kind", "base:kind"),
        ("ollama:base", "kind", "base:kind"),
        ("openai:base:kind", None, "base:kind"),
        ("openai:kind", None, "kind:kind"),
    ],
)
def test_sglang_gets_the_adapter_after_a_colon(model, adapter, sent):
    with ScriptedServer(OK, sglang(kind="/x/kind")) as server:
        ask(server.url, model=model, adapter=adapter)
    assert server.requests[0]["model"] == sent


def test_an_adapter_that_sglang_lacks_is_an_error_and_not_the_base_model():
    server = ScriptedServer(OK, sglang(kind="/x/kind"))
    with server, pytest.raises(InputError, match=r"no adapter 'rude'\. It has: kind"):
        ask(server.url, model="openai:base", adapter="rude")
    assert not server.requests


def test_sglang_keeps_its_stored_replies_except_those_that_an_adapter_never_gave():
    def as_released(adapter):
        return digest("served", server.url, {}, "base", SGLANG_DIGEST, (), adapter, None)

    with ScriptedServer(OK, sglang(kind="/x/kind")) as server:
        plain, adapted = (
            asyncio.run(judge_at(server.url, "openai:base", adapter=adapter).identify())
            for adapter in (None, "kind")
        )
    assert plain.settings == {"base_url": server.url, "server": "sglang"}
    assert (plain.context_tokens, plain.fingerprint) == (8192, as_released(None))
    assert adapted.fingerprint != as_released("kind")


def vllm(root="m", adapter="/x/kind"):
    models = [{"id": "m", "root": root}, {"id": "kind", "root": adapter, "parent": "m"}]
    return {"/v1/models": {"data": models}}


def trained(path="m", version="default", route="/model_info", adapter="/x/kind"):
    return sglang(kind=adapter) | {route: {"model_path": path, "weight_version": version}}


def ollama(digest):
    return {"/api/tags": {"models": [{"name": "m:latest"}, {"name": "kind", "digest": digest}]}}


SWAPS = {
    "vLLM's model": ({}, vllm("/runs/1/last"), vllm("/runs/2/last")),
    "vLLM's adapter": ({"adapter": "kind"}, vllm(), vllm(adapter="/y/kind")),
    "beneath vLLM's adapter": ({"model": "openai:kind"}, vllm(), vllm("/runs/2")),
    "SGLang's path": ({}, trained(), trained("/runs/2")),
    "SGLang's version": ({}, trained(), trained(version="7")),
    "an older SGLang": ({}, trained(), trained("/runs/2", route="/get_model_info")),
    "SGLang's adapter": ({"model": "openai:m:kind"}, trained(), trained(adapter="/y/kind")),
    "Ollama's adapter": ({"adapter": "kind"}, ollama("1"), ollama("2")),
}


@pytest.mark.parametrize(("settings", "before", "after"), SWAPS.values(), ids=SWAPS)
def test_new_weights_under_an_old_name_get_no_stored_replies(settings, before, after):
    def score(routes, number):
        server.routes, server.handler = routes, completion(number, [{number: 1}])
        judge = JudgeConfig(**{"model": "openai:m", "base_url": server.url} | settings)
        return judgekit.score(write_rubric(), {"response": "Hi."}, judge=judge)[0].score

    with ScriptedServer(None) as server:
        assert [score(before, "10"), score(after, "20"), score(before, "30")] == [10, 20, 10]


@pytest.mark.parametrize(("routes", "silent"), [(vllm(), {}), (trained(), sglang(kind="/x/kind"))])
def test_a_path_that_only_repeats_the_name_changes_no_key(routes, silent):
    with ScriptedServer(OK, routes) as server:
        named = asyncio.run(judge_at(server.url).identify())
        server.routes = silent
        assert asyncio.run(judge_at(server.url).identify()) == named


@pytest.mark.parametrize(
    ("size", "tokens_a_word"),
    [
        ("at least 2048 input tokens, for a total of at least 2049 tokens", 1),
        ("at least 2048 input tokens, for a total of at least 2049 tokens", 2),
        ("90000 characters (more than 16376 characters, the upper bound for 2047 input tokens)", 1),
    ],
)
def test_a_prompt_that_vllm_stopped_counting_is_shrunk_in_a_few_requests(size, tokens_a_word):
    def tokens(body):
        return tokens_a_word * len(re.findall("word", str(body["messages"])))

    def handler(body):
        if tokens(body) < 2048:
            return completion("10", [{"10": 0.9}])
        limit = "This model's maximum context length is 2048 tokens."
        return error(400, f"{limit} You requested 1 output tokens and your prompt contains {size}.")

    turns = [{"role": role, "content": "word " * 50} for role in ("user", "assistant") * 100]
    with judge_server(handler) as server:
        row = {"messages": turns}
        result = judged(write_rubric(), "openai:m", row, base_url=server.url, turns="last")
    assert result.score == pytest.approx(10)
    assert len(server.requests) <= 7
    assert tokens(server.requests[-1]) > 1024


def test_placeholder_logprobs_are_no_data_and_the_result_says_so():
    def deepseek(body):
        text = str(10 * (body.get("seed") or 0))
        return completion(text, [{text: 1, "55": 0, "66": 0}] if body.get("logprobs") else None)

    with ScriptedServer(deepseek) as server:
        result = judged(write_rubric(), "openai:m", base_url=server.url)
    assert (result.method, result.score) == ("sampled", pytest.approx(20))
    assert "gave no log-probabilities" in result.warnings[0].message


def test_a_certain_token_beside_real_alternatives_is_data():
    with ScriptedServer(completion("80", [{"80": 1, "90": 1e-12, "70": 0}])) as server:
        assert list(dict(ask(server.url).tokens[0].top)) == ["80", "90"]


def test_the_retry_delay_in_geminis_error_body_is_followed():
    details = [{"violations": []}, {"@type": "google.rpc.RetryInfo", "retryDelay": "4000.2s"}]
    fault = Scripted([{"error": {"code": 429, "message": "Quota", "details": details}}], 429)
    with ScriptedServer(fault) as server, pytest.raises(RunStopped, match="4,000 seconds"):
        ask(server.url)


@pytest.mark.parametrize(
    ("copied", "base"),
    [
        ("/openai/responses?api-version=2025-04-01-preview", "/openai/deployments/m"),
        ("/openai/v1/responses?api-version=preview", "/openai/v1"),
        ("/openai/responses?api-version=preview", "/openai/v1"),
        ("/openai/v1/responses", "/openai/v1"),
    ],
)
def test_azures_responses_url_leads_to_chat(copied, base, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "the-key")
    with ScriptedServer(OK) as server:
        ask(server.root + copied)
    assert server.calls[-1].path == f"{base}/chat/completions"


def test_the_github_actions_example_saves_its_store_when_a_step_fails():
    example = Path(judgekit.__file__).parents[1] / "examples/github-actions/judgekit.yml"
    steps = yaml.safe_load(example.read_text())["jobs"]["gate"]["steps"]
    names = [step.get("name") or step.get("uses", "").partition("@")[0] for step in steps]
    restore, score, save = map(
        names.index, ["actions/cache/restore", "Score", "actions/cache/save"]
    )
    assert restore < score < save
    assert steps[save]["if"].startswith("${{ always()")
    assert steps[save]["with"].items() <= steps[restore]["with"].items()


def reasons_by_default(shows_it=True, efforts=("none", "low")):
    """As OpenAI's models from gpt-5.5 on, which take some parameters only with reasoning off."""

    def answer(body):
        reasoning = body.get("reasoning_effort") != "none"
        unknown = ["logprobs", "temperature"] * reasoning + ["max_tokens", "chat_template_kwargs"]
        if name := next((name for name in unknown if name in body), None):
            return error(400, f"Unsupported parameter: '{name}'", param=name)
        if body.get("reasoning_effort", "low") not in efforts:
            return error(400, "Unsupported value: 'reasoning_effort'. Use 'low' or 'high'.")
        if reasoning and "tools" in body:
            said = "Function tools with reasoning_effort are not supported. Set it to 'none'."
            return error(400, said, param="reasoning_effort")
        if reasoning and shows_it and body["max_completion_tokens"] < 100:
            return error(400, "Could not finish because the model output limit was reached.")
        return completion("80", [{"80": 0.5, "90": 0.5}] if "logprobs" in body else None)

    return answer


@pytest.mark.parametrize("shows_it", [True, False])
def test_a_model_that_reasons_by_default_gives_logprobs_with_reasoning_off(shows_it):
    with ScriptedServer(reasons_by_default(shows_it)) as server:
        for start in (0, 5):  # The second run finds its probe in the store, and negotiates anew.
            rows = [{"response": str(n)} for n in range(start, start + 5)]
            results = judgekit.score(write_rubric(), rows, judge="openai:m", base_url=server.url)
            assert [result.score for result in results] == [pytest.approx(85)] * 5
            assert sorted(result.usage.requests for result in results)[:4] == [1] * 4
    assert server.requests[-1]["temperature"] == 0


def test_a_stored_probe_that_never_tried_reasoning_off_does_not_keep_a_model_sampled(monkeypatch):
    with ScriptedServer(reasons_by_default(False)) as server:
        options = {"judge": "openai:m", "base_url": server.url}
        with monkeypatch.context() as old:  # It asked once, and left reasoning on.
            old.setattr("judgekit.judges.served.dialect.for_logprobs", lambda *_, **__: None)
            old.setattr("judgekit.judges.probe.SIGNS_OF_REASONING", set())
            (before,) = judgekit.score(write_rubric(), [{"response": "a"}], **options)
        (after,) = judgekit.score(write_rubric(), [{"response": "a"}], **options)
    assert (before.method, after.method) == ("sampled", "logprobs")


def test_a_model_that_must_reason_is_asked_for_logprobs_only_until_that_is_known():
    with ScriptedServer(reasons_by_default(False, efforts=["low"])) as server:
        first, second = ask_all(server.url, [request(top_logprobs=20)] * 2)
    assert (first.text, second.text, second.usage.requests) == ("80", "80", 1)
    assert "reasoning_effort" not in server.requests[-1]


def test_reasoning_that_the_user_asks_for_is_not_traded_for_logprobs():
    with ScriptedServer(reasons_by_default(False)) as server:
        reply = ask(server.url, request(top_logprobs=20), extra_body={"reasoning_effort": "low"})
    assert (reply.text, reply.tokens, reply.usage.requests) == ("80", (), 4)


def test_tools_turn_reasoning_off_where_they_must_and_that_is_said(caplog):
    asked = request(max_tokens=200, tools=[{"type": "function", "function": {"name": "look"}}])
    with ScriptedServer(reasons_by_default()) as server:
        replies = ask_all(server.url, [asked] * 3)
    assert [reply.text for reply in replies] == ["80"] * 3
    assert caplog.text.count("reasoning turned off") == 1
    with ScriptedServer(reasons_by_default(efforts=["low"])) as server:
        assert "Function tools" in ask(server.url, asked).message
    assert len(server.requests) < 8


def test_a_reply_that_gemini_filters_is_a_refusal_at_the_first_try():
    filtered = {"choices": [{"index": 0, "finish_reason": "content_filter: PROHIBITED_CONTENT"}]}
    with ScriptedServer(filtered) as server:
        assert "content filter" in ask(server.url).refusal
    assert len(server.requests) == 1


def test_behind_llama_servers_router_the_named_model_is_identified():
    def props(_):
        if server.calls[-1].query != {"model": "m"}:
            return {"role": "router", "model_path": "none"}
        return {"model_path": "/x/a.gguf", "default_generation_settings": {"n_ctx": 512}}

    routes = {"/props": props, "/lora-adapters": [{"id": 0, "path": "kind.gguf"}]}
    with ScriptedServer(OK, routes) as server:
        known = asyncio.run(judge_at(server.url).identify())
        assert server.calls[-1].query == {"model": "m"}
        unknown = asyncio.run(judge_at(server.url, "openai:other").identify())
    assert (known.settings["weights"], known.context_tokens) == ("a.gguf", 512)
    assert "weights" not in unknown.settings
