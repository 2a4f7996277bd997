"""A row: what every figure counts once, whole or cut down to its grade."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from judgekit.results.model import CriterionResult, Reason, Result
from judgekit.samples.model import Sample

Outcome = Literal["critical", "failed", "unscored", "passed", "scored", "A", "B", "TIE", "ranked"]
"""`scored` is for a rubric with no pass rule, and those after it are for comparisons."""

State = Literal["kept", "broken", "not_applicable", "unscored"]

FAILING: tuple[Outcome, ...] = ("failed", "critical")
NOT_PASSING: tuple[Outcome, ...] = ("critical", "failed", "unscored")
"""The gravest first."""


class Standing(NamedTuple):
    outcome: Outcome
    score: float | None


class Rule(NamedTuple):
    id: str
    text: str
    test: str
    """The same for rules that are tested in the same way."""


class Check(NamedTuple):
    """One criterion, set against one reply."""

    rule: Rule
    state: State


@dataclass(frozen=True, slots=True)
class Grade:
    """A row without its texts, so that a whole run of them fits in memory."""

    id: str
    group: str
    outcome: Outcome
    reason: Reason | None
    passed: bool | None
    score: float | None
    scale: tuple[float, float] | None
    dimensions: dict[str, tuple[float, bool]]
    """Each one's score, and whether it passed."""
    checks: tuple[Check, ...]
    """Those of every reply, so a conversation has each criterion once for each turn."""
    turns: dict[int, Standing]
    failing_share: float | None
    """Of a conversation's turns."""


@dataclass(frozen=True, slots=True)
class Row:
    """A response, a comparison, or a conversation's roll-up with its turns."""

    result: Result
    turns: Sequence[Result] = ()
    cut_short: bool = False
    """The roll-up never came, and `result` is an unscored one in its place."""

    @classmethod
    def of(cls, results: Sequence[Result]) -> "Row":
        """From one result, or from a conversation's turns and any roll-up after them."""
        last = results[-1]
        if not last.is_turn:
            return cls(last, tuple(results[:-1]))
        missing = not_run(conversation_id(last.id), last, "The conversation's roll-up is missing.")
        sample = last.sample.replace(id=missing.id)
        missing = missing.replace(kind="rollup", group_id=last.group_id, sample=sample)
        return cls(missing, tuple(results), cut_short=True)

    @property
    def results(self) -> list[Result]:
        """As they are stored: the turns, and then the whole."""
        return [*self.turns] if self.cut_short else [*self.turns, self.result]

    @property
    def replies(self) -> Sequence[Result]:
        """The results that a judge gave."""
        return self.turns or (self.result,)

    @property
    def worst_turn(self) -> Result | None:
        """Of those that did not pass. An unscored one explains only an unscored conversation."""
        turns = (t for t in self.turns if self.result.reason or outcome_of(t) != "unscored")
        return max((turn for turn in turns if not turn.passed), key=badness, default=None)

    @property
    def broken(self) -> tuple[str, ...]:
        """The ids of the criteria that any of its replies broke."""
        return tuple(dict.fromkeys(c.id for r in self.replies for c in r.criteria if c.broken))

    def grade(self) -> Grade:
        result, scored = self.result, self.result.status == "scored"
        return Grade(
            id=result.id,
            group=result.group_id,
            outcome=outcome_of(result),
            reason=result.reason,
            passed=result.passed if scored else None,
            score=result.score if scored else None,
            scale=result.rubric.scale,
            dimensions={n: (d.score, d.passed) for n, d in result.dimensions.items() if scored},
            checks=tuple(_check(one) for reply in self.replies for one in reply.criteria),
            turns={turn.turn or 0: Standing(outcome_of(turn), turn.score) for turn in self.turns},
            failing_share=rolled_up(result).get("failing_share") if scored else None,
        )


def not_run(id: str, like: Result, why: str) -> Result:
    """Stands for a row that has no result, in the run that `like` is from."""
    return Result(
        id=id,
        evaluation_id="",
        timestamp=like.timestamp,
        group_id=id,
        rubric=like.rubric,
        judge=like.judge,
        status="unscored",
        reason="not_run",
        error=why,
        sample=Sample(id=id, responses=like.sample.responses and ()),
    )


def met_rubric(result: Result) -> bool:
    """False for a row that could not be read, and for one of `not_run`'s."""
    return result.reason != "bad_row" and bool(result.reason != "not_run" or result.evaluation_id)


def rolled_up(result: Result) -> dict[str, Any]:
    """A conversation's counts, such as `turns` and `failing_turns`. Empty for any other result."""
    return (result.verdict or {}) if result.kind == "rollup" else {}


def failed_turns(result: Result) -> str | None:
    counts = rolled_up(result)
    failing = counts.get("failing_turns")
    return f"{failing} of {counts.get('turns')} turns failed" if failing else None


def conversation_id(turn_id: str) -> str:
    return turn_id.rpartition("#")[0]


def outcome_of(result: Result) -> Outcome:
    if result.critical:
        return "critical"
    if result.status == "unscored":
        return "unscored"
    if len(result.sample.responses or ()) > 2:
        return "ranked"
    if result.winner:
        return result.winner
    return "scored" if result.passed is None else "passed" if result.passed else "failed"


def badness(result: Result) -> tuple[int, float]:
    """Sorts by outcome, and then by score or, for a comparison, by doubt. The worst is highest."""
    outcome = outcome_of(result)
    gravity = len(NOT_PASSING) - NOT_PASSING.index(outcome) if outcome in NOT_PASSING else 0
    if result.sample.responses is not None:
        return gravity, -(result.confidence or 0)
    score = result.score or 0
    return gravity, -score if result.rubric.higher_is_better else score


def _check(one: CriterionResult) -> Check:
    state = "broken" if one.broken else "kept" if one.applied else one.verdict
    return _shared_check(one.id, one.text, one.test or one.text, state)


@lru_cache(maxsize=4096)
def _shared_check(id: str, text: str, test: str, state: State) -> Check:
    """A rule has only four, so that grades hold its text once between them."""
    return Check(Rule(id, text, test), state)
