"""Reads a run once, and adds to its summary what only a report has room for."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

import numpy as np

from judgekit.calibration.model import Calibration
from judgekit.errors import InputError
from judgekit.gating.api import Gate, Limits
from judgekit.gating.model import GateReport
from judgekit.results.baseline import BaselineComparison
from judgekit.results.files import ResultSource
from judgekit.results.labels import subject_of, topic_of
from judgekit.results.model import JudgeInfo, Result, RubricInfo
from judgekit.results.ratings import Labels, Ratings, load_labels
from judgekit.results.row import Outcome, Row
from judgekit.results.series import Series
from judgekit.results.summary import Summary
from judgekit.results.totals import Part
from judgekit.statistics.intervals import Estimate
from judgekit.web.report.rows import Entry, Listing, Mark, criterion_name
from judgekit.web.views.agreement import Agreement, AgreementTally, Verdict, verdict_of

Scale = tuple[float, float] | None

_USUAL_LIMITS = Limits()
_BINS, _MOST_STEPS = 20, 100


@dataclass(frozen=True)
class PartFigures:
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
    notes: tuple[str, ...]
    firsts: dict[int, Estimate]
    """How often each of more than two responses ranked first."""
    histogram: Histogram | None
    dimensions: list[PartFigures]
    turns: list[PartFigures]
    criteria: list[PartFigures]
    people: dict[str, Agreement]
    """By how the reviewers' rows were drawn."""
    entries: tuple[Entry, ...]
    """Worst first."""
    gate: GateReport | None
    """None for comparisons, which neither pass nor fail."""
    gated: bool
    """A baseline or a least pass rate was given, without which a run can fail but not pass."""
    refusal: str | None
    """Why the gate gives no answer."""

    @property
    def baseline(self) -> BaselineComparison | None:
        return self.gate.baseline if self.gate else None

    @property
    def rows(self) -> int:
        return self.summary.rows

    @property
    def pass_rate(self) -> Estimate | None:
        return self.summary.pass_rate

    @property
    def win_rate(self) -> Estimate | None:
        return self.summary.preferences.win_rate if self.summary.preferences else None

    def marked(self, mark: Mark) -> list[Entry]:
        return [entry for entry in self.entries if mark in entry.marks]


class _People:
    """Agreement with people, kept apart by how their rows were drawn."""

    def __init__(self, labels: Labels) -> None:
        self._labels, self._draws = labels, defaultdict[str, AgreementTally](AgreementTally)
        self._blind = {(label.subject, label.against): None for label in labels if label.against}
        self._sought = {subject for both in self._blind for subject in both}
        self._found: dict[str | None, Result] = {}

    def add(self, result: Result, ratings: Ratings) -> None:
        if ratings:
            verdict = verdict_of(result, ratings.pair)
            self._draws[ratings.drawn].add(ratings, verdict, result.group_id)
        if self._sought and (subject := subject_of(result)) in self._sought:
            self._found.setdefault(subject, result)

    def by_draw(self) -> dict[str, Agreement]:
        blind = AgreementTally()
        for first, second in self._blind:
            if (a := self._found.get(first)) and (b := self._found.get(second)):
                ratings = self._labels.of(topic_of(a, b), a.id)
                blind.add(ratings, _higher(a, b), a.group_id)
        draws = {name: self._draws[name].agreement() for name in ("random", "flagged")}
        # A is always the high scorer, but stood on either side, so nobody could always pick it.
        draws["blind_pair"] = blind.agreement().replace(commonest=0.5)
        return {name: found for name, found in draws.items() if found.judge or found.reviewers}


def _higher(a: Result, b: Result) -> Verdict | None:
    if a.score is None or b.score is None:
        return None
    return "A" if a.score > b.score else "B" if a.score < b.score else "TIE"


class _Details:
    """What a report shows of the rows, and a summary does not."""

    def __init__(self) -> None:
        self.latest: datetime | None = None
        self.judges: dict[str, JudgeInfo] = {}
        self.nouns: set[str] = set()
        self.calibrations: set[str | None] = set()
        self.critical = Counter[str]()
        self.firsts = defaultdict[int, Series](Series)
        self.turns, self.criteria = defaultdict[str, Part](Part), defaultdict[str, Part](Part)

    def add(self, row: Row) -> None:
        result, group = row.result, row.result.group_id
        self.latest = max(self.latest or result.timestamp, result.timestamp)
        self.critical.update(set(result.critical))
        if result.reason != "bad_row":
            self.nouns.add(_noun(result))
            if name := criterion_name(result):
                self.criteria[name].add(result.passed, result.score, group)
        if result.status == "scored":
            self.judges.setdefault(result.judge.fingerprint, result.judge)
            self.calibrations.add(result.calibration.hash if result.calibration else None)
        if result.ranking and len(result.ranking) > 2:
            for index in result.ranking:
                self.firsts[index].add(index == result.ranking[0], group)
        for turn in row.turns:
            self.turns[str(turn.turn)].add(turn.passed, turn.score, group)


def overview(
    results: ResultSource,
    *,
    max_transcripts: int,
    baseline: ResultSource | None = None,
    calibration: Calibration | None = None,
    limits: Limits = _USUAL_LIMITS,
) -> Overview:
    """`baseline` is read twice: for its grades, and then for the text of the rows that moved."""
    gated = baseline is not None or limits.min_pass_rate is not None
    gate = Gate(results, baseline, calibration if gated else None, limits)
    run, labels = gate.run, load_labels(results)
    listing = Listing(max_transcripts, None if baseline is None else gate.read(baseline))
    details, people = _Details(), _People(labels)
    for row in run:
        rated = [(result, labels.ratings(result)) for result in row.results]
        details.add(row)
        counts = gated or row.result.sample.responses is None
        listing.add(row, rated, gate.add(row) if counts else None)
        for result, ratings in rated:
            people.add(result, ratings)
    if run.setups.first is None or details.latest is None:
        raise InputError("There are no finished results to report on. Run `judgekit score` first.")
    if run.setups.other_rubric:
        raise InputError(f"Report on one run at a time: {run.setups.other_rubric}.")
    first, summary, entries = run.setups.first, run.tally.summary(), listing.entries()
    scale = first.rubric.scale
    return Overview(
        summary=summary,
        rubric=first.rubric,
        judges=tuple(details.judges.values()) or (first.judge,),
        latest=details.latest,
        noun=details.nouns.pop() if len(details.nouns) == 1 else "row",
        outcomes=run.totals.outcomes,
        critical=dict(details.critical.most_common()),
        unfinished=run.missing_rows,
        open_ended=run.reader.gap.open_ended,
        mixed=run.setups.mixed,
        calibrations=frozenset(details.calibrations),
        notes=tuple(run.notes()),
        firsts={n: rate for n in sorted(details.firsts) if (rate := details.firsts[n].rate())},
        histogram=_histogram(entries, (0, 1) if summary.preferences else scale),
        dimensions=_figures(run.totals.dimensions, scale),
        turns=sorted(_figures(details.turns, scale), key=lambda part: int(part.name)),
        criteria=_figures(details.criteria, scale),
        people=people.by_draw(),
        entries=entries,
        gate=None if summary.preferences else gate.report(),
        gated=gated,
        refusal=gate.refusal,
    )


def _figures(parts: Mapping[str, Part], scale: Scale) -> list[PartFigures]:
    """The most failing first."""
    found = (PartFigures(n, p.failures.rate(), p.scores.mean(scale)) for n, p in parts.items())
    return sorted(found, key=lambda part: -part.failing.value if part.failing else 0)


def _histogram(entries: Iterable[Entry], scale: Scale) -> Histogram | None:
    """Scores that come in steps get a bar each, as even bins would merge some and leave gaps."""
    scores = defaultdict[Outcome, list[float]](list)
    for entry in entries:
        if entry.score is not None and entry.outcome != "unscored":
            scores[entry.outcome].append(round(entry.score, 6))
    if not scores:
        return None
    values = np.unique(np.concatenate(list(scores.values())))
    edges = np.histogram_bin_edges(values, _BINS, scale)
    span = edges[-1] - edges[0]
    step = np.diff(values).min(initial=span / 10)
    exact = bool(step * _MOST_STEPS >= span * 0.999)
    bins = np.column_stack([values - step / 2, values + step / 2]) if exact else [*pairwise(edges)]
    starts = [start for start, _ in bins[1:]]
    return Histogram(
        bins=[(float(start), float(end)) for start, end in bins],
        exact=exact,
        counts={
            outcome: np.bincount(np.digitize(each, starts), minlength=len(bins)).tolist()
            for outcome, each in scores.items()
        },
    )


def _noun(result: Result) -> str:
    if result.sample.responses is not None:
        return "comparison"
    return "conversation" if result.kind == "rollup" else "response"
