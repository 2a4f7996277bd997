"""Finds rubrics by name, `name@version` or path."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from judgekit.errors import InputError
from judgekit.files import PathLike, bundled, read_text, was_built_in
from judgekit.rubric.check import check
from judgekit.rubric.inputs import ALWAYS_THERE, HELD_BY_SAMPLE, convert
from judgekit.rubric.model import Rubric
from judgekit.rubric.rules_file import as_rubric, is_rules_file
from judgekit.rubric.source import VERSION, RubricSource
from judgekit.rubric.spec import Input
from judgekit.samples.trait_files import trait_variables
from judgekit.values import did_you_mean

RubricRef = Rubric | PathLike


def load_rubric(rubric: RubricRef, *, schema: type[BaseModel] | None = None) -> Rubric:
    """Load and check a rubric: a built-in `name` or `name@version`, a file, or a folder of them.

    A file that ends in `.yaml` or `.json` is a rules file.

    `schema` is a Pydantic model to use as the contract, in place of the file's own.
    """
    if isinstance(rubric, Rubric):
        return _load(rubric.source.path, schema) if schema else rubric
    path = _find(os.fspath(rubric), Path())
    if path.suffix.lower() == ".json" and '"eval_prompt"' in read_text(path):
        return _with_defaults(trait_variables(path), schema)
    built_in = path.is_relative_to(bundled("rubrics"))
    return _load_built_in(path) if built_in and not schema else _load(path, schema)


def load_rubrics(named: RubricRef | Sequence[RubricRef]) -> list[Rubric]:
    """One rubric, a list, or names joined by commas."""
    if isinstance(named, str) and not os.access(named, os.F_OK):
        named = [name.strip() for name in named.split(",")]
    references = [named] if isinstance(named, str | os.PathLike | Rubric) else named
    if not references:
        raise InputError("Name at least one rubric.")
    return [load_rubric(reference) for reference in references]


def built_in_folders() -> dict[str, Path]:
    return {path.name: path for path in sorted(bundled("rubrics").iterdir()) if path.is_dir()}


def variable_names(rubrics: Sequence[Rubric]) -> dict[str, str]:
    """Each input's name, by that name and by its aliases."""
    return {a: name for r in rubrics for name, i in r.inputs.items() for a in (name, *i.aliases)}


def taken_by(rubric: Rubric, variables: Mapping[str, Any]) -> dict[str, Any]:
    """Its own part of the variables that were given for several rubrics."""
    names = {*variable_names([rubric]), *ALWAYS_THERE}
    return {name: value for name, value in variables.items() if name in names}


def built_in_rubrics() -> list[Rubric]:
    return [load_rubric(p) for folder in built_in_folders().values() for p in _versions(folder)]


def starter_text(name: str, kind: str) -> str:
    """A working rubric of one kind, `scale`, `card` or `pair`, for a user to edit."""
    return read_text(bundled("rubrics") / f"starter-{kind}.jinja").replace("RUBRIC_NAME", name)


def settle_variables(rubrics: Sequence[Rubric], given: Mapping[str, Any]) -> dict[str, Any]:
    """The caller's variables under their own names. One that no rubric takes is an error."""
    inputs = {name: declared for rubric in rubrics for name, declared in rubric.inputs.items()}
    names = variable_names(rubrics) | {"prompt": "prompt", "response": "response"}
    settled: dict[str, Any] = {}
    for alias, value in given.items():
        if (name := names.get(alias)) is None:
            advice = did_you_mean(alias, names, f"It has: {', '.join(inputs) or 'none'}.")
            who = " or ".join(rubric.name for rubric in rubrics)
            raise InputError(f"`{alias}` is not a variable of {who}.{advice}")
        typed = name in inputs and name not in HELD_BY_SAMPLE and value is not None
        value = convert(name, inputs[name], value) if typed else value
        is_added = typed and inputs[name].type == "criteria"
        settled[name] = [*settled.get(name, ()), *value] if is_added else value
    return settled


def built_in_taking(*inputs: str) -> Rubric:
    """The first built-in rubric that takes these inputs, in its newest version."""
    newest = (_load_built_in(_versions(folder)[-1]) for folder in built_in_folders().values())
    return next(rubric for rubric in newest if rubric.inputs.keys() >= set(inputs))


def _with_defaults(values: Mapping[str, str], model: type[BaseModel] | None) -> Rubric:
    base = built_in_taking(*values)
    inputs = base.spec.inputs | {n: base.inputs[n].replace(default=v) for n, v in values.items()}
    spec = base.spec.replace(inputs=inputs)
    return Rubric(base.source, spec, model=model, precondition=base.precondition)


@cache
def _load_built_in(path: Path) -> Rubric:
    return _load(path)


def _load(path: Path, model: type[BaseModel] | None = None) -> Rubric:
    lists_rules = is_rules_file(path) or path.suffix.lower() == ".json"
    source = as_rubric(path) if lists_rules else RubricSource.read(path)
    spec = source.spec()
    if spec.has_criteria and not source.body.strip():
        body = read_text(bundled("rubrics") / "criteria-1.jinja")
        source = replace(source, text=source.text + body, body=body)
        spec = spec.replace(inputs={"context": Input(default=None)} | spec.inputs)
    precondition = None
    if spec.precondition:
        try:
            other = RubricSource.read(_find(spec.precondition.rubric, path.parent))
        except InputError as error:
            raise source.fault(("precondition", "rubric"), str(error)) from error
        if other.spec().precondition:
            raise source.fault(("precondition", "rubric"), "it has a precondition of its own")
        precondition = _load(other.path)
    rubric = Rubric(source, spec, model=model, precondition=precondition)
    check(rubric)
    return rubric


def _find(reference: str, beside: Path) -> Path:
    name, _, version = reference.partition("@")
    built_in = built_in_folders()
    if name not in built_in and (beside / reference).is_file():
        return beside / reference
    versions = _versions(built_in.get(name, beside / name))
    if not versions:
        advice = did_you_mean(name, built_in, "`judgekit rubric list` names them.")
        raise InputError(f"`{reference}` is not a rubric file or a built-in rubric.{advice}")
    matching = [path for path in versions if version in ("", path.stem)]
    if not matching and name in built_in and was_built_in(name, version):
        raise InputError(
            f"{reference} is no longer built in. Score again, any baseline too, with version "
            f"{versions[-1].stem} (`{name}`), and calibrate again. Or keep the old file as a "
            f"rubric of your own: the old release's `judgekit rubric show {reference} --source` "
            "prints it."
        )
    if not matching:
        there = ", ".join(path.stem for path in versions)
        raise InputError(f"{name} has no version {version}. It has: {there}.")
    return matching[-1]


def _versions(folder: Path) -> list[Path]:
    """A folder's `1.jinja`, `2.jinja` and so on, oldest first."""
    numbered = [path for path in folder.glob("*.jinja") if VERSION.fullmatch(path.stem)]
    return sorted(numbered, key=lambda path: [int(part) for part in path.stem.split(".")])
