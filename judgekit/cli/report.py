"""`judgekit report`"""

from pathlib import Path
from typing import Any

import click

from judgekit.cli.gate import gate_options
from judgekit.cli.main import Command
from judgekit.cli.output import console, plain

_FILE = click.Path(exists=True, dir_okay=False)


@click.command("report", cls=Command, first="--out --baseline")
@click.argument("source", metavar="FILE", type=_FILE)
@click.option("--out", metavar="FILE", help="[default: the input's name, ending in .html]")
@gate_options
@click.option("--title", help="The report's heading.")
@click.option(
    "--max-transcripts",
    type=click.IntRange(min=0),
    default=5000,
    show_default=True,
    metavar="N",
    help="Rows that come with their text, worst first, besides all worse, wrong or disputed ones.",
)
def command(source: str, out: str | None, **options: Any) -> None:
    """Write one HTML file, which needs no network, on results, a calibration or a consensus run.

    With --baseline or --min-pass-rate, it opens with the answer of `judgekit gate`.

    \b
    Examples:
      judgekit report results.jsonl --baseline main.jsonl --out report.html
      judgekit report calibration.json
    """
    from judgekit.web.report.api import write_report

    written = write_report(source, out or Path(source).with_suffix(".html"), **options)
    console(stderr=True).print(plain(f"Wrote {written}."), soft_wrap=True)
