"""One judge's batched requests: noted when the store lacks them, packed, and their replies read."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence

from judgekit.batch.lines import Again, Lines, read_line
from judgekit.batch.records import Attempts, BatchRecords, BatchRequest
from judgekit.judges.cache import CachedJudge
from judgekit.judges.config import JudgeConfig
from judgekit.judges.cost import Meter, Size, at_most, priced
from judgekit.judges.probe import probes
from judgekit.judges.protocol import Failure, Identity, Judge, Reply, Request
from judgekit.judges.served.bodies import size_of
from judgekit.judges.wrapper import Wrapper
from judgekit.store.sqlite import Store
from judgekit.values import Usage

MOST_REQUESTS = 50_000
MOST_BYTES = 190_000_000  # the limit is 200 MB
MOST_TRIES = 3

_CHANGED_TRY = 0.25  # a server names one refused parameter at a time, and may have several
_PENDING = Failure(reason="pending", message="Its request is waiting for a batch's replies.")


def at_half_price(config: JudgeConfig) -> JudgeConfig:
    prices = config.model_dump(include={"input_price", "output_price"}, exclude_none=True)
    return config.replace(**{name: price / 2 for name, price in prices.items()})


class _Recorder(Wrapper):
    """Notes each request that the store lacks. With `live`, probes are sent at once, unbatched."""

    def __init__(
        self, inner: Judge, identity: Identity, records: BatchRecords, *, live: bool
    ) -> None:
        super().__init__(inner)
        self._identity, self._records, self._live = identity, records, live
        self.awaited = records.emptied()

    async def ask(self, requests: Sequence[Request]) -> Sequence[Reply | Failure]:
        if self._live and all(request.messages in probes().numbers for request in requests):
            return await self.inner.ask(requests)
        return [self._record(request) for request in requests]

    def _record(self, request: Request) -> Failure:
        key = request.key(self._identity)
        batch, attempts = self._records.look_up(key)
        if batch is not None:
            self.awaited.add(batch)
        elif attempts.failure:
            return attempts.failure
        else:
            self._records.want(key, request)
        return _PENDING


class BatchedJudge(CachedJudge):
    def __init__(
        self,
        inner: Judge,
        identity: Identity,
        store: Store,
        records: BatchRecords,
        lines: Lines,
        meter: Meter,
        *,
        live: bool,
    ) -> None:
        recorder = _Recorder(inner, identity, records, live=live)
        super().__init__(recorder, identity, store)
        self.identity, self.records, self.lines = identity, records, lines
        self._meter, self._prices = meter, at_half_price(lines.config)
        self.awaited = recorder.awaited
        """The batches that hold requests of this run."""
        self.rehearsing = True
        self.continues = False
        """A later run takes this one up, so the costs stay on record for its limit and results."""
        self.used = self.received = 0
        """How many replies this pass has used, and how many have come in since."""

    async def ask(self, requests: Sequence[Request]) -> Sequence[Reply | Failure]:
        answers = await super().ask(requests)
        self.used += sum(isinstance(answer, Reply) for answer in answers)
        if not (self.rehearsing or self.continues):
            return list(map(self._with_cost, requests, answers))
        if self._meter.max_cost is not None:
            for key in (request.key(self.identity) for request in requests):
                self._meter.carry(key, self.records.look_up(key)[1].usage)
        return answers

    def _with_cost(self, request: Request, answer: Reply | Failure) -> Reply | Failure:
        """The first result to use a reply shows what it cost, as with an ordinary call."""
        batch, attempts = self.records.look_up(key := request.key(self.identity))
        if batch is not None or attempts.usage is None:
            return answer
        if isinstance(answer, Reply):
            self.records.forget(key)
        else:
            self.records.settle(key, attempts.replace(usage=None))
        return answer.replace(usage=attempts.usage)

    def unsent(self) -> Iterator[BatchRequest]:
        """What this run lacks, less what another process has sent since."""
        adopted = self.records.learned().adjusted
        for key, request in self.records.wanted():
            batch, attempts = self.records.look_up(key)
            if batch is not None:
                self.awaited.add(batch)
            elif not (attempts.failure or self._replies.reply(key)):
                yield BatchRequest(
                    key, request, attempts.replace(adjusted=adopted | attempts.adjusted)
                )

    async def pack(self, budget: float) -> list[int]:
        """Put unsent requests into new batches, as far as the queue and their worst cost allow."""
        room = self.records.learned().queue_tokens
        if room is not None and self.awaited:
            return []
        batches: list[int] = []
        count = size = tokens = 0
        for entry in self.unsent():
            sent = self._size(entry)
            cost = at_most(sent.most_input_tokens, sent.output_tokens, self._prices)
            budget -= cost
            tokens += 0 if room is None else sent.input_tokens  # Counting is slow.
            if budget < 0 or (batches and room is not None and tokens > room):
                break
            length = len(self._line(entry))
            if not batches or count == MOST_REQUESTS or size + length > MOST_BYTES:
                batches.append(self.records.new_batch())
                count = size = 0
            self.records.add(batches[-1], entry, cost)
            count, size = count + 1, size + length
            await asyncio.sleep(0)
        self.awaited.update(batches)
        return batches

    def request_lines(self, number: int) -> Iterator[str]:
        return map(self._line, self.records.entries(number))

    async def take_in(self, number: int, replies: Iterable[bytes]) -> tuple[int, int]:
        """Read a batch's replies. Counts the new lines, and the unreadable ones."""
        new = unreadable = 0
        for text in filter(bytes.strip, replies):
            if (line := read_line(text)) is None:
                unreadable += 1
            elif entry := self.records.entry(number, line.key):
                self._settle(entry, self.lines.read(line, entry.request, entry.attempts.adjusted))
                new += 1
            await asyncio.sleep(0)
        return new, unreadable

    def close_batch(self, number: int, why: str | None = None) -> None:
        """With `why`, the requests that are left in it have each used up a try."""
        if why is not None:
            for entry in self.records.entries(number):
                self._settle(entry, Again(why, {}, Usage()))
        self.records.close(number)
        self.awaited.discard(number)

    def _settle(self, entry: BatchRequest, outcome: Reply | Failure | Again) -> None:
        past, usage = entry.attempts, outcome.usage
        answered = isinstance(outcome, Reply) and outcome.refusal is None
        if answered and not usage.input_tokens and self._prices.is_priced:
            usage = self._size(entry).usage()  # A server that reports none is not free.
        usage = priced(usage.replace(requests=outcome.usage.requests), self._prices)
        self._meter.carry(entry.key, past.usage)
        self._meter.spent += usage
        attempts = Attempts(usage=usage + (past.usage or Usage()))
        if isinstance(outcome, Reply):
            self._keep(entry.key, entry.request, outcome.replace(usage=usage))
            self._commit()
            self.received += 1
            if outcome.adjustments:
                self.records.learn(adjusted=self.records.learned().adjusted | outcome.adjustments)
        elif isinstance(outcome, Failure):
            attempts = attempts.replace(failure=outcome.replace(usage=Usage()))
        elif (tries := past.tries + (_CHANGED_TRY if outcome.changes else 1)) < MOST_TRIES:
            attempts = attempts.replace(tries=tries, adjusted={**past.adjusted, **outcome.changes})
        else:
            failure = Failure(reason="request_failed", message=outcome.message)
            attempts = attempts.replace(failure=failure)
        self.records.settle(entry.key, attempts)

    def _size(self, entry: BatchRequest) -> Size:
        return size_of(self.lines.body(entry.request, entry.attempts.adjusted))

    def _line(self, entry: BatchRequest) -> str:
        return self.lines.write(entry.key, entry.request, entry.attempts.adjusted)
