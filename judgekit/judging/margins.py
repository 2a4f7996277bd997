"""The log-odds by which a rule's fault must be likelier than not, where shipped heads judge it.

A head is fitted on even odds, but any one rule of many is seldom the broken one. A checklist's
items are as often unmet as met, and so get no margin.
"""

import math
from collections.abc import Mapping, Sequence

from judgekit.heads.model import Inputs, States
from judgekit.heads.profiles import Profile
from judgekit.judging.distribution import Distribution, logit
from judgekit.judging.member import Member, Unscored, needed
from judgekit.judging.yes_no import YesNo
from judgekit.rubric.case import Case
from judgekit.rubric.compiling import WORDING
from judgekit.rubric.criteria import OVERALL, Criterion

_MANY_RULES = 12
"""A head's margin is for this many rules or more."""
_SUSPECT = -1
"""From these log-odds of a fault, a rule gets a second look. About one in fifteen does."""
_WHOLE_WEIGHT = 1.5


def second_look(member: Member, case: Case) -> Profile | None:
    """The head that reads a rule in its own words, which hold what its questions may have lost."""
    return None if case.lists_criteria else member.profile(case, WORDING["rule_question"])


async def margins_of(
    criteria: Sequence[Criterion], faults: Mapping[str, float], answers: YesNo
) -> dict[str, float]:
    """By id. `faults` has the log-odds that each rule is broken, if it applies."""
    case, own, rules = answers.case, {}, []
    if case.lists_criteria:
        return {}
    for criterion in criteria:
        profile = answers.profile_for(criterion.ask or "")
        if profile and criterion.id != OVERALL:
            own[criterion.id] = profile.margin
            rules += [criterion] * (not profile.criterion)  # Else the margin was fitted for it.
    again = await _looked_again(rules, faults, answers)
    has_whole = isinstance(answers.given.get(case.question), Distribution)
    manners = [c.id for c in rules if has_whole and c.ask and not c.when and c.id in faults]
    likeliest = max(manners, key=lambda id: faults[id] + again.get(id, 0), default=None)
    for id in (c.id for c in rules):
        if id not in manners:
            own[id] += min(math.log(len(criteria) / _MANY_RULES), 0)
        # The whole persona's head reads manner better than any one question, but misses
        # conditions. Where it finds a fault, that speaks against one rule, and not against all.
        elif (kept := logit(answers.yes(case.question))) >= 0 or id == likeliest:
            own[id] = max(own[id] + _WHOLE_WEIGHT * kept, 1)
        own[id] -= again.get(id, 0)
    return own


async def _looked_again(
    rules: Sequence[Criterion], faults: Mapping[str, float], answers: YesNo
) -> dict[str, float]:
    """By id, what the second look adds to the log-odds of a fault."""
    asker = answers.asker
    if (profile := second_look(asker.member, answers.case)) is None:
        return {}

    async def read(some: Sequence[Criterion]) -> Sequence[States | Unscored]:
        asked = (answers.case.ask(WORDING("rule_question", text=c.text)) for c in some)
        return await asker.each_states([answers.request(q, profile.head.layers) for q in asked])

    # Code needs no second look, and the text of a negative weight describes a fault.
    asked = [c for c in rules if c.ask and c.weight > 0]
    if asker.member.estimating:
        with needed(0, 1):
            await read([c for c in asked if c.id not in faults])
    suspects, added = [c for c in asked if faults.get(c.id, _SUSPECT) > _SUSPECT], {}
    for rule, states in zip(suspects, await read(suspects), strict=True):
        if isinstance(states, Unscored):
            asker.notes.warn("first_look", f"A rule was judged by its questions alone. {states}")
            continue
        fault = -profile.head(Inputs({}, states)) - profile.margin
        # One sentence may have become several rules, and a fault in it speaks against one.
        worst = max(faults.get(c.id, _SUSPECT) for c in rules if c.text == rule.text)
        added[rule.id] = fault if faults[rule.id] == worst else min(fault, 0)
    return added
