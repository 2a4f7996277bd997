"""The list of rows: a run's, or those of a golden set that the judge gets wrong."""

from collections import Counter
from collections.abc import Sequence

from pydantic_core import to_json

from judgekit.web.report.overview.rows import EXCERPT, Entry
from judgekit.web.report.page import Page, pack
from judgekit.web.report.words import MARKS, OUTCOMES, spelled


def rows_page(slug: str, title: str, entries: Sequence[Entry], order: str, note: str = "") -> Page:
    """`order` says how the entries are sorted. A filter that would change nothing is left out."""
    marks = Counter(mark for entry in entries for mark in entry.marks)
    outcomes = {entry.outcome for entry in entries}
    criteria = sorted({entry.criterion for entry in entries})
    failing = sorted({name for entry in entries for name in entry.failing})
    values = {
        "total": len(entries),
        "marks": [(mark, name, marks[mark]) for mark, name in MARKS.items() if marks[mark]],
        "outcomes": {outcome: name for outcome, name in OUTCOMES.items() if outcome in outcomes},
        "failing": [(name, f"Fails {spelled(name).lower()}") for name in failing],
        "criteria": [(name, name) for name in criteria if name and len(criteria) > 1],
        "cut": sum(entry.view is None for entry in entries),
        "excerpt": EXCERPT,
        "order": order,
        "note": note,
        "data": pack(to_json(entries, exclude_none=True)),
    }
    return Page(slug, title, values, template="rows")
