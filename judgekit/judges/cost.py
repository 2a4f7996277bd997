"""What requests cost, and the limit on a run's cost.

The limit is kept attempt by attempt, since one request may be sent several times, and with more
room each time. An attempt is sent only if the most that it can cost still fits.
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


def _price(input_tokens: float, output_tokens: int, config: JudgeConfig) -> float:
    cost = input_tokens * (config.input_price or 0) + output_tokens * (config.output_price or 0)
    return cost / 1e6


def priced(usage: Usage, config: JudgeConfig) -> Usage:
    if not config.is_priced:
        return usage
    billed = usage.input_tokens + _CACHE_WRITE_EXTRA * usage.cache_write_tokens
    return usage.replace(cost=_price(billed, usage.output_tokens, config))


def at_most(input_tokens: int, output_tokens: int, config: JudgeConfig) -> float:
    """The price if all of the prompt is written to the server's cache, as a long one may be."""
    extra = _CACHE_WRITE_EXTRA if input_tokens >= _FEWEST_CACHED_TOKENS else 0
    return _price(input_tokens * (1 + extra), output_tokens, config)


@dataclass
class Meter:
    """What a run has spent on all of its judges, probes and retries included."""

    max_cost: float | None = None
    spent: Usage = field(default_factory=Usage)
    unconfirmed: float = 0
    """What attempts whose replies were lost may have cost. It counts towards the limit."""
    earlier: float = 0
    """What earlier runs paid for this run's batched requests. It counts towards the limit."""
    low: Usage = field(default_factory=Usage)
    high: Usage = field(default_factory=Usage)
    """In a dry run, the range around `spent`."""
    process: int | None = field(default_factory=os.getpid)
    """The one process that may spend against the limit. None in a copy."""
    _carried: set[str] = field(default_factory=set)
    _reserved: list[float] = field(default_factory=list)
    _released: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def left(self) -> float:
        used = (self.spent.cost or 0) + self.unconfirmed + self.earlier
        return math.inf if self.max_cost is None else self.max_cost - used

    def carry(self, key: str, paid: Usage | None) -> None:
        """Count what a batched request had cost when this meter first met it."""
        if self.max_cost is not None and key not in self._carried:
            self._carried.add(key)
            self.earlier += (paid and paid.cost) or 0

    @asynccontextmanager
    async def reserving(self, most: Callable[[], float], spare: float = 0) -> AsyncIterator[None]:
        """Wait until an attempt fits beside those in flight with some to `spare`, or fits alone.

        `most` is asked again after a wait, since each bill may show that attempts cost more.
        """
        if self.max_cost is None or not most():
            yield
            return
        self.refuse_copy()
        while self._reserved and most() + spare + sum(self._reserved) > self.left:
            await self._released.wait()
        if most() > self.left:
            raise self.over_limit(most())
        self._reserved.append(held := most() + spare)
        try:
            yield
        finally:
            self._reserved.remove(held)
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

    def over_limit(self, most: float | None = None, *, carried: bool = False) -> RunStopped:
        size = f", at up to {most:.4g}," if most else ""
        lost = f", with {self.unconfirmed:.4g} for lost replies that may have been billed"
        advice = (
            "The limit covers all rounds of these batches. Raise it to go on."
            if carried
            else "The limit is for each run, so another may spend as much again."
        )
        return RunStopped(
            f"The next request{size} could take this run's cost past {self.max_cost:g}"
            f"{lost if self.unconfirmed else ''}. {advice}"
        )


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
        self._excess = 0.0
        """The most by which a bill has been above its estimate."""

    async def ask(self, requests: Sequence[Request]) -> Sequence[Reply | Failure]:
        self._check()
        if self.bills_attempts:
            with self.paying():
                return list(map(self._priced, requests, await self.inner.ask(requests)))
        sizes = list(map(Size.of, requests))
        async with self._meter.reserving(lambda: sum(map(self._most, sizes))):
            self._check()  # It may have stopped during the wait.
            answers = list(map(self._priced, requests, await self.inner.ask(requests)))
            for size, answer in zip(sizes, answers, strict=True):
                self._book(answer.usage, size)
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
        # Some servers let reasoning run past the reply's limit, and need not show it at first.
        spare = _price(0, THINKING_TOKENS, self._config)
        async with self._meter.reserving(partial(self._most, size), spare):
            bill = Bill()
            try:
                yield bill
            finally:
                self._settle(bill, size)

    def _estimate(self, size: Size) -> float:
        """By our count of the prompt, with a reply that uses all of its room."""
        counted = size.input_tokens if self._config.input_price else 0  # Counting is slow.
        return at_most(counted, size.output_tokens, self._config)

    def _most(self, size: Size) -> float:
        """The worst for any tokenizer, or more if this judge has billed for more than was sent."""
        worst = at_most(size.most_input_tokens, size.output_tokens, self._config)
        return max(worst, self._estimate(size) + 2 * self._excess)

    def _settle(self, bill: Bill, size: Size) -> None:
        usage = bill.usage or Usage(requests=1)
        if bill.outcome == "lost" and self._meter.max_cost is not None:
            self._meter.unconfirmed += self._estimate(size) + self._excess
        elif bill.outcome == "answered" and not usage.input_tokens and self._config.is_priced:
            usage = size.usage(bill.text)
        if bill.outcome != "unsent":
            self._book(priced(usage, self._config), size)

    def _book(self, usage: Usage, size: Size) -> None:
        self._meter.spent += usage
        if usage.cost and self._meter.max_cost is not None:
            self._excess = max(self._excess, usage.cost - self._estimate(size))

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
