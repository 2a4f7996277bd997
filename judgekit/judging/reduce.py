"""One result from several: a conversation's from its turns, and a panel's from its opinions."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from statistics import fmean, linear_regression
from typing import Any

from judgekit.judging.card import observed
from judgekit.judging.conclude import conclude, flag_if_uncertain
from judgekit.judging.criteria import Findings
from judgekit.judging.distribution import Distribution, mixture, weakest
from judgekit.judging.member import Unscored
from judgekit.judging.observation import Observation
from judgekit.judging.panel import Opinion, unscored
from judgekit.judging.taught import mean_states
from judgekit.results.model import UNFINISHED, CriterionResult, Dimension, Result
from judgekit.rubric.case import Case
from judgekit.rubric.contract import scores_of, with_scores
from judgekit.values import digest

DISPUTED_SPREAD = 0.25
"""Opinions whose scores lie further apart than this share of the scale disagree."""


def over_turns(whole: Result, turns: Sequence[Result], allowed: int) -> Result:
    """It passes if at most `allowed` turns fail, and is unscored if unscored turns decide that.

    `whole` is the conversation's blank result, or an earlier roll-up of the same turns.
    """
    if whole.kind != "rollup":
        id = digest(whole.evaluation_id, "rollup", allowed)
        whole = whole.replace(kind="rollup", evaluation_id=id, judge=turns[-1].judge)
    scored = [turn for turn in turns if turn.status == "scored"]
    missing = sorted(
        (turn for turn in turns if turn.reason), key=lambda turn: turn.reason not in UNFINISHED
    )
    failing = [turn for turn in scored if turn.passed is False]
    scores = {turn.turn or 0: turn.score for turn in scored if turn.score is not None}
    sign = 1 if whole.rubric.higher_is_better else -1
    worst = min(scores, key=lambda number: sign * scores[number], default=None)
    slope = (
        linear_regression(list(scores), list(scores.values())).slope if len(scores) > 1 else None
    )
    blank = whole.replace(
        **dict.fromkeys(("score", "passed", "confidence", "error", "calibration")),
        needs_review=False,
        review_reasons=(),
        criteria=tuple(map(_worst, _by_id(turn.criteria for turn in turns))),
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
        method=weakest(turn.method for turn in scored),
        dimensions=_dimensions(scored),
        evidence=tuple(dict.fromkeys(quote for turn in failing for quote in turn.evidence)),
        confidence=_confidence(scored, allowed, passed),
    )
    result = flag_if_uncertain(result)
    disputed = any("disputed" in turn.review_reasons for turn in scored)
    return result.flag("disputed") if disputed else result


def deciding(
    turns: Sequence[tuple[float, bool]], allowed: int, higher_is_better: bool
) -> tuple[float, bool]:
    """From turns' scores and vetoes, the two by which any threshold judges their conversation.

    With N failing turns allowed, the score is that of the worst turn but N.
    """
    free = sorted((s for s, vetoed in turns if not vetoed), reverse=not higher_is_better)
    left = allowed - (len(turns) - len(free))
    score = free[min(max(left, 0), len(free) - 1)] if free else fmean(s for s, _ in turns)
    return score, left < 0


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


def over_opinions(
    case: Case, opinions: Sequence[Opinion[Observation]], blank: Result, measured: Mapping[str, Any]
) -> tuple[Result, Observation]:
    """The rules run on the mean of the opinions' probabilities, which is returned too."""
    given = {i: o.value for i, o in enumerate(opinions) if not isinstance(o.value, Unscored)}
    results = {i: conclude(case, seen, blank, measured) for i, seen in given.items()}
    if len(opinions) == 1:
        return results[0], given[0]

    scores = [result.score for result in results.values() if result.score is not None]
    mean = fmean(scores) if scores else None
    outcomes = [result.passed for result in results.values()]

    def strangeness(index: int) -> tuple[int, bool, float]:
        result = results[index]
        distance = abs((result.score or 0) - (mean or 0))
        return -outcomes.count(result.passed), bool(result.passed), distance

    typical = given[min(results, key=strangeness)]
    seen = _average(case, list(given.values()), typical)
    result = conclude(case, seen, blank, measured)
    votes = [opinion.vote() for opinion in opinions]
    for index, own in results.items():
        votes[index] = votes[index].replace(score=own.score, passed=own.passed, verdict=own.verdict)
    result = result.replace(votes=tuple(votes))
    if mean is not None and not seen.criteria:  # A rule may compute it from more than scores.
        result = result.replace(score=round(mean, 4))

    low, high = blank.rubric.scale or (0, float("inf"))
    far_apart = bool(scores) and max(scores) - min(scores) > DISPUTED_SPREAD * (high - low)
    split = len({(each.passed, bool(each.critical)) for each in results.values()}) > 1
    disputed = far_apart or split or len(given) < len(opinions)
    return result.flag("disputed") if disputed else result, seen


def _average(case: Case, all_seen: Sequence[Observation], typical: Observation) -> Observation:
    """The most typical card's words, with every score replaced by the mean of all opinions."""
    method, at = weakest(seen.method for seen in all_seen), case.rubric.dimensions_at
    if typical.criteria:
        criteria = tuple(map(_mean, _by_id(seen.criteria for seen in all_seen)))
        undecided = any(criterion.verdict == "unscored" for criterion in criteria)
        missing = [e for s in all_seen for e in s.missing if undecided or e.reason in UNFINISHED]
        topics = {id: topic for seen in reversed(all_seen) for id, topic in seen.topics.items()}
        read = [seen.question_states for seen in all_seen]
        by_id = {c.id: mean_states([each.get(c.id, {}) for each in read]) for c in criteria}
        return observed(case, Findings(criteria, method, tuple(missing), by_id), topics)
    if not case.rubric.spec.scale:
        return Observation(typical.card, method)
    answers = [_answers(at, seen) for seen in all_seen]
    mixed = {
        name: mixture([each[name] for each in answers if name in each])
        for name in _answers(at, typical)
    }
    written = case.scale.nearest if at else case.as_written
    card = with_scores(typical.card, at, {name: written(m.mean) for name, m in mixed.items()})
    states = mean_states([seen.states for seen in all_seen])
    return replace(typical, card=card, method=method, distributions=mixed, states=states)


def _answers(at: str | None, seen: Observation) -> dict[str, Distribution]:
    """A distribution for every score, where a written one without probabilities is a sure one."""
    return {
        name: seen.distributions.get(name) or Distribution({score: 1.0}, 1.0, "json")
        for name, score in scores_of(seen.card, at).items()
    }


def _by_id(parts: Iterable[Iterable[CriterionResult]]) -> Iterable[list[CriterionResult]]:
    by_id: defaultdict[str, list[CriterionResult]] = defaultdict(list)
    for criterion in chain.from_iterable(parts):
        by_id[criterion.id].append(criterion)
    return by_id.values()


def _worst(turns: Sequence[CriterionResult]) -> CriterionResult:
    """Broken if it is in any turn, else unscored if it is in any, else kept if it ever applied."""
    return min(turns, key=lambda c: (not c.broken, c.verdict != "unscored", not c.applied, c.kept))


def _mean(opinions: Sequence[CriterionResult]) -> CriterionResult:
    """By the mean probability, unless most opinions find that the criterion does not apply."""
    applied = [each for each in opinions if each.applied]
    absent = [each for each in opinions if each.verdict == "not_applicable"]
    if len(applied) < len(absent) or not applied:
        first = (absent or opinions)[0]
        return first.replace(doubtful=first.doubtful or bool(applied))
    kept, fault = fmean(c.kept for c in applied), applied[0].weight < 0
    # The opinion that is most on the side of the verdict gives the evidence.
    surest = (max if kept > 0.5 else min)(applied, key=lambda c: c.kept)
    split = len({each.verdict for each in (*applied, *absent)}) > 1
    return surest.replace(
        verdict="met" if (kept > 0.5) != fault else "unmet",
        probability=round(1 - kept if fault else kept, 6),
        doubtful=split or all(each.doubtful for each in applied),
    )
