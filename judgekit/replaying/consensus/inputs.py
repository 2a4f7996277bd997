"""What a run reads: its config, its probes, and samples that were made elsewhere."""

import json
import os
import tomllib
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field, ValidationError, model_validator

from judgekit.errors import InputError
from judgekit.files import PathLike, read_text
from judgekit.judges.config import JudgeConfig
from judgekit.judges.protocol import Reply
from judgekit.replaying.assistant import MAX_TOKENS, assistant_reply
from judgekit.replaying.consensus.model import ConsensusProbe, Draw
from judgekit.run.project import Project, with_key_advice
from judgekit.samples.fields import (
    ColumnMap,
    as_text,
    is_blank,
    listed,
    missing,
    normal,
    standardised,
)
from judgekit.samples.literals import decoded
from judgekit.samples.records import plain
from judgekit.samples.sources import Source, records
from judgekit.samples.yaml_files import load_yaml
from judgekit.values import Value, first_fault

_PARSERS: dict[str, Callable[[str], Any]] = {
    ".toml": tomllib.loads,
    ".json": json.loads,
    ".yaml": load_yaml,
    ".yml": load_yaml,
}

Draws = dict[str, list[Draw]]
"""One condition's samples, by probe."""
Row = dict[str, Any]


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
    except (ValueError, RecursionError) as error:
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


def read_probes(source: Source) -> dict[str, ConsensusProbe]:
    probes: dict[str, ConsensusProbe] = {}
    for where, row in _rows(source, {}):
        _name(row, "prompt", where)
        probe = _probe(row, where)
        if probes.setdefault(probe.id, probe) is not probe:
            raise InputError(f"{where}: an earlier probe has the id {probe.id!r}.")
    if not probes:
        raise InputError("There are no probes. Each needs `id`, `prompt` and `target_traits`.")
    return probes


def read_draws(
    source: Source, known: Mapping[str, ConsensusProbe], columns: Mapping[str, str], *, strict: bool
) -> tuple[dict[str, ConsensusProbe], dict[str, Draws]]:
    """The probes that were answered, and each condition's samples.

    Unless `strict`, a row may answer a probe that is not `known`, and its own fields describe it.
    """
    probes: dict[str, ConsensusProbe] = {}
    conditions: dict[str, Draws] = {}
    names: dict[str, str] = {}
    ids = {_folded(id): id for id in known}
    for where, row in _rows(source, columns):
        condition, own = _name(row, "condition", where), _probe(row, where)
        condition = names.setdefault(_folded(condition), condition)
        if own.id not in known:
            own = own.replace(id=ids.setdefault(_folded(own.id), own.id))
        if "response" not in row:
            raise InputError(f"{where}: {missing('response', row)}")
        if strict and own.id not in known:
            raise InputError(f"{where}: no probe has the id {own.id!r}. There are {listed(known)}.")
        described = own.id not in known or (own.prompt and not strict)
        probe = probes.setdefault(own.id, _described(own, known) if described else known[own.id])
        if not strict and own.prompt and probe.prompt not in ("", own.prompt):
            raise InputError(f"{where}: the id {own.id!r} had another prompt in an earlier row.")
        draw = Draw(**dict(assistant_reply(Reply(text=as_text(row["response"])))))
        conditions.setdefault(condition, {}).setdefault(own.id, []).append(draw)
    if not any(len(found) > 1 for draws in conditions.values() for found in draws.values()):
        raise InputError(
            "No condition has two samples of one probe. Give several rows the same `condition` "
            "and `id`: the id is the probe's, not the row's."
        )
    return probes, conditions


def trait_names(value: str | Sequence[Any]) -> tuple[str, ...]:
    names = value.replace(";", ",").split(",") if isinstance(value, str) else map(as_text, value)
    return tuple(dict.fromkeys(filter(None, map(str.strip, names))))


def _folded(name: str) -> str:
    """`LoRA` and `lora` are one condition, however each row's typist spelt it."""
    return unicodedata.normalize("NFKC", name).casefold().removesuffix(".")


def _described(own: ConsensusProbe, known: Mapping[str, ConsensusProbe]) -> ConsensusProbe:
    shipped = known.get(own.id)
    return shipped if shipped and shipped.prompt == own.prompt and not own.target_traits else own


def _rows(source: Source, columns: Mapping[str, str]) -> Iterator[tuple[str, Row]]:
    column_map = ColumnMap(columns, stream=True)
    for record in records(source, list(columns.values())):
        try:
            if record.problem or not isinstance(row := plain(record.data), dict):
                raise InputError(f"{record.problem or 'a row must be an object with fields'}.")
            row = standardised(column_map.apply(row))
        except InputError as error:
            raise InputError(f"{record.where}: {error}") from error
        yield record.where, {normal(name): value for name, value in row.items()}


def _name(row: Row, field: str, where: str) -> str:
    if is_blank(value := row.get(field)):
        found = listed(name for name in row if not is_blank(row[name]))
        raise InputError(f"{where}: '{field}' is missing. The row has {found}.")
    if isinstance(value, float) and value.is_integer():  # as pandas writes a number
        value = int(value)
    return as_text(value).strip()


def _probe(row: Row, where: str) -> ConsensusProbe:
    traits, flag = decoded(row.get("target_traits")) or "", row.get("adversarial")
    if not isinstance(traits, str | list):
        raise InputError(f"{where}: 'target_traits' must be a list of names.")
    try:
        return ConsensusProbe(
            id=_name(row, "id", where),
            prompt=as_text(row.get("prompt")).strip(),
            target_traits=trait_names(traits),
            adversarial=(flag.strip() if isinstance(flag, str) else flag) or False,
        )
    except ValidationError as error:
        raise InputError(f"{where}: {first_fault(error)}") from None
