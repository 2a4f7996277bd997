"""From samples to measures, their differences, the baseline check and the warnings."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from statistics import fmean

import regex

from judgekit.errors import InputError
from judgekit.judges.embedded.embedder import DEFAULT_EMBEDDER
from judgekit.replaying.consensus.model import (
    MEASURES,
    BaselineCheck,
    Component,
    ConditionResult,
    Consensus,
    ConsensusProbe,
    Difference,
    Draw,
    Mean,
    Means,
    Measure,
    Method,
    ProbeResult,
)
from judgekit.replaying.consensus.sampling import Sampled, Vectors
from judgekit.samples.fields import listed
from judgekit.statistics.consistency import (
    change_p_value,
    lexical_overlap,
    mean_cosine,
    mean_variance,
)
from judgekit.statistics.intervals import mean_interval
from judgekit.statistics.paired import drop_p_value, holm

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

_FAINT = 0.5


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
        (measure, first, second): _paired(measure, one.probes, other.probes)
        for measure in MEASURES
        for (first, one), (second, other) in combinations(conditions.items(), 2)
    }
    return _tested(changes, lambda _, values: change_p_value(values))


def _paired(
    measure: Measure, one: Mapping[str, ProbeResult], other: Mapping[str, ProbeResult]
) -> list[float]:
    pairs = ((getattr(one[id], measure), getattr(other[id], measure)) for id in one if id in other)
    return [first - second for first, second in pairs if None not in (first, second)]


def _tested(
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


def comparable(
    method: Method,
    probes: Mapping[str, ConsensusProbe],
    conditions: Iterable[str],
    baseline: Consensus,
    *,
    allow_mismatch: bool,
) -> tuple[str, ...]:
    """The mismatches that were allowed. This needs no samples, so it can refuse before any."""
    if baseline.conditions.keys().isdisjoint(conditions):
        raise InputError(
            f"Conditions pair by name, and the baseline has only {listed(baseline.conditions)}."
        )
    mismatches = tuple(_mismatches(method, probes, baseline))
    if mismatches and not allow_mismatch:
        raise InputError(
            f"The baseline was not measured the same way: {'; '.join(mismatches)}. "
            "Measure it again, or pass --allow-mismatch to compare anyway."
        )
    return mismatches


def check_baseline(run: Consensus, baseline: Consensus, *, allow_mismatch: bool) -> BaselineCheck:
    mismatches = comparable(
        run.method, run.probes, run.conditions, baseline, allow_mismatch=allow_mismatch
    )
    shared = [name for name in run.conditions if name in baseline.conditions]
    sides = {n: (run.conditions[n].probes, baseline.conditions[n].probes) for n in shared}
    changes = _tested(
        {(m, name, "baseline"): _paired(m, *sides[name]) for name in shared for m in MEASURES},
        _worse_p_value,
    )
    taken = {"lexical": True, "semantic": run.method.embedder, "trait_variance": run.method.judge}
    missing = tuple(
        f"{name}/{id}"
        for name, (now, before) in sides.items()
        for id in before
        if any(
            getattr(before[id], measure) is not None and getattr(now.get(id), measure, None) is None
            for measure in filter(taken.get, taken)
        )
    )
    passed = bool(changes) and not missing and not any(change.real for change in changes)
    return BaselineCheck(changes=changes, missing=missing, mismatches=mismatches, passed=passed)


def _worse_p_value(measure: Measure, changes: Sequence[float]) -> float:
    return drop_p_value([-change for change in changes] if measure == "trait_variance" else changes)


def _mismatches(
    method: Method, probes: Mapping[str, ConsensusProbe], baseline: Consensus
) -> Iterator[str]:
    for (name, now), (_, was) in zip(method, baseline.method, strict=True):
        if None not in (now, was) and _key(now) != _key(was):
            yield f"`{name}` was {_label(was)} and is {_label(now)}"
    judged = method.judge and baseline.method.judge
    for id, probe in probes.items():
        old = baseline.probes.get(id, probe)
        reworded = probe.prompt and old.prompt and probe.prompt != old.prompt
        if reworded or (judged and set(probe.target_traits) != set(old.target_traits)):
            yield f"the probe {id} has {'another prompt' if reworded else 'other traits'}"
            return


def _key(part: Component | float) -> object:
    return part.fingerprint if isinstance(part, Component) else part


def _label(part: Component | float) -> str:
    return f"{part.name} ({part.fingerprint[:6]})" if isinstance(part, Component) else f"{part:g}"


def warnings_for(
    run: Consensus, sampled: Mapping[str, Sampled], baseline: Consensus | None
) -> Iterator[str]:
    earlier = baseline.conditions if baseline else {}
    for name, result in run.conditions.items():
        found = [*_gaps(result), *_false_agreement(result)]
        if sampled[name].temperature_refused:
            found.append("the server refused the temperature, and sampled at its own.")
        yield from (f"{name}: {caution}" for caution in found)
    for name in earlier:
        if name not in run.conditions:
            yield f"{name}: only the baseline has this condition, so it is not compared."
    if run.method.embedder and run.method.embedder.name == DEFAULT_EMBEDDER and _not_latin(run):
        yield (
            "The default embedder was trained on English, and many replies are in another script. "
            "Use --embedder local:sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2."
        )


def _gaps(result: ConditionResult) -> Iterator[str]:
    draws = result.draws
    errors = {draw.reason: draw.error for draw in draws}
    for reason, count in Counter(draw.reason for draw in draws if draw.reason).items():
        yield f"{count} of {len(draws)} samples are left out as {reason}. {errors[reason]}"
    for why, count in Counter(draw.unscored for draw in draws if draw.unscored).items():
        yield f"the judge left {count} of {len(draws)} samples unscored as {why}."
    if few := sum(probe.lexical is None for probe in result.probes.values()):
        yield f"{few} of {len(result.probes)} probes have under two samples, and are not measured."
    if cut := sum(draw.cut_off for draw in draws):
        yield f"{cut} of {len(draws)} samples were cut off at the token limit."


def _false_agreement(result: ConditionResult) -> Iterator[str]:
    measured = [probe for probe in result.probes.values() if probe.lexical is not None]
    if {len({d.response for d in probe.samples if d.response}) for probe in measured} == {1}:
        yield (
            "every probe's samples are identical. The server may ignore the temperature and "
            "seed, or cache its replies; the agreement then says nothing about the persona."
        )
    if result.trait_level and result.trait_level.mean < _FAINT:
        yield "the traits hardly show, so a low trait variance is no sign of a stable persona."


def _not_latin(run: Consensus) -> bool:
    text = "".join(d.response or "" for result in run.conditions.values() for d in result.draws)
    return len(regex.findall(r"\p{Latin}", text)) < 0.7 * len(regex.findall(r"\p{L}", text))
