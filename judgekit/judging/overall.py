"""A card that one question decides. Only a failing one is asked where its fault lies."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from judgekit.judging.distribution import Distribution
from judgekit.judging.evidence import MOST_PASSAGES, rule_spans, statement_spans
from judgekit.judging.examiner import Unscored
from judgekit.judging.main_question import main_answers
from judgekit.judging.observation import Diagnosis, Observation
from judgekit.judging.questions import Asker
from judgekit.rubric.model import Case
from judgekit.rubric.prompts import Question

LEAST_BLAME = 0.5
"""A dimension, sentence or rule is named only if it is more likely at fault than not."""
MOST_RULES = 16
"""Each costs one question."""


async def read_overall(case: Case, asker: Asker) -> Observation:
    (answer,) = await main_answers([case], asker)
    found = Diagnosis()
    if _merit(case, answer.mean) < least_passing(case):
        found = await _ask_where(case, asker)
    blame = {n: p for n, p in found.dimensions.items() if p >= LEAST_BLAME}
    by_name = spread(case, answer, blame)
    findings = [
        case.finding(name, each.mean, found.sentence, round(blame.get(name, 0), 4), found.rule)
        if name in blame or not blame
        else case.finding(name, each.mean, "")
        for name, each in by_name.items()
    ]
    scope = case.scope | {"breaches": case.breaches}
    card = case.rubric.assembly.card(findings, case.schema, scope)
    evidence = {finding["name"]: finding["evidence"] for finding in findings}
    return Observation(card, answer.method, by_name, evidence, tuple(blame), answer)


def _merit(case: Case, score: float) -> float:
    """A score as a share of the scale, from its unwanted end."""
    share = (score - case.scale.min) / (case.scale.max - case.scale.min)
    return share if case.higher_is_better else 1 - share


def least_passing(case: Case) -> float:
    """The least merit that rounds to a level on the good side of the scale's middle."""
    merits = sorted(_merit(case, point) for point in case.scale.points)
    first = next(index for index, merit in enumerate(merits) if merit > 0.5)
    return (merits[first - 1] + merits[first]) / 2 + 1e-6


def spread(case: Case, answer: Distribution, blame: Collection[str]) -> dict[str, Distribution]:
    """The answer over the dimensions, so that their mean rises with it and never jumps.

    In a failing card those at fault keep it, and the rest only just pass. If none is named, all
    share one dimension's shortfall, which leaves none low enough for a veto.
    """
    names, merit, floor = case.dimensions, _merit(case, answer.mean), least_passing(case)
    if merit >= floor:
        return dict.fromkeys(names, answer)
    rest = floor if blame else floor - (floor - merit) / len(names)
    high = rest if case.higher_is_better else 1 - rest
    other = replace(answer, shares={case.scale.min: 1 - high, case.scale.max: high})
    return {name: answer if name in blame else other for name in names}


async def _ask_where(case: Case, asker: Asker) -> Diagnosis:
    overall, names = case.rubric.spec.overall, case.dimensions
    assert overall

    async def blame(candidates: Sequence[str], asked: Sequence[Question]) -> dict[str, float]:
        """A judge that says No to every candidate knows that something is wrong, but not what."""
        if len(candidates) < 2:
            return dict.fromkeys(candidates, 1.0)
        try:
            merits = [_merit(case, answer.mean) for answer in await asker.ask_all(asked)]
        except Unscored as error:
            if not error.is_unreadable:
                raise
            asker.notes.warn("evidence", "The judge could not say where the fault lies.")
            return {}
        return {c: (1 - merit) * max(merits) for c, merit in zip(candidates, merits, strict=True)}

    dimensions = await blame(names, case.questions(names))
    if not asker.examiner.settings.evidence:
        return Diagnosis(dimensions)
    response, persona = case.sample.response or "", case.sample.persona or ""
    sentences = [response[a:b] for a, b in statement_spans(response, MOST_PASSAGES)]
    rules = [persona[a:b] for a, b in rule_spans(persona, MOST_RULES) if overall.rule_question]
    alone = [case.about(response=sentence) for sentence in sentences]
    by_sentence = await blame(sentences, [each.main_question for each in alone])
    by_rule = await blame(
        rules, [case.ask(case.rubric.prompts.overall(case.scope, r)) for r in rules]
    )
    return Diagnosis(dimensions, _named(by_sentence), _named(by_rule))


def _named(blame: Mapping[str, float]) -> str:
    likeliest = max(blame, key=blame.__getitem__, default="")
    return likeliest if blame.get(likeliest, 0) >= LEAST_BLAME else ""
