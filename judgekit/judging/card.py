"""A rubric's score, or its card of dimensions, from the verdicts of its criteria."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from string import ascii_uppercase

from judgekit.heads.model import Head, Inputs
from judgekit.heads.profiles import profiles_for, topic_question
from judgekit.heads.states import last_token_request, response_request
from judgekit.judges.protocol import Request
from judgekit.judging.criteria import SURE, Findings
from judgekit.judging.distribution import sigmoid
from judgekit.judging.member import Unscored, all_scored, every
from judgekit.judging.observation import Observation, Topic
from judgekit.judging.questions import Asker
from judgekit.judging.write import ask_together
from judgekit.messages import Message
from judgekit.results.model import CriterionResult
from judgekit.rubric.assembly import DimensionFinding
from judgekit.rubric.case import Case
from judgekit.rubric.compiling import WORDING, kind_prompt, kind_prompt_hash
from judgekit.rubric.criteria import OVERALL
from judgekit.rubric.outline import Statement
from judgekit.rubric.prompts import Prompt, Question
from judgekit.values import digest


def weighted_score(criteria: Sequence[CriterionResult]) -> float:
    """The weights that are met, by their probabilities, over the positive weights that apply.

    Where only faults are described, each takes its share from a full score.
    """
    applied = [(c.weight, c.probability or 0) for c in criteria if c.applied]
    earned = sum(weight * met for weight, met in applied)
    if possible := sum(weight for weight, _ in applied if weight > 0):
        return max(earned / possible, 0)
    return 1 + earned / (sum(-weight for weight, _ in applied) or 1)


def observed(case: Case, found: Findings, topics: Mapping[str, Topic]) -> Observation:
    scope, assembly = case.scope | {"breaches": case.breaches}, case.rubric.assembly
    seen = Observation(
        {}, found.method, criteria=found.criteria, missing=found.missing, topics=topics
    )
    seen = replace(seen, question_states=found.states)
    if not case.dimensions:
        score = case.as_written(_on_scale(case, weighted_score(found.criteria)))
        return replace(seen, card=assembly.single(score, scope))
    by_dimension = {
        name: own
        for name in case.dimensions
        if (own := [c for c in found.criteria if c.id in topics and topics[c.id].dimension == name])
        or not case.declared(name).optional
    }
    if case.is_empty:
        by_dimension = {name: list(found.criteria) for name in case.dimensions}
    findings = [_finding(case, name, own, topics) for name, own in by_dimension.items()]
    evidence = {finding["name"]: finding["evidence"] for finding in findings}
    return replace(seen, card=assembly.card(findings, case.schema, scope), evidence=evidence)


def _on_scale(case: Case, merit: float) -> float:
    share = merit if case.higher_is_better else 1 - merit
    return case.scale.min + share * (case.scale.max - case.scale.min)


def _finding(
    case: Case, name: str, own: Sequence[CriterionResult], topics: Mapping[str, Topic]
) -> DimensionFinding:
    """A dimension is as good as its weakest rule. From 1 to 5, that gives 5 when the rule is surely
    kept, 4 or 2 when it is doubtfully kept or broken, and 1 when it is surely broken."""
    own = sorted((c for c in own if c.applied), key=lambda c: c.kept)
    broken = [c for c in own if c.broken]
    merit = 1.0
    if own:
        merit = (0.25 if broken else 0.75) if 1 - SURE < own[0].kept < SURE else float(not broken)
    response = case.sample.response or ""
    quote = next((c.evidence for c in broken if c.evidence and c.evidence in response), "")
    blame = max((topics[c.id].chance for c in broken if c.id in topics), default=0)
    rules = " ".join(c.text for c in broken)
    return case.finding(name, _on_scale(case, merit), quote, round(blame, 4), rules)


async def topics_of(case: Case, found: Findings, asker: Asker, *, write: bool) -> dict[str, Topic]:
    """For the rules that bear on the card: all, if it lists only dimensions that have a rule."""
    if not case.dimensions or case.is_empty:
        return {}
    lists_own = any(case.declared(name).optional for name in case.dimensions)
    rules = [c for c in found.criteria if lists_own or (c.applied and c.kept < SURE)]

    async def topic(rule: CriterionResult) -> Topic:
        if rule.id == OVERALL and (heads := _heads(case, case.rubric.prompts_hash, asker)):
            return await _read_topic(heads, partial(response_request, case, asker.form), asker)
        find = partial(_topic, case, rule.text, asker, write)
        if heads := _heads(case, kind_prompt_hash(), asker):
            request = partial(last_token_request, kind_prompt(Statement(rule.text)))
            find = partial(_read_topic, heads, request, asker)
        return await asker.member.once(digest(case.rubric.hash, case.dimensions, rule.text), find)

    return dict(zip((c.id for c in rules), await every(map(topic, rules)), strict=True))


def _heads(case: Case, prompts_hash: str, asker: Asker) -> dict[str, Head]:
    """A shipped head for each dimension, or none. A small model chooses badly among letters."""
    shipped = {p.question: p.head for p in profiles_for(asker.member.identity, prompts_hash)}
    wanted = {name: topic_question(case.rubric.name, name) for name in case.dimensions}
    has_all = shipped.keys() >= set(wanted.values())
    return {name: shipped[question] for name, question in wanted.items()} if has_all else {}


async def _read_topic(
    heads: Mapping[str, Head], request: Callable[[tuple[int, ...]], Request], asker: Asker
) -> Topic:
    (states,) = await asker.states([request(max(head.layers for head in heads.values()))])
    chances = {name: sigmoid(head(Inputs({}, states))) for name, head in heads.items()}
    likeliest = max(chances, key=chances.__getitem__)
    return Topic(likeliest, chances[likeliest] / sum(chances.values()))


async def _topic(case: Case, text: str, asker: Asker, write: bool) -> Topic:
    names = dict(zip(ascii_uppercase, case.dimensions, strict=False))
    if len(names) == 1:
        return Topic(names["A"], 1.0)
    options = {key: case.rubric.prompts.topic(name, case.scope) for key, name in names.items()}
    opening = (Message(role="system", content=WORDING("topics", options=options)),)
    asked = WORDING("topic", text=case.rubric.prompts.shown(text))
    words = {letter: float(index) for index, letter in enumerate(names)}
    question = Question(lambda _: Prompt(opening, "", asked), case.rubric.name, words, text=asked)
    try:
        (answer,) = all_scored(
            await (ask_together([question], asker) if write else asker.ask([question]))
        )
    except Unscored as error:
        if not error.is_unreadable:
            raise
        asker.notes.warn("topic", f"A rule's dimension is unknown, so it counts as {names['A']}.")
        return Topic(names["A"], 0.0)
    index, chance = max(answer.shares.items(), key=lambda pair: pair[1])
    return Topic(case.dimensions[int(index)], chance)
