"""`judgekit gate`."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import click

from judgekit.cli.main import CHECK_FAILED, Command
from judgekit.cli.output import console, json_option, plain, print_json, table
from judgekit.files import atomic_write, check_outputs
from judgekit.gating import words
from judgekit.gating.api import gate
from judgekit.gating.formats import to_junit, to_markdown
from judgekit.gating.model import GateReport
from judgekit.phrases import excerpt
from judgekit.results.labels import with_label_files

_SHOWN, _RULES_SHOWN = 10, 50

_LIMITS = (
    click.option(
        "--min-pass-rate", type=float, metavar="SHARE", help="Of rows that must pass, like 0.95."
    ),
    click.option(
        "--baseline",
        metavar="RESULTS",
        help="Fail on a real drop from this earlier run, overall or in any one rule.",
    ),
    click.option(
        "--calibration",
        metavar="FILE",
        help="Apply it, and show how far the judge can be trusted.",
    ),
    click.option(
        "--max-critical", default=0, show_default=True, help="Critical failures to allow."
    ),
    click.option(
        "--expect-rows", type=int, metavar="N", help="Fail unless all shards have N rows together."
    ),
    click.option(
        "--alpha",
        default=0.05,
        show_default=True,
        help="How often an unchanged assistant may fail against its baseline.",
    ),
    click.option(
        "--allow-mismatch",
        is_flag=True,
        help="Pool or compare rows of another rubric, judge, calibration or turn setting.",
    ),
    click.option("--allow-unfit", is_flag=True, help="Pass although the calibration is unfit."),
)


def gate_options(command: Callable[..., None]) -> Callable[..., None]:
    """What decides a gate. `report` takes the same."""
    for option in reversed(_LIMITS):
        command = option(command)
    return command


@click.command("gate", cls=Command, first="--min-pass-rate --baseline")
@click.argument("results")
@gate_options
@click.option("--junit", metavar="FILE", help="Write JUnit XML.")
@click.option("--markdown", metavar="FILE", help="Write a summary for a pull request.")
@click.option("--out", metavar="FILE", help="Write the report as JSON.")
@json_option
def command(
    results: str,
    junit: str | None,
    markdown: str | None,
    out: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Pass or fail a results file, for CI. Exits with 1 when it fails.

    Unscored rows count against the pass rate. A critical failure, or an empty or unfinished file,
    fails the gate.

    \b
    Example:
      judgekit gate results.jsonl --min-pass-rate 0.95 --baseline main.jsonl --junit junit.xml
    """
    inputs = with_label_files(results, options["baseline"], options["calibration"])
    check_outputs(*filter(None, (junit, markdown, out)), inputs=inputs)
    report = gate(results, **options)
    for path, render in ((junit, to_junit), (markdown, to_markdown), (out, _to_json)):
        if path:
            with atomic_write(path) as file:
                file.write(render(report))
    if as_json:
        print_json(report)
    else:
        _print(report)
    if not report.passed:
        sys.exit(CHECK_FAILED)


def _to_json(report: GateReport) -> str:
    return report.model_dump_json(indent=2) + "\n"


def _print(report: GateReport) -> None:
    show = console().print
    verdict, colour = ("PASSED", "green") if report.passed else ("FAILED", "red")
    show(plain(f"Gate {verdict}", f"bold {colour}"))
    marks = {True: plain("ok", "green"), False: plain("FAIL", "bold red")}
    show(table(None, ((marks[check.passed], check.message) for check in report.checks)))
    show()
    show(table(None, words.facts(report)))
    for note in report.notes:
        show(plain(note, "yellow"))
    _section(*words.rules_table(report, lambda rule: rule.id), _RULES_SHOWN)
    for each in words.baseline_tables(report.baseline, narrow=True) if report.baseline else ():
        _section(*each)
    failures = [
        ["\n  ".join([f.headline, *map(excerpt, (*f.reasons[:2], f"> {f.quote}"))])]
        for f in report.failures
    ]
    _section("Rows that did not pass", None, failures)


def _section(
    title: str, header: Sequence[str] | None, rows: Sequence[Sequence[str]], most: int = _SHOWN
) -> None:
    if rows:
        show = console().print
        show(plain(f"\n{title}", "bold"))
        show(table(header, rows[:most]))
        if len(rows) > most:
            show(plain(f"And {len(rows) - most:,} more, which --json lists.", "dim"))
