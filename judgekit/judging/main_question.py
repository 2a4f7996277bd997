"""The one closed question that decides a verdict: read through a profile, or as it is answered."""

from collections.abc import Sequence

from judgekit.heads.model import Inputs
from judgekit.heads.numbers import of_features
from judgekit.heads.profiles import profile_for
from judgekit.heads.states import response_request
from judgekit.judging.distribution import Distribution, sigmoid
from judgekit.judging.questions import Asker
from judgekit.rubric.model import Case

_NO_PROFILE = (
    "Several passes read the model's own answers, and not its profile, which is more accurate."
)


async def main_answers(cases: Sequence[Case], asker: Asker) -> list[Distribution]:
    """`cases` are one response, or one pair in both orders."""
    if (profile := asker.member.profile(cases[0], cases[0].question)) is None:
        if asker.attempt and profile_for(asker.member.identity, cases[0]):
            asker.notes.warn("no_profile", _NO_PROFILE)
        return await asker.ask_all([case.main_question for case in cases])
    head, scale = profile.head, cases[0].rubric.spec.scale
    low, high = (scale.min, scale.max) if scale else (0, 1)
    states = await asker.states([response_request(c, asker.form, head.layers) for c in cases])
    inputs = map(Inputs, map(of_features, cases), states)
    return [
        Distribution({low: 1 - p, high: p}, 1.0, "profile") for p in map(sigmoid, map(head, inputs))
    ]
