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
from judgekit.results.files import ResultSource
from judgekit.results.labels import Answer, subject_of, topic_of, verdict_of
from judgekit.results.model import JudgeInfo, Result
from judgekit.results.ratings import Labels, Ratings, load_labels
from judgekit.results.row import Outcome, Row
from judgekit.results.series import Series
from judgekit.results.totals import Part
from judgekit.statistics.intervals import Estimate
from judgekit.web.report.rows import Entry, Listing, Mark, criterion_name
from judgekit.web.views.agreement import Agreement, AgreementTally

Scale = tuple[float, float] | None

_USUAL_LIMITS = Limits()
_BINS, _MOST_STEPS = 20, 100
_NO_RESULTS = "There are no finished results to report on. Run `judgekit score` first."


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


def _higher(a: Result, b: Result) -> Answer | None:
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


class Overview:
    """A run's figures and rows. `baseline` is read twice: for its grades, and then for its text."""

    def __init__(
        self,
        results: ResultSource,
        *,
        max_transcripts: int,
        baseline: ResultSource | None = None,
        calibration: Calibration | None = None,
        limits: Limits = _USUAL_LIMITS,
    ) -> None:
        self.gated = baseline is not None or limits.min_pass_rate is not None
        """Without a baseline or a least pass rate, a run can fail but not pass."""
        gate = Gate(results, baseline, calibration if self.gated else None, limits)
        run, labels = gate.run, load_labels(results)
        listing = Listing(max_transcripts, None if baseline is None else gate.read(baseline))
        details, people = _Details(), _People(labels)
        for row in run:
            rated = [
                (one, said) for one in row.results for said in labels.pairs(one) or [Ratings()]
            ]
            details.add(row)
            counts = self.gated or row.result.sample.responses is None
            listing.add(row, rated, gate.add(row) if counts else None)
            for result, ratings in rated:
                people.add(result, ratings)
        if (first := run.setups.first) is None or details.latest is None:
            raise InputError(_NO_RESULTS)
        if run.setups.other_rubric:
            raise InputError(f"Report on one run at a time: {run.setups.other_rubric}.")

        self.stored, self.summary = run, run.tally.summary()
        self.rubric, self.latest = first.rubric, details.latest
        self.judges = tuple(details.judges.values()) or (first.judge,)
        self.calibrations, self.outcomes = details.calibrations, run.totals.outcomes
        self.critical = dict(details.critical.most_common())
        self.noun = details.nouns.pop() if len(details.nouns) == 1 else "row"
        """A response, a conversation or a comparison, or if they are mixed a row."""
        self.entries = listing.entries()
        """Worst first."""
        self.people = people.by_draw()

        pairs, scale = self.summary.preferences, first.rubric.scale
        self.pass_rate, self.win_rate = self.summary.pass_rate, pairs.win_rate if pairs else None
        self.firsts = {n: rate for n, s in sorted(details.firsts.items()) if (rate := s.rate())}
        """How often each of more than two responses ranked first."""
        self.histogram = _histogram(self.entries, (0, 1) if pairs else scale)
        self.dimensions = _figures(run.totals.dimensions, scale)
        self.turns = sorted(_figures(details.turns, scale), key=lambda part: int(part.name))
        self.criteria = _figures(details.criteria, scale)

        self.gate = None if pairs else gate.report()
        """Comparisons neither pass nor fail."""
        self.baseline = self.gate.baseline if self.gate else None
        self.refusal = gate.refusal

    def marked(self, mark: Mark) -> list[Entry]:
        return [entry for entry in self.entries if mark in entry.marks]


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
