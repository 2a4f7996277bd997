"""`judgekit export`."""

import sys
from pathlib import Path
from typing import Any, get_args

import click

from judgekit.cli.main import Command
from judgekit.cli.options import out_option
from judgekit.cli.output import console, json_option, plain, print_json, table
from judgekit.exporting.api import export
from judgekit.exporting.model import WHY, Conflicts, ExportSummary, Format, Pairs
from judgekit.phrases import count


@click.command("export", cls=Command, first="--format --out --min-confidence")
@click.argument("results")
@click.option(
    "--format",
    type=click.Choice(get_args(Format)),
    required=True,
    help="trl and openai-dpo are preference pairs; golden is labelled rows for `calibrate`.",
)
@out_option("rows")
@click.option("--min-confidence", type=float, metavar="P", help="Leave out less sure verdicts.")
@click.option("--calibration", metavar="FILE", help="Apply a calibration first.")
@click.option(
    "--pairs",
    type=click.Choice(get_args(Pairs)),
    default="best-worst",
    show_default=True,
    help="Of more than two responses: the best against the worst, or every confident pair.",
)
@click.option(
    "--conversational/--plain",
    default=True,
    help="For trl: messages (the default), or text for a model with no chat template.",
)
@click.option(
    "--balance-length",
    is_flag=True,
    help="Keep as many pairs that choose the longer response as the shorter.",
)
@click.option("--matched", is_flag=True, help="For contrastive, keep only whole pairs.")
@click.option("--people-only", is_flag=True, help="Keep only rows labelled in `judgekit review`.")
@click.option(
    "--conflicts",
    type=click.Choice(get_args(Conflicts)),
    help="Where the judge overturns a row's own label: use the judge, keep the label (golden's "
    "default), drop the row (the default for training data), or write only such rows.",
)
@json_option
def command(results: str, out: Path | None, as_json: bool, **options: Any) -> None:
    """Write results as training data, a golden set or CSV.

    Ties, unscored and flagged rows stay out of all but CSV. A label from `judgekit review`
    overrides the judge and clears the flag.

    \b
    Example:
      judgekit export pairs.jsonl --format trl --min-confidence 0.7 --out train.jsonl
    """
    summary = export(results, out or sys.stdout, **options)
    if as_json:
        print_json(summary, stderr=not out)
    else:
        _print(summary, out)


def _print(summary: ExportSummary, out: Path | None) -> None:
    show, left_out = console(stderr=True).print, summary.left_out
    wrote = "Wrote " + count(summary.written, f"{summary.format} row")
    if out:
        wrote += f" to {out}"
    if summary.labelled_by_people:
        wrote += f", {summary.labelled_by_people:,} labelled by people"
    show(plain(f"{wrote}. Left out {sum(left_out.values()):,}.", "bold"))
    if left_out:
        show(table(None, ((f"  {n:,}", f"{why}: {WHY[why]}") for why, n in left_out.items())))
    for note in summary.notes:
        show(plain(note, "yellow"))
