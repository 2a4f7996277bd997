"""Each golden row's label and group, and the faults that a golden set can have."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from judgekit.calibrating.options import CalibrateSettings
from judgekit.calibrating.raters import consensus
from judgekit.calibrating.rows import LabelledRow
from judgekit.errors import InputError
from judgekit.results.model import JudgeInfo
from judgekit.rubric.model import Rubric
from judgekit.samples.fields import MISSING, is_blank, listed, lookup
from judgekit.samples.labels import parse_label
from judgekit.samples.literals import decoded
from judgekit.samples.model import Label, Sample
from judgekit.samples.turns import prompt_group
from judgekit.values import digest

RATER_FIELDS = ("reviewer_labels", "human_labels", "labels")

_JUDGED = {"messages", "response", "responses", "persona", "context"}
_READABLE = "A label is true or false, a number, or A, B or TIE."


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


def check_duplicates(entries: Iterable[LabelledRow], inputs: Iterable[str]) -> None:
    """Refuse rows that a judge cannot tell apart, if their labels differ."""
    seen: dict[str, LabelledRow] = {}
    names = list(inputs)
    for entry in entries:
        if entry.label is None or entry.problem:
            continue
        key = digest(text_key(entry.sample), [entry.sample.extra.get(name) for name in names])
        first = seen.setdefault(key, entry)
        if first.label != entry.label:
            raise InputError(
                f"Conflicting duplicates: {first.where} and {entry.where} have the same text, but "
                f"the labels {first.label!r} and {entry.label!r}. Keep one row. If they are two "
                "raters' labels, list both in its 'human_labels'."
            )


def text_key(sample: Sample) -> str:
    return digest(sample.model_dump(mode="json", include=_JUDGED))


def _with_label(entry: LabelledRow, settings: CalibrateSettings) -> LabelledRow:
    raw = decoded(entry.sample.extra.get("raw_label"))
    ratings = _ratings(entry, raw if isinstance(raw, list) else _rater_field(entry, settings))
    ratings = ratings if settings.raters else entry.ratings or ratings
    if entry.problem and entry.label is None and not entry.sample.extra:
        raise InputError(f"{entry.where}: {entry.problem}")  # It may have had a label.
    if entry.label is None and raw is not None and not isinstance(raw, list):
        raise InputError(f"{entry.where} has the unreadable label {str(raw)[:40]!r}. {_READABLE}")
    label = consensus(ratings) if entry.label is None and ratings else entry.label
    if settings.label_threshold is not None and label is not None:
        label, *cut = (_cut(entry, value, settings.label_threshold) for value in (label, *ratings))
        ratings = tuple(cut)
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
                f"{entry.where} has a rater's unreadable label {str(value)[:40]!r}. {_READABLE}"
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
