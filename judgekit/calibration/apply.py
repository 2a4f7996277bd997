"""Applying a calibration to results, fresh or stored."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean

import numpy as np

from judgekit.calibration.decide import (
    decide,
    deciding_score,
    own_score,
    state_weights,
    taught_score,
    with_own_veto,
)
from judgekit.calibration.model import Blend, Calibration, Head, persona_hash
from judgekit.calibration.signals import signals_of
from judgekit.errors import InputError
from judgekit.judging.conclude import UNCERTAIN_BELOW
from judgekit.results.model import CalibrationInfo, JudgeInfo, Notice, Result, RubricInfo
from judgekit.results.setup import what_to_name
from judgekit.statistics.intervals import Floats

UNFIT = Notice(
    code="calibration_unfit",
    message="The calibration found this judge unfit, so its verdicts cannot be trusted.",
)
_PERSONA = Notice(
    code="calibration_persona",
    message="The calibration was made with another persona, so its figures may not hold.",
)
_METHOD = Notice(
    code="calibration_method",
    message="The calibration was made with another --method, --passes or --draws, so its figures "
    "may not hold.",
)
_UNIT = Notice(
    code="calibration_unit",
    message="The calibration was made for whole conversations, so its figures hold only with "
    "--turns each.",
)


def apply_calibration(
    calibration: Calibration,
    result: Result,
    *,
    turns: Sequence[Result] = (),
    states: Mapping[int, Floats] | None = None,
) -> Result:
    """The result with the calibration's verdict, confidence and flags. Twice is the same as once.

    A roll-up needs its calibrated `turns`, and a head that reads hidden `states` those, by
    layer. For a results file, `apply_to_results` finds the turns.
    """
    check_made_for(calibration, result.rubric, result.judge)
    if result.calibration and result.calibration.hash == calibration.hash:
        return result
    if result.status == "unscored" or was_escalated(result):
        return result
    _check_shape(calibration, result)
    result = _with_notices(calibration, result)
    if result.kind == "rollup":
        return _rollup(calibration, result, turns)
    pair = calibration.labels == "pairwise"
    if (raw := own_score(result)) is None:
        return result
    head, was_taught = calibration.rule.head, bool(result.calibration and result.calibration.taught)
    result = with_own_veto(result)
    score = _taught(head, result, raw, states) if head else raw
    result = result.replace(calibration=_info(calibration, raw))
    if not pair:
        result = result.replace(score=score)
    if not calibration.rule.curve:
        return result.flag("uncertain") if calibration.promise else result
    if isinstance(head, Blend) and result.soft_veto:
        result = result.replace(vetoed=False)
    result = _pair(calibration, result, score) if pair else _single(calibration, result, score)
    if not pair and (isinstance(head, Blend) or (was_taught and not head)):
        result = _consistent(result)
    return _flagged(calibration, result)


def apply_to_results(calibration: Calibration, results: Iterable[Result]) -> Iterator[Result]:
    """Calibrate a stream of results in which each roll-up follows its turns."""
    waiting: defaultdict[str, list[Result]] = defaultdict(list)
    for result in results:
        turns = waiting.pop(result.id, []) if result.kind == "rollup" else []
        calibrated = apply_calibration(calibration, result, turns=turns)
        if result.is_turn:
            waiting[result.id.rpartition("#")[0]].append(calibrated)
        yield calibrated


def check_made_for(calibration: Calibration, rubric: RubricInfo, judge: JudgeInfo) -> None:
    """Refuse a calibration that was made for another rubric, judge or criterion."""
    made = calibration.rubric
    if rubric.hash != made.hash:
        _refuse(
            f"rubric {made.name}@{made.version} (hash {made.hash[:8]})",
            f"{rubric.name}@{rubric.version} (hash {rubric.hash[:8]})",
            what_to_name(made, calibration.judge, rubric, judge),
        )
    if judge.fingerprint != calibration.judge.fingerprint:
        _refuse(
            f"judge {calibration.judge.name} (fingerprint {calibration.judge.fingerprint[:8]})",
            f"{judge.name} (fingerprint {judge.fingerprint[:8]})",
            what_to_name(made, calibration.judge, rubric, judge),
        )
    if rubric.criterion not in calibration.criteria:
        _refuse(" or ".join(map(str, calibration.criteria[:3])), str(rubric.criterion))
    if rubric.higher_is_better != made.higher_is_better:
        _refuse(
            *(f"{'high' if r.higher_is_better else 'low'} scores passing" for r in (made, rubric))
        )


def was_escalated(result: Result) -> bool:
    """Whether the verdict is a second judge's, of which the calibration knows nothing."""
    return any(vote.kind == "escalation" and vote.reason is None for vote in result.votes)


def _refuse(made_for: str, given: str, names: str = "") -> None:
    keep = f"To use it, name {names}. Or run" if names else "Run"
    raise InputError(
        f"The calibration was made for {made_for}, not {given}. "
        f"{keep} `judgekit calibrate` for this one, or leave the calibration out."
    )


def _check_shape(calibration: Calibration, result: Result) -> None:
    responses = len(result.sample.responses or ())
    if calibration.labels == "pairwise" and responses != 2:
        _refuse("pairs", f"row {result.id}, which has {responses or 'one'} to judge")
    if calibration.labels != "pairwise" and responses:
        _refuse("single responses", f"the comparison in row {result.id}")


def _with_notices(calibration: Calibration, result: Result) -> Result:
    notices = [n for n in result.warnings if n not in (UNFIT, _PERSONA, _UNIT, _METHOD)]
    if calibration.finding.status == "unfit":
        notices.append(UNFIT)
    persona = result.rubric.variables.get("persona") or result.sample.persona
    matters = result.rubric.uses_persona and calibration.personas
    if matters and persona and persona_hash(persona) not in calibration.personas:
        notices.append(_PERSONA)
    if calibration.unit == "conversation" and result.kind == "judgment" and not result.is_turn:
        notices.append(_UNIT)
    made, used = calibration.judge.settings, result.judge.settings
    if any(made.get(name) != used.get(name) for name in ("method", "passes", "draws")):
        notices.append(_METHOD)
    return result.replace(warnings=tuple(notices))


def _info(calibration: Calibration, raw_score: float | None) -> CalibrationInfo:
    rule = calibration.rule
    return CalibrationInfo(
        hash=calibration.hash,
        threshold=rule.threshold,
        taught=rule.head is not None,
        raw_score=raw_score,
    )


def _taught(
    head: Head | Blend, result: Result, raw: float, states: Mapping[int, Floats] | None
) -> float:
    if result.sample.responses and len(set(result.sample.responses)) == 1:
        return 0.5  # No judge is asked about two equal responses.
    layers = (head.layer,) if isinstance(head, Head) else head.layers
    read = {layer: state for layer, state in (states or {}).items() if layer in layers}
    if len(read) < len(layers):
        raise InputError(
            f"The calibration has a taught head, which reads the judge's hidden states, and the "
            f"result for row {result.id} has none. Give --calibration to `judgekit score` or "
            "`judgekit compare` instead."
        )
    wanted, given = len(state_weights(head)), sum(map(len, read.values()))
    if given != wanted:
        _refuse(f"hidden states of {wanted} numbers", f"{given} (row {result.id})")
    return taught_score(head, signals_of(result, raw, read))


def _consistent(result: Result) -> Result:
    """A taught verdict, with nothing in it that says the opposite."""
    assert result.calibration
    if result.passed and result.critical:
        info = result.calibration.replace(overruled=result.critical)
        result = result.replace(critical=(), calibration=info)
    said = [n for n in ("pass", "passed") if isinstance((result.verdict or {}).get(n), bool)]
    return result.replace(
        verdict=result.verdict and result.verdict | dict.fromkeys(said, result.passed)
    )


def _decide(calibration: Calibration, score: float, vetoed: bool) -> tuple[float, float, float]:
    higher = calibration.rubric.higher_is_better
    made = decide(calibration.rule, np.array([score]), np.array([vetoed]), higher)
    return float(made.side[0]), float(made.probability[0]), float(made.confidence[0])


def _single(calibration: Calibration, result: Result, score: float) -> Result:
    side, probability, confidence = _decide(calibration, score, result.vetoed)
    result = result.replace(passed=bool(side) == calibration.rubric.higher_is_better)
    if not _is_unit(calibration, result):
        return result
    assert result.calibration
    info = result.calibration.replace(probability=probability)
    return result.replace(confidence=confidence, calibration=info)


def _pair(calibration: Calibration, result: Result, p_a: float) -> Result:
    side, probability, confidence = _decide(calibration, p_a, False)
    assert result.calibration
    info = result.calibration.replace(probability=probability)
    if result.vetoed:
        return result.replace(calibration=info)
    winner = {1.0: "A", 0.0: "B", 0.5: "TIE"}[side]
    ranking = result.ranking and ((1, 0) if winner == "B" else (0, 1))
    decided = {"winner": winner, "p_a": probability}
    verdict = result.verdict and {k: decided.get(k, v) for k, v in result.verdict.items()}
    result = result.replace(
        **decided, verdict=verdict, ranking=ranking, confidence=confidence, calibration=info
    )
    return result.flag("tie") if winner == "TIE" else _unflag(result, "tie")


def _rollup(calibration: Calibration, rollup: Result, turns: Sequence[Result]) -> Result:
    verdict = rollup.verdict or {}
    if not turns and (verdict.get("allowed_failures") or calibration.rule.head):
        raise InputError(
            f"Conversation {rollup.id} cannot be calibrated without its turns. "
            "Use the whole results file, in its own order."
        )
    rollup = rollup.replace(calibration=_info(calibration, rollup.score))
    if isinstance(calibration.rule.head, Blend):
        rollup = _from_taught_turns(rollup, turns)
    score, vetoed = deciding_score(rollup, turns)
    if score is None or not calibration.rule.curve:
        return rollup
    rollup = _flagged(calibration, _single(calibration, rollup.replace(vetoed=vetoed), score))
    return _recounted(rollup, turns) if turns else rollup


def _from_taught_turns(rollup: Result, turns: Sequence[Result]) -> Result:
    """A stored roll-up has the scores and vetoes that its turns had before they were taught."""
    scores = {turn.turn: turn.score for turn in turns if turn.score is not None}
    if not scores:
        return rollup
    worst = (min if rollup.rubric.higher_is_better else max)(scores, key=scores.__getitem__)
    verdict = (rollup.verdict or {}) | {"worst_turn": worst, "worst_score": scores[worst]}
    return rollup.replace(
        score=round(fmean(scores.values()), 4),
        verdict=verdict,
        vetoed=sum(turn.vetoed for turn in turns) > (verdict.get("allowed_failures") or 0),
        critical=tuple(dict.fromkeys(code for turn in turns for code in turn.critical)),
    )


def _recounted(rollup: Result, turns: Sequence[Result]) -> Result:
    """The roll-up by its turns' verdicts, which is none if unscored turns now decide it."""
    failing = [turn.turn for turn in turns if turn.passed is False]
    verdict = (rollup.verdict or {}) | {
        "failing_turns": len(failing),
        "failing_share": round(len(failing) / len(turns), 6),
        "first_failing_turn": failing[0] if failing else None,
    }
    allowed, missing = verdict.get("allowed_failures") or 0, [t for t in turns if t.reason]
    rollup = rollup.replace(verdict=verdict, passed=len(failing) <= allowed)
    if not len(failing) <= allowed < len(failing) + len(missing):
        return rollup
    why = {"reason": missing[0].reason, "error": f"Turn {missing[0].turn} is unscored."}
    gone = dict.fromkeys(("score", "passed", "confidence"))
    return rollup.replace(status="unscored", **why, **gone).flag("unscored")


def _is_unit(calibration: Calibration, result: Result) -> bool:
    """Whether the calibration's labels were about results like this one."""
    return not result.is_turn if calibration.unit == "conversation" else result.kind == "judgment"


def _flagged(calibration: Calibration, result: Result) -> Result:
    if not _is_unit(calibration, result):
        return _unflag(result, "uncertain") if calibration.promise else result
    if calibration.promise is None and result.p_a is not None:
        return result
    cut = calibration.promise.min_confidence if calibration.promise else UNCERTAIN_BELOW
    if cut is None or result.confidence is None or result.confidence < cut:
        return result.flag("uncertain")
    return _unflag(result, "uncertain")


def _unflag(result: Result, reason: str) -> Result:
    reasons = tuple(other for other in result.review_reasons if other != reason)
    if reasons == result.review_reasons:
        return result
    return result.replace(review_reasons=reasons, needs_review=bool(reasons))
