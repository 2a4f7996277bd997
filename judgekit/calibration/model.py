"""A calibration: a JSON data file. `schemas/calibration.schema.json` is generated from it."""

import base64
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from judgekit.calibration.figures import (
    Candidate,
    Confusion,
    Counts,
    Curves,
    Disagreement,
    ErrorRates,
    Finding,
    Forecast,
    Metrics,
    Probe,
    Promise,
    Teaching,
    TrueRate,
)
from judgekit.files import PathLike, atomic_write, read_text
from judgekit.results.model import JudgeInfo, RubricInfo
from judgekit.values import Usage, Value, digest, parse_stored

LabelKind = Literal["boolean", "numeric", "pairwise"]
Unit = Literal["response", "conversation"]


class Head(Value):
    """A function of one layer's state at the last token, as release 0.1.0 taught it."""

    layer: int
    strength: float = 1.0
    """The ridge penalty that it was fitted with."""
    weights: tuple[float, ...] = Field(min_length=1)
    bias: float
    """Zero for pairs, so that swapping two responses mirrors the verdict."""
    scale: tuple[float, float]
    """The function's value is squashed into this range."""


class Term(Value):
    weight: float
    usual: float = 0.0
    """Stands in where a row lacks the signal, such as a dimension that does not apply."""


class Blend(Value):
    """A linear function of a result's signals that takes the place of its score."""

    sources: tuple[str, ...]
    """What it learned from, the weightiest first."""
    terms: dict[str, Term]
    layers: tuple[int, ...] = ()
    states: str = ""
    """The weights of those layers' hidden states, as base64 of little-endian float32."""
    bias: float
    """Zero for pairs, so that swapping two responses mirrors the verdict."""
    scale: tuple[float, float]
    """The function's value is squashed into this range."""

    @model_validator(mode="after")
    def _states_can_be_read(self) -> Self:
        if len(base64.b64decode(self.states, validate=True)) % 4:
            raise ValueError("the weights of the hidden states are cut short")
        return self


class Rule(Value):
    """How a score, or a pair's `p_a`, becomes a verdict and a probability."""

    threshold: float | None = None
    """Scores from here up stand for a true label. Pairs and numeric labels have none."""
    curve: tuple[tuple[float, float], ...] = ()
    """Points of score and probability of a true label, to interpolate. A pair's start at 0.5."""
    veto_confidence: float = Field(default=0.5, ge=0.5, le=1)
    """How often a veto was right."""
    head: Head | Blend | None = None

    @model_validator(mode="after")
    def _curve_is_ordered(self) -> Self:
        scores = [score for score, _ in self.curve]
        if scores != sorted(scores) or not all(0 <= chance <= 1 for _, chance in self.curve):
            raise ValueError("the curve needs rising scores, each with a probability")
        return self


class Calibration(Value):
    """How far one judge can be trusted on one rubric, and how to read its scores."""

    format_version: Literal[1] = 1
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    rubric: RubricInfo
    judge: JudgeInfo
    criteria: tuple[dict[str, Any], ...] = ({},)
    """Each value that the rubric's `criterion` took in the golden set."""
    personas: tuple[str, ...] = ()
    """Hashes of the golden set's personas."""
    golden: str
    labels: LabelKind
    unit: Unit = "response"
    """What one label was about. A conversation is as good as the turn that decides its roll-up."""

    rule: Rule
    promise: Promise | None = None

    finding: Finding
    counts: Counts
    metrics: Metrics
    confusion: Confusion | None = None
    errors: ErrorRates | None = None
    curves: Curves = Curves()
    disagreements: tuple[Disagreement, ...] = ()
    true_rate: TrueRate | None = None
    audit: tuple[Probe, ...] = ()
    teaching: Teaching | None = None
    outlook: Forecast | None = None
    comparison: tuple[Candidate, ...] = ()
    """Every candidate, best first, when there were several. The rest describes the best."""
    notes: tuple[str, ...] = ()
    usage: Usage = Usage()

    @cached_property
    def hash(self) -> str:
        """Equal for calibrations that treat every result alike."""
        cut = self.promise and [self.promise.min_confidence]
        return digest(
            self.rubric.hash, self.judge.fingerprint, self.unit, self.rule.model_dump(), cut
        )

    def replace(self, **changes: object) -> Self:
        changed = super().replace(**changes)
        changed.__dict__.pop("hash", None)
        return changed

    def to_json(self) -> str:
        return self.model_dump_json(indent=1) + "\n"

    def save(self, path: PathLike) -> None:
        with atomic_write(path) as file:
            file.write(self.to_json())


def persona_hash(persona: str) -> str:
    return digest(persona.split())


def load_calibration(source: PathLike | Calibration) -> Calibration:
    """Read a calibration file, or pass on one already in memory."""
    if isinstance(source, Calibration):
        return source
    advice = "Make one with `judgekit calibrate RUBRIC GOLDEN --out FILE`."
    return parse_stored(Calibration, read_text(source), source, "calibration", advice)
