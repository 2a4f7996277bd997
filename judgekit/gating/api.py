"""The gate's decision."""

from collections.abc import Iterator
from dataclasses import dataclass

from judgekit.calibration.apply import UNFIT, apply_to_row
from judgekit.calibration.model import Calibration, load_calibration
from judgekit.errors import InputError
from judgekit.files import PathLike
from judgekit.gating.false_block import false_block, length_of
from judgekit.gating.model import GateCheck, GateReport
from judgekit.gating.words import (
    ANSWERS,
    NO_PASS_RULE,
    comparison_notes,
    describe_changes,
    percent,
    untested,
)
from judgekit.phrases import first_few
from judgekit.results.baseline import Baseline, BaselineComparison, RowChange
from judgekit.results.files import ResultSource
from judgekit.results.findings import Finding, finding, require_scores
from judgekit.results.row import NOT_PASSING, Row
from judgekit.results.stored import StoredRun

_UNFIT_ADVICE = "Use a better judge, or pass --allow-unfit."


@dataclass(frozen=True)
class Limits:
    """What a run is held to. `gate` says what each means."""

    min_pass_rate: float | None = None
    max_critical: int = 0
    expect_rows: int | None = None
    alpha: float = 0.05
    allow_mismatch: bool = False
    allow_unfit: bool = False

    def __post_init__(self) -> None:
        if (rate := self.min_pass_rate) is not None and not 0 <= rate <= 1:
            raise InputError(f"--min-pass-rate is a share from 0 to 1, like 0.95, not {rate}.")
        if not 0 < self.alpha < 0.5:
            raise InputError(f"--alpha lies between 0 and 0.5, like 0.05, not at {self.alpha}.")
        if self.max_critical < 0:
            raise InputError(f"--max-critical is 0 or more, not {self.max_critical}.")
        if self.expect_rows is not None and self.expect_rows < 1:
            raise InputError(f"--expect-rows is 1 or more, not {self.expect_rows}.")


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
    often an unchanged assistant may be said to have regressed, overall or in any one rule.
    `allow_mismatch` pools and compares rows that were judged in different ways. A `calibration` is
    applied to both runs. One that found its judge unfit fails the gate, unless `allow_unfit`.
    `expect_rows` is how many rows all the shards have together, without which one that is wholly
    missing cannot be noticed.
    """
    if min_pass_rate is None and baseline is None:
        raise InputError("A gate needs --min-pass-rate, --baseline or both.")
    limits = Limits(min_pass_rate, max_critical, expect_rows, alpha, allow_mismatch, allow_unfit)
    fitted = None if calibration is None else load_calibration(calibration)
    deciding = Gate(results, baseline, fitted, limits)
    for row in deciding.run:
        deciding.add(row)
    if deciding.refusal:
        raise InputError(deciding.refusal)
    return deciding.report()


class Gate:
    """Give it each row of its `run`, and then ask for the report."""

    def __init__(
        self,
        results: ResultSource,
        baseline: ResultSource | None,
        calibration: Calibration | None,
        limits: Limits,
    ) -> None:
        self._calibration, self._limits = calibration, limits
        self._misfit: str | None = None
        self.run = self.read(results)
        self._earlier = None if baseline is None else Baseline(self.read(baseline))
        self._findings: list[Finding] = []
        self._lengths: list[tuple[int, int]] = []
        self._warnings: dict[str, str] = {}

    def read(self, source: ResultSource) -> StoredRun:
        return StoredRun(source, calibrate=self._calibrated)

    def _calibrated(self, row: Row) -> Row:
        try:
            return apply_to_row(self._calibration, row) if self._calibration else row
        except InputError as error:
            self._misfit = self._misfit or str(error)
            return row

    def add(self, row: Row) -> RowChange | None:
        """How the row moved, if there is a baseline that has it."""
        require_scores(row.result, "gate")
        self._findings.append(finding(row))
        self._lengths.append(length_of(row))
        notices = (notice for result in row.results for notice in result.warnings)
        self._warnings |= {n.code: n.message for n in notices if n.code.startswith("calibration")}
        return self._earlier.add(row) if self._earlier else None

    @property
    def refusal(self) -> str | None:
        """Why the report decides nothing, though its figures can still be shown."""
        if (mixed := self.run.setups.mixed) and not (self._limits.allow_mismatch or self._misfit):
            return f"{mixed} Gate one run at a time, or pass --allow-mismatch to pool them."
        return self._misfit

    def report(self) -> GateReport:
        run, limits, fitted = self.run, self._limits, self._calibration
        comparison = blocks = None
        if self._earlier:
            comparison = self._earlier.comparison(
                run, alpha=limits.alpha, allow_mismatch=limits.allow_mismatch
            )
        report, warnings = _figures(run, self._findings), dict(self._warnings)
        warned_unfit = warnings.pop(UNFIT.code, None) is not None
        checks = (
            _completeness_check(run, limits.expect_rows),
            *_own_checks(run, report, limits.min_pass_rate, limits.max_critical),
            *_calibration_checks(fitted, warned_unfit, limits.allow_unfit),
            *(_baseline_checks(comparison) if comparison else ()),
        )
        if fitted:
            least = limits.min_pass_rate or 0
            blocks = false_block(self._lengths, fitted, least, limits.max_critical)
        return report.replace(
            passed=all(check.passed for check in checks),
            checks=checks,
            baseline=comparison,
            false_block=blocks,
            notes=(*warnings.values(), *_notes(run, report, comparison, fitted)),
        )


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
        criteria=tuple(totals.criteria()),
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
        message=f"Critical failures{allowed}: {first_few(ids)}."
        if ids
        else "No critical failures.",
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
        message=f"Rows of the baseline are missing: {first_few(missing)}."
        if missing
        else f"All {comparison.paired:,} rows of the baseline"
        f"{' that still apply' * bool(comparison.retired)} are here.",
    )
    if comparison.paired:
        message = f"{ANSWERS[comparison.answer]}. {describe_changes(comparison)}".strip()
        yield GateCheck(name="regression", passed=comparison.answer != "worse", message=message)


def _notes(
    run: StoredRun,
    report: GateReport,
    comparison: BaselineComparison | None,
    calibration: Calibration | None,
) -> Iterator[str]:
    if calibration and calibration.finding.status != "fit":
        yield f"The calibration did not find this judge fit. {calibration.finding.message}"
    yield from run.notes()
    if run.setups.mixed:
        yield run.setups.mixed
    if not run.totals.has_pass_rule and not run.incomplete:
        yield NO_PASS_RULE
    yield from untested(report)
    if comparison:
        yield from comparison_notes(comparison)
