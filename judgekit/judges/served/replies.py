"""From the bytes of a response to a reply. Servers differ, and any part may be missing."""

import codecs
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NotRequired

from pydantic import Field, OnErrorOmit, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from judgekit.judges.protocol import Reply, Token
from judgekit.judges.served.bodies import is_end_of_turn
from judgekit.judges.served.endpoint import Endpoint
from judgekit.judges.tokens import text_of, tokens_from
from judgekit.messages import Function, ToolCall
from judgekit.samples.reasoning import reasoning_end
from judgekit.values import Usage

_NO_DATA = -9999.0
_ROUNDING = 1e-3
_Count = Annotated[int, Field(ge=0, lt=10**9)]


class _Alternative(TypedDict):
    token: str
    logprob: float | None


class _Place(TypedDict):
    token: str
    bytes: NotRequired[OnErrorOmit[list[Annotated[int, Field(ge=0, lt=256)]]]]
    top_logprobs: NotRequired[OnErrorOmit[list[_Alternative]]]


class _Logprobs(TypedDict):
    content: list[_Place]


class _Part(TypedDict):
    text: str


class _Function(TypedDict):
    name: str
    arguments: NotRequired[Any]


class _Call(TypedDict):
    function: _Function
    id: NotRequired[OnErrorOmit[str]]


class _Message(TypedDict, total=False):
    tool_calls: OnErrorOmit[list[_Call]]
    content: str | list[OnErrorOmit[_Part]] | None
    refusal: OnErrorOmit[str]
    reasoning: OnErrorOmit[str]
    reasoning_content: OnErrorOmit[str]


class _Choice(TypedDict, total=False):
    message: _Message
    logprobs: OnErrorOmit[_Logprobs]
    finish_reason: OnErrorOmit[str]


class _Details(TypedDict, total=False):
    reasoning_tokens: OnErrorOmit[_Count]
    cache_write_tokens: OnErrorOmit[_Count]


class _Usage(TypedDict, total=False):
    prompt_tokens: OnErrorOmit[_Count]
    completion_tokens: OnErrorOmit[_Count]
    total_tokens: OnErrorOmit[_Count]
    completion_tokens_details: OnErrorOmit[_Details]
    prompt_tokens_details: OnErrorOmit[_Details]


class _Completion(TypedDict):
    choices: Annotated[list[_Choice], Field(min_length=1)]
    model: NotRequired[OnErrorOmit[str]]
    usage: NotRequired[OnErrorOmit[_Usage]]
    system_fingerprint: NotRequired[OnErrorOmit[str]]
    error: NotRequired[Any]


class _Embedding(TypedDict):
    embedding: Annotated[list[Annotated[float, Field(allow_inf_nan=False)]], Field(min_length=1)]
    index: NotRequired[int]


class _Embeddings(TypedDict):
    data: list[_Embedding]
    usage: NotRequired[OnErrorOmit[_Usage]]


@dataclass(frozen=True)
class Embeddings:
    vectors: list[list[float]]
    usage: Usage


_COMPLETION = TypeAdapter(_Completion)
_EMBEDDINGS = TypeAdapter(_Embeddings)


@dataclass(frozen=True)
class Completion:
    text: str
    tokens: tuple[Token, ...]
    cut_off: bool
    refusal: str | None
    model: str | None
    thought: bool
    """Some of the output went on reasoning."""
    from_ollama: bool
    usage: Usage
    """Its output tokens include any reasoning."""
    calls: Sequence[_Call]

    def as_reply(self, endpoint: Endpoint, adjusted: Mapping[str, Any], usage: Usage) -> Reply:
        """Safe to store: if the server echoed a key, it is hidden and the tokens are dropped."""
        text = endpoint.without_keys(self.text)
        return Reply(
            text=text,
            tokens=self.tokens if text == self.text else (),
            tool_calls=tuple(_tool_call(call, endpoint) for call in self.calls),
            cut_off=self.cut_off,
            refusal=self.refusal and endpoint.redact(self.refusal),
            model=self.model and endpoint.without_keys(self.model),
            adjustments=dict(adjusted) or None,
            usage=usage,
        )


def read_completion(content: bytes, prefill: str = "") -> Completion | None:
    """None if the bytes hold no reply."""
    try:
        body = _COMPLETION.validate_json(content)
    except ValidationError:
        return None
    if body.get("error"):
        return None
    choice, counts = body["choices"][0], body.get("usage", {})
    message, ending = choice.get("message", {}), choice.get("finish_reason", "")
    refusal = message.get("refusal") or None
    if ending.startswith(("content_filter", "refusal")):  # Gemini adds its reason.
        refusal = refusal or "The server's content filter stopped the reply."
    if ending in ("error", "abort") or not (message or refusal or ending == "length"):
        return None
    said = message.get("content") or ""
    text = said if isinstance(said, str) else "".join(part["text"] for part in said)
    apart = bool(message.get("reasoning") or message.get("reasoning_content"))
    tokens = _tokens(choice["logprobs"]["content"]) if "logprobs" in choice else ()
    if apart:
        tokens = _last_tokens(tokens, text)
    if prefill and text_of(tokens).strip() != text.strip():
        text = text.removeprefix(prefill)  # llama-server repeats it, though not in the tokens
    return Completion(
        text=text,
        tokens=tokens if any(token.top for token in tokens) else (),
        cut_off=ending == "length",
        refusal=refusal,
        model=body.get("model"),
        thought=apart or _reasoning_tokens(counts) > 0 or reasoning_end(text) != 0,
        from_ollama=body.get("system_fingerprint") == "fp_ollama",
        usage=_usage(counts),
        calls=message.get("tool_calls", ()),
    )


def _usage(counts: _Usage) -> Usage:
    read, written = counts.get("prompt_tokens", 0), counts.get("completion_tokens", 0)
    if read:  # Some servers bill for reasoning that shows only in the total.
        written = max(written, counts.get("total_tokens", 0) - read)
    cached = counts.get("prompt_tokens_details", {}).get("cache_write_tokens", 0)
    return Usage(
        requests=1,
        input_tokens=read,
        output_tokens=max(written, _reasoning_tokens(counts)),
        cache_write_tokens=min(cached, read),
    )


def _reasoning_tokens(counts: _Usage) -> int:
    return counts.get("completion_tokens_details", {}).get("reasoning_tokens", 0)


def _tool_call(call: _Call, endpoint: Endpoint) -> ToolCall:
    name, given = call["function"]["name"], call["function"].get("arguments") or "{}"
    arguments = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
    function = Function(name=name, arguments=endpoint.without_keys(arguments))
    return ToolCall(id=call.get("id"), function=function)


def _tokens(places: Sequence[_Place]) -> tuple[Token, ...]:
    # A token may hold part of a character, which only its bytes can spell.
    decode = codecs.getincrementaldecoder("utf-8")(errors="replace").decode
    tokens = []
    for place in places:
        text = decode(bytes(place["bytes"])) if place.get("bytes") else place["token"]
        top = _alternatives(place.get("top_logprobs", ()))
        tokens.append(Token(text="" if is_end_of_turn(text) else text, top=top))
    return tuple(tokens)


def _alternatives(listed: Sequence[_Alternative]) -> tuple[tuple[str, float], ...]:
    """Nothing, if they are placeholders. Probabilities that add up to over 1 are scaled down."""
    top = tuple(
        ("" if is_end_of_turn(other["token"]) else other["token"], min(logprob, 0.0))
        for other in listed
        if (logprob := other["logprob"]) is not None and _NO_DATA < logprob < _ROUNDING
    )
    logprobs = [logprob for _, logprob in top]
    # DeepSeek gives 0 to the token that it wrote and -9999 to the rest, whatever it believed.
    only_the_choice = logprobs == [0] and len(listed) > 1
    if only_the_choice or sum(logprob > -_ROUNDING for logprob in logprobs) > 1:
        return ()
    total = sum(map(math.exp, logprobs))
    if total < 1 + _ROUNDING:
        return top
    return tuple((text, logprob - math.log(total)) for text, logprob in top)


def _last_tokens(tokens: tuple[Token, ...], text: str) -> tuple[Token, ...]:
    """The answer's own tokens, where those of the reasoning come first."""
    answer, spelled = text.strip(), text_of(tokens).rstrip()
    if not answer or not spelled.endswith(answer):
        return ()
    return tokens_from(tokens, len(spelled) - len(answer))


def read_embeddings(content: bytes, count: int) -> Embeddings | None:
    try:
        body = _EMBEDDINGS.validate_json(content)
    except ValidationError:
        return None
    ordered = sorted(body["data"], key=lambda item: item.get("index", 0))
    usage = Usage(requests=1, input_tokens=body.get("usage", {}).get("prompt_tokens") or 0)
    vectors = [item["embedding"] for item in ordered]
    return Embeddings(vectors, usage) if len(vectors) == count else None
