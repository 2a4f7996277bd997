"""A verdict for each criterion. The judge answers plain questions, and code does the logic."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from judgekit.errors import InputError
from judgekit.heads.model import Inputs, States
from judgekit.heads.states import last_token_request
from judgekit.judges.protocol import Request
from judgekit.judging.distribution import Distribution, sigmoid, weakest
from judgekit.judging.estimating import needed
from judgekit.judging.evidence import passages
from judgekit.judging.examiner import Unscored
from judgekit.judging.questions import Answer, Asker
from judgekit.judging.together import ask_together
from judgekit.results.model import CriterionResult, Method, Verdict
from judgekit.rubric.compiling import wording
from judgekit.rubric.criteria import Criterion
from judgekit.rubric.model import Case
from judgekit.rubric.prompts import Question

SURE = 0.7
"""A verdict with a lower probability than this is doubtful."""


class Findings(NamedTuple):
    criteria: tuple[CriterionResult, ...]
    method: Method | None
    """None if code decided all."""
    missing: tuple[Unscored, ...] = ()
    """Why some are unscored."""
    states: Mapping[str, States] = {}
    """By id, those of each question that decided a criterion, for a taught head to read."""


async def find(
    case: Case,
    criteria: Sequence[Criterion],
    asker: Asker,
    *,
    write: bool,
    layers: tuple[int, ...] = (),
) -> Findings:
    """A judge that will `write`, or decides, gets all questions at once. Others, triggers first."""
    if case.is_empty:  # It would keep every prohibition.
        empty = wording()["empty_reply"]
        broken = CriterionResult(**empty, verdict="unmet", probability=0, checked=True)
        return Findings((broken, *(_result(c, "not_applicable") for c in criteria)), None)
    answers = _Answers(case, asker, write, {})
    at_once = write or asker.examiner.identity.decides
    await answers.ask(
        [q for c in criteria for q in (c.when, c.ask if at_once or not c.when else None) if q]
    )
    await answers.ask([c.ask for c in criteria if c.ask and answers.applies(c)])
    if asker.examiner.estimating:
        undecided = (c for c in criteria if isinstance(answers.given.get(c.when or ""), Unscored))
        with needed(0, 1):
            await answers.ask([c.ask for c in undecided if c.ask])
    results, missing = [], []
    for criterion in criteria:
        try:
            results.append(answers.verdict(criterion))
        except Unscored as error:
            if error.reason == "too_long":
                raise  # The oldest turns may yet be left out.
            results.append(_result(criterion, "unscored").replace(evidence=str(error)))
            missing.append(error)
    asked = {c.id: c.ask for c, r in zip(criteria, results, strict=True) if c.ask and r.applied}
    requests = (answers.request(case.ask(text), layers) for text in asked.values())
    states = dict(zip(asked, await asker.states(list(requests)), strict=True)) if layers else {}
    results = await with_quotes(case, criteria, results, asker, write=write)
    methods = [a.method for a in answers.given.values() if isinstance(a, Distribution)]
    return Findings(tuple(results), weakest(methods), tuple(missing), states)


@dataclass(frozen=True)
class _Answers:
    """What the judge has said of one sample, by question. Rules often share a trigger."""

    case: Case
    asker: Asker
    write: bool
    given: dict[str, Answer]

    async def ask(self, texts: Sequence[str]) -> None:
        new = [text for text in dict.fromkeys(texts) if text not in self.given]
        self.given.update(zip(new, await self.about([(self.case, t) for t in new]), strict=True))

    async def about(self, asked: Sequence[tuple[Case, str]]) -> list[Answer]:
        questions = [case.ask(text) for case, text in asked]
        if self.write:
            return await ask_together(questions, self.asker)
        if (profile := self.asker.examiner.profile(self.case)) is None:
            return await self.asker.ask(questions)
        head, (no, yes) = profile.head, self.values

        def read(states: States) -> Distribution:
            chance = sigmoid(head(Inputs({}, states)))
            return Distribution({no: 1 - chance, yes: chance}, 1, "profile")

        given = await self.asker.each_states([self.request(q, head.layers) for q in questions])
        return [each if isinstance(each, Unscored) else read(each) for each in given]

    def request(self, question: Question, layers: tuple[int, ...]) -> Request:
        return last_token_request(question.prompt(self.asker.form).messages, layers)

    @property
    def values(self) -> tuple[float, float]:
        """What No and Yes stand for."""
        values = (self.case.rubric.spec.answers or {}).values()
        return min(values), max(values)

    def yes(self, answer: Answer) -> float:
        if isinstance(answer, Unscored):
            raise answer
        return answer.shares.get(self.values[1], 0.0)

    def applies(self, criterion: Criterion) -> bool:
        trigger = self.given.get(criterion.when or "")
        return trigger is None or (not isinstance(trigger, Unscored) and self.yes(trigger) >= 0.5)

    def verdict(self, criterion: Criterion) -> CriterionResult:
        """A rule is broken as surely as the weaker of its trigger and its fault."""
        trigger = self.yes(self.given[criterion.when]) if criterion.when else 1.0
        words = self.case.words
        if trigger < 0.5 or (criterion.check and not words.strip()):  # A turn of tool calls alone.
            return _result(criterion, "not_applicable").replace(doubtful=1 - SURE < trigger < 0.5)
        if criterion.ask:
            yes = self.yes(self.given[criterion.ask])
            met, evidence = yes if criterion.want else 1 - yes, None
        else:
            try:
                evidence = criterion.fault_in(words)
            except InputError as error:
                raise Unscored("rule_error", str(error)) from error
            met = float(evidence is None)
        return decided(criterion, min(trigger, met if criterion.weight < 0 else 1 - met), evidence)


def decided(criterion: Criterion, broken: float, evidence: str | None = None) -> CriterionResult:
    """The verdict of a criterion that applies, from the probability that it is broken."""
    is_fault = criterion.weight < 0
    met = broken if is_fault else 1 - broken
    if broken >= 0.5 and criterion.ask:
        evidence = f"{criterion.ask} {'No' if criterion.yes_keeps else 'Yes'}."
    return _result(criterion, "met" if (broken < 0.5) != is_fault else "unmet").replace(
        probability=round(met, 6),
        evidence=evidence,
        doubtful=1 - SURE < met < SURE,
        checked=not criterion.ask,
    )


def _result(criterion: Criterion, verdict: Verdict) -> CriterionResult:
    return CriterionResult(
        id=criterion.id,
        text=criterion.text,
        verdict=verdict,
        weight=criterion.weight,
        critical=criterion.critical,
    )


async def with_quotes(
    case: Case,
    criteria: Sequence[Criterion],
    results: Sequence[CriterionResult],
    asker: Asker,
    *,
    write: bool,
    enough: Mapping[str, float] | None = None,
) -> list[CriterionResult]:
    """Where a Yes broke a rule, the passage that gets the surest Yes when it is shown alone.

    That Yes must be likelier than not, or than what is `enough` for its question.
    """
    answers, wanted = _Answers(case, asker, write, {}), asker.examiner.settings.evidence
    done = [
        c.ask
        for c, result in zip(criteria, results, strict=True)
        if wanted and result.broken and c.ask and not c.yes_keeps
    ]
    parts = passages(case.sample.response or "") if done else []
    quotes: Mapping[str, str] = dict.fromkeys(done, parts[0]) if len(parts) == 1 else {}
    if len(parts) > 1:
        alone = [case.about(response=part) for part in parts]
        given = await answers.about([(each, text) for text in done for each in alone])
        # A passage that cannot be asked about is not quoted. The verdict stands without it.
        chances = iter(0 if isinstance(a, Unscored) else answers.yes(a) for a in given)
        surest = {text: max((next(chances), part) for part in parts) for text in done}
        least = dict.fromkeys(done, 0.5) | dict(enough or {})
        quotes = {text: part for text, (chance, part) in surest.items() if chance > least[text]}
    return [
        result.replace(evidence=quotes[c.ask])
        if result.broken and c.ask and c.ask in quotes
        else result
        for c, result in zip(criteria, results, strict=True)
    ]
