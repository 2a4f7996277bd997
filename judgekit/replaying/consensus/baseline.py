"""Checks a run against an earlier one: same conditions by name, same probes by id."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from judgekit.errors import InputError
from judgekit.replaying.consensus.measures import paired, tested
from judgekit.replaying.consensus.model import (
    MEASURES,
    BaselineCheck,
    Consensus,
    ConsensusProbe,
    Instrument,
    Measure,
    Method,
)
from judgekit.samples.fields import listed
from judgekit.statistics.paired import drop_p_value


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
    changes = tested(
        {(m, name, "baseline"): paired(m, *sides[name]) for name in shared for m in MEASURES},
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


def _key(part: Instrument | float) -> object:
    return part.fingerprint if isinstance(part, Instrument) else part


def _label(part: Instrument | float) -> str:
    return f"{part.name} ({part.fingerprint[:6]})" if isinstance(part, Instrument) else f"{part:g}"
