"""One chat request, from its first attempt to a reply or a failure."""

import logging
from collections.abc import Collection
from dataclasses import replace
from functools import partial

from judgekit.judges.config import JudgeConfig
from judgekit.judges.probe import probes
from judgekit.judges.protocol import Failure, Reply, Request
from judgekit.judges.served import dialect
from judgekit.judges.served.bodies import Adjustments, Body, chat_body
from judgekit.judges.served.client import Client
from judgekit.judges.served.endpoint import Endpoint
from judgekit.judges.served.metadata import Metadata
from judgekit.judges.served.negotiation import Exchange, Negotiation
from judgekit.judges.served.problems import Kind, Problem
from judgekit.judges.served.replies import Completion
from judgekit.judges.served.truncation import OllamaContext, Prompt
from judgekit.values import Usage

log = logging.getLogger(__name__)

_MOST_CHANGES = 16
_TEST_TOKENS = 16  # enough output for thinking to show
_LEAST_OVERFLOW = 1.2  # so that a few cuts are enough even where our own count is far too low
_PATH = "chat/completions"


class ChatApi:
    def __init__(
        self, endpoint: Endpoint, config: JudgeConfig, server: Metadata, negotiation: Negotiation
    ) -> None:
        self.client = Client(endpoint, config)
        self._endpoint = endpoint
        self._config = config
        self._server = server
        self._negotiation = negotiation
        self._ollama = OllamaContext(endpoint) if server.software == "ollama" else None

    async def answer(self, request: Request) -> Reply | Failure:
        async with self._negotiation.admit(request) as trying:
            exchange = Exchange(request, trying)
            outcome = await self._check_size(exchange) or await self._negotiate(exchange)
        if isinstance(outcome, Completion):
            return outcome.as_reply(self._endpoint, exchange.adjusted, exchange.usage)
        await self.client.give_up(outcome, lambda: self._ask_tiny(exchange))
        return _with_overflow(outcome, exchange).as_answer(exchange.usage)

    async def _negotiate(self, exchange: Exchange) -> Completion | Problem:
        """Find a form of the request that works, and adopt it for those that follow."""
        outcome = await self._adjust(exchange)
        if isinstance(outcome, Completion):
            if "logprobs" in exchange.trying:
                outcome = await self._without_reasoning(exchange, outcome)
            if exchange.request.tools and exchange.trying.get("reasoning_effort") == "none":
                log.warning("%s is asked with its reasoning turned off.", self._config.model)
            self._negotiation.adopt(exchange.trying)
            self._negotiation.takes_logprobs |= "logprobs" in exchange.body
        return outcome

    async def _adjust(
        self, exchange: Exchange, fixed: Collection[str] = ()
    ) -> Completion | Problem:
        """Send the request, changing what the server objects to until nothing is left to change."""
        made: list[Adjustments] = []
        for _ in range(_MOST_CHANGES):
            outcome = await self.client.send(
                _PATH, lambda: self._body(exchange), exchange.read, lambda: self._ping(exchange)
            )
            if isinstance(outcome, Completion):
                outcome = await self._check_whole(exchange, outcome) or outcome
            if isinstance(outcome, Completion) and await self._was_thinking(exchange, outcome):
                continue
            changes = self._changes(exchange, outcome)
            is_old = changes.items() <= exchange.adjusted.items() or changes in made
            if is_old or changes.keys() & fixed:
                break
            made.append(changes)
            exchange.trying.update(changes)
        return outcome

    async def _without_reasoning(self, exchange: Exchange, plain: Completion) -> Completion:
        """A reply with the logprobs that `plain` lacks, if turning reasoning off gives one."""
        changes = dialect.for_logprobs(exchange.adjusted, reasons=plain.thought)
        if changes is None or "reasoning_effort" in (self._config.extra_body or {}):
            return plain
        trial = Exchange(exchange.request, dict(changes))
        outcome = await self._adjust(trial, fixed=("logprobs", "reasoning_effort"))
        exchange.usage += trial.usage
        if not (isinstance(outcome, Completion) and outcome.tokens):
            return plain
        exchange.trying, exchange.adjusted, exchange.body = trial.trying, trial.adjusted, trial.body
        return outcome

    def _model(self, request: Request) -> Body:
        return self._server.choose(self._endpoint.model, request.adapter or self._config.adapter)

    def _body(self, exchange: Exchange) -> Body:
        body = exchange.attempt(self._negotiation.adopted)
        return self._model(exchange.request) | body | (self._config.extra_body or {})

    @property
    def _context(self) -> int | None:
        loaded = self._ollama.size if self._ollama else None
        return loaded or self._server.context_tokens or self._config.context_tokens

    def _changes(self, exchange: Exchange, outcome: Completion | Problem) -> Adjustments:
        if isinstance(outcome, Problem):
            named = dialect.after_problem(outcome, exchange.body, exchange.adjusted, self._context)
            return named or self._guess(exchange, outcome)
        # A server may hide that the model thinks. The only sign is then an empty first reply.
        roomy = exchange.request.max_tokens >= _TEST_TOKENS
        empty_first = roomy and not (self._negotiation.answered or outcome.text)
        needs_room = outcome.cut_off and (outcome.thought or empty_first)
        return dialect.after_thinking(exchange.adjusted, self._context) if needs_room else {}

    def _guess(self, exchange: Exchange, problem: Problem) -> Adjustments:
        """A 403 that names nothing may be about logprobs, unless they have been allowed before."""
        suspect = "logprobs" in exchange.body and not self._negotiation.takes_logprobs
        return {"logprobs": None} if suspect and problem.kind is Kind.DENIED else {}

    async def _was_thinking(self, exchange: Exchange, reply: Completion) -> bool:
        """Whether a short, empty reply was the start of a thought, and so should be asked again.

        It could also be half a character. A longer test request tells the two apart.
        """
        blank = reply.cut_off and not (reply.text or reply.thought)
        if not blank or exchange.request.max_tokens >= _TEST_TOKENS:
            return False
        if not self._negotiation.checked_for_thinking:
            await self._ask_tiny(exchange)
            self._negotiation.checked_for_thinking = True
        return not self._negotiation.adopted.keys() <= exchange.adjusted.keys()

    async def _check_size(self, exchange: Exchange) -> Problem | None:
        if self._ollama is None:
            return None
        prompt = Prompt(chat_body(exchange.request, self._negotiation.adopted)["messages"])
        return await self._ollama.before(prompt, partial(self._refuses, exchange, prompt))

    async def _check_whole(self, exchange: Exchange, reply: Completion) -> Problem | None:
        if self._endpoint.hosted or self._server.software == "llama-server":
            return None  # these refuse a long prompt openly
        prompt, read = Prompt(exchange.body["messages"]), reply.usage.input_tokens
        if self._ollama is not None:
            refuses = partial(self._refuses, exchange, prompt)
            if found := await self._ollama.after(prompt, reply.usage, refuses):
                return found
        if prompt.was_cut(read, self._context, answered=bool(reply.text or reply.tokens)):
            return prompt.too_long(self._context or read)
        drops_messages = self._endpoint.ollama or reply.from_ollama
        if drops_messages and prompt.lost_messages(read, self._context):
            # A proxy or a stand-in may report one made-up count for every prompt.
            tiny = await self._ask_tiny(exchange)
            if tiny is None or tiny.usage.input_tokens != read:
                return prompt.too_long(self._context)
        return None

    async def _refuses(self, exchange: Exchange, prompt: Prompt) -> bool:
        """Whether Ollama finds the prompt too long when it is forbidden to shorten it."""
        if exchange.fits is None:
            turns = [{"role": turn["role"], "content": turn["content"]} for turn in prompt.turns]
            body = {"messages": turns, "truncate": False, "stream": False}
            sent = self._model(exchange.request) | body | {"options": {"num_predict": 1}}
            outcome = await self.client.send("/api/chat", lambda: sent, bytes)
            exchange.usage += Usage(requests=1)
            exchange.fits = not (isinstance(outcome, Problem) and outcome.kind is Kind.TOO_LONG)
        return not exchange.fits

    async def _ask_tiny(self, on_behalf_of: Exchange) -> Completion | None:
        outcome = await self._negotiate(tiny := _tiny())
        on_behalf_of.usage += tiny.usage
        return outcome if isinstance(outcome, Completion) else None

    async def _ping(self, on_behalf_of: Exchange) -> None:
        """One attempt only, since even an error shows that the server does not hang."""
        tiny = _tiny()
        await self.client.attempt(_PATH, self._body(tiny), tiny.read)
        on_behalf_of.usage += tiny.usage


def _tiny() -> Exchange:
    """A request that any working server can answer."""
    return Exchange(Request(messages=probes().numbers[0], max_tokens=_TEST_TOKENS))


def _with_overflow(problem: Problem, exchange: Exchange) -> Problem:
    """Where the server gave its limit but not the prompt's size, estimate how much must go."""
    if problem.overflow or not problem.context_tokens:
        return problem
    # Guess low: cutting too little costs a free refusal, while cutting too much loses history.
    needed = 0.75 * Prompt(exchange.body["messages"]).likely_tokens + exchange.request.max_tokens
    return replace(problem, overflow=max(needed / problem.context_tokens, _LEAST_OVERFLOW))
