"""The options of `calibrate`, as keywords. The command line's flags have the same names."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from judgekit.calibrating.fit import Goals
from judgekit.calibrating.golden import GoldenSource
from judgekit.errors import InputError
from judgekit.files import PathLike
from judgekit.judging.examiner import MethodChoice
from judgekit.run.options import JudgeOptions
from judgekit.run.settings import AnyPath, OneOrMore, RunSettings, Share


class CalibrateOptions(JudgeOptions, total=False):
    """As for `score`, except that several judges are measured side by side."""

    variables: Mapping[str, Any] | None
    method: MethodChoice | None
    passes: int | None
    draws: int | None
    skip_bad_rows: bool | None
    progress: bool | None
    turns: Literal["last", "each"] | None
    allow_failures: int | None
    columns: Mapping[str, str] | None
    scores: str | Sequence[str] | None
    """Dotted paths to stored scores, which are measured in place of a judge."""
    raters: str | None
    """The field that lists each rater's label, or several fields joined by commas."""
    group_by: str | None
    """The field that rows share when they are not independent. By default, the prompt."""
    split: str | None
    """Use only the rows with this `split`."""
    label_threshold: float | None
    """Numeric labels from here up are true."""
    floor: float | None
    min_precision: float | None
    min_recall: float | None
    target_agreement: float | None
    population: GoldenSource | None
    """Many judged rows, from which the golden rows were drawn at random."""
    audit: bool | None
    teach: bool | None
    out: PathLike | None
    """Where to save the calibration."""


class CalibrateSettings(RunSettings):
    scores: Annotated[tuple[str, ...], OneOrMore] = ()
    raters: str | None = None
    group_by: str | None = None
    split: str | None = None
    label_threshold: float | None = None
    floor: Share | None = Field(default=None, lt=1)
    min_precision: Share | None = None
    min_recall: Share | None = None
    target_agreement: Share | None = Field(default=None, lt=1)
    population: Any = None
    audit: bool = False
    out: AnyPath | None = None

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        if self.scores and (self.teach or self.audit):
            raise InputError(
                "--teach and --audit need a judge to ask, so they cannot use --scores."
            )
        if self.turns == "each" and self.scores and not self.judge:
            raise InputError(
                "--turns each needs a judge to ask. --scores has one score for each row."
            )
        return self

    def goals(self, candidates: int) -> Goals:
        shares = {"floor", "min_precision", "min_recall", "target_agreement", "teach"}
        # The same labels pick the best of several, so the candidates share the risk.
        return Goals(
            **self.model_dump(include=shares, exclude_none=True), risk=Goals.risk / candidates
        )
