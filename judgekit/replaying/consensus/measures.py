"""From samples to measures, their means over probes, and the differences between conditions."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import combinations
from statistics import fmean

from judgekit.replaying.consensus.embedding import Vectors
from judgekit.replaying.consensus.model import (
    MEASURES,
    ConditionResult,
    ConsensusProbe,
    Difference,
    Draw,
    Mean,
    Means,
    Measure,
    ProbeResult,
)
from judgekit.replaying.consensus.sampling import Sampled
from judgekit.statistics.consistency import (
    change_p_value,
    lexical_overlap,
    mean_cosine,
    mean_variance,
)
from judgekit.statistics.intervals import mean_interval
from judgekit.statistics.paired import holm

ALPHA = 0.05
_LEAST_STABLE = 3
_LIMITS: dict[Measure, tuple[float, float]] = {
    "lexical": (0, 1),
    "semantic": (-1, 1),
    "trait_variance": (0, math.inf),
    "trait_level": (0, 3),
}

Changes = Mapping[tuple[Measure, str, str], Sequence[float]]
"""For a measure, a condition and what it is set against: the difference on each probe."""


def measure_condition(
    sampled: Sampled, probes: Mapping[str, ConsensusProbe], vectors: Vectors
) -> ConditionResult:
    results = {id: _measure_probe(draws, vectors) for id, draws in sampled.draws.items()}
    measured = {id: (r.semantic or 0, r.lexical) for id, r in results.items() if _measured(r)}
    return ConditionResult(
        **dict(_means(results.values())),
        ordinary=_means(r for id, r in results.items() if not probes[id].adversarial),
        adversarial=_means(r for id, r in results.items() if probes[id].adversarial),
        least_stable=tuple(sorted(measured, key=measured.__getitem__)[:_LEAST_STABLE]),
        assistant=sampled.assistant,
        system=sampled.system,
        probes=results,
    )


def _measured(result: ProbeResult) -> bool:
    return result.lexical is not None


def _measure_probe(draws: Sequence[Draw], vectors: Vectors) -> ProbeResult:
    texts = [draw.response for draw in draws if draw.response]
    levels = [[draw.traits[name] for name in sorted(draw.traits)] for draw in draws if draw.traits]
    return ProbeResult(
        lexical=lexical_overlap(texts) if len(texts) > 1 else None,
        semantic=mean_cosine([vectors[t] for t in texts]) if len(texts) > 1 and vectors else None,
        trait_variance=mean_variance(levels) if len(levels) > 1 else None,
        trait_level=fmean(map(fmean, levels)) if len(levels) > 1 else None,
        samples=tuple(draws),
    )


def _means(results: Iterable[ProbeResult]) -> Means:
    values: dict[Measure, list[float]] = {}
    for result in results:
        for measure in MEASURES:
            if (value := getattr(result, measure)) is not None:
                values.setdefault(measure, []).append(value)
    return Means(**{name: _mean(found, *_LIMITS[name]) for name, found in values.items()})


def _mean(values: Sequence[float], lowest: float = -math.inf, highest: float = math.inf) -> Mean:
    found = mean_interval(values)
    low, high = (max(found.low, lowest), min(found.high, highest)) if found.n > 1 else (None, None)
    return Mean(mean=found.value, low=low, high=high, probes=found.n)


def between_conditions(conditions: Mapping[str, ConditionResult]) -> tuple[Difference, ...]:
    changes = {
        (measure, first, second): paired(measure, one.probes, other.probes)
        for measure in MEASURES
        for (first, one), (second, other) in combinations(conditions.items(), 2)
    }
    return tested(changes, lambda _, values: change_p_value(values))


def paired(
    measure: Measure, one: Mapping[str, ProbeResult], other: Mapping[str, ProbeResult]
) -> list[float]:
    pairs = ((getattr(one[id], measure), getattr(other[id], measure)) for id in one if id in other)
    return [first - second for first, second in pairs if None not in (first, second)]


def tested(
    changes: Changes, test: Callable[[Measure, Sequence[float]], float]
) -> tuple[Difference, ...]:
    """Tests the changes as one family, so that `ALPHA` holds for all of them together."""
    usable = {key: values for key, values in changes.items() if values}
    p_values = holm([test(measure, values) for (measure, _, _), values in usable.items()])
    return tuple(
        Difference(
            measure=measure,
            condition=condition,
            other=other,
            difference=_mean(values),
            p_value=p_value,
            real=p_value <= ALPHA,
        )
        for ((measure, condition, other), values), p_value in zip(
            usable.items(), p_values, strict=True
        )
    )
