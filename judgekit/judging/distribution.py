"""A judge's answer to one question, as probabilities over the scale."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from statistics import fmean

from judgekit.results.model import Method

LEAST_MASS = 0.25
"""With less of the judge's probability on valid answers there is no score (Chen et al. 2025)."""

_SUREST = 1 - 1e-6


@dataclass(frozen=True)
class Distribution:
    shares: Mapping[float, float]
    """Each value's probability, summing to 1."""
    mass: float
    """How much of the judge's probability, or how many of its draws, fell on valid answers."""
    method: Method

    @classmethod
    def of(cls, weights: Iterable[tuple[float, float]], method: Method) -> "Distribution":
        totals: defaultdict[float, float] = defaultdict(float)
        for value, weight in weights:
            totals[value] += weight
        mass = sum(totals.values())
        shares = {value: totals[value] / mass for value in sorted(totals) if totals[value] > 0}
        return cls(shares, min(mass, 1.0), method)

    @cached_property
    def mean(self) -> float:
        """The probability-weighted mean."""
        return sum(value * share for value, share in self.shares.items())

    def quantile(self, share: float) -> float:
        totals = zip(self.shares, accumulate(self.shares.values()), strict=True)
        return next((value for value, total in totals if total >= share), max(self.shares))

    def log_odds(self, value: float) -> float:
        return logit(self.shares.get(value, 0))

    def tilted(
        self, low: float, high: float, midpoint: float, sharpness: float, shift: float = 0
    ) -> "Distribution":
        """A two-answer distribution, with `midpoint` moved to even odds and the odds scaled.

        A small judge's Yes and No stay close together, and off centre. A sure answer stays sure.
        """
        if (midpoint, sharpness, shift) == (0.5, 1, 0):
            return self
        p = sigmoid(sharpness * (self.log_odds(high) + shift - logit(midpoint)))
        return replace(self, shares={low: 1 - p, high: p})

    def as_json(self) -> dict[str, float]:
        return {f"{value:g}": round(share, 6) for value, share in self.shares.items()}


def mixture(parts: Sequence[Distribution]) -> Distribution:
    weights = ((v, share / len(parts)) for part in parts for v, share in part.shares.items())
    mixed = Distribution.of(weights, weakest(part.method for part in parts) or "json")
    return Distribution(mixed.shares, fmean(part.mass for part in parts), mixed.method)


def least_mass(answers: Iterable[Distribution]) -> float | None:
    """A profile reads no tokens, so it has no mass to report."""
    return min((round(a.mass, 6) for a in answers if a.method != "profile"), default=None)


def weakest(methods: Iterable[Method | None]) -> Method | None:
    """The method to report for a result that used several. What code decided has none."""
    order: list[Method] = ["profile", "logprobs", "logprobs-coarse", "sampled", "json"]
    return max(filter(None, methods), key=order.index, default=None)


def logit(p: float) -> float:
    p = min(max(p, 1 - _SUREST), _SUREST)
    return math.log(p) - math.log(1 - p)


def sigmoid(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2
