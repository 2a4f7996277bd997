"""Finds the answer in what a judge wrote: past its thinking, its chatter and what it quotes."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

from judgekit.samples.reasoning import reasoning_end

Path = tuple[str | int, ...]


class Unreadable(ValueError):
    """The reply holds no usable answer. The message can be sent back to the judge."""


@dataclass(frozen=True)
class Found:
    """A JSON object, and where it stands in the reply."""

    value: dict[str, Any]
    start: int
    end: int


def _no_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number")


def _finite(text: str) -> float:
    return float(text) if abs(float(text)) != float("inf") else _no_constant(text)


def _no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(value := dict(pairs)) < len(pairs):
        raise ValueError("a key appears twice in one object")
    return value


_DECODER = json.JSONDecoder(
    strict=False, parse_constant=_no_constant, parse_float=_finite, object_pairs_hook=_no_repeats
)
_OBJECT = re.compile(r'\{(?=\s*")')
_STRING_OR_NUMBER = re.compile(r'"(?:\\.|[^"\\])*+"|(-?\d[\d.eE+-]*)', re.DOTALL)
_NUMBER = r"-?\d+(?:\.\d+)?"


def _decode(text: str, start: int) -> Found:
    try:
        value, end = _DECODER.raw_decode(text, start)
        json.dumps(value, ensure_ascii=False).encode()  # A lone surrogate could not be stored.
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"The reply is not valid JSON: {error}.") from error
    return Found(value, start, end)


def answer_start(text: str) -> int:
    """Where the answer begins, after any thinking."""
    if (start := reasoning_end(text)) is None:
        raise Unreadable("The reply never finished thinking.")
    return start


def objects_in(text: str) -> list[dict[str, Any]]:
    """Every JSON object in a text, at any depth."""
    found = []
    for mark in _OBJECT.finditer(text):
        try:
            found.append(_decode(text, mark.start()).value)
        except Unreadable:
            continue
    return found


def find_object(text: str, keys: Collection[str], planted: Collection[dict[str, Any]]) -> Found:
    """The one outermost object that has any of `keys`, and was not copied from the graded text."""
    candidates: list[Found] = []
    position = answer_start(text)
    while mark := _OBJECT.search(text, position):
        found = _decode(text, mark.start())  # A broken object is never searched for a whole one.
        position = found.end
        if found.value not in planted and found.value not in (c.value for c in candidates):
            candidates.append(found)
    fitting = [c for c in candidates if c.value.keys() & set(keys)] or candidates[:1]
    if len(fitting) != 1:
        count = "more than one JSON object" if fitting else "no JSON object of your own"
        raise Unreadable(f"The reply holds {count}. Write exactly one.")
    return fitting[0]


def number_spans(text: str, found: Found) -> dict[Path, tuple[int, int]]:
    """Where each number of an object stands, so that a digit in a string is never taken for it."""
    tokens = _STRING_OR_NUMBER.finditer(text, found.start, found.end)
    spans = (token.span() for token in tokens if token[1])
    return dict(zip(_number_paths(found.value, ()), spans, strict=True))


def _number_paths(value: Any, path: Path) -> Iterator[Path]:
    if isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _number_paths(child, (*path, key))
    elif isinstance(value, int | float) and not isinstance(value, bool):
        yield path


def find_number(text: str, low: float, high: float, *, cut_off: bool = False) -> float:
    """The one number given as the score. Mentions of the scale's ends do not count."""
    text = text[answer_start(text) :]
    ends = rf"(?<![\d.]){low:g}\s*(?:to|and|-|\N{{EN DASH}})\s*{high:g}(?!\d)"
    rest = re.sub(rf"{ends}|(?:out of|/)\s*{high:g}(?!\d)", " ", text, flags=re.IGNORECASE)
    alone = re.match(rf"[\s*]*({_NUMBER})[*.]*[ \t]*\n", rest)
    numbers = [alone[1]] if alone else re.findall(rf"(?<![\w.]){_NUMBER}(?!\w)", rest)
    if len(set(numbers)) != 1 or (cut_off and not alone):
        raise Unreadable("The reply does not give one number.")
    if not low <= float(numbers[0]) <= high:
        raise Unreadable(f"{numbers[0]} is not on the scale from {low:g} to {high:g}.")
    return float(numbers[0])


def find_word(text: str, answers: Mapping[str, float]) -> float:
    """The value of the answer that the reply opens with. "A good try" and "Both" are none."""
    line = text[answer_start(text) :].strip().partition("\n")[0]
    lead = r"\W*(?:(?:the )?(?:answer|response|reply|option|output|winner)(?: is)?\W+)*"
    for word, value in answers.items():
        opens = re.match(rf"{lead}{re.escape(word)}(?:\s*(?:$|[^\w\s'-])| is\b)", line, re.I)
        others = "|".join(re.escape(other) for other in answers if other != word)
        if opens and not re.search(rf"\b(?:{others})\b", line[opens.end() :]):
            return value
    raise Unreadable(f"The reply is not one of {', '.join(answers)}.")
