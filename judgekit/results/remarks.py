"""What a verdict says, under whatever names its rubric gives it."""

from collections.abc import Collection, Iterator
from statistics import fmean
from typing import Any

from judgekit.results.model import Result

Remarks = dict[str, list[str]]


def evidence_of(result: Result) -> tuple[str, ...]:
    quotes = (d.evidence for d in result.dimensions.values() if d.evidence and not d.passed)
    breaks = (c.evidence for c in result.criteria if c.evidence and c.broken)
    return tuple(dict.fromkeys((*result.evidence, *quotes, *breaks)))


def unplaced_fault(result: Result) -> Iterator[str]:
    """A card can fail by its threshold alone, and would then seem to fail for nothing."""
    passes = [dimension.passed for dimension in result.dimensions.values()]
    placed = result.critical or any(criterion.broken for criterion in result.criteria)
    if result.passed is False and not placed and passes and all(passes):
        yield "It fails as a whole, with no one dimension at fault."


def in_words(result: Result) -> Iterator[str]:
    """A line for each remark that is text, such as a violation or a remedy."""
    verdict = result.verdict or {}
    for name, texts in remarks_of(result).items():
        if isinstance(verdict.get(name), str | list):
            yield ("" if name == "explanation" else f"{name}: ") + "; ".join(texts)


def remarks_of(result: Result) -> Remarks:
    """What the verdict holds beyond the result's own fields."""
    if result.kind == "rollup":
        return {}
    shown = [result.evaluation_id, result.score, result.winner, result.p_a, *result.critical]
    shown += [*evidence_of(result), *result.dimensions]
    shown += [criterion.id for criterion in result.criteria if criterion.broken]
    shown += [text for d in result.dimensions.values() for text in (d.explanation, d.evidence)]
    if levels := [dimension.level for dimension in result.dimensions.values()]:
        shown.append(round(fmean(levels), 4))  # The card's own total would read as a second score.
    given = result.rubric.variables
    verdict = {
        name: value
        for name, value in (result.verdict or {}).items()
        if given.get(name) != value and name not in ("pass", "passed")
    }
    return remarks_in(verdict | {"replies_that_could_not_be_read": result.failed_replies}, shown)


def remarks_in(verdict: dict[str, Any], shown: Collection[object] = ()) -> Remarks:
    """Whatever a verdict holds that is not `shown`. Numbers deep in it are dimensions' scores."""
    remarks: Remarks = {}
    for name, value in verdict.items():
        if isinstance(value, bool):
            remarks[name] = ["yes" if value else "no"]
        elif isinstance(value, int | float):
            remarks[name] = [] if value in shown else [f"{value:g}"]
        else:
            remarks[name] = [
                ": ".join((*at, text)) for at, text in _texts(value) if text not in shown
            ]
    return {name: texts for name, texts in remarks.items() if texts}


def _texts(value: Any, at: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _texts(inner, (*at, name.replace("_", " ")))
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _texts(inner, at)
    elif isinstance(value, str) and value.strip():
        yield at, value
