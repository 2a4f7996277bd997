"""Labels of single criteria: reading them from a row, and finding the criteria that they name."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from judgekit.calibrating.rows import LabelledRow
from judgekit.errors import InputError
from judgekit.results.model import CriterionResult
from judgekit.rubric.case import Case
from judgekit.rubric.criteria import Criterion, parse_criterion, split_label
from judgekit.rubric.inputs import listed_criteria
from judgekit.rubric.model import Rubric
from judgekit.samples.fields import is_blank, listed
from judgekit.samples.labels import is_verdict, parse_label
from judgekit.samples.literals import decoded
from judgekit.samples.model import Sample
from judgekit.values import did_you_mean

# The reader keeps a `label` that is a mapping as `raw_label`.
_MAPPINGS = ("raw_label", "criterion_labels", "labels")
_KEPT = {"kept": True, "broken": False, "not applicable": True, "n/a": True}


def with_criterion_labels(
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
