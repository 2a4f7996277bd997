"""Reads a run once, and adds to its summary what only a report has room for."""

from collections import Counter, defaultdict

from judgekit.errors import InputError
from judgekit.results.census import Census
from judgekit.results.files import ResultSource
from judgekit.results.labels import Labels, load_labels
from judgekit.results.model import JudgeInfo, Result
from judgekit.results.series import Series
from judgekit.results.setup import Setups
from judgekit.results.summary import Tally
from judgekit.web.report.overview.baseline import Baseline
from judgekit.web.report.overview.histogram import histogram
from judgekit.web.report.overview.model import Overview, Part
from judgekit.web.report.overview.people import People
from judgekit.web.report.overview.rows import Listing, criterion_name
from judgekit.web.views.units import Rated, Unit, iter_units

Scale = tuple[float, float] | None


class Breakdown:
    """Failures and scores by dimension, turn or criterion."""

    def __init__(self) -> None:
        self._series = defaultdict[str, tuple[Series, Series]](lambda: (Series(), Series()))

    def add(self, name: str, passed: bool | None, score: float | None, group: str) -> None:
        failing, scores = self._series[name]
        if passed is not None:
            failing.add(not passed, group)
        if score is not None:
            scores.add(score, group)

    def parts(self, scale: Scale) -> list[Part]:
        """The most failing first."""
        parts = (Part(name, f.rate(), s.mean(scale)) for name, (f, s) in self._series.items())
        return sorted(parts, key=lambda part: -part.failing.value if part.failing else 0)


class Reading:
    def __init__(self, first: Result, labels: Labels) -> None:
        self.first, self.latest, self.setups = first, first.timestamp, Setups()
        self.judges: dict[str, JudgeInfo] = {}
        self.nouns: set[str] = set()
        self.calibrations: set[str | None] = set()
        self.critical, self.passes = Counter[str](), Series()
        self.firsts = defaultdict[int, Series](Series)
        self.dimensions, self.turns, self.criteria = Breakdown(), Breakdown(), Breakdown()
        self.tally, self.people = Tally(), People(labels)

    def add(self, unit: Unit) -> None:
        result, group = unit.result, unit.result.group_id
        if result.reason != "bad_row":
            self._describe(result)
            self.criteria.add(criterion_name(result), result.passed, result.score, group)
        self.setups.add(result)
        self.critical.update(set(result.critical))
        self.passes.add(result.passed is True, group)
        if result.ranking and len(result.ranking) > 2:
            for index in result.ranking:
                self.firsts[index].add(index == result.ranking[0], group)
        for one, ratings in unit.parts:
            self.tally.add(one)
            self.people.add(one, ratings)
        for one in unit.turns or [result]:
            if one.is_turn:
                self.turns.add(str(one.turn), one.passed, one.score, group)
            for name, dimension in one.dimensions.items():
                self.dimensions.add(name, dimension.passed, dimension.score, group)

    def _describe(self, result: Result) -> None:
        if self.first.reason == "bad_row":
            self.first = result
        if _kind(self.first) != _kind(result):
            both = (f"row {one.id} was {_kind(one)[0]}" for one in (self.first, result))
            raise InputError(f"Report on one run at a time: {' and '.join(both)}.")
        self.latest = max(self.latest, result.timestamp)
        self.nouns.add(_noun(result))
        if result.status == "scored":
            self.judges.setdefault(result.judge.fingerprint, result.judge)
            self.calibrations.add(result.calibration.hash if result.calibration else None)


def overview(
    results: ResultSource, *, max_transcripts: int, baseline: Baseline | None = None
) -> Overview:
    labels = load_labels(results)
    run, listing = None, Listing(max_transcripts, baseline)
    orphans: list[Rated] = []
    for unit in iter_units(results, labels, orphans, census := Census()):
        run = run or Reading(unit.result, labels)
        run.add(unit)
        listing.add(unit)
    if run is None:
        raise InputError("There are no finished results to report on. Run `judgekit score` first.")
    summary, entries, scale = run.tally.summary(), listing.entries(), run.first.rubric.scale
    cut_short = len({turn.id.rpartition("#")[0] for turn, _ in orphans})
    return Overview(
        summary=summary,
        rubric=run.first.rubric,
        judges=tuple(run.judges.values()) or (run.first.judge,),
        latest=run.latest,
        noun=run.nouns.pop() if len(run.nouns) == 1 else "row",
        outcomes=Counter(entry.outcome for entry in entries),
        critical=dict(run.critical.most_common()),
        unfinished=summary.unfinished + max(cut_short, census.gap.rows),
        open_ended=census.gap.open_ended,
        mixed=run.setups.mixed,
        calibrations=frozenset(run.calibrations),
        pass_rate=run.passes.rate() if summary.pass_rate else None,
        firsts={n: rate for n in sorted(run.firsts) if (rate := run.firsts[n].rate())},
        histogram=histogram(entries, (0, 1) if summary.preferences else scale),
        dimensions=run.dimensions.parts(scale),
        turns=sorted(run.turns.parts(scale), key=lambda part: int(part.name)),
        criteria=[part for part in run.criteria.parts(scale) if part.name],
        people=run.people.by_draw(),
        entries=entries,
    )


def _kind(result: Result) -> tuple[str, Scale]:
    verb = "scored" if result.sample.responses is None else "compared"
    return f"{verb} by {result.rubric.name}", result.rubric.scale


def _noun(result: Result) -> str:
    if result.sample.responses is not None:
        return "comparison"
    return "conversation" if result.kind == "rollup" else "response"
