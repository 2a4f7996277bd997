"""A results file as a golden set, with its reviewers as the raters."""

from collections.abc import Iterator
from dataclasses import replace

from judgekit.calibrating.rows import LabelledRow
from judgekit.results.files import ResultSource, iter_results
from judgekit.results.labels import PersonLabel, Ratings, load_labels, topic_of
from judgekit.results.model import Result
from judgekit.samples.fields import listed
from judgekit.samples.model import Label, Sample


def reviewed_rows(source: ResultSource) -> Iterator[LabelledRow]:
    """Conversations are the rows, or else their turns: see `_unit`."""
    labels, (by_turn, _) = load_labels(source), _unit(source)
    waiting: dict[str, list[Result]] = {}
    for result in iter_results(source):
        if result.is_turn and not by_turn:
            waiting.setdefault(result.id.rpartition("#")[0], []).append(result)
        elif result.kind == "judgment" or not by_turn:
            turns = tuple(waiting.pop(result.id, ()))
            yield replace(_row(result, labels.ratings(result)), turns=turns)


def unit_notes(source: ResultSource) -> list[str]:
    by_turn, unused = _unit(source)
    used, other = ("turns", "conversations") if by_turn else ("whole rows", "single turns")
    note = f"The figures are about {used}, so the labels of {other} are kept apart: {unused}."
    return [note] if unused else []


def stale_notes(source: ResultSource) -> list[str]:
    """On the labels that fit no row any more, since what the person saw is not what was judged."""
    labels = load_labels(source)
    unused = {label.label_id: label for label in labels if label.against is None}
    ids, used = set(), set()
    for result in iter_results(source) if unused else ():
        ids.add(result.id)
        for label in labels.about(topic_of(result)):
            unused.pop(label.label_id, None)
            used.add(result.id)
    stale = list(dict.fromkeys(label.id for label in unused.values() if label.id not in used))
    kinds = {
        "whose text or criterion has changed": [id for id in stale if id in ids],
        "that are no longer in the results": [id for id in stale if id not in ids],
    }
    return [
        f"Labels of rows {which} are not used: {len(found):,} ({listed(found)})."
        for which, found in kinds.items()
        if found
    ]


def _unit(source: ResultSource) -> tuple[bool, int]:
    """Whether turns are the rows, and how many labels are then of the other kind.

    The better fair sample decides. A few flagged turns must not displace a random draw.
    """
    labels = load_labels(source)
    turns: list[LabelledRow] = []
    wholes: list[LabelledRow] = []
    only_conversations = True
    for result in iter_results(source) if labels else ():
        only_conversations &= result.is_turn or result.kind == "rollup"
        ratings = labels.ratings(result)
        if ratings or (result.sample.label is not None and not result.is_turn):
            (turns if result.is_turn else wholes).append(_row(result, ratings))
    by_turn = only_conversations and _worth(turns) > _worth(wholes)
    return by_turn, len(wholes if by_turn else turns)


def _worth(rows: list[LabelledRow]) -> tuple[int, int]:
    fair = [row.label for row in rows if row.fair and row.label != "TIE"]
    return len(fair) if len(set(fair)) > 1 else 0, len(rows)


def _row(result: Result, ratings: Ratings) -> LabelledRow:
    # The run's variables go with the row, so that it can be judged again.
    fields = dict(result.sample) | result.rubric.variables | {"id": result.id}
    if ratings and "labelled_by" in fields:
        fields["labelled_by"] = "person"
    sample = Sample(**fields)
    given = None if result.is_turn else sample.label
    row = LabelledRow(sample, f"row {result.id}", given, group=result.group_id, result=result)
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
