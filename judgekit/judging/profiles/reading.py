"""Answers a rubric's main question through a profile, in place of the judge's next token."""

from collections.abc import Sequence

from judgekit.judging.distribution import Distribution, sigmoid
from judgekit.judging.observation import Diagnosis
from judgekit.judging.profiles import heads
from judgekit.judging.profiles.model import Profile
from judgekit.judging.profiles.states import StateRequest, States, response_request, rules_request
from judgekit.judging.questions import Asker
from judgekit.rubric.model import Case
from judgekit.rubric.prompts import Form

LEAST_RULE_CHANCE = 0.3
"""A card calls the rule that it quotes the likeliest. Below this, that would be a mere guess."""


class Reading:
    """One case as a profile reads it."""

    def __init__(self, profile: Profile, case: Case, states: States) -> None:
        self._profile, self._case, self.states = profile, case, states

    @property
    def answer(self) -> Distribution:
        scale = self._case.rubric.spec.scale
        low, high = (scale.min, scale.max) if scale else (0, 1)
        p = sigmoid(heads.log_odds(self._profile, self.states, self._case.features))
        return Distribution({low: 1 - p, high: p}, 1.0, "profile")

    async def diagnosis(self, asker: Asker) -> Diagnosis:
        locator, states = self._profile.locator, self.states
        assert locator
        fault = heads.fault(locator, states)
        sentence = states.texts[fault.sentence] if fault.quotable >= 0.5 else ""
        wanted = asker.examiner.settings.evidence
        request = rules_request(self._case, self._profile.layers) if wanted else None
        if request is None:
            return Diagnosis(fault.dimensions, sentence)
        (rules,) = await _states([request], asker)
        chances = heads.rule_chances(locator, states, fault.sentence, rules.parts)
        rule = rules.texts[int(chances.argmax())] if chances.max() >= LEAST_RULE_CHANCE else ""
        return Diagnosis(fault.dimensions, sentence, rule)


async def read(profile: Profile, cases: Sequence[Case], asker: Asker) -> list[Reading]:
    form = Form(shuffle=asker.attempt)
    found = await _states([response_request(c, form, profile.layers) for c in cases], asker)
    return [Reading(profile, case, states) for case, states in zip(cases, found, strict=True)]


async def _states(requests: Sequence[StateRequest], asker: Asker) -> list[States]:
    replies = await asker.examiner.ask([each.request for each in requests], asker.notes)
    return [each.states(reply) for each, reply in zip(requests, replies, strict=True)]
