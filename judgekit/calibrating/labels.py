"""Each golden row's label and group, and the golden set that they make."""

import os
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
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
from judgekit.calibrating.criterion_labels import with_criterion_labels
from judgekit.calibrating.fit import Goals
from judgekit.calibrating.golden import (
    holds_results,
    lightened,
    read_entries,
    stale_notes,
    unit_notes,
)
from judgekit.calibrating.opinions import criterion_of
from judgekit.calibrating.options import CalibrateSettings
from judgekit.calibrating.rows import LabelledRow, as_number, to_arrays
from judgekit.calibration.model import LabelKind
from judgekit.errors import InputError
from judgekit.results.model import JudgeInfo
from judgekit.rubric.model import Rubric
from judgekit.samples.fields import MISSING, is_blank, listed, lookup
from judgekit.samples.labels import LABELS, parse_label
from judgekit.samples.literals import decoded
from judgekit.samples.model import Label, Sample
from judgekit.samples.turns import prompt_group
from judgekit.values import digest

_Direct = Callable[[LabelledRow], LabelledRow]
RATER_FIELDS = ("reviewer_labels", "human_labels", "labels")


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
    if settings.columns and holds_results(source):
        raise InputError("--map names the columns of an input file, and these are results.")
    with_criteria = next((rubric for rubric in rubrics if rubric.spec.has_criteria), None)

    def direct(entry: LabelledRow) -> LabelledRow:
        entry = directed(entry, rubrics[0], variables)
        return with_criterion_labels(entry, with_criteria, variables) if with_criteria else entry

    entries = list(_read(source, settings, direct))
    if not entries:
        raise InputError(
            "The golden set has no rows"
            + (f" in split {settings.split}." if settings.split else ".")
        )
    kept, notes = about_criterion(entries, criterion_of(rubrics[0], variables))
    stale = stale_notes(source) if holds_results(source) else []
    notes += [*unit_notes(source), *stale] if holds_results(source) else []
    inputs = [(name, *given.aliases) for rubric in rubrics for name, given in rubric.inputs.items()]
    check_duplicates(kept, {name for names in inputs for name in names})
    cases = [entry for entry in kept if entry.label is not None]
    if settings.audit and not cases:
        _check_only_audit(settings, rubrics)
        pairs = rubrics[0].spec.pairwise or all(e.sample.response is None for e in kept)
    elif stale and not cases:
        raise InputError(f"No row has a label. {' '.join(stale)}")
    else:
        pairs = _checked(cases, rubrics[0], settings, goals) == "pairwise"
    path = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    name = Path(path).name if path else "rows in memory"
    results = path if entries[0].result else None
    return Golden(name, kept, _population(kept, settings, direct), pairs, notes, results)


def _check_only_audit(settings: CalibrateSettings, rubrics: Sequence[Rubric]) -> None:
    needing = ("floor", "min_precision", "min_recall", "target_agreement", "population")
    settings.refuse([*needing, *["teach"] * settings.teach], "without labels")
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


def _read(source: Any, settings: CalibrateSettings, direct: _Direct) -> Iterator[LabelledRow]:
    entries = labelled(map(direct, read_entries(source, settings.columns)), settings)
    return entries if settings.scores or settings.audit else map(lightened, entries)


def _population(
    entries: Sequence[LabelledRow], settings: CalibrateSettings, direct: _Direct
) -> list[LabelledRow]:
    if (source := settings.population) is None:
        return []
    rows = _read(source, settings.replace(split=None), direct)
    drawn = {(entry.sample.id, text_key(entry.sample)) for entry in entries}
    rest = (row for row in rows if (row.sample.id, text_key(row.sample)) not in drawn)
    return [replace(row, label=None, ratings=(), kept={}, partial=False, fair=True) for row in rest]


def field_of(sample: Sample, path: str) -> Any:
    """The value at a dotted path in the row, or MISSING."""
    own = {"id": sample.id, "prompt": sample.prompt, "context": sample.context}
    return lookup(sample.extra | own | {"persona": sample.persona, "label": sample.label}, path)


def labelled(entries: Iterable[LabelledRow], settings: CalibrateSettings) -> Iterator[LabelledRow]:
    for entry in entries:
        if settings.split is None or str(_required(entry, "split")).strip() == settings.split:
            yield replace(_with_label(entry, settings), group=_group(entry, settings))


def directed(entry: LabelledRow, rubric: Rubric, variables: Mapping[str, Any]) -> LabelledRow:
    """The row with its rubric's direction, by which `pass` and `fail` are read."""
    if entry.result:
        upward = entry.result.rubric.higher_is_better
    else:
        try:
            upward = rubric.bind(entry.sample, variables).higher_is_better
        except InputError:  # Stored scores need none of the rubric's inputs.
            upward = rubric.without_inputs(
                entry.sample, {**entry.sample.extra, **variables}
            ).higher_is_better
    if entry.label_is_verdict and not upward:
        label = not entry.label
        entry = replace(entry, label=label, sample=entry.sample.replace(label=label))
    return replace(entry, higher_is_better=upward, label_is_verdict=False)


def machine_labelled(entries: Iterable[LabelledRow], judge: JudgeInfo) -> Iterator[str]:
    """Notes on the labels that an export took from a judge, which cannot show that it is right."""
    by_judge: defaultdict[str, list[str]] = defaultdict(list)
    for entry in entries:
        if entry.label is not None and entry.sample.extra.get("labelled_by") == "judge":
            by_judge[str(entry.sample.extra.get("labeller"))].append(entry.id)
    for model, ids in by_judge.items():
        rows = f"{len(ids):,} ({listed(ids)})"
        if model in (judge.model, judge.name):
            yield (
                f"Rows that this judge labelled itself: {rows}. Its agreement with them proves "
                "nothing. Have people label them, or export with --people-only."
            )
        else:
            yield f"Rows that the judge {model} labelled, and no person: {rows}."


def about_criterion(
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
                f"No golden row is about {name} {wanted!r}. They cover {listed(sorted(known))}."
            )
        kept = [entry for entry, value in zip(entries, values, strict=True) if value in matching]
        notes.append(f"Rows about another {name} are left out: {len(entries) - len(kept)}.")
        entries = kept
    return entries, notes


def _with_label(entry: LabelledRow, settings: CalibrateSettings) -> LabelledRow:
    raw = decoded(entry.sample.extra.get("raw_label"))
    in_label = isinstance(raw, list) and not settings.raters
    ratings = _ratings(entry, raw if in_label else _rater_field(entry, settings))
    ratings = ratings if settings.raters else entry.ratings or ratings
    if entry.problem and entry.label is None and not entry.sample.extra:
        raise InputError(f"{entry.where}: {entry.problem}")  # It may have had a label.
    if entry.label is None and raw is not None and not isinstance(raw, list):
        raise InputError(f"{entry.where} has the unreadable label {str(raw)[:40]!r}. {LABELS}")
    label = consensus(ratings) if entry.label is None and ratings else entry.label
    if settings.label_threshold is not None and label is not None:
        label, *cut = (_cut(entry, value, settings.label_threshold) for value in (label, *ratings))
        ratings = tuple(cut)
    if label is None and entry.kept:
        return replace(entry, label=all(entry.kept.values()), partial=True)
    return replace(entry, label=label, ratings=ratings)


def _rater_field(entry: LabelledRow, settings: CalibrateSettings) -> Any:
    if settings.raters:
        paths = [path.strip() for path in settings.raters.split(",")]
        found = [decoded(_required(entry, path)) for path in paths]
        return found if len(found) > 1 else found[0]
    found = [decoded(entry.sample.extra.get(name)) for name in RATER_FIELDS]
    return next((value for value in found if isinstance(value, list | dict)), None)


def _ratings(entry: LabelledRow, given: Any) -> tuple[Label, ...]:
    values = list(given.values()) if isinstance(given, dict) else given
    ratings = []
    for value in values if isinstance(values, list) else [values]:
        if (rating := parse_label(value, entry.higher_is_better)) is not None:
            ratings.append(rating)
        elif not is_blank(value):
            raise InputError(
                f"{entry.where} has a rater's unreadable label {str(value)[:40]!r}. {LABELS}"
            )
    return tuple(ratings)


def _cut(entry: LabelledRow, label: Label, threshold: float) -> Label:
    if isinstance(label, bool | str):
        raise InputError(f"--label-threshold is for numbers, and {entry.where} has {label!r}.")
    return label >= threshold


def _group(entry: LabelledRow, settings: CalibrateSettings) -> str:
    sample = entry.sample
    if settings.group_by:
        value = _required(entry, settings.group_by)
        return sample.id if is_blank(value) else digest(value)
    return entry.group or (prompt_group(sample) if sample.prompt else sample.id)


def _required(entry: LabelledRow, path: str) -> Any:
    value = field_of(entry.sample, path)
    if value is MISSING:
        raise InputError(f"{entry.where} has no '{path}'. It has {listed(entry.sample.extra)}.")
    return value


def consensus(ratings: Sequence[Label]) -> Label:
    """The median of numbers, or else the commonest label. Raters who split evenly give a TIE."""
    if not any(isinstance(rating, bool | str) for rating in ratings):
        middle = statistics.median(map(as_number, ratings))
        return "TIE" if middle == 0.5 and set(ratings) == {0, 1} else middle
    (first, votes), *rest = Counter(ratings).most_common(2)
    return "TIE" if rest and rest[0][1] == votes else first
