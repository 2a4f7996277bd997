"""A calibration: a JSON data file. `schemas/calibration.schema.json` is generated from it."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import Field, FiniteFloat, TypeAdapter, model_validator

from judgekit.calibration.figures import (
    Candidate,
    Confusion,
    Counts,
    CriterionAgreement,
    Curves,
    Disagreement,
    ErrorRates,
    Finding,
    Forecast,
    Metrics,
    Probe,
    Promise,
    Rewards,
    Teaching,
    TrueRate,
)
from judgekit.files import PathLike, atomic_write, read_text
from judgekit.heads.model import Head, encode_weights
from judgekit.heads.numbers import ODDS, WANTED
from judgekit.judging.distribution import sigmoid
from judgekit.results.model import JudgeInfo, RubricInfo
from judgekit.values import Usage, Value, digest, parse_stored

LabelKind = Literal["boolean", "numeric", "pairwise"]
Unit = Literal["response", "conversation", "criterion"]


class Rule(Value):
    """How a score, or a pair's `p_a`, becomes a verdict and a probability."""

    threshold: float | None = None
    """Scores from here up stand for a true label. Pairs and numeric labels have none."""
    curve: tuple[tuple[float, float], ...] = ()
    """Points of score and probability of a true label, to interpolate. A pair's start at 0.5."""
    veto_confidence: float = Field(default=0.5, ge=0.5, le=1)
    """How often a veto was right."""
    head: Head | None = None
    """It gives the score while the row is judged, or each criterion's probability. Then the
    threshold and the curve are about the least kept criterion."""
    converted_from: dict[str, Any] | None = Field(default=None, exclude_if=lambda v: v is None)
    """The head as release 0.1.0 stored it, since its results name the calibration by that."""

    @property
    def per_criterion(self) -> bool:
        return bool(self.head and self.head.per_criterion)

    @model_validator(mode="before")
    @classmethod
    def _convert_first_head(cls, given: Any) -> Any:
        """Release 0.1.0 read one layer's state at the prompt's end."""
        old = given.get("head") if isinstance(given, dict) else None
        if not isinstance(old, dict) or "weights" not in old:
            return given
        weights = TypeAdapter(list[FiniteFloat]).validate_python(old["weights"])
        head = {name: old.get(name) for name in ("bias", "scale")}
        head |= {"sources": ["states"], "layers": [old.get("layer")]}
        return given | {"head": head | {"states": encode_weights(weights)}, "converted_from": old}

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
    profiles: tuple[str, ...] = ()
    """Each profile through which the golden rows were read, or `none`. Empty where unknown."""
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
    by_criterion: tuple[CriterionAgreement, ...] = ()
    """For each criterion that has enough labels, the worst first."""
    audit: tuple[Probe, ...] = ()
    rewards: Rewards | None = None
    teaching: Teaching | None = None
    outlook: Forecast | None = None
    comparison: tuple[Candidate, ...] = ()
    """Every candidate, best first, when there were several. The rest describes the best."""
    notes: tuple[str, ...] = ()
    usage: Usage = Usage()

    @model_validator(mode="before")
    @classmethod
    def _find_profile(cls, given: Any) -> Any:
        """Earlier releases kept only the first row's, which speaks for one criterion."""
        with suppress(TypeError, KeyError, AttributeError):  # The fields' own checks say why.
            if "profiles" not in given and len(given["criteria"]) == 1:
                return given | {"profiles": [given["judge"]["settings"].get("profile", "none")]}
        return given

    @cached_property
    def hash(self) -> str:
        """Equal for calibrations that treat every result alike."""
        cut = self.promise and [self.promise.min_confidence]
        rule = self.rule.model_dump()
        rule["head"] = rule.pop("converted_from", rule["head"])
        return digest(self.rubric.hash, self.judge.fingerprint, self.unit, rule, cut)

    @property
    def worst_question(self) -> CriterionAgreement | None:
        """Of the criteria that the judge answers and gets wrong, the one that agrees least."""
        return next((c for c in self.by_criterion if not c.checked and c.agreement.value < 1), None)

    @property
    def criteria_rule(self) -> str | None:
        """In words, what a head for criteria does."""
        if not ((head := self.rule.head) and head.per_criterion):
            return None
        if self.teaching and self.teaching.kept:
            return "A rule is broken where the taught judge finds that likelier than not."
        own = sigmoid(-head.terms[WANTED].weight / head.terms[ODDS].weight)
        return (
            f"A rule is broken where the judge gives it a chance below {own:.4g} of being kept. "
            "Without this calibration, that is 0.5."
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


def threshold_sentence(c: Calibration) -> str | None:
    """What passes, in words. Pairs and ratings have no threshold."""
    if (cut := c.rule.threshold) is None or c.criteria_rule:
        return c.criteria_rule
    what = "A turn" if c.unit == "conversation" else "A response"
    high, low = ("passes", "fails") if c.rubric.higher_is_better else ("fails", "passes")
    scale = ", on a scale from {:g} to {:g}".format(*c.rubric.scale) if c.rubric.scale else ""
    vetoes = " Some faults fail it at any score." * bool(c.errors and c.errors.false_veto.value)
    return f"{what} {high} with a score of {cut:g} or more, and {low} below that{scale}.{vetoes}"


def persona_hash(persona: str) -> str:
    return digest(persona.split())


def load_calibration(source: PathLike | Calibration) -> Calibration:
    """Read a calibration file, or pass on one already in memory."""
    if isinstance(source, Calibration):
        return source
    advice = "Make one with `judgekit calibrate RUBRIC GOLDEN --out FILE`."
    return parse_stored(Calibration, read_text(source), source, "calibration", advice)
