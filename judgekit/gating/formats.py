"""A gate's report as JUnit XML and as Markdown. Users' text is markup in neither."""

import re
from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from judgekit.gating.model import GateReport
from judgekit.gating.words import (
    Table,
    baseline_tables,
    facts,
    rule_answer,
    rule_counts,
    rules_of,
    rules_table,
)
from judgekit.results.rules import RuleChange

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$]")
# Hosts turn these into mentions, links and references even when they are escaped.
_AUTOLINK = re.compile(r"(?<![a-z0-9])@|#(?=\d)|:(?=//)|www(?=\.)", re.IGNORECASE)
# A pull request's comment holds 65,536 characters.
_ROWS, _CELL, _ROOM = 20, 400, 65_000
_SHORTEST_RULE = 70
"""Characters for a rule's words, and as many again for the rest of its line."""


def to_junit(report: GateReport) -> str:
    """One suite holds the gate's checks, one has a case for every rule, and one for every row."""
    root = Element("testsuites", name="judgekit")
    checks = SubElement(root, "testsuite", name="gate")
    for check in report.checks:
        case = SubElement(checks, "testcase", classname="gate", name=check.name)
        if not check.passed:
            SubElement(case, "failure", message=check.message).text = check.message
    if rules := rules_of(report):
        _add_rules(SubElement(root, "testsuite", name="rules"), rules)
    name = report.rubric or "rows"
    rows = SubElement(root, "testsuite", name=name)
    for finding in report.findings:
        case = SubElement(rows, "testcase", classname=name, name=finding.id)
        if finding.outcome not in ("passed", "scored"):
            tag = "error" if finding.outcome == "unscored" else "failure"
            fault = SubElement(case, tag, type=finding.outcome, message=finding.headline)
            fault.text = finding.describe()
    counted = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for suite in (root, *root):
        for count, tag in counted.items():
            suite.set(count, str(sum(1 for _ in suite.iter(tag))))
    indent(root)
    xml = _NOT_XML.sub("\N{REPLACEMENT CHARACTER}", tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{xml}\n'


def _add_rules(suite: Element, rules: Iterable[RuleChange]) -> None:
    """A rule fails if it got worse or, with nothing to compare it with, if it was broken."""
    for rule in rules:
        case = SubElement(suite, "testcase", classname="rules", name=rule.id)
        message = f'{rule_answer(rule)}. "{rule.text}" is {rule_counts(rule)}.'
        if not (rule.after and rule.after.applied):
            SubElement(case, "skipped", message=message)
        elif rule.answer == "worse" or (rule.after.broken and not rule.before):
            SubElement(case, "failure", message=message).text = message
        else:
            SubElement(case, "system-out").text = message


def to_markdown(report: GateReport) -> str:
    """A summary short enough for a pull request, however large the run."""
    opening, details = [*_opening(report)], [*_details(report)]
    room = max(_ROOM - sum(map(len, (*opening, *details))), 0)
    return "\n\n".join((*opening, *_rules(report, room), *details)) + "\n"


def _rules(report: GateReport, room: int) -> Iterator[str]:
    """A line for each, with shorter words where there are many."""
    each = room // max(len(rules_of(report)), 1)
    longest = min(max(each - _SHORTEST_RULE, _SHORTEST_RULE), _CELL)
    table = rules_table(report, lambda rule: f"{rule.id}: {rule.text}")
    return _table(table, room // (longest + _SHORTEST_RULE), longest)


def _opening(report: GateReport) -> Iterator[str]:
    yield f"## judgekit gate: {'passed' if report.passed else 'failed'}"
    yield "\n".join(f"- {'✅' if c.passed else '❌'} {_text(c.message)}" for c in report.checks)
    yield "\n".join(f"**{name}:** {_text(value)}  " for name, value in facts(report))
    yield from (f"> {_text(note)}" for note in report.notes)


def _details(report: GateReport) -> Iterator[str]:
    for table in baseline_tables(report.baseline) if report.baseline else ():
        yield from _table(table)
    failures = [(one.headline, "; ".join(one.reasons), one.quote) for one in report.failures]
    yield from _table(("Rows that did not pass", ("Row", "Why", "Evidence"), failures))


def _table(table: Table, most: int = _ROWS, longest: int = _CELL) -> Iterator[str]:
    title, header, rows = table
    if not rows:
        return
    yield f"### {title}"
    body = ([_text(cell, longest) for cell in row] for row in rows[:most])
    yield "\n".join(f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *body))
    if len(rows) > most:
        yield f"And {len(rows) - most:,} more."


def _text(text: str, longest: int = _CELL) -> str:
    line = _NOT_XML.sub("\N{REPLACEMENT CHARACTER}", " ".join(text.split()))
    line = _AUTOLINK.sub("\\g<0>\N{WORD JOINER}", _MARKUP.sub(r"\\\g<0>", line))
    return line if len(line) <= longest else line[:longest].rstrip("\\") + "…"
