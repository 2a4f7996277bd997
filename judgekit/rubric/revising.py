"""Brings a rules file up to date with its system prompt, and keeps what a person did to it."""

import io
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from rapidfuzz import fuzz
from ruamel.yaml import YAML

from judgekit.rubric.compiling import wording
from judgekit.rubric.criteria import Criterion, slug
from judgekit.rubric.rules_file import RulesFile
from judgekit.values import digest

_TEST = ("when", "ask", "want", "check")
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


def revise(
    old_text: str,
    old: RulesFile | None,
    found: Sequence[tuple[str, Criterion]],
    left_out: Sequence[str],
) -> Revision:
    """`found` holds each rule after the sentence that it came from.

    A rule that a person added stays, and one that they deleted does not come back.
    """
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 4096, True
    yaml.indent(mapping=2, sequence=4, offset=2)
    document = yaml.load(old_text if old else wording()["new_file"])
    entries, records = document["rules"], dict(old.compiled if old else {})
    places = {rule.id: (index, rule) for index, rule in enumerate(old.criteria if old else ())}
    _follow_renames(records, {id: rule for id, (_, rule) in places.items()})
    sentences = {_hash(sentence) for sentence, _ in found}
    known = {record.partition("-")[0] for record in records.values()}
    gone = [id for id, record in records.items() if record.partition("-")[0] not in sentences]
    own = {rule.text for id, (_, rule) in places.items() if id not in records}
    new = [(s, rule) for s, rule in found if _hash(s) not in known and rule.text not in own]

    revision = Revision()
    edits = _edits({id: places[id][1].text for id in gone if id in places}, [r for _, r in new])
    for number, (sentence, rule) in enumerate(new):
        if (id := edits.get(number)) is None:
            id = _free_id(rule, {*places, *records})
            entries.append({"id": id, "text": rule.text} | _test_of(rule))
            if rule.critical:
                entries[-1]["critical"] = True
            revision.added.append(id)
        else:
            index, was = places[id]
            entries[index]["text"] = rule.text
            is_edited = _is_edited(was, records[id])
            if not is_edited:
                _set_test(entries[index], rule)
            (revision.to_check if is_edited else revision.reworded).append(id)
            gone.remove(id)
        records[id] = f"{_hash(sentence)}-{_hash(_test_of(rule))}"

    for id in sorted(gone, key=lambda id: -places[id][0] if id in places else 0):
        record = records.pop(id)
        if id in places and _is_edited(places[id][1], record):
            revision.to_check.append(id)
        elif id in places:
            del entries[places[id][0]]
            revision.removed.append(id)

    entries.fa.set_block_style()
    document["left_out"], document["compiled"] = list(left_out), records
    yaml.dump(document, written := io.StringIO())
    revision.text, revision.rules = written.getvalue(), len(entries)
    return revision


def _follow_renames(records: dict[str, str], rules: Mapping[str, Criterion]) -> None:
    """A rule under an id of a person's own is known by the id that its text would get."""
    for id, rule in rules.items():
        if id not in records and (was := slug(rule.text)) in records and was not in rules:
            records[id] = records.pop(was)


def _edits(gone: dict[str, str], new: Sequence[Criterion]) -> dict[int, str]:
    """The id of the old rule that each new one is an edit of, the likest pairs first."""
    pairs = [(fuzz.ratio(gone[id], rule.text), n, id) for n, rule in enumerate(new) for id in gone]
    edits: dict[int, str] = {}
    for likeness, number, id in sorted(pairs, reverse=True):
        if likeness >= _LEAST_LIKENESS and number not in edits and id not in edits.values():
            edits[number] = id
    return edits


def _test_of(rule: Criterion) -> dict[str, Any]:
    test = {key: value for key in _TEST if (value := getattr(rule, key)) is not None}
    return test if rule.ask else {key: test[key] for key in test if key != "want"}


def _set_test(entry: Any, rule: Criterion) -> None:
    for key in _TEST:
        entry.pop(key, None)
    for place, (key, value) in enumerate(_test_of(rule).items(), list(entry).index("text") + 1):
        entry.insert(place, key, value)


def _is_edited(rule: Criterion, record: str) -> bool:
    return _hash(_test_of(rule)) != record.partition("-")[2]


def _free_id(rule: Criterion, taken: Collection[str]) -> str:
    name = slug(rule.text) or "rule"
    names: Iterable[str] = (f"{name}-{number}" if number > 1 else name for number in count(1))
    return next(each for each in names if each not in taken)


def _hash(value: object) -> str:
    return digest(value)[:6]
