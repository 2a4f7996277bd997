"""Flags, made from the declarations of options. Each arrives under its Python keyword."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

import click

from judgekit.run.options import JudgingOptions, Option, options_of
from judgekit.run.project import as_value

F = TypeVar("F", bound=Callable[..., Any])

FILE = click.Path(dir_okay=False, path_type=Path)


def flags(
    keywords: type, *, only: Collection[str] = (), without: Collection[str] = ()
) -> Callable[[F], F]:
    """Give a command a flag for each option in a TypedDict."""

    def add(command: F) -> F:
        for name, option in reversed(options_of(keywords).items()):
            if option.flag is not False and name not in without and (not only or name in only):
                command = _flag(option)(command)
        return command

    return add


def _flag(option: Option) -> Callable[[F], F]:
    name, usual, kind = option.as_flag, option.usual, get_args(option.type)[0]
    form: dict[str, Any] = {"metavar": option.metavar, "multiple": option.repeats}
    if kind is bool:
        name, usual = (f"{name}/--no-{name[2:]}", "yes") if usual else (name, None)
        form["is_flag"] = True
    elif kind in (int, float):
        form |= {"type": kind, "metavar": option.metavar or "N"}
    elif get_origin(kind) is Literal:
        form["type"] = click.Choice(get_args(kind))
    elif get_origin(kind) is Mapping:
        form["multiple"], usual = True, None
    return click.option(
        *filter(None, [option.short]),
        name,
        option.name,
        default=None,
        help=option.help + ("" if usual is None else f"  [default: {usual}]"),
        callback=lambda _, __, given: _value(option, given),
        **form,
    )


def _value(option: Option, given: Any) -> Any:
    if given is None or given == ():
        return option.default if isinstance(option.default, dict) else None
    if isinstance(given, tuple) and not option.repeats:
        given = dict(_pair(option, text) for text in given)
    return option.checked(given, option.as_flag)


def _pair(option: Option, text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not (name.strip() and equals):
        raise click.BadParameter(f"{text!r} is not {option.metavar}.")
    return name.strip(), as_value(value) if option.name == "variables" else value


variables_option = flags(JudgingOptions, only=["variables"])
columns_option = flags(JudgingOptions, only=["columns"])
webhook_option = partial(
    click.option, "--webhook", metavar="URL", envvar="JUDGEKIT_WEBHOOK", show_envvar=True
)


def out_option(what: str) -> Callable[[F], F]:
    """For a command whose data otherwise goes to stdout, which `-` names too."""
    return click.option(
        "--out",
        type=FILE,
        callback=lambda _, __, path: None if str(path) == "-" else path,
        help=f"Write the {what} here, and not to stdout.",
    )


def hook_options(command: F) -> F:
    otel = click.option("--otel", is_flag=True, help="Also send results as OpenTelemetry events.")
    return webhook_option(help="Post each critical failure here at once.")(otel(command))
