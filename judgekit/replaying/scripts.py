"""What a replay plays: scripts and rules files' tests, as the turns that an assistant gets."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from judgekit.errors import InputError
from judgekit.files import is_path
from judgekit.messages import Message
from judgekit.replaying.player import FORMAT_VERSION, Rollout
from judgekit.rubric.rules_file import Script, is_rules_file, read_rules, scripts_of
from judgekit.run.settings import RunSettings
from judgekit.samples.model import Sample
from judgekit.samples.reader import BadRow, Source, read_scripts
from judgekit.values import digest

log = logging.getLogger(__name__)


def with_rule_tests(source: Source) -> Source:
    """The source, with each rules file in it replaced by its tests. With none, the same object."""
    is_list = isinstance(source, Sequence) and not isinstance(source, str)
    items: Any = source if is_list else [source]
    files = [is_path(item) and is_rules_file(item) for item in items]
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


def load_scripts(source: Source, columns: Mapping[str, str] | None) -> list[Sample]:
    scripts, notices = [], Counter[str]()
    for row in read_scripts(source, columns=columns):
        version = row.sample.extra.get("format_version")
        if "replay" in row.sample.extra and isinstance(version, int) and version > FORMAT_VERSION:
            raise InputError(f"{row.where} was written by a newer judgekit. Upgrade judgekit.")
        if isinstance(row, BadRow):
            raise InputError(f"{row.where}: {row.problem}")
        scripts.append(row.sample)
        notices.update(row.notices)
    if not scripts:
        raise InputError("The input holds no scripts.")
    _warn(notices, scripts)
    return scripts


def rollouts_of(
    scripts: Sequence[Sample], system: str | None, settings: RunSettings, *, embedded: bool
) -> list[Rollout]:
    rollouts, notices = list[Rollout](), Counter[str]()
    numbers = range(1, settings.rollouts + 1) if settings.rollouts else [None]
    for script in scripts:
        tools = script.tools if settings.tools else ()
        if tools and embedded:
            tools = ()
            notices["An embedded model is not given tools. Put it behind a server."] += 1
        if settings.tools and not script.tools and any(m.tool_calls for m in script.messages):
            notices["The script calls tools but has no `tools`, so none are offered."] += 1
        if settings.rollouts and "rollout" in script.extra:
            notices["The script's own `rollout` field is replaced."] += 1
        inputs = _inputs(script, system, settings.max_turns)
        rollouts += (Rollout(script, inputs, tools, number) for number in numbers)
    _warn(notices, scripts)
    return rollouts


def _warn(notices: Counter[str], scripts: Sequence[Sample]) -> None:
    for notice, count in notices.items():
        log.warning("%s (%d of %d scripts)", notice, count, len(scripts))


def _inputs(script: Sample, system: str | None, max_turns: int | None) -> list[Message]:
    """What the assistant is given: the system prompt, user turns and any later system messages."""
    inputs = [message for message in script.messages if message.role in ("system", "user")]
    users = [place for place, message in enumerate(inputs) if message.role == "user"][:max_turns]
    opening, rest = inputs[: users[0]], inputs[users[0] : users[-1] + 1]
    if system is None and opening:
        return [*opening, *rest]
    text = script.persona if system is None else system
    return [Message(role="system", content=text), *rest] if text else rest
