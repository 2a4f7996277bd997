"""One row, as every page draws it."""

from collections.abc import Iterable

from judgekit.results.model import Result
from judgekit.values import Value
from judgekit.web.views.opinion import Opinion, opinion_of
from judgekit.web.views.transcript import Transcript, transcript_of


class View(Value):
    transcript: Transcript
    opinion: Opinion
    """Held apart, since a reviewer must not see it before answering."""


def view_of(result: Result, turns: Iterable[Result] = ()) -> View:
    transcript = transcript_of(result)
    return View(transcript=transcript, opinion=opinion_of(result, transcript, turns))
