"""Which rows got worse or better since a baseline, and at which turns."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal

from judgekit.results.files import ResultSource
from judgekit.results.model import Result
from judgekit.web.views.opinion import FAILING, Outcome, outcome_of
from judgekit.web.views.row import View, view_of
from judgekit.web.views.units import Unit, iter_units

_RANKS = {"failed": 1, "unscored": 1, "critical": 2}
_NOTABLE = 0.1


@dataclass(frozen=True, slots=True)
class Grade:
    outcome: Outcome
    score: float | None


@dataclass(frozen=True, slots=True)
class RowDiff:
    direction: Literal["worse", "better", "same"]
    before: Grade
    failed_before: tuple[int, ...]
    """The turns that failed in the baseline."""
    worse_turns: tuple[int, ...]
    better_turns: tuple[int, ...]


class Baseline:
    """An earlier run. Only its grades are held, and it is read again for the text of a few rows.

    `known_worse` are the ids that a gate lists, so that the two never differ on those.
    """

    def __init__(self, source: ResultSource, known_worse: Iterable[str] = ()) -> None:
        self._source, self._known_worse = source, set(known_worse)
        self._grades = {unit.result.id: _grades(unit) for unit in iter_units(source)}
        scores = [g.score for g, _ in self._grades.values() if g.score is not None]
        self._span = max(scores, default=0) - min(scores, default=0)

    def diff(self, unit: Unit) -> RowDiff | None:
        """None for a row that the baseline lacks. One new failure outweighs any gain."""
        result = unit.result
        if result.id not in self._grades:
            return None
        (before, old_turns), (now, turns) = self._grades[result.id], _grades(unit)
        # A turn that the baseline's conversation did not reach had no fault.
        olds = {n: old_turns.get(n, Grade("passed", None)) for n in turns} if old_turns else {}
        moves = {n: self._turn_move(old, turns[n], result) for n, old in olds.items()}
        worse_turns = tuple(n for n, move in moves.items() if move < 0)
        better_turns = tuple(n for n, move in moves.items() if move > 0)
        move = _verdict_move(before, now) or self._score_move(before, now, result)
        worse = move < 0 or worse_turns or result.id in self._known_worse
        return RowDiff(
            direction="worse" if worse else "better" if move > 0 or better_turns else "same",
            before=before,
            failed_before=tuple(n for n, g in old_turns.items() if g.outcome in FAILING),
            worse_turns=worse_turns,
            better_turns=better_turns,
        )

    def views(self, ids: Collection[str]) -> dict[str, View]:
        units = (unit for unit in iter_units(self._source if ids else ()) if unit.result.id in ids)
        return {unit.result.id: view_of(unit.result, unit.turns) for unit in units}

    def _turn_move(self, before: Grade, now: Grade, result: Result) -> int:
        """By its score only where there is no pass rule, or every long chat would have moved."""
        if now.outcome == "scored" == before.outcome:
            return self._score_move(before, now, result)
        return _verdict_move(before, now)

    def _score_move(self, before: Grade, now: Grade, result: Result) -> int:
        if before.score is None or now.score is None:
            return 0
        scale, upward = result.rubric.scale, result.rubric.higher_is_better
        gain = now.score - before.score if upward else before.score - now.score
        notable = abs(gain) >= _NOTABLE * (scale[1] - scale[0] if scale else self._span)
        return (gain > 0) - (gain < 0) if notable else 0


def _verdict_move(before: Grade, now: Grade) -> int:
    return _RANKS.get(before.outcome, 0) - _RANKS.get(now.outcome, 0)


def _grades(unit: Unit) -> tuple[Grade, dict[int, Grade]]:
    turns = {turn.turn or 0: Grade(outcome_of(turn), turn.score) for turn in unit.turns}
    return Grade(outcome_of(unit.result), unit.result.score), turns
