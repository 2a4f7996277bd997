"""What a dry run cannot know: how often a request will be needed, when an answer decides that."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from judgekit.rubric.compiling import as_it_stands
from judgekit.rubric.criteria import Criterion
from judgekit.rubric.outline import Statement

_QUESTIONS_A_SENTENCE = 3
"""A generous mean for a prompt. Most sentences become one question, or a trigger and one."""

times_needed = ContextVar("times_needed", default=(1, 1))
"""The fewest and the most real requests that one of a dry run stands for."""


@contextmanager
def needed(fewest: int, most: int) -> Iterator[None]:
    token = times_needed.set((fewest, most))
    try:
        yield
    finally:
        times_needed.reset(token)


def times_for(criteria: Sequence[Criterion]) -> tuple[int, int]:
    """A sentence that is yet to be compiled may turn out to be background, or several rules."""
    guessed = any(c.ask == as_it_stands(Statement(c.text)).ask for c in criteria)
    return (0, _QUESTIONS_A_SENTENCE) if guessed else (1, 1)
