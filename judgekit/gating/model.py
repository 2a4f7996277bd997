"""What a gate reports."""

from typing import Literal

from pydantic import Field

from judgekit.results.findings import Finding
from judgekit.statistics.intervals import Estimate
from judgekit.values import Value


class GateCheck(Value):
    name: Literal["complete", "pass_rate", "critical", "calibration", "missing_rows", "regression"]
    passed: bool
    message: str


class Change(Value):
    """One measure, over the rows that have it in both runs."""

    name: str
    """`pass_rate`, `scored_rate`, `mean_score`, `failing_turns`, or a dimension's name."""
    is_rate: bool
    higher_is_better: bool
    rows: int
    before: float
    after: float
    low: float | None
    high: float | None
    """The 95% interval of `after - before`. None with a single prompt or conversation."""
    p_value: float
    """One-sided, for a change for the worse, and adjusted for the tests made beside it."""
    regressed: bool
    detectable: float | None
    """The smallest change for the worse that this suite finds 80% of the time, if any."""


class RowChange(Value):
    id: str
    passed_before: bool | None
    passed_after: bool | None
    """None when the row is unscored, or its rubric has no pass rule."""
    score_before: float | None
    score_after: float | None
    newly_failing_turns: tuple[int, ...] = ()


class BaselineComparison(Value):
    paired: int
    missing: tuple[str, ...]
    """Ids that only the baseline has."""
    added: int
    alpha: float
    measures: tuple[Change, ...]
    """These decide the gate."""
    dimensions: tuple[Change, ...]
    """Worst first. They explain a regression, and do not decide one."""
    worse: tuple[RowChange, ...]
    """Rows that stopped passing, then have newly failing turns, then lost a tenth of the scale."""
    newly_passing: int
    mismatches: tuple[str, ...] = ()
    """How the two runs were judged differently, where that was allowed."""


class FalseBlock(Value):
    """How often the judge's own errors would block a run of this size with no real failure."""

    probability: float
    low: float
    high: float
    false_fail_rate: Estimate
    """How often the judge failed a good row of the golden set."""


class GateReport(Value):
    format_version: Literal[1] = 1
    passed: bool
    checks: tuple[GateCheck, ...]
    rubric: str | None
    judge: str | None
    rows: int
    """Responses or conversations. A conversation's turns are not counted again."""
    passing: int
    failing: int
    unscored: dict[str, int]
    """Rows by reason."""
    critical: int
    pass_rate: Estimate | None
    """Of all rows, unscored ones included. None without rows or a pass rule."""
    mean_score: Estimate | None
    baseline: BaselineComparison | None = None
    false_block: FalseBlock | None = None
    notes: tuple[str, ...] = ()
    failures: tuple[Finding, ...] = ()
    """Every row that did not pass: critical, then failed, then unscored."""
    findings: tuple[Finding, ...] = Field(default=(), exclude=True, repr=False)
    """Every row in the file's order, for JUnit. Left out of the JSON."""
