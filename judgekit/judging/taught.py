"""A taught head's part in judging: it adjusts what the judge observed, before any rule decides."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from judgekit.errors import InputError
from judgekit.heads.model import Head, Inputs, States
from judgekit.heads.numbers import WANTED, of_criterion, of_result
from judgekit.heads.states import response_request, state_request
from judgekit.judging.card import observed, topics_of
from judgekit.judging.conclude import conclude, rules_scope
from judgekit.judging.criteria import Findings, decided, with_quotes
from judgekit.judging.distribution import Distribution, sigmoid
from judgekit.judging.history import fitted
from judgekit.judging.member import Example, Judged, Unscored
from judgekit.judging.observation import ONLY_SCORE, Observation
from judgekit.judging.questions import Asker
from judgekit.results.model import Result
from judgekit.rubric.case import Case
from judgekit.rubric.contract import Json, scores_of, with_scores
from judgekit.rubric.criteria import Criterion


async def response_states(case: Case, asker: Asker, layers: tuple[int, ...]) -> States:
    """Those of the main question or, if a card has none, the mean at its questions' ends."""
    if case.dimensions:
        requests = [state_request(p, layers) for p in case.prompts(asker.form).values()]
    else:
        requests = [response_request(case, asker.form, layers)]
    return mean_states(await asker.states(requests))


async def pair_states(orders: Sequence[Case], asker: Asker, layers: tuple[int, ...]) -> States:
    """Half of AB's less BA's, over the last two spans: only those have seen both responses."""
    if not layers:
        return {}
    ab, ba = await asker.states([response_request(each, asker.form, layers) for each in orders])
    return {layer: (ab[layer][-2:] - ba[layer][-2:]) / 2 for layer in ab}


def mean_states(parts: Sequence[States]) -> States:
    if not (known := [states for states in parts if states]):
        return {}
    return {n: sum((s[n] for s in known[1:]), first) / len(known) for n, first in known[0].items()}


def taught(
    case: Case, seen: Observation, own: Result, measured: Mapping[str, Any], head: Head | None
) -> Judged:
    """The judge's `own` result as an example to learn from and, given a head, as that leaves it."""
    if own.score is None:
        return Judged(own)
    scope = rules_scope(case, seen, own, measured)
    example = Example(own.score, Inputs(of_result(own), seen.states), _vetoed(case, seen, scope))
    if head is None or head.per_criterion:
        return Judged(own, example)
    chance = sigmoid(head(example.inputs))
    try:
        adjusted = _adjusted(case, seen, scope, chance)
    except InputError as error:
        raise Unscored("rule_error", str(error)) from error
    result = conclude(case, adjusted, own.unflag("uncertain"), measured)
    return Judged(result.replace(score=round(head.score(chance), 4)), example)


def criteria_inputs(seen: Observation, rules: Mapping[str, Criterion]) -> dict[str, Inputs]:
    """What a head can read of each criterion that a question decided."""
    states = seen.question_states
    return {
        c.id: of_criterion(c.kept, states.get(c.id, {}), yes_keeps=rules[c.id].yes_keeps)
        for c in seen.criteria
        if c.applied and not c.checked
    }


def kept_odds(head: Head, inputs: Inputs) -> float:
    return inputs.numbers[WANTED] * head(inputs)


async def with_criteria_adjusted(
    case: Case,
    seen: Observation,
    rules: Mapping[str, Criterion],
    odds: Mapping[str, float],
    asker: Asker,
    *,
    write: bool,
) -> Observation:
    """With a head's `odds` that each is kept. A rule that only now is broken gets its quote."""
    own = {c.id: c for c in seen.criteria}
    now = {id: decided(rules[id], sigmoid(-each)) for id, each in odds.items()}
    if new := [id for id in now if now[id].broken and not own[id].broken]:
        asked = [rules[id] for id in new], [now[id] for id in new]
        # The judge's own Yes was under a half for the whole reply, so may be for a passage too.
        enough = {rules[id].ask or "": 0.99 * (1 - own[id].kept) for id in new}
        quoted = await fitted(
            case,
            lambda shown: with_quotes(shown, *asked, asker, write=write, enough=enough),
            asker.notes,
        )
        now |= zip(new, quoted, strict=True)
    for id, result in now.items():
        evidence = own[id].evidence if own[id].broken and result.broken else result.evidence
        own[id] = result.replace(evidence=evidence, raw_probability=own[id].probability)
    found = Findings(tuple(own.values()), seen.method, seen.missing)
    return observed(
        case, found, {**await topics_of(case, found, asker, write=write), **seen.topics}
    )


def _adjusted(case: Case, seen: Observation, scope: Json, chance: float) -> Observation:
    """The observation with the head's `chance` of the top of the scale in place of the judge's."""
    rubric, scale, at = case.rubric, case.rubric.spec.scale, case.rubric.dimensions_at
    if scale is None:
        return seen
    shares = {scale.min: 1 - chance, scale.max: chance}
    mass = min((each.mass for each in seen.distributions.values()), default=1.0)
    answer = Distribution(shares, mass, seen.method or "json")
    seen = replace(seen, score=answer.mean, overall=answer)
    if at is None:
        written = case.as_written(answer.mean)
        card = seen.card | {"score": written}
        if seen.method != "json":
            card = rubric.assembly.single(written, scope)
        return replace(seen, card=card, distributions={ONLY_SCORE: answer})
    # A head speaks of the whole card. Where it finds that good, no dimension can be at fault.
    level, levels = scale.nearest(answer.mean), scores_of(seen.card, at)
    sign = 1 if case.higher_is_better else -1
    raised = {name: level for name, own in levels.items() if sign * own < sign * level}
    if not raised or not case.is_good(level):
        return seen
    card = with_scores(seen.card, at, raised)
    if case.readable:  # So that the judge's words on a fault go with it.
        findings = [case.finding(name, each, "") for name, each in (levels | raised).items()]
        card = rubric.assembly.card(findings, case.schema, scope)
    read = {**seen.distributions, **dict.fromkeys(raised, answer)}
    return replace(seen, card=card, distributions=read, evidence={})


def _vetoed(case: Case, seen: Observation, scope: Json) -> Callable[[float], bool]:
    @cache
    def at(chance: float) -> bool:
        try:
            adjusted = _adjusted(case, seen, scope, chance)
            return case.rubric.rules.apply(adjusted.card, scope, adjusted.score).vetoed
        except InputError:
            return True  # The row would be unscored, and so would not pass.

    # Fitting asks often, and most rows are vetoed at both ends of the scale or at neither.
    return lambda chance: at(0) if at(0) == at(1) else at(chance)
