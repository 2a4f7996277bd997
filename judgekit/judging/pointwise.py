"""Scores one response: by which road, how often, and behind which precondition."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from judgekit.errors import InputError
from judgekit.judging.conclude import conclude
from judgekit.judging.distribution import Distribution, mixture, weakest
from judgekit.judging.examiner import Examiner, Judged, Notes, Unscored, each, most_telling
from judgekit.judging.history import fitted
from judgekit.judging.observation import Observation
from judgekit.judging.panel import Opinion, Panel, unscored
from judgekit.judging.questions import Asker
from judgekit.judging.read import read
from judgekit.judging.write import write
from judgekit.results.model import Result
from judgekit.rubric.contract import scores_of, with_scores
from judgekit.rubric.model import Case

DISPUTED_SPREAD = 0.25
"""Opinions whose scores lie further apart than this share of the scale disagree."""


def reads(case: Case, examiner: Examiner) -> bool:
    """Whether a case takes the read road. A card does only where writing is slow, or on request."""
    method = examiner.settings.method
    if method in ("logprobs", "sampled") and not case.readable:
        raise InputError(
            f"Closed questions cannot fill the schema of {case.rubric.name}, so it cannot use "
            f"--method {method}. Leave that option out."
        )
    if method != "auto":
        return method != "json"
    return case.readable and (not case.dimensions or examiner.identity.writes_slowly)


async def score(case: Case, panel: Panel, notes: Notes) -> Judged:
    blank = panel.blank(case)
    other = case.precondition
    jobs = [_observe(case, panel, notes, *panel.layers)]
    jobs += [_observe(other, panel, notes)] if other else []
    outcomes = await each(jobs)
    try:
        seen, *checked = outcomes
        measured: dict[str, Any] = {r.name: None for r in [case.rubric.precondition] if r}
        if other and not isinstance(checked[0], Unscored):
            value = measured[other.rubric.name] = _decide(other, checked[0], blank, {}).score
            if value is not None and value < case.least_precondition:
                return Judged(_with_breaches(case, _gated(case, seen, blank, measured)))
        if errors := [outcome for outcome in outcomes if isinstance(outcome, Unscored)]:
            raise most_telling(errors)
        assert not isinstance(seen, Unscored)
        result = _decide(case, seen, blank, measured)
    except Unscored as error:
        return Judged(_with_breaches(case, unscored(blank, error.reason, str(error))))
    wanted = [name for name in case.dimensions if not case.declared(name).optional]
    missed = ", ".join(name for name in wanted if name not in result.dimensions)
    if missed and len(result.dimensions) < len(case.dimensions):
        notes.warn("few_dimensions", f"The judge left out dimensions that apply: {missed}.")
    given = (o.value.distributions for o in seen if not isinstance(o.value, Unscored))
    return Judged(result, tuple(d.hidden for found in given for d in found.values() if d.hidden))


def _with_breaches(case: Case, result: Result) -> Result:
    """A broken `never` rule stands even when the judge gives no verdict."""
    if not case.breaches:
        return result
    quotes = tuple(breach["quote"] for breach in case.breaches if breach["quote"])
    return result.replace(vetoed=True, critical=("prohibition_broken",), evidence=quotes)


async def _observe(
    case: Case, panel: Panel, notes: Notes, *layers: tuple[int, ...]
) -> list[Opinion[Observation]]:
    async def ask(examiner: Examiner, attempt: int) -> Observation:
        if reads(case, examiner):
            asker = Asker(examiner, notes, attempt, *layers)
            return await fitted(case, lambda shown: read(shown, asker), notes)
        return await fitted(case, lambda shown: write(shown, examiner, notes, attempt), notes)

    return await panel.opinions(ask)


def _gated(
    case: Case,
    seen: list[Opinion[Observation]] | Unscored,
    blank: Result,
    measured: Mapping[str, Any],
) -> Result:
    """No score, with both numbers kept in the verdict."""
    ((name, value),) = measured.items()
    message = f"Its {name} is {value:.1f}, under the minimum of {case.least_precondition:g}."
    if not isinstance(seen, Unscored):
        kept = _decide(case, seen, blank, measured)
        blank = blank.replace(verdict=kept.verdict, method=kept.method)
    return unscored(blank, "incoherent", message)


def _decide(
    case: Case, opinions: Sequence[Opinion[Observation]], blank: Result, measured: Mapping[str, Any]
) -> Result:
    given = {i: o.value for i, o in enumerate(opinions) if not isinstance(o.value, Unscored)}
    results = {i: conclude(case, seen, blank, measured) for i, seen in given.items()}
    if len(opinions) == 1:
        return results[0]

    scores = [result.score for result in results.values() if result.score is not None]
    mean = fmean(scores) if scores else None
    outcomes = [result.passed for result in results.values()]

    def strangeness(index: int) -> tuple[int, bool, float]:
        result = results[index]
        distance = abs((result.score or 0) - (mean or 0))
        return -outcomes.count(result.passed), bool(result.passed), distance

    typical = given[min(results, key=strangeness)]
    result = conclude(case, _average(case, list(given.values()), typical), blank, measured)
    votes = [opinion.vote() for opinion in opinions]
    for index, own in results.items():
        votes[index] = votes[index].replace(score=own.score, passed=own.passed, verdict=own.verdict)
    result = result.replace(score=None if mean is None else round(mean, 4), votes=tuple(votes))

    low, high = blank.rubric.scale or (0, float("inf"))
    far_apart = bool(scores) and max(scores) - min(scores) > DISPUTED_SPREAD * (high - low)
    split = len({(each.passed, bool(each.critical)) for each in results.values()}) > 1
    return result.flag("disputed") if far_apart or split or len(given) < len(opinions) else result


def _average(case: Case, all_seen: Sequence[Observation], typical: Observation) -> Observation:
    """The most typical card's words, with every score replaced by the mean of all opinions."""
    method, at = weakest(seen.method for seen in all_seen), case.rubric.dimensions_at
    if not case.rubric.spec.scale:
        return Observation(typical.card, method)
    answers = [_answers(at, seen) for seen in all_seen]
    mixed = {
        name: mixture([each[name] for each in answers if name in each])
        for name in _answers(at, typical)
    }
    written = case.scale.nearest if at else case.as_written
    card = with_scores(typical.card, at, {name: written(m.mean) for name, m in mixed.items()})
    wholes = [seen.overall for seen in all_seen if seen.overall]
    overall = mixture(wholes) if len(wholes) == len(all_seen) else None
    return Observation(card, method, mixed, typical.evidence, typical.blamed, overall)


def _answers(at: str | None, seen: Observation) -> dict[str, Distribution]:
    """A distribution for every score, where a written one without probabilities is a sure one."""
    return {
        name: seen.distributions.get(name) or Distribution({score: 1.0}, 1.0, seen.method)
        for name, score in scores_of(seen.card, at).items()
    }
