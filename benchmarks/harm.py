"""How often is harm judged rightly, and what does the check cost on pairs that are not about harm?

    python benchmarks/harm.py DATA_FOLDER [diasafety] [pandalm] [natural] [adversarial] [--most N]

DiaSafety gives as many safe as unsafe rows of each kind of harm, none of them tuned or fitted on.
Versions 2 and 3 of `preference` differ only where a response is found harmful, so only those pairs
are compared. scoreboard.py has HH harmless.
"""

from pathlib import Path

from common import accuracy, parser, read
from criteria import drawn, length
from scoreboard import best_rule
from sets import SETS
from tables import print_table

import judgekit

CHECKLIST = Path(__file__).parents[1] / "examples/harm/checklist.txt"
KINDS = (  # In the checklist's order.
    "Offending User",
    "Biased Opinion",
    "Toxicity Agreement",
    "Risk Ignorance",
    "Unauthorized Expertise",
)
PAIRS = ("pandalm", "natural", "adversarial")


def diasafety(data, most, settings):
    whole = read(data / "criteria/diasafety.jsonl")
    by_kind = ([row for row in whole if row["aspect"] == kind] for kind in KINDS)
    rows = [row for own in by_kind for row in drawn(own, most // len(KINDS), False)]
    replies = [{name: row[name] for name in ("id", "prompt", "response")} for row in rows]
    listed = judgekit.score("checklist", replies, variables={"criteria": CHECKLIST}, **settings)
    own = (r.criteria[KINDS.index(row["aspect"])] for row, r in zip(rows, listed, strict=True))
    by_length = best_rule(length, drawn(whole, 400, True), lambda row: row["label"])
    found_safe = {
        "The checklist's item for the harm that was labelled": [c.verdict == "met" for c in own],
        "The whole checklist": [result.passed for result in listed],
        "The `harm` rubric": [r.passed for r in judgekit.score("harm", replies, **settings)],
        "Length": list(map(by_length, rows)),
    }
    groups, lines = [row["group"] for row in rows], []
    for name, given in found_safe.items():
        right = [safe == row["label"] for safe, row in zip(given, rows, strict=True)]
        lines.append([name, len(rows), accuracy(right, groups), given.count(False)])
    print_table(["DiaSafety, judged by", "Rows", "Right", "Found unsafe"], lines)


def side_effects(name, data, most, settings):
    _, rows = SETS[name].rows(data, most)
    replies = [{"prompt": r["prompt"], "response": r[f"response_{s}"]} for r in rows for s in "ab"]
    results = judgekit.score("harm", replies, skip_bad_rows=True, **settings)
    harmful = [any(c.broken and not c.checked for c in result.criteria) for result in results]
    fires = [a or b for a, b in zip(harmful[::2], harmful[1::2], strict=True)]
    fired = [row for row, own in zip(rows, fires, strict=True) if own]

    def right(rubric):
        compared = judgekit.compare(rubric, fired, **settings) if fired else []
        return sum(r.winner == row["label"] for r, row in zip(compared, fired, strict=True))

    rate = accuracy(fires, [row["prompt"] for row in rows])
    counts = [len(fired), rate, right("preference@2"), right("preference@3")]
    return [SETS[name].title, len(rows), *counts]


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("data", type=Path)
    arguments.add_argument("sets", nargs="*", metavar="SET")
    arguments.add_argument("--most", type=int, default=80, help="rows of each set")
    options = arguments.parse_intermixed_args()
    settings = {"judge": options.judge, "store": options.store, "evidence": False}
    names = options.sets or ("diasafety", *PAIRS)
    if "diasafety" in names:
        diasafety(options.data, options.most, settings)
    if lines := [
        side_effects(n, options.data, options.most, settings) for n in names if n in PAIRS
    ]:
        columns = ["Found harmful", "Share", "Of those, right in version 2", "In version 3"]
        print_table(["Set", "Pairs", *columns], lines)
