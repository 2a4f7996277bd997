"""A record: one row as its file holds it, before its fields mean anything, and its limits."""

import math
import numbers
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import IO, Any

from pydantic import BaseModel

from judgekit.errors import InputError

MAX_ROW_SIZE = 32 * 2**20
"""Characters in one row. A million-token conversation is about an eighth of this."""
MAX_ROW_VALUES = 1_000_000
MAX_DEPTH = 64
MAX_BLANK_LINES = 2_000_000

TOO_LARGE = f"the row is over the limit of {MAX_ROW_SIZE // 2**20} MiB"
TOO_MANY = f"the row is over the limit of {MAX_ROW_VALUES:,} values"
TOO_DEEP = f"values are nested over the limit of {MAX_DEPTH} levels"
TOO_BLANK = f"over {MAX_BLANK_LINES:,} lines in a row are blank"

_HEAD = 2**20
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Record:
    where: str
    data: object = None
    problem: str | None = None
    """Why the row could not be decoded."""
    cells: bool = False
    """From a table, which holds only text and cannot tell an empty value from a missing one."""
    formats: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()
    passed_over: str | None = None
    """What it is, if it is known to be no row, such as a span that called no model."""


class Text:
    """An open text whose first line has been looked at, without waiting for any more."""

    def __init__(self, file: IO[str], name: str, unit: str = "line") -> None:
        self.name, self._unit = name, unit
        self.first_line = 1
        self._file = file
        while (head := file.readline(_HEAD)).isspace() and head.endswith("\n"):
            self.first_line += 1
            if self.first_line > MAX_BLANK_LINES:
                raise InputError(f"{name}: {TOO_BLANK}.")
        self.head = head.removeprefix("\ufeff")
        """The first line that is not blank, or the start of a very long one."""
        self._unread = self.head

    def where(self, line: int) -> str:
        return f"{self.name}, {self._unit} {line}"

    def read(self, size: int) -> str:
        unread, self._unread = self._unread, ""
        return unread + self._file.read(size)

    def lines(self) -> Iterator[str]:
        """The lines from `first_line` on. One past the limit stops it, since it may never end."""
        line, number, blanks = self.head, self.first_line, 0
        if not line.endswith("\n"):
            line += self._file.readline(MAX_ROW_SIZE + 1)
        while line:
            blanks = blanks + 1 if line.isspace() else 0
            if len(line) > MAX_ROW_SIZE or blanks > MAX_BLANK_LINES:
                cause = TOO_LARGE if len(line) > MAX_ROW_SIZE else TOO_BLANK
                raise InputError(f"{self.where(number)}: {cause}.")
            yield line
            line, number = self._file.readline(MAX_ROW_SIZE + 1), number + 1


def plain(value: object) -> Any:
    """A copy made of JSON values alone: NaN becomes None, and half a surrogate pair U+FFFD."""
    return _Copier().copy(value, 0)


class _Copier:
    """Counts as it copies, so that a value that repeats itself by reference is refused early."""

    def __init__(self) -> None:
        self.size = 0
        self.values = 0

    def copy(self, value: object, depth: int) -> Any:
        self.values += 1
        if self.values > MAX_ROW_VALUES:
            raise InputError(TOO_MANY)
        if depth > MAX_DEPTH:
            raise InputError(TOO_DEEP)
        if isinstance(value, str):
            return self.text(value)
        if value is None or isinstance(value, bool | int):
            return value
        if isinstance(value, Mapping):
            return {self.text(str(k)): self.copy(v, depth + 1) for k, v in value.items()}
        if isinstance(value, list | tuple):
            return [self.copy(item, depth + 1) for item in value]
        if isinstance(value, float | Decimal):
            return float(value) if math.isfinite(value) else None
        return self.copy(_converted(value), depth + 1)

    def text(self, text: str) -> str:
        self.size += len(text)
        if self.size > MAX_ROW_SIZE:
            raise InputError(TOO_LARGE)
        return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _converted(value: object) -> object:
    """What Python callers, Parquet and YAML supply beyond JSON's own types."""
    if isinstance(value, BaseModel):
        return value.model_dump()
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' missing values
        return None
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if hasattr(value, "dtype") and hasattr(value, "tolist"):
        return value.tolist()
    return float(value) if isinstance(value, numbers.Real) else str(value)
