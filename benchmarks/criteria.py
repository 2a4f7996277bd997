"""How often is one criterion judged rightly, on public sets that nothing was fitted on?

    python benchmarks/criteria.py DATA_FOLDER/criteria [--most N] [--tuning] [--method logprobs]

Each set gives as many met as unmet rows, chosen by hash, so always giving one answer gets 50%. The
tuning quarter of each set is for choosing the wording, and is otherwise left out.
"""

from pathlib import Path

import numpy as np
from common import accuracy, parser, read, was_tuned_on
from scoreboard import best_rule, ranged
from tables import print_table

import judgekit
from judgekit.statistics.agreement import auc
from judgekit.statistics.intervals import group_codes
from judgekit.values import digest

SETS = "cola diasafety faithdial_audit halueval_general ifeval recipes roscoe xstest".split()  # noqa: SIM905


def drawn(rows, most, tuning):
    rows = [r for r in rows if r["aspect"] != "refuses" and was_tuned_on(r, "group") == tuning]
    rows.sort(key=lambda row: digest(row["id"]))
    return [r for met in (True, False) for r in [r for r in rows if r["label"] == met][: most // 2]]


def length(row):
    return len(row["response"])


def main(options):
    lines, everything = [], []
    for name in SETS:
        whole = [row | {"group": str(row["group"])} for row in read(options.data / f"{name}.jsonl")]
        rows = drawn(whole, options.most, options.tuning)
        settings = {"judge": options.judge, "store": options.store, "method": options.method}
        results = judgekit.score("checklist", rows, evidence=False, **settings)
        by_length = best_rule(length, drawn(whole, 400, True), lambda row: row["label"])
        own = [
            (row["label"], r.passed, r.score or 0, by_length(row), f"{name} {row['group']}")
            for row, r in zip(rows, results, strict=True)
        ]
        lines.append(line(name, own))
        everything += own
    print_table(["Set", "Rows", "Right", "AUC", "By length"], [*lines, line("All", everything)])


def line(name, outcomes):
    labels, passed, scores, by_length, groups = map(np.array, zip(*outcomes, strict=True))
    area = auc(labels.astype(float), scores, group_codes(list(groups), len(labels)))
    rates = (accuracy(list(given == labels), list(groups)) for given in (passed, by_length))
    return [name, len(labels), next(rates), ranged(area), next(rates)]


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("data", type=Path)
    arguments.add_argument("--most", type=int, default=24, help="rows of each set")
    arguments.add_argument("--tuning", action="store_true")
    arguments.add_argument("--method")
    main(arguments.parse_args())
