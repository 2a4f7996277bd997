"""Applying a calibration to results, fresh or stored."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from judgekit.calibration.model import Calibration, Rule, persona_hash
from judgekit.errors import InputError
from judgekit.judging.conclude import UNCERTAIN_BELOW
from judgekit.judging.reduce import deciding, over_turns
from judgekit.results.model import CalibrationInfo, JudgeInfo, Notice, Result, RubricInfo
from judgekit.results.row import Row, rolled_up
from judgekit.results.setup import profile_of, what_to_name
from judgekit.rubric.contract import Json
from judgekit.statistics.intervals import Flags, Floats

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
    turns: Sequence[Result] = (),
    *,
    untaught: float | None = None,
) -> Result:
    """The result with the calibration's verdict, confidence and flags.

    A roll-up needs its calibrated `turns`. Where the calibration's head has just given the
    result's score, `untaught` is the judge's own.
    """
    check_made_for(calibration, result.rubric, result.judge)
    if was_escalated(result) or (
        result.calibration and result.calibration.hash == calibration.hash
    ):
        return result
    if result.kind == "rollup":
        result = _over_calibrated_turns(result, turns)
    if result.status == "unscored":
        return result
    check_fits(calibration, result)
    if (own := own_score(result) if untaught is None else untaught) is None:
        return _with_notices(calibration, result)
    if not turns and untaught is None:
        _check_untaught(calibration, result)
    rule = calibration.rule
    p_a = result.p_a if rule.head else own
    threshold = None if rule.per_criterion else rule.threshold
    info = CalibrationInfo(
        hash=calibration.hash, threshold=threshold, taught=bool(rule.head), raw_score=own
    )
    result = _with_notices(calibration, result).replace(calibration=info)
    if not rule.curve:
        return result.flag("uncertain") if calibration.promise else result
    if calibration.labels == "pairwise" and p_a is not None:
        return _flagged(calibration, _pair(calibration, result, p_a))
    if calibration.unit == "criterion":
        return _flagged_by_criteria(calibration, result)
    single = _by_least_kept if rule.per_criterion else _single
    return _flagged(calibration, single(calibration, result, turns))


def decide(
    rule: Rule, scores: Floats, vetoed: Flags, higher_is_better: bool
) -> tuple[Floats, Floats, Floats]:
    """Each score's side, probability and confidence. Measuring a rule and applying it share this.

    The side is 1 for a true label or A, 0 for a false one or B, and 0.5 for a tie. The probability
    is that of a 1. A rule with no threshold is for pairs.
    """
    knots, chances = np.array(rule.curve).T
    if rule.threshold is None:
        # Rounding makes p and 1 - p equally far from a half, so a swap cannot cross a cut.
        lean = np.round(scores - 0.5, 12)
        confidence = np.interp(0.5 + np.abs(lean), knots, chances)
        side = 0.5 + np.sign(lean) / 2
    else:
        high, chance = scores >= rule.threshold, np.interp(scores, knots, chances)
        side = np.where(vetoed, not higher_is_better, high).astype(float)
        confidence = np.where(vetoed, rule.veto_confidence, np.where(high, chance, 1 - chance))
    return side, np.where(side == 0, 1 - confidence, confidence), np.maximum(confidence, 0.5)


def own_score(result: Result) -> float | None:
    """The judge's score or `p_a`, whatever calibration was applied since."""
    if result.calibration and result.calibration.raw_score is not None:
        return result.calibration.raw_score
    return result.score if result.p_a is None else result.p_a


def deciding_score(
    result: Result, turns: Sequence[Result], score: Callable[[Result], float | None]
) -> tuple[float | None, bool]:
    """The score that a threshold meets, and whether a veto fails the row anyway."""
    if result.kind != "rollup":
        return score(result), result.vetoed
    scored = [(own, turn.vetoed) for turn in turns if (own := score(turn)) is not None]
    if not scored:
        return rolled_up(result).get("worst_score"), result.vetoed
    return deciding(scored, result.allowed_failures, result.rubric.higher_is_better)


def apply_to_row(calibration: Calibration, row: Row) -> Row:
    """A stored row under a calibration. Twice is the same as once."""
    turns = [apply_calibration(calibration, turn) for turn in row.turns]
    result = row.result if row.cut_short else apply_calibration(calibration, row.result, turns)
    return replace(row, result=result, turns=tuple(turns))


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


def check_fits(calibration: Calibration, result: Result) -> None:
    """Refuse one made for another kind of row or another profile. The result may be blank."""
    responses = len(result.sample.responses or ())
    if calibration.labels == "pairwise" and responses != 2:
        _refuse("pairs", f"row {result.id}, which has {responses or 'one'} to judge")
    if calibration.labels != "pairwise" and responses:
        _refuse("single responses", f"the comparison in row {result.id}")
    check_profile(calibration, result.judge)


def check_profile(calibration: Calibration, judge: JudgeInfo) -> None:
    def named(profile: str) -> str:
        short = "+".join(each[:8] for each in profile.split("+"))
        return "the judge's own answers" if profile == "none" else f"profile {short}"

    made, given = (each.settings.get("by_criteria") for each in (calibration.judge, judge))
    if made != given:
        _refuse(*(f"cards filled {'rule by rule' if by else 'as a whole'}" for by in (made, given)))
    if calibration.profiles and (used := profile_of(judge)) not in calibration.profiles:
        _refuse(
            f"scores from {' or '.join(map(named, calibration.profiles))}", f"from {named(used)}"
        )


def _check_untaught(calibration: Calibration, result: Result) -> None:
    """A head acts before the rubric's rules, so a stored result can neither gain nor lose one."""
    head, taught = calibration.rule.head, result.calibration and result.calibration.taught
    if head or taught:
        kind = "head for the criteria" if calibration.rule.per_criterion else "taught head"
        raise InputError(
            f"The calibration has {'a' if head else 'no'} {kind}, and row {result.id} was "
            f"judged with {'another head' if taught else 'none'}. Give "
            "--calibration to `judgekit score` or `judgekit compare`, which take the judge's "
            "replies from the store."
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


def _over_calibrated_turns(rollup: Result, turns: Sequence[Result]) -> Result:
    """With no failure allowed, a roll-up that has lost its turns still knows the worst of them."""
    if turns and len(turns) == rolled_up(rollup).get("turns", len(turns)):
        return over_turns(rollup, turns, rollup.allowed_failures)
    if turns or rollup.allowed_failures:
        raise InputError(
            f"Conversation {rollup.id} cannot be calibrated without its turns. "
            "Use the whole results file, in its own order."
        )
    return rollup


def _decide(calibration: Calibration, score: float, vetoed: bool) -> tuple[float, ...]:
    higher = calibration.rubric.higher_is_better
    made = decide(calibration.rule, np.array([score]), np.array([vetoed]), higher)
    return tuple(float(column[0]) for column in made)


def _with_probability(result: Result, probability: float) -> Result:
    assert result.calibration
    return result.replace(calibration=result.calibration.replace(probability=probability))


def _single(calibration: Calibration, result: Result, turns: Sequence[Result]) -> Result:
    score, vetoed = deciding_score(result, turns, lambda each: each.score)
    if score is None:
        return result
    side, probability, confidence = _decide(calibration, score, vetoed)
    if not turns:  # They have decided a roll-up already, and some may be a second judge's.
        passed = bool(side) == calibration.rubric.higher_is_better
        result = result.replace(passed=passed, verdict=_restated(calibration, result, passed))
    if not _is_unit(calibration, result):
        return result
    return _with_probability(result, probability).replace(confidence=confidence)


def _by_least_kept(calibration: Calibration, result: Result, turns: Sequence[Result]) -> Result:
    """The head has acted and the rubric's rules have decided, so only the confidence is left."""
    scored = [_least_kept(turn) for turn in turns or [result] if not turn.reason]
    side, probability, confidence = _decide(
        calibration, *deciding(scored, result.allowed_failures, higher_is_better=True)
    )
    if not _is_unit(calibration, result) or bool(side) != result.passed:
        return result
    return _with_probability(result, probability).replace(confidence=confidence)


def _least_kept(result: Result) -> tuple[float, bool]:
    """Of the criteria that the judge answered, and whether code has failed the row anyway."""
    kept = min((c.kept for c in result.criteria if not c.checked), default=1.0)
    return kept, any(c.checked and c.broken for c in result.criteria)


def _flagged_by_criteria(calibration: Calibration, result: Result) -> Result:
    """The promise is about single verdicts, so a row needs a person if any of those does."""
    if calibration.promise is None:
        return result
    cut = calibration.promise.min_confidence
    asked = (c.kept for c in result.criteria if c.applied and not c.checked)
    sure = cut is not None and all(_decide(calibration, kept, False)[2] >= cut for kept in asked)
    return result.unflag("uncertain") if sure else result.flag("uncertain")


def _restated(calibration: Calibration, result: Result, passed: bool) -> Json | None:
    """The verdict, with the calibration's word wherever it says what passes."""
    if not (verdict := result.verdict):
        return verdict
    said: Json = {n: passed for n in ("pass", "passed") if isinstance(verdict.get(n), bool)}
    if "pass_threshold" in verdict and (threshold := calibration.rule.threshold) is not None:
        low, high = result.rubric.scale or (threshold, threshold)
        said["pass_threshold"] = min(max(threshold, low), high)  # As its contract demands.
    return verdict | said


def _pair(calibration: Calibration, result: Result, p_a: float) -> Result:
    side, probability, confidence = _decide(calibration, p_a, False)
    result = _with_probability(result, probability)
    if result.vetoed:
        return result
    winner = {1.0: "A", 0.0: "B", 0.5: "TIE"}[side]
    ranking = result.ranking and ((1, 0) if winner == "B" else (0, 1))
    decided = {"winner": winner, "p_a": probability}
    verdict = result.verdict and {k: decided.get(k, v) for k, v in result.verdict.items()}
    result = result.replace(**decided, verdict=verdict, ranking=ranking, confidence=confidence)
    return result.flag("tie") if winner == "TIE" else result.unflag("tie")


def _is_unit(calibration: Calibration, result: Result) -> bool:
    """Whether the calibration's labels were about results like this one."""
    return not result.is_turn if calibration.unit == "conversation" else result.kind == "judgment"


def _flagged(calibration: Calibration, result: Result) -> Result:
    if not _is_unit(calibration, result):
        return result.unflag("uncertain") if calibration.promise else result
    if calibration.promise is None and result.p_a is not None:
        return result
    cut = calibration.promise.min_confidence if calibration.promise else UNCERTAIN_BELOW
    if cut is None or result.confidence is None or result.confidence < cut:
        return result.flag("uncertain")
    return result.unflag("uncertain")
