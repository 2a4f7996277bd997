"""`judgekit calibrate`."""

import sys
from typing import Any

import click

from judgekit.calibrating.options import CalibrateOptions
from judgekit.cli.main import CHECK_FAILED, Command
from judgekit.cli.options import flags
from judgekit.cli.output import json_option, print_json


@click.command("calibrate", cls=Command, first="--out --judge --var")
@click.argument("rubric", metavar="RUBRIC[,RUBRIC]")
@click.argument("golden", metavar="LABELLED")
@flags(CalibrateOptions)
@json_option
def command(rubric: str, golden: str, as_json: bool, **options: Any) -> None:
    """Measure a judge against labelled rows. Exits with 1 when it agrees too little.

    LABELLED is a file whose rows have a `label`, the name of a starter set, or results that were
    labelled in `judgekit review`. Here, several rubrics, --judge or --scores are not averaged:
    they are measured side by side.

    \b
    Examples:
      judgekit calibrate persona-drift labelled.jsonl --target-agreement 0.9 --out calibration.json
      judgekit calibrate preference pairs.jsonl --scores judge_scores.gpt-4
    """
    from judgekit.calibrating.api import calibrate
    from judgekit.cli.calibrate_text import print_calibration

    calibration = calibrate(rubric, golden, **options)
    if as_json:
        print_json(calibration)
    else:
        print_calibration(calibration, options.get("out"))
    if calibration.finding.status == "unfit":
        sys.exit(CHECK_FAILED)
