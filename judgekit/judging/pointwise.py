"""Scores one response: read or written, how often, and behind which precondition."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from judgekit.errors import InputError
from judgekit.judging.card import observed, topics_of
from judgekit.judging.compile import criteria_of
from judgekit.judging.conclude import conclude
from judgekit.judging.criteria import find
from judgekit.judging.history import fitted
from judgekit.judging.member import (
    Judged,
    Member,
    Notes,
    Unscored,
    all_scored,
    each,
    most_telling,
    needed,
)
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
from judgekit.rubric.case import Case
from judgekit.rubric.compiling import as_it_stands
from judgekit.rubric.criteria import Criterion
from judgekit.rubric.outline import Statement

_QUESTIONS_A_SENTENCE = 3
"""A generous mean for a prompt. Most sentences become one question, or a trigger and one."""


def reads(case: Case, member: Member) -> bool:
    """Whether a case is read. Several questions are only where writing is slow, or on request."""
    method, identity = member.settings.method, member.identity
    if identity.decides and not case.readable:
        raise InputError(
            f"Closed questions cannot fill the schema of {case.rubric.name}, and "
            f"{identity.name} cannot write. Name a chat model, such as local or openai:MODEL."
        )
    if method in ("logprobs", "sampled") and not case.readable:
        raise InputError(
            f"Closed questions cannot fill the schema of {case.rubric.name}, so it cannot use "
            f"--method {method}. Leave that option out."
        )
    several = case.dimensions or case.rubric.spec.has_criteria
    return case.readable and (member.reads_cards or (method == "auto" and not several))


def blank_score(case: Case, panel: Panel) -> Result:
    """Without any candidates beside the response, since those mark a result as a comparison."""
    blank = panel.blank(case)
    if case.sample.responses is None:
        return blank
    return blank.replace(sample=case.sample.replace(responses=None))


async def score(case: Case, panel: Panel, notes: Notes) -> Judged:
    blank = blank_score(case, panel)
    try:
        return await _judged(case, blank, panel, notes)
    except Unscored as error:
        return Judged(_with_breaches(case, unscored(blank, error.reason, str(error))))


async def _judged(case: Case, blank: Result, panel: Panel, notes: Notes) -> Judged:
    jobs = [_observe(case, panel, notes, panel.layers)]
    jobs += [_observe(other, panel, notes)] if (other := case.precondition) else []
    outcomes = await each(jobs)
    measured: dict[str, Any] = {r.name: None for r in [case.rubric.precondition] if r}
    if other and not isinstance(checked := outcomes[1], Unscored):
        value = measured[other.rubric.name] = over_opinions(other, checked, blank, {})[0].score
        if value is not None and value < case.least_precondition:
            return Judged(_with_breaches(case, _gated(case, outcomes[0], blank, measured)))
    result, seen = over_opinions(case, all_scored(outcomes)[0], blank, measured)
    example = None
    if panel.gives_examples:
        (result, example), seen = await _with_head(case, seen, result, measured, panel, notes)
    if lack := _undecided(seen, result):
        kept = {name: getattr(result, name) for name in ("criteria", "critical", "vetoed")}
        return Judged(unscored(blank.replace(**kept), lack.reason, str(lack)))
    wanted = [name for name in case.dimensions if not case.declared(name).optional]
    missed = ", ".join(name for name in wanted if name not in result.dimensions)
    if missed and len(result.dimensions) < len(case.dimensions):
        notes.warn("few_dimensions", f"The judge left out dimensions that apply: {missed}.")
    return Judged(result.flag("unscored") if seen.missing else result, example)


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
        asker = Asker(panel.members[0], notes)
        rules = {c.id: c for c in await criteria_of(case, Asker(panel.compiler, notes))}
        example = example._replace(criteria=criteria_inputs(seen, rules))
        if (head := panel.head) and head.per_criterion:
            odds = {id: kept_odds(head, inputs) for id, inputs in example.criteria.items()}
            writes = not reads(case, asker.member)
            seen = await with_criteria_adjusted(case, seen, rules, odds, asker, write=writes)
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
    spec = case.rubric.spec

    async def ask(member: Member, attempt: int) -> Observation:
        asker, writes = Asker(member, notes, attempt), not reads(case, member)
        if not (spec.has_criteria or (spec.overall and not writes)):
            observe = write if writes else partial(_read, layers=layers)
            return await fitted(case, lambda shown: observe(shown, asker), notes)
        criteria = await criteria_of(case, Asker(panel.compiler, notes))
        read_at = layers if spec.has_criteria else ()
        if read_at and not panel.head and (profile := member.profile(case)):
            read_at = profile.head.layers  # Being taught, it reads these at no further cost.
        finding = partial(
            find, criteria=criteria, asker=asker, write=writes, layers=read_at, quote=quote
        )
        with needed(*_times_for(criteria) if member.estimating else (1, 1)):
            found = await fitted(case, finding, notes)
            return observed(case, found, await topics_of(case, found, asker, write=writes))

    return await panel.opinions(ask)


def _times_for(criteria: Sequence[Criterion]) -> tuple[int, int]:
    """A sentence that is yet to be compiled may turn out to be background, or several rules."""
    guessed = any(c.ask == as_it_stands(Statement(c.text)).ask for c in criteria)
    return (0, _QUESTIONS_A_SENTENCE) if guessed else (1, 1)


async def _read(case: Case, asker: Asker, layers: tuple[int, ...]) -> Observation:
    seen = await read(case, asker)
    return replace(seen, states=await response_states(case, asker, layers)) if layers else seen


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
