"""Catches a prompt that the server shortened without saying so.

Ollama drops the oldest messages until a prompt fits, cuts what is still too long, and answers 200.
Its own API can be told to refuse instead, which settles any doubt. Elsewhere the only evidence is
the count of prompt tokens, and the gap must be large: tokenizers differ severalfold on some text.
"""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from judgekit.judges.served.bodies import Body
from judgekit.judges.served.endpoint import Endpoint
from judgekit.judges.served.metadata import ollama_context
from judgekit.judges.served.problems import Kind, Problem
from judgekit.judges.tokens import count_by_characters
from judgekit.values import Usage

_SMALLEST_CONTEXT = 2048
_USUAL_CONTEXTS = tuple(_SMALLEST_CONTEXT << doubling for doubling in range(10))
_TEMPLATE_TOKENS = 16  # the most that a chat template adds to one message
_RUN = re.compile(r"(.)\1{3,}", re.S)  # one token can hold dozens of the same character


@dataclass(frozen=True)
class Prompt:
    turns: Sequence[Body]

    @cached_property
    def most_tokens(self) -> int:
        return sum(map(_most_tokens, self.turns))

    @cached_property
    def likely_tokens(self) -> int:
        return sum(count_by_characters(_RUN.sub(r"\1", turn["content"])) for turn in self.turns)

    @property
    def fewest_tokens(self) -> int:
        letters = sum(len("".join(_RUN.sub(r"\1", t["content"]).split())) for t in self.turns)
        return min(self.likely_tokens, letters // 4) // 2

    @property
    def droppable(self) -> list[Body]:
        return [turn for turn in self.turns[:-1] if turn["role"] != "system"]

    def was_cut(self, read: int, context: int | None, *, answered: bool) -> bool:
        """`read` is the server's count of the prompt's tokens."""
        enough = max((1.3 if answered else 0.8) * read, 0.8 * (context or 0))
        return _is_at_limit(read, context) and self.likely_tokens > enough

    def lost_messages(self, read: int, context: int | None) -> bool:
        return (
            bool(self.droppable)
            and self.exceeds(context or _SMALLEST_CONTEXT)
            and Prompt(self.turns[-1:]).fewest_tokens <= read < self.fewest_tokens
            and read > 0
        )

    def exceeds(self, context: int) -> bool:
        return self.most_tokens > context and self.likely_tokens > context  # The first is quick.

    def too_long(self, context: int | None) -> Problem:
        size = f" of {context:,} tokens" if context else ""
        return Problem(
            Kind.TOO_LONG,
            f"The request does not fit the server's context{size}, and would be cut silently. "
            "For Ollama, raise OLLAMA_CONTEXT_LENGTH.",
            overflow=self.likely_tokens / context
            if context and self.likely_tokens > context
            else None,
        )


def _most_tokens(turn: Body) -> int:
    text = turn["content"] + str(turn.get("tool_calls", ""))
    return len(text.encode(errors="replace")) + _TEMPLATE_TOKENS


def _is_at_limit(count: int, context: int | None) -> bool:
    """Whether the count is where a cut leaves it: at the context size, or at half of it."""
    sizes = (context, context // 2) if context else _USUAL_CONTEXTS
    return any(abs(count - size) <= 4 for size in sizes)


class OllamaContext:
    """The exact check, made only for prompts whose size leaves a doubt."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self.size: int | None = None

    async def _learn_size(self) -> None:
        self.size = self.size or await ollama_context(self._endpoint)

    async def before(
        self, prompt: Prompt, refuses: Callable[[], Awaitable[bool]]
    ) -> Problem | None:
        """Ask first if the prompt looks too long: reading a full context can take minutes."""
        if prompt.exceeds(self.size or _SMALLEST_CONTEXT) and await refuses():
            await self._learn_size()
            return prompt.too_long(self.size)
        return None

    async def after(
        self, prompt: Prompt, usage: Usage, refuses: Callable[[], Awaitable[bool]]
    ) -> Problem | None:
        read, most = usage.input_tokens, prompt.most_tokens + usage.output_tokens
        if most < _SMALLEST_CONTEXT // 4:
            return None
        await self._learn_size()
        size = self.size or _SMALLEST_CONTEXT
        if most < size:
            return None
        # To go on writing in a full context, Ollama forgets the start of the prompt.
        shifted = self.size is not None and read + usage.output_tokens > size
        largest = max(map(_most_tokens, prompt.droppable), default=0)
        in_doubt = _is_at_limit(read, self.size) or read + largest > size
        return prompt.too_long(self.size) if shifted or (in_doubt and await refuses()) else None
