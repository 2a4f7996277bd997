"""Fits a long conversation into a judge's context by dropping its oldest turns."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from judgekit.judging.member import Notes, Unscored
from judgekit.rubric.case import Case
from judgekit.rubric.source import RubricFault

T = TypeVar("T")


async def fitted(case: Case, judge: Callable[[Case], Awaitable[T]], notes: Notes) -> T:
    """The rubric, the persona, the graded reply and the user turn that it answers are never cut."""
    shown = case
    while True:
        try:
            found = await judge(shown)
        except RubricFault as fault:
            raise Unscored("rule_error", str(fault)) from fault
        except Unscored as error:
            cuttable = error.reason == "too_long" and "history" in case.rubric.prompts.names
            if not cuttable or (shorter := _shorter(shown, error.excess_characters)) is None:
                raise
            shown = shorter
            continue
        if dropped := len(case.sample.messages) - len(shown.sample.messages):
            message = (
                f"The {dropped} oldest turns did not fit the judge's context, and were left out."
            )
            notes.warn("history_cut", message)
        return found


def _shorter(case: Case, excess: int | None) -> Case | None:
    """Without whole exchanges from the start: `excess` characters of them, or else half."""
    messages = case.sample.messages
    turns = [message for message in messages if message.role != "system"]
    starts = [index for index, turn in enumerate(turns) if turn.role == "user" and index]
    if not starts:
        return None
    sizes = [len(turn.text) for turn in turns]
    wanted = excess * 1.05 if excess else sum(sizes) / 2
    first = next((start for start in starts if sum(sizes[:start]) >= wanted), starts[-1])
    system = [message for message in messages if message.role == "system"]
    return case.about(messages=(*system, *turns[first:]))
