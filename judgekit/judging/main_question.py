"""The one closed question that decides a verdict: read through a profile, or as it is answered."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from judgekit.judging.distribution import Distribution
from judgekit.judging.profiles.model import profile_for
from judgekit.judging.questions import Asker
from judgekit.rubric.model import Case

if TYPE_CHECKING:
    from judgekit.judging.profiles.reading import Reading

_NO_PROFILE = (
    "Several passes read the model's own answers, and not its profile, which is more accurate."
)


class MainAnswer(NamedTuple):
    answer: Distribution
    reading: "Reading | None" = None
    """What a profile read it from."""


async def main_answers(cases: Sequence[Case], asker: Asker) -> list[MainAnswer]:
    """`cases` are one response, or one pair in both orders."""
    profile = asker.examiner.profile(cases[0])
    if asker.attempt and profile_for(asker.examiner.identity, cases[0]):
        asker.notes.warn("no_profile", _NO_PROFILE)
    own: list[Distribution] = []
    if profile is None or asker.hidden_layers:
        own = await asker.ask_all([case.main_question for case in cases])
    if profile is None and not asker.span_layers:
        return [MainAnswer(answer) for answer in own]

    # numpy is slow to import.
    from judgekit.judging.profiles import reading
    from judgekit.judging.span_states import span_states

    readings = await reading.read(profile, cases, asker) if profile else []
    answers = [MainAnswer(r.answer, r) for r in readings] or [MainAnswer(a) for a in own]
    hidden = [answer.hidden for answer in own] or [None] * len(cases)
    if asker.span_layers:
        paid = profile is not None and profile.layers == asker.span_layers
        hidden = await span_states(cases, asker, [r.states for r in readings if paid])
    return [
        each._replace(answer=replace(each.answer, hidden=states))
        for each, states in zip(answers, hidden, strict=True)
    ]
