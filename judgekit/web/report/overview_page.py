"""The pages on a run's figures: its overview, and what changed since a baseline."""

from collections import Counter
from collections.abc import Iterator

from judgekit.calibration.model import Calibration
from judgekit.gating import words as gate_words
from judgekit.phrases import count
from judgekit.results.baseline import BaselineComparison
from judgekit.statistics.intervals import Estimate
from judgekit.web.report import charts
from judgekit.web.report.charts import Axis, Chart, Point, Series
from judgekit.web.report.decision import Decision, decision_of, first_to_mend
from judgekit.web.report.overview import Histogram, Overview
from judgekit.web.report.page import Page, Tile
from judgekit.web.report.words import OUTCOMES, figure, interval, percent, spelled
from judgekit.web.views.opinion import response_name

_ONE_SIDED = 0.25


def overview_page(run: Overview, calibration: Calibration | None) -> Page:
    outcomes = sorted(run.outcomes, key=_order)
    rules = gate_words.rules_of(run.gate) if run.gate else ()
    ids = Counter(rule.id for rule in rules if rule.after)
    return Page(
        "overview",
        "Overview",
        {
            "run": run,
            "headline": _headline(run),
            "lede": " ".join(_lede(run)),
            "decision": _decision(run),
            "rules": rules,
            "first_rule": run.gate and first_to_mend(run.gate),
            "shared_ids": {id for id, uses in ids.items() if uses > 1},
            "words": gate_words,
            "calibration": calibration,
            "position": _position_bias(run),
            "outcomes": [(name, OUTCOMES[name], run.outcomes[name]) for name in outcomes],
            "tiles": list(_tiles(run)),
            "histogram": run.histogram and _histogram(run, run.histogram),
            "drift": list(_drift(run)),
            "firsts": {response_name(index): rate for index, rate in run.firsts.items()},
        },
    )


def baseline_page(run: Overview, baseline: BaselineComparison) -> Page:
    return Page(
        "baseline",
        "Baseline",
        {
            "baseline": baseline,
            "headline": _baseline_finding(baseline),
            "worse": run.marked("worse"),
            "better": run.marked("better"),
            "outcomes": OUTCOMES,
            "words": gate_words,
        },
    )


def _decision(run: Overview) -> Decision | None:
    if run.gate is None or run.refusal or (run.gate.passed and not run.gated):
        return None
    return decision_of(run.gate, run.noun)


def _baseline_finding(baseline: BaselineComparison) -> str:
    if not baseline.paired:
        return "No row is in both this run and the baseline"
    if baseline.missing and baseline.answer != "worse":
        return f"This run lacks {count(len(baseline.missing), 'row')} of the baseline"
    return gate_words.ANSWERS[baseline.answer]


def _order(outcome: str) -> int:
    return list(OUTCOMES).index(outcome)


def _position_bias(run: Overview) -> Estimate | None:
    """How often the judge picks the response shown first, if that is far from half the time."""
    rate = run.summary.preferences and run.summary.preferences.first_position_rate
    return rate if rate and rate.n > 2 and abs(rate.value - 0.5) >= _ONE_SIDED else None


def _headline(run: Overview) -> str:
    rows = count(run.summary.rows, run.noun)
    scored = run.summary.scored
    if not scored:
        return f"None of {rows} was scored"
    if run.pass_rate:
        return f"{percent(run.pass_rate.value)} of {rows} passed"
    if rate := run.win_rate:
        mostly_ties = 2 * run.outcomes.get("TIE", 0) > rate.n
        if rate.low <= 0.5 <= rate.high and mostly_ties and _position_bias(run):
            return f"The judge picks by position, and finds no winner in {count(rate.n, run.noun)}"
        if rate.low <= 0.5 <= rate.high:
            return f"No clear winner in {count(rate.n, run.noun)}"
        name, share = ("A", rate.value) if rate.value > 0.5 else ("B", 1 - rate.value)
        return f"{name} leads, with a win rate of {percent(share)} in {count(rate.n, run.noun)}"
    if run.firsts:
        index, rate = max(run.firsts.items(), key=lambda first: first[1].value)
        return f"Response {response_name(index)} ranked first in {percent(rate.value)} of {rows}"
    if mean := run.summary.mean:
        return f"The mean score of {count(mean.n, run.noun)} is {figure(mean.value)}"
    return f"{scored:,} of {rows} scored"


def _lede(run: Overview) -> Iterator[str]:
    if critical := run.outcomes.get("critical"):
        yield f"{count(critical)} had a critical failure."
    worst = run.dimensions[0] if run.pass_rate and run.dimensions else None
    if worst and worst.failing and worst.failing.value and not run.summary.criteria:
        yield (
            f"The weakest dimension is {worst.name.replace('_', ' ')}, failed in "
            f"{percent(worst.failing.value)} of {count(worst.failing.n, run.noun)}."
        )
    if unscored := run.summary.unscored:
        effect = "counted as not passing" if run.pass_rate else "left out of the figures"
        verb = "is" if unscored == 1 else "are"
        yield f"{count(unscored)} could not be scored, and {verb} {effect}."
        if run.pass_rate:
            yield f"Of the rest, {percent(run.summary.passing / run.summary.scored)} passed."


def _tiles(run: Overview) -> Iterator[Tile]:
    if rate := run.pass_rate:
        yield Tile.of("Pass rate", rate)
    if rate := run.win_rate:
        yield Tile.of("Win rate of A, a tie as half", rate)
        yield Tile("Ties", count(run.outcomes.get("TIE", 0)), f"of {count(rate.n, run.noun)}")
    if mean := run.summary.mean:
        scale = ", {:g} to {:g}".format(*run.rubric.scale) if run.rubric.scale else ""
        yield Tile.of(f"Mean score{scale}", mean, is_rate=False)
    if run.pass_rate:
        critical = run.outcomes.get("critical", 0)
        note = (
            f"Most often: {spelled(next(iter(run.critical))).lower()}" if critical else "None found"
        )
        yield Tile("Critical failures", count(critical), note, "grave" if critical else "")
    note = f"{count(len(run.marked('labelled')))} labelled by a person"
    yield Tile("Awaiting review", count(len(run.marked("to_review"))), note)


def _histogram(run: Overview, histogram: Histogram) -> Chart:
    names = sorted(histogram.counts, key=_order)
    layers: dict[str, list[int]] = {name: histogram.counts[name] for name in names}
    bars = charts.stacked(histogram.bins, layers, exact=histogram.exact)
    scale = (0, 1) if run.noun == "comparison" else run.rubric.scale or ()
    ends = (*scale, histogram.bins[0][0], histogram.bins[-1][1])
    if run.noun == "comparison":
        title = "Preferences"
        across = Axis("Chance that A is better", min(ends), max(ends), "{:.0%}".format)
        caption = "Comparisons near 50% are close calls."
    else:
        title, across = "Scores", Axis("Score", min(ends), max(ends))
        better = "Higher" if run.rubric.higher_is_better else "Lower"
        caption = f"{spelled(run.noun)}s by score. {better} is better."
    up = charts.count_axis(max(bar.top for bar in bars))
    return Chart(title, caption, across, up, bars=bars, legend=[(n, OUTCOMES[n]) for n in names])


def _drift(run: Overview) -> Iterator[Chart]:
    if len(run.turns) < 2:
        return
    across = Axis("Assistant turn", int(run.turns[0].name), int(run.turns[-1].name), whole=True)
    means = [_point(part.name, part.mean, is_rate=False) for part in run.turns if part.mean]
    failing = [_point(part.name, part.failing, is_rate=True) for part in run.turns if part.failing]
    band = "The band is a 95% interval."
    if means:
        extent = min(p.low or 0 for p in means), max(p.high or 0 for p in means)
        up = Axis("", *(run.rubric.scale or extent))
        caption = f"Mean score of the replies at each turn. {band}"
        yield Chart("Drift by turn", caption, across, up, [Series("Mean score", means)])
    if failing:
        series = [Series("Failing", failing, "failed")]
        caption = f"Share of each turn's scored replies that failed. {band}"
        yield Chart("Failures by turn", caption, across, charts.share_axis(), series)


def _point(turn: str, estimate: Estimate, *, is_rate: bool) -> Point:
    value = percent(estimate.value) if is_rate else figure(estimate.value)
    tip = f"Turn {turn}: {value} ({interval(estimate, is_rate)}), {count(estimate.n, 'row')}"
    return Point(int(turn), estimate.value, estimate.low, estimate.high, tip)
