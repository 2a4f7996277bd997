"""What the review page is sent."""

from typing import Literal

from judgekit.statistics.intervals import Estimate
from judgekit.values import Value
from judgekit.web.review.question import Question
from judgekit.web.views.opinion import Opinion
from judgekit.web.views.transcript import Transcript

Answer = Literal["yes", "no", "left", "right", "tie"]


class Reveal(Value):
    """What a person may see only after answering."""

    ids: tuple[str, ...]
    answer: Answer
    replaced: Answer | None
    """The earlier answer, if this one changed it."""
    reviewer: str
    judge_answer: Answer | None
    agrees: bool | None
    opinions: tuple[Opinion, ...]
    """One for each transcript."""
    sides: tuple[int, int] | None
    """Which of the sample's responses stand left and right."""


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
    copies: int
    """How many of the drawn rows have this text."""
    answers: tuple[tuple[str, Answer], ...]
    """Each reviewer's answer, sent only where a dispute is being settled."""
    reveal: Reveal | None
    progress: Progress
