"""What the review page is sent."""

from typing import Literal

from judgekit.results.model import CriterionResult
from judgekit.statistics.intervals import Estimate
from judgekit.values import Value
from judgekit.web.review.question import Question
from judgekit.web.review.responses import Response
from judgekit.web.views.opinion import Opinion
from judgekit.web.views.transcript import Transcript

Answer = Literal["yes", "no", "left", "right", "tie"]


class Reveal(Value):
    """What a person may see only after answering."""

    ids: tuple[str, ...]
    answer: Answer
    replaced: Answer | None
    """The first answer, if this one changed it. That is the one which `agrees` or does not."""
    reviewer: str
    reason: str
    judge_answer: Answer | None
    agrees: bool | None
    opinions: tuple[Opinion, ...]
    """One for each transcript."""
    sides: tuple[int, int] | None
    """Which of the sample's responses stand left and right."""
    criteria: tuple[CriterionResult, ...]
    corrections: dict[str, bool]
    """By id, whether this reviewer says that a criterion is met."""


class Progress(Value):
    drawn: str
    reviewer: str
    total: int
    labelled: int
    agreement: Estimate | None
    """Of this reviewer with the judge, over the rows on which it gave a verdict."""
    next: int | None
    """The next row without a label."""
    file: str
    warning: str | None


class ReviewSummary(Progress):
    """How a review stands. It tells of other reviewers only on rows that this one has answered."""

    reviewers: Estimate | None
    """How often two reviewers of a row agree."""
    disputed: tuple[str, ...]
    """The ids of rows that await a settlement."""
    findings: tuple[str, ...]
    """Those figures in words."""


class Card(Value):
    index: int
    question: Question
    transcripts: tuple[Transcript, ...]
    responses: tuple[Response, ...]
    """Those of the transcripts, in their order."""
    copies: int
    """How many of the drawn rows have this text."""
    answers: tuple[tuple[str, Answer, str], ...]
    """Each reviewer's answer and reason, sent only where a dispute is being settled."""
    reveal: Reveal | None
    progress: Progress
