import asyncio
import logging
import subprocess
import sys

import pytest

import judgekit
from judgekit.errors import InputError, RunStopped
from judgekit.judges.config import JudgeConfig
from judgekit.judges.served.endpoint import find_endpoint
from tests.support.rubrics import write_rubric
from tests.support.served import ask, finish, in_turn, judge_at, request
from tests.support.server import ScriptedServer, completion, error

OK = completion("ok")
KEY = "very/secret+key"


def llama(path="/models/a.gguf", adapters=()):
    return {
        "/props": {"model_path": path, "default_generation_settings": {"n_ctx": 512}},
        "/lora-adapters": [{"id": n, "path": name} for n, name in enumerate(adapters)],
    }


def identify(url, **settings):
    return asyncio.run(judge_at(url, **settings).identify())


def test_no_key_is_needed_or_sent_when_there_is_none():
    with ScriptedServer(OK) as server:
        assert ask(server.url).text == "ok"
    assert not any("authorization" in call.headers for call in server.calls)


def test_the_usual_variables_are_honoured(monkeypatch):
    with ScriptedServer(OK) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url + "/")
        monkeypatch.setenv("OPENAI_API_KEY", KEY + "\n")
        ask(None)
    assert server.calls[-1].headers["authorization"] == f"Bearer {KEY}"


def test_nothing_of_an_openai_account_goes_to_ollama(monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway: {KEY}")
    with ScriptedServer(OK) as server:
        monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{server.port}")
        assert ask(None, model="ollama:qwen3:4b").text == "ok"
    assert server.requests[0]["model"] == "qwen3:4b"
    assert KEY not in repr(server.calls)


@pytest.mark.parametrize(
    ("host", "base"),
    [
        ("", "http://localhost:11434"),
        ("0.0.0.0", "http://localhost:11434"),
        (":99", "http://localhost:99"),
        ("box", "http://box:11434"),
        ("https://box/", "https://box"),
    ],
)
def test_ollama_host_is_read_in_each_form(host, base, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert find_endpoint(JudgeConfig(model="ollama:m")).base == f"{base}/v1"


@pytest.mark.parametrize(
    ("path", "version"),
    [("", "v9"), ("/openai/deployments/m/chat/completions?api-version=v9", None)],
)
def test_azure_gets_its_own_url_and_header(path, version, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)
    with ScriptedServer(OK) as server:
        ask(server.root + path, api_version=version)
    (call,) = server.calls
    assert (call.path, call.query) == (
        "/openai/deployments/m/chat/completions",
        {"api-version": "v9"},
    )
    assert call.headers["api-key"] == KEY
    assert "authorization" not in call.headers


def test_a_hosted_judge_without_a_key_sends_nothing():
    with ScriptedServer(OK) as server, pytest.raises(RunStopped, match="AZURE_OPENAI_API_KEY"):
        ask(server.root, api_version="v9")
    assert server.calls == []


@pytest.mark.parametrize(
    "url", ["localhost:8080", "ftp://x", "http://", "http://x:port", "http://["]
)
def test_a_malformed_url_is_bad_input(url):
    with pytest.raises(InputError, match="URL is not valid"):
        find_endpoint(JudgeConfig(model="openai:m", base_url=url))


def test_keys_reach_no_failure_identity_exception_or_log(monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    echo = f"sent {KEY}, secret-word, secret-query and sk-secret***abcd"
    with ScriptedServer(in_turn(error(400, echo), error(401, echo))) as server:
        url = server.url.replace("//", "//me:secret-word@") + "?key=secret-query"
        shown = [
            identify(url, extra_body={"sources": [{"api_key": "secret-field"}]}),
            ask(url),
            find_endpoint(JudgeConfig(model="openai:m", base_url=url)),
        ]
        with pytest.raises(RunStopped) as stopped:
            ask(url)
    assert server.calls[-1].query == {"key": "secret-query"}
    assert "secret" not in repr(shown) + str(stopped.value) + caplog.text
    assert stopped.value.__context__ is None


def test_the_fingerprint_follows_all_that_changes_a_reply_and_nothing_else(monkeypatch):
    with ScriptedServer(OK, llama()) as server:
        first = identify(server.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        assert identify(server.url + "/?key=abcd", concurrency=2).fingerprint == first.fingerprint
        changes = [{"model": "openai:n"}, {"adapter": "0"}, {"extra_body": {"top_k": 1}}]
        others = [identify(server.url, **change) for change in changes]
        others.append(identify(server.root))
        for routes in (
            llama("/models/b.gguf"),
            llama(adapters=["a.gguf"]),
            *({"/api/tags": {"models": [{"name": "m:latest", "digest": d}]}} for d in "12"),
        ):
            server.routes = routes
            others.append(identify(server.url))
    assert first.context_tokens == 512
    assert len({identity.fingerprint for identity in [first, *others]}) == 9


def test_flaky_metadata_is_asked_again_and_lost_metadata_is_announced(caplog):
    with ScriptedServer(OK, llama()) as server:
        steady = identify(server.url)
        server.routes["/props"] = in_turn(error(503, "busy"), llama()["/props"], error(500, "no"))
        assert identify(server.url) == steady
        server.routes["/api/tags"] = {"models": [{"name": "m", "digest": ""}]}
        judgekit.score(write_rubric(), {"response": "1"}, judge="openai:m", base_url=server.url)
    assert caplog.text.count("did not say which weights") == 1


def test_scoring_on_a_server_does_not_import_openai():
    script = (
        "import sys, judgekit;"
        "judgekit.score(sys.argv[1], {'response': '1'}, judge='openai:m', base_url=sys.argv[2]);"
        "sys.exit('openai' in sys.modules)"
    )
    with ScriptedServer(completion("80", [{"80": 0.9}])) as server:
        subprocess.run([sys.executable, "-c", script, write_rubric(), server.url], check=True)
    assert len(server.requests) == 2


@pytest.mark.parametrize(("adapter", "scales"), [(None, [0, 0]), ("1", [0, 1]), ("kind", [1, 0])])
def test_llama_server_gets_a_scale_for_every_adapter(adapter, scales):
    with ScriptedServer(OK, llama(adapters=["/x/kind.gguf", "/x/rude.gguf"])) as server:
        ask(server.url, request(adapter=adapter))
    assert server.requests[0]["lora"] == [{"id": n, "scale": s} for n, s in enumerate(scales)]


def test_an_adapter_that_llama_server_lacks_is_an_error_and_not_the_base_model():
    with ScriptedServer(OK, llama()) as server, pytest.raises(InputError, match="no adapter 'x'"):
        ask(server.url, adapter="x")


def test_embeddings_come_back_in_the_order_of_their_texts():
    def embeddings(body):
        data = [{"index": n, "embedding": [float(text)]} for n, text in enumerate(body["input"])]
        return {"data": data[::-1]}

    with ScriptedServer(OK, {"/v1/embeddings": embeddings}) as server:
        judge = judge_at(server.url)
        vectors = finish(judge, judge.embed([str(n) for n in range(100)]))
    assert vectors == [[n] for n in range(100)]


def test_a_key_that_a_server_echoes_in_its_reply_is_hidden(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ScriptedServer(completion(f"got {KEY}", [{"got ": 1}, {KEY: 1}])) as server:
        reply = ask(server.url)
    assert (reply.text, reply.tokens) == ("got [hidden]", ())


@pytest.mark.parametrize(
    ("key", "said", "shown"),
    [
        ("hunter22", "got hunter22, not hunter222", "got [hidden], not hunter222"),
        ("sk-1", r'{"why": "a\nsk-1"}', r'{"why": "a\n[hidden]"}'),
        ("qZxWv", "qZxWv", "[hidden]"),
        ("local", "A local shop. Bearer local", "A local shop. Bearer [hidden]"),
        ("EMPTY", "EMPTY, as the api_key is 'EMPTY'", "EMPTY, as the api_key is '[hidden]'"),
        ("80", '{"score": 80, "key": "80"}', '{"score": 80, "key": "[hidden]"}'),
        ("x", "A monkey x 2. Key: x", "A monkey x 2. Key: [hidden]"),
    ],
)
def test_a_short_key_is_hidden_where_it_is_not_ordinary_text(monkeypatch, key, said, shown):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    with ScriptedServer(completion(said)) as server:
        assert ask(server.url).text == shown


def test_a_key_in_a_custom_header_is_hidden_too(monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway-Key: {KEY}\nX-Route: fast")
    with ScriptedServer(error(400, f"{KEY} is too fast")) as server:
        assert ask(server.url).message == "HTTP 400: [hidden] is too fast"


def test_a_placeholder_key_that_is_a_word_garbles_nothing(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "token")
    refusal = error(400, "'max_tokens' is not supported. Use 'max_completion_tokens'.")
    with ScriptedServer(in_turn(refusal, completion("a token gesture"))) as server:
        assert ask(server.url).text == "a token gesture"


def test_a_server_that_wants_a_key_that_is_not_set_says_so():
    server = ScriptedServer(error(401, "Unauthorized"))
    with server, pytest.raises(RunStopped, match=r"No key was sent\. Set OPENAI_API_KEY"):
        ask(server.url)
