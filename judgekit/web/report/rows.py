"""The list of rows, worst first, with transcripts kept for only so many."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pydantic_core import to_json

from judgekit.phrases import excerpt
from judgekit.results.baseline import RowChange
from judgekit.results.labels import PersonLabel
from judgekit.results.model import Result
from judgekit.results.ratings import Ratings
from judgekit.results.row import FAILING, Outcome, Row, badness, outcome_of
from judgekit.results.series import Top
from judgekit.web.report.page import Page, pack
from judgekit.web.report.words import OUTCOMES, spelled
from judgekit.web.views.agreement import is_flagged, is_wrong
from judgekit.web.views.opinion import View, response_name, view_of
from judgekit.web.views.transcript import criterion_of

Mark = Literal["worse", "better", "new", "wrong", "disputed", "to_review", "labelled"]
Rated = Sequence[tuple[Result, Ratings]]
"""A row's results, each with what people said of it. A ranking comes once for each pair."""

EXCERPT = 140
MARKS: dict[Mark, str] = {
    "worse": "Worse",
    "better": "Better",
    "new": "New",
    "wrong": "Judge wrong",
    "disputed": "Disputed",
    "to_review": "To review",
    "labelled": "Reviewed",
}
_ALWAYS_WHOLE: set[Mark] = {"worse", "wrong", "disputed"}


@dataclass(frozen=True, slots=True)
class Entry:
    """One line of the list of rows."""

    id: str
    outcome: Outcome
    score: float | None
    """A pair's is its `p_a`."""
    criterion: str
    failing: tuple[str, ...]
    """Dimensions that it, or one of its turns, failed."""
    broken: dict[str, str]
    """The text of each rule that it broke, by id."""
    failed_turns: tuple[int, ...]
    marks: tuple[Mark, ...]
    labels: tuple[tuple[str, str], ...]
    """Who labelled it or one of its turns, and what they said."""
    excerpt: str
    diff: RowChange | None = None
    """Only on a row that got worse or better."""
    view: View | None = None
    baseline_view: View | None = None


class Listing:
    def __init__(self, max_transcripts: int, baseline: Iterable[Row] | None) -> None:
        self._baseline = baseline
        self._entries: list[tuple[tuple[int, bool, float], Entry]] = []
        self._worst = Top[tuple[int, Row | View]](max_transcripts)

    def add(self, row: Row, rated: Rated, change: RowChange | None) -> None:
        entry = entry_of(row, rated)
        if self._baseline is not None:
            entry = _compared(entry, change)
        gravity, shortfall = badness(row.result)
        rank = gravity, bool(set(entry.marks) - {"new", "labelled"}), shortfall
        if _ALWAYS_WHOLE.intersection(entry.marks):
            entry = replace(entry, view=view_of(row))
        else:
            # Each turn holds the whole conversation before it, which is too much to keep.
            self._worst.add((len(self._entries), view_of(row) if row.turns else row), *rank)
        self._entries.append((rank, entry))

    def entries(self) -> tuple[Entry, ...]:
        entries = [entry for _, entry in self._entries]
        for place, kept in self._worst.items():
            view = kept if isinstance(kept, View) else view_of(kept)
            entries[place] = replace(entries[place], view=view)
        moved = {e.id: n for n, e in enumerate(entries) if e.view and e.diff}
        for row in self._baseline if self._baseline and moved else ():
            if (at := moved.get(row.result.id)) is not None:
                entries[at] = replace(entries[at], baseline_view=view_of(row))
        order = sorted(range(len(entries)), key=lambda place: self._entries[place][0], reverse=True)
        return tuple(entries[place] for place in order)


def entry_of(row: Row, rated: Rated = ()) -> Entry:
    result, every = row.result, row.results
    failing = (name for one in every for name, d in one.dimensions.items() if not d.passed)
    # A person looks at a conversation's flagged turns if it has any, and else at the whole.
    by_turn = any(map(is_flagged, row.turns))
    flagged = (said for one, said in rated if is_flagged(one) and one.is_turn == by_turn)
    failed = [turn for turn in row.turns if outcome_of(turn) in FAILING]
    marks: dict[Mark, bool] = {
        "wrong": any(is_wrong(*part) for part in rated),
        "disputed": any(ratings.disputed for _, ratings in rated),
        "to_review": any(said.decided is None for said in flagged),
        "labelled": any(ratings for _, ratings in rated),
    }
    return Entry(
        id=result.id,
        outcome=outcome_of(result),
        score=result.score if result.sample.responses is None else result.p_a,
        criterion=criterion_name(result),
        failing=tuple(dict.fromkeys(failing)),
        broken={c.id: c.text for reply in row.replies for c in reply.criteria if c.broken},
        failed_turns=tuple(turn.turn or 0 for turn in failed),
        marks=tuple(mark for mark, holds in marks.items() if holds),
        labels=tuple(_labels(result, rated)),
        excerpt=excerpt(_opening(failed[0] if failed else result), EXCERPT),
    )


def criterion_name(result: Result) -> str:
    return ": ".join(criterion_of(result).values())


def _compared(entry: Entry, diff: RowChange | None) -> Entry:
    if diff is None:
        return replace(entry, marks=("new", *entry.marks))
    if diff.direction == "same":
        return entry
    return replace(entry, marks=(diff.direction, *entry.marks), diff=diff)


def _opening(result: Result) -> str:
    sample = result.sample
    if result.kind == "rollup":
        return next((m.content for m in sample.messages if m.role == "user"), "")
    return sample.response or sample.prompt


def _labels(whole: Result, rated: Rated) -> Iterator[tuple[str, str]]:
    if (own := whole.sample.label) is not None:
        yield "The row's label", _meaning(own, whole)
    for result, ratings in rated:
        where = f", turn {result.turn}" if result.is_turn else ""
        for label in ratings.labels:
            yield f"{label.reviewer}{where}", _answer(label, result)
        if settled := ratings.settlement:
            yield f"Settled by {settled.reviewer}{where}", _answer(settled, result)


def _answer(label: PersonLabel, result: Result) -> str:
    better = label.preference and response_name(label.preference[0])
    return _meaning(better or label.label, result)


def _meaning(label: bool | float | str, result: Result) -> str:
    if isinstance(label, bool):
        return "Should pass" if label == result.rubric.higher_is_better else "Should fail"
    if isinstance(label, str):
        return "A tie" if label == "TIE" else f"{label} is better"
    return f"{label:g}"


def rows_page(slug: str, title: str, entries: Sequence[Entry], order: str, note: str = "") -> Page:
    """`order` says how the entries are sorted. A filter that would change nothing is left out."""
    marks = Counter(mark for entry in entries for mark in entry.marks)
    outcomes = {entry.outcome for entry in entries}
    criteria = sorted({entry.criterion for entry in entries})
    failing = sorted({name for entry in entries for name in entry.failing})
    rules = Counter(id for entry in entries for id in entry.broken)
    values = {
        "total": len(entries),
        "marks": [(mark, name, marks[mark]) for mark, name in MARKS.items() if marks[mark]],
        "outcomes": {outcome: name for outcome, name in OUTCOMES.items() if outcome in outcomes},
        "rules": [(id, f"Breaks {id}") for id, _ in rules.most_common()],
        "pairs": bool(outcomes & {"A", "B", "TIE"}),
        "failing": [(name, f"Fails {spelled(name).lower()}") for name in failing],
        "criteria": [(name, name) for name in criteria if name and len(criteria) > 1],
        "cut": sum(entry.view is None for entry in entries),
        "excerpt": EXCERPT,
        "order": order,
        "note": note,
        "data": pack(to_json(entries, exclude_none=True)),
    }
    return Page(slug, title, values, template="rows")
