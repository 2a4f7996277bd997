"""A rubric's front matter, as typed values. docs/rubrics.md describes each key."""

import math
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from judgekit.rubric.criteria import Criterion, parse_criterion
from judgekit.values import Value

FORMAT = 1
MOST_SCALE_POINTS = 1001

Code = Annotated[str, BeforeValidator(lambda v: v if isinstance(v, str) else repr(v))]
"""A Jinja expression, or a text template. A bare YAML number or boolean stands for itself."""
EmptyIsDefault = BeforeValidator(lambda value: {} if value is None else value)


class Section(Value):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class Input(Section):
    default: Any = None
    type: Literal["text", "number", "boolean", "list", "object", "criteria"] | None = None
    choices: tuple[str, ...] | None = None
    min: float | None = None
    max: float | None = None
    aliases: tuple[str, ...] = ()
    criterion: bool = False
    description: str = ""

    @property
    def required(self) -> bool:
        return "default" not in self.model_fields_set


class Scale(Section):
    min: int | float
    max: int | float
    step: int | float = Field(default=1, gt=0)
    levels: dict[int | float, str] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if not 1 <= (self.max - self.min) / self.step < MOST_SCALE_POINTS:
            raise ValueError(f"from min to max there must be 2 to {MOST_SCALE_POINTS} steps")
        return self

    @property
    def middle(self) -> float:
        return (self.min + self.max) / 2

    @cached_property
    def numerals(self) -> dict[str, int | float]:
        """Each way to write a point of the scale."""
        written = {str(point): point for point in self.points}
        whole = all(isinstance(point, int) for point in self.points)
        return written if whole else written | {str(float(p)): p for p in self.points}

    @cached_property
    def most_digits(self) -> float:
        """The length of the longest numeral. Endless if any has a sign or a decimal point."""
        return max(len(text) if text.isdigit() else math.inf for text in self.numerals)

    @cached_property
    def points(self) -> list[int | float]:
        steps = round((self.max - self.min) / self.step)
        return [self.nearest(self.min + i * self.step) for i in range(steps + 1)]

    def nearest(self, value: float) -> int | float:
        """The point of the scale nearest to a value. Halves round up."""
        point = self.min + int((value - self.min) / self.step + 0.5) * self.step
        return int(point) if point == int(point) else round(point, 9)


class DimensionSpec(Section):
    question: str = ""
    when: Code | None = None
    optional: bool = False
    levels: dict[int | float, str] = Field(default_factory=dict)
    midpoint: float = Field(default=0.5, gt=0, lt=1)
    sharpness: float = Field(default=1, gt=0)
    shift: Code = "0"
    data: dict[str, Any] = Field(default_factory=dict)


class Check(Section):
    question: str
    each: Code = "[none]"


class Overall(Section):
    """One criterion for a whole card. With a `rule_question`, the persona's rules are others."""

    question: str
    rule_question: str | None = None


class Example(Section):
    """A worked example. Its other keys are the inputs, as in a row."""

    model_config = ConfigDict(extra="allow")

    answer: str | None = None
    card: dict[str, Any] | None = None
    dimension: str | None = None
    asks: str | None = None
    check: bool = False
    when: Code | None = None


class CardSpec(Section):
    """Where things are in the JSON card, and how it is filled when it is read."""

    dimensions_at: str = "dimension_scores"
    explanation_at: str = "explanation"
    quotes: tuple[str, ...] = ()
    entry: dict[str, Code] = Field(default_factory=dict)
    fields: dict[str, Code] = Field(default_factory=dict)
    compared: dict[str, Code] = Field(default_factory=dict)
    max_tokens: int = Field(default=1024, gt=0)


class Precondition(Section):
    """A second rubric whose score must be high enough for this one's to mean anything.

    In a comparison, a response that falls short loses to one that scores higher.
    """

    rubric: str
    at_least: Code


class Spec(Section):
    format: Literal[1] = 1
    name: str = Field(pattern=r"^\w[\w.-]*$")
    version: str = "1"
    description: str = ""
    pairwise: bool = False
    inputs: dict[str, Annotated[Input, EmptyIsDefault]] = Field(default_factory=dict)
    data: dict[str, Any] = Field(default_factory=dict)
    scale: Scale | None = None
    answers: dict[str, int | float] | None = Field(default=None, min_length=2)
    higher_is_better: Code = "true"
    dimensions: dict[str, Annotated[DimensionSpec, EmptyIsDefault]] = Field(default_factory=dict)
    dimensions_from: str | None = None
    criteria: tuple[Annotated[Criterion, BeforeValidator(parse_criterion)], ...] = ()
    criteria_from: str | None = None
    overall: Overall | None = None
    checks: dict[str, Check] = Field(default_factory=dict)
    features: dict[str, Code] = Field(default_factory=dict)
    examples: tuple[Example, ...] = ()
    contract: str | dict[str, Any] | None = Field(default=None, alias="schema")
    card: CardSpec = CardSpec()
    rules: dict[str, Code] = Field(default_factory=dict)
    precondition: Precondition | None = None

    @property
    def has_dimensions(self) -> bool:
        return bool(self.dimensions or self.dimensions_from)

    @property
    def has_criteria(self) -> bool:
        return bool(self.criteria or self.criteria_from)

    @model_validator(mode="before")
    @classmethod
    def _criteria_are_met_or_not(cls, given: Any) -> Any:
        if not (isinstance(given, dict) and (given.get("criteria") or given.get("criteria_from"))):
            return given
        scale = given.get("scale") or {"min": 0, "max": 1, "step": 0.01}
        ends = scale if isinstance(scale, dict) else dict(scale)
        return {"scale": scale, "answers": {"Yes": ends.get("max"), "No": ends.get("min")}} | given

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not (self.scale or self.contract or self.pairwise):
            raise ValueError("give a `scale`, a `schema` or `pairwise: true`")
        if self.has_dimensions and not self.scale:
            raise ValueError("`dimensions` need a `scale`")
        if self.dimensions_from and self.dimensions_from not in self.inputs:
            raise ValueError("`dimensions_from` must name one of the `inputs`")
        if self.criteria_from and self.criteria_from not in self.inputs:
            raise ValueError("`criteria_from` must name one of the `inputs`")
        if self.pairwise and (self.scale or self.rules):
            raise ValueError("a pairwise rubric has no `scale` or `rules`")
        low, high = (self.scale.min, self.scale.max) if self.scale else (0, 1)
        if any(not low <= value <= high for value in (self.answers or {}).values()):
            raise ValueError(f"each of the `answers` must stand for a value from {low} to {high}")
        if "label" in self.inputs:
            raise ValueError("`label` cannot be an input: the judge never sees it")
        return self

    @model_validator(mode="after")
    def _can_ask_yes_or_no(self) -> Self:
        closed = self.checks or self.overall or self.has_criteria
        if closed and len(set((self.answers or {}).values())) != 2:
            raise ValueError("`checks` and criteria need two `answers`, such as {Yes: 5, No: 1}")
        if self.overall and (self.checks or not self.has_dimensions):
            raise ValueError("`overall` needs `dimensions`, and takes the place of `checks`")
        return self
