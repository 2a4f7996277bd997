"""What `score` and `compare` share: writing a run's results, and ending with its summary."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, aclosing, contextmanager, nullcontext
from itertools import product
from pathlib import Path

from judgekit.cli.destination import Destination
from judgekit.cli.main import UNFINISHED
from judgekit.cli.output import console, print_json
from judgekit.cli.streams import results_stream
from judgekit.cli.views import card_view, estimate_view, summary_view
from judgekit.errors import RunStopped
from judgekit.files import atomic_write, check_stdout
from judgekit.integrations.telemetry import evaluation_events
from judgekit.integrations.webhook import critical_alerts
from judgekit.results.model import Result
from judgekit.results.row import Row
from judgekit.results.summary import DryRun, Summary, Tally
from judgekit.run.blocking import wait_for
from judgekit.run.rows import Rows
from judgekit.run.scorer import Scorer

Observer = Callable[[Result], None]


@contextmanager
def observing(webhook: str | None, otel: bool, *, dry: bool = False) -> Iterator[list[Observer]]:
    hooks = [critical_alerts(webhook)] if webhook else []
    hooks += [evaluation_events()] if otel else []
    with ExitStack() as stack:
        yield [stack.enter_context(hook) for hook in hooks if not dry]


def carry_out(
    scorer: Scorer,
    rows: Rows,
    observers: Sequence[Observer],
    *,
    out: Path | None,
    as_json: bool,
    single: bool,
) -> None:
    """`single` is one row from the command line, whose result is shown in place of a summary."""
    tally, dry = Tally(), scorer.settings.dry_run
    # Results are for programs: on a terminal they would only bury the summary.
    to_stdout = not (out or single or dry or sys.stdout.isatty())
    if to_stdout:
        check_stdout(scorer.inputs(rows))
    saving = atomic_write(out, inputs=scorer.inputs(rows)) if out and not dry else None
    with saving or nullcontext(results_stream() if to_stdout else None) as file:
        destination = Destination(file, rows, out) if file else None
        last, stop, first_row = wait_for(_drain(scorer, rows, observers, tally, destination))
    summary = tally.summary()
    # The meter also knows what the probes cost, which belongs to no row.
    summary = summary.replace(usage=scorer.usage.replace(cached=summary.usage.cached))
    if dry:
        low, high = scorer.meter.low, scorer.meter.high
        summary = DryRun(**dict(summary), usage_low=low, usage_high=high, first_row=first_row)
    shown = last if single and last and not dry else summary
    _show(shown, as_json=as_json, stderr=to_stdout, kept=bool(out or to_stdout))
    if stop:
        raise stop
    if summary.unfinished and not dry:
        why = "Some replies are pending" if "pending" in summary.reasons else "Some requests failed"
        print(f"{why}. Run the same command again to finish.", file=sys.stderr)
        sys.exit(UNFINISHED)


def _show(shown: Result | Summary, *, as_json: bool, stderr: bool, kept: bool) -> None:
    if as_json:
        print_json(shown, stderr=stderr)
    elif isinstance(shown, Result):
        console().print(card_view(shown))
    elif isinstance(shown, DryRun):
        console().print(estimate_view(shown))
    else:
        console(stderr=stderr).print(summary_view(shown, kept=kept))


async def _drain(
    scorer: Scorer,
    rows: Rows,
    observers: Sequence[Observer],
    tally: Tally,
    destination: Destination | None,
) -> tuple[Result | None, RunStopped | None, str | None]:
    last, stop, first_row = None, None, None
    async with scorer, aclosing(scorer.grade(rows)) as done:
        try:
            async for graded in done:
                last, stop = graded.result, stop or graded.stop
                if first_row is None and graded.shown and graded.result.reason != "rule_error":
                    first_row = graded.shown()
                for result, observe in product(graded.results, observers):
                    observe(result)
                tally.add(Row(graded.result, graded.turns))
                if destination:
                    destination.add(graded.results)
        except BaseException:
            if destination:
                destination.break_off()
            raise
        if destination and stop:
            destination.break_off()
        elif destination:
            destination.end()
    return last, stop, first_row
