"""What the review page is sent: a row as its judge saw it, and the verdict once it is answered."""

from collections.abc import Mapping

from judgekit.messages import Message
from judgekit.results.labels import PersonLabel
from judgekit.results.model import CriterionResult, Result
from judgekit.results.remarks import evidence_of
from judgekit.results.row import Row
from judgekit.samples.model import Turn
from judgekit.samples.reasoning import visible
from judgekit.statistics.intervals import Estimate
from judgekit.values import Value
from judgekit.web.review.question import Question
from judgekit.web.review.queue import Item, Word
from judgekit.web.review.responses import Response, responses_for
from judgekit.web.views.opinion import Opinion, view_of
from judgekit.web.views.transcript import Transcript, transcript_of


class Reveal(Value):
    """What a person may see only after answering."""

    ids: tuple[str, ...]
    answer: Word
    replaced: Word | None
    """The first answer, if this one changed it. That is the one which `agrees` or does not."""
    reviewer: str
    reason: str
    judge_answer: Word | None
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
    answers: tuple[tuple[str, Word, str], ...]
    """Each reviewer's answer and reason, sent only where a dispute is being settled."""
    reveal: Reveal | None
    progress: Progress


def transcripts_of(item: Item) -> tuple[Transcript, ...]:
    if item.sides is None:
        return tuple(map(_as_judged, item.shown))
    whole = _as_judged(item.result)
    return (whole.replace(responses=tuple(whole.responses[n] for n in item.sides)),)


def responses_of(item: Item, *, revealed: bool) -> tuple[Response, ...]:
    """The judge's evidence is marked only once the person has answered."""
    sample = item.result.sample
    if item.sides and sample.responses:
        return responses_for([sample.turn(sample.responses[n]) for n in item.sides], [(), ()])
    rows = [row for row in item.shown if row.sample.response is not None]
    marked = [item.turns[-1]] if item.turns and rows else rows
    return responses_for(
        [_graded_turn(row) for row in rows], [evidence_of(r) if revealed else () for r in marked]
    )


def reveal_of(item: Item, label: PersonLabel, corrections: Mapping[str, PersonLabel]) -> Reveal:
    words, verdict = item.words, item.verdict
    return Reveal(
        ids=tuple(result.id for result in item.shown),
        answer=words[label.label],
        replaced=None if label.first_answer is None else words[label.first_answer],
        reviewer=label.reviewer,
        reason=label.reason,
        criteria=() if item.other else item.result.criteria,
        corrections={id: one.label is True for id, one in corrections.items()},
        judge_answer=None if verdict is None else words[verdict],
        agrees=None if verdict is None else label.blind.label == verdict,
        opinions=tuple(view_of(Row(result, item.turns)).opinion for result in item.shown),
        sides=item.sides,
    )


def _as_judged(result: Result) -> Transcript:
    """A system message that the judge did not see, and that asks for a trait, gives it away."""
    shown = transcript_of(result)
    if shown.uses_persona:
        return shown
    # Emptied and not removed, since an opinion points at lines by their place.
    lines = (line.replace(text="") if line.role == "system" else line for line in shown.lines)
    return shown.replace(instructions=None, lines=tuple(lines))


def _graded_turn(result: Result) -> Turn:
    """Words that came before a tool's result belong to the response too."""
    turn = result.sample.turn(result.sample.response or "")
    earlier = turn.text.removesuffix(visible(turn.messages[0]).text).strip()
    return turn.replace(messages=(Message(role="assistant", content=earlier), *turn.messages))
