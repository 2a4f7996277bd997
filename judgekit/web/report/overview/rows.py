"""A run's rows, worst first, with transcripts kept for only so many."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from judgekit.results.labels import PersonLabel
from judgekit.results.model import Result
from judgekit.results.series import Top
from judgekit.web.report.overview.baseline import Baseline, RowDiff
from judgekit.web.views.agreement import is_wrong
from judgekit.web.views.opinion import FAILING, Outcome, outcome_of, response_name
from judgekit.web.views.row import View, view_of
from judgekit.web.views.transcript import criterion_of
from judgekit.web.views.units import Unit

Mark = Literal["worse", "better", "new", "wrong", "disputed", "to_review", "labelled"]
Badness = tuple[int, bool, float]

EXCERPT = 140
_SEVERITY = {"critical": 3, "failed": 2, "unscored": 1}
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
    failed_turns: tuple[int, ...]
    marks: tuple[Mark, ...]
    labels: tuple[tuple[str, str], ...]
    """Who labelled it or one of its turns, and what they said."""
    excerpt: str
    diff: RowDiff | None = None
    view: View | None = None
    baseline_view: View | None = None


class Listing:
    def __init__(self, max_transcripts: int, baseline: Baseline | None) -> None:
        self._baseline = baseline
        self._entries: list[tuple[Badness, Entry]] = []
        self._worst = Top[tuple[int, Result | View]](max_transcripts)

    def add(self, unit: Unit) -> None:
        entry, result = entry_of(unit), unit.result
        if self._baseline:
            entry = _compared(entry, self._baseline.diff(unit))
        notable = bool(set(entry.marks) - {"new", "labelled"})
        badness = _SEVERITY.get(entry.outcome, 0), notable, _shortfall(result)
        if _ALWAYS_WHOLE.intersection(entry.marks):
            entry = replace(entry, view=view_of(result, unit.turns))
        else:
            # Each turn holds the whole conversation before it, which is too much to keep.
            kept = view_of(result, unit.turns) if unit.turns else result
            self._worst.add((len(self._entries), kept), *badness)
        self._entries.append((badness, entry))

    def entries(self) -> tuple[Entry, ...]:
        entries = [entry for _, entry in self._entries]
        for place, kept in self._worst.items():
            view = kept if isinstance(kept, View) else view_of(kept)
            entries[place] = replace(entries[place], view=view)
        if self._baseline:
            moved = {e.id for e in entries if e.view and e.diff and e.diff.direction != "same"}
            old = self._baseline.views(moved)
            entries = [replace(e, baseline_view=old[e.id]) if e.id in old else e for e in entries]
        order = sorted(range(len(entries)), key=lambda place: self._entries[place][0], reverse=True)
        return tuple(entries[place] for place in order)


def entry_of(unit: Unit) -> Entry:
    result, parts = unit.result, unit.parts
    failing = (name for r, _ in parts for name, d in r.dimensions.items() if not d.passed)
    failed = [turn for turn in unit.turns if outcome_of(turn) in FAILING]
    excerpt = " ".join(_opening(failed[0] if failed else result)[: 2 * EXCERPT].split())
    marks: dict[Mark, bool] = {
        "wrong": any(is_wrong(*part) for part in parts),
        "disputed": any(ratings.disputed for _, ratings in parts),
        "to_review": any(ratings.decided is None for _, ratings in unit.flagged),
        "labelled": any(ratings for _, ratings in parts),
    }
    return Entry(
        id=result.id,
        outcome=outcome_of(result),
        score=result.score if result.sample.responses is None else result.p_a,
        criterion=criterion_name(result),
        failing=tuple(dict.fromkeys(failing)),
        failed_turns=tuple(turn.turn or 0 for turn in failed),
        marks=tuple(mark for mark, holds in marks.items() if holds),
        labels=tuple(_labels(unit)),
        excerpt=excerpt if len(excerpt) <= EXCERPT else excerpt[: EXCERPT - 1] + "…",
    )


def criterion_name(result: Result) -> str:
    return ": ".join(criterion_of(result).values())


def _compared(entry: Entry, diff: RowDiff | None) -> Entry:
    if diff is None:
        return replace(entry, marks=("new", *entry.marks))
    marks = entry.marks if diff.direction == "same" else (diff.direction, *entry.marks)
    return replace(entry, marks=marks, diff=diff)


def _opening(result: Result) -> str:
    sample = result.sample
    if result.kind == "rollup":
        return next((m.content for m in sample.messages if m.role == "user"), "")
    return sample.response or sample.prompt


def _labels(unit: Unit) -> Iterator[tuple[str, str]]:
    if (own := unit.result.sample.label) is not None:
        yield "The row's label", _meaning(own, unit.result)
    for result, ratings in unit.parts:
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


def _shortfall(result: Result) -> float:
    if result.sample.responses is not None:
        return -(result.confidence or 0)
    score = result.score or 0
    return -score if result.rubric.higher_is_better else score
