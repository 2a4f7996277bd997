"""An assertion for pytest and unittest, whose failure shows the judge's evidence."""

from judgekit.calibration.model import Calibration
from judgekit.errors import CONTROL
from judgekit.files import PathLike
from judgekit.gating.api import gate
from judgekit.gating.model import GateReport
from judgekit.results.files import ResultSource
from judgekit.results.model import Result

__all__ = ["assert_passes"]

_SHOWN = 10


def assert_passes(
    results: Result | ResultSource,
    *,
    min_pass_rate: float | None = None,
    baseline: ResultSource | None = None,
    calibration: PathLike | Calibration | None = None,
    max_critical: int = 0,
    allow_mismatch: bool = False,
    allow_unfit: bool = False,
) -> GateReport:
    """Raise `AssertionError` unless a result, several, or a results file would pass the gate.

    Every row must pass, unless `min_pass_rate` or `baseline` is given. An unscored row is never a
    pass, and neither is an empty run.
    """
    __tracebackhide__ = True
    if isinstance(results, Result):
        # A turn that is asserted alone stands for itself, and waits for no roll-up.
        results = [results.replace(turn=None, run_rows=None)]
    report = gate(
        results,
        min_pass_rate=1 if min_pass_rate is None and baseline is None else min_pass_rate,
        baseline=baseline,
        calibration=calibration,
        max_critical=max_critical,
        allow_mismatch=allow_mismatch,
        allow_unfit=allow_unfit,
    )
    if not report.passed:
        raise AssertionError(CONTROL.sub("\N{REPLACEMENT CHARACTER}", _explain(report)))
    return report


def _explain(report: GateReport) -> str:
    parts = [" ".join(check.message for check in report.checks if not check.passed)]
    parts += (finding.describe() for finding in report.failures[:_SHOWN])
    if len(report.failures) > _SHOWN:
        parts.append(f"And {len(report.failures) - _SHOWN:,} more rows.")
    return "\n\n".join(parts)
