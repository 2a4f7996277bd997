"""What a person is asked about a row, and what they are shown of it."""

from judgekit.messages import Message
from judgekit.results.model import Result
from judgekit.results.remarks import evidence_of
from judgekit.samples.model import Turn
from judgekit.samples.reasoning import visible
from judgekit.values import Value
from judgekit.web.review.queue import Item
from judgekit.web.review.responses import Response, responses_for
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
    elif result.criteria and rubric.variables.get("pass_threshold") is None:
        text = f"Does {what} keep to all the criteria that apply?"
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
        return (_as_judged(item.result), _as_judged(item.other))[::step]
    shown = _as_judged(item.result)
    if item.result.sample.responses is not None:
        shown = shown.replace(responses=tuple(shown.responses[n] for n in item.pair[::step]))
    return (shown,)


def responses_of(item: Item, *, revealed: bool) -> tuple[Response, ...]:
    """The judge's evidence is marked only once the person has answered."""
    step, sample = -1 if item.swapped else 1, item.result.sample
    if sample.responses is not None and not item.other:
        return responses_for(
            [sample.turn(sample.responses[n]) for n in item.pair[::step]], [(), ()]
        )
    rows = [item.result, item.other][::step] if item.other else [item.result]
    rows = [row for row in rows if row.sample.response is not None]
    marked = [item.turns[-1]] if item.turns and rows else rows
    return responses_for(
        [_graded_turn(row) for row in rows], [evidence_of(r) if revealed else () for r in marked]
    )


def _graded_turn(result: Result) -> Turn:
    """Words that came before a tool's result belong to the response too."""
    turn = result.sample.turn(result.sample.response or "")
    earlier = turn.text.removesuffix(visible(turn.messages[0]).text).strip()
    return turn.replace(messages=(Message(role="assistant", content=earlier), *turn.messages))


def _as_judged(result: Result) -> Transcript:
    shown = transcript_of(result)
    return shown if shown.uses_persona else shown.for_blind_review()
