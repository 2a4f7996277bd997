"""The tests in a rules file, as scripts."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from judgekit.errors import InputError
from judgekit.rubric.rules_file import Script, is_rules_file, read_rules, scripts_of
from judgekit.samples.reader import Source
from judgekit.values import digest

log = logging.getLogger(__name__)


def with_rule_tests(source: Source) -> Source:
    """The source, with each rules file in it replaced by its tests. With none, the same object."""
    is_list = isinstance(source, Sequence) and not isinstance(source, str)
    items: Any = source if is_list else [source]
    files = [isinstance(item, str | os.PathLike) and is_rules_file(item) for item in items]
    if not any(files):
        return source
    found: list[Any] = []
    for item, is_file in zip(items, files, strict=True):
        found += _tests_in(Path(item)) if is_file else [item]
    return found


def _tests_in(path: Path) -> list[dict[str, Any]]:
    """An id depends on the user turns alone, so that runs pair up after any edit of the rules."""
    rules = read_rules(path).criteria
    tests: dict[Script, str] = {}
    for rule in rules:
        for script in scripts_of(rule):
            tests.setdefault(script, rule.id)  # Every rule is judged in every conversation.
    if not tests:
        raise InputError(
            f"No rule in {path} has `tests`, so there is nothing to play. "
            f"`judgekit rules PROMPT_FILE --tests 10 --out {path}` writes them."
        )
    if bare := [rule.id for rule in rules if not rule.tests]:
        log.warning("%d of %d rules have no tests: %s.", len(bare), len(rules), ", ".join(bare))
    return [
        {
            "id": f"test-{digest(script)[:12]}",
            "messages": [{"role": "user", "content": turn} for turn in script],
            "rule": id,
        }
        for script, id in tests.items()
    ]
