"""What a judge observed about one response, by either road, before any rule has run."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from judgekit.heads.model import States
from judgekit.judging.distribution import Distribution
from judgekit.results.model import Method
from judgekit.rubric.contract import Json

ONLY_SCORE = "score"


@dataclass(frozen=True)
class Observation:
    card: Json
    """The JSON that the judge wrote, or that code assembled from its answers."""
    method: Method
    distributions: Mapping[str, Distribution] = field(default_factory=dict)
    """By dimension, or under `ONLY_SCORE`, wherever probabilities could be read."""
    evidence: Mapping[str, str] = field(default_factory=dict)
    """By dimension, where the card has no field for it."""
    blamed: Collection[str] = ()
    """Dimensions that were named as the reason why a card fails, whatever their level."""
    overall: Distribution | None = None
    """The answer that decides a card, before it was spread over the dimensions."""
    score: float | None = None
    """A taught head's, which the rules see in place of the card's own."""
    states: States = field(default_factory=dict)
    """For a taught head to read."""


@dataclass(frozen=True)
class Diagnosis:
    """Where a failing response is at fault, as far as the judge can tell."""

    dimensions: Mapping[str, float] = field(default_factory=dict)
    """The chance that each is at fault."""
    sentence: str = ""
    rule: str = ""
