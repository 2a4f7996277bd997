"""The figures of any set of rows: a run, a period, or the rows with one value of a field."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Literal

from judgekit.results.model import UNFINISHED
from judgekit.results.row import Grade, Outcome
from judgekit.results.series import Series
from judgekit.statistics.intervals import Estimate
from judgekit.values import Value


class CriterionTotals(Value):
    """One rule or checklist item over a run. Its counts are of replies, so every turn is one."""

    id: str
    text: str
    status: Literal["broken", "untested", "kept"]
    """`untested` if there is no reply that it is known to have applied to."""
    applied: int
    broken: int
    unscored: int
    break_rate: Estimate | None
    """Of the replies that it applied to."""

    def describe(self) -> str:
        replies = "the one reply" if self.applied == 1 else f"the {self.applied:,} replies"
        words = {
            "broken": f"broken in {f'{self.broken:,} of ' * (self.applied > 1)}{replies}",
            "kept": f"kept in {replies}",
        }.get(self.status)
        unscored = f", and unscored in {self.unscored:,}" if self.unscored else ""
        return (f"{words} that it applied to" if words else "untested") + unscored


class Part:
    """Failures and scores of one part of the rows, such as a dimension or a turn."""

    def __init__(self) -> None:
        self.failures, self.scores = Series(), Series()

    def add(self, passed: bool | None, score: float | None, group: str) -> None:
        if passed is not None:
            self.failures.add(not passed, group)
        if score is not None:
            self.scores.add(score, group)


class Totals:
    def __init__(self, grades: Iterable[Grade] = ()) -> None:
        self.outcomes, self.reasons = Counter[Outcome](), Counter[str]()
        self.passing = self.failing = 0
        self.dimensions = defaultdict[str, Part](Part)
        """A conversation has the mean of its turns, and fails one if any turn does."""
        # By text too, since rows that bring their own criteria may use one id for different ones.
        self._breaks = defaultdict[tuple[str, str], Series](Series)
        self._unscored_checks = Counter[tuple[str, str]]()
        self._passes, self._scores = Series(), Series()
        self._scales: set[tuple[float, float] | None] = set()
        for grade in grades:
            self.add(grade)

    def add(self, grade: Grade) -> None:
        self.outcomes[grade.outcome] += 1
        if grade.reason:
            self.reasons[grade.reason] += 1
        self.passing += grade.passed is True
        self.failing += grade.passed is False
        self._passes.add(grade.passed is True, grade.group)
        if grade.score is not None:
            self._scores.add(grade.score, grade.group)
            self._scales.add(grade.scale)
        for name, (score, passed) in grade.dimensions.items():
            self.dimensions[name].add(passed, score, grade.group)
        for (id, text, _), state in grade.checks:
            breaks = self._breaks[id, text]
            if state == "unscored":
                self._unscored_checks[id, text] += 1
            elif state != "not_applicable":
                breaks.add(state == "broken", grade.group)

    @property
    def rows(self) -> int:
        return self.outcomes.total()

    @property
    def unscored(self) -> int:
        return self.reasons.total()

    @property
    def unfinished(self) -> int:
        return sum(self.reasons[reason] for reason in UNFINISHED)

    @property
    def has_pass_rule(self) -> bool:
        return bool(self.passing or self.failing)

    def pass_rate(self) -> Estimate | None:
        """Of all rows, so an unscored one counts as not passing. None with no verdict."""
        return self._passes.rate() if self.has_pass_rule else None

    def mean(self) -> Estimate | None:
        """Of the scored rows. Scores on different scales have none."""
        return self._scores.mean(*self._scales) if len(self._scales) == 1 else None

    def criteria(self) -> list[CriterionTotals]:
        """The most often broken first, then those that are untested, then those that were kept."""
        found = (
            CriterionTotals(
                id=id,
                text=text,
                status="broken" if breaks.total() else "kept" if breaks else "untested",
                applied=len(breaks),
                broken=round(breaks.total()),
                unscored=self._unscored_checks[id, text],
                break_rate=breaks.rate(),
            )
            for (id, text), breaks in self._breaks.items()
        )
        return sorted(found, key=lambda one: (-one.broken, one.applied))
