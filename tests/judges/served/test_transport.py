import base64
import os
import select
import shutil
import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from functools import partial

import pytest

import judgekit
from judgekit.errors import InputError, RunStopped
from judgekit.integrations.webhook import Webhook
from judgekit.judges.served import transport
from tests.support.batches import BatchServer
from tests.support.rubrics import write_rubric
from tests.support.served import ask, finish, judge_at
from tests.support.server import ScriptedServer, completion, error


@pytest.fixture(autouse=True)
def no_ambient_settings(monkeypatch):
    for name in os.environ:
        if name.upper().endswith("_PROXY") or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name)


@pytest.fixture
def server():
    with ScriptedServer(completion("direct")) as running:
        yield running


@pytest.fixture
def proxy():
    with ScriptedServer(completion("proxied")) as running:
        yield running


@pytest.mark.parametrize(
    ("variable", "exempt", "text"),
    [
        ("HTTP_PROXY", "", "proxied"),
        ("all_proxy", "example.test, 27.0.0.1, 10.0.0.0/8, 127.0.0.1:1", "proxied"),
        ("HTTPS_PROXY", "", "direct"),
        ("HTTP_PROXY", "example.test, 127.0.0.1", "direct"),
        ("HTTP_PROXY", "127.0.0.0/8", "direct"),
        ("HTTP_PROXY", "127.0.0.1:PORT", "direct"),
        ("HTTP_PROXY", "example.test,*", "direct"),
    ],
)
def test_the_proxy_variables_are_honoured(server, proxy, monkeypatch, variable, exempt, text):
    monkeypatch.setenv(variable, f"127.0.0.1:{proxy.port}")
    monkeypatch.setenv("NO_PROXY", exempt.replace("PORT", str(server.port)))
    assert ask(server.url).text == text
    assert not (server if text == "proxied" else proxy).calls


def test_a_proxy_gets_its_password_and_no_message_shows_it(server, proxy, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", proxy.root.replace("//", "//me:hunter22@"))
    ask(server.url)
    sent = proxy.calls[-1].headers["proxy-authorization"]
    assert base64.b64decode(sent.removeprefix("Basic ")) == b"me:hunter22"
    with pytest.raises(RunStopped, match="The proxy answered HTTP 404") as stopped:
        ask(server.url.replace("http", "https"))
    assert "hunter22" not in str(stopped.value)


def test_a_socks_proxy_is_refused_and_not_bypassed(server, proxy, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", proxy.root.replace("http", "socks5"))
    with pytest.raises(InputError, match="NO_PROXY"):
        ask(server.url)
    assert not server.calls


@pytest.mark.parametrize(
    ("host", "exempt", "text"),
    [("127.0.0.1", False, "direct"), ("in.test", True, "direct"), ("in.test", False, "proxied")],
)
def test_a_systems_proxy_has_its_exceptions(server, proxy, monkeypatch, host, exempt, text):
    """As on macOS and Windows, where the proxy comes from no variable."""
    look_up = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *a, **k: look_up("127.0.0.1", *a, **k))
    monkeypatch.setattr(transport, "getproxies", lambda: {"http": proxy.root})
    monkeypatch.setattr(transport, "proxy_bypass", lambda name: exempt and name == host)
    assert ask(server.url.replace("127.0.0.1", host)).text == text


@pytest.fixture
def context():
    if not shutil.which("openssl"):
        pytest.skip("needs openssl to make a certificate")
    make = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 "
        "-subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    )
    subprocess.run(make.split(), check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert.pem", "key.pem")
    return context


@contextmanager
def tunnel_to(server):
    """A proxy that leads only to this server. Yields its URL and all the bytes that it saw."""
    seen = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            seen.append(self.request.recv(65536))
            with socket.create_connection(("127.0.0.1", server.port)) as far, suppress(OSError):
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                other = {self.request: far, far: self.request}
                while data := (source := select.select(other, [], [])[0][0]).recv(65536):
                    seen.append(data)
                    other[source].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_address[1]}", seen
        finally:
            proxy.shutdown()


def embed(server):
    judge = judge_at(server.url)
    finish(judge, judge.embed(["secret text"]))


def score(server, **options):
    options |= {"judge": "openai:m", "base_url": f"{server.url}?key=secret-query"}
    (result,) = judgekit.score(write_rubric(), {"response": "secret text"}, **options)
    assert result.score == 80


CALLS = {
    "/v1/chat/completions": score,
    "/props": score,
    "/v1/embeddings": embed,
    "/v1/files": partial(score, batch=True),
    "/secret-hook": lambda server: Webhook(f"{server.root}/secret-hook").post("e", "secret", {}),
}


@pytest.mark.parametrize(("path", "call"), CALLS.items(), ids=CALLS)
def test_a_proxy_learns_only_the_host_of_an_https_server(context, monkeypatch, path, call):
    monkeypatch.setenv("SSL_CERT_FILE", "cert.pem")
    monkeypatch.setenv("OPENAI_API_KEY", "secret-key")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway-Key: secret-header")
    server = BatchServer(lambda body: completion("80", [{"80": 1}]), ssl=context)
    server.routes = {"/v1/embeddings": {"data": [{"embedding": [1]}]}, "/secret-hook": {}}
    with server, tunnel_to(server) as (url, seen):
        monkeypatch.setenv("HTTPS_PROXY", url)
        call(server)
    assert seen[0].startswith(b"CONNECT 127.0.0.1:")
    assert b"secret" not in b"".join(seen)
    keys = {c.headers.get("authorization") for c in server.calls if c.path == path} | server.keys
    assert keys == {None if "hook" in path else "Bearer secret-key"}


def test_a_certificate_is_trusted_only_if_the_environment_says_so(context, monkeypatch):
    with ScriptedServer(completion("ok"), ssl=context) as server:
        with pytest.raises(RunStopped, match="CERTIFICATE_VERIFY_FAILED"):
            ask(server.url, retries=0)
        monkeypatch.setenv("SSL_CERT_FILE", "cert.pem")
        assert ask(server.url).text == "ok"


def test_the_account_variables_become_headers(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the-key")
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "proj-1")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Route: a:b\nnonsense\nauthorization: other")
    ask(server.url)
    assert {call.headers["x-route"] for call in server.calls} == {"a:b"}  # `/props` included
    assert server.calls[-1].headers.items() >= {
        ("authorization", "Bearer the-key"),
        ("openai-organization", "org-1"),
        ("openai-project", "proj-1"),
        ("x-route", "a:b"),
        ("content-type", "application/json"),
    }


def test_retry_after_is_read_whatever_its_case():
    fault = error(429, "wait", headers={"RETRY-AFTER-MS": "9000000"})
    with ScriptedServer(fault) as server, pytest.raises(RunStopped, match="9,000 seconds"):
        ask(server.url)
