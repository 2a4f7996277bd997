"""A profile's arithmetic, shared by fitting it and applying it so that they agree."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from judgekit.judging.distribution import sigmoid
from judgekit.judging.profiles.model import Locator, Profile
from judgekit.judging.profiles.states import States
from judgekit.statistics.intervals import Floats

CLOSING_TAG = 1
"""Its row in `States.whole`."""


@dataclass(frozen=True)
class Fault:
    """Where a response is at fault, supposing that it is."""

    sentence: int
    quotable: float
    """The chance that this sentence is the one, and not another or something left out."""
    dimensions: dict[str, float]


def log_odds(profile: Profile, states: States, features: Mapping[str, float]) -> float:
    total = float(profile.whole(states.whole.ravel())[0])
    total += sum(weight * features[name] for name, weight in profile.features.items())
    if locator := profile.locator:
        total += float(locator.sentence(states.parts).min())
        total += locator.per_log_sentences * math.log(len(states.parts))
    return total


def fault(locator: Locator, states: States) -> Fault:
    kept = locator.sentence(states.parts)[:, 0]
    lowest, (slope, offset) = int(kept.argmin()), locator.quotable
    shares = softmax(locator.dimension(fault_inputs(states, lowest)))
    return Fault(
        sentence=lowest,
        quotable=sigmoid(slope * kept[lowest] + offset),
        dimensions=dict(zip(locator.dimensions, shares.tolist(), strict=True)),
    )


def rule_chances(locator: Locator, states: States, sentence: int, rules: Floats) -> Floats:
    return softmax(locator.rule(rules) @ locator.wanted_rule(fault_inputs(states, sentence)))


def fault_inputs(states: States, sentence: int) -> Floats:
    return np.concatenate([states.parts[sentence], states.whole[CLOSING_TAG]])


def softmax(values: Floats) -> Floats:
    weights: Floats = np.exp(values - values.max())
    return weights / float(weights.sum())
