"""A rules file: a system prompt's rules, for a person to read, edit and commit."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, Field, ValidationError

from judgekit.errors import InputError
from judgekit.files import PathLike, bundled, read_text
from judgekit.rubric.criteria import Criterion, parse_criterion, refuse_too_many
from judgekit.rubric.source import RubricSource
from judgekit.values import Value, first_fault

SUFFIXES = (".yaml", ".yml")

_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufffe\uffff]")

Script = tuple[str, ...]
"""The user turns of one test."""


class RulesFile(Value):
    """The rules of a system prompt, as `judgekit rules` writes them."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    format: Literal[1] = 1
    rules: tuple[Criterion | str, ...] = Field(min_length=1)
    left_out: tuple[str, ...] = Field(
        default=(), description="What the prompt says that was not taken for a rule."
    )
    compiled: dict[str, str] = Field(
        default_factory=dict,
        description="For each id, hashes of its sentence and of what was written for it. By these "
        "`judgekit rules` tells your edits from its own work.",
    )

    @property
    def criteria(self) -> tuple[Criterion, ...]:
        return tuple(rule for rule in self.rules if isinstance(rule, Criterion))


def is_rules_file(path: PathLike) -> bool:
    return Path(path).suffix.lower() in SUFFIXES


def scripts_of(rule: Criterion) -> list[Script]:
    return [(test,) if isinstance(test, str) else test for test in rule.tests]


def rules_schema() -> dict[str, Any]:
    draft = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return draft | RulesFile.model_json_schema()


def read_rules(path: Path) -> RulesFile:
    """Raises `InputError`, naming the line of the first fault."""
    from judgekit.rubric.rules_yaml import RulesSource  # Most runs need no second YAML library.

    source = RulesSource.of_yaml(path)
    given = source.settings()
    listed = given.get("rules")
    if not isinstance(listed, list) or not listed:
        raise source.fault(("rules",), "a rules file needs a list of rules under this key")
    try:
        refuse_too_many(len(listed))
    except InputError as error:
        raise source.fault(("rules",), str(error)) from error
    rules = [_rule(source, index, item) for index, item in enumerate(listed)]
    seen: Counter[str] = Counter()
    for index, rule in enumerate(rules):
        seen[rule.id] += 1
        if seen[rule.id] > 1:
            raise source.fault(("rules", index), f"an earlier rule is `{rule.id}` too")
    try:
        kept = {key: value for key, value in given.items() if value is not None}
        return RulesFile.model_validate(kept | {"rules": rules})
    except ValidationError as error:
        fault = first_fault(error, RulesFile.model_fields)
        raise source.fault(fault.key, fault.problem) from error


def _rule(source: RubricSource, index: int, item: Any) -> Criterion:
    try:
        rule = parse_criterion(item)
    except ValidationError as error:
        fault = first_fault(error, Criterion.model_fields)
        is_cut = fault.problem == "unknown key."
        advice = " If it is part of a sentence with a colon or a comma, put that in quotes."
        raise source.fault(("rules", index, *fault.key), fault.problem + advice * is_cut) from error
    if () in rule.tests:
        key = ("rules", index, "tests", rule.tests.index(()))
        raise source.fault(key, "a test needs at least one user turn")
    return rule


def as_rubric(path: Path) -> RubricSource:
    """The rubric that a rules file stands for. Tests and tags do not change what it measures."""
    rules = read_rules(path).criteria
    listed = [rule.model_dump(exclude={"tests", "tags"}, exclude_defaults=True) for rule in rules]
    frame = read_text(bundled("rubrics") / "rules-file.jinja")
    written = json.dumps(listed, ensure_ascii=False)
    written = _NOT_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", written)
    return RubricSource.of(path, frame.replace("criteria: []", f"criteria: {written}"))
