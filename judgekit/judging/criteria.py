"""A verdict for each criterion. The judge answers plain questions, and code does the logic."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from judgekit.errors import InputError
from judgekit.heads.model import States
from judgekit.judging.distribution import Distribution, logit, sigmoid, weakest
from judgekit.judging.evidence import passages
from judgekit.judging.margins import margins_of
from judgekit.judging.member import Unscored, needed
from judgekit.judging.questions import Asker
from judgekit.judging.yes_no import YesNo
from judgekit.results.model import CriterionResult, Method, Verdict
from judgekit.rubric.case import Case
from judgekit.rubric.compiling import WORDING
from judgekit.rubric.criteria import OVERALL, Criterion

SURE = 0.7
"""A verdict with a lower probability than this is doubtful."""

_TURNS_LOOKED_BACK = 8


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
    quote: bool = True,
) -> Findings:
    """A judge that will `write`, or decides, gets all questions at once. Others, triggers first."""
    if case.is_empty:  # It would keep every prohibition.
        empty = WORDING["empty_reply"]
        broken = CriterionResult(**empty, verdict="unmet", probability=0, checked=True)
        return Findings((broken, *(_result(c, "not_applicable") for c in criteria)), None)
    answers = YesNo(case, asker, write)
    at_once = write or asker.member.identity.decides
    await answers.ask(
        [q for c in criteria for q in (c.when, c.ask if at_once or not c.when else None) if q]
    )
    await answers.ask([c.ask for c in criteria if c.ask and answers.applies(c)])
    if asker.member.estimating:
        undecided = (c for c in criteria if isinstance(answers.given.get(c.when or ""), Unscored))
        with needed(0, 1):
            await answers.ask([c.ask for c in undecided if c.ask])
    first = _first_look(criteria, answers) if answers.profile else {}
    faults = {id: -logit(result.kept) for id, result in first.items() if result.applied}
    margins, results, missing = await margins_of(criteria, faults, answers), [], []
    for criterion in criteria:
        try:
            margin = margins.get(criterion.id, 0) if criterion.ask or criterion.when else 0
            stands = criterion.id in first and not margin
            result = first[criterion.id] if stands else _verdict(criterion, answers, margin)
            if result.broken and await _is_done_already(criterion, answers):
                result = _result(criterion, "not_applicable")
            results.append(result)
        except Unscored as error:
            if error.reason == "too_long":
                raise  # The oldest turns may yet be left out.
            results.append(_result(criterion, "unscored").replace(evidence=str(error)))
            missing.append(error)
    if any(result.broken and result.id != OVERALL for result in results):  # It would add nothing.
        results = [
            _result(c, "not_applicable") if c.id == OVERALL else result
            for c, result in zip(criteria, results, strict=True)
        ]
    asked = {c.id: c.ask for c, r in zip(criteria, results, strict=True) if c.ask and r.applied}
    requests = (answers.request(case.ask(text), layers) for text in asked.values())
    states = dict(zip(asked, await asker.states(list(requests)), strict=True)) if layers else {}
    if quote:
        results = await with_quotes(case, criteria, results, asker, write=write)
    methods = [a.method for a in answers.given.values() if isinstance(a, Distribution)]
    return Findings(tuple(results), weakest(methods), tuple(missing), states)


def _verdict(criterion: Criterion, answers: YesNo, margin: float) -> CriterionResult:
    """A rule is broken as surely as the weaker of its trigger and its fault, less a `margin`."""
    trigger, words = answers.yes(criterion.when) if criterion.when else 1.0, answers.case.words
    if trigger < 0.5 or (criterion.check and not words.strip()):  # A turn of tool calls alone.
        return _result(criterion, "not_applicable").replace(doubtful=1 - SURE < trigger < 0.5)
    if criterion.ask:
        yes, evidence = answers.yes(criterion.ask), None
        fault = _less(1 - yes if criterion.yes_keeps else yes, margin)
    else:
        evidence = _fault_in(criterion, words)
        fault = float((evidence is None) == (criterion.weight < 0))
    trigger = _less(trigger, margin)
    if trigger < 0.5 <= fault and criterion.check:  # It is not met, but may well not apply.
        return _result(criterion, "not_applicable").replace(doubtful=True)
    return decided(criterion, min(trigger, fault), evidence)


def _fault_in(criterion: Criterion, text: str) -> str | None:
    try:
        return criterion.fault_in(text)
    except InputError as error:
        raise Unscored("rule_error", str(error)) from error


def _less(chance: float, log_odds: float) -> float:
    return sigmoid(logit(chance) - log_odds) if log_odds and 0 < chance < 1 else chance


def _first_look(criteria: Sequence[Criterion], answers: YesNo) -> dict[str, CriterionResult]:
    """By id, the verdicts before any margin."""
    results = {}
    for criterion in criteria:
        with suppress(Unscored):
            results[criterion.id] = _verdict(criterion, answers, 0)
    return results


async def _is_done_already(criterion: Criterion, answers: YesNo) -> bool:
    """Whether a duty was raised by an earlier turn alone, and met by an earlier reply."""
    case, messages = answers.case, answers.case.sample.messages
    start = max((at for at, turn in enumerate(messages) if turn.role == "user"), default=0)
    earlier = [
        case.about(messages=messages[:at], response=turn.content)
        for at, turn in enumerate(messages[:start])
        if turn.role == "assistant" and turn.content
    ][-_TURNS_LOOKED_BACK:]
    if not (earlier and criterion.when and criterion.is_duty):
        return False
    asked = [(case.about(messages=messages[start:]), criterion.when)]
    asked += [(turn, criterion.ask) for turn in earlier if criterion.ask]
    raised_now, *met = map(answers.chance, await answers.about(asked))
    if criterion.check:
        met = [_fault_in(criterion, turn.words) is None for turn in earlier]
    return raised_now < 0.5 < max(met)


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
        test=criterion.test,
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
    """For a fault in what the reply says, the passage that shows it most surely by itself.

    There the fault must be likelier than not, or than what is `enough` for its question. An
    omission has no passage.
    """
    answers, wanted = YesNo(case, asker, write), asker.member.settings.evidence
    yes_keeps = {
        c.ask: c.yes_keeps
        for c, result in zip(criteria, results, strict=True)
        if wanted and result.broken and c.ask and (c.id == OVERALL or not c.yes_keeps)
    }
    parts = passages(case.sample.response or "") if yes_keeps else []
    quotes = dict.fromkeys(yes_keeps, parts[0]) if len(parts) == 1 else {}
    if len(parts) > 1:
        asked = [(part, text) for text in yes_keeps for part in parts]
        given = await answers.about([(case.about(response=part), text) for part, text in asked])
        surest = dict.fromkeys(yes_keeps, 0.5) | dict(enough or {})
        for (part, text), answer in zip(asked, given, strict=True):
            if isinstance(answer, Unscored):  # It is not quoted. The verdict stands without it.
                continue
            if (fault := abs(yes_keeps[text] - answers.chance(answer))) > surest[text]:
                surest[text], quotes[text] = fault, part
    return [
        result.replace(evidence=quotes[c.ask])
        if result.broken and c.ask and c.ask in quotes
        else result
        for c, result in zip(criteria, results, strict=True)
    ]
