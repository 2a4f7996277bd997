"""Label Studio's exports, as a row for each task with a list of answers for each question."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from judgekit.samples.family import Family, Json, each, snake
from judgekit.samples.fields import TEXT_FIELDS, as_text, is_blank, standard_name
from judgekit.samples.labels import answer, with_answers
from judgekit.samples.records import Record

_CANCELLED = "Annotations that were skipped or cancelled give no label."
_JOINED = "The rows of a task's annotators are read as one row, with a label from each."
_ANSWERS = ("label", "winner", "rating")


def _records(first: Json, records: Iterator[Record]) -> Iterator[Record] | None:
    if isinstance(first.get("data"), dict) and isinstance(first.get("annotations"), list):
        return map(_task, records)
    return _joined(records) if first.keys() >= {"annotation_id", "annotator", "id"} else None


def _task(record: Record) -> Record:
    """The JSON export has a task's text under `data`, and what people said under `annotations`."""
    task = record.data
    if not isinstance(task, dict) or not isinstance(task.get("data"), dict):
        return record
    given = each(task, "annotations")
    kept = [one for one in given if not (one.get("was_cancelled") or one.get("skipped"))]
    answers = defaultdict(list)
    for result in (result for annotation in kept for result in each(annotation, "result")):
        if name := as_text(result.get("from_name")):
            answers[name].append(answer(result))
    row = task["data"] | task | {"annotations": kept}
    notices = (_CANCELLED,) * (len(kept) < len(given))
    return with_answers(replace(record, data=row, notices=record.notices + notices), answers)


def _joined(records: Iterator[Record]) -> Iterator[Record]:
    """The flat exports have a row for each annotation. A column that differs holds answers."""
    tasks: defaultdict[object, list[Record]] = defaultdict(list)
    for number, record in enumerate(records):
        id = None if record.problem else snake(record.data).get("id")
        tasks[number if is_blank(id) else str(id)].append(record)
    rows = [[r.data for r in task if isinstance(r.data, dict)] for task in tasks.values()]
    answers = {*_ANSWERS} | {
        name
        for task in rows
        for row in task
        for name in task[0].keys() | row.keys()
        if repr(row.get(name)) != repr(task[0].get(name))
    }
    # Where texts differ, the id is not a task's.
    texts_differ = any(standard_name(str(name)) in TEXT_FIELDS for name in answers)
    may_join = any(len(task) > 1 for task in rows) and not texts_differ
    for (first, *others), task in zip(tasks.values(), rows, strict=True):
        if not may_join or not task:
            yield from (first, *others)
            continue
        names = dict.fromkeys(name for row in task for name in row)
        row = {n: [answer(r.get(n)) for r in task] if n in answers else task[0][n] for n in names}
        yield replace(first, data=row, notices=(*first.notices, _JOINED))


FAMILY = Family("Label Studio", records=_records)
