"""What the values that travel between layers have in common."""

import difflib
import hashlib
import json
from collections.abc import Iterable, Iterator, Sized
from dataclasses import dataclass
from typing import Any, Self, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from judgekit.errors import InputError

V = TypeVar("V", bound=BaseModel)

_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"), default=str)


class Value(BaseModel):
    """An immutable, serialisable value. Numbers are never NaN or infinite."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    def replace(self, **changes: object) -> Self:
        return self.model_copy(update=changes) if changes else self

    def __rich_repr__(self) -> Iterator[tuple[str, Any]]:
        """Most fields of any one value are empty, and would bury the others."""
        for name, value in self.__repr_args__():
            if name and value is not None and not (isinstance(value, Sized) and not len(value)):
                yield name, value

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """In a notebook, a field a line."""
        from rich.pretty import pretty_repr

        printer.text(pretty_repr(self, max_width=100, max_length=20, max_string=200))


class Usage(Value):
    """What was spent. Replies taken from the store count under `cached` and nowhere else."""

    requests: int = 0
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cache_write_tokens: int = Field(default=0, exclude_if=lambda count: not count)
    """Those of the input tokens that the server wrote to its prompt cache, which cost more."""
    cost: float | None = None

    def __add__(self, other: "Usage") -> "Usage":
        if not self.model_fields_set:  # Every sum starts from one that is empty.
            return other
        priced = self.cost is not None or other.cost is not None
        return Usage(
            requests=self.requests + other.requests,
            cached=self.cached + other.cached,
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cache_write_tokens=self.cache_write_tokens + other.cache_write_tokens,
            cost=(self.cost or 0) + (other.cost or 0) if priced else None,
        )


@dataclass(frozen=True)
class Fault:
    """What pydantic refused. As a text it reads like `passes`: should be 1 or more, not 0."""

    key: tuple[int | str, ...]
    problem: str
    """It ends its sentence."""

    def __str__(self) -> str:
        return f"`{'.'.join(map(str, self.key))}`: {self.problem}" if self.key else self.problem


def first_fault(error: ValidationError, known: Iterable[str] = ()) -> Fault:
    """The fault to mend first. `known` holds the keys that a misspelt one could stand for."""
    faults = error.errors()
    # A misspelt key also makes the right one missing, and is the more useful of the two.
    if key := next((f["loc"] for f in faults if f["type"] == "extra_forbidden"), None):
        return Fault(key, f"unknown key.{did_you_mean(str(key[-1]), set(known) - {key[-1]})}")
    fault = faults[0]
    problem = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
    # Other text is not shown, since it could be an API key.
    if isinstance(fault["input"], int | float) or fault["type"] == "literal_error":
        problem += f", not {fault['input']!r:.80}"
    return Fault(fault["loc"], problem if problem.endswith((".", "?")) else f"{problem}.")


def parse_stored(kind: type[V], text: str, where: object, name: str, advice: str) -> V:
    """A value from one of judgekit's own files, which `name` names, such as `calibration`."""
    try:
        return kind.model_validate_json(text)
    except ValidationError as error:
        first, fault = error.errors()[0], first_fault(error)
    if first["loc"] == ("format_version",):
        newest = max(get_args(kind.model_fields["format_version"].annotation))
        raise InputError(
            f"{where} has {name} format {json.dumps(first['input'])}, and this judgekit reads "
            f"up to {newest}. Upgrade judgekit."
        )
    if first["type"] == "json_invalid" and text.startswith('{"format_version"'):
        raise InputError(f"{where} is not whole JSON. If its run was cut short, run it again.")
    raise InputError(f"{where} is not a {name}: {fault} {advice}")


def json_or(text: str | bytes, otherwise: object = None) -> Any:
    """The value that a text spells, where it may be no JSON or nested past Python's limit."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return otherwise


def digest(*parts: object) -> str:
    """A stable 128-bit hash of JSON values, in hex."""
    return hashlib.sha256(_CANONICAL.encode(parts).encode()).hexdigest()[:32]


def near_miss(name: str, candidates: Iterable[str]) -> str | None:
    """The candidate that `name` may be a misspelling of."""
    return next(iter(difflib.get_close_matches(name, list(candidates), n=1, cutoff=0.7)), None)


def did_you_mean(name: str, candidates: Iterable[str], otherwise: str = "") -> str:
    """Advice to end a message with, after a space."""
    meant = near_miss(name, candidates)
    return f" Did you mean `{meant}`?" if meant else f" {otherwise}".rstrip()
