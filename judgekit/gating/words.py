"""A gate's figures in words, shared by the terminal, Markdown and JUnit."""

from collections.abc import Callable, Iterator, Sequence

from judgekit.gating.model import GateReport
from judgekit.phrases import first_few
from judgekit.results.baseline import BaselineComparison, RowChange
from judgekit.results.changes import Answer, Change
from judgekit.results.rules import RuleAnswer, RuleChange
from judgekit.results.totals import CriterionTotals
from judgekit.statistics.formatting import span, with_interval

Table = tuple[str, Sequence[str], Sequence[Sequence[str]]]
"""A title, a header and rows."""

CHANGE_HEADER = ("Measure", "Baseline", "Now", "Change (95% interval)", "p", "Detectable")

ANSWERS: dict[Answer, str] = {
    "worse": "Worse than the baseline",
    "better": "Better than the baseline",
    "too_few_rows": "Too few rows to tell this run from the baseline",
    "no_change": "No change from the baseline",
}
RULE_ANSWERS: dict[RuleAnswer, str] = {
    "worse": "Worse",
    "better": "Better",
    "too_few_rows": "Too few to tell",
    "no_change": "No change",
    "untested": "Untested",
    "added": "New rule",
    "removed": "Removed",
    "tested_differently": "Tested differently",
}
_NOT_COMPARED: dict[RuleAnswer, str] = {
    "added": "Rules that the baseline lacks",
    "removed": "Rules that only the baseline has",
    "tested_differently": "Rules that are now tested differently",
}
NO_PASS_RULE = "This rubric has no pass rule, so there is no pass rate."
_MOST_NAMED = 3
_TITLES = {
    "shared_rules": "Share of rows that keep all common rules",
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


def describe_changes(comparison: BaselineComparison) -> str:
    """Each significant one, with those for the worse first, and rules before measures."""
    sentences: list[str] = []
    for way in ("worse", "better"):
        rules = [rule for rule in comparison.rules if rule.answer == way]
        sentences += (
            f"The rule {r.id} is {way}: {rule_counts(r)}. It says: {r.text}"
            for r in rules[:_MOST_NAMED]
        )
        if more := [rule.id for rule in rules[_MOST_NAMED:]]:
            sentences.append(f"Also {way}: {first_few(more)}.")
        sentences += (_describe(change) for change in comparison.measures if change.answer == way)
    return " ".join(sentences)


def comparison_notes(comparison: BaselineComparison) -> Iterator[str]:
    if suspects := [rule.id for rule in comparison.rules if rule.suspect]:
        yield f"These rules may be worse, and need more rows to tell: {first_few(suspects)}."
    for mismatch in comparison.mismatches:
        yield f"Compared although {mismatch}."
    if comparison.edited_prompts:
        yield (
            f"The system prompt is not the baseline's in {comparison.edited_prompts:,} of "
            f"{comparison.paired:,} rows."
        ) + " Each row was judged with its own." * comparison.uses_persona
    yield from not_compared(comparison.rules)
    if comparison.other_rules:
        yield (
            f"The rules differ in {comparison.other_rules:,} of {comparison.paired:,} rows. Those "
            "are compared by the rules that both runs have, and not by pass rate or score."
        )
    if comparison.retired:
        yield f"Tests of edited or removed rules that are gone: {first_few(comparison.retired)}."
    if comparison.added:
        yield f"Rows that the baseline lacks, and that were not compared: {comparison.added:,}."
    if comparison.measures and comparison.measures[0].detectable is None:
        yield "Too few rows pass in the baseline to detect an overall drop reliably. Add rows."


def not_compared(rules: Sequence[RuleChange]) -> Iterator[str]:
    for answer, which in _NOT_COMPARED.items():
        if ids := [rule.id for rule in rules if rule.answer == answer]:
            yield f"{which}, and that were not compared: {first_few(ids)}."


def untested(report: GateReport) -> Iterator[str]:
    if ids := [one.id for one in report.criteria if one.status == "untested"]:
        yield f"No reply put these rules to the test: {first_few(ids)}."


def rules_of(report: GateReport) -> Sequence[RuleChange]:
    if report.baseline:
        return report.baseline.rules
    return [RuleChange(id=one.id, text=one.text, after=one) for one in report.criteria]


def rule_answer(rule: RuleChange) -> str:
    if rule.answer:
        return "May be worse" if rule.suspect else RULE_ANSWERS[rule.answer]
    return rule.after.status.capitalize() if rule.after else ""


def breaks(totals: CriterionTotals | None) -> str:
    """Of the replies that the rule applied to."""
    if totals is None:
        return "-"
    return f"{totals.broken:,} of {totals.applied:,}" if totals.applied else "untested"


def rule_counts(rule: RuleChange) -> str:
    if rule.before and rule.before.applied and rule.after and rule.after.applied:
        return f"broken in {breaks(rule.after)} replies, and before in {breaks(rule.before)}"
    return rule.after.describe() if rule.after else "not in this run"


def rules_table(report: GateReport, name: Callable[[RuleChange], str]) -> Table:
    counts = ("Broken before", "Broken now") if report.baseline else ("Broken",)
    rows = [
        (name(r), *[breaks(r.before)] * bool(report.baseline), breaks(r.after), rule_answer(r))
        for r in rules_of(report)
    ]
    return "Rules", ("Rule", *counts, "Answer"), rows


def baseline_tables(comparison: BaselineComparison, *, narrow: bool = False) -> Iterator[Table]:
    """In a `narrow` place, the long names of dimensions leave no room for their last column."""
    yield "Against the baseline", CHANGE_HEADER, list(map(change_cells, comparison.measures))
    end = -1 if narrow else None
    worse = [change_cells(one)[:end] for one in comparison.dimensions if _worth_a_look(one)]
    yield "Dimensions that got worse", CHANGE_HEADER[:end], worse
    yield "Rows that got worse", ("Row", "Baseline", "Now"), list(map(_row_cells, comparison.worse))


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


def _row_cells(row: RowChange) -> tuple[str, str, str]:
    before, after = (row.passed_before, row.score_before), (row.passed_after, row.score_after)
    turns, how = row.newly_failing_turns, "worse at" if row.passed_after is None else "now failing"
    named = f", {how} turn{'s' * (len(turns) > 1)} {first_few(list(map(str, turns)))}"
    broken = f", now breaks {first_few(row.newly_broken)}" if row.newly_broken else ""
    return row.id, _state(*before), _state(*after) + (named if turns else "") + broken


def _worth_a_look(change: Change) -> bool:
    """It fell significantly, or by a fair part of what is detectable."""
    fall = (change.before - change.after) * (1 if change.higher_is_better else -1)
    return change.regressed or fall > max(0.005, (change.detectable or 0) / 3)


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
