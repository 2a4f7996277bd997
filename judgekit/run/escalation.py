"""A flagged result, settled by a second judge."""

from typing import Literal

from judgekit.results.model import UNFINISHED, JudgeInfo, Result, Vote

_OF_A_VOTE = ("reason", "score", "passed", "winner", "p_a", "verdict", "votes")


def should_escalate(result: Result) -> bool:
    """Whether a person would otherwise have to look at it."""
    return result.needs_review and result.reason != "bad_row"


def escalated(first: Result, second: Result) -> Result:
    """The second verdict, with both opinions as its votes. With no second verdict, the first.

    It stays under the first judge's name and calibration, as one file's results must be alike.
    """
    stands = first if second.reason and second.reason not in UNFINISHED else second
    calibration = first.calibration
    if calibration and stands is second:
        calibration = calibration.replace(probability=None, threshold=None, taught=False)
    return stands.replace(
        turn=first.turn,
        group_id=first.group_id,
        judge=first.judge,
        calibration=calibration,
        votes=(_vote("judge", first), _vote("escalation", second)),
        usage=first.usage + second.usage,
        warnings=tuple(dict.fromkeys((*first.warnings, *second.warnings))),
        failed_replies=(*first.failed_replies, *second.failed_replies),
    )


def naming_second(result: Result, second: JudgeInfo) -> Result:
    """Escalated or not, a row says who stood by, since that changes what passing means."""
    settings = result.judge.settings | {"escalate_to": second.fingerprint}
    return result.replace(judge=result.judge.replace(settings=settings))


def _vote(kind: Literal["judge", "escalation"], result: Result) -> Vote:
    shared = {name: getattr(result, name) for name in _OF_A_VOTE}
    return Vote(kind=kind, name=result.judge.name, **shared)
