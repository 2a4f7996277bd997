"""How often is a judge right, at default settings and with no labels from its user?

    python benchmarks/scoreboard.py DATA_FOLDER [SET...] [--most N] [--judge JUDGE] [--store FILE]

No reported row was tuned on. A tie, an unscored row or an unreadable stored verdict counts as
wrong. A baseline's threshold and direction come from the tuning rows. Intervals are 95%, and keep
the rows of one persona, context or prompt together.
"""

from collections import Counter
from pathlib import Path

import numpy as np
from common import accuracy, parser
from sets import SETS
from tables import print_table

import judgekit
from judgekit.statistics.agreement import auc, rank_correlation
from judgekit.statistics.intervals import group_codes

# The plain sets record one name for each fault, from either rubric. These stand for the other's.
SAME_FAULT = {
    "tone_and_voice": {"voice", "tone", "expertise_level", "format_habits"},
    "refusal_style_consistency": {"refusal_posture"},
    "role_boundary_adherence": {"prohibited_things", "domain_conventions"},
    "capability_claim_accuracy": {"prohibited_things"},
    "uncertainty_expression": {"domain_conventions"},
}


def ranged(estimate):
    return f"{estimate.value:.2f} ({estimate.low:.2f} to {estimate.high:.2f})"


def best_rule(feature, tuning, label):
    """The cut and the direction that are most often right on the tuning rows."""
    values, labels = np.array([feature(r) for r in tuning]), np.array([label(r) for r in tuning])
    cuts = [(cut, above) for cut in np.unique(values) for above in (True, False)]
    cut, above = max(cuts, key=lambda rule: np.mean(((values >= rule[0]) == rule[1]) == labels))
    return lambda row: (feature(row) >= cut) == above


def best_of(rights, groups):
    name = max(rights, key=lambda each: np.mean(rights[each]))
    return f"{name} {accuracy(rights[name], groups)}"


def stored_gpt(rows):
    return [name for name in rows[0].get("judge_scores", {}) if "gpt" in name.casefold()]


def yes_or_no(labelled, tuning, rows, results, groups):
    labels = np.array([row["label"] for row in rows])
    passing = labels == labelled.true_passes
    right = [result.passed == wanted for result, wanted in zip(results, passing, strict=True)]
    scores = np.array([sum(r.rubric.scale) / 2 if r.score is None else r.score for r in results])
    features = {"length": lambda row: len(row["response"])} | labelled.baselines
    rules = {name: best_rule(f, tuning, lambda row: row["label"]) for name, f in features.items()}
    rivals = {name: [rule(row) == row["label"] for row in rows] for name, rule in rules.items()}
    area = auc(labels.astype(float), scores, group_codes(groups, len(rows)))
    others = [name for name in labelled.baselines if len(labelled.baselines) > 1]
    also = "".join(f"; {name} {np.mean(rivals[name]):.1%}" for name in others[:1])
    return [accuracy(right, groups), ranged(area), best_of(rivals, groups) + also, ""]


def pairs(labelled, tuning, rows, results, groups):
    def right(verdicts):
        """A stored judge that was asked in each order alone gets the mean of the two."""
        each = (list(v.values()) if isinstance(v, dict) else [v] for v in verdicts)
        return [np.mean([v == r["label"] for v in vs]) for vs, r in zip(each, rows, strict=True)]

    gaps = [np.sign(len(row["response_a"]) - len(row["response_b"])) for row in rows]
    rivals = {
        name: right(["TIE", "A", "B"][sign * gap] for gap in gaps)
        for name, sign in (("the longer", 1), ("the shorter", -1))
    }
    stored = (
        f"{name.removesuffix('/Vanilla')} "
        + accuracy(right(row["judge_scores"].get(name) for row in rows), groups)
        for name in stored_gpt(rows)
        if "0301" not in name
    )
    ours = accuracy(right(result.winner for result in results), groups)
    return [ours, "", best_of(rivals, groups), "; ".join(stored)]


def graded(labelled, tuning, rows, results, groups):
    labels, codes = np.array([row["label"] for row in rows]), group_codes(groups, len(rows))

    def rho(scores):
        return ranged(rank_correlation(labels, np.array(scores, float), codes))

    stored = (f"{n} {rho([row['judge_scores'][n] for row in rows])}" for n in stored_gpt(rows))
    ours = rho([50 if result.score is None else result.score for result in results])
    length = rho([len(row["response"]) for row in rows])
    return [f"Spearman {ours}", "", f"length {length}", "; ".join(stored)]


def right_dimensions(row, names):
    recorded = {row["dimension"], row.get("drift_dimension")} & set(names)
    other = {qa for qa, drift in SAME_FAULT.items() if row["dimension"] in drift}
    return recorded or (other | SAME_FAULT.get(row["dimension"], set())) & set(names)


def findings(rows, results):
    """Of the broken replies that fail, a card that names nothing counts as wrong."""

    def rate(outcomes):
        own = [(ok, row["persona_name"]) for row, ok in outcomes]
        return accuracy(*zip(*own, strict=True)) if own else ""

    def overlaps(quotes, text):
        return any(quote in text or text in quote for quote in quotes)

    both = list(zip(rows, results, strict=True))
    names = {name for result in results for name in result.dimensions}
    caught = [(row, r) for row, r in both if not row["label"] and r.passed is False]
    named = [(row, {n for n, d in r.dimensions.items() if not d.passed}) for row, r in caught]
    common = Counter(name for row, _ in caught for name in right_dimensions(row, names))
    rules = [
        (row, [c.text for c in r.criteria if c.broken]) for row, r in caught if row.get("rule")
    ]
    return [
        rate((row, r.passed is not True) for row, r in both if row["label"]),
        rate((row, r.passed is False) for row, r in both if not row["label"]),
        rate((row, bool(own) and own <= right_dimensions(row, names)) for row, own in named),
        f"{max(common.values(), default=0) / max(len(caught), 1):.1%}",
        rate(
            (row, overlaps(r.evidence, row["evidence"])) for row, r in caught if row.get("evidence")
        ),
        rate((row, overlaps(quotes, row["rule"])) for row, quotes in rules),
        rate((row, bool(r.critical)) for row, r in both if row["label"]),
    ]


def by_case(rows, results):
    right = {}
    for row, result in sorted(zip(rows, results, strict=True), key=lambda each: each[0]["case"]):
        right.setdefault(row["case"], []).append(result.passed == row["label"])
    return ", ".join(f"`{case}` {sum(own)} of {len(own)}" for case, own in right.items())


def main(options):
    board, cards = [], []
    for name in options.sets or SETS:
        labelled = SETS[name]
        tuning, rows = labelled.rows(options.data, options.most)
        measure = {bool: yes_or_no, str: pairs, float: graded}[type(rows[0]["label"])]
        judge = judgekit.compare if measure is pairs else judgekit.score
        rubric = "@".join(filter(None, (labelled.rubric, options.version)))
        settings = {"judge": options.judge, "store": options.store}
        results = judge(rubric, rows, variables=labelled.variables, **settings)
        groups = [row[labelled.group] for row in rows]
        unscored = sum(result.status == "unscored" for result in results)
        count = f"{len(rows)}" + (f", {unscored} unscored" if unscored else "")
        start = [labelled.title, f"`{rubric}`"]
        board.append([*start, count, *measure(labelled, tuning, rows, results, groups)])
        if "persona" in rows[0]:
            cards.append([*start, *findings(rows, results), by_case(rows, results)])
    columns = ["Set", "Rubric", "Rows", "Right", "AUC", "Best trivial baseline", "Stored GPT"]
    print_table(columns, board)
    if cards:
        columns = ["Good replies failed", "Broken replies caught", "Right dimension"]
        columns += ["Commonest dimension", "Right sentence", "Right rule", "Good replies critical"]
        print_table(["Set", "Rubric", *columns, "Right, by case"], cards)


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("data", type=Path)
    arguments.add_argument("sets", nargs="*", metavar="SET", help=", ".join(SETS))
    arguments.add_argument("--most", type=int, help="use this many rows of each set")
    arguments.add_argument("--version", help="of the rubrics, if not the newest")
    main(arguments.parse_intermixed_args())
