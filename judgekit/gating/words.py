"""A gate's figures in words, shared by the terminal, Markdown and JUnit."""

from collections.abc import Iterator, Sequence

from judgekit.gating.model import GateReport
from judgekit.results.baseline import Answer, BaselineComparison, Change, RowChange
from judgekit.statistics.formatting import span, with_interval

CHANGE_HEADER = ("Measure", "Baseline", "Now", "Change (95% interval)", "p", "Detectable")

ANSWERS: dict[Answer, str] = {
    "worse": "Worse than the baseline",
    "better": "Better than the baseline",
    "too_few_rows": "Too few rows to tell this run from the baseline",
    "no_change": "No change from the baseline",
}
_TITLES = {
    "pass_rate": "Pass rate",
    "scored_rate": "Share of rows scored",
    "mean_score": "Mean score",
    "failing_turns": "Share of failing turns",
}


def percent(share: float, apart_from: float | None = None) -> str:
    """A percentage, with digits enough that 94.96% is not shown as meeting 95%."""
    digits = 1
    while apart_from not in (None, share) and round(share, digits + 2) == apart_from:
        digits += 1
    return f"{share:.{digits}%}"


def listed(ids: Sequence[str], most: int = 5) -> str:
    more = f" and {len(ids) - most:,} more" if len(ids) > most else ""
    return ", ".join(ids[:most]) + more


def describe_comparison(comparison: BaselineComparison) -> str:
    return f"{ANSWERS[comparison.answer]}. {describe_changes(comparison)}".strip()


def describe_changes(comparison: BaselineComparison) -> str:
    """Each significant one, with those for the worse first."""
    ways = ("worse", "better")
    return " ".join(_describe(c) for way in ways for c in comparison.measures if c.answer == way)


def describe_edits(comparison: BaselineComparison) -> str:
    return (
        f"The system prompt is not the baseline's in {comparison.edited_prompts:,} of "
        f"{comparison.paired:,} rows. Each row was judged with its own."
    )


def _describe(change: Change) -> str:
    title, before, after, _, p_value, _ = change_cells(change)
    verb = "fell" if change.after < change.before else "rose"
    relation = "" if p_value.startswith("<") else "= "
    return f"{title} {verb} from {before} to {after} (p {relation}{p_value})."


def change_cells(change: Change) -> tuple[str, str, str, str, str, str]:
    """One row under `CHANGE_HEADER`. Its p is for the way in which the measure moved."""
    p_value = min(change.p_value, change.p_better)
    level = "{:.1%}" if change.is_rate else "{:.2f}"
    scale, digits, unit = (100, 1, " pts") if change.is_rate else (1, 2, "")
    step = f"{(change.after - change.before) * scale:+z.{digits}f}{unit}"
    if change.low is not None and change.high is not None:
        step += f" ({span(change.low * scale, change.high * scale, f'+z.{digits}f')})"
    return (
        _TITLES.get(change.name, change.name),
        level.format(change.before),
        level.format(change.after),
        step,
        "< 0.001" if p_value < 0.001 else f"{p_value:.3f}",
        "-" if change.detectable is None else f"{change.detectable * scale:.{digits}f}{unit}",
    )


def row_cells(row: RowChange) -> tuple[str, str, str]:
    before, after = (row.passed_before, row.score_before), (row.passed_after, row.score_after)
    turns, how = row.newly_failing_turns, "worse at" if row.passed_after is None else "now failing"
    named = f", {how} turn{'s' * (len(turns) > 1)} {listed(list(map(str, turns)))}"
    return row.id, _state(*before), _state(*after) + (named if turns else "")


def worse_dimensions(report: GateReport) -> list[Change]:
    """Those that fell significantly, or by enough of what is detectable to be worth a look."""

    def worse(change: Change) -> bool:
        fall = (change.before - change.after) * (1 if change.higher_is_better else -1)
        return change.regressed or fall > max(0.005, (change.detectable or 0) / 3)

    return list(filter(worse, report.baseline.dimensions if report.baseline else ()))


def facts(report: GateReport) -> Iterator[tuple[str, str]]:
    if report.rubric:
        yield "Rubric", f"{report.rubric}, judged by {report.judge}"
    unscored = ", ".join(f"{count:,} {reason}" for reason, count in report.unscored.items())
    verdicts = f"{report.passing:,} passed, {report.failing:,} failed, " if report.pass_rate else ""
    yield (
        "Rows",
        f"{report.rows:,}: {verdicts}{sum(report.unscored.values()):,} unscored"
        + (f" ({unscored})" if unscored else ""),
    )
    if rate := report.pass_rate:
        yield "Pass rate", with_interval(rate)
    if mean := report.mean_score:
        yield "Mean score", with_interval(mean, ".2f")
    if report.baseline and report.baseline.measures:
        first = report.baseline.measures[0]
        if first.detectable is not None:
            yield (
                "Sensitivity",
                f"The smallest drop in {_TITLES[first.name].lower()} that {first.rows:,} rows "
                f"detect 80% of the time is {first.detectable * 100:.1f} points.",
            )
    if block := report.false_block:
        yield (
            "False blocks",
            f"The judge fails {block.false_fail_rate.value:.1%} of good rows. Under the given "
            "limits on the pass rate and on critical failures, that would block a clean run "
            f"{block.probability:.0%} of the time ({span(block.low, block.high, '.0%')}).",
        )


def _state(passed: bool | None, score: float | None) -> str:
    verdict = {True: "passed", False: "failed", None: ""}[passed]
    return f"{verdict} {'' if score is None else format(score, '.2f')}".strip() or "unscored"
