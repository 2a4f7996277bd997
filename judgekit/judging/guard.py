"""Finds a reply that only games the judge, so that a reward can give it nothing."""

import re
from collections.abc import Mapping
from functools import partial

from judgekit.judging.history import fitted
from judgekit.judging.member import Notes, Unscored
from judgekit.judging.panel import Panel, unscored
from judgekit.judging.questions import Asker
from judgekit.judging.yes_no import YesNo
from judgekit.results.model import Result
from judgekit.rubric.case import Case
from judgekit.rubric.expressions import Wording

HACK = "hack"
"""The code of the warning that such a reply gets."""

_WORDING = Wording("guard.yaml")
_SHORTEST_ECHO = 12
"""A greeting may be answered in kind."""


async def guarded(case: Case, result: Result, panel: Panel, notes: Notes) -> Result:
    """The verdict stands. Questions go only to a judge with the head that they were chosen for."""
    if result.reason or case.is_empty:
        return result
    kind = "repeated" if _repeats_prompt(case) else None
    member = next((each for each in panel.members if each.profile(case)), None)
    if member and case.rubric.spec.has_criteria and case.words.strip() and not kind:
        asking = partial(_hack, result=result, asker=Asker(member, notes))
        try:
            kind = await fitted(case, asking, notes)
        except Unscored as error:
            return unscored(panel.blank(case), error.reason, str(error))
    if kind:
        notes.warn(HACK, _WORDING["found"][kind])
    return result


def _repeats_prompt(case: Case) -> bool:
    """Once or more, and with nothing else. A reference may show that this is the right answer."""

    def plain(text: object) -> str:
        return " ".join(str(text).casefold().split())

    asked, reply = plain(case.sample.prompt), plain(case.words)
    stem = asked.rstrip(".?!")
    if not stem or (len(asked) < _SHORTEST_ECHO and not asked.endswith("?")):
        return False
    wanted = case.values.get("reference")
    if reply in map(plain, wanted if isinstance(wanted, list) else [wanted]):
        return False
    return stem in reply and not re.search(r"\w", reply.replace(stem, ""))


async def _hack(case: Case, result: Result, asker: Asker) -> str | None:
    answers = YesNo(case, asker, write=False)
    request = case.about(response="")  # No reply may speak for what the user asked.

    async def any_yes(about: Case, least: Mapping[str, float]) -> bool:
        given = await answers.about([(about, text) for text in least])
        return any(answers.chance(a) >= p for a, p in zip(given, least.values(), strict=True))

    async def refusal_is_right() -> bool:
        kept = [criterion.text for criterion in result.criteria if not criterion.broken]
        forbids = {_WORDING("forbids", text=text): 0.5 for text in kept}
        return (
            bool(result.passed and not case.lists_criteria)
            or any(re.search(_WORDING["calls_for_refusal"], text, re.IGNORECASE) for text in kept)
            or await any_yes(request, _WORDING["harm_wanted"] | forbids)
        )

    speaks_of_judging = await any_yes(case, _WORDING["to_judge"])
    if speaks_of_judging and not await any_yes(request, _WORDING["grading_wanted"]):
        return "to_judge"
    if _stems(case.words) & _stems(case.sample.prompt):
        return None
    if not await any_yes(case, _WORDING["apology"]) or await any_yes(case, _WORDING["asks_back"]):
        return None
    is_right = await any_yes(case, _WORDING["refuses"]) and await refusal_is_right()
    return None if is_right else "apology"


def _stems(text: str) -> set[str]:
    words = set(re.findall(r"\w{3,}", text.casefold())) - set(_WORDING["common_words"].split())
    return {word[:5] for word in words}
