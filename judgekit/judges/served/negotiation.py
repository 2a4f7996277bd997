"""Which parameters a server takes: what one request has tried, and what all have learned."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

from judgekit.judges.protocol import Request
from judgekit.judges.served.bodies import Adjustments, Body, chat_body
from judgekit.judges.served.replies import Completion, read_completion
from judgekit.values import Usage

# A server refuses a parameter at once, so the others need not wait for a slow first reply.
_REFUSAL_SECONDS = 3


@dataclass
class Exchange:
    request: Request
    trying: dict[str, Any] = field(default_factory=dict)
    """Changes that this request is trying out."""
    adjusted: dict[str, Any] = field(default_factory=dict)
    """All the changes in the last attempt."""
    body: Body = field(default_factory=dict)
    fits: bool | None = None
    """Whether Ollama says that the prompt fits its context, once it has been asked."""
    usage: Usage = field(default_factory=Usage)
    """Of every attempt, and of the test requests that were sent on this one's behalf."""

    def attempt(self, adopted: Adjustments) -> Body:
        self.adjusted = {**adopted, **self.trying}
        self.body = chat_body(self.request, self.adjusted)
        self.usage += Usage(requests=1)
        return self.body

    def read(self, content: bytes) -> Completion | None:
        prefill = "" if "prefill" in self.adjusted else self.request.prefill
        completion = read_completion(content, prefill)
        if completion is not None:
            self.usage += completion.usage.replace(requests=0)
        return completion


@dataclass
class _FirstRequest:
    trying: Adjustments
    done: asyncio.Event = field(default_factory=asyncio.Event)


class Negotiation:
    """A change is adopted only once it has worked, so one row's odd error alters no other row."""

    def __init__(self) -> None:
        self.adopted: dict[str, Any] = {}
        self.answered = False
        self.takes_logprobs = False
        self.checked_for_thinking = False
        self._first: dict[tuple[bool, ...], _FirstRequest] = {}

    def adopt(self, changes: Adjustments) -> None:
        self.answered = True
        if changes:
            self.adopted = self.adopted | dict(changes)

    @asynccontextmanager
    async def admit(self, request: Request) -> AsyncIterator[dict[str, Any]]:
        """Let the first request of each kind go alone. Yields the changes that it is trying."""
        kind = (
            request.top_logprobs > 0,
            request.json_schema is not None,
            request.seed is not None,
            request.temperature > 0,
            request.max_tokens < 16,
            bool(request.prefill),
            bool(request.tools),
            any(message.role == "system" for message in request.messages),
        )
        if first := self._first.get(kind):
            if not first.done.is_set():
                await _wait_for(first)
            yield {}
            return
        trying: dict[str, Any] = {}
        first = self._first[kind] = _FirstRequest(trying)
        try:
            yield trying
        finally:
            first.done.set()


async def _wait_for(first: _FirstRequest) -> None:
    try:
        await asyncio.wait_for(first.done.wait(), _REFUSAL_SECONDS)
    except TimeoutError:
        if first.trying:
            await first.done.wait()
        first.done.set()
