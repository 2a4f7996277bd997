"""`judgekit trend`."""

import sys
from collections.abc import Sequence
from typing import Any

import click

from judgekit.cli.main import CHECK_FAILED, Command
from judgekit.cli.options import webhook_option
from judgekit.cli.output import console, json_option, plain, print_json, table
from judgekit.gating.trend import Slice, TrendReport, trend
from judgekit.gating.words import breaks
from judgekit.phrases import excerpt
from judgekit.statistics.formatting import span

_SHOWN, _BAR = 31, 10
_RULES_SHOWN, _RULE_COLUMNS = 50, 5


@click.command("trend", cls=Command, first="--every --baseline --by")
@click.argument("results", nargs=-1, required=True)
@click.option(
    "--baseline", metavar="RESULTS", help="Compare with these, and not with the earlier periods."
)
@click.option(
    "--every",
    metavar="PERIOD",
    help="hour, day, week, month, or a number of rows. By default, what suits the span.",
)
@click.option(
    "--by",
    metavar="FIELD",
    multiple=True,
    help="Also break down by a field of the rows, or by `turns`, the conversation's length.",
)
@click.option("--time-field", metavar="FIELD", help="The field that holds a conversation's time.")
@click.option(
    "--alpha", default=0.05, show_default=True, help="The chance of a false alarm in --looks runs."
)
@click.option("--looks", default=30, show_default=True, help="How many runs share --alpha.")
@click.option("--allow-mismatch", is_flag=True, help="Pool rows that were judged differently.")
@webhook_option(help="Post alerts here.")
@json_option
def command(results: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Follow results over time. Exits with 1 when the last periods are significantly worse.

    \b
    Example:
      judgekit trend results/*.jsonl --every day --by model --by turns
    """
    report = trend(results, **options)
    if as_json:
        print_json(report)
    else:
        _print(report)
    for note in report.notes:
        console(stderr=True).print(plain(note, "yellow"))
    if report.alerts:
        sys.exit(CHECK_FAILED)


def _print(report: TrendReport) -> None:
    show = console().print
    for alert in report.alerts:
        show(plain(f"ALERT {alert.message}", "bold red"))
    if report.tested and not report.alerts:
        show(plain("No significant drop.", "bold green"))
    periods = [*filter(None, [report.baseline]), *report.periods[-_SHOWN:]]
    last = f", the last {_SHOWN} of {len(report.periods):,}" * (len(report.periods) > _SHOWN)
    unit = f"{report.every} rows" if report.every.isdecimal() else report.every
    _section(f"{report.rubric} by {unit}{last}", [*periods, report.overall])
    _rules(report, [*filter(None, [report.baseline]), *report.periods[-_RULE_COLUMNS:]])
    for name, slices in report.by.items():
        _section(f"By {name}", slices)
        _rules(report, slices[:_RULE_COLUMNS])


def _rules(report: TrendReport, slices: Sequence[Slice]) -> None:
    """A line for each rule, those with an alert first, and a column for only a few slices."""
    alerted = {alert.rule for alert in report.alerts}
    if not (rules := sorted(report.overall.criteria, key=lambda rule: rule.id not in alerted)):
        return
    columns = [{(c.id, c.text): c for c in part.criteria} for part in (*slices, report.overall)]
    lines = (
        [rule.id, *(breaks(column.get((rule.id, rule.text))) for column in columns)]
        for rule in rules[:_RULES_SHOWN]
    )
    show = console().print
    show(plain("\nRules: replies that broke each, of those that it applied to", "dim"))
    show(table(("", *(excerpt(part.name, 30) for part in slices), "all"), lines))
    if rules[_RULES_SHOWN:] or len(slices) >= _RULE_COLUMNS:
        show(plain("--json has every rule, in every period and for every value.", "dim"))


def _section(title: str, slices: Sequence[Slice]) -> None:
    show = console().print
    show(plain(f"\n{title}", "bold"))
    header = ("", "Rows", "Passed (95% CI)", "", "Mean", "Unscored", "Critical")
    show(table(header, map(_cells, slices)))
    names = list(dict.fromkeys(name for part in slices for name in part.dimensions))
    if names:
        show(plain("\nDimensions: mean, and share failing", "dim"))
        header_words = (name.replace("_", " ") for name in names)
        show(table(("", *header_words), (_dimension_cells(part, names) for part in slices)))


def _cells(part: Slice) -> tuple[object, ...]:
    rate = part.pass_rate
    return (
        excerpt(part.name, 30),
        f"{part.rows:,}",
        f"{rate.value:6.1%} ({span(rate.low, rate.high, '.0%')})" if rate else "-",
        plain("█" * round(rate.value * _BAR) if rate else "", "cyan"),
        "-" if part.mean_score is None else f"{part.mean_score:.2f}",
        part.unscored,
        part.critical,
    )


def _dimension_cells(part: Slice, names: Sequence[str]) -> list[str]:
    found = (part.dimensions.get(name) for name in names)
    cells = (f"{d.mean:.2f} {d.failure_rate:4.0%}" if d else "-" for d in found)
    return [excerpt(part.name, 30), *cells]
