"""Cuts a system prompt into the statements that may be rules, whatever its layout."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import regex
import yaml

from judgekit.samples.sentences import split_sentences

_BULLET = re.compile(
    r"(?:[-*+>\u2022\u2013\u2014]|\(?(?:[A-Z]?\d{1,3}(?:\.\d+)*|[a-z])[.)]|\d+(?:\.\d+)+)\s+"
)
_TAGS_AT_EDGE = re.compile(r"^(?:</?[\w-]+(?:\s[^<>]*)?>\s*)++|(?:</[\w-]+>){1,20}+$")
_MARKUP = re.compile(r"</?[\w-]+>|^```+\s*+[\w+-]*$")
_MEANING = regex.compile(r"[\p{L}\p{N}\p{Extended_Pictographic}]")
_OPENING_TAG = re.compile(r"<([\w-]+)")
_LABEL = re.compile(r"[^\s:]+(?: [^\s:]+){0,2}:(?=\s|$)")
_EMPHASISED_LABEL = re.compile(r"\*\*([^*:]+)(?::\*\*|\*\*:)")
_SECOND_RULE = re.compile(
    r"(?:,? (?:and|but)|;) (?=(?:(?:I|you|he|she|it) )?(?:never|do(?:es)? not|don.t|avoid) )"
)
_CONDITION = re.compile(
    r"\b(?:if|when|whenever|unless|until|once|who|for any\w*)\b|:", re.IGNORECASE
)
_SHORTEST_WRAPPED = 40
"""A line that was broken for width has at least this many characters."""
_LONGEST_TITLE = 3
"""A heading of more words than this may be a rule itself."""


class Statement(NamedTuple):
    text: str
    heading: str = ""
    """The heading, tag or lead-in line that it stands under, such as `Never:`."""


class _Line(NamedTuple):
    text: str
    depth: int
    """Its indentation, and a little more for an item of a list."""
    opens_block: bool


def statements(prompt: str) -> Iterator[Statement]:
    """Each sentence or list item. A table's row is one statement, and a heading is none."""
    return (part for part in _parts(prompt) if isinstance(part, Statement))


def passed_over(prompt: str) -> list[str]:
    """What says something, but is neither a statement nor the heading of one."""
    parts = dict.fromkeys(_parts(prompt))
    headings = "\n".join({part.heading for part in parts if isinstance(part, Statement)})
    others = (part for part in parts if isinstance(part, str) and part not in headings)
    return [text for text in others if _MEANING.search(_MARKUP.sub("", text))]


def _parts(prompt: str) -> Iterator[Statement | str]:
    """The statements, and between them the text of all else."""
    lines = _unwrapped(_as_lines(prompt))
    section = ""
    leads: dict[int, str] = {}
    for line, following in zip(lines, [*lines[1:], None], strict=False):
        text = _TAGS_AT_EDGE.sub("", line.text).strip()
        leads = {depth: lead for depth, lead in leads.items() if depth < line.depth}
        heading = " ".join(leads.values()) if leads else section
        if not any(map(str.isalnum, text)) or _MARKUP.fullmatch(text):
            yield line.text
            if line.text.startswith("<"):
                section = tag[1] if (tag := _OPENING_TAG.match(line.text)) else ""
            continue
        *whole, last = [text] if text.startswith("|") else split_sentences(text) or [text]
        title = last.strip("#*_ ")
        is_lead_in = title.endswith((":", "\uff1a"))
        is_title = text.startswith("#") or (
            line.opens_block and line.depth % 2 == 0 and not whole and title[-1:].isalnum()
        )
        has_items = following is not None and following.depth > line.depth
        is_title &= text.startswith("#") or has_items or not _LABEL.match(text)
        if has_items and (is_lead_in or is_title) and not text.startswith("#"):
            leads[line.depth] = title
        elif is_lead_in or is_title:
            section = title
        is_only_heading = following is not None and (
            is_lead_in
            or (is_title and len(title.split()) <= _LONGEST_TITLE and (has_items or text != title))
        )
        if is_only_heading:
            yield title
        label = _LABEL.match(text)
        for index, sentence in enumerate(whole if is_only_heading else [*whole, last]):
            # A speaker's name belongs to all that they say.
            under = f"{heading} {label[0]}".strip() if label and index else heading
            yield from (Statement(clause, under) for clause in _clauses(sentence))


def _clauses(sentence: str) -> list[str]:
    """A later prohibition is a rule of its own, unless a condition may span both."""
    clauses = _SECOND_RULE.split(sentence)
    is_whole = sentence.startswith("|") or _CONDITION.search(sentence) or '"' in sentence
    return [sentence] if is_whole or any(" " not in c for c in clauses) else clauses


def _as_lines(prompt: str) -> str:
    """In a prompt that is JSON, keys are headings and each value has a line."""
    with suppress(ValueError, RecursionError):
        if isinstance(held := json.loads(prompt), dict | list):
            return yaml.safe_dump(held, allow_unicode=True, sort_keys=False, width=len(prompt))
    return prompt


def _unwrapped(prompt: str) -> list[_Line]:
    """The lines that hold anything, with those that were broken for width joined again."""
    lines: list[_Line] = []
    previous = ""
    for raw in prompt.expandtabs(4).splitlines():
        text = _EMPHASISED_LABEL.sub(r"\1:", raw.strip())
        bullet = _BULLET.match(text)
        runs_on = len(previous) >= _SHORTEST_WRAPPED and previous[0] not in "#|"
        starts_anew = bullet or _LABEL.match(text) or text.startswith(("#", "|", "<", "```"))
        if text and runs_on and not starts_anew and _may_continue(previous, text):
            lines[-1] = lines[-1]._replace(text=f"{lines[-1].text} {text}")
        elif text:
            depth = 2 * (len(raw) - len(raw.lstrip())) + bool(bullet)
            lines.append(_Line(text[bullet.end() if bullet else 0 :], depth, not previous))
        previous = text
    return lines


def _may_continue(previous: str, text: str) -> bool:
    """In a list with neither bullets nor full stops, each capital starts a new item."""
    if previous.endswith((">", ":")):
        return False
    return not text[0].isupper() or any(mark in previous + text for mark in ".!?")
