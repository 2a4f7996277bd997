"""Fills a rubric's inputs from the caller's variables, the row and the defaults."""

import logging
import re
from collections.abc import Collection, Mapping
from functools import cache
from typing import Any

from pydantic import FiniteFloat, TypeAdapter, ValidationError

from judgekit.errors import InputError
from judgekit.messages import Message
from judgekit.rubric.criteria import parse_criteria, split_label
from judgekit.rubric.spec import Input
from judgekit.samples.fields import is_blank
from judgekit.samples.literals import decoded
from judgekit.samples.model import Sample
from judgekit.samples.persona import own_rules, parse_persona, with_rules
from judgekit.values import near_miss

log = logging.getLogger(__name__)

ALWAYS_THERE = ("prompt", "history", "response", "response_a", "response_b")
HELD_BY_SAMPLE = ("persona", "context")

_TYPES: dict[str, Any] = {
    "number": int | FiniteFloat,
    "boolean": bool,
    "list": list[str],
    "object": dict[str, Any],
}
_TYPE_OF_DEFAULT = {bool: "boolean", int: "number", float: "number", list: "list", dict: "object"}
_BULLET = re.compile(r"^\s*(?:[-*\N{BULLET}]|\d+[.)])\s+(?:\[[ xX]\]\s+)?")
_HEADING = re.compile(r"#{1,6}\s")
_FENCE_OR_RULE = re.compile(r"```\w*|[-*_=]{3,}")
_OPENS_LITERAL = re.compile(r"[\[{]\s*[\"'{\u201c]")
_COMMA = re.compile(r"(?<!\d),|,(?!\d{3}\b)")
_SENTENCE = re.compile(r"\A(?:if|when|unless)\s|[.!?][\"')]?\Z", re.IGNORECASE)
_MOST_WORDS_IN_A_NAME = 3


def override(sample: Sample, variables: Mapping[str, Any]) -> Sample:
    """The sample with those variables applied that stand for its own fields."""
    changes = {name: str(variables[name]) for name in ("context", "response") if name in variables}
    if changes:
        sample = sample.replace(**changes)
    if "persona" in variables:
        persona = with_rules(parse_persona(variables["persona"]), own_rules(sample.never))
        sample = sample.replace(persona=persona.text, never=persona.never or None)
    if "prompt" in variables:
        ends_with_user = bool(sample.messages) and sample.messages[-1].role == "user"
        earlier = sample.messages[:-1] if ends_with_user else sample.messages
        prompt = Message(role="user", content=str(variables["prompt"]))
        sample = sample.replace(messages=(*earlier, prompt))
    return sample


def fill(
    inputs: Mapping[str, Input], sample: Sample, variables: Mapping[str, Any]
) -> dict[str, Any]:
    """A value for every input: the caller's, else the row's, else the default."""
    values = {}
    for name, declared in inputs.items():
        if name in HELD_BY_SAMPLE:
            value = getattr(sample, name)
        else:
            in_row = map(sample.extra.get, (name, *declared.aliases))
            given = [v for v in (variables.get(name), *in_row) if not is_blank(v)]
            value = variables.get(name, next(iter(given), None))
            if declared.type == "criteria":  # The caller's and the row's both hold.
                value = [item for each in given for item in convert(name, declared, each)] or None
        if not is_blank(value) and (value != [] or not declared.required or declared.type):
            values[name] = convert(name, declared, value)
        elif declared.required:
            raise InputError(_missing(name, sample.extra))
        else:
            values[name] = declared.default
    return values


def convert(name: str, declared: Input, value: Any) -> Any:
    """A value as its input's type, since command lines and spreadsheets give only text."""
    kind = declared.type or _TYPE_OF_DEFAULT.get(type(declared.default), "text")
    if kind == "criteria":
        return _as_criteria(name, value)
    if kind == "list" and isinstance(value, str):
        value = as_list(name, value)
    if kind == "object":
        value = decoded(value)
    if kind != "text":
        try:
            value = _adapter(kind).validate_python(value)
        except ValidationError as error:
            raise InputError(f"`{name}` must be a {kind}, not {value!r}.") from error
    if kind == "number" and declared.min is not None and value < declared.min:
        raise InputError(f"`{name}` must be at least {declared.min:g}, not {value}.")
    if kind == "number" and declared.max is not None and value > declared.max:
        raise InputError(f"`{name}` must be at most {declared.max:g}, not {value}.")
    if declared.choices:
        choices = {choice.casefold(): choice for choice in declared.choices}
        if (chosen := str(value).strip().casefold()) not in choices:
            raise InputError(f"`{name}` must be {' or '.join(declared.choices)}, not {value!r}.")
        return choices[chosen]
    return value


def _as_criteria(name: str, value: Any) -> list[Any]:
    items = [split_label(item)[0] for item in listed_criteria(name, value)]
    parse_criteria(name, items)
    return items


def listed_criteria(name: str, value: Any) -> list[Any]:
    """A sentence is never cut at its commas."""
    if isinstance(value, str):
        value = decoded(value.strip())
    if isinstance(value, str) and _OPENS_LITERAL.match(value):
        raise _not_a_list(name, value)
    if isinstance(value, str) and all(map(_is_item, value.splitlines())):
        value = _without_headings(name, _lines(value))
    elif isinstance(value, str) and "\n" in value:
        _say_how_read(name, is_sentence=True)
    items = list(value) if isinstance(value, list | tuple) else [value]
    return [item for item in items if not is_blank(item)]


def _is_item(line: str) -> bool:
    """Else the lines are one criterion that was wrapped, or that has a list of its own."""
    return not line[:1].islower() and not line.rstrip().endswith(":")


def _without_headings(name: str, lines: list[str]) -> list[str]:
    items = [line for line in lines if not _HEADING.match(line)] or lines
    if items != lines:
        _say_headings_left_out(name)
    return items


def as_list(name: str, text: str) -> Any:
    """A JSON list, an item on each line, names between commas, or one sentence."""
    if (text := text.strip()).startswith(("[", "{")):
        if not isinstance(items := decoded(text), list):
            raise _not_a_list(name, text)
        return items
    if "\n" in text or _BULLET.match(text):
        return _lines(text)
    items = list(filter(None, map(str.strip, _COMMA.split(text))))
    longest = max((len(item.split()) for item in items), default=0)
    if len(items) < 2 or longest < 2 or ", " not in text:
        return items
    only_first_capital = text[0].isupper() and not all(item[0].isupper() for item in items)
    is_sentence = bool(
        longest > _MOST_WORDS_IN_A_NAME or only_first_capital or _SENTENCE.search(text)
    )
    _say_how_read(name, is_sentence=is_sentence)
    return [text] if is_sentence else items


def _lines(text: str) -> list[str]:
    """An item on each line, though a line that is indented under a bullet goes on with it."""
    items: list[str] = []
    bullet_at = None
    for line in text.splitlines():
        if not line.strip() or _FENCE_OR_RULE.fullmatch(line.strip()):
            continue
        indent, is_bullet = len(line) - len(line.lstrip()), _BULLET.match(line)
        if not is_bullet and bullet_at is not None and indent > bullet_at:
            items[-1] += f" {line.strip()}"
        else:
            items.append(_BULLET.sub("", line))
            bullet_at = indent if is_bullet else None
    return list(filter(None, (item.strip(" \t,") for item in items)))


def _not_a_list(name: str, text: str) -> InputError:
    return InputError(f'`{name}` must be a list such as ["a", "b"], not {text[:80]!r}.')


@cache
def _say_how_read(name: str, *, is_sentence: bool) -> None:
    how = "reads as one sentence, and is kept whole" if is_sentence else "is cut at its commas"
    log.warning('`%s` %s. To choose, write a JSON list such as ["a, b", "c"].', name, how)


@cache
def _say_headings_left_out(name: str) -> None:
    log.warning("The Markdown headings in `%s` are left out, so each item must stand alone.", name)


@cache
def _adapter(kind: str) -> TypeAdapter[Any]:
    return TypeAdapter(_TYPES[kind])


def _missing(name: str, fields: Collection[str]) -> str:
    if name in fields:
        advice = "It is empty in this row."
    elif meant := near_miss(name, fields):
        advice = f"The row has `{meant}`: rename it, or pass --map {name}={meant}."
    else:
        advice = (
            f"Add it to the row, or pass --var {name}=VALUE or --var {name}=@FILE "
            f'(in Python, variables={{"{name}": ...}}).'
        )
    return f"The rubric needs `{name}`. {advice}"
