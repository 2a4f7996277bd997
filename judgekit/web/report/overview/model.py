"""The figures of a run, as a report shows them. Every interval is 95%."""

from dataclasses import dataclass
from datetime import datetime

from judgekit.results.model import JudgeInfo, RubricInfo
from judgekit.results.summary import Summary
from judgekit.statistics.intervals import Estimate
from judgekit.web.report.overview.rows import Entry, Mark
from judgekit.web.views.agreement import Agreement
from judgekit.web.views.opinion import Outcome


@dataclass(frozen=True)
class Part:
    """The figures of one dimension, turn or criterion."""

    name: str
    failing: Estimate | None
    mean: Estimate | None


@dataclass(frozen=True)
class Histogram:
    bins: list[tuple[float, float]]
    exact: bool
    """Each bin holds one score, which lies at its middle."""
    counts: dict[Outcome, list[int]]


@dataclass(frozen=True)
class Overview:
    summary: Summary
    rubric: RubricInfo
    judges: tuple[JudgeInfo, ...]
    latest: datetime
    noun: str
    """What one row is: a response, a conversation, a comparison, or if they are mixed a row."""
    outcomes: dict[Outcome, int]
    critical: dict[str, int]
    unfinished: int
    """Rows that a rerun can mend, whether they are in the file or missing from it."""
    open_ended: bool
    """The run read a stream, whose end is not in the file."""
    mixed: str | None
    """How the rows were not all measured alike."""
    calibrations: frozenset[str | None]
    pass_rate: Estimate | None
    """Of all rows, unscored ones included, as a gate counts it."""
    firsts: dict[int, Estimate]
    """How often each of more than two responses ranked first."""
    histogram: Histogram | None
    dimensions: list[Part]
    turns: list[Part]
    criteria: list[Part]
    people: dict[str, Agreement]
    """By how the reviewers' rows were drawn."""
    entries: tuple[Entry, ...]
    """Worst first."""

    @property
    def rows(self) -> int:
        return len(self.entries)

    @property
    def win_rate(self) -> Estimate | None:
        return self.summary.preferences.win_rate if self.summary.preferences else None

    def marked(self, mark: Mark) -> list[Entry]:
        return [entry for entry in self.entries if mark in entry.marks]
