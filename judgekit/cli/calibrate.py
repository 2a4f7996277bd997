"""`judgekit calibrate`."""

import sys
from typing import Any

import click

from judgekit.cli.main import CHECK_FAILED
from judgekit.cli.options import FILE, allow_failures_option, judging_options, turns_option
from judgekit.cli.output import json_option, print_json


@click.command("calibrate")
@click.argument("rubric", metavar="RUBRIC[,RUBRIC]")
@click.argument("golden")
@click.option("--out", type=FILE, help="Save the calibration, for --calibration and the report.")
@click.option(
    "--scores", multiple=True, metavar="FIELD", help="Measure these stored scores, with no judge."
)
@click.option("--floor", type=float, help="What a fit judge must exceed.  [default: 0.7]")
@click.option(
    "--min-recall", type=float, help="Set the threshold to catch this share of violations."
)
@click.option("--min-precision", type=float, help="Set it so that this share of fails are real.")
@click.option(
    "--target-agreement", type=float, help="Find the verdicts that agree with labels this often."
)
@click.option(
    "--population",
    metavar="RESULTS",
    help="Correct the rate of these results, from which GOLDEN was drawn at random.",
)
@click.option("--audit", is_flag=True, help="Try padding, planted instructions and wrong personas.")
@click.option("--teach", is_flag=True, help="Learn a better score from the labels.")
@turns_option(help="A label is about the last reply, or the whole conversation.  [default: last]")
@allow_failures_option
@click.option("--raters", metavar="FIELD[,FIELD]", help="Raters' labels.  [default: human_labels]")
@click.option("--group-by", metavar="FIELD", help="What related rows share.  [default: the prompt]")
@click.option("--label-threshold", type=float, metavar="N", help="Labels from N up are true.")
@click.option("--split", metavar="NAME", help="Use only the rows with this `split`.")
@judging_options
@json_option
def command(rubric: str, golden: str, as_json: bool, **options: Any) -> None:
    """Measure a judge against labelled rows. Exits with 1 when it is unfit.

    GOLDEN is a file whose rows have a `label`, the name of a starter set, or results that were
    labelled in `judgekit review`. Here, several rubrics, --judge or --scores are no panel: they
    are measured side by side.

    \b
    Examples:
      judgekit calibrate persona-drift golden.jsonl --target-agreement 0.9 --out calibration.json
      judgekit calibrate preference pairs.jsonl --scores judge_scores.gpt-4
    """
    from judgekit.calibrating.api import calibrate
    from judgekit.cli.calibrate_text import print_calibration

    calibration = calibrate(rubric, golden, **options)
    if as_json:
        print_json(calibration)
    else:
        print_calibration(calibration)
    if calibration.finding.status == "unfit":
        sys.exit(CHECK_FAILED)
