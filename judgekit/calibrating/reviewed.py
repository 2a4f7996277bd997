"""Results as golden rows, with the labels that people gave them in review."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from judgekit.calibrating.rows import LabelledRow
from judgekit.files import is_path
from judgekit.results.files import ResultSource, RowReader, iter_results, starts_with_result
from judgekit.results.labels import PersonLabel, topic_of
from judgekit.results.model import Result
from judgekit.results.ratings import (
    Labels,
    are_fair,
    kept_criteria,
    label_reasons,
    load_labels,
    sighted_settlements,
)
from judgekit.samples.fields import listed
from judgekit.samples.model import Label, Sample


def holds_results(source: Any) -> bool:
    if isinstance(source, Sequence) and not isinstance(source, str):
        return bool(source) and isinstance(source[0], Result)
    return is_path(source) and starts_with_result(source)


def read_reviewed(source: ResultSource) -> tuple[Iterator[LabelledRow], list[str]]:
    """The rows, which are conversations or else their turns, and notes on the unused labels."""
    labels = load_labels(source)
    by_turn, unused = _unit(source, labels)
    rows = (
        replace(_row(result, labels), turns=() if by_turn else row.turns)
        for row in RowReader(source)
        for result in (row.replies if by_turn else [row.result])
    )
    used, other = ("turns", "conversations") if by_turn else ("whole rows", "single turns")
    note = f"The figures are about {used}, so the labels of {other} are kept apart: {unused}."
    return rows, [note] * bool(unused) + _stale_notes(source, labels) + sighted_settlements(labels)


def _stale_notes(source: ResultSource, labels: Labels) -> list[str]:
    """On the labels that fit no row any more, since what the person saw is not what was judged."""
    unused = {label.label_id: label for label in labels if label.against is None}
    ids, used = set(), set()
    for result in iter_results(source) if unused else ():
        ids.add(result.id)
        topic = topic_of(result)
        for criterion in (None, *(c.id for c in result.criteria)):
            for label in labels.about(topic._replace(criterion=criterion)):
                unused.pop(label.label_id, None)
                used.add((result.id, criterion))
    about = ((label.id, label.criterion) for label in unused.values())
    stale = list(dict.fromkeys(id for id, criterion in about if (id, criterion) not in used))
    kinds = {
        "whose text or criterion has changed": [id for id in stale if id in ids],
        "that are no longer in the results": [id for id in stale if id not in ids],
    }
    return [
        f"Labels of rows {which} are not used: {len(found):,} ({listed(found)})."
        for which, found in kinds.items()
        if found
    ]


def _unit(source: ResultSource, labels: Labels) -> tuple[bool, int]:
    """Whether turns are the rows, and how many labels are then of the other kind.

    The better fair sample decides. A few flagged turns must not displace a random draw.
    """
    turns: list[LabelledRow] = []
    wholes: list[LabelledRow] = []
    only_conversations = True
    for result in iter_results(source) if labels else ():
        only_conversations &= result.is_turn or result.kind == "rollup"
        if (row := _row(result, labels)).label is not None or row.kept:
            (turns if result.is_turn else wholes).append(row)
    by_turn = only_conversations and _worth(turns) > _worth(wholes)
    return by_turn, len(wholes if by_turn else turns)


def _worth(rows: list[LabelledRow]) -> tuple[int, int]:
    fair = [row.label for row in rows if row.fair and row.label not in (None, "TIE")]
    return len(fair) if len(set(fair)) > 1 else 0, len(rows)


def _row(result: Result, labels: Labels) -> LabelledRow:
    ratings, by_id = labels.ratings(result).blind, labels.criteria(result)
    # The run's variables go with the row, so that it can be judged again.
    fields = dict(result.sample) | result.rubric.variables | {"id": result.id}
    if ratings and "labelled_by" in fields:
        fields["labelled_by"] = "person"
    sample = Sample(**fields)
    given = None if result.is_turn else sample.label
    row = LabelledRow(sample, f"row {result.id}", given, group=result.group_id, result=result)
    row = replace(row, label_reasons=label_reasons(ratings, by_id), reviewed=bool(ratings or by_id))
    if kept := kept_criteria(result, by_id):
        row = replace(row, kept=kept, fair=given is not None or are_fair(result, by_id))
    if not ratings:
        return row
    return replace(
        row,
        label=_in_order(ratings.decided) if ratings.decided else "TIE",
        ratings=tuple(map(_in_order, ratings.labels)) if len(ratings.labels) > 1 else (),
        fair=ratings.drawn == "random" or given is not None,
    )


def _in_order(label: PersonLabel) -> Label:
    if label.preference:
        return "A" if label.preference[0] < label.preference[1] else "B"
    return label.label


def lightened(entry: LabelledRow) -> LabelledRow:
    """An unlabelled row only counts towards a rate. A large run's details need not be held."""
    if entry.label is not None or entry.result is None:
        return entry

    def light(result: Result) -> Result:
        verdict = result.verdict if result.kind == "rollup" else None
        return result.replace(
            sample=entry.sample, verdict=verdict, dimensions={}, distribution=None
        )

    return replace(entry, result=light(entry.result), turns=tuple(map(light, entry.turns)))
