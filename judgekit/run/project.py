"""`judgekit.toml`: a project's defaults and named judges."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field, ValidationError

from judgekit.errors import InputError
from judgekit.files import read_text
from judgekit.judges.config import JudgeConfig
from judgekit.rubric.library import variable_names
from judgekit.rubric.model import Rubric
from judgekit.run.options import AnyOptions, options_of
from judgekit.values import Fault, Value, first_fault

FILE_NAME = "judgekit.toml"


class _Tables(Value):
    """What the file holds besides options."""

    model_config = ConfigDict(extra="forbid")

    variables: dict[str, Any] = Field(default_factory=dict)
    rubrics: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Variables for one rubric, by its name."""
    judges: dict[str, JudgeConfig] = Field(default_factory=dict)


class Project(_Tables):
    folder: Path = Field(default_factory=Path)
    """Where the file is. Its paths are relative to this."""
    options: dict[str, Any] = Field(default_factory=dict)

    def variables_for(self, rubrics: Sequence[Rubric]) -> dict[str, Any]:
        """Those of `variables` that these rubrics have, then their own."""
        known = variable_names(rubrics)
        found = {name: value for name, value in self.variables.items() if name in known}
        for rubric in rubrics:
            found |= self.rubrics.get(rubric.name, {})
        return {n: as_value(v, self.folder) if isinstance(v, str) else v for n, v in found.items()}


def as_value(text: str, folder: Path = Path()) -> str | Path:
    """`@file` names a file, and `@@` stands for a leading `@`."""
    if text.startswith("@") and not text.startswith("@@"):
        return folder / Path(text[1:]).expanduser()
    return text.removeprefix("@")


def load_project() -> Project:
    """From the working folder, or the nearest folder above it that has the file."""
    here = Path.cwd()
    path = next((f / FILE_NAME for f in (here, *here.parents) if (f / FILE_NAME).is_file()), None)
    if path is None:
        return Project()
    declared = {name: option for name, option in options_of(AnyOptions).items() if option.toml}
    try:
        table = tomllib.loads(read_text(path))
        for name, judge in table.get("judges", {}).items():
            if isinstance(judge, dict):
                judge.setdefault("model", name)
        given = {name: table.pop(name) for name in declared if name in table}
        tables = _Tables.model_validate(table)
    except (tomllib.TOMLDecodeError, AttributeError) as error:
        raise InputError(f"{path} is not valid: {error}.") from error
    except ValidationError as error:
        fault = first_fault(error, {*declared, *_Tables.model_fields, *JudgeConfig.model_fields})
        raise InputError(f"{path}: {with_key_advice(fault)}") from None
    options = {name: declared[name].checked(v, f"{path}: `{name}`") for name, v in given.items()}
    return Project(folder=path.parent, options=options, **dict(tables))


def with_key_advice(fault: Fault) -> Fault:
    """An API key in a file is refused with the way to give one."""
    if fault.key[-1:] != ("api_key",):
        return fault
    advice = "keys come only from the environment. Name the variable in `api_key_env`."
    return Fault(fault.key, advice)
