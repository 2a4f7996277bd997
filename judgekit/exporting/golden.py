"""Rows for `calibrate`, labelled by a person, else by the input, else by the judge."""

from collections.abc import Iterator, Mapping, Sequence

from judgekit.exporting.model import Job, Line, doubt, input_provenance, without_nulls
from judgekit.exporting.preferences import preferences
from judgekit.results.labels import PersonLabel, overturns_label, verdict_of
from judgekit.results.model import Result
from judgekit.results.ratings import Labels, Ratings, are_fair, kept_criteria, label_reasons
from judgekit.results.row import Row
from judgekit.results.table import Record, provenance
from judgekit.samples.literals import decoded

_BY_JUDGE = (
    "carry the judge's own verdict. They can teach or check another judge, but say nothing of "
    "this one. --people-only leaves them out."
)
_WHOLE = "are labelled as whole conversations, which calibrate reads with --turns each."
_LABEL_FIELDS = (
    "label",
    "raw_label",
    "labels",
    "human_labels",
    "reviewer_labels",
    "first_label",
    "criterion_labels",
    "reviewed_criteria",
)


def golden(result: Result, rated: Sequence[Ratings], job: Job) -> Iterator[Line]:
    by_id, notes = job.labels.criteria(result), [_WHOLE] * (result.kind == "rollup")
    if result.reason == "bad_row":
        job.leave_out("unscored")
    elif rated:
        for said in rated:
            record = _by_people(result, said) | _details(result, said, by_id)
            yield Line(record, said.decided is not None, notes)
    elif _is_labelled(result) and (by_id or not _overruled(result, job)):
        record = _row(result) | input_provenance(result) | _details(result, Ratings(), by_id)
        yield Line(record, bool(by_id), notes)
    elif decided := [said.decided for said in by_id.values() if said.decided]:
        # Only single criteria were reviewed, and the judge's verdict is not set beside them.
        drawn = {"drawn": "random" if are_fair(result, by_id) else "flagged"}
        record = _row(result, decided[-1]) | drawn | _details(result, Ratings(), by_id)
        yield Line(record, True, notes)
    elif by_id:
        job.leave_out("reviewers_split")
    elif result.kind != "rollup" or _is_labelled(result):
        for verdict in _by_judge(result, job):
            yield Line(_row(result) | verdict, notes=[*notes, _BY_JUDGE])


def without_labelled_turns(row: Row, labels: Labels) -> list[Result]:
    """A labelled conversation stands for its turns, apart from those that a person labelled."""

    def is_reviewed(result: Result) -> bool:
        return bool(labels.ratings(result) or labels.criteria(result))

    if row.cut_short or not (_is_labelled(row.result) or is_reviewed(row.result)):
        return row.results
    return [*filter(is_reviewed, row.turns), row.result]


def _is_labelled(result: Result) -> bool:
    """Whether the row came with a label, or with its raters' labels. Those are never a turn's."""
    given = (decoded(result.sample.extra.get(name)) for name in _LABEL_FIELDS)
    rated = any(value and isinstance(value, list | dict) for value in given)
    return not result.is_turn and (result.sample.label is not None or rated)


def _overruled(result: Result, job: Job) -> bool:
    return job.conflicts == "judge" and overturns_label(result)


def _row(result: Result, label: PersonLabel | None = None) -> Record:
    # The run's variables go with the row, so that it can be judged again.
    row = without_nulls(result.rubric.variables | result.rubric.criterion)
    row |= result.sample.model_dump(mode="json", exclude_none=True)
    row |= {"id": result.id} | provenance(result, label)
    return {k: v for k, v in row.items() if not (result.is_turn and k in _LABEL_FIELDS)}


def _by_people(result: Result, said: Ratings) -> Record:
    row = _row(result, said.decided or said.labels[-1]) | _pair(result, said.pair)
    if said.decided:
        row["label"] = said.decided.label
    else:  # Left out, an even split would make the reviewers seem to agree more than they do.
        row.pop("label", None)
        row["labeller"] = ""
    row["drawn"] = said.drawn
    if said.labels:
        row["reviewer_labels"] = {one.reviewer: one.label for one in said.labels}
    first, last = (one.label if one else "TIE" for one in (said.blind.decided, said.decided))
    if first != last:
        row["first_label"] = first
    return row


def _details(result: Result, said: Ratings, by_id: Mapping[str, Ratings]) -> Record:
    """What reviewers said of single criteria, and the reasons that they gave."""
    kept = kept_criteria(result, by_id)
    details = {
        "reviewed_criteria": {id: "kept" if is_kept else "broken" for id, is_kept in kept.items()},
        "label_reasons": label_reasons(said, by_id),
    }
    return {name: value for name, value in details.items() if value}


def _by_judge(result: Result, job: Job) -> Iterator[Record]:
    if result.sample.responses is not None:
        for pair in preferences(result, (), job):
            # The input's order is kept, or every label would be A.
            first, second = sorted((pair.chosen, pair.rejected))
            yield _pair(result, (first, second)) | {"label": "A" if pair.chosen == first else "B"}
    elif why := doubt(result):
        job.leave_out(why)
    elif result.passed is None:
        job.leave_out("no_verdict")
    elif job.too_unsure(result.confidence):
        job.leave_out("low_confidence")
    else:
        yield {"label": verdict_of(result)}


def _pair(result: Result, indexes: tuple[int, int]) -> Record:
    responses = result.sample.responses
    if responses is None:
        return {}
    id = result.id if len(responses) == 2 else f"{result.id}:{indexes[0]}-{indexes[1]}"
    return {"id": id, "responses": [responses[index] for index in indexes]}
