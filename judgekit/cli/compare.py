"""`judgekit compare`."""

from pathlib import Path
from typing import Any

import click

from judgekit.cli.main import Command
from judgekit.cli.options import flags, out_option
from judgekit.cli.output import json_option
from judgekit.cli.running import carry_out
from judgekit.run.options import CommandOptions, CompareOptions
from judgekit.run.scorer import Scorer
from judgekit.run.settings import RunSettings


@click.command("compare", cls=Command, first="--out --judge --prompt --response --against")
@click.argument("rubric", metavar="RUBRIC[,RUBRIC]")
@click.argument("files", nargs=-1, metavar="[FILE...]")
@click.option("--prompt", help="The user's turn, for one comparison.")
@click.option("--response", "responses", multiple=True, help="A candidate. Give two or more.")
@flags(CompareOptions)
@out_option("results")
@flags(CommandOptions, only=["dry_run"])
@json_option
def command(
    rubric: str,
    files: tuple[str, ...],
    prompt: str | None,
    responses: tuple[str, ...],
    out: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Find the better of two responses to each prompt, or rank more.

    Rows hold response_a and response_b, a list of responses, or chosen and rejected. With several
    rubrics, a pair on which they disagree is flagged for review.

    \b
    Examples:
      judgekit compare preference candidates.jsonl --out results.jsonl
      judgekit compare persona-qa new.jsonl --against old.jsonl --var persona=@SOUL.md
    """
    single = bool(responses)
    if single == bool(files) or (files and prompt is not None):
        raise click.UsageError("Give either files (- for stdin), or --prompt and each --response.")
    source = {"prompt": prompt, "responses": list(responses)} if single else files
    scorer = Scorer.of(rubric, RunSettings.of(options))
    carry_out(scorer, scorer.read(source, pairs=True), [], out=out, as_json=as_json, single=single)
