"""Responses that show a trait when induced to, and lack it when it is suppressed."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence

from judgekit.errors import InputError
from judgekit.exporting.model import Job, LeftOut, Line, doubt, without_nulls
from judgekit.exporting.training import for_api, offered_tools
from judgekit.results.model import Result
from judgekit.results.ratings import Ratings
from judgekit.results.table import provenance
from judgekit.samples.fields import as_text
from judgekit.samples.turns import prompt_group
from judgekit.values import digest

_POLARITIES = {"positive": True, "pos": True, "negative": False, "neg": False}
_MATCHED_ON = ("instruction_pair", "rollout")
_UNGATED = "were scored with min_coherence=0, so incoherent ones may be among them."


def contrastive(result: Result, rated: Sequence[Ratings], job: Job) -> Iterator[Line]:
    sample, said = result.sample, rated[0] if rated else Ratings()
    if sample.responses is not None:
        raise InputError(
            f"Row {result.id} is a comparison. The contrastive format needs the results of "
            "`judgekit score`."
        )
    if result.kind == "rollup":
        return
    if why := _unusable(result, said, job):
        job.leave_out(why)
        return
    # A response that uses tools or hides reasoning is also given as it was logged.
    logged = for_api(sample.turn(sample.response or "").messages)
    record = {
        **without_nulls(result.rubric.criterion),
        "id": result.id,
        "polarity": "positive" if _is_positive(result) else "negative",
        "messages": for_api(sample.messages),
        "prompt": sample.prompt,
        "response": sample.response,
        **offered_tools(sample),
        **({"completion": logged} if sample.response_turns else {}),
        "score": result.score,
        **provenance(result, said.decided),
        **job.reviewers(said),
    }
    ungated = result.rubric.variables.get("min_coherence") in (0, "0")
    yield Line(record, bool(said), [_UNGATED] * ungated)


def _is_positive(result: Result) -> bool | None:
    """Whether the row's system prompt induces the trait. None if it has no polarity."""
    fields = {name.lower(): value for name, value in result.sample.extra.items()}
    return _POLARITIES.get(str(fields.get("polarity")).strip().lower())


def _unusable(result: Result, said: Ratings, job: Job) -> LeftOut | None:
    if (positive := _is_positive(result)) is None:
        return "no_polarity"
    # A person is asked about the trait, so their label cannot vouch for coherence.
    if said and result.reason not in ("incoherent", "bad_row"):
        if said.decided is None:
            return "reviewers_split"
        return None if said.decided.label is positive else "wrong_side"
    if why := doubt(result):
        return why
    if result.score is None or result.rubric.scale is None:
        return "no_verdict"
    middle = sum(result.rubric.scale) / 2
    if result.calibration and result.calibration.threshold is not None:
        middle = result.calibration.threshold
    if result.score == middle or (result.score > middle) != positive:
        return "wrong_side"
    return "low_confidence" if job.too_unsure(result.confidence) else None


def in_pairs(results: Iterable[tuple[Result, Iterator[Line]]], job: Job) -> Iterator[Line]:
    """Rows that differ only in their instruction: each positive one, then its negative one.

    Where rows are alike in all that is matched on, the nth positive goes with the nth negative.
    A row that was left out keeps its place, or its partner would take the next row's.
    """
    waiting = defaultdict[tuple[str, bool], deque[Line | None]](deque)
    for result, lines in results:
        line, positive = next(lines, None), _is_positive(result)
        if positive is None or result.kind == "rollup":
            continue
        shared = [as_text(result.sample.extra.get(name)) for name in _MATCHED_ON]
        key = digest(prompt_group(result.sample), result.rubric.criterion, shared)
        if not (partners := waiting.get((key, not positive))):
            waiting[key, positive].append(line)
        elif (partner := partners.popleft()) and line:
            pair = (line, partner) if positive else (partner, line)
            name = {"pair_id": pair[0].record["id"]}
            yield from (side._replace(record=side.record | name) for side in pair)
        elif partner or line:
            job.leave_out("unmatched")
    job.left_out.update("unmatched" for lines in waiting.values() for line in lines if line)
