"""What requests cost, and the limit on a run's cost.

The limit is kept attempt by attempt, since one request may be sent several times, and with more
room each time. An attempt reserves the most that it can cost before it is sent.
"""

import asyncio
import json
import math
import os
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Literal

from judgekit.errors import InputError, RunStopped
from judgekit.judges.config import JudgeConfig
from judgekit.judges.protocol import Failure, Judge, Reply, Request
from judgekit.judges.tokens import estimate_tokens
from judgekit.judges.wrapper import Wrapper
from judgekit.values import Usage

THINKING_TOKENS = 4096
"""The most room that a judge gets for reasoning, on top of the room for its answer."""

_CACHE_WRITE_EXTRA = 0.25  # of the input price, at OpenAI
_FEWEST_CACHED_TOKENS = 1024
_TOKENS_AROUND_A_MESSAGE = 4
_MOST_TEMPLATE_TOKENS = 256  # a chat template may add a system prompt of its own


@dataclass(frozen=True)
class Size:
    """What one attempt sends, and the room for its reply."""

    texts: Sequence[str]
    output_tokens: int

    @classmethod
    def of(cls, request: Request) -> "Size":
        schema = json.dumps(request.json_schema) if request.json_schema else ""
        texts = [message.text for message in request.messages]
        texts += [question.model_dump_json() for question in request.questions]
        return cls([*texts, *filter(None, (request.prefill, schema))], request.max_tokens)

    @cached_property
    def input_tokens(self) -> int:
        return sum(estimate_tokens(text) + _TOKENS_AROUND_A_MESSAGE for text in self.texts)

    @property
    def most_input_tokens(self) -> int:
        """For any tokenizer, since a token holds at least one byte."""
        sizes = (len(text.encode(errors="replace")) for text in self.texts)
        return sum(size + _TOKENS_AROUND_A_MESSAGE for size in sizes) + _MOST_TEMPLATE_TOKENS

    def usage(self, reply: str | None = None) -> Usage:
        """An estimate. Without a reply, all of the room is taken to be used."""
        written = self.output_tokens if reply is None else estimate_tokens(reply)
        return Usage(requests=1, input_tokens=self.input_tokens, output_tokens=written)


def estimate(request: Request) -> Usage:
    """The request's tokens, if the reply uses all of its room."""
    return Size.of(request).usage()


def price(input_tokens: float, output_tokens: int, config: JudgeConfig) -> float:
    cost = input_tokens * (config.input_price or 0) + output_tokens * (config.output_price or 0)
    return cost / 1e6


def priced(usage: Usage, config: JudgeConfig) -> Usage:
    if not config.is_priced:
        return usage
    billed = usage.input_tokens + _CACHE_WRITE_EXTRA * usage.cache_write_tokens
    return usage.replace(cost=price(billed, usage.output_tokens, config))


def at_most(input_tokens: int, output_tokens: int, config: JudgeConfig) -> float:
    """The price if all of the prompt is written to the server's cache, as a long one may be."""
    extra = _CACHE_WRITE_EXTRA if input_tokens >= _FEWEST_CACHED_TOKENS else 0
    return price(input_tokens * (1 + extra), output_tokens, config)


@dataclass
class Meter:
    """What a run has spent on all of its judges, probes and retries included."""

    max_cost: float | None = None
    spent: Usage = field(default_factory=Usage)
    unconfirmed: float = 0
    """What attempts whose replies were lost may have cost. It counts towards the limit."""
    low: Usage = field(default_factory=Usage)
    high: Usage = field(default_factory=Usage)
    """In a dry run, the range around `spent`."""
    process: int | None = field(default_factory=os.getpid)
    """The one process that may spend against the limit. None in a copy."""
    _reserved: list[float] = field(default_factory=list)
    _released: asyncio.Event = field(default_factory=asyncio.Event)

    @asynccontextmanager
    async def reserving(self, likely: float, most: float) -> AsyncIterator[None]:
        """Wait until `most` fits beside the attempts in flight, or else `likely` fits alone."""
        if not most:
            yield
            return
        self.refuse_copy()
        while self._reserved and self._would_pass(most + sum(self._reserved)):
            await self._released.wait()
        if self._would_pass(likely):
            raise self.over_limit()
        self._reserved.append(most)
        try:
            yield
        finally:
            self._reserved.remove(most)
            self._released.set()
            self._released = asyncio.Event()  # A new one, as a meter can outlive its event loop.

    def refuse_copy(self) -> None:
        if self.process != os.getpid() and self.max_cost not in (None, math.inf):
            raise InputError(
                f"This scorer is a pickled or forked copy, and each copy could spend all of its "
                f"max_cost of {self.max_cost:g}. Make a scorer in each process, with its share."
            )

    def __reduce__(self) -> tuple[object, ...]:
        return partial(Meter, self.max_cost, process=None), ()

    def over_limit(self) -> RunStopped:
        lost = f", with {self.unconfirmed:.4g} for lost replies that may have been billed"
        return RunStopped(
            f"The next request could take this run's cost past {self.max_cost:g}"
            f"{lost if self.unconfirmed else ''}. "
            "The limit is for each run, so another may spend as much again."
        )

    def _would_pass(self, more: float) -> bool:
        used = (self.spent.cost or 0) + self.unconfirmed
        return self.max_cost is not None and used + more > self.max_cost


@dataclass
class Bill:
    """What became of one attempt, as told by the code that sends it."""

    outcome: Literal["unsent", "refused", "lost", "answered"] = "unsent"
    """A lost attempt may have been billed in full. A refused one is free."""
    usage: Usage | None = None
    """The server's own counts."""
    text: str | None = None
    """All that the model wrote, unless some of that is hidden."""


class MeteredJudge(Wrapper):
    """Prices each reply, and stops the run before an attempt that could pass its limit."""

    def __init__(
        self, inner: Judge, config: JudgeConfig, meter: Meter, check: Callable[[], None]
    ) -> None:
        """`check` raises if the run has stopped for another reason."""
        super().__init__(inner)
        self._config, self._meter, self._check = config, meter, check
        # The most by which the server's counts have been above ours. None until it gives any.
        self._extra_input = 0
        self._extra_output: int | None = None

    async def ask(self, requests: Sequence[Request]) -> Sequence[Reply | Failure]:
        self._check()
        if self.bills_attempts:
            with self.paying():
                return list(map(self._priced, requests, await self.inner.ask(requests)))
        limited = requests if self._is_limited else ()
        most = sum(priced(estimate(request), self._config).cost or 0 for request in limited)
        async with self._meter.reserving(most, most):
            self._check()  # It may have stopped during the wait.
            answers = list(map(self._priced, requests, await self.inner.ask(requests)))
            for answer in answers:
                self._meter.spent += answer.usage
            return answers

    @contextmanager
    def paying(self) -> Iterator[None]:
        """Whatever is sent meanwhile goes on this meter, at this judge's prices."""
        token = _payer.set(self)
        try:
            yield
        finally:
            _payer.reset(token)

    @asynccontextmanager
    async def attempt(self, size: Size) -> AsyncIterator[Bill]:
        bill, (likely, most) = Bill(), self._bounds(size) if self._is_limited else (0, 0)
        async with self._meter.reserving(likely, most):
            try:
                yield bill
            finally:
                if bill.outcome != "unsent":
                    self._book(bill, size, likely)

    @property
    def _is_limited(self) -> bool:
        return self._meter.max_cost is not None and self._config.is_priced

    def _bounds(self, size: Size) -> tuple[float, float]:
        """The cost with a full reply, by our count of the prompt and by the worst possible one."""
        room = most_room = size.output_tokens + 2 * (self._extra_output or 0)
        if self._extra_output != 0:  # Some servers let reasoning run past the reply's limit.
            most_room = max(room, size.output_tokens + THINKING_TOKENS)
        return (
            at_most(size.input_tokens + self._extra_input, room, self._config),
            at_most(size.most_input_tokens + self._extra_input, most_room, self._config),
        )

    def _book(self, bill: Bill, size: Size, likely: float) -> None:
        usage = bill.usage or Usage(requests=1)
        if bill.outcome == "lost":
            self._meter.unconfirmed += likely
        elif bill.outcome == "answered" and not usage.input_tokens and self._config.is_priced:
            usage = size.usage(bill.text)
        if self._is_limited and usage.input_tokens:
            self._extra_input = max(self._extra_input, usage.input_tokens - size.input_tokens)
            over = usage.output_tokens - size.output_tokens
            self._extra_output = max(self._extra_output or 0, over)
        self._meter.spent += priced(usage, self._config)

    def _priced(self, request: Request, answer: Reply | Failure) -> Reply | Failure:
        if not self._config.is_priced:
            return answer
        usage = answer.usage
        if isinstance(answer, Reply) and not usage.input_tokens:
            # A server that reports no usage is not free.
            usage = Size.of(request).usage(answer.text).replace(requests=usage.requests or 1)
        return answer.replace(usage=priced(usage, self._config))


# Wrappers stand between the meter and the code that sends, and one judge may serve several runs.
_payer: ContextVar[MeteredJudge | None] = ContextVar("payer", default=None)


def billing(size: Size) -> AbstractAsyncContextManager[Bill]:
    """Put one attempt on the meter of the run that asked, if there is one."""
    payer = _payer.get()
    return payer.attempt(size) if payer else nullcontext(Bill())
