"""What a gate reports."""

from typing import Literal

from pydantic import Field

from judgekit.results.baseline import BaselineComparison
from judgekit.results.findings import Finding
from judgekit.results.totals import CriterionTotals
from judgekit.statistics.intervals import Estimate
from judgekit.values import Value


class GateCheck(Value):
    name: Literal["complete", "pass_rate", "critical", "calibration", "missing_rows", "regression"]
    passed: bool
    message: str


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
    criteria: tuple[CriterionTotals, ...] = ()
    """Each rule in this run, the most often broken first. `baseline.rules` compares them."""
    baseline: BaselineComparison | None = None
    false_block: FalseBlock | None = None
    notes: tuple[str, ...] = ()
    failures: tuple[Finding, ...] = ()
    """Every row that did not pass: critical, then failed, then unscored."""
    findings: tuple[Finding, ...] = Field(default=(), exclude=True, repr=False)
    """Every row in the file's order, for JUnit. Left out of the JSON."""
