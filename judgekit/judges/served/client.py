"""Sends requests to a server: it paces, bills and retries them, and knows when to stop the run."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from typing import NoReturn, TypeVar

from judgekit.errors import RunStopped
from judgekit.judges.config import JudgeConfig
from judgekit.judges.cost import Size, billing
from judgekit.judges.protocol import Reply
from judgekit.judges.served.bodies import Body, size_of
from judgekit.judges.served.endpoint import Endpoint
from judgekit.judges.served.problems import Kind, Problem, diagnose
from judgekit.judges.served.replies import Completion, Embeddings

T = TypeVar("T")
Reader = Callable[[bytes], T | None]
HealthCheck = Callable[[], Awaitable[object]]
"""Sends a request that any working server can answer."""

FIRST_WAIT = 0.5
_LONGEST_BACKOFF = 30
_LONGEST_RETRY_AFTER = 300
_BUSY_RETRY = 0.1  # the share of a retry that a 429 uses up while other requests succeed

_RECOVERY = 0.25  # slots regained with each success
_WINDOW = 16  # about how many replies the share of 429s is averaged over
_MOST_BUSY_SHARE = 0.15  # below this, stray 429s would slowly cut the limit to one

# How many requests may fail in a row before a health check is sent.
_MOST_FAILURES = {Kind.TIMED_OUT: 3, Kind.BUSY: 3, Kind.DENIED: 3, Kind.NOT_FOUND: 3}
_MOST_OTHER_FAILURES = 50


class Client:
    """It belongs to one event loop."""

    def __init__(self, endpoint: Endpoint, config: JudgeConfig) -> None:
        from judgekit.judges.served.transport import Transport  # aiohttp is slow to import.

        self._transport = Transport(
            endpoint.base, endpoint.headers, config.timeout, endpoint.redact
        )
        self._endpoint = endpoint
        self._retries = config.retries
        self._slots = ConcurrencyLimit(config.concurrency)
        per_minute = config.requests_per_minute, config.tokens_per_minute
        self._requests, self._tokens = (RateLimit(n) if n else None for n in per_minute)
        self._successes = 0
        self._responses = 0
        """Attempts that ended in any way but a time-out."""
        self._failures_in_a_row = 0
        self._checking = asyncio.Lock()
        self._stopped: str | None = None

    async def send(
        self,
        path: str,
        build: Callable[[], Body],
        read: Reader[T],
        check: HealthCheck | None = None,
    ) -> T | Problem:
        """Send until there is an answer or no retry is left. Each attempt calls `build`."""
        tries = 0.0
        while True:
            successes = self._successes
            async with self._slots:
                responses = self._responses
                outcome = await self.attempt(path, build(), read)
                if not isinstance(outcome, Problem) or not self._should_retry(outcome, tries):
                    return outcome
                if check and outcome.kind is Kind.TIMED_OUT:
                    await self._stop_if_hung(outcome, responses, check)
                busy = outcome.kind is Kind.BUSY
                wait = backoff(tries) if outcome.wait is None else outcome.wait
                if busy:
                    await asyncio.sleep(wait)  # keeping the slot, so that no other request takes it
            if not busy:
                await asyncio.sleep(wait)
            tries += _BUSY_RETRY if busy and self._successes > successes else 1

    async def attempt(self, path: str, body: Body, read: Reader[T]) -> T | Problem:
        """Send once, in a slot that the caller holds."""
        size = size_of(body)
        if self._tokens and not self._stopped:
            await self._tokens.take(size.input_tokens + size.output_tokens)
        if self._requests and not self._stopped:
            await self._requests.take(1)
        self._raise_if_stopped()
        sent_at = time.monotonic()
        outcome = await self._post(path, body, read, size)
        if not isinstance(outcome, Problem):
            self._responses += 1
            self._successes += 1
            self._failures_in_a_row = 0
            self._slots.recover()
            return outcome
        self._responses += outcome.kind is not Kind.TIMED_OUT
        if outcome.kind in (Kind.BAD_KEY, Kind.NO_QUOTA):
            self.stop(outcome)
        elif outcome.is_passing and (outcome.wait or 0) > _LONGEST_RETRY_AFTER:
            self.stop(outcome, f"It asks for a wait of {outcome.wait:,.0f} seconds.")
        elif outcome.kind is Kind.BUSY:
            self._slots.back_off(sent_at)
        return outcome

    async def _post(self, path: str, body: Body, read: Reader[T], size: Size) -> T | Problem:
        async with billing(size) as bill:
            self._raise_if_stopped()  # The run may have stopped during the wait for its budget.
            bill.outcome = "lost"
            response = await self._transport.send(self._endpoint.url(path), body)
            if isinstance(response, Problem):
                problem = response
            elif response.ok and (value := read(response.content)) is not None:
                bill.outcome = "answered"
                if isinstance(value, Completion):
                    bill.usage, bill.text = value.usage, None if value.thought else value.text
                elif isinstance(value, Reply | Embeddings):
                    bill.usage = value.usage
                return value
            else:
                problem = diagnose(*response, self._endpoint.redact)
            if not problem.may_be_billed:
                bill.outcome = "refused"
            return problem

    def _should_retry(self, problem: Problem, tries: float) -> bool:
        # A server that has answered gets time to restart. Otherwise the address is likely wrong.
        never_there = problem.kind is Kind.UNREACHABLE and not self._successes
        most = min(self._retries, 1) if never_there else self._retries
        return problem.is_passing and tries < most

    async def _stop_if_hung(self, problem: Problem, responses: int, check: HealthCheck) -> None:
        """If nothing has come back since a request went out, see whether anything can."""
        async with self._checking:
            for _ in range(2 if self._successes else 1):
                if self._responses == responses:
                    await check()
            if self._responses == responses:
                self.stop(
                    problem,
                    "Nor did a tiny test request get one. Check the server, or if it is only "
                    "slow, raise the timeout or lower the concurrency.",
                )

    async def give_up(self, problem: Problem, check: HealthCheck) -> None:
        """Count a request as failed, and stop the run if the fault is the server's."""
        if problem.kind in (Kind.TOO_LONG, Kind.FILTERED):
            return
        never_allowed = problem.kind in (Kind.DENIED, Kind.NOT_FOUND) and not self._successes
        if never_allowed or problem.kind is Kind.UNREACHABLE:
            self.stop(problem)
        self._failures_in_a_row += 1
        if self._failures_in_a_row >= _MOST_FAILURES.get(problem.kind, _MOST_OTHER_FAILURES):
            self._failures_in_a_row, before = 0, self._successes
            await check()
            if self._successes == before:
                self.stop(problem, "Every recent request has failed.")

    def stop(self, problem: Problem, advice: str | None = None) -> NoReturn:
        endpoint = self._endpoint
        if problem.kind is Kind.BAD_KEY and not endpoint.secrets:
            advice = f"No key was sent. Set {endpoint.key_variable}."
        advice = advice or {
            Kind.BAD_KEY: f"Check the key in {endpoint.key_variable}.",
            Kind.DENIED: f"Check that the key in {endpoint.key_variable} may use this model.",
            Kind.NO_QUOTA: "The account has no credit left.",
            Kind.NOT_FOUND: f"Check the model's name, '{endpoint.model}', and the URL, "
            "which usually ends in /v1.",
            Kind.UNREACHABLE: "Check that the server is running, and its URL.",
        }.get(problem.kind, "")
        message = f"{endpoint.base}: {problem.message.rstrip('.')}. {advice}".strip()
        self._stopped = self._stopped or endpoint.redact(message)
        raise RunStopped(self._stopped)

    def _raise_if_stopped(self) -> None:
        if self._stopped:
            raise RunStopped(self._stopped)

    async def close(self) -> None:
        await self._transport.aclose()


def backoff(tries: float) -> float:
    return min(FIRST_WAIT * 2.0 ** min(tries, 16), _LONGEST_BACKOFF) * random.uniform(0.5, 1)


class ConcurrencyLimit:
    """A cap on requests in flight that halves when the server is busy, and slowly recovers."""

    def __init__(self, cap: int) -> None:
        self._cap = cap
        self._limit = float(cap)
        self._free = asyncio.Semaphore(cap)
        self._withheld = 0
        self._last_cut = 0.0
        self._busy_share = 0.0

    async def __aenter__(self) -> None:
        await self._free.acquire()
        while self._cap - self._withheld > int(self._limit):
            self._withheld += 1
            await self._free.acquire()

    async def __aexit__(self, *exception: object) -> None:
        self._free.release()

    def back_off(self, sent_at: float) -> None:
        self._busy_share += (1 - self._busy_share) / _WINDOW
        # Requests sent before the last cut say nothing about the new limit.
        if self._busy_share > _MOST_BUSY_SHARE and sent_at >= self._last_cut:
            self._limit = max(self._limit / 2, 1)
            self._last_cut = time.monotonic()

    def recover(self) -> None:
        self._busy_share -= self._busy_share / _WINDOW
        self._limit = min(self._limit + _RECOVERY, self._cap)
        if self._cap - self._withheld < int(self._limit):
            self._withheld -= 1
            self._free.release()


class RateLimit:
    """Spreads a minute's allowance evenly, since servers also count over shorter spans."""

    def __init__(self, per_minute: float) -> None:
        self._seconds_each = 60 / per_minute
        self._next = 0.0

    async def take(self, amount: float) -> None:
        now = time.monotonic()
        start = max(now, self._next)
        self._next = start + amount * self._seconds_each
        await asyncio.sleep(start - now)
