"""The log-odds by which a rule's fault must be likelier than not, where shipped heads judge it.

A head is fitted on even odds, but any one rule of many is seldom the broken one. A checklist's
items are as often unmet as met, and so get no margin.
"""

import math
from collections.abc import Mapping, Sequence

from judgekit.heads.model import Inputs
from judgekit.heads.profiles import Profile
from judgekit.judging.distribution import Distribution, logit
from judgekit.judging.member import Member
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
    """By id. `faults` has the log-odds that each rule is broken, for those that were asked."""
    case, own, rules = answers.case, {}, []
    if case.lists_criteria:
        return {}
    for criterion in criteria:
        profile = answers.profile_for(criterion.ask or "")
        if profile and criterion.id in faults and criterion.id != OVERALL:
            own[criterion.id] = profile.margin
            rules += [criterion] * (not profile.criterion)  # Else the margin was fitted for it.
    again = await _looked_again([c for c in rules if faults[c.id] > _SUSPECT], answers)
    whole = answers.given.get(case.question)
    manners = [c.id for c in rules if not c.when] if isinstance(whole, Distribution) else []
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


async def _looked_again(suspects: Sequence[Criterion], answers: YesNo) -> dict[str, float]:
    """By id, what the second look adds to the log-odds of a fault."""
    if (profile := second_look(answers.asker.member, answers.case)) is None:
        return {}
    rules = [c for c in suspects if c.weight > 0]  # The text of another describes a fault.
    questions = (answers.case.ask(WORDING("rule_question", text=c.text)) for c in rules)
    read = await answers.asker.states([answers.request(q, profile.head.layers) for q in questions])
    return {
        c.id: -profile.head(Inputs({}, states)) - profile.margin
        for c, states in zip(rules, read, strict=True)
    }
