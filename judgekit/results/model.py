"""A result: one line of a results file. `schemas/result.schema.json` is generated from it."""

from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import Field

from judgekit.samples.model import Sample
from judgekit.values import Usage, Value

Method = Literal["profile", "logprobs", "logprobs-coarse", "sampled", "json"]
Winner = Literal["A", "B", "TIE"]
Verdict = Literal["met", "unmet", "not_applicable", "unscored"]
Reason = Literal[
    "invalid_reply",
    "cut_off",
    "low_mass",
    "refused",
    "too_long",
    "incoherent",
    "bad_row",
    "rule_error",
    "request_failed",
    "pending",
    "not_run",
]
UNFINISHED: frozenset[Reason] = frozenset({"request_failed", "pending", "not_run"})
"""Reasons that a rerun can mend."""

ReviewReason = Literal["unscored", "disputed", "uncertain", "tie"]


class RubricInfo(Value):
    name: str
    version: str
    hash: str = Field(repr=False)
    hash_without_rules: str | None = Field(
        default=None, repr=False, exclude_if=lambda value: value is None
    )
    """Of a rubric that lists its own rules, as a rules file does: all of it but those."""
    scale: tuple[float, float] | None = None
    higher_is_better: bool = True
    uses_persona: bool = True
    """False if the judge never saw the sample's persona, which then cannot have mattered."""
    variables: dict[str, Any] = Field(default_factory=dict, repr=False)
    """The rubric's inputs for this row, apart from those that the sample holds."""
    criterion: dict[str, Any] = Field(default_factory=dict)
    """The variables that define what is measured, such as `trait`."""


class JudgeInfo(Value):
    name: str
    """As the user named it. A panel's members are joined with `+`."""
    model: str
    """As served."""
    fingerprint: str = Field(repr=False)
    settings: dict[str, Any] = Field(default_factory=dict, repr=False)


class CalibrationInfo(Value):
    hash: str
    threshold: float | None = None
    probability: float | None = None
    """The calibrated probability that the label is true, or for a pair that it is A."""
    taught: bool = False
    """A taught head produced the score."""
    raw_score: float | None = None
    """The judge's own `score`, or `p_a`, before the calibration."""
    overruled: tuple[str, ...] = Field(default=(), exclude_if=lambda value: not value)
    """Only in results of release 0.2.0: critical failures of a row that a taught score passed."""


class Dimension(Value):
    """One dimension of a card, in the same shape for every rubric."""

    score: float
    """The expectation where probabilities were read, else the level."""
    level: float
    passed: bool
    """False when the level lies on the bad side of the scale's middle."""
    evidence: str | None = None
    explanation: str | None = None
    distribution: dict[str, float] | None = None
    mass: float | None = None


class CriterionResult(Value):
    """What became of one rule or checklist item."""

    id: str
    text: str
    verdict: Verdict
    probability: float | None = None
    """That it is met. None where it does not apply, or is unscored."""
    evidence: str | None = None
    """The passage of the response that counts against it, or why it is unscored."""
    weight: float = Field(default=1, exclude_if=lambda value: value == 1)
    """A negative one describes a fault, so that such a criterion is broken when it is met."""
    critical: bool = Field(default=False, exclude_if=lambda value: not value)
    doubtful: bool = Field(default=False, exclude_if=lambda value: not value)
    """The judge was too near to even odds for this verdict to be relied on."""
    test: str | None = Field(default=None, repr=False, exclude_if=lambda value: value is None)
    """A hash of its questions or check, and its weight. Runs are compared only where it agrees."""
    checked: bool = Field(default=False, exclude_if=lambda value: not value)
    """Code decided it, so no calibration adjusts it."""
    raw_probability: float | None = Field(default=None, exclude_if=lambda value: value is None)
    """The judge's own `probability`, where a calibration has adjusted that."""

    @property
    def applied(self) -> bool:
        return self.verdict in ("met", "unmet")

    @property
    def broken(self) -> bool:
        return self.verdict == ("met" if self.weight < 0 else "unmet")

    @property
    def kept(self) -> float:
        """The probability that it is not broken."""
        if self.probability is None:
            return float(not self.broken)
        return 1 - self.probability if self.weight < 0 else self.probability


class Vote(Value):
    """One opinion behind a result."""

    kind: Literal["order", "pass", "judge", "rubric", "response", "pair", "escalation"]
    name: str
    """`AB` or `BA`; a pass's number; a judge's or rubric's name; a response's index; `0-2`."""
    reason: Reason | None = None
    """Why this opinion is missing, if it is."""
    score: float | None = None
    passed: bool | None = None
    winner: Winner | None = None
    p_a: float | None = None
    """Always in the sample's own A and B, whichever was shown first."""
    disputed: bool = Field(default=False, exclude_if=lambda value: not value)
    """Of a ranking's pair: compared by itself, it would be flagged as `disputed`."""
    verdict: dict[str, Any] | None = None
    votes: tuple["Vote", ...] = ()


class Notice(Value):
    code: str
    message: str


class RunPlace(Value):
    """Where a line stands in the file that one run wrote, so that a missing line is noticed."""

    id: str
    row: int = Field(ge=1)
    rows: int | None = None
    """How many the run had. From a stream, only the last row, or the last before a pause, knows."""
    part: int = 1
    parts: int = 1
    """A conversation's row has a line for each turn, and then its roll-up."""


class Shared(Value):
    """What a stored turn's sample leaves to its conversation's roll-up."""

    rollup: str
    """The roll-up's `evaluation_id`."""
    messages: int
    """How many of the roll-up's messages come before the turn's own."""
    fields: tuple[str, ...]


class Result(Value):
    """One judgment, or the roll-up of a conversation's judgments."""

    format_version: Literal[1, 2] = 1
    """2 only on a stored turn that has `shared`."""
    id: str
    """The row's id. A turn's is `ROW#TURN`, and its conversation's roll-up has the row's own."""
    evaluation_id: str
    """A hash of the sample, rubric, judge and settings: the same on a rerun."""
    timestamp: datetime = Field(default_factory=lambda: datetime.now(UTC))
    kind: Literal["judgment", "rollup"] = "judgment"
    group_id: str
    """Results that share a conversation or prompt share this, and are not independent."""
    turn: int | None = None
    """Which assistant turn this is, from 1, when every turn was graded."""
    rubric: RubricInfo
    judge: JudgeInfo

    status: Literal["scored", "unscored"]
    reason: Reason | None = None
    error: str | None = None
    """The reason in words."""
    score: float | None = None
    passed: bool | None = None
    vetoed: bool = False
    """A rule failed the row whatever its score, so no threshold can pass it."""
    soft_veto: bool = Field(default=False, exclude_if=lambda value: not value)
    """Only in results of release 0.2.0: the judge's opinion alone raised the veto."""
    critical: tuple[str, ...] = ()
    """Codes of critical failures."""
    method: Method | None = None
    verdict: dict[str, Any] | None = None
    """The rubric's contract. A roll-up's has `turns`, `failing_turns`, `failing_share`,
    `unscored_turns`, `first_failing_turn`, `worst_turn`, `worst_score`, `trend` (the change in
    score per turn) and `allowed_failures`."""
    dimensions: dict[str, Dimension] = Field(default_factory=dict)
    criteria: tuple[CriterionResult, ...] = Field(default=(), exclude_if=lambda value: not value)
    """A verdict for each rule or checklist item. An unscored result keeps those that it has."""
    evidence: tuple[str, ...] = ()
    """Passages of the response that count against it."""
    distribution: dict[str, float] | None = None
    mass: float | None = None
    """The share of the judge's probability that fell on valid answers; a card's lowest."""

    winner: Winner | None = None
    p_a: float | None = None
    ranking: tuple[int, ...] | None = None
    """Indexes into `sample.responses`, best first."""

    confidence: float | None = None
    """From 0.5 to 1: how sure `passed` or `winner` is."""
    needs_review: bool = False
    review_reasons: tuple[ReviewReason, ...] = ()
    calibration: CalibrationInfo | None = None
    votes: tuple[Vote, ...] = ()
    warnings: tuple[Notice, ...] = ()
    failed_replies: tuple[str, ...] = ()
    usage: Usage = Usage()
    run_rows: int | None = None
    """On results streamed to stdout, how many rows the run had, so that a cut file is noticed."""
    run: RunPlace | None = Field(default=None, exclude_if=lambda value: value is None)
    shared: Shared | None = Field(default=None, exclude_if=lambda value: value is None)
    """This and `run` belong to the stored line. Reading it uses them up."""
    sample: Sample

    @property
    def is_turn(self) -> bool:
        """One turn of a conversation. Statistics count its roll-up instead."""
        return self.turn is not None

    @property
    def allowed_failures(self) -> int:
        """How many turns of a roll-up may fail."""
        return (
            int((self.verdict or {}).get("allowed_failures") or 0) if self.kind == "rollup" else 0
        )

    def flag(self, reason: ReviewReason) -> "Result":
        """This result, marked for a person to look at."""
        reasons = tuple(dict.fromkeys((*self.review_reasons, reason)))
        return self.replace(needs_review=True, review_reasons=reasons)

    def unflag(self, reason: ReviewReason) -> "Result":
        """This result, with one reason less to look at it."""
        reasons = tuple(other for other in self.review_reasons if other != reason)
        if reasons == self.review_reasons:
            return self
        return self.replace(needs_review=bool(reasons), review_reasons=reasons)


def result_schema() -> dict[str, Any]:
    draft = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    schema = Result.model_json_schema(mode="serialization")
    required = [name for name in schema["properties"] if not Result.model_fields[name].exclude_if]
    return draft | schema | {"required": required}


def falls_short(confidence: float | None, least: float | None) -> bool:
    # Rounded, because 1 - 0.07 falls short of 0.93 and a swap must not change what is kept.
    return round(confidence or 0, 12) < (least or 0)
