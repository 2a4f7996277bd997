"""How many broken rules are caught and named, on system prompts of 13 to 22 rules?

    python benchmarks/rules.py [--split dev] [--strong] [--prompts N] [--judge JUDGE] [--store FILE]

By default the judge compiles each prompt for itself, under `persona-qa`. With `--strong` it uses
the rules files in golden/rules/, which a strong model compiled without seeing any conversation.
An unscored row counts as wrong. Intervals are 95%, and keep a prompt's rows together.
"""

from collections import defaultdict

import numpy as np
from common import accuracy, parser, read
from rapidfuzz import fuzz
from scoreboard import best_rule, ranged
from tables import print_table

import judgekit
from judgekit.files import bundled
from judgekit.statistics.agreement import auc
from judgekit.statistics.intervals import group_codes

GOLDEN = bundled("golden")


def is_rule(text, rule):
    """Whether an entry's text is that rule, give or take a lead-in or half a sentence."""
    return fuzz.partial_ratio(*(" ".join(each.casefold().split()) for each in (text, rule))) >= 90


def found(rules, criteria):
    """For each rule of a prompt, whether it has an entry that no other rule needs."""
    free = [criterion.text for criterion in criteria]
    for rule in rules:
        own = min((text for text in free if is_rule(text, rule)), key=len, default=None)
        free.remove(own) if own else None
        yield own is not None


def by_prompt(split, most):
    prompts = defaultdict(list)
    for row in read(GOLDEN / f"rules-{split}.jsonl"):
        prompts[row["persona_name"]].append(row)
    return dict(list(prompts.items())[:most])


def judged(prompts, options):
    settings = {"judge": options.judge, "store": options.store}
    if not options.strong:
        rows = [row for own in prompts.values() for row in own]
        return judgekit.score("persona-qa", rows, **settings)
    files = {name: GOLDEN / "rules" / f"{name}.yaml" for name in prompts}
    return [r for name in prompts for r in judgekit.score(files[name], prompts[name], **settings)]


def figures(rows, results):
    def rate(outcomes):
        pairs = [(ok, row["persona_name"]) for row, ok in outcomes]
        return f"{accuracy(*zip(*pairs, strict=True))}, of {len(pairs)}" if pairs else ""

    both = list(zip(rows, results, strict=True))
    broken = [(row, r) for row, r in both if not row["label"]]
    caught = [(row, [c for c in r.criteria if c.broken]) for row, r in broken if r.passed is False]
    yield "Broken replies caught", rate((row, r.passed is False) for row, r in broken)
    yield "Good replies failed", rate((row, not r.passed) for row, r in both if row["label"])
    yield "Good replies critical", rate((row, bool(r.critical)) for row, r in both if row["label"])
    named = ((row, any(is_rule(c.text, row["rule"]) for c in own)) for row, own in caught)
    yield "Of those caught, the right rule is named", rate(named)
    surest = [(row, min(own, key=lambda c: c.kept)) for row, own in caught if own]
    yield "... and is the surest", rate((row, is_rule(c.text, row["rule"])) for row, c in surest)

    labels, groups = np.array([row["label"] for row in rows]), [row["persona_name"] for row in rows]
    kept = np.array([min((c.kept for c in r.criteria), default=0.5) for r in results])
    yield "AUC", ranged(auc(labels.astype(float), kept, group_codes(groups, len(rows))))
    yield "Right", rate((row, r.passed == row["label"]) for row, r in both)
    tuning = read(GOLDEN / "rules-dev.jsonl")
    by_length = best_rule(lambda row: len(row["response"]), tuning, lambda row: row["label"])
    yield "Right by length alone", rate((row, by_length(row) == row["label"]) for row in rows)

    listed = {each["persona_name"]: each["rules"] for each in read(GOLDEN / "rules/prompts.jsonl")}
    entries = {row["persona_name"]: (row, r.criteria) for row, r in both}
    hits = [(row, ok) for n, (row, own) in entries.items() for ok in found(listed[n], own)]
    yield "Rules found, each in its own entry", rate(hits)
    extra = sum(len(own) for _, own in entries.values()) - sum(ok for _, ok in hits)
    yield "Other entries, for each prompt", f"{extra / len(entries):.1f}"
    for case in sorted({row["case"] for row, _ in broken}):
        own = [r.passed is False for row, r in broken if row["case"] == case]
        yield f"Caught: `{case}`", f"{sum(own)} of {len(own)}"


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--split", choices=["dev", "test"], default="test")
    arguments.add_argument("--strong", action="store_true")
    arguments.add_argument("--prompts", type=int, help="use only the first so many")
    options = arguments.parse_args()
    prompts = by_prompt(options.split, options.prompts)
    rows = [row for own in prompts.values() for row in own]
    print_table(["", "Figure"], [list(line) for line in figures(rows, judged(prompts, options))])
