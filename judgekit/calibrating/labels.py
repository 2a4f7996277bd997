"""What each row's label is, from its raters or its single criteria, and which group it is in."""

import re
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from judgekit.calibrating.options import CalibrateSettings
from judgekit.calibrating.rows import LabelledRow, as_number
from judgekit.errors import InputError
from judgekit.results.model import CriterionResult
from judgekit.rubric.case import Case
from judgekit.rubric.criteria import Criterion, parse_criterion, split_label
from judgekit.rubric.inputs import listed_criteria
from judgekit.rubric.model import Rubric
from judgekit.samples.fields import MISSING, is_blank, listed, lookup
from judgekit.samples.labels import LABELS, is_verdict, parse_label
from judgekit.samples.literals import decoded
from judgekit.samples.model import Label, Sample
from judgekit.samples.turns import prompt_group
from judgekit.values import did_you_mean, digest

_OWN_FIELDS = ("id", "prompt", "context", "persona", "label")
_RATER_FIELDS = ("reviewer_labels", "human_labels", "labels")
# The reader keeps a `label` that is a mapping as `raw_label`.
_MAPPINGS = ("raw_label", "criterion_labels", "labels")
_KEPT = {"kept": True, "broken": False, "not applicable": True, "n/a": True}


def labelled(
    entries: Iterable[LabelledRow],
    rubrics: Sequence[Rubric],
    variables: Mapping[str, Any],
    settings: CalibrateSettings,
) -> Iterator[LabelledRow]:
    """The rows of the split that was asked for."""
    with_criteria = next((rubric for rubric in rubrics if rubric.spec.has_criteria), None)
    for given in entries:
        if settings.split is not None and str(_required(given, "split")).strip() != settings.split:
            continue
        entry = _directed(given, rubrics[0], variables)
        if with_criteria:
            entry = _with_criterion_labels(entry, with_criteria, variables)
        yield replace(_with_label(entry, settings), group=_group(entry, settings))


def _directed(entry: LabelledRow, rubric: Rubric, variables: Mapping[str, Any]) -> LabelledRow:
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


def _with_label(entry: LabelledRow, settings: CalibrateSettings) -> LabelledRow:
    raw = decoded(entry.sample.extra.get("raw_label"))
    in_label = isinstance(raw, list) and not settings.raters
    ratings = _ratings(entry, raw if in_label else _rater_field(entry, settings))
    ratings = ratings if settings.raters else entry.ratings or ratings
    if entry.problem and entry.label is None and not entry.sample.extra:
        raise InputError(f"{entry.where}: {entry.problem}")  # It may have had a label.
    if entry.label is None and raw is not None and not isinstance(raw, list):
        raise InputError(f"{entry.where} has the unreadable label {str(raw)[:40]!r}. {LABELS}")
    label = _consensus(ratings) if entry.label is None and ratings else entry.label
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
    found = [decoded(entry.sample.extra.get(name)) for name in _RATER_FIELDS]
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
    """The value at a dotted path in the row."""
    own = {name: getattr(entry.sample, name) for name in _OWN_FIELDS}
    if (value := lookup(entry.sample.extra | own, path)) is MISSING:
        raise InputError(f"{entry.where} has no '{path}'. It has {listed(entry.sample.extra)}.")
    return value


def _consensus(ratings: Sequence[Label]) -> Label:
    """The median of numbers, or else the commonest label. Raters who split evenly give a TIE."""
    if not any(isinstance(rating, bool | str) for rating in ratings):
        middle = statistics.median(map(as_number, ratings))
        return "TIE" if middle == 0.5 and set(ratings) == {0, 1} else middle
    (first, votes), *rest = Counter(ratings).most_common(2)
    return "TIE" if rest and rest[0][1] == votes else first


def _with_criterion_labels(
    entry: LabelledRow, rubric: Rubric, variables: Mapping[str, Any]
) -> LabelledRow:
    """The row with `kept` filled from its own fields. A reviewer's labels come before those."""
    sample = entry.result.sample if entry.result else entry.sample
    try:
        case = rubric.bind(entry.sample, variables)
    except InputError:  # Judging reports it.
        case = rubric.without_inputs(entry.sample, {})
    fields = {name: decoded(sample.extra.get(name)) for name in _MAPPINGS}
    mappings = {name: given for name, given in fields.items() if isinstance(given, dict)}
    if "labels" in mappings and not _is_by_criterion(mappings["labels"], case.criteria):
        del mappings["labels"]  # It is by rater.
    given = [pair for mapping in mappings.values() for pair in mapping.items()]
    kept: dict[str, bool] = {}
    for key, label in [*given, *_on_items(sample, case)]:
        if is_blank(label) or (entry.result and entry.result.is_turn):
            continue
        name, is_fault = _resolved(str(key), case, entry.where)
        value = _is_kept(label, is_fault, f"{entry.where} has, for `{key}`,")
        if kept.setdefault(name, value) != value:
            raise InputError(f"{entry.where} has two different labels for `{key}`. Keep one.")
    reviewed = decoded(sample.extra.get("reviewed_criteria"))
    if isinstance(reviewed, dict) and not (entry.result and entry.result.is_turn):
        kept |= {id: _is_kept(v, False, f"{entry.where} has") for id, v in reviewed.items()}
    if (kept or entry.kept) and not entry.higher_is_better:
        raise InputError(
            f"Labels of single criteria need high scores to pass, and in {rubric.name} they fail. "
            "Label whole rows."
        )
    rest = Sample(**{name: value for name, value in entry.sample if name not in mappings})
    return replace(entry, sample=rest if mappings else entry.sample, kept=kept | dict(entry.kept))


def _is_by_criterion(labels: Mapping[str, Any], criteria: Sequence[Criterion]) -> bool:
    verdicts = any(_plain(str(label)) in ("met", "unmet") for label in labels.values())
    return verdicts or any(named(key, criteria) for key in labels)


def _on_items(sample: Sample, case: Case) -> Iterator[tuple[str, Any]]:
    for name, declared in case.rubric.inputs.items():
        if declared.type == "criteria" and case.values.get(name):
            for field in (name, *declared.aliases):
                for item, label in map(split_label, listed_criteria(name, sample.extra.get(field))):
                    if label is not None:
                        yield parse_criterion(item).id, label


def _resolved(key: str, case: Case, where: str) -> tuple[str, bool]:
    """The id, where that is known before anything is compiled, and whether it is of a fault."""
    found = named(key, case.criteria)
    bare = [criterion for criterion in case.criteria if not criterion.is_compiled]
    part_of = named(re.sub(r"-\d+$", "", key), bare)
    if not (found or part_of or case.prompt_to_compile) and case.criteria:
        raise unknown(key, [criterion.id for criterion in case.criteria], where)
    is_fault = any(each.weight < 0 for each in case.criteria if each.id in (found or part_of))
    return found[0] if len(found) == 1 else key, is_fault


def unknown(key: str, ids: Sequence[str], where: str) -> InputError:
    advice = did_you_mean(key, ids, f"Give its text, or one of {listed(ids)}.")
    return InputError(f"{where} has a label for `{key}`, which is none of its criteria.{advice}")


def named(key: str, criteria: Sequence[Criterion | CriterionResult]) -> list[str]:
    """The ids that a label's key stands for: it is an id, or holds the words of a rule."""
    if own := [each.id for each in criteria if each.id.casefold() == key.strip().casefold()]:
        return own
    words, texts = _plain(key), {each.id: _plain(each.text) for each in criteria}
    same = [id for id, text in texts.items() if text == words]
    return same or [id for id, text in texts.items() if " " in text and text in words]


def is_quoted_in(key: str, prompt: str) -> bool:
    return " " in key.strip() and _plain(key) in _plain(prompt)


def _plain(text: str) -> str:
    return " ".join(text.casefold().replace("_", " ").split()).strip(" .")


def _is_kept(label: Any, is_fault: bool, where: str) -> bool:
    """True and `met` say what is so of the reply, and a fault that is met is broken."""
    if (kept := _KEPT.get(_plain(str(label)))) is not None:
        return kept
    if (met := parse_label(label)) not in (0, 1):
        raise InputError(
            f"{where} the unreadable label {str(label)[:40]!r}. A criterion's label is met or "
            "unmet, true or false, or not_applicable."
        )
    return bool(met) != (is_fault and not is_verdict(label))
