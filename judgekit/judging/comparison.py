"""Compares a row's responses under one rubric or several."""

import asyncio
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, product
from typing import Any

from judgekit.heads.model import Inputs
from judgekit.heads.numbers import of_result
from judgekit.judging.distribution import sigmoid
from judgekit.judging.member import Example, Judged, Notes, Unscored, each, every
from judgekit.judging.pairwise import (
    Preference,
    behind_precondition,
    from_scores,
    head_to_head,
    pooled,
)
from judgekit.judging.panel import Panel, unscored
from judgekit.judging.pointwise import score, score_alone
from judgekit.judging.tournament import rank
from judgekit.results.model import Result, RubricInfo, Vote
from judgekit.rubric.case import Case
from judgekit.values import digest


def blank_comparison(cases: Sequence[Case], panel: Panel) -> Result:
    blanks = [panel.blank(case) for case in cases]
    if len(blanks) == 1:
        return blanks[0]
    infos = [blank.rubric for blank in blanks]
    rubric = RubricInfo(
        name="+".join(info.name for info in infos),
        version="+".join(info.version for info in infos),
        hash=digest(*(info.hash for info in infos)),
        uses_persona=any(info.uses_persona for info in infos),
        variables=dict(chain(*(info.variables.items() for info in infos))),
        criterion=dict(chain(*(info.criterion.items() for info in infos))),
    )
    return blanks[0].replace(rubric=rubric, evaluation_id=digest([b.evaluation_id for b in blanks]))


async def compare(cases: Sequence[Case], panel: Panel, notes: Notes) -> Judged:
    """`cases` holds the same sample under each rubric."""
    blank = blank_comparison(cases, panel)
    contest = _Contest(cases, panel, notes, blank.sample.responses or ())
    try:
        return await (
            contest.pair(blank) if len(contest.responses) == 2 else contest.ranking(blank)
        )
    except Unscored as error:
        return Judged(unscored(blank, error.reason, str(error)))


@dataclass
class _Contest:
    cases: Sequence[Case]
    panel: Panel
    notes: Notes
    responses: Sequence[str]
    _scored: dict[tuple[str, int], asyncio.Future[Judged]] = field(default_factory=dict)
    _checked: dict[tuple[str, int], asyncio.Future[float]] = field(default_factory=dict)

    async def pair(self, blank: Result) -> Judged:
        found, example = await self._prefer(0, 1), None
        if self.panel.gives_examples:
            numbers = of_result(blank.replace(p_a=found.p_a))
            example = Example(found.p_a, Inputs(numbers, found.states))
            if self.panel.head and self.responses[0] != self.responses[1] and not found.settled:
                found = replace(found, log_odds=self.panel.head(example.inputs))
        winner = found.winner(self.panel.settings.tie_margin)
        card = found.votes[0].verdict if found.votes else None  # A's, under a pointwise rubric
        verdict = dict(card or {"winner": winner, "p_a": found.p_a})
        for case in self.cases:
            verdict |= case.rubric.assembly.compared(winner, case.scope)
        result = _decided(blank, found, found.disputed).replace(
            winner=winner, p_a=found.p_a, verdict=verdict, votes=found.votes
        )
        return Judged(result.flag("tie") if winner == "TIE" else result, example)

    async def ranking(self, blank: Result) -> Judged:
        margin = self.panel.settings.tie_margin
        order, played = await rank(self.responses, self._prefer, await self._falling_short())
        best, worst = order[0], order[-1]
        ends = played[min(best, worst), max(best, worst)]
        upset = ends.winner(margin) == ("B" if best < worst else "A")
        votes = [
            p.cast(Vote(kind="pair", name=f"{i}-{j}", disputed=p.disputed), margin)
            for (i, j), p in played.items()
        ]
        result = _decided(blank, ends, ends.disputed or upset)
        result = result.replace(ranking=tuple(order), votes=tuple(votes))
        return Judged(result.flag("tie") if ends.winner(margin) == "TIE" else result)

    async def _prefer(self, i: int, j: int) -> Preference:
        if self.responses[i] == self.responses[j]:
            return Preference(0.0)
        checks = [self._check(case, index) for case in self._preconditioned for index in (i, j)]
        jobs: list[Awaitable[Any]] = [self._pooled(i, j), *checks]
        found: Preference
        found, *scores = await every(jobs)
        for case, a, b in zip(self._preconditioned, scores[::2], scores[1::2], strict=True):
            found = behind_precondition(found, case, {i: a, j: b}, self.panel.settings.tie_margin)
        return found

    async def _pooled(self, i: int, j: int) -> Preference:
        parts = await every(self._under(case, i, j) for case in self.cases)
        if len(parts) == 1:
            return parts[0]
        votes = [
            part.cast(Vote(kind="rubric", name=case.rubric.name), self.panel.settings.tie_margin)
            for case, part in zip(self.cases, parts, strict=True)
        ]
        return pooled(parts, votes)

    async def _under(self, case: Case, i: int, j: int) -> Preference:
        if case.rubric.spec.pairwise:
            pair = case.about(responses=(self.responses[i], self.responses[j]))
            return await head_to_head(pair, self.panel, self.notes)
        (a, _), (b, _) = await every([self._score(case, i), self._score(case, j)])
        votes = tuple(
            Vote(kind="response", name=str(n), score=r.score, passed=r.passed, verdict=r.verdict)
            for n, r in ((i, a), (j, b))
        )
        return replace(from_scores(a, b), votes=votes)

    def _score(self, case: Case, index: int) -> asyncio.Future[Judged]:
        """Each response is scored once, however many pairs it is in."""
        if (key := (case.rubric.hash, index)) not in self._scored:
            alone = case.about(response=self.responses[index], responses=None)
            self._scored[key] = asyncio.ensure_future(score(alone, self.panel, self.notes))
        return self._scored[key]

    @cached_property
    def _preconditioned(self) -> list[Case]:
        return [case for case in self.cases if case.rubric.spec.pairwise and case.precondition]

    async def _falling_short(self) -> set[int]:
        """A check that fails here is raised by its pairs, so that a dry run counts those too."""
        asked = list(product(self._preconditioned, range(len(self.responses))))
        scores = await each(self._check(*own) for own in asked)
        return {
            index
            for (case, index), given in zip(asked, scores, strict=True)
            if isinstance(given, float | int) and given < case.least_precondition
        }

    def _check(self, case: Case, index: int) -> asyncio.Future[float]:
        if (key := (case.rubric.hash, index)) not in self._checked:
            self._checked[key] = asyncio.ensure_future(self._precondition_score(case, index))
        return self._checked[key]

    async def _precondition_score(self, case: Case, index: int) -> float:
        assert case.precondition
        alone = case.precondition.about(response=self.responses[index], responses=None, never=None)
        if alone.is_empty and alone.rubric.spec.has_criteria:
            return alone.scale.max  # It breaks none of them, and loses head to head.
        try:
            return await score_alone(alone, self.panel, self.notes)
        except Unscored as error:
            if not error.is_unreadable:
                raise
            message = f"A response's {alone.rubric.name} check gave no verdict. {error}"
            raise Unscored(error.reason, message) from error


def _decided(blank: Result, found: Preference, disputed: bool) -> Result:
    confidence = round(sigmoid(abs(found.log_odds)), 6)
    result = blank.replace(
        status="scored", reason=None, method=found.method, mass=found.mass, confidence=confidence
    )
    return result.flag("disputed") if disputed else result
