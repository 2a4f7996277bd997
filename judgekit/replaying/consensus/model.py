"""A consensus report, as it is stored."""

from datetime import UTC, datetime
from typing import Literal, Self

from pydantic import Field, PrivateAttr

from judgekit.files import PathLike, atomic_write, read_text
from judgekit.replaying.assistant import AssistantInfo, AssistantReply
from judgekit.results.model import UNFINISHED
from judgekit.values import Usage, Value, parse_stored

Measure = Literal["lexical", "semantic", "trait_variance", "trait_level"]
MEASURES: tuple[Measure, ...] = ("lexical", "semantic", "trait_variance", "trait_level")


class ConsensusProbe(Value):
    id: str
    prompt: str = ""
    target_traits: tuple[str, ...] = ()
    adversarial: bool = False


class Draw(AssistantReply):
    """One sample."""

    seed: int | None = None
    traits: dict[str, float] | None = None
    """Each trait's level, from 0 to 3."""
    unscored: str | None = None
    """Why the judge gave no levels, if it was asked."""


class ProbeResult(Value):
    """One condition on one probe. A measure needs two samples, and is otherwise null."""

    lexical: float | None = None
    semantic: float | None = None
    trait_variance: float | None = None
    trait_level: float | None = None
    samples: tuple[Draw, ...]


class Mean(Value):
    """A mean over probes and its 95% interval, which one probe cannot give."""

    mean: float
    low: float | None
    high: float | None
    probes: int


class Means(Value):
    lexical: Mean | None = None
    semantic: Mean | None = None
    trait_variance: Mean | None = None
    trait_level: Mean | None = None


class ConditionResult(Means):
    """Its own means are over all probes."""

    ordinary: Means
    adversarial: Means
    least_stable: tuple[str, ...]
    assistant: AssistantInfo | None = None
    system: str | None = None
    probes: dict[str, ProbeResult] = Field(repr=False)

    @property
    def draws(self) -> list[Draw]:
        return [draw for result in self.probes.values() for draw in result.samples]


class Difference(Value):
    """`condition` less `other`, paired by probe."""

    measure: Measure
    condition: str
    other: str
    difference: Mean
    p_value: float
    """Adjusted for all the differences that were tested together."""
    real: bool


class BaselineCheck(Value):
    changes: tuple[Difference, ...]
    """Each condition less its earlier self. `real` here means significantly worse."""
    missing: tuple[str, ...]
    """`CONDITION/PROBE` for each that the baseline measured and this run did not."""
    mismatches: tuple[str, ...]
    passed: bool


class Component(Value):
    name: str
    fingerprint: str


class Method(Value):
    """What the figures depend on, apart from the assistant. Null is unknown or not used."""

    temperature: float | None = None
    max_tokens: int | None = None
    embedder: Component | None = None
    judge: Component | None = None
    rubric: Component | None = None


class Consensus(Value):
    format_version: Literal[1] = 1
    kind: Literal["consensus"] = "consensus"
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    method: Method
    conditions: dict[str, ConditionResult]
    differences: tuple[Difference, ...]
    baseline: BaselineCheck | None = None
    probes: dict[str, ConsensusProbe] = Field(repr=False)
    warnings: tuple[str, ...] = ()
    usage: Usage = Usage()
    _inputs: tuple[PathLike, ...] = PrivateAttr(())

    @property
    def unfinished(self) -> bool:
        """Requests failed, and a rerun may mend them."""
        draws = (draw for result in self.conditions.values() for draw in result.draws)
        return any((draw.reason or draw.unscored) in UNFINISHED for draw in draws)

    def made_from(self, *inputs: PathLike) -> Self:
        self._inputs = inputs
        return self

    def save(self, path: PathLike) -> None:
        """Write the report as JSON. It never replaces a file that it was made from."""
        with atomic_write(path, inputs=self._inputs) as file:
            file.write(self.model_dump_json(indent=1) + "\n")


def load_consensus(source: PathLike | Consensus) -> Consensus:
    if isinstance(source, Consensus):
        return source
    advice = "Make one with `judgekit consensus CONFIG --out FILE`."
    return parse_stored(Consensus, read_text(source), source, "consensus report", advice)
