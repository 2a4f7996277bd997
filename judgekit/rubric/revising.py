"""Brings a rules file up to date with its system prompt, and keeps what a person did to it."""

import io
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

from rapidfuzz import fuzz
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from judgekit.rubric.comments import put_comments, take_comments
from judgekit.rubric.compiling import WORDING
from judgekit.rubric.criteria import Criterion, slug
from judgekit.rubric.rules_file import RulesFile, Script, scripts_of
from judgekit.values import digest

_QUESTION = ("when", "ask", "want", "check")
_LEAST_LIKENESS = 65
"""Of 100. A sentence this like one that has gone is taken for an edit of it."""


@dataclass
class Revision:
    """The new file, and the ids of the rules that changed."""

    text: str = ""
    rules: int = 0
    added: list[str] = field(default_factory=list)
    reworded: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    to_check: list[str] = field(default_factory=list)
    """Their sentence has changed or gone, and they hold a person's edits, which were kept."""


class _Record(NamedTuple):
    """Hashes of a rule's sentence, and of what was written for it. What differs is a person's."""

    sentence: str = ""
    text: str = ""
    question: str = ""
    rest: str = ""

    @classmethod
    def of(cls, rule: Criterion, sentence: str) -> "_Record":
        rest = rule.weight, rule.critical, rule.tags, scripts_of(rule)
        return cls(sentence, _hash(rule.text), _hash(_question_of(rule)), _hash(rest))


class _Document:
    """A rules file that is being edited. `rules` are as they were read."""

    def __init__(self, text: str, file: RulesFile | None) -> None:
        self.rules = {rule.id: rule for rule in file.criteria} if file else {}
        self.ids = list(self.rules)
        compiled = file.compiled if file else {}
        self.records = {id: _Record(*each.split("-", 3)) for id, each in compiled.items()}
        bare, self._comments = take_comments(text if file else WORDING["new_file"], self.ids)
        self._yaml = YAML()
        self._yaml.width, self._yaml.preserve_quotes = 4096, True
        self._yaml.indent(mapping=2, sequence=4, offset=2)
        loaded = self._yaml.load(bare)
        keyed = {"rules": loaded} if isinstance(loaded, list) else loaded
        self.data = CommentedMap((key.casefold(), value) for key, value in keyed.items())
        self.data["rules"] = CommentedSeq(each for each in self.data["rules"] if each is not None)

    def add(self, id: str, rule: Criterion) -> None:
        critical = {"critical": True} if rule.critical else {}
        self.data["rules"].append({"id": id, "text": rule.text} | _question_of(rule) | critical)
        self.ids.append(id)

    def remove(self, id: str) -> None:
        del self.data["rules"][self.ids.index(id)]
        self.ids.remove(id)

    def entry(self, id: str) -> Any:
        """A rule to edit. One that is a bare sentence, or has other keys, is spelt out first."""
        entries, index = self.data["rules"], self.ids.index(id)
        keys = set(entries[index]) if isinstance(entries[index], dict) else set()
        if not {"id", "text"} <= keys <= Criterion.model_fields.keys():
            entries[index] = CommentedMap(
                self.rules[id].model_dump(mode="json", exclude_unset=True)
            )
        return entries[index]

    def is_untouched(self, id: str) -> bool:
        record = self.records[id]
        has_comment = any(c.text and c.place[:2] == ("rules", id) for c in self._comments)
        return not has_comment and _Record.of(self.rules[id], record.sentence) == record

    def text(self) -> str:
        if self.records or "compiled" in self.data:
            self.data["compiled"] = {id: "-".join(each) for id, each in self.records.items()}
        self._yaml.dump(self.data, written := io.StringIO())
        return put_comments(written.getvalue(), self.ids, self._comments)


def revise(
    old_text: str,
    old: RulesFile | None,
    found: Sequence[tuple[str, Criterion]],
    left_out: Sequence[str],
) -> Revision:
    """`found` holds each rule after the sentence that it came from.

    A rule that a person added stays, and one that they deleted does not come back.
    """
    document, revision = _Document(old_text, old), Revision()
    rules, records = document.rules, document.records
    _follow_renames(records, rules)
    sentences = {_hash(sentence) for sentence, _ in found}
    known = {record.sentence for record in records.values()}
    gone = [id for id, record in records.items() if record.sentence not in sentences]
    own = {rule.text for id, rule in rules.items() if id not in records}
    new = [(s, rule) for s, rule in found if _hash(s) not in known and rule.text not in own]

    edits = _edits({id: rules[id].text for id in gone if id in rules}, [rule for _, rule in new])
    for number, (sentence, rule) in enumerate(new):
        record = _Record.of(rule, _hash(sentence))
        if (id := edits.get(number)) is None:
            document.add(id := _free_id(rule, {*rules, *records}), rule)
            revision.added.append(id)
        else:
            (revision.reworded if _reword(document, id, rule) else revision.to_check).append(id)
            record = record._replace(rest=records[id].rest)
            gone.remove(id)
        records[id] = record

    for id in gone:
        if id in rules and document.is_untouched(id):
            document.remove(id)
            revision.removed.append(id)
        elif id in rules:
            revision.to_check.append(id)
        del records[id]

    document.data["left_out"] = list(left_out)
    revision.text, revision.rules = document.text(), len(document.ids)
    return revision


def with_tests(text: str, file: RulesFile, tests: Mapping[str, Sequence[Script]]) -> str:
    """The file with these tests after those that its rules have."""
    document = _Document(text, file)
    for id, scripts in tests.items():
        entry, rule = document.entry(id), document.rules[id]
        entry["tests"] = entry.get("tests") or CommentedSeq()
        # Quoted, since YAML would read some texts, such as 12:30, as numbers.
        quoted = ([DoubleQuotedScalarString(turn) for turn in script] for script in scripts)
        for turns in quoted:
            entry["tests"].append(turns if len(turns) > 1 else turns[0])
        record = document.records.get(id)
        if record and record.rest == _Record.of(rule, "").rest:
            topped_up = _Record.of(rule.replace(tests=(*rule.tests, *scripts)), "")
            document.records[id] = record._replace(rest=topped_up.rest)
    return document.text()


def _reword(document: _Document, id: str, rule: Criterion) -> bool:
    """Write a rule's new text and question. False if a person's had to be kept instead."""
    entry, was, now = document.entry(id), document.records[id], _Record.of(document.rules[id], "")
    if now.text == was.text:
        entry["text"] = rule.text
    if now.question == was.question:
        for key in _QUESTION:
            entry.pop(key, None)
        for place, item in enumerate(_question_of(rule).items(), list(entry).index("text") + 1):
            entry.insert(place, *item)
    return (now.text, now.question) == (was.text, was.question)


def _follow_renames(records: dict[str, _Record], rules: Mapping[str, Criterion]) -> None:
    """A rule under an id of a person's own is known by its text, or else by its question."""
    for part in ("text", "question"):
        for id, rule in rules.items():
            hashed = getattr(_Record.of(rule, ""), part)
            lost = (was for was in records if was not in rules and id not in records)
            if was := next((was for was in lost if getattr(records[was], part) == hashed), None):
                records[id] = records.pop(was)


def _edits(gone: dict[str, str], new: Sequence[Criterion]) -> dict[int, str]:
    """The id of the old rule that each new one is an edit of, the likest pairs first."""
    pairs = [(fuzz.ratio(gone[id], rule.text), n, id) for n, rule in enumerate(new) for id in gone]
    edits: dict[int, str] = {}
    for likeness, number, id in sorted(pairs, reverse=True):
        if likeness >= _LEAST_LIKENESS and number not in edits and id not in edits.values():
            edits[number] = id
    return edits


def _question_of(rule: Criterion) -> dict[str, Any]:
    keys = (key for key in _QUESTION if rule.ask or key != "want")
    return {key: value for key in keys if (value := getattr(rule, key)) is not None}


def _free_id(rule: Criterion, taken: Collection[str]) -> str:
    name = slug(rule.text) or "rule"
    names: Iterable[str] = (f"{name}-{number}" if number > 1 else name for number in count(1))
    return next(each for each in names if each not in taken)


def _hash(value: object) -> str:
    return digest(value)[:6]
