"""A card that is read: one closed question for each dimension, and a card assembled by code."""

from collections.abc import Mapping, Sequence

from judgekit.judging.distribution import Distribution, logit, weakest
from judgekit.judging.evidence import closest, passages
from judgekit.judging.member import Unscored
from judgekit.judging.observation import ONLY_SCORE, Observation
from judgekit.judging.questions import Asker, main_answers
from judgekit.rubric.case import Case
from judgekit.rubric.prompts import answers_of


async def read(case: Case, asker: Asker) -> Observation:
    rubric = case.rubric
    scope = case.scope | {"breaches": case.breaches}
    if not case.dimensions:
        (answer,) = await main_answers([case], asker)
        card = rubric.assembly.single(case.as_written(answer.mean), scope)
        return Observation(card, answer.method, {ONLY_SCORE: answer})

    (by_name,) = await _read_cards([case], case.dimensions, asker)
    method = weakest(answer.method for answer in by_name.values())
    evidence = await _evidence(case, by_name, asker)
    findings = [case.finding(name, by_name[name].mean, evidence[name]) for name in by_name]
    return Observation(
        rubric.assembly.card(findings, case.schema, scope), method, by_name, evidence
    )


async def _read_cards(
    cases: Sequence[Case], names: Sequence[str], asker: Asker
) -> list[dict[str, Distribution]]:
    """The named dimensions of each case, as its checks and the rubric's midpoints leave them."""
    own = await asker.ask_all([case.ask(dimension=name) for case in cases for name in names])
    found = await _read_checks(cases, names, asker)
    answers = iter(own)
    return [
        {name: _tilted(case, name, next(answers), checks) for name in names}
        for case, checks in zip(cases, found, strict=True)
    ]


async def _read_checks(
    cases: Sequence[Case], names: Sequence[str], asker: Asker
) -> list[dict[str, float]]:
    """For each check, the log-odds of its surest Yes. One that asks nothing is a sure No."""
    found = [dict.fromkeys(case.rubric.spec.checks, logit(0)) for case in cases]
    asked = [(i, *check) for i, case in enumerate(cases) for check in case.checks(names)]
    answers = await asker.ask_all([question for _, _, question in asked])
    for (index, check, question), answer in zip(asked, answers, strict=True):
        yes = max(question.answers.values())
        found[index][check] = max(found[index][check], answer.log_odds(yes))
    return found


def _answer_values(case: Case) -> list[float]:
    return sorted(set((answers_of(case.rubric.spec) or {}).values()))


def _tilted(
    case: Case, name: str, answer: Distribution, checks: Mapping[str, float]
) -> Distribution:
    if len(values := _answer_values(case)) != 2:
        return answer
    declared, shift = case.declared(name), case.rubric.checks.shift(name, case.scope, checks)
    return answer.tilted(values[0], values[1], declared.midpoint, declared.sharpness, shift)


async def _evidence(
    case: Case, answers: Mapping[str, Distribution], asker: Asker
) -> dict[str, str]:
    """For a failing dimension, the passage that does worst when the judge sees it alone.

    For the others nothing is asked: theirs is the passage with the most words of the persona.
    """
    candidates = passages(case.sample.response or "")
    chosen = dict.fromkeys(answers, closest(candidates, case.sample.persona or ""))
    failing = [n for n, a in answers.items() if not case.is_good(case.scale.nearest(a.mean))]
    if len(candidates) > 1:
        chosen |= dict.fromkeys(failing, "")  # A guess would accuse an innocent sentence.
    if failing and len(candidates) > 1 and asker.member.settings.evidence:
        try:
            chosen |= await _worst_passages(case, candidates, failing, asker)
        except Unscored as error:
            if not error.is_unreadable:
                raise
            asker.notes.warn("evidence", "The judge could not choose the evidence.")
    return chosen


async def _worst_passages(
    case: Case, candidates: Sequence[str], names: Sequence[str], asker: Asker
) -> dict[str, str]:
    parts = [case.about(response=passage) for passage in candidates]
    cards = await _read_cards(parts, names, asker)
    sign = 1 if case.higher_is_better else -1
    worst = {}
    for name in names:
        merits = [sign * card[name].mean for card in cards]
        worst[name] = candidates[merits.index(min(merits))]
    return worst
