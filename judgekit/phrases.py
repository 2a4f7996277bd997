"""Phrases that messages, the terminal and the pages all use."""

from collections.abc import Sequence


def count(number: int, noun: str = "") -> str:
    """Such as `1 row` or `1,200 rows`."""
    return f"{number:,} {noun}{'s' if noun and number != 1 else ''}".strip()


def excerpt(text: str, width: int = 70) -> str:
    """The start of a text, on one line."""
    line = " ".join(text.split(maxsplit=width)[:width])
    return line if len(line) <= width else line[: width - 1] + "…"


def first_few(names: Sequence[str], most: int = 5) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
