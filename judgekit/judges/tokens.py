"""Places among a reply's tokens, and estimates of how many tokens a text has."""

import functools
import logging
import math
import re
import threading
from collections.abc import Callable, Sequence
from itertools import accumulate

from judgekit.judges.protocol import Token

log = logging.getLogger(__name__)

_PATIENCE_SECONDS = 3
_CHUNK = 10_000  # tiktoken's time and stack grow faster than the length of one unbroken run

# Roughly what a tokenizer keeps whole: part of a word, a few digits or marks, a run of spaces.
_PIECE = re.compile(r" ?[A-Za-z]{1,8}|\d{1,3}| ?[!-/:-@\[-`{-~]{1,2}|\s{1,16}")
_BYTES_PER_OTHER_TOKEN = 4


def text_of(tokens: Sequence[Token]) -> str:
    """What they spell, which may have thinking that the reply's text has not."""
    return "".join(token.text for token in tokens)


def place_of(tokens: Sequence[Token], offset: int) -> int | None:
    """Which token holds this character of `text_of`."""
    ends = accumulate(len(token.text) for token in tokens)
    return next((place for place, end in enumerate(ends) if end > offset), None)


def tokens_from(tokens: tuple[Token, ...], offset: int) -> tuple[Token, ...]:
    place = place_of(tokens, offset)
    return () if place is None else tokens[place:]


def estimate_tokens(text: str) -> int:
    """Count with tiktoken, or from the characters where its tables cannot be had."""
    count = _counter()
    return sum(count(text[start : start + _CHUNK]) for start in range(0, len(text), _CHUNK))


def count_by_characters(text: str) -> int:
    """An estimate that needs no tables, and so is the same on every machine."""
    other, pieces = _PIECE.subn("", text)
    return pieces + math.ceil(len(other.encode(errors="replace")) / _BYTES_PER_OTHER_TOKEN)


@functools.cache
def _counter() -> Callable[[str], int]:
    # tiktoken downloads its tables with no time-out, so the wait is on a thread that can be left.
    loaded: list[Callable[[str], int]] = []
    loader = threading.Thread(target=_load, args=(loaded,), daemon=True)
    loader.start()
    loader.join(_PATIENCE_SECONDS)
    return loaded[0] if loaded else count_by_characters


def _load(into: list[Callable[[str], int]]) -> None:
    try:
        import tiktoken

        encoding = tiktoken.get_encoding("o200k_base")
    except Exception as error:
        log.debug("tiktoken's tables are not available: %s", type(error).__name__)
    else:
        into.append(lambda text: len(encoding.encode_ordinary(text)))
