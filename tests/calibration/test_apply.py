import pytest

from judgekit.calibration.apply import apply_calibration, apply_to_row
from judgekit.calibration.model import persona_hash
from judgekit.errors import InputError
from judgekit.results.row import Row
from tests.support.calibrations import make_calibration
from tests.support.results import make_result

RUBRIC = {"name": "persona-qa", "version": "1", "hash": "r1", "scale": (1, 5)}


def pair(p_a, **fields):
    return make_result(p_a=p_a, winner="A", sample={"responses": ["a", "b"]}, **fields)


def conversation(scores, allowed=0):
    turns = [
        make_result(f"c#{n}", turn=n, method="logprobs", score=score, passed=score >= 4)
        for n, score in enumerate(scores, 1)
    ]
    verdict = {"worst_score": min(scores), "allowed_failures": allowed}
    return [*turns, make_result("c", kind="rollup", score=4, passed=False, verdict=verdict)]


def test_the_threshold_decides_and_the_curve_gives_the_confidence():
    result = apply_calibration(make_calibration(), make_result(score=3.8, passed=False))
    assert (result.passed, result.score, result.calibration.threshold) == (True, 3.8, 3)
    assert result.confidence == result.calibration.probability == pytest.approx(0.7)


def test_a_high_score_fails_where_lower_is_better():
    rubric = RUBRIC | {"higher_is_better": False}
    result = apply_calibration(make_calibration(rubric=rubric), make_result(score=4, rubric=rubric))
    assert result.passed is False


def test_no_threshold_passes_a_vetoed_row():
    result = apply_calibration(make_calibration(), make_result(score=5, passed=False, vetoed=True))
    assert (result.passed, result.confidence) == (False, 0.95)


def test_an_unscored_row_stays_unscored():
    result = make_result(reason="low_mass")
    assert apply_calibration(make_calibration(min_confidence=0.8), result) == result


def test_applying_twice_is_applying_once():
    calibration = make_calibration(labels="pairwise", min_confidence=0.8)
    once = apply_calibration(calibration, pair(0.7))
    assert once.p_a == pytest.approx(0.66)
    assert apply_calibration(calibration, once) == once


def test_a_second_calibration_starts_from_the_judges_own_score():
    first = make_calibration(labels="pairwise")
    second = make_calibration(labels="pairwise", rule={"curve": [(0.5, 0.5), (1, 1)]})
    assert apply_calibration(second, apply_calibration(first, pair(0.7))).p_a == pytest.approx(0.7)


@pytest.mark.parametrize(("threshold", "shown", "passed"), [(3.5, 3.5, True), (5.1, 5, False)])
def test_the_verdict_says_what_the_calibration_decided(threshold, shown, passed):
    stored = make_result(
        score=3.8, passed=not passed, verdict={"pass": not passed, "pass_threshold": 4}
    )
    result = apply_calibration(make_calibration(threshold), stored)
    assert (result.passed, result.verdict) == (passed, {"pass": passed, "pass_threshold": shown})


def test_swapping_a_pair_mirrors_it():
    calibration = make_calibration(labels="pairwise")
    first, second = (apply_calibration(calibration, pair(p)) for p in (0.83, 0.17))
    assert (first.winner, second.winner, first.confidence) == ("A", "B", second.confidence)
    assert first.p_a == pytest.approx(1 - second.p_a)


@pytest.mark.parametrize(("score", "flagged"), [(1.2, False), (3.5, True), (4.9, False)])
def test_only_verdicts_below_the_certified_confidence_are_flagged(score, flagged):
    result = make_result(score=score).flag("uncertain")
    assert apply_calibration(make_calibration(min_confidence=0.8), result).needs_review is flagged


def test_every_verdict_is_flagged_when_the_target_was_out_of_reach():
    calibration = make_calibration(min_confidence=0.8)
    calibration = calibration.replace(promise=calibration.promise.replace(min_confidence=None))
    assert apply_calibration(calibration, make_result(score=5)).review_reasons == ("uncertain",)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"rubric": RUBRIC | {"hash": "r2"}}, "hash r2"),
        ({"rubric": RUBRIC | {"criterion": {"trait": "evil"}}}, "evil"),
        ({"rubric": RUBRIC | {"higher_is_better": False}}, "low scores passing"),
        ({"judge": {"name": "other", "model": "m", "fingerprint": "j2"}}, "not other"),
        ({"sample": {"responses": ["a", "b"]}}, "single responses"),
    ],
)
def test_a_calibration_made_for_something_else_is_refused(fields, cause):
    with pytest.raises(InputError, match=cause):
        apply_calibration(make_calibration(), make_result(score=4, **fields))


@pytest.mark.parametrize(("persona", "warnings"), [("A  pirate.\n", 0), ("A polite pirate.", 1)])
def test_an_edited_persona_only_warns(persona, warnings):
    calibration = make_calibration(personas=[persona_hash("A pirate.")])
    result = apply_calibration(calibration, make_result(score=4, sample={"persona": persona}))
    assert (result.passed, len(result.warnings)) == (True, warnings)


def test_a_conversation_that_now_hangs_on_an_unscored_turn_does_not_pass():
    first, whole = conversation([3.5])
    lost = make_result("c#2", turn=2, reason="low_mass")
    rollup = apply_to_row(make_calibration(), Row.of([first, lost, whole])).result
    assert (rollup.passed, rollup.reason, rollup.needs_review) == (None, "low_mass", True)


@pytest.mark.parametrize(
    ("scores", "allowed", "passed"),
    [([5, 3.5, 5], 0, True), ([5, 2, 5], 0, False), ([5, 2, 5], 1, True), ([2, 2, 5], 1, False)],
)
def test_a_conversation_is_rolled_up_again_from_its_turns(scores, allowed, passed):
    calibration = make_calibration(unit="conversation")
    *turns, rollup = apply_to_row(calibration, Row.of(conversation(scores, allowed))).results
    assert rollup.passed is passed
    assert [turn.passed for turn in turns] == [score >= 3 for score in scores]
