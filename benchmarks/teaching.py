"""What do 25, 50, 100 and 200 labels teach the embedded judge?

    python benchmarks/teaching.py DATA_FOLDER [SET ...] --store FILE [--picture FILE.svg]

The reported rows are dealt into ten folds by prompt. Each fold is judged by a calibration that was
taught on a random draw of other prompts, from the other folds and from the tuning quarter. Each
row goes through the model once, and the store keeps its reply.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from common import parser, share
from learning_curves import picture
from sets import SETS
from tables import print_table

import judgekit
from judgekit.calibrating.fit import Goals, choose, predict
from judgekit.calibrating.opinions import with_verdict
from judgekit.calibrating.promise import certify
from judgekit.calibrating.rows import LabelledRow, RowArrays, to_arrays
from judgekit.results.model import UNFINISHED
from judgekit.run.blocking import wait_for
from judgekit.run.settings import RunSettings
from judgekit.statistics.intervals import rate_interval
from judgekit.values import digest

NAMES = ("begin", "evouna", "pandalm", "dices", "harmless")
SIZES = (25, 50, 100, 200)
FOLDS = 10
TARGET = 0.9
GOALS = Goals(teach=True)


@dataclass
class Judged:
    rows: RowArrays
    reported: np.ndarray
    untaught: np.ndarray
    """The judge's own verdicts."""
    lessons: np.ndarray
    """The labels to teach from: people's, or a teacher's verdicts. NaN where it gave none."""
    measures: dict
    """Numbers that need no model, by name."""


def grade(chosen, rows, options):
    variables = chosen.variables | ({"min_coherence": 0} if chosen.rubric == "trait" else {})
    given = {"judge": options.judge, "store": options.store, "variables": variables}
    settings = RunSettings.of(given | {"evidence": False, "dry_run": options.stored})
    settings = settings.replace(teach=True)

    async def collect():
        async with judgekit.Scorer.of(chosen.rubric, settings) as scorer:
            read = scorer.read(rows, pairs="response_a" in rows[0])
            return [graded async for graded in scorer.grade(read)]

    done = wait_for(collect())
    if not options.stored and (stop := next((each.stop for each in done if each.stop), None)):
        raise stop
    return done


def judge(chosen, options):
    tuning, reported = chosen.rows(options.data, options.rows)
    tuning = sorted(tuning, key=lambda row: digest(row["id"]))[: options.tuning_rows]
    asked = [*reported, *sorted(tuning, key=lambda row: row[chosen.group])]
    done = zip(asked, grade(chosen, asked, options), strict=True)
    found = [(row, each) for row, each in done if each.result.reason not in UNFINISHED]
    if not found:
        return None
    cases = []
    for row, graded in found:
        result, group = graded.result, row[chosen.group]
        case = LabelledRow(result.sample, label=row["label"], group=group, result=result)
        cases.append(with_verdict(replace(case, examples=graded.examples), result))
    info, pairs = cases[0].result.rubric, isinstance(cases[0].label, str)
    kind, scale = ("pairwise", (0, 1)) if pairs else ("boolean", info.scale)
    measures = {name: [f(row) for row, _ in found] for name, f in chosen.baselines.items()}
    measures["length"] = [
        len(case.responses[0]) - pairs * len(case.responses[-1]) for case in cases
    ]
    ids = {row["id"] for row in reported}
    return Judged(
        to_arrays(cases, kind, info.higher_is_better, scale),
        np.array([row["id"] in ids for row, _ in found]),
        np.array([case.side for case in cases], dtype=float),
        np.array([lesson(row, options.teacher) for row, _ in found]),
        {name: np.array(values, dtype=float) for name, values in measures.items()},
    )


def lesson(row, teacher):
    label = row["judge_scores"].get(teacher) if teacher else row["label"]
    return {"A": 1, "B": 0, True: 1, False: 0}.get(label, np.nan)


def splits(judged, size, repeats):
    """Rows to teach on, and rows of other prompts to report on. Each is reported once a repeat."""
    groups, random = judged.rows.groups, np.random.default_rng(size)
    for _ in range(repeats):
        tested = random.permutation(np.unique(groups[judged.reported]))
        for fold in np.array_split(tested, min(FOLDS, len(tested))):
            unseen = np.isin(groups, fold)
            order = np.argsort(random.permutation(groups.max() + 1)[groups], kind="stable")
            usable = ~unseen & ~np.isnan(judged.lessons)
            yield order[usable[order]][:size], np.flatnonzero(unseen & judged.reported)


def by_measure(values, rows, seen, unseen):
    """Verdicts by the cut and direction that do best on the same labels. A pair's cut is zero."""
    known = np.unique(values[seen])
    cuts = [0] if rows.kind == "pairwise" else [known[0] - 1, *(known[1:] + known[:-1]) / 2]
    rules = [0.5 + sign * np.sign(values - cut) / 2 for cut in cuts for sign in (1, -1)]
    return max(rules, key=lambda sides: np.mean(sides[seen] == rows.labels[seen]))[unseen]


def point(judged, size, repeats):
    """Each contender's accuracy with so many labels, and what became of the promise."""
    rows, right = judged.rows, defaultdict(lambda: np.zeros(len(judged.rows)))
    made, unreviewed, drawn = [], [], list(splits(judged, size, repeats))
    if np.mean([len(seen) for seen, _ in drawn]) < 0.95 * size:
        return None
    for seen, unseen in drawn:
        trained = choose(replace(rows, labels=judged.lessons)[seen], GOALS)
        later = rows[unseen]
        said = predict(trained.rule, later)
        sides = {"taught": said.side, "untaught": judged.untaught[unseen]}
        sides |= {n: by_measure(v, rows, seen, unseen) for n, v in judged.measures.items()}
        for name, side in sides.items():
            right[name][unseen] += (side == later.labels) / repeats
        cut = certify(trained.rows, trained.predictions, TARGET, GOALS.risk).min_confidence
        made.append(cut is not None)
        unreviewed += list((said.side == later.labels)[said.confidence >= (cut or np.inf)])
    groups = rows.groups[judged.reported]
    figures = {n: rate_interval(r[judged.reported].clip(0, 1), groups) for n, r in right.items()}
    covered = len(unreviewed) / repeats / len(groups)
    kept = f"{np.mean(unreviewed):.1%}" if unreviewed else "-"
    return figures, (f"{np.mean(made):.0%}", f"{covered:.0%}", kept)


def report(name, options):
    """Print a set's table, and return its curves."""
    chosen = SETS[name]
    judged = judge(chosen, options)
    reported = judged.reported.sum() if judged else 0
    print(f"\n{chosen.title}: {reported} rows reported", end="")
    if not reported:
        print(".")
        return {}
    print(f", and {len(judged.rows) - reported} more from the tuning quarter as labels.")
    if options.teacher:
        right = np.mean((judged.lessons == judged.rows.labels)[judged.reported])
        print(f"The labels are {options.teacher}'s, which is right in {right:.1%}.")
    points = {size: found for size in SIZES if (found := point(judged, size, options.repeats))}
    if left := [str(size) for size in SIZES if size not in points]:
        print(f"There are too few rows for {', '.join(left)} labels.")
    names = ["taught", "untaught", *judged.measures]
    print_table(
        ["Labels", *names, "90% is promised", "Unreviewed", "Agreement in those"],
        [
            [size, *(share(figures[name]) for name in names), *promise]
            for size, (figures, promise) in points.items()
        ],
    )
    curves = {n: {size: found[0][n].value for size, found in points.items()} for n in names}
    best = max(judged.measures, key=lambda name: sum(curves[name].values()))
    return {chosen.title: {n: curves[n] for n in ("taught", "untaught", best)}} if points else {}


if __name__ == "__main__":
    arguments = parser(__doc__)
    add = arguments.add_argument
    add("data", type=Path, help="the folder of the public sets")
    add("sets", nargs="*", metavar="SET", help=", ".join(NAMES))
    add("--rows", type=int, help="rows to report on; by default the scoreboard's")
    add("--tuning-rows", type=int, help="rows of the tuning quarter to add as labels; default all")
    add("--stored", action="store_true", help="ask no judge, and use the rows that are stored")
    add("--teacher", help="teach from this judge's stored verdicts, and not from people's")
    add("--repeats", type=int, default=3)
    add("--picture", type=Path, help="where to draw the curves, as SVG")
    options = arguments.parse_intermixed_args()
    if unknown := set(options.sets) - set(SETS):
        arguments.error(f"no such set: {', '.join(unknown)}")
    drawn = {}
    for name in options.sets or NAMES:
        drawn |= report(name, options)
    if options.picture and drawn:
        options.picture.write_text(picture(drawn, SIZES), encoding="utf-8")
