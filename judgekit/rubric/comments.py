"""Takes the comments out of a rules file, and puts each back beside what it was about.

A round-trip parser ties a comment to whatever precedes it, so that removing one rule would remove
the comment above the next.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from judgekit.rubric.rules_yaml import tokens, tree

Place = tuple[str | int, ...]
"""The keys that lead to a value, with a rule's id in place of its number."""


class Comment(NamedTuple):
    text: str
    """With the spaces before it. A blank line is a comment with no text."""
    place: Place
    """What follows it, or stands on its line. Empty at the end of the file."""
    ends_line: bool


def take_comments(text: str, ids: Sequence[str]) -> tuple[str, list[Comment]]:
    """`ids` are those of the text's rules, in order."""
    places, kept, comments = list(_places(text, ids)), [], []
    for number, (line, masked) in enumerate(zip(text.split("\n"), _masked(text), strict=True)):
        code = line[: len(masked.partition("#")[0].rstrip())]
        is_blank = not masked.strip()
        if is_blank or "#" in masked:
            above = [place for at, place in places if at < number][-1:] if code else []
            here = [place for at, place in places if (at == number if code else at > number)]
            place = (here or above or [()])[0]
            comments.append(Comment(line[len(code) :].rstrip(), place, bool(code)))
        if code or not (is_blank or "#" in masked):
            kept.append(code if "#" in masked else line)
    return "\n".join(kept) + "\n", comments


def put_comments(text: str, ids: Sequence[str], comments: Sequence[Comment]) -> str:
    """A comment whose place has gone stands above what held that place."""
    lines, masked = text.split("\n"), _masked(text)
    numbers = {place: at for at, place in _places(text, ids)} | {(): len(lines) - 1}
    above: list[list[str]] = [[] for _ in lines]
    for comment, place, ends_line in comments:
        held = next(place[:n] for n in range(len(place), -1, -1) if place[:n] in numbers)
        at = numbers[held]
        if ends_line and held == place and not masked[at].endswith("|"):
            lines[at] += comment
        elif held == place and not ends_line:
            above[at].append(comment)
        elif comment:
            above[at].append(" " * (len(lines[at]) - len(lines[at].lstrip())) + comment.lstrip())
    whole = (each for before, line in zip(above, lines, strict=True) for each in (*before, line))
    return "\n".join(whole).rstrip("\n") + "\n"


def _masked(text: str) -> list[str]:
    """The lines with `x` for each character of YAML, and `|` after one whose value runs on."""
    masked = list(text)
    for token in tokens(text):
        for index in range(token.start_mark.index, token.end_mark.index):
            masked[index] = "|\n" if text[index] == "\n" else "x"
    return "".join(masked).split("\n")


def _places(text: str, ids: Sequence[str]) -> Iterator[tuple[int, Place]]:
    """Each key and list item, after the number of its line."""

    def within(node: Any, place: Place) -> Iterator[tuple[int, Place]]:
        if node.id == "mapping":
            parts = [(key.value, key, value) for key, value in node.value]
        elif node.id == "sequence":
            names = ids if place == ("rules",) else range(len(node.value))
            parts = list(zip(names, node.value, node.value, strict=True))
        else:
            parts = []
        for name, start, value in parts:
            yield text.count("\n", 0, start.start_mark.index), (*place, name)
            yield from within(value, (*place, name))

    return within(tree(text), ())
