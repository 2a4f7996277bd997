"""One candidate measured on a golden set: a judge, stored results or another tool's scores."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from judgekit.calibrating.audit import ROWS, audit
from judgekit.calibrating.fit import Goals
from judgekit.calibrating.golden import holds_results, lightened, read_entries
from judgekit.calibrating.judging import Judging
from judgekit.calibrating.label_checks import check_labels, check_turns, label_kind
from judgekit.calibrating.labelling import (
    about_criterion,
    check_duplicates,
    directed,
    labelled,
    machine_labelled,
    text_key,
)
from judgekit.calibrating.measure import Measured, Subject, measure
from judgekit.calibrating.opinions import (
    Opinions,
    criterion_of,
    from_results,
    from_scores,
    raw_setups,
)
from judgekit.calibrating.options import CalibrateSettings
from judgekit.calibrating.reviewed import stale_notes, unit_notes
from judgekit.calibrating.rows import LabelledRow, shuffled, to_arrays
from judgekit.errors import InputError, for_caller
from judgekit.judges.cost import Meter
from judgekit.results.setup import rubric_as_named, what_to_name
from judgekit.rubric.model import Rubric
from judgekit.run.options import JudgeRef
from judgekit.samples.model import Sample

_Direct = Callable[[LabelledRow], LabelledRow]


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


def read_golden(
    source: Any,
    rubrics: Sequence[Rubric],
    variables: Mapping[str, Any],
    settings: CalibrateSettings,
    goals: Goals,
) -> Golden:
    """Raises `InputError` for a set that could measure no judge."""
    direct = partial(directed, rubric=rubrics[0], variables=variables)
    entries = list(_read(source, settings, direct))
    if not entries:
        raise InputError(
            "The golden set has no rows"
            + (f" in split {settings.split}." if settings.split else ".")
        )
    kept, notes = about_criterion(entries, criterion_of(rubrics[0], variables))
    stale = stale_notes(source) if holds_results(source) else []
    notes += [*unit_notes(source), *stale] if holds_results(source) else []
    check_duplicates(kept, {name for rubric in rubrics for name in rubric.inputs})
    cases = [entry for entry in kept if entry.label is not None]
    if stale and not cases:
        raise InputError(f"No row has a label. {' '.join(stale)}")
    kind = label_kind(cases)
    pairs = kind == "pairwise"
    if not settings.scores and rubrics[0].spec.pairwise and not pairs:
        raise InputError(
            f"{rubrics[0].name} compares two responses, so its labels are A, B or TIE."
        )
    if pairs and settings.turns:
        raise InputError("--turns is for single responses, and these labels are for pairs.")
    untied = [case for case in cases if case.label != "TIE"]
    if pairs and not settings.scores and len({case.label for case in untied}) == 1:
        untied[0] = untied[0].swapped()  # `measure` swaps some pairs too, so one class is no fault.
    check_labels(to_arrays(untied, kind, True, (0, 1)), goals)
    if settings.teach and settings.turns == "each":
        check_turns(cases)
    path = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    name = Path(path).name if path else "rows in memory"
    results = path if entries[0].result else None
    return Golden(name, kept, _population(kept, settings, direct), pairs, notes, results)


def _read(source: Any, settings: CalibrateSettings, direct: _Direct) -> Iterator[LabelledRow]:
    entries = labelled(map(direct, read_entries(source, settings.columns)), settings)
    return entries if settings.scores else map(lightened, entries)


def _population(
    entries: Sequence[LabelledRow], settings: CalibrateSettings, direct: _Direct
) -> list[LabelledRow]:
    if (source := settings.population) is None:
        return []
    rows = _read(source, settings.replace(split=None), direct)
    drawn = {(entry.sample.id, text_key(entry.sample)) for entry in entries}
    rest = (row for row in rows if (row.sample.id, text_key(row.sample)) not in drawn)
    return [replace(row, label=None, ratings=(), fair=True) for row in rest]


@dataclass(frozen=True)
class Trial:
    rubric: Rubric
    golden: Golden
    variables: Mapping[str, Any]
    settings: CalibrateSettings
    goals: Goals
    meter: Meter

    def of_scores(self, path: str) -> Measured:
        entries = [*self.golden.entries, *self.golden.population]
        if entries[0].result and path in ("score", "p_a"):
            return self._of_results()
        return self._measured(
            from_scores(entries, path, self.rubric, self.variables, self.golden.pairs)
        )

    async def of_judge(self, judge: JudgeRef | None) -> Measured:
        entries, asks = self.golden.entries, self.settings.teach or self.settings.audit
        if entries[0].result and judge is None and not asks:
            return self._of_results()
        settings = self.settings.replace(judge=() if judge is None else (judge,))
        judging = Judging(self.rubric, settings, self.golden.pairs, self.meter)
        judged = await judging.judged([entry for entry in entries if entry.label is not None])
        if any(entry.result is None for entry in self.golden.population):
            raise InputError(
                "--population takes results of `judgekit score` or `judgekit compare`."
            )
        old, new = self.golden.population and self.golden.population[0].result, judged[0].result
        if old and new and (names := what_to_name(old.rubric, old.judge, new.rubric, new.judge)):
            raise InputError(f"The population was judged another way. Name {names}.")
        # A reviewed run's other rows are its population, if the same judge is being measured.
        unlabelled = [entry for entry in entries if entry.label is None]
        rest = [entry for entry in unlabelled if _made_alike(entry, judged[0])]
        opinions = from_results([*judged, *rest, *self.golden.population])
        skipped = len(unlabelled) - len(rest)
        notes = [f"Rows with no label were not judged: {skipped}."] if skipped else []
        found = self._measured(opinions, *notes)
        if not self.settings.audit:
            return found
        probes = await audit(found.calibration, _audited(judged, opinions.cases), judging.again)
        return replace(
            found, calibration=found.calibration.replace(audit=(*found.calibration.audit, *probes))
        )

    def _of_results(self) -> Measured:
        opinions = from_results([*self.golden.entries, *self.golden.population])
        if (made := opinions.rubric).hash != self.rubric.hash:
            raise InputError(
                f"The results were made with {made.name}@{made.version} (hash {made.hash[:8]}), "
                f"not {self.rubric.name}@{self.rubric.version} (hash {self.rubric.hash[:8]}). "
                f"Name {rubric_as_named(made)}, or a --judge to judge the labelled rows again."
            )
        return self._measured(opinions)

    def _measured(self, opinions: Opinions, *notes: str) -> Measured:
        subject = Subject(
            opinions.rubric, opinions.judge, self.golden.name, opinions.unit, self.golden.results
        )
        found = measure(opinions.cases, subject, self.goals)
        calibration = found.calibration.replace(
            criteria=opinions.criteria,
            personas=opinions.personas,
            usage=opinions.usage,
            notes=(
                *self.golden.notes,
                *map(for_caller, machine_labelled(self.golden.entries, opinions.judge)),
                *notes,
                *found.calibration.notes,
            ),
        )
        return replace(found, calibration=calibration)


def _made_alike(entry: LabelledRow, judged: LabelledRow) -> bool:
    old, new = entry.result, judged.result
    setups = raw_setups()
    return bool(old and new and setups.add(old) == setups.add(new))


def _audited(judged: Sequence[LabelledRow], cases: Sequence[LabelledRow]) -> list[Sample]:
    """Scored rows, one a group. Twice a probe's share, since some probes take only fails."""
    samples = {entry.sample.id: entry.result.sample for entry in judged if entry.result}
    scored = [case for case in cases[: len(judged)] if case.score is not None]
    by_group = {case.group: samples[case.id] for case in shuffled(scored)}
    return list(by_group.values())[: 2 * ROWS]
