"""False alarms and power of the baseline gate and the trend alert, in seeded simulations.

    python benchmarks/alarms.py [--trials 500]

Gate trials call `gate` on simulated results. Trend trials call `find_alerts`, the function that
decides for `trend`, on arrays, as thirty looks at thousands of results each would take hours.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from scipy.special import ndtri

from judgekit.gating.alerts import History, Metric, find_alerts
from judgekit.gating.api import gate
from judgekit.results.model import CriterionResult, JudgeInfo, Result, RubricInfo
from judgekit.samples.model import Sample
from judgekit.statistics.intervals import exact_bounds

DIMENSIONS, LOOKS, REFERENCE, TURNS = 5, 30, 3000, 10
TEMPLATE = Result(
    id="",
    evaluation_id="",
    group_id="",
    kind="rollup",
    rubric=RubricInfo(name="simulated", version="1", hash="", scale=(1, 5)),
    judge=JudgeInfo(name="simulated", model="simulated", fingerprint=""),
    status="scored",
    sample=Sample(id=""),
)


@dataclass(frozen=True)
class Suite:
    rows: int = 300
    before: float = 0.95
    after: float = 0.95
    repeatability: float = 0.0
    """The correlation of a conversation's quality between the two runs."""
    group: int = 1
    """How many conversations share a prompt, and most of their luck."""


@dataclass(frozen=True)
class Rules:
    """The first rule changes, and the others do not."""

    rows: int = 20
    rules: int = 20
    before: float = 0.1
    after: float = 0.1
    others: float = 0.1
    """How often each other rule is broken."""
    repeatability: float = 0.0
    """The correlation, between the two runs, of how hard a conversation is on a rule."""
    triggers: int | None = None
    """How many conversations the first rule applies to, if not all."""


@dataclass(frozen=True)
class Traffic:
    daily: int = 300
    before: float = 0.95
    after: float = 0.95
    days: int = LOOKS
    """Days after the reference, with a look at the end of each."""
    fixed_baseline: bool = False
    group: int = 1
    one_dimension: bool = False
    """The rates are one dimension's, and only an alert that names it counts."""


def luck(rng, rows, group):
    """Standard normal, with a correlation of 0.8 inside a group."""
    shared = np.repeat(rng.normal(size=rows // group), group)
    return np.sqrt(0.8) * shared + np.sqrt(0.2) * rng.normal(size=rows)


def skewed_scores(rng, passed):
    """Most lie near the top of 1 to 5, and failures far below."""
    return 5 - np.where(passed, rng.beta(1, 6, len(passed)), 1 + 3 * rng.random(len(passed)))


def simulated_run(rng, quality, rate, group):
    passed = quality < ndtri(rate)
    scores = skewed_scores(rng, passed).tolist()
    failing = np.where(passed, 0, 1 + rng.binomial(TURNS - 1, 0.2, len(passed))).tolist()
    return [
        TEMPLATE.replace(
            id=str(row),
            group_id=str(row // group),
            passed=not failing[row],
            score=scores[row],
            verdict={"failing_share": failing[row] / TURNS},
        )
        for row in range(len(passed))
    ]


def gate_alarm(suite, rng):
    first, fresh = (luck(rng, suite.rows, suite.group) for _ in range(2))
    second = suite.repeatability * first + np.sqrt(1 - suite.repeatability**2) * fresh
    baseline = simulated_run(rng, first, suite.before, suite.group)
    return not gate(simulated_run(rng, second, suite.after, suite.group), baseline=baseline).passed


def judged_by_rules(suite, rng, hardness, rate):
    broken = hardness < ndtri([rate] + [suite.others] * (suite.rules - 1))
    applies = np.ones_like(broken)
    applies[suite.triggers or suite.rows :, 0] = False
    verdicts = np.where(applies, np.where(broken, "unmet", "met"), "not_applicable").tolist()
    doubt = rng.beta(1, 9, broken.shape)
    met = np.where(broken, doubt, 1 - doubt).mean(axis=1, where=applies)
    return [
        TEMPLATE.replace(
            id=str(row),
            group_id=str(row),
            kind="judgment",
            passed="unmet" not in own,
            score=1 + 4 * float(met[row]),
            criteria=tuple(map(criterion, range(suite.rules), own)),
        )
        for row, own in enumerate(verdicts)
    ]


@cache
def criterion(number, verdict):
    return CriterionResult(id=str(number), text=f"Rule {number}", verdict=verdict)


def rule_alarm(suite, rng):
    """With a real change, only a failure that names the changed rule counts."""
    first, fresh = rng.normal(size=(2, suite.rows, suite.rules))
    second = suite.repeatability * first + np.sqrt(1 - suite.repeatability**2) * fresh
    baseline = judged_by_rules(suite, rng, first, suite.before)
    report = gate(judged_by_rules(suite, rng, second, suite.after), baseline=baseline)
    named = any((rule.id, rule.answer) == ("0", "worse") for rule in report.baseline.rules)
    return not report.passed and (named or suite.before == suite.after)


def simulated_series(traffic, rng):
    rows = REFERENCE + traffic.days * traffic.daily
    cut = ndtri(np.where(np.arange(rows) < REFERENCE, traffic.before, traffic.after))
    # Independent measures are the worst case for false alarms across them.
    passed, *kept = (
        luck(rng, rows, traffic.group)
        < (cut if index == traffic.one_dimension else ndtri(traffic.before))
        for index in range(1 + DIMENSIONS)
    )
    return [
        Metric("pass_rate", passed.astype(float), True),
        Metric("mean_score", skewed_scores(rng, passed), True),
        Metric("unscored", (rng.random(rows) < 0.02).astype(float), False),
        *(Metric("dimension", 1.0 - ok, False, str(index)) for index, ok in enumerate(kept)),
    ]


def trend_alarm(traffic, rng):
    """Whether any look alerts. With a real change, only an alert on the changed rate counts."""
    series = simulated_series(traffic, rng)
    changed = ("dimension", "0") if traffic.one_dimension else ("pass_rate", None)
    for day in range(1, traffic.days + 1):
        rows = REFERENCE + day * traffic.daily
        starts = range(REFERENCE if traffic.fixed_baseline else 0, rows, traffic.daily)
        history = History(
            [replace(one, values=one.values[:rows]) for one in series],
            np.arange(rows) // traffic.group,
            {str(start): start for start in starts},
        )
        found = {(a.measure, a.dimension) for a in find_alerts(history, alpha=0.05, looks=LOOKS)}
        if changed in found or (found and traffic.before == traffic.after):
            return True
    return False


def gate_case(**fields):
    return partial(gate_alarm, Suite(**fields))


def rule_case(**fields):
    return partial(rule_alarm, Rules(**fields))


def trend_case(**fields):
    return partial(trend_alarm, Traffic(**fields))


CASES: dict[str, Callable[[np.random.Generator], bool]] = {
    "gate, no change, independent runs": gate_case(),
    "gate, no change, repeatable runs": gate_case(repeatability=0.8),
    "gate, no change, 50 conversations": gate_case(rows=50),
    "gate, no change, 30 prompts of 10": gate_case(group=10),
    "gate, 95% to 85%, independent runs": gate_case(after=0.85),
    "gate, 95% to 85%, repeatable runs": gate_case(after=0.85, repeatability=0.8),
    "trend, no change, 30 looks": trend_case(),
    "trend, no change, 30 looks, fixed baseline": trend_case(fixed_baseline=True),
    "trend, no change, 30 looks, prompts of 10": trend_case(group=10),
    "trend, 95% to 85%, one look": trend_case(after=0.85, days=1),
    "trend, 95% to 85%, fixed baseline": trend_case(after=0.85, days=1, fixed_baseline=True),
    "trend, 95% to 85%, over three days of 100": trend_case(after=0.85, days=3, daily=100),
    "trend, one dimension from 5% to 15%": trend_case(after=0.85, days=1, one_dimension=True),
    "rules, no change, independent runs": rule_case(),
    "rules, no change, same scripts": rule_case(repeatability=0.8),
    "rules, no change, all at 30%": rule_case(before=0.3, after=0.3, others=0.3),
    "rules, 10% to 60%, independent runs": rule_case(after=0.6),
    "rules, 10% to 60%, same scripts": rule_case(after=0.6, repeatability=0.8),
    "rules, 10% to 60%, independent, others at 2%": rule_case(after=0.6, others=0.02),
    "rules, 10% to 60%, independent, others at 30%": rule_case(after=0.6, others=0.3),
    "rules, 10% to 60%, same scripts, others at 30%": rule_case(
        after=0.6, others=0.3, repeatability=0.8
    ),
    "rules, 10% to 60%, independent, others at 30%, 30 conversations": rule_case(
        after=0.6, others=0.3, rows=30
    ),
    "rules, never to always in the 9 of 100 that trigger it": rule_case(
        rows=100, triggers=9, before=0, after=1
    ),
}


def alarms(case, trials, seed=0):
    rng = np.random.default_rng(seed)
    return sum(CASES[case](rng) for _ in range(trials))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500)
    parser.add_argument("--only", default="", help="Run the cases whose name holds this text.")
    options = parser.parse_args()
    print("| Case | Alarms | 95% interval |\n|---|---|---|")
    for seed, case in enumerate(CASES):
        if options.only in case:
            count = alarms(case, options.trials, seed)
            low, high = exact_bounds(count, options.trials)
            print(
                f"| {case} | {count / options.trials:.1%} | {low:.1%} to {high:.1%} |", flush=True
            )


if __name__ == "__main__":
    main()
