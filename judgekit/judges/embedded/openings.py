"""The attention states of what a rubric puts before every row, kept between processes."""

import logging
from importlib.metadata import version

import torch

from judgekit.judges.embedded.chat import Chat
from judgekit.judges.embedded.disk_cache import DiskCache, Tensors
from judgekit.judges.embedded.readers import PackedReader, Query, Variant
from judgekit.judges.embedded.tree import common_length
from judgekit.judges.protocol import Request
from judgekit.messages import Message, Quoting

log = logging.getLogger("judgekit")

_WHAT = "a rubric's opening"

FEWEST_TOKENS = 64
MOST_OPENINGS = 6
"""In one process. Instructions that quote each row's persona would otherwise fill the disk."""


class Openings:
    def __init__(self, reader: PackedReader, chat: Chat, cache: DiskCache) -> None:
        self._reader, self._chat, self._cache = reader, chat, cache
        self._met: set[tuple[Variant, tuple[Message, ...]]] = set()

    def recall(self, request: Request, query: Query, *, keep: bool) -> None:
        """Give the reader the states of the turns before the last, if this is a closed question.

        Any other request's earlier turns may be a user's conversation, which is not written down.
        Without `keep` nothing is, though what an earlier run kept is used.
        """
        turns, variant = request.messages[:-1], query.variant
        is_closed = request.max_tokens <= 2 and (request.top_logprobs or request.hidden_layers)
        if not is_closed or any(isinstance(turn, Quoting) for turn in turns):
            return
        if len(self._met) >= MOST_OPENINGS or (variant, turns) in self._met:
            return
        # Whatever the last turn starts with, the prompts are the same up to there.
        one, other = (self._chat.encode([*turns, Message(role="user", content=c)]) for c in "01")
        length = min(common_length(one, other), common_length(one, query.tokens[: -query.last]))
        if length < FEWEST_TOKENS:
            return
        opening = Query(variant, one[:length])

        def read() -> Tensors:
            log.info("Reading the rubric's instructions and examples")
            return {"opening": {"states": self._reader.states_alone(opening)}}

        adapter = variant.adapter and (variant.adapter.fingerprint, version("peft"))
        key = adapter, variant.depth, opening.tokens
        with torch.inference_mode():
            if keep:
                found = self._cache.get(_WHAT, key, read, personal=True)
            else:
                found = self._cache.find(_WHAT, key) or read()
            self._reader.adopt(opening, found["opening"]["states"])
        self._met.add((variant, turns))
