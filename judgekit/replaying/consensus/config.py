"""A consensus config: the conditions to compare, and how they are sampled."""

import json
import os
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ConfigDict, Field, ValidationError, model_validator

from judgekit.errors import InputError
from judgekit.files import PathLike, read_text
from judgekit.judges.config import JudgeConfig
from judgekit.replaying.assistant import MAX_TOKENS
from judgekit.run.project import Project, with_key_advice
from judgekit.values import Value, first_fault

_PARSERS: dict[str, Callable[[str], Any]] = {
    ".toml": tomllib.loads,
    ".json": json.loads,
    ".yaml": yaml.safe_load,
    ".yml": yaml.safe_load,
}


class Condition(JudgeConfig):
    """A model, set up as a judge would be, and its system prompt."""

    system: str | Path | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare(cls, settings: object) -> object:
        """In YAML, a name with nothing under it is null."""
        return {} if settings is None else settings


class Config(Value):
    model_config = ConfigDict(extra="forbid")

    model: str | None = None
    base_url: str | None = None
    """These two are for conditions that name none."""
    conditions: dict[str, Condition] = Field(default_factory=dict)
    probes: str | None = None
    traits: str | tuple[str, ...] | None = None
    embedder: str | None = None
    samples_per_probe: int = Field(default=5, ge=2, le=100)
    temperature: float = Field(default=0.3, ge=0)
    max_tokens: int = Field(default=MAX_TOKENS, gt=0)


def load_config(source: PathLike | Mapping[str, Any], overrides: Mapping[str, Any]) -> Config:
    table, where = (source, "") if isinstance(source, Mapping) else (_table(source), f"{source}: ")
    try:
        config = Config.model_validate({**table, **overrides})
    except ValidationError as error:
        fault = with_key_advice(first_fault(error, Config.model_fields))
        raise InputError(f"{where * (fault.key[0] not in overrides)}{fault}") from None
    if config.temperature == 0:
        raise InputError(
            "At temperature 0 every sample is the same, so any model would look perfectly "
            "stable. Use a temperature above 0, such as 0.3."
        )
    return config


def _table(path: PathLike) -> Mapping[str, Any]:
    parse = _PARSERS.get(Path(path).suffix.lower(), _PARSERS[".toml"])
    try:
        table = parse(read_text(path))
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        raise InputError(
            f"{path} is not a valid config: {error}. Samples made elsewhere go after --samples."
        ) from error
    if not isinstance(table, dict):
        raise InputError(f"{path} is not a config: it needs a table of `conditions`.")
    return table


def model_of(name: str, config: Config, project: Project, folder: Path) -> JudgeConfig:
    """A condition's model: its own settings, over those of the project's model of that name."""
    own = config.conditions[name].model_dump(exclude_unset=True, exclude={"system"})
    if not (model := own.pop("model", config.model)):
        raise InputError(f"The condition `{name}` has no `model`. Set it there, or at the top.")
    named = project.judges.get(model) or JudgeConfig(model=model)
    settings: dict[str, Any] = {"base_url": config.base_url}
    settings |= named.model_dump(exclude_unset=True) | own
    kind, _, weights = settings["model"].partition(":")
    if kind == "local" and weights:
        settings["model"] = f"local:{beside(weights, folder)}"
    if kind == "local" and own.get("adapter"):
        settings["adapter"] = beside(own["adapter"], folder)
    return JudgeConfig.model_validate(settings)


def beside(name: str, folder: Path) -> str:
    """A path from the config's folder, unless it is a hub id or the name of a shipped set."""
    is_path = name.startswith(".") or os.access(folder / name, os.F_OK)
    return str((folder / name).absolute()) if is_path else name
