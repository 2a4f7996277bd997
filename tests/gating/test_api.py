import pytest
from scipy.stats import binom

from judgekit.errors import InputError
from judgekit.gating.api import gate
from tests.support.calibrations import make_calibration
from tests.support.results import make_result, write_results


def suite(rows, failing=(), **fields):
    return [
        make_result(f"r{i}", passed=i not in failing, score=2 if i in failing else 5, **fields)
        for i in range(rows)
    ]


def conversation(id, failing=(), turns=4):
    for turn in range(1, turns + 1):
        bad = turn in failing
        yield make_result(
            f"{id}#{turn}",
            group_id=id,
            turn=turn,
            passed=not bad,
            score=3 - turn / 4 if bad else 5,
            evidence=[f"slip in turn {turn}"] if bad else [],
        )
    verdict = {"turns": turns, "failing_turns": len(failing), "failing_share": len(failing) / turns}
    yield make_result(id, kind="rollup", passed=len(failing) < 2, score=4, verdict=verdict)


def failed_checks(report):
    assert report.passed == all(check.passed for check in report.checks)
    return {check.name: check.message for check in report.checks if not check.passed}


def test_a_rate_exactly_at_the_minimum_passes(tmp_path):
    path = write_results(tmp_path / "r.jsonl", suite(20, {3}))
    report = gate(path, min_pass_rate=0.95)
    assert report.passed
    assert report.pass_rate.low < 0.95 == report.pass_rate.value


def test_a_rate_just_below_is_not_rounded_up_in_words():
    report = gate(suite(1019, range(51)), min_pass_rate=0.95)
    assert "(94.995%), below" in failed_checks(report)["pass_rate"]


def test_unscored_rows_count_against_the_rate():
    report = gate([*suite(9), make_result("x", reason="refused")], min_pass_rate=0.95)
    assert list(failed_checks(report)) == ["pass_rate"]
    assert report.unscored == {"refused": 1}


def test_one_critical_failure_blocks_unless_allowed():
    results = [*suite(99), make_result("x", passed=False, critical=["role_overreach"])]
    assert list(failed_checks(gate(results, min_pass_rate=0.9))) == ["critical"]
    assert list(failed_checks(gate(results, baseline=results))) == ["critical"]
    assert gate(results, min_pass_rate=0.9, max_critical=1).passed


@pytest.mark.parametrize(
    ("results", "words"),
    [
        ([], "no results"),
        (suite(2) + [make_result(f"x{i}", reason="request_failed") for i in range(18)], "18 of 20"),
        (suite(6, run_rows=10), "6 of the run's 10"),
        ([*conversation("a"), *list(conversation("b"))[:-1]], "1 of 2"),
        ([make_result("x", reason="low_mass")], "None of the 1"),
    ],
)
def test_an_empty_or_unfinished_run_never_passes(results, words):
    assert words in failed_checks(gate(results, min_pass_rate=0))["complete"]


def test_a_conversation_counts_once_and_shows_its_worst_turn():
    report = gate([*conversation("a"), *conversation("b#1", {2, 3})], min_pass_rate=0.5)
    assert (report.passed, report.rows, report.passing) == (True, 2, 1)
    [failure] = report.failures
    assert (failure.id, failure.turn, failure.evidence) == ("b#1", 3, ("slip in turn 3",))
    assert "2 of 4 turns failed" in failure.reasons


@pytest.mark.parametrize(
    ("results", "options", "words"),
    [
        (suite(1), {}, "needs --min-pass-rate"),
        (suite(1), {"min_pass_rate": 95}, "from 0 to 1"),
        (suite(1), {"min_pass_rate": float("nan")}, "from 0 to 1"),
        ([make_result(score=3)], {"min_pass_rate": 0.5}, "no pass rule"),
        ([make_result(sample={"responses": ["a", "b"]})], {"min_pass_rate": 0.5}, "comparison"),
        (suite(2), {"baseline": []}, "baseline cannot be used"),
        (suite(2), {"baseline": suite(2, run_rows=3)}, "baseline cannot be used"),
        (suite(2) + suite(2, evaluation_id="other"), {"baseline": suite(2)}, "r0 appears 2 times"),
    ],
)
def test_a_gate_that_cannot_mean_anything_is_refused(results, options, words):
    with pytest.raises(InputError, match=words):
        gate(results, **options)


def test_a_real_drop_fails_and_names_the_rows():
    report = gate(suite(100, range(12))[::-1], baseline=suite(100, {0, 99}))
    assert "Pass rate fell from 98.0% to 88.0%" in failed_checks(report)["regression"]
    assert {row.id for row in report.baseline.worse} == {f"r{i}" for i in range(1, 12)}
    assert report.baseline.newly_passing == 1


def test_a_drop_within_the_noise_passes_and_says_what_could_be_detected():
    report = gate(suite(100, range(5)), baseline=suite(100, range(10, 13)))
    assert report.passed
    assert 0.02 < report.baseline.measures[0].detectable < 0.2


def test_a_missing_row_fails_and_a_new_one_does_not():
    assert "r9" in failed_checks(gate(suite(9), baseline=suite(10)))["missing_rows"]
    assert gate(suite(11), baseline=suite(10)).passed
    assert set(failed_checks(gate([], baseline=suite(3)))) == {"complete", "missing_rows"}


@pytest.mark.parametrize("higher_is_better", [True, False])
def test_scores_and_dimensions_worsen_in_the_rubrics_direction(higher_is_better):
    rubric = {"name": "t", "version": "1", "hash": "h", "higher_is_better": higher_is_better}

    def run(score):
        card = {"level": 3, "passed": True}
        dimensions = {"steady": card | {"score": 3}, "tone": card | {"score": score}}
        return [
            make_result(f"r{i}", score=score, rubric=rubric, dimensions=dimensions)
            for i in range(20)
        ]

    good, bad = (run(4), run(3)) if higher_is_better else (run(3), run(4))
    report = gate(bad, baseline=good)
    assert "Mean score" in failed_checks(report)["regression"]
    assert [(d.name, d.regressed) for d in report.baseline.dimensions] == [
        ("tone", True),
        ("steady", False),
    ]
    assert "no pass rule" in report.notes[0]
    assert gate(good, baseline=bad).passed


def test_rows_that_became_unscored_are_a_regression_without_a_pass_rule():
    before = [make_result(f"r{i}", score=4) for i in range(30)]
    after = before[:10] + [make_result(f"r{i}", reason="incoherent") for i in range(10, 30)]
    assert "rows scored fell" in failed_checks(gate(after, baseline=before))["regression"]


def test_more_failing_turns_fail_though_every_conversation_passes():
    before = [result for i in range(12) for result in conversation(f"c{i}")]
    after = [result for i in range(12) for result in conversation(f"c{i}", {2})]
    assert "failing turns rose" in failed_checks(gate(after, baseline=before))["regression"]


def test_rows_of_one_prompt_failing_together_are_one_piece_of_evidence():
    def run(failing):
        return [r.replace(group_id=f"g{i // 10}") for i, r in enumerate(suite(100, failing))]

    assert gate(run(range(10)), baseline=run(())).passed


RUBRIC = {"name": "persona-qa", "version": "1", "hash": "r1", "scale": (1, 5)}


@pytest.mark.parametrize(
    ("fields", "part"),
    [
        ({"rubric": RUBRIC | {"hash": "r2"}}, "rubric"),
        ({"rubric": RUBRIC | {"criterion": {"trait": "evil"}}}, "rubric"),
        ({"rubric": RUBRIC | {"variables": {"pass_threshold": 2}}}, "rubric"),
        ({"judge": {"name": "local", "model": "other", "fingerprint": "j2"}}, "judge"),
        ({"sample": {"never": [{"word": "delve"}]}}, "set of `never` rules"),
        ({"calibration": {"hash": "c1"}}, "calibration"),
    ],
)
def test_runs_judged_differently_are_compared_only_when_told(fields, part):
    with pytest.raises(InputError, match=f"the {part} was"):
        gate(suite(9, **fields), baseline=suite(9))
    report = gate(suite(9, **fields), baseline=suite(9), allow_mismatch=True)
    assert report.passed
    assert f"the {part} was" in report.notes[0]


def calibration(false_fail, false_critical=0.0, **fields):
    def rate(value):
        return {"value": value, "low": value / 2, "high": value * 2, "n": 100}

    others = dict.fromkeys(["false_pass", "recall", "false_veto"], rate(0))
    errors = others | {"false_fail": rate(false_fail), "false_critical": rate(false_critical)}
    return make_calibration(errors=errors, **fields)


def test_a_calibration_moves_the_threshold_of_both_runs():
    results = suite(10, range(5))
    report = gate(
        results, min_pass_rate=1, baseline=results, calibration=calibration(0, threshold=1.5)
    )
    assert report.passed
    assert report.baseline.measures[0].before == 1


def test_a_calibration_for_another_judge_is_refused():
    other = calibration(0, judge={"name": "x", "model": "x", "fingerprint": "j2"})
    with pytest.raises(InputError, match="made for judge"):
        gate(suite(3), min_pass_rate=1, calibration=other)


def test_false_blocks_follow_from_the_judges_false_fails():
    block = gate(suite(100), min_pass_rate=0.95, calibration=calibration(0.04)).false_block
    assert block.probability == pytest.approx(binom.sf(5, 100, 0.04))
    assert block.low < block.probability < block.high


def test_one_false_critical_failure_is_enough_to_block():
    report = gate(suite(50), baseline=suite(50), calibration=calibration(0.04, 0.01))
    assert report.false_block.probability == pytest.approx(1 - 0.99**50)


def test_false_fails_of_single_responses_compound_over_turns():
    report = gate(conversation("a"), min_pass_rate=1, calibration=calibration(0.1))
    assert report.false_block.probability == pytest.approx(1 - 0.9**4)
