"""The variables of a run: the project's, then the caller's, with files read."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from judgekit.errors import InputError
from judgekit.files import read_text
from judgekit.rubric.library import (
    built_in_folders,
    built_in_rubrics,
    settle_variables,
    variable_names,
)
from judgekit.rubric.model import Rubric
from judgekit.run.project import FILE_NAME, Project
from judgekit.samples.persona import FILE_NAME_PATTERN, load_persona, parse_persona
from judgekit.values import did_you_mean

log = logging.getLogger(__name__)

_PERSONA = ("persona", "persona_definition")


def run_variables(
    rubrics: Sequence[Rubric], project: Project, given: Mapping[str, Any]
) -> dict[str, Any]:
    """A `Path` stands for its file's content."""
    for notice in _unused(project, rubrics):
        _say_once(f"{project.folder / FILE_NAME}: {notice}")
    values = project.variables_for(rubrics) | dict(given)
    for name, value in values.items():
        _check_not_a_file(name, value, Path.cwd() if name in given else project.folder)
    read = {name: _content(name, value) for name, value in values.items()}
    variables = settle_variables(rubrics, {n: v for n, v in read.items() if v is not None})
    if "persona" in variables:
        variables["persona"] = parse_persona(variables["persona"])
    return variables


def _content(name: str, value: Any) -> Any:
    if not isinstance(value, os.PathLike):
        return value
    return load_persona(value) if name in _PERSONA else read_text(value).strip()


def _check_not_a_file(name: str, value: Any, folder: Path) -> None:
    """A file's name is never a persona. It could be another variable's text, such as an answer."""
    if not isinstance(value, str) or not {".", "/", "@"} & set(value):
        return
    path = value.removeprefix("@")
    exists = os.path.isfile(folder / os.path.expanduser(path))  # noqa: PTH111, PTH113 (any text is safe)
    if exists or (path != value and FILE_NAME_PATTERN.fullmatch(path)):
        message = (
            f'`{name}` is the text "{value}", and not what that file holds. To read the file, '
            f"write {name}=@{path} on the command line, or in Python pass a Path."
        )
        if name in _PERSONA or path != value:
            raise InputError(message)
        log.warning("%s", message)


def _unused(project: Project, rubrics: Sequence[Rubric]) -> Iterator[str]:
    """The project's tables and variables that no rubric in sight would take."""
    if project.rubrics:
        known = {r.name for r in rubrics} | built_in_folders().keys()
        for name in sorted(project.rubrics.keys() - known):
            if not _has_file(project.folder, name):
                advice = did_you_mean(name.partition("@")[0], known)
                yield f"[rubrics.{name}] names no rubric here, so it is not used.{advice}"
    if strange := project.variables.keys() - variable_names(rubrics).keys():
        known = set(variable_names([*rubrics, *built_in_rubrics()]))
        for name in sorted(strange - known):
            who, advice = " or ".join(r.name for r in rubrics), did_you_mean(name, known)
            yield f"`{name}` is not a variable of {who}, so it is not used.{advice}"


def _has_file(folder: Path, name: str) -> bool:
    places = (folder, *(child for child in folder.iterdir() if child.is_dir()))
    return any(
        os.access(p / f"{name}{end}", os.F_OK) for p in places for end in (".jinja", "/1.jinja")
    )


@cache
def _say_once(notice: str) -> None:
    """One command, such as `calibrate`, may set up many scorers."""
    log.warning("%s", notice)
