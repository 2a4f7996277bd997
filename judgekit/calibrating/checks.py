"""Golden sets that cannot measure a judge and options that could have no effect, each refused."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from judgekit.calibrating.options import CalibrateSettings, Goals
from judgekit.calibrating.rows import LabelledRow, RowArrays
from judgekit.calibration.model import LabelKind
from judgekit.errors import InputError
from judgekit.heads.fit import LEAST_GROUPS, MOST_ROWS
from judgekit.judging.member import Settings
from judgekit.results.model import Result
from judgekit.rubric.inputs import ALWAYS_THERE, HELD_BY_SAMPLE, convert, override
from judgekit.rubric.model import Rubric
from judgekit.run.variables import run_variables
from judgekit.samples.model import Sample
from judgekit.values import digest

_JUDGED = {"messages", "response", "responses", "persona", "context"}
_OF_ASKING = ("adapter", "base_url", "method", "passes", "draws", "turns", "allow_failures")


def label_kind(labelled: Sequence[LabelledRow]) -> LabelKind:
    """The one kind of all the labels. Numbers that are all 0 or 1 are boolean."""
    if not labelled:
        raise InputError(
            "No row has a label. Add a 'label' field (true or false, a number, or A, B or TIE), "
            "name its column with --map label=COLUMN, or label results in `judgekit review`. "
            "--audit needs no labels."
        )
    untied = [case for case in labelled if case.label != "TIE"]
    if not untied:
        raise InputError("Every label is a tie, so there is nothing for a judge to get right.")
    pair = next((case for case in untied if isinstance(case.label, str)), None)
    flag = next((case for case in untied if isinstance(case.label, bool)), None)
    single = next((case for case in untied if not isinstance(case.label, str)), None)
    number = next((case for case in untied if case.label not in (0, 1, "A", "B")), None)
    for first, second in ((pair, single), (flag, number)):
        if first and second:
            raise InputError(
                f"The labels are of mixed kinds: row {first.id} has {first.label!r} and row "
                f"{second.id} has {second.label!r}. Use one kind for all rows."
            )
    return "pairwise" if pair else "numeric" if number else "boolean"


def check_measurable(rows: RowArrays, goals: Goals) -> None:
    check_labels(rows, goals)
    if len(np.unique(rows.groups[rows.scored])) == 1:
        raise InputError(
            f"Only {rows.scored.sum()} of {len(rows)} labelled rows have a score, and those of "
            "two prompts at least are needed. This judge cannot be calibrated here."
        )
    if goals.teach and rows.scored.any() and not rows.can_fit:
        raise InputError("Teaching needs scored rows of each class, from two prompts or more.")
    lessons = sum(answer.lesson is not None for own in rows.answers for answer in own)
    if goals.teach and lessons > MOST_ROWS:
        raise InputError(
            f"Teaching takes at most {MOST_ROWS:,} verdicts of criteria, and these labels speak "
            f"for {lessons:,}. Teach on fewer rows: the judge's replies are in the store."
        )


def check_labels(rows: RowArrays, goals: Goals) -> None:
    """What can be known before any judge is paid."""
    if len(np.unique(rows.labels)) < 2:
        names = {"boolean": ("false", "true"), "pairwise": ("B", "A")}.get(rows.kind)
        only = names[int(rows.labels[0])] if names else f"{rows.labels[0]:g}"
        raise InputError(
            f"The labels have only one class: all {len(rows)} are {only}, so a judge that always "
            "said so would look perfect. Add rows with another label."
        )
    groups = len(np.unique(rows.groups))
    if groups < 2:
        raise InputError(
            "Every labelled row has the same prompt, so none is left to test on. Add other "
            "prompts, or say which field makes rows independent with --group-by, such as `id`."
        )
    if goals.teach and (groups < LEAST_GROUPS or len(rows) > MOST_ROWS):
        raise InputError(
            f"Teaching takes at least {LEAST_GROUPS} prompts and at most {MOST_ROWS:,} rows, and "
            f"about 200 rows suit it. This set has {len(rows):,} rows on {groups:,} prompts."
        )
    if rows.kind != "boolean" and goals.trades_errors:
        raise InputError(f"A precision or recall needs true or false labels.{_advice(rows)}")
    if rows.kind == "numeric" and goals.target_agreement:
        raise InputError(f"A target agreement needs labels that are verdicts.{_advice(rows)}")


def check_turns(cases: Sequence[LabelledRow]) -> None:
    turns = sum(1 + sum(m.role == "assistant" for m in case.sample.messages) for case in cases)
    if turns > MOST_ROWS:
        raise InputError(
            f"Teaching takes at most {MOST_ROWS:,} turns, and these conversations have {turns:,}. "
            "Teach on fewer of them."
        )


def _advice(rows: RowArrays) -> str:
    if rows.kind == "pairwise":
        return " Pairs have no threshold."
    return " Say from which number up a label is true, with --label-threshold."


def check_duplicates(entries: Iterable[LabelledRow], inputs: Iterable[str]) -> None:
    """Refuse rows that a judge cannot tell apart, if their labels differ."""
    seen: dict[str, LabelledRow] = {}
    names = list(inputs)
    for entry in entries:
        if entry.label is None or entry.problem:
            continue
        key = digest(text_key(entry.sample), [entry.sample.extra.get(name) for name in names])
        first = seen.setdefault(digest(key, sorted(entry.kept) * entry.partial), entry)
        if first.label != entry.label:
            raise InputError(
                f"Conflicting duplicates: {first.where} and {entry.where} have the same text, but "
                f"the labels {first.label!r} and {entry.label!r}. Keep one row. If they are two "
                "raters' labels, list both in its 'human_labels'."
            )


def check_population(rows: Iterable[LabelledRow], criteria: Sequence[Mapping[str, Any]]) -> None:
    """Labels that are all about one trait cannot correct a rate of others."""
    theirs = [row.result.rubric.criterion for row in rows if row.result]
    if theirs and len(criteria) == 1 and criteria[0] not in theirs:
        raise InputError(
            f"The labelled rows are about {criteria[0]}, and the population about {theirs[0]}. "
            "Give --population the results from which those rows were drawn."
        )


def text_key(sample: Sample) -> str:
    return digest(sample.model_dump(mode="json", include=_JUDGED))


def check_no_judge_options(settings: CalibrateSettings) -> None:
    """Another tool's scores do not say how they were made, so no such option could be checked."""
    for name in _stated(settings):
        raise InputError(
            f"--{name.replace('_', '-')} says how to ask a judge, and --scores asks none. Leave it "
            "out, or name a --judge to measure beside the scores."
        )


def check_made_as_stated(
    results: Iterable[Result], rubric: Rubric, settings: CalibrateSettings
) -> None:
    """Stored verdicts are measured as they are, so every option must be true of them."""
    no_defaults = settings.project.replace(variables={}, rubrics={})
    variables = run_variables([rubric], no_defaults, settings.variables)
    for result in results:
        if name := next(_differences(result, rubric, settings, variables), None):
            raise InputError(
                f"Row {result.id} of the results was not judged with this {name}. Leave it out to "
                "measure the stored verdicts, or name a --judge to judge the labelled rows again."
            )


def _stated(settings: CalibrateSettings) -> list[str]:
    """The options of asking that the caller gave. The project's are only defaults."""
    return [name for name in _OF_ASKING if name in settings.given]


def _differences(
    result: Result, rubric: Rubric, settings: CalibrateSettings, variables: Mapping[str, Any]
) -> Iterator[str]:
    made = Settings().model_dump() | result.judge.settings
    made["turns"] = "each" if result.kind == "rollup" or result.is_turn else "last"
    made["allow_failures"] = result.allowed_failures
    for name in _stated(settings):
        if getattr(settings, name) != made.get(name):
            yield f"--{name.replace('_', '-')}"
    for name, value in variables.items():
        if name in (*HELD_BY_SAMPLE, *ALWAYS_THERE):
            same = override(result.sample, {name: value}) == result.sample
        else:
            same = convert(name, rubric.inputs[name], value) == result.rubric.variables.get(name)
        if not same:
            yield f"--var {name}"
