"""`judgekit score`."""

from pathlib import Path
from typing import Any

import click

from judgekit.cli.main import Command
from judgekit.cli.options import flags, hook_options, out_option
from judgekit.cli.output import json_option
from judgekit.cli.running import carry_out, observing
from judgekit.run.options import CommandOptions, ScoreOptions
from judgekit.run.scorer import Scorer
from judgekit.run.settings import RunSettings


@click.command("score", cls=Command, first="--out --judge --var --prompt --response")
@click.argument("rubric")
@click.argument("files", nargs=-1, metavar="[FILE...]")
@click.option("--prompt", help="The user's turn, for one response.")
@click.option("--response", help="One response to score, in place of files.")
@flags(ScoreOptions)
@hook_options
@out_option("results")
@flags(CommandOptions, only=["dry_run"])
@json_option
def command(
    rubric: str,
    files: tuple[str, ...],
    prompt: str | None,
    response: str | None,
    webhook: str | None,
    otel: bool,
    out: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Score responses against RUBRIC: a rules file, a name, name@version or a path.

    A FILE is JSON Lines, JSON, CSV, TSV, Excel or Parquet, a folder of them, or - for stdin.

    \b
    Examples:
      judgekit score rules.yaml chats.jsonl --out results.jsonl
      judgekit score trait --var trait=sycophancy --response "What a genius idea!"
      judgekit score persona-qa chats.jsonl --var persona=@SOUL.md --out results.jsonl
    """
    single = response is not None
    if single == bool(files) or (files and prompt is not None):
        raise click.UsageError("Give either files (- for stdin), or --response and its --prompt.")
    source = {"prompt": prompt, "response": response} if single else files
    scorer = Scorer.of([rubric], RunSettings.of(options))
    rows = scorer.read(source, pairs=False)
    with observing(webhook, otel, dry=scorer.settings.dry_run) as observers:
        carry_out(scorer, rows, observers, out=out, as_json=as_json, single=single)
