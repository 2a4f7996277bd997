"""One result for a whole conversation, from the results of its turns."""

from collections.abc import Sequence
from statistics import fmean, linear_regression

from judgekit.judging.conclude import flag_if_uncertain
from judgekit.judging.distribution import weakest
from judgekit.judging.panel import unscored
from judgekit.results.model import UNFINISHED, Dimension, Result
from judgekit.values import digest


def rollup(blank: Result, turns: Sequence[Result], allowed: int) -> Result:
    """It passes if at most `allowed` turns fail, and is unscored if unscored turns decide that."""
    scored = [turn for turn in turns if turn.status == "scored"]
    missing = sorted(
        (turn for turn in turns if turn.reason), key=lambda turn: turn.reason not in UNFINISHED
    )
    failing = [turn for turn in scored if turn.passed is False]
    scores = {turn.turn or 0: turn.score for turn in scored if turn.score is not None}
    sign = 1 if blank.rubric.higher_is_better else -1
    worst = min(scores, key=lambda number: sign * scores[number], default=None)
    slope = (
        linear_regression(list(scores), list(scores.values())).slope if len(scores) > 1 else None
    )
    blank = blank.replace(
        kind="rollup",
        evaluation_id=digest(blank.evaluation_id, "rollup", allowed),
        judge=turns[-1].judge,
        # Of all turns, since a broken `never` rule stands even where the judge gave no verdict.
        critical=tuple(dict.fromkeys(code for turn in turns for code in turn.critical)),
        verdict={
            "turns": len(turns),
            "failing_turns": len(failing),
            "failing_share": round(len(failing) / len(turns), 6),
            "unscored_turns": len(missing),
            "first_failing_turn": failing[0].turn if failing else None,
            "worst_turn": worst,
            "worst_score": None if worst is None else scores[worst],
            "trend": None if slope is None else round(slope, 6),
            "allowed_failures": allowed,
        },
    )
    undecided = len(failing) <= allowed < len(failing) + len(missing)
    if (
        missing
        and (reason := missing[0].reason)
        and (undecided or reason in UNFINISHED or not scored)
    ):
        return unscored(
            blank, reason, f"Turn {missing[0].turn} is unscored. {missing[0].error or ''}"
        )
    passed = len(failing) <= allowed if scored[0].passed is not None else None
    result = blank.replace(
        status="scored",
        reason=None,
        score=round(fmean(scores.values()), 4) if scores else None,
        passed=passed,
        vetoed=sum(turn.vetoed for turn in scored) > allowed,
        method=weakest(turn.method for turn in scored if turn.method),
        dimensions=_dimensions(scored),
        evidence=tuple(dict.fromkeys(quote for turn in failing for quote in turn.evidence)),
        confidence=_confidence(scored, allowed, passed),
    )
    result = flag_if_uncertain(result)
    disputed = any("disputed" in turn.review_reasons for turn in scored)
    return result.flag("disputed") if disputed else result


def _dimensions(turns: Sequence[Result]) -> dict[str, Dimension]:
    """Each dimension's mean. It passes only if it did in every turn."""
    merged = {}
    for name in dict.fromkeys(name for turn in turns for name in turn.dimensions):
        each = [turn.dimensions[name] for turn in turns if name in turn.dimensions]
        merged[name] = Dimension(
            score=round(fmean(d.score for d in each), 4),
            level=round(fmean(d.level for d in each), 4),
            passed=all(d.passed for d in each),
            evidence=next((d.evidence for d in each if not d.passed), None),
        )
    return merged


def _confidence(turns: Sequence[Result], allowed: int, passed: bool | None) -> float | None:
    """With N failures allowed, that of the turn that is least likely to pass but N."""
    sure = [(turn.passed, turn.confidence) for turn in turns if turn.confidence is not None]
    if passed is None or len(sure) < len(turns) or allowed >= len(turns):
        return None
    passing = sorted(confidence if ok else 1 - confidence for ok, confidence in sure)[allowed]
    return round(max(0.5, passing if passed else 1 - passing), 6)
