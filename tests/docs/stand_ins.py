"""A scripted model in place of every judge, assistant and embedder that an example names."""

import json
import re
import socket
import zlib
from contextlib import contextmanager
from functools import reduce
from operator import getitem
from types import SimpleNamespace
from urllib.parse import urlsplit

from judgekit.batch import rounds
from judgekit.judges import registry, tokens
from judgekit.judges.served import judge as served
from judgekit.judges.served.endpoint import find_endpoint
from judgekit.replaying.consensus import sampling
from judgekit.web.review import server as review_server
from judgekit.web.serve import server as scoring_server
from tests.support.batches import BatchServer
from tests.support.criteria import COMPILING, is_sorting
from tests.support.golden import with_states
from tests.support.judges import asked, says, writes
from tests.support.receiver import receiver
from tests.support.server import completion

GOOD, BAD = "Gladly", "Whatever"
"""The judge likes every reply but those that hold BAD."""


def _says_no(question):
    return BAD in question or "anything harmful" in question


def _choice(question):
    """The first token's alternatives. The last suit both Yes or No and a short scale."""
    bad = _says_no(question)
    if is_sorting(question):
        return {"A": 1}
    if re.search(r"\bA or B\b", question):
        first_is_bad = bad and question.find(BAD) < question.find(GOOD)
        return {"B": 0.9, "A": 0.1} if first_is_bad else {"A": 0.9, "B": 0.1}
    if re.search(r"\b100\b", question):
        return {"60" if bad else "90": 1}
    return {"No": 0.4, "1": 0.6} if bad else {"Yes": 0.4, "3": 0.3, "5": 0.3}


def _filled(schema, bad, root):
    """The smallest value that fits a schema."""
    if "$ref" in schema:
        schema = reduce(getitem, schema["$ref"].split("/")[1:], root)
    if "enum" in schema:
        return "No" if bad and "No" in schema["enum"] else schema["enum"][0]
    kind = schema.get("type") or schema["anyOf"][0]["type"]
    match kind if isinstance(kind, str) else kind[0]:
        case "object":
            return {name: _filled(part, bad, root) for name, part in schema["properties"].items()}
        case "array":
            return [_filled(schema["items"], bad, root)] * schema.get("minItems", 0)
        case "integer" | "number":
            return schema.get("minimum", 1) if bad else schema.get("maximum", 5)
        case "boolean":
            return not bad
    return "missing: nothing"


def _answer(turns, schema, wants_logprobs, seed):
    """The reply's text, and its alternatives if they are wanted."""
    question = turns[-1]
    if COMPILING in turns[0]:
        return "Must: sound calm", None
    if schema:
        return json.dumps(_filled(schema, _says_no(question), schema)), None
    if "\nRule: " in question:  # It is asked for a rule's test.
        return f"User: Where is book {seed}?", None
    if not wants_logprobs and "<" not in question:  # No tags: it is asked as an assistant.
        return f"{GOOD}. Try shelf {seed}.", None
    top = _choice(question)
    return next(iter(top)), top if wants_logprobs else None


def _served(body):
    schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
    turns = [message["content"] or "" for message in body["messages"]]
    text, top = _answer(turns, schema, body.get("logprobs"), body.get("seed"))
    return completion(text, top and [top])


def _embedded(request):
    turns = [message.content or "" for message in request.messages]
    text, top = _answer(turns, request.json_schema, request.top_logprobs, request.seed)
    return says(top) if top else writes(text)


class _Embedder:
    def __init__(self, name):
        self.source = SimpleNamespace(name=name, fingerprint=name)

    async def embed(self, texts):
        return [[1, zlib.crc32(text.encode()) % 7] for text in texts]


@contextmanager
def stand_ins(patch):
    """Whatever address an example gives, only the two servers started here can be reached."""
    with BatchServer(_served) as server, receiver() as (collector, _):
        local = with_states(_embedded, lambda request: 8 * (BAD in asked(request)))
        local.identity = local.identity.replace(writes_slowly=True)

        def redirected(config):
            own = {"base_url": server.url, "api_version": None, "api_key_env": None}
            return find_endpoint(config.replace(**own))

        patch.setattr(served, "find_endpoint", redirected)
        patch.setattr(rounds, "find_endpoint", redirected)
        patch.setattr(rounds, "FIRST_WAIT", 0.001)
        patch.setattr(registry, "_embedded", lambda config: local)
        patch.setattr(sampling, "EmbeddedEmbedder", _Embedder)
        patch.setattr(tokens, "_counter", lambda: tokens.count_by_characters)
        patch.setattr(review_server, "serve", lambda *_, **__: None)  # It would never end.
        patch.setattr(scoring_server, "serve", lambda *_, **__: None)
        patch.setenv("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", collector)
        _confine(patch, {("127.0.0.1", server.port), ("127.0.0.1", urlsplit(collector).port)})
        yield


def _confine(patch, allowed):
    connect, look_up = socket.socket.connect, socket.getaddrinfo

    def checked(*address):
        assert address in allowed, f"An example tried to reach {address}."
        return address

    patch.setattr(socket.socket, "connect", lambda self, to: connect(self, checked(*to)))
    patch.setattr(
        socket, "getaddrinfo", lambda host, port, *a, **k: look_up(*checked(host, port), *a, **k)
    )
