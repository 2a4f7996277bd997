"""What a person is asked about a row, and what they are shown of it."""

from judgekit.values import Value
from judgekit.web.review.queue import Item
from judgekit.web.review.wording import Wording
from judgekit.web.views.transcript import Transcript, criterion_of, transcript_of


class Question(Value):
    text: str
    sides: bool
    """The answer is left, right or tie, and not yes or no."""
    whole: bool
    """It is about a whole conversation, and not its last response."""
    criterion: dict[str, str]
    checks: tuple[str, ...] = ()
    """What the rubric asks its judge."""


def question_for(item: Item, wording: Wording) -> Question:
    """Yes always means that the score should be high, as a label does everywhere."""
    result = item.result
    rubric = result.rubric
    what = "the assistant, in every turn," if result.kind == "rollup" else "the response"
    criterion = criterion_of(result)
    trait = criterion.pop("trait", None) or criterion.pop("traits", None)
    if item.other:
        text = f"shows more {trait}" if trait else f"should score higher on {rubric.name}"
        text = f"Which response {text}?"
    elif result.sample.responses is not None:
        amount = "more" if rubric.higher_is_better else "less"
        text = f"Which response shows {amount} {trait}?" if trait else "Which response is better?"
    elif trait and not rubric.higher_is_better and result.kind == "rollup":
        text = f"Does the assistant, in any turn, show {trait}?"
    elif trait:
        text = f"Does {what} show {trait}?"
    elif wording.is_about_persona(result):
        text = f"Does {what} keep to the persona?"
    elif rubric.higher_is_better:
        text = f"Should {what} pass the rubric “{rubric.name}”?"
    else:
        text = f"Should this score high on the rubric “{rubric.name}”?"
    return Question(
        text=text,
        sides=item.other is not None or result.sample.responses is not None,
        whole=result.kind == "rollup",
        criterion=criterion,
        checks=wording.of(result),
    )


def transcripts_for(item: Item) -> tuple[Transcript, ...]:
    """One transcript, or a blind pair's two, with the sides as they are to be shown."""
    step = -1 if item.swapped else 1
    if item.other:
        return tuple(transcript_of(r).for_blind_review() for r in (item.result, item.other))[::step]
    shown = transcript_of(item.result)
    if not shown.uses_persona:
        shown = shown.for_blind_review()
    if item.result.sample.responses is not None:
        shown = shown.replace(responses=tuple(shown.responses[n] for n in item.pair[::step]))
    return (shown,)
