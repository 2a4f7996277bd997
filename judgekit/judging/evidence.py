"""Checks that quoted evidence is in the response, and cuts a response into quotable passages."""

import math
import re
from collections.abc import Iterator
from typing import Any

from rapidfuzz import fuzz

from judgekit.samples.sentences import sentence_spans, split_sentences

MOST_PASSAGES = 6
"""Each costs one question for each broken rule or failing dimension."""
_SHORTEST_STATEMENT = 12  # characters

_NOTHING_TO_QUOTE = re.compile(r"\W*(?:(?:missing|absent)\b.*|none|n/a)\W*|\s*", re.I | re.S)
_QUOTED = re.compile(r'"([^"]+)"|\u201c([^\u201d]+)\u201d|(?<!\w)\'(.+?)\'(?!\w)')
_ELLIPSIS = re.compile(r"\[?(?:\.{3}|\N{HORIZONTAL ELLIPSIS})\]?")


def is_grounded(evidence: str, response: str) -> bool:
    """It quotes or closely paraphrases the response, or says that something is missing from it."""
    if _NOTHING_TO_QUOTE.fullmatch(evidence) or _appears(evidence, response):
        return True
    quotes = ["".join(groups) for groups in _QUOTED.findall(evidence)]
    return bool(quotes) and all(_appears(quote, response) for quote in quotes)


def _appears(quote: str, response: str) -> bool:
    text = _folded(response)
    parts = [_folded(part) for part in _ELLIPSIS.split(quote) if part.strip()] or [quote]
    return all(_is_quoted(part, text) or _is_paraphrased(part, response) for part in parts)


def _is_quoted(part: str, text: str) -> bool:
    # partial_ratio looks for the shorter in the longer, whichever that is.
    similarity = fuzz.partial_ratio if len(part) <= len(text) else fuzz.ratio
    return part in text or similarity(part, text, score_cutoff=85) > 0


def _is_paraphrased(part: str, response: str) -> bool:
    words = _stems(part)
    return len(words) >= 3 and any(
        len(words & _stems(sentence)) >= 0.7 * len(words) for sentence in split_sentences(response)
    )


def _folded(text: str) -> str:
    return " ".join(text.casefold().replace("\u2019", "'").split())


def _stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"\w{4,}", text.casefold())}


def quotes_at(value: Any, path: str) -> Iterator[str]:
    """The strings at a dotted path of a card. Lists and tables of dimensions are entered."""
    key, _, rest = path.partition(".")
    if isinstance(value, str) and not path:
        yield value
    elif isinstance(value, dict) and key in value:
        yield from quotes_at(value[key], rest)
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from quotes_at(child, path)


def passages(response: str) -> list[str]:
    """The response's sentences, with neighbours joined where there are too many.

    A fragment such as "Done!" proves nothing alone, and joins the next.
    """
    spans: list[tuple[int, int]] = []
    for start, end in sentence_spans(response):
        is_open = bool(spans) and spans[-1][1] - spans[-1][0] < _SHORTEST_STATEMENT
        spans.append((spans.pop()[0] if is_open else start, end))
    return [response[start:end] for start, end in _joined(spans, MOST_PASSAGES)]


def _joined(spans: list[tuple[int, int]], most: int) -> list[tuple[int, int]]:
    size = max(1, math.ceil(len(spans) / most))
    runs = (spans[start : start + size] for start in range(0, len(spans), size))
    return [(run[0][0], run[-1][1]) for run in runs]


def closest(candidates: list[str], text: str) -> str:
    """The first of the passages that share the most words with a text."""
    words = _stems(text)
    return max(candidates, key=lambda passage: len(words & _stems(passage)), default="")
