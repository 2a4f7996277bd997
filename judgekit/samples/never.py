"""A persona's prohibitions that code can check, whatever the judge says."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import Any, Literal, Self, get_args

from pydantic import Field, ValidationError, model_validator

from judgekit.errors import InputError
from judgekit.samples.fields import is_blank, normal
from judgekit.samples.matching import Span, find_pattern, find_units, find_word
from judgekit.values import Value, first_fault, near_miss

Unit = Literal[
    "emoji", "words", "sentences", "lines", "characters", "exclamation_marks", "question_marks"
]
_UNITS: tuple[Unit, ...] = get_args(Unit)
_SYNONYMS = {
    "words": "word",
    "phrase": "word",
    "phrases": "word",
    "patterns": "pattern",
    "regex": "pattern",
    "emojis": "emoji",
    "max": "at_most",
}
_KEYS = ("word", "pattern", "of", "at_most", "emoji", *(f"max_{unit}" for unit in _UNITS))
# YAML reads a rule with no space after its colon as a phrase.
_UNSPACED = re.compile(
    rf"({'|'.join((*_KEYS, *_SYNONYMS)).replace('_', '[ _-]')})\s*[:=]\s*(.+)", re.IGNORECASE
)
_CURLY = re.compile(r"[\u201c\u201e](.*)[\u201d\u201c]|\u2018(.*)\u2019", re.DOTALL)
_MAX_REPEATS = 100_000
_MAX_QUOTE = 120


class NeverRule(Value):
    """At most `at_most` of one thing: a word or phrase, a pattern, or a unit such as emoji."""

    word: str | None = None
    pattern: str | None = Field(default=None, max_length=2000)
    of: Unit | None = None
    at_most: int = Field(default=0, ge=0)

    @model_validator(mode="after")
    def _names_one_thing(self) -> Self:
        things = [thing for thing in (self.word, self.pattern, self.of) if thing is not None]
        if len(things) != 1 or not things[0].strip():
            raise ValueError("give one of 'word', 'pattern' and 'of'")
        if self.pattern is not None:
            # Compiling unrolls counted repeats, and no timeout covers compiling.
            counts = re.findall(r"\)\{(\d+)", self.pattern)
            largest = max(map(int, re.findall(r"(?<!\))\{(\d+)", self.pattern)), default=1)
            if math.prod(max(int(n), 1) for n in counts) * max(largest, 1) > _MAX_REPEATS:
                raise ValueError(f"the pattern's repeats multiply to over {_MAX_REPEATS:,}")
            find_pattern(self.pattern, "")
        return self

    @property
    def description(self) -> str:
        """The rule in words."""
        if self.of is not None:
            unit = self.of.replace("_", " ")
            if self.at_most == 1:
                unit = unit.removesuffix("s")
            return f"Never use {f'more than {self.at_most} ' if self.at_most else ''}{unit}."
        what = f'say "{self.word}"' if self.word else f"write text that matches /{self.pattern}/"
        times = "once" if self.at_most == 1 else f"{self.at_most} times"
        return f"Never {what}{f' more than {times}' if self.at_most else ''}."


class Breach(Value):
    rule: str
    """The rule in words."""
    quote: str
    """The exact text at which the rule was first broken."""


def broken_rules(rules: Iterable[NeverRule] | None, text: str) -> list[Breach]:
    """One breach for each broken rule. A pattern that runs out of time raises InputError."""
    breaches = []
    for rule in rules or ():
        if len(spans := _spans(rule, text)) > rule.at_most:
            start, end = spans[rule.at_most]
            if rule.of in ("words", "characters"):
                end = len(text)
            breaches.append(Breach(rule=rule.description, quote=text[start:end][:_MAX_QUOTE]))
    return breaches


def _spans(rule: NeverRule, text: str) -> list[Span]:
    if rule.word is not None:
        return find_word(rule.word, text)
    if rule.pattern is not None:
        return find_pattern(rule.pattern, text)
    return find_units(rule.of or "", text)


def parse_rules(value: Any) -> tuple[NeverRule, ...]:
    """Rules as they are written under `never`: a word, a mapping, or a list of those."""
    if is_blank(value):
        return ()
    _check_one(value)
    rules = []
    for item in value if isinstance(value, list) else [value]:
        try:
            rules += [NeverRule(**fields) for fields in _expanded(item)]
        except ValidationError as error:
            raise InputError(f"'never' rule {str(item)[:80]}: {first_fault(error)}") from error
    return tuple(dict.fromkeys(rules))


def _expanded(item: Any) -> Iterator[dict[str, Any]]:
    if not isinstance(item, dict):
        is_emoji = isinstance(item, str) and normal(_text(item)) in ("emoji", "emojis")
        if isinstance(item, str) and (typed := _UNSPACED.fullmatch(item.strip())):
            raise InputError(f"'never' lists '{item}'. Write it as {{{typed[1]}: {typed[2]}}}.")
        item = {"emoji": True} if is_emoji else {"word": item}
    for key in filter(lambda key: normal(key) in ("words", "phrases"), item):
        _check_one(item[key])
    entries = [(_SYNONYMS.get(normal(k), normal(k)), v) for k, v in item.items() if v is not None]
    at_most = next((value for key, value in entries if key == "at_most"), 0)
    if all(key == "at_most" for key, _ in entries):
        yield {}
    for key, value in entries:
        if key in ("word", "pattern"):
            for each in value if isinstance(value, list) else [value]:
                yield {key: _text(each), "at_most": at_most}
        elif key == "of":
            yield {"of": _unit(str(value)), "at_most": at_most}
        elif key != "at_most":
            yield _limit(key, value, at_most)


def _limit(key: str, value: Any, at_most: Any) -> dict[str, Any]:
    """`max_words: 50`, or `emoji: true`."""
    unit = _unit(key.removeprefix("max_"))
    if unit not in _UNITS:
        guess = near_miss(key, (*_KEYS, *_SYNONYMS))
        advice = f"Did you mean '{guess}'?" if guess else f"Use {', '.join(_KEYS)}."
        raise InputError(f"'never' has the unknown key '{key}'. {advice}")
    if value is False:
        raise InputError(f"'never' has '{key}: false'. Write true to forbid it, or leave it out.")
    return {"of": unit, "at_most": at_most if value is True else value}


def _unit(name: str) -> str:
    name = normal(name)
    return next((u for u in _UNITS if u.removesuffix("s") == name.removesuffix("s")), name)


def _text(value: Any) -> Any:
    if isinstance(value, bool):
        raise InputError(f"'never' lists {value}. YAML needs quotes around words like yes and no.")
    if isinstance(value, str) and (quoted := _CURLY.fullmatch(value.strip())):
        return quoted[1] or quoted[2]
    if isinstance(value, str) and value.count("\u201c") != value.count("\u201d"):
        raise InputError(f"'never' lists {value}, with half of a curly quote. Use straight quotes.")
    return str(value) if isinstance(value, int | float) else value


def _check_one(value: Any) -> None:
    """A text that lists several words would be one phrase, which no reply holds."""
    if isinstance(value, str) and re.search(r"[,;\n\uff0c\u3001]|^[-\[] ?\w", value.strip()):
        raise InputError(
            f"'never' has {value.strip()[:60]!r}, which may be one phrase or several. Write a "
            'list, such as ["delve", "well, actually"].'
        )
