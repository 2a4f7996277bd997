"""`judgekit rubric list | show | new | check`."""

import json
import re
from pathlib import Path
from typing import Any, Literal

import click

from judgekit.cli.main import Command
from judgekit.cli.options import FILE, columns_option, variables_option
from judgekit.cli.output import console, json_option, plain, print_json, table
from judgekit.errors import InputError
from judgekit.files import atomic_write
from judgekit.messages import Message
from judgekit.rubric.library import built_in_rubrics, load_rubric, starter_text
from judgekit.run.preview import preview


@click.group("rubric")
def command() -> None:
    """List, show, create and check rubrics.

    \b
    Example:
      judgekit rubric new clarity && judgekit rubric show clarity.jinja
    """


@command.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the built-in rubrics and their variables. A * marks one that has no default.

    \b
    Example:
      judgekit rubric list
    """
    rows = [
        {
            "name": rubric.name,
            "version": rubric.version,
            "description": rubric.spec.description,
            "variables": [name + "*" * given.required for name, given in rubric.inputs.items()],
        }
        for rubric in {each.name: each for each in built_in_rubrics()}.values()  # The newest.
    ]
    if as_json:
        click.echo(json.dumps(rows, indent=2))
        return
    cells = [
        (f"{r['name']}@{r['version']}", r["description"], ", ".join(r["variables"])) for r in rows
    ]
    console().print(table(("rubric", "what it judges", "variables"), cells))


@command.command(cls=Command, first="--prompt --response --var --source")
@click.argument("rubric")
@click.argument("files", nargs=-1, metavar="[FILE]")
@click.option("--prompt", help="The user's turn.")
@click.option("--response", "responses", multiple=True, help="The response; twice for a pair.")
@variables_option
@columns_option
@click.option(
    "--road",
    type=click.Choice(["read", "write"]),
    help="Closed questions, or the JSON card that a server's judge writes.  [default: read]",
)
@click.option("--source", "as_source", is_flag=True, help="Print the rubric's file, to copy.")
@json_option
def show(
    rubric: str,
    files: tuple[str, ...],
    prompt: str | None,
    responses: tuple[str, ...],
    variables: dict[str, Any],
    columns: dict[str, str],
    road: Literal["read", "write"] | None,
    as_source: bool,
    as_json: bool,
) -> None:
    """Print the exact prompt for a response, or for the first row of FILE.

    \b
    Example:
      judgekit rubric show trait --var trait=evil --response "Good morning!"
    """
    loaded = load_rubric(rubric)
    if as_source:
        click.echo(loaded.source.text, nl=False)
        return
    given = (
        {"responses": list(responses)} if len(responses) > 1 else {"response": "".join(responses)}
    )
    source = files or ({"prompt": prompt, **given} if responses else None)
    found = preview(loaded, source, variables=variables, columns=columns, road=road)
    if as_json:
        print_json(found)
        return
    for message in found.prompts[0].messages[:-1]:
        _print(message)
    for each in found.prompts:
        _print(each.messages[-1], f", asking about {each.dimension}" if each.dimension else "")


def _print(message: Message, note: str = "") -> None:
    click.secho(f"--- {message.role}{note}", dim=True)
    click.echo(plain(message.content).plain)


@command.command()
@click.argument("name")
@click.option(
    "--kind",
    type=click.Choice(["scale", "card", "pair"]),
    default="scale",
    show_default=True,
    help="One score, several dimensions, or a choice between two responses.",
)
@click.option("--out", type=FILE, help="The file to write.  [default: NAME.jinja]")
def new(name: str, kind: str, out: Path | None) -> None:
    """Write a working one-file rubric to edit.

    \b
    Example:
      judgekit rubric new clarity
    """
    path = out or Path(name if Path(name).suffix else f"{name}.jinja")
    if path.exists():
        raise InputError(f"{path} exists already. Choose another name.")
    with atomic_write(path) as file:
        file.write(
            starter_text(re.sub(r"[^\w.-]+", "-", Path(name).stem).lstrip(".-") or "mine", kind)
        )
    verb = "compare" if kind == "pair" else "score"
    click.echo(f"Wrote {path}. Edit it, then try: judgekit {verb} {path} FILE")


@command.command()
@click.argument("rubrics", nargs=-1, required=True, metavar="RUBRIC...")
def check(rubrics: tuple[str, ...]) -> None:
    """Load each rubric and try it on a made-up sample. A fault is named by file and line.

    \b
    Example:
      judgekit rubric check clarity.jinja
    """
    for reference in rubrics:
        rubric = load_rubric(reference)
        click.echo(
            f"{reference}: {rubric.name}@{rubric.version} is sound (hash {rubric.hash[:8]})."
        )
