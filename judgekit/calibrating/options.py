"""The options of `calibrate`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from judgekit.errors import InputError
from judgekit.files import PathLike
from judgekit.results.model import Result
from judgekit.run.options import JudgingOptions, Option, TurnOptions, instance, path, rows, share
from judgekit.run.settings import RunSettings
from judgekit.samples.reader import Source

GoldenSource = Source | Iterable[Result]


@dataclass(frozen=True)
class Goals:
    """What the user asks of a calibration."""

    floor: float = 0.7
    min_precision: float | None = None
    min_recall: float | None = None
    target_agreement: float | None = None
    risk: float = 0.1
    """The chance of a false promise of agreement."""
    teach: bool = False

    @property
    def trades_errors(self) -> bool:
        """Whether one kind of error matters more than the other."""
        return bool(self.min_precision or self.min_recall)


def _below_one(given: Any) -> float:
    if (number := share(given)) == 1:
        raise ValueError("should be less than 1")
    return number


class CalibrateOptions(JudgingOptions, TurnOptions, total=False):
    """Several judges are no panel here: they are measured side by side."""

    scores: Annotated[
        str | Sequence[str] | None,
        Option(
            "Measure the stored scores at this dotted path, in place of a judge.",
            "FIELD",
            repeats=True,
            check=instance("a field's name", str),
        ),
    ]
    raters: Annotated[
        str | None, Option("Each rater's label. By default, human_labels.", "FIELD[,FIELD]")
    ]
    group_by: Annotated[
        str | None, Option("What related rows share. By default, the prompt.", "FIELD")
    ]
    split: Annotated[str | None, Option("Use only the rows with this `split`.", "NAME")]
    label_threshold: Annotated[float | None, Option("Numeric labels from here up are true.")]
    floor: Annotated[
        float | None,
        Option("The agreement that a judge must exceed.", "SHARE", Goals.floor, check=_below_one),
    ]
    min_recall: Annotated[
        float | None,
        Option("Set the threshold to catch this share of violations.", "SHARE", check=share),
    ]
    min_precision: Annotated[
        float | None, Option("Set it so that this share of fails are real.", "SHARE", check=share)
    ]
    target_agreement: Annotated[
        float | None,
        Option("Find the verdicts that agree with labels this often.", "SHARE", check=_below_one),
    ]
    population: Annotated[
        GoldenSource | None,
        Option(
            "Correct the rate of these results, from which the labelled rows were drawn at random.",
            "RESULTS",
            check=rows,
        ),
    ]
    audit: Annotated[
        bool | None, Option("Try what sways it, and what games it. Needs no labels.", default=False)
    ]
    teach: Annotated[bool | None, Option("Learn a better score from the labels.", default=False)]
    out: Annotated[PathLike | None, Option("Save the calibration here.", "FILE", check=path)]


class CalibrateSettings(RunSettings):
    def check(self) -> None:
        if self.scores and (self.teach or self.audit):
            raise InputError(
                "--teach and --audit need a judge to ask, so they cannot use --scores."
            )
        if self.turns == "each" and self.scores and not self.judge:
            raise InputError(
                "--turns each needs a judge to ask. --scores has one score for each row."
            )
        super().check()

    def goals(self, candidates: int) -> Goals:
        shares = {"floor", "min_precision", "min_recall", "target_agreement", "teach"}
        # The same labels pick the best of several, so the candidates share the risk.
        return Goals(**self.values(shares), risk=Goals.risk / candidates)
