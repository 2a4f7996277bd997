"""The gate's decision."""

import math
from collections import Counter
from collections.abc import Iterator

from judgekit.calibration.apply import UNFIT, apply_to_results
from judgekit.calibration.model import Calibration, load_calibration
from judgekit.errors import InputError, for_caller
from judgekit.files import PathLike
from judgekit.gating.baseline import compare_runs
from judgekit.gating.false_block import false_block
from judgekit.gating.model import BaselineComparison, GateCheck, GateReport
from judgekit.gating.reading import GatedRun, read_run
from judgekit.gating.words import describe_change, listed, percent
from judgekit.results.census import Census
from judgekit.results.files import ResultSource, iter_results
from judgekit.statistics.intervals import Estimate, mean_interval, rate_interval

_SEVERITY = {"critical": 0, "failed": 1, "unscored": 2}
_UNFIT_ADVICE = "Use a better judge, or pass --allow-unfit."


def gate(
    results: ResultSource,
    *,
    min_pass_rate: float | None = None,
    baseline: ResultSource | None = None,
    calibration: PathLike | Calibration | None = None,
    max_critical: int = 0,
    alpha: float = 0.05,
    allow_mismatch: bool = False,
    allow_unfit: bool = False,
) -> GateReport:
    """Pass or fail a run. Give `min_pass_rate`, `baseline` or both.

    An empty or unfinished run never passes, and unscored rows count as not passing. `alpha` is how
    often an unchanged assistant may be said to have regressed. `allow_mismatch` pools and compares
    rows that were judged in different ways. A `calibration` is applied to both runs. One that found
    its judge unfit fails the gate, unless `allow_unfit`.
    """
    _check_options(min_pass_rate, baseline, max_critical, alpha)
    fitted = None if calibration is None else load_calibration(calibration)
    run = _read(results, fitted)
    if run.setups.mixed and not allow_mismatch:
        raise InputError(
            f"{run.setups.mixed} Gate one run at a time, or pass --allow-mismatch to pool them."
        )
    comparison = None
    if baseline is not None:
        old = _read(baseline, fitted)
        comparison = compare_runs(old, run, alpha=alpha, allow_mismatch=allow_mismatch)
    report = _summarise(run)
    checks = (
        *_own_checks(run, report, min_pass_rate, max_critical),
        *_calibration_checks(run, fitted, allow_unfit),
        *(_baseline_checks(comparison) if comparison else ()),
    )
    return report.replace(
        passed=all(check.passed for check in checks),
        checks=checks,
        baseline=comparison,
        false_block=false_block(run, fitted, min_pass_rate or 0, max_critical) if fitted else None,
        notes=tuple(_notes(run, comparison, fitted)),
    )


def _read(source: ResultSource, calibration: Calibration | None) -> GatedRun:
    results = iter_results(source, census := Census())
    return read_run(apply_to_results(calibration, results) if calibration else results, census)


def _check_options(
    min_pass_rate: float | None, baseline: ResultSource | None, max_critical: int, alpha: float
) -> None:
    if min_pass_rate is None and baseline is None:
        raise InputError("A gate needs --min-pass-rate, --baseline or both.")
    if min_pass_rate is not None and not 0 <= min_pass_rate <= 1:
        raise InputError(f"--min-pass-rate is a share from 0 to 1, like 0.95, not {min_pass_rate}.")
    if not 0 < alpha < 0.5:
        raise InputError(f"--alpha lies between 0 and 0.5, like 0.05, not at {alpha}.")
    if max_critical < 0:
        raise InputError(f"--max-critical is 0 or more, not {max_critical}.")


def _summarise(run: GatedRun) -> GateReport:
    rows, first = run.rows, run.first
    findings = tuple(row.finding for row in rows)
    failures = (finding for finding in findings if finding.outcome in _SEVERITY)
    pass_rate: Estimate | None = None
    if run.has_pass_rule:
        pass_rate = rate_interval([bool(row.passed) for row in rows], [row.group for row in rows])
    return GateReport(
        passed=False,
        checks=(),
        rubric=f"{first.rubric.name}@{first.rubric.version}" if first else None,
        judge=first.judge.name if first else None,
        rows=len(rows),
        passing=sum(row.passed is True for row in rows),
        failing=sum(row.passed is False for row in rows),
        unscored=Counter(row.reason for row in rows if row.reason),
        critical=sum(finding.outcome == "critical" for finding in findings),
        pass_rate=pass_rate,
        mean_score=_mean_score(run),
        failures=tuple(sorted(failures, key=lambda finding: _SEVERITY[finding.outcome])),
        findings=findings,
    )


def _mean_score(run: GatedRun) -> Estimate | None:
    scored = [(row.score, row.group) for row in run.rows if row.score is not None]
    if not scored or run.first is None or len(run.scales) > 1:
        return None
    scores, groups = zip(*scored, strict=True)
    mean = mean_interval(scores, groups, bounds=run.first.rubric.scale)
    return mean if math.isfinite(mean.low) else None


def _own_checks(
    run: GatedRun, report: GateReport, min_pass_rate: float | None, max_critical: int
) -> Iterator[GateCheck]:
    problem = run.incomplete
    yield GateCheck(name="complete", passed=not problem, message=problem or "The run is complete.")
    if min_pass_rate is not None and report.rows:
        if not run.has_pass_rule and not problem:
            raise InputError(
                f"The rubric {report.rubric} has no pass rule, so there is no pass rate. Gate its "
                "mean score with --baseline alone, or set a threshold with --calibration."
            )
        rate = report.passing / report.rows
        passed = rate >= min_pass_rate
        yield GateCheck(
            name="pass_rate",
            passed=passed,
            message=f"{report.passing:,} of {report.rows:,} rows passed "
            f"({percent(rate, apart_from=min_pass_rate)}), "
            f"{'meeting' if passed else 'below'} the minimum of {min_pass_rate * 100:g}%.",
        )
    ids = [finding.id for finding in report.failures if finding.outcome == "critical"]
    allowed = f" ({max_critical} allowed)" if max_critical else ""
    yield GateCheck(
        name="critical",
        passed=len(ids) <= max_critical,
        message=f"Critical failures{allowed}: {listed(ids)}." if ids else "No critical failures.",
    )


def _calibration_checks(
    run: GatedRun, calibration: Calibration | None, allow_unfit: bool
) -> Iterator[GateCheck]:
    unfit = UNFIT.code in run.calibration_warnings
    if calibration.finding.status == "unfit" if calibration else unfit:
        advice = "That was allowed." if allow_unfit else for_caller(_UNFIT_ADVICE)
        yield GateCheck(name="calibration", passed=allow_unfit, message=f"{UNFIT.message} {advice}")


def _baseline_checks(comparison: BaselineComparison) -> Iterator[GateCheck]:
    missing = comparison.missing
    yield GateCheck(
        name="missing_rows",
        passed=not missing,
        message=f"Rows of the baseline are missing: {listed(missing)}."
        if missing
        else f"All {comparison.paired:,} rows of the baseline are here.",
    )
    if comparison.paired:
        drops = [describe_change(change) for change in comparison.measures if change.regressed]
        message = " ".join(drops) or "No significant drop from the baseline."
        yield GateCheck(name="regression", passed=not drops, message=message)


def _notes(
    run: GatedRun, comparison: BaselineComparison | None, calibration: Calibration | None
) -> Iterator[str]:
    if calibration and calibration.finding.status != "fit":
        yield f"The calibration did not find this judge fit. {calibration.finding.message}"
    yield from (text for code, text in run.calibration_warnings.items() if code != UNFIT.code)
    if repeats := run.repeats + run.census.repeats:
        yield f"Rows that appear more than once were counted once: {repeats:,}."
    if run.setups.mixed:
        yield run.setups.mixed
    if not run.has_pass_rule and not run.incomplete:
        yield "This rubric has no pass rule, so there is no pass rate."
    if comparison is None:
        return
    for mismatch in comparison.mismatches:
        yield f"Compared although {mismatch}."
    if comparison.added:
        yield f"Rows that the baseline lacks, and that were not compared: {comparison.added:,}."
    if comparison.measures and comparison.measures[0].detectable is None:
        yield "Too few rows pass in the baseline to detect a drop reliably. Add rows to the suite."
