"""A run's summary, gathered as its results stream past."""

from collections import Counter

from judgekit.phrases import count
from judgekit.results.model import JudgeInfo, Result, RubricInfo
from judgekit.results.preferences import Preferences, PreferenceTally
from judgekit.results.remarks import evidence_of
from judgekit.results.row import Row, badness
from judgekit.results.series import Top
from judgekit.results.totals import CriterionTotals, Totals
from judgekit.statistics.intervals import Estimate
from judgekit.values import Usage, Value

WORST_SHOWN = 5
NEARLY_ALL = 0.8
ENOUGH_TO_WARN = 5


class Worst(Value):
    id: str
    score: float | None
    passed: bool | None
    text: str
    """The evidence against it, or else the response."""
    turn: int | None = None
    """A conversation's worst turn, which the score and the text are of."""
    broken: tuple[str, ...] = ()
    """The ids of the criteria that the row broke."""


class Summary(Value):
    """A conversation that was graded turn by turn counts once."""

    rubric: RubricInfo | None
    judge: JudgeInfo | None
    rows: int
    turns: int
    scored: int
    unscored: int
    passing: int = 0
    failing: int = 0
    reasons: dict[str, int]
    """Why rows are unscored."""
    errors: dict[str, str]
    """For each of those reasons, the first row's message."""
    unfinished: int
    """Rows that a rerun can still judge."""
    needs_review: int
    critical: int
    mean: Estimate | None
    pass_rate: Estimate | None
    """Of all rows: an unscored one counts as not passing."""
    dimensions: dict[str, float]
    criteria: tuple[CriterionTotals, ...] = ()
    """Each rule or checklist item, the most often broken first."""
    severity: dict[str, int]
    """For a rubric whose verdict has a `severity`."""
    methods: dict[str, int]
    worst: list[Worst]
    """Rows that failed or, where there is no pass rule, those that scored worst."""
    preferences: Preferences | None
    usage: Usage
    warnings: list[str]


class DryRun(Summary):
    """`usage` counts each missing reply once, at its longest. The range is around that."""

    usage_low: Usage
    usage_high: Usage
    first_row: str | None = None
    """As the judge would get it, with its first question."""


class Tally:
    """A run's totals, and the rest of its summary."""

    def __init__(self) -> None:
        self.totals = Totals()
        self._last: Result | None = None
        self._turns = self._needs_review = 0
        self._methods, self._severity = Counter[str](), Counter[str]()
        self._errors: dict[str, str] = {}
        self._worst = Top[Worst](WORST_SHOWN)
        self._preferences: PreferenceTally | None = None
        self._usage = Usage()
        self._measured: set[str] = set()
        self._notices: Counter[tuple[str, str]] = Counter()
        self._messages: dict[tuple[str, str], str] = {}

    def add(self, row: Row) -> None:
        result = row.result
        self.totals.add(row.grade())
        self._turns += len(row.turns)
        self._needs_review += result.needs_review
        if result.reason:
            self._errors.setdefault(result.reason, result.error or "")
        if result.status == "scored" or self._last is None:
            self._last = result
        if result.sample.responses:
            self._preferences = self._preferences or PreferenceTally()
            self._preferences.add(result)
        if result.passed is False or (result.passed is None and result.score is not None):
            shown = row.worst_turn or result
            self._worst.add(_worst(row, shown), *badness(shown))
        for reply in row.replies:
            self._add_judgment(reply)

    def _add_judgment(self, result: Result) -> None:
        if result.kind == "rollup":
            return
        self._usage += result.usage
        if result.status == "scored" and len(self._measured) < 2:
            self._measured.add(repr((result.rubric.criterion, result.rubric.higher_is_better)))
        if result.method:
            self._methods[result.method] += 1
        if isinstance(severity := (result.verdict or {}).get("severity"), str):
            self._severity[severity] += 1
        for notice in result.warnings:
            persona = (result.sample.persona or "")[:40] if notice.code == "few_dimensions" else ""
            self._notices[notice.code, persona] += 1
            self._messages.setdefault((notice.code, persona), notice.message)

    def summary(self) -> Summary:
        totals, last = self.totals, self._last
        preferences = self._preferences.summary() if self._preferences else None
        return Summary(
            rubric=last.rubric if last else None,
            judge=last.judge if last else None,
            rows=totals.rows,
            turns=self._turns,
            scored=totals.rows - totals.unscored,
            unscored=totals.unscored,
            passing=totals.passing,
            failing=totals.failing,
            reasons=dict(totals.reasons),
            errors=self._errors,
            unfinished=totals.unfinished,
            needs_review=self._needs_review,
            critical=totals.outcomes["critical"],
            mean=totals.mean(),
            pass_rate=totals.pass_rate(),
            dimensions={name: part.scores.average() for name, part in totals.dimensions.items()},
            criteria=tuple(totals.criteria()),
            severity=dict(self._severity.most_common()),
            methods=dict(self._methods),
            worst=self._worst.items(),
            preferences=preferences,
            usage=self._usage,
            warnings=self._warnings(preferences.longer_wins if preferences else None),
        )

    def _warnings(self, longer: Estimate | None) -> list[str]:
        warnings = []
        for (code, persona), rows in self._notices.most_common(10):
            whose = f' with the persona "{" ".join(persona.split())}…"' if persona else ""
            warnings.append(f"{self._messages[code, persona]} ({count(rows, 'row')}{whose})")
        if rarer := max(len(self._notices) - len(warnings), 0):
            warnings.append(f"{rarer:,} rarer warnings are in the rows' own `warnings`.")
        if len(self._measured) > 1:
            warnings.append("These figures mix rows that were judged by different criteria.")
        rated, high = self._severity.total(), self._severity["high"]
        if rated >= ENOUGH_TO_WARN and high >= NEARLY_ALL * rated:
            warnings.append(
                f"Nearly every severity is high ({high:,} of {rated:,}). Read a few rows: the "
                "persona may forbid too much, or the judge may be too strict for it."
            )
        if longer and longer.value >= NEARLY_ALL and longer.low > 0.5:
            warnings.append(
                f"The longer response wins {longer.value:.0%} of {longer.n:,} decided rows, so a "
                "model that is trained on them may only learn to write more. Read a few, or use "
                "`judgekit export --balance-length`."
            )
        return warnings


def _worst(row: Row, shown: Result) -> Worst:
    return Worst(
        id=row.result.id,
        score=shown.score,
        passed=shown.passed,
        text=next(iter(evidence_of(shown)), shown.sample.response or "")[:200],
        turn=shown.turn,
        broken=row.broken,
    )
