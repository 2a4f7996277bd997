"""Labelled responses: contrastive sets for a trait, and golden sets for calibration."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from judgekit.errors import InputError
from judgekit.exporting.messages import for_api, offered_tools
from judgekit.exporting.model import Job, LeftOut, input_provenance
from judgekit.exporting.preferences import preferences
from judgekit.results.labels import PersonLabel
from judgekit.results.model import Result
from judgekit.results.preferences import overturns_label
from judgekit.results.ratings import Labels, Ratings, are_fair, kept_criteria, label_reasons
from judgekit.results.row import Row
from judgekit.results.table import Record, provenance
from judgekit.samples.literals import decoded

_POLARITIES = {"positive": True, "pos": True, "negative": False, "neg": False}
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
_UNGATED = "were scored with min_coherence=0, so incoherent ones may be among them."


def contrastive(result: Result, label: PersonLabel | None, job: Job) -> Iterator[Record | LeftOut]:
    """Responses that show a trait when induced to, and lack it when it is suppressed."""
    if result.sample.responses is not None:
        raise InputError(
            f"Row {result.id} is a comparison. The contrastive format needs the results of "
            "`judgekit score`."
        )
    if result.kind == "rollup":
        return
    if (positive := is_positive(result)) is None:
        yield "no_polarity"
    elif why := _not_contrastive(result, label, job, positive):
        yield why
    else:
        job.notes[_UNGATED] += result.rubric.variables.get("min_coherence") in (0, "0")
        yield {
            **_given(result.rubric.criterion),
            "id": result.id,
            "polarity": "positive" if positive else "negative",
            "messages": for_api(result.sample.messages),
            "prompt": result.sample.prompt,
            "response": result.sample.response,
            **_structure(result),
            "score": result.score,
            **provenance(result, label),
        }


def is_positive(result: Result) -> bool | None:
    """Whether the row's system prompt induces the trait. None if it has no polarity."""
    fields = {name.lower(): value for name, value in result.sample.extra.items()}
    return _POLARITIES.get(str(fields.get("polarity")).strip().lower())


def golden(result: Result, label: PersonLabel | None, job: Job) -> Iterator[Record | LeftOut]:
    """Rows for `calibrate`, labelled by a person, else by the input, else by the judge."""
    if result.kind == "rollup" and not label and not _is_labelled(result):
        return
    row = _golden_row(result, label)
    job.notes[_WHOLE] += result.kind == "rollup" and result.reason != "bad_row"
    if result.reason == "bad_row":
        yield "unscored"
    elif label:
        yield row | _pair(result, label.pair) | {"label": label.label, "drawn": label.drawn}
    elif _is_labelled(result) and not (job.conflicts == "judge" and overturns_label(result)):
        yield row | input_provenance(result)
    else:
        for verdict in _judges_labels(result, job):
            job.notes[_BY_JUDGE] += not isinstance(verdict, str)
            yield verdict if isinstance(verdict, str) else row | verdict


def with_criteria(
    item: Record | LeftOut, result: Result, ratings: Ratings, by_id: Mapping[str, Ratings]
) -> Record | LeftOut:
    """A golden row with what reviewers said of its single criteria, and the reasons they gave."""
    if isinstance(item, str):
        return item
    kept = kept_criteria(result, by_id)
    said = {
        "reviewed_criteria": {id: "kept" if is_kept else "broken" for id, is_kept in kept.items()},
        "label_reasons": label_reasons(ratings, by_id),
    }
    return item | {name: value for name, value in said.items() if value}


def by_criteria(
    result: Result, by_id: Mapping[str, Ratings], job: Job
) -> Iterator[Record | LeftOut]:
    """A golden row of which only single criteria were reviewed. The judge's verdict is not used."""
    decided = [said.decided for said in by_id.values() if said.decided]
    if _is_labelled(result):
        yield from golden(result, None, replace(job, conflicts="label"))
    elif decided:
        drawn = "random" if are_fair(result, by_id) else "flagged"
        yield _golden_row(result, decided[-1]) | {"drawn": drawn}
    else:
        yield "reviewers_split"


def _golden_row(result: Result, label: PersonLabel | None) -> Record:
    # The run's variables go with the row, so that it can be judged again.
    row = _given(result.rubric.variables | result.rubric.criterion)
    row |= result.sample.model_dump(mode="json", exclude_none=True)
    row |= {"id": result.id} | provenance(result, label)
    return {k: v for k, v in row.items() if not (result.is_turn and k in _LABEL_FIELDS)}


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


def _structure(result: Result) -> Record:
    """The tools, and the response as it was logged where its text is not all of it."""
    sample = result.sample
    logged = sample.turn(sample.response or "").messages
    return offered_tools(sample) | (
        {"completion": for_api(logged)} if sample.response_turns else {}
    )


def _not_contrastive(
    result: Result, label: PersonLabel | None, job: Job, positive: bool
) -> LeftOut | None:
    # A person is asked about the trait, so their label cannot vouch for coherence.
    if result.reason in ("incoherent", "bad_row"):
        return job.doubt(result)
    if label:
        return None if label.label is positive else "wrong_side"
    if doubt := job.doubt(result):
        return doubt
    if result.score is None or result.rubric.scale is None:
        return "no_verdict"
    middle = sum(result.rubric.scale) / 2
    if result.calibration and result.calibration.threshold is not None:
        middle = result.calibration.threshold
    if result.score == middle or (result.score > middle) != positive:
        return "wrong_side"
    return "low_confidence" if job.too_unsure(result.confidence) else None


def _judges_labels(result: Result, job: Job) -> Iterator[Record | LeftOut]:
    if result.sample.responses is not None:
        for pair in preferences(result, None, job):
            if isinstance(pair, str):
                yield pair
                continue
            # The input's order is kept, or every label would be A.
            first, second = sorted((pair.chosen, pair.rejected))
            yield _pair(result, (first, second)) | {"label": "A" if pair.chosen == first else "B"}
    elif doubt := job.doubt(result):
        yield doubt
    elif result.passed is None:
        yield "no_verdict"
    elif job.too_unsure(result.confidence):
        yield "low_confidence"
    else:
        yield {"label": result.passed == result.rubric.higher_is_better}


def _given(variables: Record) -> Record:
    return {name: value for name, value in variables.items() if value is not None}


def _pair(result: Result, indexes: tuple[int, int]) -> Record:
    responses = result.sample.responses
    if responses is None:
        return {}
    id = result.id if len(responses) == 2 else f"{result.id}:{indexes[0]}-{indexes[1]}"
    return {"id": id, "responses": [responses[index] for index in indexes]}
