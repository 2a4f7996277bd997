"""A record: one row as its file holds it, before its fields mean anything."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

from judgekit.errors import InputError
from judgekit.samples.limits import MAX_BLANK_LINES, MAX_ROW_SIZE, TOO_BLANK, TOO_LARGE

_HEAD = 2**20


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
