"""Results over time and by field, with alerts."""

import os
from collections.abc import Iterable, Iterator, Sequence

from judgekit.errors import InputError
from judgekit.files import PathLike
from judgekit.gating.trend.alerts import find_alerts, history_of
from judgekit.gating.trend.model import Slice, TrendReport
from judgekit.gating.trend.reading import ResultReader, TrendRow
from judgekit.gating.trend.slices import (
    Parts,
    by_field,
    by_period,
    check_period,
    natural_period,
    summarise,
)
from judgekit.integrations.webhook import Webhook
from judgekit.results.files import ResultSource
from judgekit.results.model import Result

_APART = "Only those that were judged like the latest are followed."
_POOLED = "A change may be the judge's and not the assistant's."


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
    reader = ResultReader([by] if isinstance(by, str) else by, time_field)
    reference = [] if baseline is None else reader.read([baseline])
    if baseline is not None and not any(row.scored for row in reference):
        raise InputError("The baseline has no scored results.")
    rows = reader.read(_chained(results))
    if not rows or reader.rubric is None:
        raise InputError("There are no results to follow.")
    reader.check_fields(rows)
    apart = {"judged with": _by_setup(reader, rows)} if len({r.setup for r in rows}) > 1 else {}
    if not allow_mismatch:
        reference, rows = _like_the_latest(reader, reference, rows)
    period = period or natural_period(rows)
    periods = by_period(rows, period)
    history = history_of(reference, periods, reader.rubric.higher_is_better)
    report = TrendReport(
        rubric=reader.rubric.name,
        every=period,
        overall=summarise("all", rows),
        baseline=summarise("baseline", reference) if reference else None,
        periods=_summaries(periods),
        by={name: _summaries(by_field(rows, index)) for index, name in enumerate(reader.by)}
        | apart,
        tested=bool(history.windows),
        alerts=tuple(find_alerts(history, alpha=alpha, looks=looks)),
        alpha=alpha,
        looks=looks,
    )
    mixed = [f"{reader.setups.mixed} {_POOLED if allow_mismatch else _APART}"]
    notes = (*(mixed if reader.setups.mixed else ()), *reader.notes(rows), *_notes(report))
    return report.replace(notes=(*notes, *_post(report, hook)))


def _chained(results: ResultSource | Iterable[PathLike]) -> Iterator[ResultSource]:
    for item in [results] if isinstance(results, str | os.PathLike) else results:
        yield [item] if isinstance(item, Result) else item


def _like_the_latest(
    reader: ResultReader, reference: list[TrendRow], rows: list[TrendRow]
) -> tuple[list[TrendRow], list[TrendRow]]:
    latest = next((row for row in reversed(rows) if row.scored), rows[-1]).setup
    alike = [row for row in reference if row.setup == latest]
    if reference and not alike:
        raise InputError(
            "The baseline was not judged the same way: "
            f"{reader.setups.between(reference[-1].setup, latest)}. Score its rows again as the "
            "new results were scored. Or pass --allow-mismatch to compare anyway."
        )
    return alike, [row for row in rows if row.setup == latest]


def _by_setup(reader: ResultReader, rows: list[TrendRow]) -> tuple[Slice, ...]:
    numbers = dict.fromkeys(row.setup for row in rows)
    return _summaries({reader.setups.name(n): [r for r in rows if r.setup == n] for n in numbers})


def _summaries(parts: Parts) -> tuple[Slice, ...]:
    return tuple(summarise(name, rows) for name, rows in parts.items())


def _notes(report: TrendReport) -> Iterator[str]:
    if report.overall.unscored == report.overall.rows:
        yield "No row was scored."
    elif report.overall.pass_rate is None:
        yield "This rubric has no pass rule, so there is no pass rate."
    if not report.tested:
        yield "One period has nothing to be compared with. Give --baseline, or a shorter --every."


def _post(report: TrendReport, hook: Webhook | None) -> Iterator[str]:
    """Posts the alerts, and gives a note if that fails."""
    if hook and report.alerts:
        text = " ".join(alert.message for alert in report.alerts)
        details = report.model_dump(mode="json", include={"rubric", "alerts"})
        if fault := hook.post("trend_alert", f"{report.rubric}: {text}", details):
            yield fault
