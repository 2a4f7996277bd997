"""What a judge observed about one response, read or written, before any rule has run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from judgekit.heads.model import States
from judgekit.judging.distribution import Distribution
from judgekit.judging.member import Unscored
from judgekit.results.model import CriterionResult, Method
from judgekit.rubric.contract import Json

ONLY_SCORE = "score"


class Topic(NamedTuple):
    """The dimension that a rule belongs to, and how sure the judge is of that."""

    dimension: str
    chance: float


@dataclass(frozen=True)
class Observation:
    card: Json
    """The JSON that the judge wrote, or that code assembled from its answers."""
    method: Method | None
    """None if code decided all."""
    distributions: Mapping[str, Distribution] = field(default_factory=dict)
    """By dimension, or under `ONLY_SCORE`, wherever probabilities could be read."""
    evidence: Mapping[str, str] = field(default_factory=dict)
    """By dimension, where the card has no field for it."""
    criteria: tuple[CriterionResult, ...] = ()
    """The verdicts that the card was made from, if the rubric has criteria."""
    missing: tuple[Unscored, ...] = ()
    """Why some of those are unscored."""
    topics: Mapping[str, Topic] = field(default_factory=dict)
    """By the id of a criterion."""
    overall: Distribution | None = None
    """A taught head's answer for the whole card."""
    score: float | None = None
    """A taught head's, which the rules see in place of the card's own."""
    states: States = field(default_factory=dict)
    """For a taught head to read."""
    question_states: Mapping[str, States] = field(default_factory=dict)
    """The same, by the id of a criterion."""
