"""A gate's report as JUnit XML and as Markdown. Users' text is markup in neither."""

import re
from collections.abc import Iterable, Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from judgekit.gating.model import GateReport
from judgekit.gating.words import (
    CHANGE_HEADER,
    change_cells,
    facts,
    row_cells,
    worse_dimensions,
)
from judgekit.results.findings import Finding

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$]")
# Hosts turn these into mentions, links and references even when they are escaped.
_AUTOLINK = re.compile(r"(?<![a-z0-9])@|#(?=\d)|:(?=//)|www(?=\.)", re.IGNORECASE)
# A pull request's comment holds 65,536 characters.
_ROWS, _CELL = 20, 400


def to_junit(report: GateReport) -> str:
    """One suite holds the gate's checks, and another has a case for every row."""
    root = Element("testsuites", name="judgekit")
    checks = SubElement(root, "testsuite", name="gate")
    for check in report.checks:
        case = SubElement(checks, "testcase", classname="gate", name=check.name)
        if not check.passed:
            SubElement(case, "failure", message=check.message).text = check.message
    name = report.rubric or "rows"
    rows = SubElement(root, "testsuite", name=name)
    for finding in report.findings:
        case = SubElement(rows, "testcase", classname=name, name=finding.id)
        if finding.outcome not in ("passed", "scored"):
            tag = "error" if finding.outcome == "unscored" else "failure"
            fault = SubElement(case, tag, type=finding.outcome, message=finding.headline)
            fault.text = finding.describe()
    for suite in (root, checks, rows):
        for count, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            suite.set(count, str(sum(1 for _ in suite.iter(tag))))
    indent(root)
    xml = _NOT_XML.sub("\N{REPLACEMENT CHARACTER}", tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{xml}\n'


def to_markdown(report: GateReport) -> str:
    """A summary short enough for a pull request, however large the run."""
    return "\n\n".join(_sections(report)) + "\n"


def _sections(report: GateReport) -> Iterator[str]:
    yield f"## judgekit gate: {'passed' if report.passed else 'failed'}"
    yield "\n".join(f"- {'✅' if c.passed else '❌'} {_text(c.message)}" for c in report.checks)
    yield "\n".join(f"**{name}:** {_text(value)}  " for name, value in facts(report))
    yield from (f"> {_text(note)}" for note in report.notes)
    if report.baseline:
        measures, dimensions = report.baseline.measures, worse_dimensions(report)
        yield from _table("Against the baseline", CHANGE_HEADER, list(map(change_cells, measures)))
        yield from _table(
            "Dimensions that got worse", CHANGE_HEADER, list(map(change_cells, dimensions))
        )
        worse = list(map(row_cells, report.baseline.worse))
        yield from _table("Rows that got worse", ("Row", "Baseline", "Now"), worse)
    failures = list(map(_finding_cells, report.failures))
    yield from _table("Rows that did not pass", ("Row", "Why", "Evidence"), failures)


def _finding_cells(finding: Finding) -> tuple[str, str, str]:
    return finding.headline, "; ".join(finding.reasons), finding.quote


def _table(title: str, header: Sequence[str], rows: Sequence[Iterable[str]]) -> Iterator[str]:
    if not rows:
        return
    yield f"### {title}"
    lines = (header, ["---"] * len(header), *(map(_text, row) for row in rows[:_ROWS]))
    yield "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
    if len(rows) > _ROWS:
        yield f"And {len(rows) - _ROWS:,} more."


def _text(text: str) -> str:
    line = _NOT_XML.sub("\N{REPLACEMENT CHARACTER}", " ".join(text.split()))
    line = _AUTOLINK.sub("\\g<0>\N{WORD JOINER}", _MARKUP.sub(r"\\\g<0>", line))
    return line if len(line) <= _CELL else line[:_CELL].rstrip("\\") + "…"
