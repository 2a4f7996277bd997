"""Scores one response: by which road, how often, and behind which precondition."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from judgekit.errors import InputError
from judgekit.judging.card import observed, topics_of
from judgekit.judging.compile import criteria_of
from judgekit.judging.conclude import conclude
from judgekit.judging.criteria import find
from judgekit.judging.estimating import needed, times_for
from judgekit.judging.examiner import Examiner, Judged, Notes, Unscored, each, most_telling
from judgekit.judging.history import fitted
from judgekit.judging.observation import Observation
from judgekit.judging.panel import Opinion, Panel, unscored
from judgekit.judging.questions import Asker
from judgekit.judging.read import read
from judgekit.judging.reduce import over_opinions
from judgekit.judging.taught import (
    criteria_inputs,
    kept_odds,
    response_states,
    taught,
    with_criteria_adjusted,
)
from judgekit.judging.write import write
from judgekit.results.model import UNFINISHED, Result
from judgekit.rubric.model import Case


def reads(case: Case, examiner: Examiner) -> bool:
    """Whether a case takes the read road. A card or a list of criteria does only where writing is
    slow, or on request."""
    method, identity = examiner.settings.method, examiner.identity
    if identity.decides:
        if not case.readable:
            raise InputError(
                f"Closed questions cannot fill the schema of {case.rubric.name}, and "
                f"{identity.name} cannot write. Name a chat model, such as local or openai:MODEL."
            )
        return True
    if method in ("logprobs", "sampled") and not case.readable:
        raise InputError(
            f"Closed questions cannot fill the schema of {case.rubric.name}, so it cannot use "
            f"--method {method}. Leave that option out."
        )
    if method != "auto":
        return method != "json"
    several = case.dimensions or case.rubric.spec.has_criteria
    return case.readable and (not several or identity.writes_slowly)


async def score(case: Case, panel: Panel, notes: Notes) -> Judged:
    blank = panel.blank(case)
    other = case.precondition
    jobs = [_observe(case, panel, notes, panel.layers)]
    jobs += [_observe(other, panel, notes)] if other else []
    outcomes = await each(jobs)
    try:
        seen, *checked = outcomes
        measured: dict[str, Any] = {r.name: None for r in [case.rubric.precondition] if r}
        if other and not isinstance(checked[0], Unscored):
            value = measured[other.rubric.name] = over_opinions(other, checked[0], blank, {})[
                0
            ].score
            if value is not None and value < case.least_precondition:
                return Judged(_with_breaches(case, _gated(case, seen, blank, measured)))
        if errors := [outcome for outcome in outcomes if isinstance(outcome, Unscored)]:
            raise most_telling(errors)
        assert not isinstance(seen, Unscored)
        result, combined = over_opinions(case, seen, blank, measured)
        judged = Judged(result)
        if panel.gives_examples:
            judged, combined = await _with_head(case, combined, result, measured, panel, notes)
            result = judged.result
        if lack := _undecided(combined, result):
            kept = {name: getattr(result, name) for name in ("criteria", "critical", "vetoed")}
            return Judged(unscored(blank.replace(**kept), lack.reason, str(lack)))
        if combined.missing:
            judged = judged._replace(result=result.flag("unscored"))
    except Unscored as error:
        return Judged(_with_breaches(case, unscored(blank, error.reason, str(error))))
    wanted = [name for name in case.dimensions if not case.declared(name).optional]
    missed = ", ".join(name for name in wanted if name not in result.dimensions)
    if missed and len(result.dimensions) < len(case.dimensions):
        notes.warn("few_dimensions", f"The judge left out dimensions that apply: {missed}.")
    return judged


async def score_alone(case: Case, panel: Panel, notes: Notes) -> float:
    """The judges' own score, with no evidence sought. Raises `Unscored` if there is none."""
    opinions = await _observe(case, panel, notes, quote=False)
    result, seen = over_opinions(case, opinions, panel.blank(case), {})
    if seen.missing:
        raise most_telling(seen.missing)
    if result.score is None:
        raise Unscored("rule_error", f"{case.rubric.name} gives no score.")
    return result.score


async def _with_head(
    case: Case,
    seen: Observation,
    own: Result,
    measured: Mapping[str, Any],
    panel: Panel,
    notes: Notes,
) -> tuple[Judged, Observation]:
    result, example = taught(case, seen, own, measured, panel.head)
    if example and case.rubric.spec.has_criteria:
        asker = Asker(panel.examiners[0], notes)
        example = example._replace(criteria=await criteria_inputs(case, seen, asker))
        if (head := panel.head) and head.per_criterion:
            odds = {id: kept_odds(head, inputs) for id, inputs in example.criteria.items()}
            writes = not reads(case, asker.examiner)
            seen = await with_criteria_adjusted(case, seen, odds, asker, write=writes)
            result = conclude(case, seen, own.unflag("uncertain"), measured)
    return Judged(result, example), seen


def _undecided(seen: Observation, result: Result) -> Unscored | None:
    """An unscored criterion leaves a row unscored, unless another has already failed it."""
    if not seen.missing:
        return None
    lack = most_telling(seen.missing)
    has_failed = result.passed is False and (result.vetoed or result.confidence is not None)
    return None if has_failed and lack.reason not in UNFINISHED else lack


def _with_breaches(case: Case, result: Result) -> Result:
    """A broken `never` rule stands even when the judge gives no verdict."""
    if not case.breaches:
        return result
    quotes = tuple(breach["quote"] for breach in case.breaches if breach["quote"])
    return result.replace(vetoed=True, critical=("prohibition_broken",), evidence=quotes)


async def _observe(
    case: Case, panel: Panel, notes: Notes, layers: tuple[int, ...] = (), *, quote: bool = True
) -> list[Opinion[Observation]]:
    async def ask(examiner: Examiner, attempt: int) -> Observation:
        asker, writes = Asker(examiner, notes, attempt), not reads(case, examiner)
        if case.rubric.spec.has_criteria or (case.rubric.spec.overall and not writes):
            # One judge compiles for a whole panel, so that all answer the same questions.
            compiler = min(panel.examiners, key=lambda each: each.identity.decides)
            criteria = await criteria_of(case, Asker(compiler, notes))
            # A head that is being taught reads what the shipped one does, at no further cost.
            profile = None if panel.head or not layers else examiner.profile(case)
            read_at = profile.head.layers if profile else layers * case.rubric.spec.has_criteria
            finding = partial(
                find, criteria=criteria, asker=asker, write=writes, layers=read_at, quote=quote
            )
            with needed(*times_for(criteria) if examiner.estimating else (1, 1)):
                found = await fitted(case, finding, notes)
                return observed(case, found, await topics_of(case, found, asker, write=writes))
        if writes:
            return await fitted(case, lambda shown: write(shown, asker), notes)

        async def with_states(shown: Case) -> Observation:
            seen = await read(shown, asker)
            return (
                replace(seen, states=await response_states(shown, asker, layers))
                if layers
                else seen
            )

        return await fitted(case, with_states, notes)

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
        kept, _ = over_opinions(case, seen, blank, measured)
        blank = blank.replace(verdict=kept.verdict, method=kept.method)
    return unscored(blank, "incoherent", message)
