"""The gate's decision."""

from collections.abc import Iterator
from functools import partial

from judgekit.calibration.apply import UNFIT, apply_to_row
from judgekit.calibration.model import Calibration, load_calibration
from judgekit.errors import InputError
from judgekit.files import PathLike
from judgekit.gating.false_block import false_block, length_of
from judgekit.gating.model import GateCheck, GateReport
from judgekit.gating.words import describe_comparison, describe_edits, listed, percent
from judgekit.results.baseline import Baseline, BaselineComparison
from judgekit.results.files import ResultSource
from judgekit.results.findings import Finding, finding, require_scores
from judgekit.results.row import NOT_PASSING
from judgekit.results.stored import StoredRun

_UNFIT_ADVICE = "Use a better judge, or pass --allow-unfit."


def gate(
    results: ResultSource,
    *,
    min_pass_rate: float | None = None,
    baseline: ResultSource | None = None,
    calibration: PathLike | Calibration | None = None,
    max_critical: int = 0,
    expect_rows: int | None = None,
    alpha: float = 0.05,
    allow_mismatch: bool = False,
    allow_unfit: bool = False,
) -> GateReport:
    """Pass or fail a run. Give `min_pass_rate`, `baseline` or both.

    An empty or unfinished run never passes, and unscored rows count as not passing. `alpha` is how
    often an unchanged assistant may be said to have regressed. `allow_mismatch` pools and compares
    rows that were judged in different ways. A `calibration` is applied to both runs. One that found
    its judge unfit fails the gate, unless `allow_unfit`. `expect_rows` is how many rows all the
    shards have together, without which one that is wholly missing cannot be noticed.
    """
    _check_options(min_pass_rate, baseline, max_critical, alpha)
    if expect_rows is not None and expect_rows < 1:
        raise InputError(f"--expect-rows is 1 or more, not {expect_rows}.")
    fitted = None if calibration is None else load_calibration(calibration)
    read = partial(StoredRun, calibrate=partial(apply_to_row, fitted) if fitted else None)
    run, earlier = read(results), None if baseline is None else Baseline(read(baseline))
    findings, lengths, warnings = [], [], dict[str, str]()
    for row in run:
        require_scores(row.result, "gate")
        findings.append(finding(row))
        lengths.append(length_of(row))
        notices = (notice for result in row.results for notice in result.warnings)
        warnings |= {n.code: n.message for n in notices if n.code.startswith("calibration")}
        if earlier:
            earlier.add(row)
    if run.setups.mixed and not allow_mismatch:
        raise InputError(
            f"{run.setups.mixed} Gate one run at a time, or pass --allow-mismatch to pool them."
        )
    comparison = (
        earlier.comparison(run, alpha=alpha, allow_mismatch=allow_mismatch) if earlier else None
    )
    report, warned_unfit = _figures(run, findings), warnings.pop(UNFIT.code, None) is not None
    checks = (
        _completeness_check(run, expect_rows),
        *_own_checks(run, report, min_pass_rate, max_critical),
        *_calibration_checks(fitted, warned_unfit, allow_unfit),
        *(_baseline_checks(comparison) if comparison else ()),
    )
    blocks = false_block(lengths, fitted, min_pass_rate or 0, max_critical) if fitted else None
    return report.replace(
        passed=all(check.passed for check in checks),
        checks=checks,
        baseline=comparison,
        false_block=blocks,
        notes=(*warnings.values(), *_notes(run, comparison, fitted)),
    )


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


def _figures(run: StoredRun, findings: list[Finding]) -> GateReport:
    totals, first = run.totals, run.setups.first
    failures = (finding for finding in findings if finding.outcome in NOT_PASSING)
    return GateReport(
        passed=False,
        checks=(),
        rubric=f"{first.rubric.name}@{first.rubric.version}" if first else None,
        judge=first.judge.name if first else None,
        rows=totals.rows,
        passing=totals.passing,
        failing=totals.failing,
        unscored=totals.reasons,
        critical=totals.outcomes["critical"],
        pass_rate=totals.pass_rate(),
        mean_score=totals.mean(),
        failures=tuple(sorted(failures, key=lambda finding: NOT_PASSING.index(finding.outcome))),
        findings=tuple(findings),
    )


def _completeness_check(run: StoredRun, expected: int | None) -> GateCheck:
    """A shard that left no line leaves no trace, so only `expected` can vouch for the whole."""
    rows, problem = run.totals.rows, run.incomplete
    if not problem and expected not in (None, rows):
        problem = f"{rows:,} rows are here, and {expected:,} were expected."
    unknown = f"The {rows:,} rows here are finished. --expect-rows N checks that they are all."
    message = f"All {rows:,} expected rows are here." if expected else unknown
    return GateCheck(name="complete", passed=not problem, message=problem or message)


def _own_checks(
    run: StoredRun, report: GateReport, min_pass_rate: float | None, max_critical: int
) -> Iterator[GateCheck]:
    if min_pass_rate is not None and report.rows:
        if not run.totals.has_pass_rule and not run.incomplete:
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
    calibration: Calibration | None, warned_unfit: bool, allow_unfit: bool
) -> Iterator[GateCheck]:
    if calibration.finding.status == "unfit" if calibration else warned_unfit:
        advice = "That was allowed." if allow_unfit else _UNFIT_ADVICE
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
        passed, message = comparison.answer != "worse", describe_comparison(comparison)
        yield GateCheck(name="regression", passed=passed, message=message)


def _notes(
    run: StoredRun, comparison: BaselineComparison | None, calibration: Calibration | None
) -> Iterator[str]:
    if calibration and calibration.finding.status != "fit":
        yield f"The calibration did not find this judge fit. {calibration.finding.message}"
    yield from run.notes()
    if run.setups.mixed:
        yield run.setups.mixed
    if not run.totals.has_pass_rule and not run.incomplete:
        yield "This rubric has no pass rule, so there is no pass rate."
    if comparison is None:
        return
    for mismatch in comparison.mismatches:
        yield f"Compared although {mismatch}."
    if comparison.edited_prompts:
        yield describe_edits(comparison)
    if comparison.added:
        yield f"Rows that the baseline lacks, and that were not compared: {comparison.added:,}."
    if comparison.measures and comparison.measures[0].detectable is None:
        yield "Too few rows pass in the baseline to detect a drop reliably. Add rows to the suite."
