"""`judgekit replay`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, cast

import click

from judgekit.cli.main import UNFINISHED, Command
from judgekit.cli.options import flags, out_option
from judgekit.cli.output import console, json_option, plain, print_json, table
from judgekit.cli.views import usage_facts
from judgekit.errors import RunStopped
from judgekit.phrases import excerpt
from judgekit.replaying.api import ReplayOptions, ReplaySummary, Transcripts, play_scripts
from judgekit.run.blocking import wait_for

_FAILURES_SHOWN = 10


@click.command("replay", cls=Command, first="--assistant --system --out")
@click.argument("scripts", nargs=-1, metavar="[FILE...]")
@click.option(
    "--assistant",
    required=True,
    metavar="MODEL",
    help="Under test: FILE.py:FUNCTION, python:MODULE:FUNCTION, local, local:HUB_ID_OR_FOLDER, "
    "openai:MODEL, ollama:MODEL or a name from judgekit.toml.",
)
@flags(ReplayOptions, without=["judge"])
@out_option("transcripts")
@json_option
def command(
    scripts: tuple[str, ...], assistant: str, out: Path | None, as_json: bool, **options: Any
) -> None:
    """Play a rules file's tests, transcripts, scripts or a trait file against an assistant.

    With no FILE, or the name `pressure`, it plays the shipped pressure scripts. A tool call gets
    the result that the script recorded for it. No tool is run.

    \b
    Example:
      judgekit replay rules.yaml --assistant ollama:llama3.2 --system @new.md --out chats.jsonl
      judgekit score rules.yaml chats.jsonl --out new.jsonl
      judgekit gate new.jsonl --baseline old.jsonl
      judgekit replay scripts.jsonl --assistant bot.py:reply --out chats.jsonl
      judgekit replay evil.json --assistant ollama:llama3.2 --rollouts 10 --out rollouts.jsonl
    """
    given, outputs = cast(ReplayOptions, options), [out] if out else []
    try:
        with redirect_stdout(sys.stderr):  # What a function prints is no transcript.
            transcripts = wait_for(play_scripts(scripts or "pressure", assistant, given, *outputs))
    except RunStopped as stop:
        if isinstance(stop.results, Transcripts):
            _deliver(stop.results, out, as_json)
        raise
    summary = _deliver(transcripts, out, as_json)
    if summary.unfinished:
        click.echo("Some requests failed. Run the same command again to finish.", err=True)
    if summary.failures:
        sys.exit(UNFINISHED)


def _deliver(transcripts: Transcripts, out: Path | None, as_json: bool) -> ReplaySummary:
    if out:
        transcripts.save(out)
    else:
        sys.stdout.writelines(row.line() for row in transcripts)
    summary = transcripts.summary()
    if as_json:
        print_json(summary, stderr=not out)
    else:
        _show(summary, stderr=not out)
    return summary


def _show(summary: ReplaySummary, *, stderr: bool) -> None:
    usage, screen = summary.usage, console(stderr=stderr)
    facts = [
        (
            "Played",
            f"{summary.complete:,} of {summary.scripts:,} conversations ({summary.turns:,} turns)",
        ),
        ("Cut off", f"{summary.cut_off:,} replies reached --max-tokens"),
        *usage_facts(usage),
    ]
    screen.print(table(None, facts))
    for id, failure in list(summary.failures.items())[:_FAILURES_SHOWN]:
        screen.print(plain(f"{excerpt(id, 40)} failed at {failure}", "yellow"))
