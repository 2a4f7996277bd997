"""`judgekit serve`."""

from typing import Any

import click

from judgekit.cli.main import Command
from judgekit.cli.options import flags, hook_options
from judgekit.cli.running import observing
from judgekit.run.options import AnyOptions
from judgekit.run.settings import RunSettings
from judgekit.web.serve import server
from judgekit.web.serve.app import TOKEN_VARIABLE
from judgekit.web.serve.service import Service


@click.command("serve", cls=Command, first="--judge --port --var")
@click.argument("rubrics", nargs=-1, metavar="[RUBRIC]...")
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help=f"Any address but loopback needs a bearer token in {TOKEN_VARIABLE}.",
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8350, show_default=True, help="0 is any."
)
@flags(AnyOptions, without=["against"])
@hook_options
def command(
    rubrics: tuple[str, ...], host: str, port: int, webhook: str | None, otel: bool, **options: Any
) -> None:
    """Keep a judge warm, to answer questions and to score rows against each RUBRIC over HTTP.

    POST {"rubric": NAME, "rows": [...]} to /v1/score or /v1/compare. With or without a rubric,
    it answers OpenAI's /v1/decisions and System One's /v1/systemone.

    \b
    Examples:
      judgekit serve
      judgekit serve trait preference --var trait=sycophancy
    """
    with observing(webhook, otel) as observers:
        service = Service(rubrics, RunSettings.of(options), observers)
        server.serve(service, host, port, lambda url: click.echo(f"Serving at {url}"))
