"""Printing that every command shares. Users' text is never markup or a terminal code."""

from collections.abc import Iterable, Sequence

import click
from pydantic import BaseModel
from rich.console import Console
from rich.table import Table
from rich.text import Text

from judgekit.errors import CONTROL
from judgekit.phrases import excerpt

json_option = click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=False)


def plain(text: object, style: str = "") -> Text:
    return Text(CONTROL.sub("\N{REPLACEMENT CHARACTER}", str(text)), style=style)


def short_id(id: str) -> str:
    """The first words of a criterion's id, which is long where it was made from the text."""
    short = excerpt(id, 24)
    words = short.rpartition("-")[0]
    return f"{words}…" if words and len(id) > 24 else short


def table(header: Sequence[str] | None, rows: Iterable[Sequence[object]]) -> Table:
    """A borderless table. Without a header it is a list of facts, one name and value a row."""
    grid = Table(box=None, show_header=header is not None, pad_edge=False, header_style="dim")
    rows = list(rows)
    for name in header or [""] * max(map(len, rows), default=0):
        grid.add_column(plain(name), overflow="fold")
    for row in rows:
        grid.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    return grid


def print_json(value: BaseModel, *, stderr: bool = False) -> None:
    click.echo(value.model_dump_json(indent=2), err=stderr)
