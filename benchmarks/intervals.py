"""Do the intervals cover, and is the agreement promise kept? Seeded simulations, with no model.

    python benchmarks/intervals.py [--runs 1000] [intervals] [metrics] [promise] [random]

Exits with 1 if a 95% interval covers under 93%, or promises fail more often than they state.
"""

import argparse
import sys
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from judgekit.calibrating.fit import choose, predict, train
from judgekit.calibrating.metrics import error_rates, finding
from judgekit.calibrating.metrics import metrics as measured
from judgekit.calibrating.options import Goals
from judgekit.calibrating.promise import certify
from judgekit.calibrating.rows import RowArrays
from judgekit.heads.model import Inputs
from judgekit.judging.member import Example
from judgekit.statistics import agreement
from judgekit.statistics.corrected import corrected_rate
from judgekit.statistics.intervals import mean_interval, rate_interval

LEAST_COVERAGE = 0.93


@dataclass(frozen=True)
class World:
    """Labels that are true at `rate`, and a judge whose classes lie `skill` deviations apart.

    Groups hold 1 to `largest` rows, and half of both the label's and the judge's noise is theirs.
    """

    rate: float
    groups: int
    largest: int = 1
    skill: float = 2.5
    pairs: bool = False
    slips: float = 0
    """The share of rows, often whole groups, that the judge takes for the other class."""
    levels: int = 0
    """Scores are rounded to so many values. With an odd number, pairs can tie."""
    taught: bool = False
    """Hidden states know as much again as the score does."""

    def __str__(self):
        rows = f"{self.groups} groups of 1-{self.largest}" if self.largest > 1 else self.groups
        return f"rate {self.rate}, {rows}"

    def draw(self, random, groups=None):
        count = groups or self.groups
        codes = np.repeat(np.arange(count), random.integers(1, self.largest + 1, count))

        def noise():
            return (random.normal(size=count)[codes] + random.normal(size=len(codes))) / 2**0.5

        labels = (noise() < ndtri(self.rate)).astype(float)
        seen = np.where(noise() < ndtri(self.slips), 1 - labels, labels) if self.slips else labels
        scores = ndtr((seen - 0.5) * self.skill + noise())
        if self.levels:
            scores = np.round(scores * (self.levels - 1)) / (self.levels - 1)
        kind = "pairwise" if self.pairs else "boolean"
        rows = RowArrays(kind, labels, scores, codes, np.zeros(len(codes), dtype=bool))
        if not self.taught:
            return rows
        states = np.column_stack([noise() for _ in range(30)])
        states[:, :10] += (seen[:, None] - 0.5) * self.skill / 10**0.5
        examples = (
            Example(score, Inputs({"judge:score": score}, {1: state[None]}))
            for score, state in zip(scores, states, strict=True)
        )
        return replace(rows, examples=[[each] for each in examples])


WORLDS = [World(0.5, 50), World(0.95, 50), World(0.95, 200), World(0.5, 40, 9), World(0.95, 40, 9)]


def fresh_groups(world, runs):
    """Groups enough to stand for the truth: about 50 rows for each run, and 5,000 at least."""
    return 100 * max(runs, 100) // (world.largest + 1)


def intervals(world, runs, random):
    """Yield the name, estimate and truth of each rate and mean."""
    for _ in range(runs):
        rows, rest = world.draw(random), world.draw(random, 20 * world.groups)
        yield "rate", rate_interval(rows.labels, rows.groups), world.rate
        mean = mean_interval(1 + 4 * rows.labels, rows.groups, bounds=(1, 5))
        yield "mean on a scale", mean, 1 + 4 * world.rate
        groups = np.concatenate([rows.groups, rest.groups + world.groups])
        # The lenient judge never fails a good row, and its rare misses are the hard case.
        for name, cut in (("even", 0.5), ("lenient", ndtr(world.skill / -2 + 1.3))):
            floor = name == "lenient"
            seen, unseen = (np.maximum(r.scores > cut, r.labels * floor) for r in (rows, rest))
            estimate = corrected_rate(rows.labels, seen, unseen, groups)
            yield f"corrected rate, {name} judge", estimate, world.rate


def metrics(world, runs, random):
    """The same for the figures of a calibration, against what its rule does on fresh rows."""
    fresh = world.draw(random, fresh_groups(world, runs))
    correlation = agreement.spearman(fresh.labels, fresh.scores)
    for _ in range(runs):
        rows = world.draw(random)
        if len(set(rows.labels)) < 2:
            continue  # Such a golden set is refused.
        trained = train(rows, Goals())
        seen, later = trained.predictions, predict(trained.rule, fresh)
        right, said = np.mean(later.side == fresh.labels), later.side.mean()
        chance = said * world.rate + (1 - said) * (1 - world.rate)
        edges = np.quantile(seen.probability, [0.2, 0.4, 0.6, 0.8])
        gaps = np.bincount(
            np.searchsorted(edges, later.probability), later.probability - fresh.labels
        )
        truths = {
            "accuracy": right,
            "balanced_accuracy": agreement.balanced_share(fresh.labels, later.side),
            "kappa": (right - chance) / (1 - chance),
            "auc": ndtr(world.skill / 2**0.5),
            "rank_correlation": correlation,
            "calibration_error": np.abs(gaps).sum() / len(fresh),
            "false_fail": 1 - later.side[fresh.labels == 1].mean(),
            "recall": 1 - later.side[fresh.labels == 0].mean(),
        }
        found = dict(measured(rows, seen)) | dict(error_rates(rows, seen, rows.vetoed))
        for name, truth in truths.items():
            yield name, found[name], truth


def coverage(simulation, world, runs, seed=0):
    """For each figure, how often its interval held the truth, and the interval's mean width."""
    found = defaultdict(list)
    for name, estimate, truth in simulation(world, runs, np.random.default_rng(seed)):
        found[name].append((estimate.low <= truth <= estimate.high, estimate.high - estimate.low))
    return {name: tuple(np.mean(values, axis=0)) for name, values in found.items()}


def promises(world, target, runs, seed=0):
    """How often a promise is made, how often it is false, and the mean coverage of those made."""
    random, goals = np.random.default_rng(seed), Goals(target_agreement=target, teach=world.taught)
    fresh, made = world.draw(random, fresh_groups(world, runs)), []
    for _ in range(runs):
        rows = world.draw(random)
        if len(set(rows.labels)) < 2:
            continue  # Such a golden set is refused.
        trained = choose(rows, goals)
        rule, cut = (
            trained.rule,
            certify(trained.rows, trained.predictions, target, goals.risk).min_confidence,
        )
        if cut is not None:
            later = predict(rule, fresh)
            covered = (later.confidence >= cut) & (later.side != 0.5)
            made.append((np.mean((later.side == fresh.labels)[covered]) < target, covered.mean()))
    false, share = np.sum(made, axis=0) if made else (0, 0)
    return len(made) / runs, false / runs, share / max(len(made), 1)


def random_judge(rate, runs, seed=0):
    """The findings on a judge that answers at random on 200 rows, as shares."""
    random, world = np.random.default_rng(seed), World(rate, 200, skill=0)
    found = defaultdict(float)
    for _ in range(runs):
        rows = world.draw(random)
        found[finding(rows, train(rows, Goals()).predictions, 0.7).status] += 1 / runs
    return found


def report_coverage(simulation, runs):
    print("\n| Figure | Data | Covers | Mean width |\n|---|---|---|---|")
    worlds = (
        WORLDS
        if simulation is intervals
        else [*WORLDS, World(0.5, 50, skill=3.3), World(0.5, 200, skill=1.2)]
    )
    lowest = 1.0
    for world in worlds:
        for name, (covers, width) in coverage(simulation, world, runs).items():
            print(f"| {name} | {world}, skill {world.skill} | {covers:.1%} | {width:.3f} |")
            lowest = min(lowest, covers)
    return lowest >= LEAST_COVERAGE


PROMISES = {
    "88% right, 50 labels": World(0.5, 50, skill=2.4),
    "88% right, 200 labels": World(0.5, 200, skill=2.4),
    "88% right, 500 labels": World(0.5, 500, skill=2.4),
    "88% right, 40 prompts of 1 to 9 rows": World(0.5, 40, 9, 2.4),
    "88% right, 5% violations, 400 labels": World(0.95, 400, skill=2.4),
    "88% right, 200 pairs, with ties": World(0.5, 200, skill=2.4, pairs=True, levels=5),
    "80% right, 200 labels, taught": World(0.5, 200, skill=1.7, taught=True),
    "69% right, 200 labels": World(0.5, 200, skill=1.0),
    "random, 5% violations, 200 labels": World(0.95, 200, skill=0),
    # These are just short of the target at every confidence, which is the hardest case.
    "89.5% at best, 200 labels": World(0.5, 200, skill=5, slips=0.105),
    "89.5% at best, 200 pairs": World(0.5, 200, skill=5, pairs=True, slips=0.105),
    "89.5% at best, 200 labels, tied scores": World(0.5, 200, skill=5, slips=0.105, levels=5),
    "89.5% at best, 60 prompts of 1 to 9 pairs": World(0.5, 60, 9, 5, True, slips=0.105),
    "89.5% at best, 200 labels, taught": World(0.5, 200, skill=3, slips=0.105, taught=True),
}


def report_promises(runs):
    print("\n| Judge and labels | 90% is promised | False promises | Coverage |\n|---|---|---|---|")
    worst = 0.0
    for name, world in PROMISES.items():
        made, false, share = promises(world, 0.9, runs)
        print(f"| {name} | {made:.1%} | {false:.1%} | {share:.0%} |", flush=True)
        worst = max(worst, false)
    # A rate that is exactly at the stated risk is measured above it half the time.
    return worst <= Goals.risk + 2 * (Goals.risk * (1 - Goals.risk) / runs) ** 0.5


def report_random(runs):
    print("\n| Share of true labels | Unfit | Too few labels | Fit |\n|---|---|---|---|")
    fit = 0.0
    for rate in (0.5, 0.8):
        found = random_judge(rate, runs)
        shares = (f"{found[status]:.1%}" for status in ("unfit", "inconclusive", "fit"))
        print(f"| {rate} | {' | '.join(shares)} |")
        fit += found["fit"]
    return not fit


PARTS = {
    "intervals": lambda runs: report_coverage(intervals, runs),
    "metrics": lambda runs: report_coverage(metrics, runs),
    "promise": report_promises,
    "random": report_random,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--runs", type=int, default=1000)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    sys.exit(not all([PARTS[part](options.runs) for part in options.parts or PARTS]))  # noqa: C419
