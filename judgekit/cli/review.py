"""`judgekit review`"""

import getpass
import threading
import webbrowser
from functools import partial
from typing import Any

import click

from judgekit.cli.main import Command
from judgekit.cli.output import console, plain

_COUNT = click.IntRange(min=1)


@click.command("review", cls=Command, first="--min-confidence --random --reviewer")
@click.argument("results", type=click.Path(exists=True, dir_okay=False))
@click.option("--failures", is_flag=True, help="After the flagged rows, every other failure.")
@click.option(
    "--min-confidence",
    type=click.FloatRange(0, 1),
    default=0,
    metavar="P",
    help="After the flagged rows, every verdict that is less sure than this.",
)
@click.option("--random", type=_COUNT, metavar="N", help="A random sample, for calibration.")
@click.option(
    "--blind-pairs", "pairs", type=_COUNT, metavar="N", help="High scores against low ones."
)
@click.option("--disputed", is_flag=True, help="Settle the rows on which reviewers differ.")
@click.option("--reviewer", default=getpass.getuser, help="Whose labels these are.  [default: you]")
@click.option("--rubric", metavar="FILE", help="Your own rubric, to show what it asks.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: a free one]")
@click.option("--no-open", is_flag=True, help="Print the link, and open no browser.")
def command(results: str, port: int, no_open: bool, **options: Any) -> None:
    """Label flagged rows in the browser.

    Critical failures come first, then unscored, disputed and uncertain rows. The judge's verdict
    is hidden until you answer. Labels are saved at once beside RESULTS, where `export` and
    `calibrate` find them. Several reviewers can label the same rows, each blind to the others.

    \b
    Examples:
      judgekit review results.jsonl
      judgekit review results.jsonl --random 100 --reviewer second
      judgekit review results.jsonl --disputed
    """
    from judgekit.web.review.api import start_review
    from judgekit.web.review.server import serve

    review, disputed = start_review(results, **options), options["disputed"]
    say, progress = partial(console(stderr=True).print, soft_wrap=True), review.progress()
    if not progress.total:
        others = "--failures, --min-confidence P and --random N add others."
        say("Reviewers differ on no row." if disputed else f"No row needs review. {others}")
        return

    def announce(link: str) -> None:
        waiting = f"{progress.total - progress.labelled:,} of {progress.total:,} rows"
        say(plain(f"{waiting} await a label from {progress.reviewer}."))
        if progress.warning:
            say(plain(progress.warning, "yellow"))
        say("Open this link, and press Ctrl-C here when you are done.")
        click.echo(link)
        if not no_open:
            # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()

    serve(review, port=port, on_ready=announce)
    done = review.summary()
    say(plain(f"\n{done.labelled:,} of {done.total:,} rows are labelled in {done.file}."))
    for finding in done.findings:
        say(plain(finding))
