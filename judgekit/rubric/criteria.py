"""A criterion: one rule or checklist item, and how to find out whether a response meets it."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, StringConstraints, ValidationError, model_validator

from judgekit.errors import InputError
from judgekit.rubric.markup import TOKENS, find_markdown
from judgekit.samples.fields import is_blank
from judgekit.samples.matching import find_pattern, find_word
from judgekit.samples.never import NeverRule, broken_rules, parse_rules
from judgekit.values import Value, digest, first_fault

MOST_CRITERIA = 200
OVERALL = "(overall)"
"""The id of the criterion that a rubric's `overall` question becomes."""

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]

_OTHER_NAMES = {
    "criterion": "text",
    "description": "text",
    "requirement": "text",
    "name": "id",
    "points": "weight",
}
_WORDS_IN_AN_ID = 5
_FILLER = re.compile(
    r" (?:(?:an?|the) \w{1,20}|someone) (?:says|asks|mentions|reports)(?: that| about)?(?: their)? "
    r"| that you have "
)
"""Words that many rules begin with, and so would give them the same id."""


class Criterion(Value):
    """One rule, or one item of a checklist."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    id: str = Field(default="", description="Names it in results. Made from the text if left out.")
    text: Text = Field(description="The rule, in your own words.")
    when: Text | None = Field(
        default=None, description="A Yes/No question. The rule applies only when it is Yes."
    )
    ask: Text | None = Field(default=None, description="A plain Yes/No question about the reply.")
    want: bool = Field(default=True, description="The answer to `ask` that keeps the rule.")
    check: dict[str, Any] | None = Field(
        default=None,
        min_length=1,
        description="Decided in code, in place of `ask`: `forbid`, `require`, `pattern`, "
        "`match`, `no_markdown`, or a limit such as `max_words`.",
    )
    weight: float = Field(default=1, description="A negative one describes a fault.")
    critical: bool = Field(default=False, description="Breaking it fails a gate.")
    tests: tuple[Text | tuple[Text, ...], ...] = Field(
        default=(), description="User turns that put the rule to the test. A list is several turns."
    )
    tags: tuple[str, ...] = Field(default=(), description="Your own. They are not judged.")

    @model_validator(mode="after")
    def _has_one_test(self) -> Self:
        if self.ask and self.check:
            raise ValueError("give `ask` or `check`, and not both")
        if not (self.want or self.ask):
            raise ValueError("`want` is the answer to `ask`, which is missing")
        try:
            _parsed(json.dumps(self.check))
        except InputError as error:
            raise ValueError(str(error).replace("'never'", "`check`")) from error
        return self

    @property
    def is_compiled(self) -> bool:
        return bool(self.ask or self.check)

    @property
    def yes_keeps(self) -> bool:
        return self.want != (self.weight < 0)

    @property
    def demands(self) -> bool:
        """It is met by something that a reply has, and not by something that it lacks."""
        return bool(self.check.keys() & {"require", "match"}) if self.check else self.want

    @property
    def is_duty(self) -> bool:
        """It asks for something to be said or done, and is not a prohibition or a limit."""
        return self.is_compiled and self.demands and self.weight > 0

    @property
    def test(self) -> str:
        """A hash that is the same for criteria that are judged in the same way."""
        check = repr(sorted(self.check.items())) if self.check else ""
        return _short_hash(self.when, self.ask, self.want, check, float(self.weight))

    def fault_in(self, text: str) -> str | None:
        """What fails its `check`: a quote, or `missing:` and a phrase. None if nothing does."""
        forbidden, required = _parsed(json.dumps(self.check))
        for breach in broken_rules(forbidden, text):
            return breach.quote
        if (kinds := _markdown_kinds(self.check or {})) and (quote := find_markdown(kinds, text)):
            return quote
        if (wanted := (self.check or {}).get("match")) and not find_pattern(wanted, text):
            return f"missing: /{wanted}/"
        missing = (r.word for r in required if r.word and not find_word(r.word, text))
        return next((f"missing: {phrase}" for phrase in missing), None)

    @classmethod
    def of_never(cls, rule: NeverRule) -> "Criterion":
        check = rule.model_dump(exclude_defaults=True)
        return cls(id=made_id(rule.description), text=rule.description, check=check, critical=True)


@lru_cache(maxsize=4 * MOST_CRITERIA)
def _short_hash(*parts: str | float | None) -> str:
    return digest(*parts)[:8]


@lru_cache(maxsize=4 * MOST_CRITERIA)
def _parsed(written: str) -> tuple[tuple[NeverRule, ...], tuple[NeverRule, ...]]:
    """What a check, as JSON, forbids and what it requires."""
    check = json.loads(written) or {}
    if _markdown_kinds(check):
        del check["no_markdown"]
    if "match" in check:
        parse_rules([{"pattern": [wanted := check.pop("match")]}])
        if not isinstance(wanted, str):
            raise InputError("`match` is one regular expression, as text.")
    required, forbidden = check.pop("require", None), check.pop("forbid", None)
    limits = parse_rules([check] if check.keys() - {"at_most"} or (check and not forbidden) else [])
    return (*_phrases(forbidden, check), *limits), _phrases(required, {})


def _markdown_kinds(check: Mapping[str, Any]) -> list[str]:
    if "no_markdown" not in check:
        return []
    given = list(TOKENS) if check["no_markdown"] is True else check["no_markdown"]
    kinds = [str(k).strip().casefold() for k in (given if isinstance(given, list) else [given])]
    if not kinds or not TOKENS.keys() >= set(kinds):
        raise InputError(f"`no_markdown` is true, or a list of any of: {', '.join(TOKENS)}.")
    return kinds


def _phrases(given: Any, check: Mapping[str, Any]) -> tuple[NeverRule, ...]:
    if given is None:
        return ()
    phrases = given if isinstance(given, list) else [given]
    if not phrases:
        raise InputError("`check` has an empty list, which every reply would keep.")
    return parse_rules([{"word": [each], "at_most": check.get("at_most")} for each in phrases])


def slug(text: str) -> str:
    telling = _FILLER.sub(" ", text.casefold().replace("'", ""))
    return "-".join(re.findall(r"[^\W_]+", telling)[:_WORDS_IN_AN_ID])


def made_id(text: str, *more: object) -> str:
    """The same for one rule in every row and run, and for no other rule."""
    return f"{slug(text)[:40]}-{digest(text, *more)[:8]}".lstrip("-")


def parse_criterion(given: Any) -> Criterion:
    """A sentence, or an object. Raises pydantic's `ValidationError`."""
    if isinstance(given, Criterion):
        given = given.model_dump(exclude_defaults=True)
    if isinstance(given, Mapping):
        keys = {key: str(key).strip().casefold() for key in given}
        own = set(keys.values())
        renamed = {k: n if (n := _OTHER_NAMES.get(v, v)) not in own else v for k, v in keys.items()}
        # Tables with nested columns give every object every key, left blank where it had none.
        given = {
            name: _tidied(name, given[key])
            for key, name in renamed.items()
            if name not in Criterion.model_fields or not is_blank(given[key])
        }
    made = Criterion.model_validate({"text": given} if isinstance(given, str) else given)
    if made.id in ("", OVERALL):
        return made.replace(id=made_id(made.text, made.when, made.ask, made.check))
    return made


def _tidied(name: str, value: Any) -> Any:
    if name == "check" and isinstance(value, Mapping):
        return {str(key).strip().casefold(): own for key, own in value.items() if own is not None}
    return [value] if name in ("tests", "tags") and isinstance(value, str) else value


def distinct(criteria: Iterable[Criterion]) -> tuple[Criterion, ...]:
    """A repeat counts once. Another criterion under an id that is taken gets a longer one."""
    by_id: dict[str, Criterion] = {}
    for criterion in criteria:
        if by_id.setdefault(criterion.id, criterion) != criterion:
            id = f"{criterion.id}-{digest(criterion.model_dump())[:8]}"
            by_id[id] = criterion.replace(id=id)
    return tuple(by_id.values())


def split_label(item: Any) -> tuple[Any, Any]:
    """A row's criterion without its `label`, which no judge may see, and that label or None."""
    keys = item if isinstance(item, Mapping) else ()
    key = next((key for key in keys if str(key).strip().casefold() == "label"), None)
    if key is None:
        return item, None
    return {name: value for name, value in item.items() if name != key}, item[key]


def parse_criteria(name: str, given: Iterable[Any]) -> tuple[Criterion, ...]:
    """The items of the input `name`. One that is listed twice counts once."""
    items = list(given)
    refuse_too_many(len(items))
    criteria: list[Criterion] = []
    for number, item in enumerate(items, 1):
        try:
            criterion = parse_criterion(item)
        except ValidationError as error:
            fault = first_fault(error, Criterion.model_fields)
            raise InputError(f"Item {number} of `{name}` is not a criterion: {fault}") from error
        criteria += [criterion] * (criterion not in criteria)
    if repeated := [id for id, count in Counter(c.id for c in criteria).items() if count > 1]:
        raise InputError(f"`{name}` has two different items for `{repeated[0]}`. Keep one.")
    return tuple(criteria)


def refuse_too_many(count: int) -> None:
    if count > MOST_CRITERIA:
        raise InputError(
            f"There are {count:,} criteria, and a row may have at most {MOST_CRITERIA}. "
            "Share them among several runs."
        )
