"""A consensus report in words, for the terminal and the HTML page alike."""

from judgekit.phrases import count, first_few
from judgekit.replaying.consensus.model import (
    MEASURES,
    BaselineCheck,
    Consensus,
    Difference,
    Mean,
    Measure,
)
from judgekit.statistics import formatting

NAMES: dict[Measure, str] = {
    "lexical": "lexical",
    "semantic": "semantic",
    "trait_variance": "trait variance",
    "trait_level": "trait level",
}


def taken(run: Consensus) -> list[Measure]:
    return [m for m in MEASURES if any(getattr(c, m) for c in run.conditions.values())]


def number(value: float | None, sign: str = "") -> str:
    return "-" if value is None else f"{value:{sign}z.3f}"


def span(mean: Mean | None, sign: str = "") -> str:
    if mean is None or mean.low is None or mean.high is None:
        return ""
    return formatting.span(mean.low, mean.high, f"{sign}z.3f")


def p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def leader(difference: Difference) -> str:
    """The condition that a difference favours."""
    ahead = (difference.difference.mean > 0) != (difference.measure == "trait_variance")
    return difference.condition if ahead else difference.other


def verdict(difference: Difference) -> str:
    if not difference.real:
        return "could be chance"
    quality = "shows more" if difference.measure == "trait_level" else "is steadier"
    return f"real: {leader(difference)} {quality}"


def headline(run: Consensus) -> str:
    if run.baseline:
        return _against(run.baseline)
    if not run.differences:
        return "No two conditions can be compared."
    real = [d for d in run.differences if d.real and d.measure != "trait_level"]
    if not real:
        return "No difference in stability is larger than chance could give."
    for name in run.conditions:
        own = [d for d in real if name in (d.condition, d.other)]
        met = {side for d in own for side in (d.condition, d.other)}
        if met == run.conditions.keys() and all(leader(d) == name for d in own):
            return f"{name} is the most stable condition."
    leads: dict[str, list[str]] = {}
    for d in real:
        behind = d.other if leader(d) == d.condition else d.condition
        leads.setdefault(f"{leader(d)} is more stable than {behind}", []).append(NAMES[d.measure])
    return "; ".join(f"{lead} ({', '.join(names)})" for lead, names in leads.items()) + "."


def _against(check: BaselineCheck) -> str:
    worse = [f"{c.condition} ({NAMES[c.measure]})" for c in check.changes if c.real]
    if worse:
        return f"Worse than the baseline: {', '.join(worse)}."
    if check.missing:
        return f"Only the baseline measured {first_few(check.missing, 3)}."
    if not check.changes:
        return "No probe was measured in both this run and the baseline."
    return "Nothing is significantly worse than the baseline."


def about(run: Consensus) -> str:
    method = run.method
    parts = [
        count(len(run.probes), "probe"),
        method.temperature and f"temperature {method.temperature:g}",
        method.embedder and f"embedded by {method.embedder.name}",
        method.judge and f"judged by {method.judge.name}",
    ]
    return " · ".join(part for part in parts if isinstance(part, str))
