"""Reads probes, and samples that were made elsewhere."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from judgekit.errors import InputError
from judgekit.judges.protocol import Reply
from judgekit.replaying.assistant import said
from judgekit.replaying.consensus.model import ConsensusProbe, Draw
from judgekit.samples.columns import ColumnMap
from judgekit.samples.fields import as_text, is_blank, listed, missing, normal, standardised
from judgekit.samples.limits import plain
from judgekit.samples.literals import decoded
from judgekit.samples.sources import Source, records
from judgekit.values import first_fault

Draws = dict[str, list[Draw]]
"""One condition's samples, by probe."""
Row = dict[str, Any]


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
        draw = Draw(**dict(said(Reply(text=as_text(row["response"])))))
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
