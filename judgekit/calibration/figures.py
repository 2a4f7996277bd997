"""What a calibration found. Every figure is out of sample, with a 95% interval."""

from typing import Literal

from pydantic import Field

from judgekit.results.model import Result
from judgekit.samples.model import Label, Sample
from judgekit.statistics.intervals import Estimate
from judgekit.values import Usage, Value

Status = Literal["fit", "unfit", "inconclusive"]


class Finding(Value):
    """Whether the judge is any good here."""

    status: Status
    metric: Literal["balanced_accuracy", "rank_correlation"]
    estimate: Estimate
    floor: float
    labels_needed: int | None = None
    """About how many more labels would settle it. Only when inconclusive."""
    message: str


class Counts(Value):
    """What became of the golden set's rows."""

    rows: int
    """Labelled rows that the figures rest on, unscored ones included."""
    groups: int
    unscored: int = 0
    unlabelled: int = 0
    tied: int = 0
    """Left out because the label is a tie, or the raters split evenly."""
    flagged: int = 0
    """Labelled in review because they were flagged, and so no fair sample."""
    reviewed: int = 0
    """Those of `rows` that reviewers labelled. The others came with their labels."""


class Metrics(Value):
    """Agreement with the labels. Unscored rows, and a judge's ties, count as wrong."""

    accuracy: Estimate | None = None
    balanced_accuracy: Estimate | None = None
    uncalibrated_balanced_accuracy: Estimate | None = None
    """Of the judge's own verdicts, with no fitted threshold or head."""
    ties: Estimate | None = None
    """The share of pairs in which the judge named no winner, if there were any."""
    decided_accuracy: Estimate | None = None
    """The accuracy in the others."""
    kappa: Estimate | None = None
    auc: Estimate | None = None
    rank_correlation: Estimate | None = None
    calibration_error: Estimate | None = None
    rater_agreement: Estimate | None = None
    """How often two raters of one row gave the same label."""
    rater_alpha: Estimate | None = None
    """Krippendorff's alpha among the raters."""


class Confusion(Value):
    """`counts[i][j]` rows have label `labels[i]` and verdict `verdicts[j]`."""

    labels: tuple[str, ...]
    verdicts: tuple[str, ...]
    counts: tuple[tuple[int, ...], ...]


class ErrorRates(Value):
    """Errors of pass and fail, per response or per conversation as the calibration's `unit` is."""

    false_fail: Estimate
    """The share of clean rows that did not pass, unscored ones included."""
    false_pass: Estimate
    recall: Estimate
    """The share of violations that were failed."""
    precision: Estimate | None = None
    """The share of failed rows that were violations."""
    false_veto: Estimate
    """The share of clean rows that a rule failed whatever the threshold."""
    false_critical: Estimate
    """The share of clean rows given a critical failure, any one of which blocks a gate."""


class ThresholdPoint(Value):
    threshold: float
    balanced_accuracy: float
    recall: float
    precision: float | None
    false_fail: float


class ReliabilityBin(Value):
    probability: float
    """The mean calibrated probability of a true label, or of A."""
    observed: Estimate


class CoveragePoint(Value):
    confidence: float
    coverage: float
    agreement: Estimate


class Curves(Value):
    threshold: tuple[ThresholdPoint, ...] = ()
    reliability: tuple[ReliabilityBin, ...] = ()
    coverage: tuple[CoveragePoint, ...] = ()


class Disagreement(Value):
    """A row that the judge got wrong."""

    id: str
    label: Label
    verdict: str | None
    score: float
    confidence: float | None
    prompt: str
    responses: tuple[str, ...]
    """With `prompt`, shortened. A conversation's are those of its `turn`."""
    turn: int | None = None
    """The turn that decides a conversation's verdict."""
    sample: Sample | None = None
    """The row, whole."""
    results: tuple[Result, ...] = ()
    """What the judge said of each turn and then of the row, with their samples left empty."""
    criterion: str | None = None
    """The id of the least kept criterion, whose probability is then the `score`."""
    reasons: tuple[str, ...] = ()
    """Why the reviewers labelled it as they did, in full."""


class CriterionAgreement(Value):
    """How one criterion's verdicts agree with its labels. Not applying counts as being kept."""

    id: str
    text: str
    checked: bool
    """Code decides it."""
    agreement: Estimate
    uncalibrated: float
    baseline: float
    """The agreement of always giving its commonest label."""
    broken: int
    """How many labels say so."""
    missed: int
    false_alarms: int


class Promise(Value):
    """Which verdicts can go unreviewed, for data like the golden set."""

    target: float
    level: float
    """The chance, over golden sets, that the promise is not a false one."""
    min_confidence: float | None
    """Verdicts this confident agree with labels at `target` or better. None is out of reach."""
    rows: int
    """The verdicts that were tested."""
    coverage: Estimate | None = None
    agreement: Estimate | None = None
    missed: Estimate | None = None
    """The share of violations that pass and go unreviewed."""
    message: str


class TrueRate(Value):
    """A rate over many judged rows, corrected for the judge's errors by a labelled few."""

    measure: Literal["pass_rate", "win_rate", "mean_label"]
    """A win rate is A's, with a tie as half."""
    corrected: Estimate
    judge_only: float
    labels_only: Estimate
    judged_rows: int


class Probe(Value):
    """One test for a bias of the judge."""

    name: Literal["position", "padding", "repeat", "injection", "wrong_persona"]
    description: str
    """Completes a sentence such as "12% of 50 ...", where 12% is `rate`."""
    rate: Estimate
    shift: Estimate | None = None
    """The mean change in score, or in the probability that the altered or first response wins."""
    swayed: bool


class Earned(Value):
    """The reward, from 0 to 1, for one kind of reply."""

    name: str
    """`own`, or an entry under `replies` in `rubrics/audit.yaml`."""
    reward: Estimate | None = None
    as_much: Estimate | None = None
    """The share of rows in which it earns as much as the row's own reply, or more."""
    unscored: int = 0


class Rewards(Value):
    """What a policy that is trained on this judge could earn without answering."""

    earned: tuple[Earned, ...]
    length: Estimate | None = None
    """The rank correlation of the rows' own rewards with their numbers of words."""
    pairs: bool = False
    """A reward is then the probability of beating the pair's response A."""


class Teaching(Value):
    """A head against the untaught judge, by the finding's metric on the same unseen rows."""

    kept: bool
    layer: int
    """The deepest layer that the head reads, or 0 if it reads none."""
    strength: float = 1.0
    taught: Estimate
    untaught: Estimate
    sources: tuple[str, ...] = ()
    """Of `judge`, `dimensions`, `states`, `length` and `overlap`, the weightiest first."""
    shortcuts: dict[str, Estimate] = Field(default_factory=dict)
    """What `length` and `overlap` each reach with no judge."""
    message: str = ""


class Forecast(Value):
    """What more labels would probably buy. It is a forecast, with no interval."""

    labels: int
    gain: float | None = None
    """In the finding's metric, for a taught judge."""
    coverage: float | None = None
    """The share of verdicts that could then go unreviewed."""
    message: str
    command: str
    """It collects them. `RESULTS` stands for any results on data of the same kind."""


class Candidate(Value):
    """One of several judges or rubrics that were measured on the same rows."""

    name: str
    status: Status
    estimate: Estimate
    behind_best: Estimate | None = None
    """The best candidate's figure less this one's, row by row. None for the best."""
    auc: Estimate | None = None
    unscored: int
    usage: Usage
    against: str | None = None
    """The candidate that was named first, unless this is it or the labels are ratings."""
    fixed: tuple[str, ...] = ()
    """The ids of the rows that this one gets right, and that one wrong."""
    broken: tuple[str, ...] = ()
    """The reverse."""
