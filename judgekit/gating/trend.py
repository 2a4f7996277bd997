"""Results over time and by field, with alerts."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from judgekit.errors import InputError
from judgekit.files import PathLike, is_path
from judgekit.gating.alerts import Alert, find_alerts, history_of
from judgekit.gating.slices import (
    Parts,
    Timeline,
    TrendRow,
    by_field,
    by_period,
    check_period,
    natural_period,
)
from judgekit.gating.words import NO_PASS_RULE
from judgekit.integrations.webhook import Webhook
from judgekit.results.files import ResultSource
from judgekit.results.model import Result
from judgekit.results.setup import Setups
from judgekit.results.stored import StoredRun
from judgekit.results.totals import CriterionTotals, Totals
from judgekit.statistics.intervals import Estimate
from judgekit.values import Value

_APART = "Only those that were judged like the latest are followed."
_POOLED = "A change may be the judge's and not the assistant's."


class DimensionTrend(Value):
    mean: float
    failure_rate: float
    """A conversation fails a dimension when any of its turns does."""


class Slice(Value):
    """The rows of one period, or with one value of a field."""

    name: str
    rows: int
    unscored: int
    critical: int
    pass_rate: Estimate | None
    """Of all its rows. None when none is scored, or the rubric has no pass rule."""
    mean_score: float | None
    dimensions: dict[str, DimensionTrend]
    criteria: tuple[CriterionTotals, ...] = ()
    """Each rule, the most often broken first."""


class TrendReport(Value):
    format_version: Literal[1] = 1
    rubric: str
    every: str
    """`hour`, `day`, `week`, `month`, or a number of rows."""
    overall: Slice
    baseline: Slice | None
    periods: tuple[Slice, ...]
    """Oldest first. Periods with no rows are left out."""
    by: dict[str, tuple[Slice, ...]]
    tested: bool
    """False when there was nothing to compare the last period with."""
    alerts: tuple[Alert, ...]
    alpha: float
    looks: int
    notes: tuple[str, ...] = ()


def trend(
    results: ResultSource | Iterable[PathLike],
    *,
    baseline: ResultSource | None = None,
    every: str | int | None = None,
    by: str | Sequence[str] = (),
    time_field: str | None = None,
    alpha: float = 0.05,
    looks: int = 30,
    webhook: str | None = None,
    allow_mismatch: bool = False,
) -> TrendReport:
    """Follow results, from one file or several, and alert if the last periods are worse.

    The reference is `baseline`, or else the earlier periods. If nothing has changed, the chance of
    any alert in `looks` calls is at most `alpha`. Alerts are also posted to the URL `webhook`.

    Rows that were judged in another way than the latest are kept apart, unless `allow_mismatch`.
    """
    if not 0 < alpha < 0.5:
        raise InputError(f"--alpha lies between 0 and 0.5, like 0.05, not at {alpha}.")
    if looks < 1:
        raise InputError(f"--looks is 1 or more, not {looks}.")
    period = None if every is None else check_period(every)
    hook = Webhook(webhook) if webhook else None
    timeline, setups = Timeline([by] if isinstance(by, str) else by, time_field), Setups()
    earlier = StoredRun(*([] if baseline is None else [baseline]), live=True, setups=setups)
    reference = timeline.read(earlier)
    if baseline is not None and all(row.grade.reason for row in reference):
        raise InputError("The baseline has no scored results.")
    rows = timeline.read(run := StoredRun(*_sources(results), live=True, setups=setups))
    if not rows or setups.first is None:
        raise InputError("There are no results to follow.")
    if unlike := setups.other_rubric or setups.other_criterion:
        raise InputError(f"Follow one rubric, with the same variables, at a time: {unlike}.")
    timeline.check_fields(rows)
    apart = {"judged with": _by_setup(setups, rows)} if len({r.setup for r in rows}) > 1 else {}
    if not allow_mismatch:
        reference, rows = _like_the_latest(setups, reference, rows)
    period = period or natural_period(rows)
    periods = by_period(rows, period)
    history = history_of(reference, periods, setups.first.rubric.higher_is_better)
    report = TrendReport(
        rubric=setups.first.rubric.name,
        every=period,
        overall=_slice("all", rows),
        baseline=_slice("baseline", reference) if reference else None,
        periods=_summaries(periods),
        by={name: _summaries(by_field(rows, index)) for index, name in enumerate(timeline.by)}
        | apart,
        tested=bool(history.windows),
        alerts=tuple(find_alerts(history, alpha=alpha, looks=looks)),
        alpha=alpha,
        looks=looks,
    )
    mixed = [f"{setups.mixed} {_POOLED if allow_mismatch else _APART}"]
    notes = (*(mixed if setups.mixed else ()), *timeline.notes(rows))
    return report.replace(
        notes=(*notes, *earlier.notes(), *run.notes(), *_notes(report), *_post(report, hook))
    )


def _sources(results: ResultSource | Iterable[PathLike]) -> list[ResultSource]:
    items = [results] if is_path(results) else list(results)
    in_memory = [item for item in items if isinstance(item, Result)]
    return [in_memory, *(item for item in items if not isinstance(item, Result))]


def _like_the_latest(
    setups: Setups, reference: list[TrendRow], rows: list[TrendRow]
) -> tuple[list[TrendRow], list[TrendRow]]:
    latest = next((row for row in reversed(rows) if not row.grade.reason), rows[-1]).setup
    alike = [row for row in reference if row.setup == latest]
    if reference and not alike:
        raise InputError(
            "The baseline was not judged the same way: "
            f"{setups.between(reference[-1].setup, latest)}. Score its rows again as the "
            "new results were scored. Or pass --allow-mismatch to compare anyway."
        )
    return alike, [row for row in rows if row.setup == latest]


def _by_setup(setups: Setups, rows: list[TrendRow]) -> tuple[Slice, ...]:
    numbers = dict.fromkeys(row.setup for row in rows)
    return _summaries({setups.name(n): [r for r in rows if r.setup == n] for n in numbers})


def _slice(name: str, rows: Sequence[TrendRow]) -> Slice:
    totals = Totals(row.grade for row in rows)
    return Slice(
        name=name,
        rows=totals.rows,
        unscored=totals.unscored,
        critical=totals.outcomes["critical"],
        pass_rate=totals.pass_rate(),
        mean_score=mean.value if (mean := totals.mean()) else None,
        dimensions={
            name: DimensionTrend(mean=part.scores.average(), failure_rate=part.failures.average())
            for name, part in totals.dimensions.items()
        },
        criteria=tuple(totals.criteria()),
    )


def _summaries(parts: Parts) -> tuple[Slice, ...]:
    return tuple(_slice(name, rows) for name, rows in parts.items())


def _notes(report: TrendReport) -> Iterator[str]:
    if report.overall.unscored == report.overall.rows:
        yield "No row was scored."
    elif report.overall.pass_rate is None:
        yield NO_PASS_RULE
    if not report.tested:
        yield "One period has nothing to be compared with. Give --baseline, or a shorter --every."


def _post(report: TrendReport, hook: Webhook | None) -> Iterator[str]:
    """Posts the alerts, and gives a note if that fails."""
    if hook and report.alerts:
        text = " ".join(alert.message for alert in report.alerts)
        details = report.model_dump(mode="json", include={"rubric", "alerts"})
        if fault := hook.post("trend_alert", f"{report.rubric}: {text}", details):
            yield fault
