"""A row's field names: the ones that judgekit knows, hints at missing ones, and `--map`."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from judgekit.errors import InputError
from judgekit.samples.literals import decoded
from judgekit.values import near_miss

ALIASES = {
    "conversations": "messages",
    "conversation": "messages",
    "transcript": "messages",
    "completion": "response",
    "persona_definition": "persona",
    "system_prompt": "system",
    "preferred_output": "chosen",
    "non_preferred_output": "rejected",
}
PAIR, PREFERENCE = ("response_a", "response_b"), ("chosen", "rejected")
REPLY_FIELDS = ("response", "responses", *PAIR, *PREFERENCE)
TEXT_FIELDS = frozenset({"prompt", "messages", *REPLY_FIELDS})
FIELDS = TEXT_FIELDS | {
    *("id", "label", "context", "persona", "never", "system"),
    *("conversation_context", "response_turns"),
}

# Too common to claim for one meaning, but worth suggesting.
_LIKELY = {
    "prompt": ("question", "instruction", "input", "query", "user_input", "user_message"),
    "response": (
        *("answer", "output", "actual_output", "reply", "generation", "assistant"),
        *("model_output", "model_response", "generated_text"),
    ),
    "response_a": ("answer_a", "output_a", "output_1", "response_1", "response1", "a"),
    "response_b": ("answer_b", "output_b", "output_2", "response_2", "response2", "b"),
}

MISSING: Any = object()


class Fields(dict[str, Any]):
    """A row while it is being understood, and the record of how."""

    def __init__(self, row: Mapping[str, Any], origins: Mapping[str, str] | None = None) -> None:
        super().__init__(row)
        self.origins = dict(origins or {})
        """For a field that had another name, the column or path that it came from."""
        self.formats: dict[str, None] = {}
        self.notices: list[str] = []
        self.logged = False
        """The row records a call of a model, and was not written for judgekit."""

    @property
    def awaits_prompt(self) -> bool:
        return "prompt" not in self and "messages" not in self

    def find(self, path: str) -> Any:
        """The value at a name or dotted path, or None."""
        if path in FIELDS:  # Those have their own names by now.
            return self.get(path)
        return None if (value := lookup(self, path)) is MISSING else value

    def structure(self, path: str) -> Any:
        """As `find`, with a list or object that was printed into a cell read back."""
        return decoded(self.find(path))

    def number(self, path: str) -> float | None:
        try:
            return float(self.find(path))
        except (TypeError, ValueError, OverflowError):
            return None

    def has(self, *paths: str) -> bool:
        """Whether any of these holds something."""
        return any(not is_blank(value) and value != [] for value in map(self.find, paths))

    def sources(self, *fields: str) -> set[str]:
        return {normal(self.origins[field]) for field in fields if field in self.origins}

    def take(self, field: str, path: str, value: Any = None, *, replace: bool = False) -> bool:
        """Give an empty field the value at `path`, or a `value` that was made from it."""
        value = self.find(path) if value is None else value
        if value is None or not (replace or is_blank(self.get(field))):
            return False
        self[field] = value
        self.origins[field] = self.origins.get(path, path)
        return True

    def take_reply(self, *paths: str) -> None:
        """Take the response from the first of these, unless the row has any of its own."""
        if all(self.get(field) is None for field in REPLY_FIELDS):
            any(self.take("response", path) for path in paths)

    def move(self, field: str, column: str) -> None:
        if self.take(field, column):
            del self[column]
            self.origins.pop(column, None)


@lru_cache(maxsize=1024)
def normal(name: str) -> str:
    """`Response A` and `response-a` are both `response_a`."""
    return re.sub(r"[\s_-]+", "_", name.strip().lower())


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def as_text(value: Any) -> str:
    """Text as it is, and anything else as JSON."""
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def lookup(value: Any, path: str) -> Any:
    """The value at a name or dotted path, such as `choices.0.text`, in any case; else MISSING."""
    value = decoded(value)
    if isinstance(value, list):
        head, dot, rest = path.partition(".")
        if not re.fullmatch(r"-?\d{1,9}", head) or not -len(value) <= int(head) < len(value):
            return MISSING
        return lookup(value[int(head)], rest) if dot else value[int(head)]
    if not isinstance(value, Mapping):
        return MISSING
    if (key := _key(value, path)) is not None:
        return value[key]
    # A name may itself hold dots, as `gpt-3.5` does.
    for point in re.finditer(r"\.", path) if "." in path else ():
        key = _key(value, path[: point.start()])
        if key is not None and (found := lookup(value[key], path[point.end() :])) is not MISSING:
            return found
    return MISSING


def _key(row: Mapping[str, Any], name: str) -> str | None:
    if name in row:
        return name
    wanted = normal(name)
    return next((key for key in row if normal(key) == wanted), None)


def standard_name(name: str) -> str:
    standard = ALIASES.get(normal(name), normal(name))
    return standard if standard in FIELDS else name


def is_known(name: str, columns: Collection[str]) -> bool:
    """Whether a name holds text to judge, or is where one of the mapped `columns` starts."""
    return standard_name(name) in TEXT_FIELDS or any(
        f"{normal(column)}.".startswith(f"{normal(name)}.") for column in columns
    )


def suggests_field(name: str) -> bool:
    return name in ("text", "request", "params", "inputs") or (
        len(name) > 1 and any(name in names for names in _LIKELY.values())
    )


def standardised(row: dict[str, Any]) -> dict[str, Any]:
    """The row with known fields under their own names. A field's own name wins over an alias."""
    result = {name: value for name, value in row.items() if standard_name(name) == name}
    for name, value in row.items():
        if (field := standard_name(name)) == name:
            continue
        if _is_name(field, value) and "prompt" in map(normal, row):
            result[name] = value
        elif is_blank(result.get(field)) and (field not in result or not is_blank(value)):
            result[field] = value
        elif not is_blank(value):
            result[name] = value
    return result


def _is_name(field: str, value: Any) -> bool:
    """Beside a prompt, a `conversation` such as `c-17` says which one the row belongs to."""
    return (
        field == "messages" and isinstance(value, int | str) and not re.search("[:[]", str(value))
    )


def renamed(row: Mapping[str, Any], fields: Mapping[str, Any]) -> dict[str, str]:
    """For each field that `standardised` renamed, the name that it had."""
    return {standard_name(name): name for name in row if name not in fields}


def likely_column(field: str, row: Mapping[str, Any]) -> str | None:
    """The row's other field that was probably meant as `field`."""
    others = {
        normal(name): name
        for name, value in row.items()
        if name not in FIELDS and isinstance(value, str | list) and not name.endswith("_id")
    }
    likely = next((name for name in _LIKELY.get(field, ()) if name in others), None)
    return others.get(likely or near_miss(field, others) or "")


def missing(field: str, row: Mapping[str, Any], advice: str = "") -> InputError:
    if column := likely_column(field, row):
        advice = f"Did you mean '{column}'? Rename it, or pass --map {field}={column}."
    elif field in row and row[field] is None and row.get("prompt", "") is None and not advice:
        advice = "So is the prompt. If the row holds totals, units or a note, remove it."
    elif field in row and row[field] is None and not advice:
        advice = "Its value is null or empty."
    elif not advice:
        advice = f"The row has {listed(row)}. Name the column with --map {field}=COLUMN."
    return InputError(f"'{field}' is missing. {advice}")


def listed(names: Iterable[str]) -> str:
    shown = [repr(name[:40]) for name in names]
    return ", ".join(shown[:12] + ["..."] * (len(shown) > 12)) or "no fields"


class ColumnMap:
    """Applies `--map FIELD=COLUMN` to each row, and remembers which columns no row has had yet."""

    def __init__(self, columns: Mapping[str, str], *, stream: bool) -> None:
        self._columns = {standard_name(field): column for field, column in columns.items()}
        # These columns must not be read again under their own names, or give a pair's answer away.
        self._moved = {
            standard_name(column)
            for field, column in self._columns.items()
            if {field, standard_name(column)} <= TEXT_FIELDS or field in PREFERENCE
        }
        self._stream = stream
        self._found: set[str] = set()
        self._problems: dict[str, str] = {}

    @property
    def origins(self) -> Mapping[str, str]:
        return self._columns

    def apply(self, row: dict[str, Any]) -> dict[str, Any]:
        """The row with each field taken from its column. Other columns stay as they are."""
        if not self._columns:
            return row
        taken = {field: lookup(row, column) for field, column in self._columns.items()}
        absent = [field for field, value in taken.items() if value is MISSING]
        self._found |= taken.keys() - absent
        for field in absent:
            # A label may be left out of some rows. But a stream is paid for as it arrives, so a
            # misspelt column cannot wait for the end to be noticed.
            if field in TEXT_FIELDS or (self._stream and field not in self._found):
                self._problems.setdefault(field, self._problem(field, row))
                raise InputError(self._problem(field, row))
            if field not in self._problems:
                self._problems[field] = self._problem(field, row)
            del taken[field]
        used = self._columns.keys() | self._moved
        return {k: v for k, v in row.items() if standard_name(k) not in used} | taken

    def check(self) -> None:
        """After the last row: a column that no row had is a mistake in the call."""
        for field, problem in self._problems.items():
            if field not in self._found:
                raise InputError(problem)

    def _problem(self, field: str, row: Mapping[str, Any]) -> str:
        column = self._columns[field]
        guess = near_miss(column, paths_in(row)) or near_miss(column.lower(), paths_in(row))
        advice = f"Did you mean '{guess}'?" if guess else f"The row has {listed(row)}."
        return f"--map {field}={column}: there is no column '{column}'. {advice}"


def paths_in(row: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for name, value in row.items():
        yield prefix + name
        if isinstance(value, dict):
            yield from paths_in(value, f"{prefix}{name}.")
