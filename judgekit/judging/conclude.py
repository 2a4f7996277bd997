"""From an observation to a result: the judge has observed, and here code decides."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

from judgekit.errors import InputError
from judgekit.judging.criteria import SURE
from judgekit.judging.distribution import Distribution, least_mass
from judgekit.judging.evidence import quotes_at
from judgekit.judging.member import Unscored
from judgekit.judging.observation import ONLY_SCORE, Observation
from judgekit.results.model import Dimension, Result
from judgekit.rubric.case import Case
from judgekit.rubric.contract import Json, entries_of, with_scores
from judgekit.rubric.rules import Ruling

UNCERTAIN_BELOW = 0.55


def conclude(case: Case, seen: Observation, blank: Result, measured: Mapping[str, Any]) -> Result:
    """`measured` holds the precondition's score by its name, for the rules to use."""
    scope = rules_scope(case, seen, blank, measured)
    try:
        ruling, score = _rule(case, seen, scope)
        confidence = _confidence(case, seen, ruling, scope)
    except InputError as error:
        raise Unscored("rule_error", str(error)) from error
    if case.is_empty and ruling.passed is not None:
        ruling, confidence = replace(ruling, passed=False, vetoed=True), 1.0
    dimensions = _dimensions(case, seen)
    single = None if dimensions else seen.distributions.get(ONLY_SCORE)
    result = blank.replace(
        status="scored",
        reason=None,
        score=None if score is None else round(float(score), 4),
        passed=ruling.passed,
        vetoed=ruling.vetoed,
        critical=ruling.critical,
        method=seen.method,
        verdict=ruling.verdict,
        dimensions=dimensions,
        criteria=seen.criteria,
        evidence=_evidence(case, seen, ruling, dimensions),
        distribution=single.as_json() if single else None,
        mass=least_mass(seen.distributions.values()),
        confidence=confidence,
    )
    return flag_if_uncertain(result)


def rules_scope(case: Case, seen: Observation, blank: Result, measured: Mapping[str, Any]) -> Json:
    broken = [dict(criterion) for criterion in seen.criteria if criterion.broken]
    given = {"breaches": case.breaches, "evaluation_id": blank.evaluation_id}
    return {"broken": broken, **case.scope, **given, **measured}


def flag_if_uncertain(result: Result) -> Result:
    least = SURE if result.criteria else UNCERTAIN_BELOW
    unsure = result.confidence is not None and result.confidence < least
    return result.flag("uncertain") if unsure else result


def _rule(case: Case, seen: Observation, scope: Json) -> tuple[Ruling, float | None]:
    """Rules decide from the levels. The score is what they give for the expectations."""
    rubric = case.rubric
    expected = {name: round(each.mean, 4) for name, each in seen.distributions.items()}
    exact = with_scores(seen.card, rubric.dimensions_at, expected)
    ruling = rubric.ruling(seen.card, scope, seen.score)
    of_exact = ruling if exact == seen.card else rubric.rules.apply(exact, scope, seen.score)
    return ruling, of_exact.score


def _confidence(case: Case, seen: Observation, ruling: Ruling, scope: Json) -> float | None:
    """The judge's probability for the side that the verdict took."""
    if ruling.passed is None:
        return None
    if case.breaches:
        return 1.0
    if seen.criteria and not seen.overall:
        kept = min(criterion.kept for criterion in seen.criteria)
        return round(max(kept, 1 - kept), 6) if ruling.passed == (kept > 0.5) else None
    if not seen.distributions:
        return None
    if case.rubric.dimensions_at:
        passing = _card_passing(case, seen, ruling, scope)
    else:
        shares = seen.distributions[ONLY_SCORE].shares
        passes = case.rubric.rules.passes_at(list(shares), seen.card, scope)
        passing = sum(share for share, ok in zip(shares.values(), passes, strict=True) if ok)
    return round(min(1.0, max(0.5, passing if ruling.passed else 1 - passing)), 6)


def _card_passing(case: Case, seen: Observation, ruling: Ruling, scope: Json) -> float:
    """The chance that the rules pass the card, if its dimensions rise and fall together."""
    read = seen.distributions
    if seen.overall:
        return _share_good(case, seen.overall)
    if ruling.critical and seen.method != "json":  # Code set these from the levels as they stand.
        return min(_share_good(case, each) for each in read.values())
    steps = {
        round(total, 9) for each in read.values() for total in accumulate(each.shares.values())
    }
    passing = 0.0
    for low, high in pairwise([0, *sorted(steps)]):
        levels = {name: each.quantile((low + high) / 2) for name, each in read.items()}
        card = with_scores(seen.card, case.rubric.dimensions_at, levels)
        passing += (high - low) * bool(case.rubric.rules.apply(card, scope).passed)
    return passing


def _share_good(case: Case, distribution: Distribution) -> float:
    return sum(share for value, share in distribution.shares.items() if case.is_good(value))


def _dimensions(case: Case, seen: Observation) -> dict[str, Dimension]:
    if (at := case.rubric.dimensions_at) is None:
        return {}
    dimensions = {}
    for name, entry in entries_of(seen.card, at).items():
        if entry.get("score") is None:
            continue
        read = seen.distributions.get(name)
        dimensions[name] = Dimension(
            score=round(read.mean, 4) if read else entry["score"],
            level=entry["score"],
            passed=case.is_good(entry["score"]),
            evidence=entry.get("evidence") or seen.evidence.get(name) or None,
            explanation=entry.get(case.rubric.spec.card.explanation_at) or None,
            distribution=read.as_json() if read else None,
            mass=least_mass([read]) if read else None,
        )
    return dimensions


def _evidence(
    case: Case, seen: Observation, ruling: Ruling, dimensions: Mapping[str, Dimension]
) -> tuple[str, ...]:
    quotes = [breach["quote"] for breach in case.breaches]
    quotes += [d.evidence or "" for d in dimensions.values() if not d.passed]
    if ruling.passed is False:
        said = (c.evidence for c in seen.criteria if c.broken)
        quotes += [quote for quote in said if quote and quote in (case.sample.response or "")]
        paths = case.rubric.spec.card.quotes
        others = [path for path in paths if path.partition(".")[0] != case.rubric.dimensions_at]
        quotes += [quote for path in others for quote in quotes_at(seen.card, path)]
    return tuple(dict.fromkeys(filter(None, quotes)))
