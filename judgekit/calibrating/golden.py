"""Finding a golden set and reading it, from any input file or from reviewed results."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from judgekit.calibrating.checks import (
    check_duplicates,
    check_labels,
    check_turns,
    label_kind,
    text_key,
)
from judgekit.calibrating.criteria import is_lopsided, one_by_one
from judgekit.calibrating.labels import labelled
from judgekit.calibrating.opinions import criterion_of
from judgekit.calibrating.options import CalibrateSettings, Goals, GoldenSource
from judgekit.calibrating.reviewed import holds_results, lightened, read_reviewed
from judgekit.calibrating.rows import LabelledRow, to_arrays
from judgekit.calibration.model import LabelKind
from judgekit.errors import InputError, printable
from judgekit.files import file_or_shipped, is_path
from judgekit.rubric.model import Rubric
from judgekit.samples.fields import listed
from judgekit.samples.labels import parse_label
from judgekit.samples.layout import Layout
from judgekit.samples.reader import BadRow, Row, is_stream, read_samples

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Golden:
    name: str
    entries: Sequence[LabelledRow]
    population: Sequence[LabelledRow]
    """Judged rows that are not among the entries, without their labels."""
    pairs: bool
    notes: Sequence[str]
    results: str | None
    """Its path, if it is a results file."""


def locate(golden: GoldenSource) -> Any:
    """The path of a starter set that is named, and otherwise a source that can be read twice."""
    if isinstance(golden, Iterator):
        return list(golden)
    if not is_path(golden):
        return golden
    if is_stream(golden):
        raise InputError("Labelled rows are read more than once, so they must be in a file.")
    return file_or_shipped(golden, "starter set")


def read_golden(
    source: Any,
    rubrics: Sequence[Rubric],
    variables: Mapping[str, Any],
    settings: CalibrateSettings,
    goals: Goals,
) -> Golden:
    """Raises `InputError` for a set that could measure no judge."""
    if settings.columns and holds_results(source):
        raise InputError("--map names the columns of an input file, and these are results.")
    entries, unused = _read(source, rubrics, variables, settings)
    if not entries:
        which = f" in split {settings.split}" if settings.split else ""
        raise InputError(f"There are no rows{which} to calibrate on.")
    criterion = criterion_of(rubrics[0], variables)
    entries, notes = _about_criterion(entries, criterion)
    inputs = [(name, *given.aliases) for rubric in rubrics for name, given in rubric.inputs.items()]
    check_duplicates(entries, {name for names in inputs for name in names})
    cases = [entry for entry in entries if entry.label is not None]
    if settings.audit and not cases:
        _check_only_audit(settings, rubrics)
        pairs = rubrics[0].spec.pairwise or all(e.sample.response is None for e in entries)
    elif unused and not cases:
        raise InputError(f"No row has a label. {' '.join(unused)}")
    else:
        pairs = _checked(cases, rubrics[0], settings, goals) == "pairwise"
    population: list[LabelledRow] = []
    if settings.population is not None:
        rows, _ = _read(settings.population, rubrics, variables, settings.replace(split=None))
        rows, left_out = _about_criterion(rows, criterion)
        notes += [f"--population: {note}" for note in left_out]
        population = _undrawn(rows, entries)
    path = os.fspath(source) if is_path(source) else None
    name = Path(path).name if path else "rows in memory"
    results = path if entries[0].result else None
    return Golden(name, entries, population, pairs, notes + unused, results)


def _read(
    source: Any,
    rubrics: Sequence[Rubric],
    variables: Mapping[str, Any],
    settings: CalibrateSettings,
) -> tuple[Sequence[LabelledRow], list[str]]:
    """The rows, and notes on the labels that none of them uses."""
    rows, notes = read_reviewed(source) if holds_results(source) else (_file(source, settings), [])
    rows = labelled(rows, rubrics, variables, settings)
    return list(rows if settings.scores or settings.audit else map(lightened, rows)), notes


def _file(source: Any, settings: CalibrateSettings) -> Iterator[LabelledRow]:
    pairs = _holds_pairs(read_samples(source, columns=settings.columns, pairs=True, say=log.debug))
    return map(_from_row, _reported(read_samples(source, columns=settings.columns, pairs=pairs)))


def _reported(rows: Iterable[Row | BadRow]) -> Iterator[Row | BadRow]:
    """The judge is given samples, so how their file was read is said here."""
    layout, notices = Layout(), Counter[str]()
    for row in rows:
        if isinstance(row, Row):
            layout |= row.layout
            notices.update(row.notices)
        yield row
    if layout.formats:
        log.info("%s", layout.describe())
    for notice, count in notices.items():
        log.warning("%s (%s of the rows)", printable(notice), f"{count:,}")


def _holds_pairs(rows: Iterable[Row | BadRow]) -> bool:
    """Told by the first label, or with no labels by whether any row has two responses."""
    paired = False
    for row in rows:
        if row.sample.label is not None:
            return isinstance(row.sample.label, str)
        paired |= isinstance(row, Row) and row.sample.response is None
    return paired


def _from_row(row: Row | BadRow) -> LabelledRow:
    problem = row.problem if isinstance(row, BadRow) else None
    # A golden set exported from a review says how each row came to be labelled.
    drawn, first = map(row.sample.extra.get, ("drawn", "first_label"))
    label = row.sample.label if first is None else parse_label(first)
    fair, reviewed = drawn not in ("flagged", "duplicate"), drawn is not None
    entry = LabelledRow(row.sample, row.where, label, fair=fair, reviewed=reviewed, problem=problem)
    if isinstance(reasons := row.sample.extra.get("label_reasons"), list):
        entry = replace(entry, label_reasons=tuple(map(str, reasons)))
    return replace(entry, label_is_verdict=isinstance(row, Row) and row.label_is_verdict)


def _about_criterion(
    entries: Sequence[LabelledRow], criterion: Mapping[str, Any]
) -> tuple[Sequence[LabelledRow], list[str]]:
    """Of a set that covers several traits, the rows whose labels are about the one asked for."""
    notes = []
    for name, wanted in criterion.items():
        values = [str(entry.sample.extra.get(name) or "").strip().lower() for entry in entries]
        if len(known := set(values) - {""}) < 2:
            continue
        matching = ("", str(wanted).strip().lower())
        if matching[1] not in known:
            raise InputError(
                f"No row is about {name} {wanted!r}. They cover {listed(sorted(known))}."
            )
        kept = [entry for entry, value in zip(entries, values, strict=True) if value in matching]
        notes.append(f"Rows about another {name} are left out: {len(entries) - len(kept)}.")
        entries = kept
    return entries, notes


def _undrawn(rows: Sequence[LabelledRow], entries: Sequence[LabelledRow]) -> list[LabelledRow]:
    drawn = {(entry.sample.id, text_key(entry.sample)) for entry in entries}
    rest = (row for row in rows if (row.sample.id, text_key(row.sample)) not in drawn)
    return [replace(row, label=None, ratings=(), kept={}, partial=False, fair=True) for row in rest]


def _check_only_audit(settings: CalibrateSettings, rubrics: Sequence[Rubric]) -> None:
    needing = ("floor", "min_precision", "min_recall", "target_agreement", "population")
    settings.refuse([*needing, *["teach"] * settings.teach], "without labels")
    if settings.turns == "each":
        settings.refuse(["turns"], "without labels, since an audit tries only last replies")
    if len(rubrics) > 1 or len(settings.judge) > 1:
        raise InputError("Without labels, no candidate is the best. Audit one at a time.")


def _checked(
    cases: Sequence[LabelledRow], rubric: Rubric, settings: CalibrateSettings, goals: Goals
) -> LabelKind:
    kind = label_kind(cases)
    pairs = kind == "pairwise"
    if not settings.scores and rubric.spec.pairwise and not pairs:
        raise InputError(f"{rubric.name} compares two responses, so its labels are A, B or TIE.")
    if pairs and settings.turns:
        raise InputError("--turns is for single responses, and these labels are for pairs.")
    untied = [case for case in cases if case.label != "TIE"]
    if pairs and not settings.scores and len({case.label for case in untied}) == 1:
        untied[0] = untied[0].swapped()  # `measure` swaps some pairs too, so one class is no fault.
    untied = one_by_one(untied) if is_lopsided(untied) else untied
    check_labels(to_arrays(untied, kind, True, (0, 1)), goals)
    if settings.teach and settings.turns == "each":
        check_turns(cases)
    return kind
