"""`judgekit rules`."""

from pathlib import Path
from typing import Any, cast

import click

from judgekit.cli.main import Command
from judgekit.cli.options import FILE, flags
from judgekit.cli.output import console, plain, table
from judgekit.judging.scripts import MOST_TESTS
from judgekit.phrases import count, excerpt
from judgekit.rubric.rules_file import read_rules
from judgekit.run.blocking import wait_for
from judgekit.run.options import JudgeOptions
from judgekit.run.rules import write_rules, write_tests


@click.command("rules", cls=Command, first="--out --tests --judge")
@click.argument("prompt", type=FILE, metavar="PROMPT_FILE")
@click.option("--out", type=FILE, default="rules.yaml", show_default=True, help="The rules file.")
@click.option(
    "--tests",
    type=click.IntRange(0, MOST_TESTS),
    default=0,
    metavar="N",
    help="Write user turns for `judgekit replay`, until each rule has this many tests.",
)
@flags(JudgeOptions, without=["columns"])
def command(prompt: Path, out: Path, tests: int, **options: Any) -> None:
    """Find the rules of a system prompt, and write each as a question or a check.

    Read the file, mend what is wrong, and commit it. After the prompt changes, run this again:
    ids, tests and your edits are kept.

    \b
    Example:
      judgekit rules SOUL.md --tests 10 --out rules.yaml
      judgekit replay rules.yaml --assistant ollama:llama3.2 --system @SOUL.md --out chats.jsonl
      judgekit score rules.yaml chats.jsonl --out results.jsonl
    """
    revision = wait_for(write_rules(prompt, out, cast(JudgeOptions, options)))
    written, screen = read_rules(out), console()
    rows = ((c.id, "code" if c.check else "judge", excerpt(c.text)) for c in written.criteria)
    screen.print(table(["Rule", "Decided by", ""], rows))
    if written.left_out:
        screen.print("\nLeft out, as background, a table or an example:")
        for text in written.left_out:
            screen.print(plain(f"  {excerpt(text, 90)}"))
    kept, left = count(revision.rules, "rule"), count(len(written.left_out), "line")
    screen.print(f"\n{out} has {kept}, and leaves out {left}.")
    changes = {
        "New": revision.added if len(revision.added) < revision.rules else [],
        "Reworded": revision.reworded,
        "Removed": revision.removed,
        "Check these, whose sentence changed or went, but which keep your edits": revision.to_check,
    }
    for what, ids in changes.items():
        if ids:
            screen.print(plain(f"{what}: {', '.join(ids)}"), soft_wrap=True)
    if tests:
        _show_tests(out, tests, wait_for(write_tests(out, tests, cast(JudgeOptions, options))))


def _show_tests(out: Path, wanted: int, new: int) -> None:
    counts, screen = {rule.id: len(rule.tests) for rule in read_rules(out).criteria}, console()
    screen.print(f"Tests: {sum(counts.values())}, of which {new} are new.")
    if lacking := {id: wanted - count for id, count in counts.items() if count < wanted}:
        listed = ", ".join(f"{id} ({count})" for id, count in lacking.items())
        message = (
            f"{sum(lacking.values())} could not be written: {listed}. Twice, what the judge wrote "
            "was unreadable, a repeat, or did not trigger the rule. Add your own under `tests`, "
            "or name a stronger --judge."
        )
        screen.print(plain(message, "yellow"), soft_wrap=True)
