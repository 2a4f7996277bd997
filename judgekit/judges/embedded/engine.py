"""Answers requests a step at a time, reading together those that gain by it."""

import logging
import time
from collections.abc import Callable, Sequence
from functools import cached_property

import torch
from jinja2 import TemplateError

from judgekit.errors import InputError
from judgekit.judges.embedded.chat import Chat
from judgekit.judges.embedded.draft import Draft
from judgekit.judges.embedded.grammar import Grammars
from judgekit.judges.embedded.network import Network
from judgekit.judges.embedded.openings import Openings
from judgekit.judges.embedded.plan import Plan
from judgekit.judges.embedded.quiet import quietly
from judgekit.judges.embedded.readers import PASS_TOKENS, PackedReader, Query, choose_reader
from judgekit.judges.embedded.source import Source
from judgekit.judges.embedded.tree import common_length
from judgekit.judges.protocol import Failure, Reply, Request

log = logging.getLogger("judgekit")

_MOST_DRAFTS = 64
_CHEAP_TOKENS = 48
"""A query this near to what is cached goes at once, before that can be evicted."""


class Engine:
    def __init__(self, plan: Plan, checkpoint: Callable[[], None]) -> None:
        began = time.monotonic()
        log.info("Loading %s on %s", plan.model.name, plan.placement)
        self._plan = plan
        with quietly():
            self._chat = Chat(plan.model)
        self._network = Network(plan.model, plan.placement, checkpoint)
        with self._network.rehearsal():
            self.reader = choose_reader(self._network, plan.cache_bytes)
        self._has_room, self._openings = True, None
        # An accelerator reads an opening about as fast as a disk does.
        if isinstance(self.reader, PackedReader) and self._network.device.type == "cpu":
            self._openings = Openings(self.reader, self._chat, self._network.cache)
        log.info("Loaded in %.1f s", time.monotonic() - began)

    @cached_property
    def _grammars(self) -> Grammars:
        return Grammars(self._chat, self._network.model.config.get_text_config().vocab_size)

    def begin(
        self, request: Request, adapter: Source | None, *, keeps_opening: bool
    ) -> Draft | Failure:
        layers = self._network.layers
        if not all(1 <= layer <= layers for layer in request.hidden_layers):
            raise InputError(
                f"{self._plan.model.name} has layers 1 to {layers}, "
                f"but {list(request.hidden_layers)} were asked for."
            )
        if adapter is not None:
            self._network.widen()
            self._network.adapters.load(adapter)
        try:
            prompt = self._chat.encode(request.messages, request.prefill)
            schema = request.json_schema
            constraint = None if schema is None else self._grammars.start(schema, request.prefill)
            draft = Draft(request, prompt, adapter, self._chat, constraint)
        except (TemplateError, ValueError, TypeError) as error:
            return self._failure(error)
        needed, allowed = len(prompt) + request.max_tokens, self._plan.context_tokens
        if allowed is not None and needed > allowed:
            return Failure(
                reason="too_long",
                message=f"The prompt and its reply need {needed:,} tokens, "
                f"but {self._plan.model.name} is limited to {allowed:,}.",
                overflow=needed / allowed,
            )
        if self._openings and draft.query:
            self._openings.recall(request, draft.query, keep=keeps_opening)
        return draft

    def step(self, drafts: Sequence[Draft]) -> dict[Draft, Reply | Failure]:
        """Advance the first draft and whichever suit it. Returns those that are finished."""
        chosen = self._choose(drafts)
        queries = list(chosen.values())
        finished: dict[Draft, Reply | Failure] = {}
        self._network.adapters.use(queries[0].variant.adapter)
        try:
            with torch.inference_mode():
                for draft, reading in zip(chosen, self.reader.read(queries), strict=True):
                    try:
                        draft.advance(reading)
                    except ValueError as error:
                        finished[draft] = self._failure(error)
                    if draft.query is None:
                        finished[draft] = draft.reply(self._plan.model.name)
        finally:
            writing = [d.query for d in drafts if d.started and d.query and d not in finished]
            self._has_room = self.reader.trim(writing)
        return finished

    def _choose(self, drafts: Sequence[Draft]) -> dict[Draft, Query]:
        chosen: dict[Draft, Query] = {}
        previous: Query | None = None
        total = 0
        for draft in drafts:
            query = draft.query
            if query is None or (previous and query.variant != previous.variant):
                continue
            shared = common_length(query.tokens, previous.tokens) if previous else 0
            cost = len(query.tokens) - max(self.reader.known(query), shared)
            fits = self._has_room and total < PASS_TOKENS // 2
            if previous is None or draft.started or cost <= _CHEAP_TOKENS or fits:
                chosen[draft] = previous = query
                total += cost
            if len(chosen) == _MOST_DRAFTS:
                break
        return chosen

    def _failure(self, error: Exception) -> Failure:
        message = f"{self._plan.model.name} cannot answer this request: {error}"
        return Failure(reason="request_failed", message=message)
