"""What a judge is: something that answers requests."""

from collections.abc import Sequence
from typing import Any, Literal, Protocol, runtime_checkable

from judgekit.messages import Message, ToolCall
from judgekit.values import Usage, Value, digest

Span = tuple[int, int | None]
"""Where some text starts and ends in the last message. None runs on to the end of the prompt.

A span that starts where the message ends is the prompt's last token alone.
"""

MOST_QUESTIONS = 400
"""In one request to a decision model."""


class TypedQuestion(Value):
    """A closed question, as the decision APIs take it."""

    kind: Literal["predicate", "choice", "score"]
    text: str
    options: tuple[tuple[str, str], ...]
    """Each answer's label and its meaning, if any. A predicate's are its Yes and then its No."""

    @property
    def labels(self) -> list[str]:
        return [label for label, _ in self.options]


class Request(Value):
    """Everything that decides a reply. Its hash with the judge's identity is the cache key."""

    messages: tuple[Message, ...]
    prefill: str = ""
    """The start of the reply, for the judge to continue."""
    json_schema: dict[str, Any] | None = None
    max_tokens: int = 1
    temperature: float = 0.0
    top_logprobs: int = 0
    """How many alternatives to report for each token. 0 asks for no log-probabilities."""
    seed: int | None = None
    """Repeated draws differ in their seed, and so have separate keys."""
    adapter: str | None = None
    """A LoRA adapter for this request: a folder or hub id, or a server's id for one."""
    hidden_layers: tuple[int, ...] = ()
    """Layers whose states are wanted, from a judge that has them, with `max_tokens` 0."""
    spans: tuple[Span, ...] = ()
    """Each of those layers is averaged over each of these."""
    tools: tuple[dict[str, Any], ...] = ()
    """What an assistant in a replay may call, in OpenAI's shape."""
    questions: tuple[TypedQuestion, ...] = ()
    """For a judge that `decides`: what is asked about the last message."""

    def key(self, identity: "Identity") -> str:
        # Defaults are left out, so that a field added later does not empty users' stores.
        return digest(identity.fingerprint, self.model_dump_json(exclude_defaults=True))


class Token(Value):
    """One generated token. The end of the turn is the empty string."""

    text: str
    top: tuple[tuple[str, float], ...] = ()
    """The likeliest tokens at this place with their log-probabilities. Empty means no data."""


class Reply(Value):
    text: str
    """New text only: no prefill, and no reasoning that the server reports apart."""
    tokens: tuple[Token, ...] = ()
    """Empty when the judge gave no log-probabilities."""
    tool_calls: tuple[ToolCall, ...] = ()
    """Those of the request's `tools` that the model calls."""
    probabilities: tuple[tuple[float, ...] | None, ...] = ()
    """For each of the request's `questions`, those of its options, or None if it was declined."""
    cut_off: bool = False
    """The reply ended at `max_tokens`."""
    refusal: str | None = None
    """Why the judge or a content filter declined, if it did."""
    model: str | None = None
    """The model as served."""
    adjustments: dict[str, Any] | None = None
    """Parameters that the server refused, each with what was sent in its place."""
    hidden: dict[int, str] | None = None
    """Only in stored replies of releases up to 0.2.0: the last token's states, by layer."""
    pooled: dict[int, str] | None = None
    """By layer, the mean state of each span in turn, as base64 of little-endian float16."""
    usage: Usage = Usage()
    """Every attempt behind this reply, retries included."""


class Failure(Value):
    """No reply to this request. Failures are never cached, and never touch other requests."""

    reason: Literal["request_failed", "too_long", "pending"]
    message: str
    overflow: float | None = None
    """For `too_long`, the tokens needed divided by the tokens allowed, where both are known."""
    usage: Usage = Usage()


class Identity(Value):
    """Who a judge is. It holds no secret, and finding it out loads no weights."""

    name: str
    """As the user would name it, such as `openai:gpt-6-luna`."""
    model: str
    fingerprint: str
    """A hash of all that can change a reply: weights, URL, adapter, number type."""
    settings: dict[str, Any] = {}  # noqa: RUF012
    """What results record about the judge."""
    context_tokens: int | None = None
    layers: int | None = None
    """How many hidden layers can be asked for, if any."""
    writes_slowly: bool = False
    """Generating costs far more than reading, so cards are read by default."""
    decides: bool = False
    """It is a decision model: it answers a request's `questions`, and cannot write."""
    most_levels: int | None = None
    """Of a score question, if it has a limit."""


class Judge(Protocol):
    """A model behind any transport. It also plays the assistant in replay and consensus."""

    async def identify(self) -> Identity: ...

    async def ask(self, requests: Sequence[Request]) -> Sequence[Reply | Failure]:
        """Answer each request, in order. Requests of one group often share a long prefix.

        Raises `RunStopped` when no request can succeed.
        """
        ...

    async def close(self) -> None:
        """Release what belongs to this event loop. The judge can be used again afterwards."""
        ...


@runtime_checkable
class Embedder(Protocol):
    """An optional capability: one vector for each whole text."""

    async def embed(self, texts: Sequence[str]) -> Sequence[Sequence[float]]: ...
