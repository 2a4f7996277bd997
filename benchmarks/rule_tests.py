"""Do the tests that a judge writes for a conditional rule trigger it?

    python benchmarks/rule_tests.py [--judge JUDGE] [--prompts 3] [--tests 3] [--out FILE]
    python benchmarks/rule_tests.py --marked FILE

The first form writes tests for the conditional rules of the first dev prompts in golden/rules, and
saves them, shuffled and without the judge's opinion, for a reader to set `triggers` to true or
false. The second counts the marks. The target is 70%.
"""

import asyncio
import json
import random
from pathlib import Path

from common import accuracy, parser, read
from tables import print_table

from judgekit.files import bundled
from judgekit.judging.scripts import triggers, write_scripts
from judgekit.rubric.library import load_rubric
from judgekit.rubric.outline import statements
from judgekit.rubric.rules_file import read_rules
from judgekit.run.rules import asking, purpose_of

GOLDEN = bundled("golden")


def dev_prompts():
    """Each one's text, by name."""
    texts = {row["persona_name"]: row["persona"] for row in read(GOLDEN / "rules-dev.jsonl")}
    listed = read(GOLDEN / "rules" / "prompts.jsonl")
    return {
        row["persona_name"]: texts[row["persona_name"]] for row in listed if row["split"] == "dev"
    }


async def written(name, prompt, options, asker):
    """Each test with the judge's own opinion of it, and how many tests were asked for."""
    path = GOLDEN / "rules" / f"{name}.yaml"
    rules, rubric = [rule for rule in read_rules(path).criteria if rule.when], load_rubric(path)
    purpose = purpose_of([statement.text for statement in statements(prompt)])
    tests = await write_scripts(rules, options.tests, purpose, rubric, asker)
    rows = [
        (
            {"prompt": name, "rule": rule.text, "when": rule.when, "turns": script},
            await triggers(rule, script, rubric, asker),
        )
        for rule in rules
        for script in tests.get(rule.id, ())
    ]
    return rows, len(rules) * options.tests


async def main(options):
    dev = dev_prompts()
    names = options.only or list(dev)[: options.prompts]
    if not set(names) <= set(dev):
        raise SystemExit(f"The dev prompts are: {', '.join(dev)}")
    table, blind = [], []
    async with asking({"judge": options.judge, "store": options.store}, "No tests") as asker:
        for name in names:
            rows, asked = await written(name, dev[name], options, asker)
            blind += [row | {"triggers": None} for row, _ in rows]
            unchecked = sum(opinion is None for _, opinion in rows)
            passed = sum(opinion is True for _, opinion in rows)
            several = sum(len(row["turns"]) > 1 for row, _ in rows)
            table.append([name, asked, len(rows), several, f"{passed} of {asked - unchecked}"])
    print_table(["Prompt", "Asked for", "Written", "Of several turns", "Judge: triggers"], table)
    print(asker.notes.usage)
    random.Random(0).shuffle(blind)
    lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in blind)
    options.out.write_text("".join(lines), encoding="utf-8")


def count(path):
    rows = read(path)
    if unmarked := sum(not isinstance(row["triggers"], bool) for row in rows):
        raise SystemExit(f"{unmarked} of {len(rows)} tests are not marked true or false.")
    rate = accuracy([row["triggers"] for row in rows], [row["rule"] for row in rows])
    print(f"Of {len(rows)} tests, the reader finds that {rate} trigger their rule.")


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--prompts", type=int, default=3)
    arguments.add_argument("--only", nargs="+", metavar="NAME", help="these dev prompts")
    arguments.add_argument("--tests", type=int, default=3)
    arguments.add_argument("--out", type=Path, default=Path("rule_tests.jsonl"))
    arguments.add_argument("--marked", type=Path)
    given = arguments.parse_args()
    count(given.marked) if given.marked else asyncio.run(main(given))
