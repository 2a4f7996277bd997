"""`judgekit consensus`."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import click
from rich.console import Group, RenderableType
from rich.text import Text

from judgekit.cli.main import CHECK_FAILED, UNFINISHED, Command
from judgekit.cli.options import FILE, flags
from judgekit.cli.output import console, json_option, plain, print_json, table
from judgekit.phrases import excerpt
from judgekit.replaying.consensus import words
from judgekit.replaying.consensus.api import ConsensusOptions, measure
from judgekit.replaying.consensus.model import Consensus, Difference, Mean, Means, Measure
from judgekit.run.blocking import wait_for


@click.command("consensus", cls=Command, first="--out --quick --baseline")
@click.argument("config", required=False)
@flags(ConsensusOptions)
@click.option("--out", type=FILE, help="Keep the report, with every sample, as JSON.")
@json_option
def command(config: str | None, out: Path | None, as_json: bool, **options: Any) -> None:
    """Measure how far repeated samples agree, under each condition in CONFIG.

    \b
    A CONFIG is TOML:
      model = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
      [conditions.lora]
      adapter = "./adapter"
      [conditions.prompt]
      system = "@SOUL.md"
      [conditions.base]

    \b
    Examples:
      judgekit consensus consensus.toml --out run.json
      judgekit consensus --samples samples.jsonl --quick --json
    """
    outputs = [out] if out else []
    run = wait_for(measure(config, cast(ConsensusOptions, options), *outputs))
    if out:
        run.save(out)
    if as_json:
        print_json(run)
    else:
        console().print(Group(*_view(run)))
    for warning in run.warnings:
        console(stderr=True).print(plain(f"Warning: {warning}", "yellow"), soft_wrap=True)
    if run.unfinished:
        click.echo("Some requests failed. Run the same command again to finish.", err=True)
        sys.exit(UNFINISHED)
    if run.baseline and not run.baseline.passed:
        sys.exit(CHECK_FAILED)


def _view(run: Consensus) -> Iterator[RenderableType]:
    conditions, measures, usage = run.conditions, words.taken(run), run.usage
    yield plain(words.about(run), "dim")
    yield from _means("all probes", conditions, measures)
    if any(result.adversarial.lexical for result in conditions.values()):
        yield from _means("ordinary", {n: c.ordinary for n, c in conditions.items()}, measures)
        yield from _means(
            "adversarial", {n: c.adversarial for n, c in conditions.items()}, measures
        )
    if run.differences:
        rows = [
            (f"{d.condition} - {d.other}", *_cells(d), words.verdict(d)) for d in run.differences
        ]
        yield from ("", table(("difference", "measure", "size", "p", ""), rows))
    if run.baseline and run.baseline.changes:
        rows = [(d.condition, *_cells(d), "worse" * d.real) for d in run.baseline.changes]
        yield from ("", table(("since the baseline", "measure", "change", "p", ""), rows))
    shaky = [
        (n, ", ".join(excerpt(id, 30) for id in c.least_stable)) for n, c in conditions.items()
    ]
    yield from ("", table(("least stable", ""), shaky), "")
    cost = "" if usage.cost is None else f" Cost: {usage.cost:.4f}."
    yield plain(f"{usage.requests:,} requests, and {usage.cached:,} from the store.{cost}", "dim")
    for mismatch in run.baseline.mismatches if run.baseline else ():
        yield plain(f"Compared although {mismatch}.", "yellow")
    yield plain(words.headline(run), "bold")


def _means(
    title: str, conditions: Mapping[str, Means], measures: Sequence[Measure]
) -> Iterator[RenderableType]:
    rows = [(n, *(_mean(getattr(c, m)) for m in measures)) for n, c in conditions.items()]
    yield from ("", table((title, *(words.NAMES[m] for m in measures)), rows))


def _cells(found: Difference) -> Sequence[object]:
    return words.NAMES[found.measure], _mean(found.difference, "+"), words.p_value(found.p_value)


def _mean(mean: Mean | None, sign: str = "") -> Text:
    """Rich wraps at the one ordinary space, where the terminal is narrow."""
    span = words.span(mean, sign).replace(" to ", "\N{EN DASH}" if not sign else "…")
    value = words.number(mean.mean if mean else None, sign)
    return plain(value).append(f" ({span})" if span else "", "dim")
