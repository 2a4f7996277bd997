"""`judgekit doctor`."""

import json
from collections.abc import Iterator

import click

from judgekit.cli.options import flags
from judgekit.cli.output import console, json_option, print_json, table
from judgekit.run.blocking import wait_for
from judgekit.run.doctor import Checkup, check_up
from judgekit.run.options import JudgeOptions

_METHODS = {
    "logprobs": "scores are read from the judge's probabilities",
    "logprobs-coarse": "numbers of several digits are read in coarser steps",
    "sampled": "each score averages several replies, which costs more and is noisier",
}
_SCHEMAS = {
    "enforced": "enforced",
    "json-only": "JSON only; replies are checked and corrected",
    "not-enforced": "not enforced; replies are checked and corrected",
}


@click.command("doctor")
@flags(JudgeOptions, only=["judge", "base_url"])
@json_option
def command(judge: tuple[str, ...] | None, base_url: str | None, as_json: bool) -> None:
    """Report what a judge can do, and which method it will get.

    It sends a few tiny requests, and neither reads nor writes the store.

    \b
    Example:
      judgekit doctor --judge openai:my-model --base-url http://localhost:8080/v1
    """
    for checkup in wait_for(check_up({"judge": judge, "base_url": base_url})):
        if as_json:
            print_json(checkup)
        else:
            console().print(table(None, _facts(checkup)))


def _facts(checkup: Checkup) -> Iterator[tuple[str, object]]:
    yield "Judge", checkup.judge
    yield "Model", checkup.model
    for name, value in checkup.settings.items():
        if value is not None:
            yield f"  {name}", value
    if checkup.schemas == "cannot-write":
        yield "Kind", "a decision model: it gives probabilities, and cannot write"
        yield "Scales", f"up to {checkup.most_levels} levels" if checkup.most_levels else "whole"
        return
    yield "Logprobs", "yes" if checkup.logprobs else "no"
    splitting = {True: "split into digits", False: "whole tokens", None: "unknown"}
    yield "Numbers", splitting[checkup.splits_digits]
    yield "Prefill", {True: "yes", False: "no", None: "not needed"}[checkup.prefill]
    yield "Schemas", _SCHEMAS[checkup.schemas]
    size = checkup.context_tokens
    yield (
        "Context",
        f"{size:,} tokens" if size else "unknown; context_tokens in judgekit.toml sets it",
    )
    changes = (
        f"{name}: {'left out' if sent is None else json.dumps(sent)}"
        for name, sent in checkup.adjustments.items()
    )
    yield "Adjustments", "\n".join(changes) or "none"
    yield "Method", f"{checkup.method} ({_METHODS[checkup.method]})"
