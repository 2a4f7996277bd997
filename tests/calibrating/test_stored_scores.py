import numpy as np
import pytest

import judgekit
from judgekit import InputError
from tests.support.golden import golden_rows, write_rows


def calibrate(rows, rubric="trait", scores="stored", **options):
    return judgekit.calibrate(rubric, rows, scores=scores, **options)


def pairs(verdicts, labels="AB"):
    return [
        {"prompt": f"Q{n}", "responses": ["x", "y"], "label": labels[n % len(labels)], "stored": v}
        for n, v in enumerate(verdicts)
    ]


@pytest.mark.parametrize(
    ("count", "skill", "status"), [(120, 3, "fit"), (200, 0, "unfit"), (20, 2, "inconclusive")]
)
def test_the_finding_follows_the_interval(count, skill, status):
    finding = calibrate(golden_rows(count, skill)).finding
    assert (finding.status, bool(finding.labels_needed)) == (status, status == "inconclusive")


def test_an_inverted_judge_is_unfit_and_the_labels_direction_is_questioned():
    calibration = calibrate(golden_rows(skill=-3))
    assert calibration.finding.status == "unfit"
    assert "direction" in calibration.notes[0]


def test_the_order_of_the_file_changes_nothing():
    rows = golden_rows(60)
    first, second = (calibrate(each, target_agreement=0.8) for each in (rows, rows[::-1]))
    assert (first.hash, first.metrics) == (second.hash, second.metrics)


def test_figures_are_out_of_sample():
    found = [calibrate(golden_rows(30, 0, seed)).finding.estimate.value for seed in range(12)]
    assert np.mean(found) < 0.56  # The best threshold on the same 30 rows averages 0.62.


def test_a_stated_recall_lowers_the_threshold_on_violations():
    rows = golden_rows(200, 2)
    balanced, cautious = calibrate(rows), calibrate(rows, min_recall=0.98)
    assert cautious.rule.threshold < balanced.rule.threshold
    assert cautious.errors.recall.value > 0.95 > balanced.errors.recall.value


def test_unreadable_scores_count_as_wrong():
    rows = golden_rows(40, 20)
    for row, junk in zip(rows, ["no idea", None, float("nan"), {"x": 1}], strict=False):
        row["stored"] = junk
    calibration = calibrate(rows)
    assert (calibration.counts.unscored, calibration.metrics.accuracy.value) == (4, 0.9)
    assert calibration.confusion.verdicts == ("pass", "fail", "unscored")
    assert calibration.confusion.counts == ((18, 0, 2), (0, 18, 2))


def test_a_paths_keys_may_hold_dots_and_a_misspelt_one_is_named():
    rows = [row | {"by": {"gpt-3.5": {"v1.2": row["stored"]}}} for row in golden_rows(30)]
    assert calibrate(rows, scores="by.gpt-3.5.v1.2").rule == calibrate(rows).rule
    with pytest.raises(InputError, match=r"Did you mean 'by\.gpt-3\.5"):
        calibrate(rows, scores="by.gpt3.5")


def test_a_spreadsheet_of_labels_and_scores_needs_no_text(tmp_path):
    lines = [
        f"{row['id']};{'YES' if row['label'] else 'no'};{row['stored']},0" for row in golden_rows()
    ]
    (tmp_path / "g.csv").write_text("\n".join(["ID;Label;Stored", *lines]))
    calibration = calibrate("g.csv")
    assert (calibration.counts.groups, calibration.counts.unscored) == (120, 0)
    assert calibration.rule.threshold == calibrate(golden_rows()).rule.threshold


@pytest.mark.parametrize(
    ("a", "b", "tie"),
    [
        ("A", "b", "Tie"),
        (0.9, 0.2, 0.5),
        ({"ab": "A", "ba": "A"}, {"ab": "B", "ba": "TIE"}, {"ab": "A", "ba": "B"}),
        ({"a": 7, "b": 6}, {"a": 1, "b": 9}, {"a": 4, "b": 4}),
    ],
)
def test_a_pairs_verdict_is_read_in_every_shape(a, b, tie):
    calibration = calibrate(pairs([a, b] * 4 + [tie, "garbage", b, b]), "preference")
    assert calibration.confusion.counts == ((4, 1, 1, 0), (0, 5, 0, 1))


def test_a_judge_that_always_picks_the_first_shown_is_swayed_by_position():
    calibration = calibrate(pairs([{"ab": "A", "ba": "B"}] * 30), "preference")
    (probe,) = calibration.audit
    assert (calibration.finding.status, probe.swayed, probe.shift.value) == ("unfit", True, 1)


def test_tied_labels_are_counted_and_left_out():
    counts = calibrate(pairs(["A", "B", "A"] * 5, ["A", "B", "TIE"]), "preference").counts
    assert (counts.rows, counts.tied) == (10, 5)


def test_numeric_labels_get_a_rank_correlation_or_on_request_a_threshold():
    rows = [row | {"label": 1 + row["stored"] // 12} for row in golden_rows()]
    numeric = calibrate(rows)
    assert (numeric.finding.metric, numeric.finding.status) == ("rank_correlation", "fit")
    assert numeric.rule.threshold is None
    assert calibrate(rows, label_threshold=4).rule.threshold == pytest.approx(35.5, abs=1)


def test_raters_give_the_label_and_their_own_agreement():
    rows = golden_rows(30)
    rated = [
        row | {"label": None, "human_labels": [row["label"], row["label"], not row["label"]]}
        for row in rows
    ]
    calibration = calibrate([*rated, {"response": "x", "human_labels": ["yes", "no"], "stored": 1}])
    assert (calibration.rule, calibration.counts.tied) == (calibrate(rows).rule, 1)
    assert calibration.metrics.rater_agreement.value == pytest.approx(10 / 31)


def test_several_scores_are_ranked_and_share_the_risk_of_the_promise():
    noise = golden_rows(skill=0, seed=1)
    rows = [
        row | {"noise": other["stored"]} for row, other in zip(golden_rows(), noise, strict=True)
    ]
    calibration = calibrate(rows, scores=["noise", "stored"], target_agreement=0.8)
    best, worst = calibration.comparison
    assert (calibration.judge.name, best.status, worst.status) == ("stored", "fit", "unfit")
    assert worst.behind_best.low > 0.2
    assert calibration.promise.level == 0.95


def test_the_promise_tests_every_row_of_each_prompt():
    rows = [row | {"prompt": f"Q{n // 2}"} for n, row in enumerate(golden_rows(180, 5))]
    promise = calibrate(rows, target_agreement=0.9).promise
    assert (promise.rows, promise.coverage.n) == (180, 180)
    assert promise.coverage.value > 0.9


def test_asking_for_a_promise_costs_the_threshold_nothing_and_names_what_it_misses():
    plain, promised = (calibrate(golden_rows(), target_agreement=t) for t in (None, 0.8))
    assert (promised.rule, promised.errors) == (plain.rule, plain.errors)
    assert 0 < promised.promise.missed.value <= plain.errors.false_pass.value
    assert "pass unreviewed" in promised.promise.message


def test_a_good_judge_that_often_ties_has_its_ties_shown_apart():
    found = calibrate(pairs(["A", "B", "TIE", "TIE"] * 25), "preference")
    assert (found.metrics.ties.value, found.metrics.decided_accuracy.value) == (0.5, 1)
    assert "chance" not in found.finding.message
    assert "right in 100%" in found.finding.message


def test_candidates_list_the_rows_that_they_fixed_and_broke():
    rows = pairs("BBABABAB" * 2)
    for n, (row, verdict) in enumerate(zip(rows, "ABABABAB" + "ABABABAA", strict=True)):
        row |= {"id": f"r{n}", "new": verdict}
    new, old = calibrate(rows, "preference", scores=["stored", "new"]).comparison
    assert (new.against, new.fixed, new.broken) == ("stored", ("r0", "r8"), ("r15",))
    assert old.against is None


def test_the_outlook_says_when_more_labels_would_bring_the_promise_in_reach():
    found = calibrate(golden_rows(24, 20), target_agreement=0.9)
    assert (found.promise.coverage, found.outlook.coverage) == (None, 1)
    assert found.outlook.command == "judgekit review RESULTS --random 100"


def test_the_outlook_gives_the_count_that_rare_violations_take():
    rows = [row for n, row in enumerate(golden_rows(200)) if n < 20 or not row["label"]]
    assert "10 of 110. At that rate it takes about 330 labels" in calibrate(rows).outlook.message


def test_too_few_prompts_put_the_target_out_of_reach():
    promise = calibrate(golden_rows(24, 20), target_agreement=0.9).promise
    assert promise.min_confidence is None
    assert "at least 28" in promise.message


def test_unlabelled_rows_get_a_corrected_rate():
    rows = golden_rows(400)
    for n, row in enumerate(rows):
        row["stored"] = row["label"] and n % 10 != 0  # It misses a fifth of the violations.
    rate = calibrate(rows[:100] + [row | {"label": None} for row in rows[100:]]).true_rate
    assert (rate.judge_only, rate.corrected.value) == pytest.approx((0.6, 0.5))
    assert rate.corrected.low > rate.labels_only.low
    assert calibrate(rows[:100], population=rows).true_rate == rate


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: [row | {"label": True} for row in rows], "only one class: all 20 are true"),
        (lambda rows: [row | {"label": None} for row in rows], "No row has a label"),
        (lambda rows: [*rows, rows[0] | {"label": False}], "duplicates: .*line 1 and .*line 21"),
        (lambda rows: [rows[0] | {"label": "maybe"}, *rows[1:]], "line 1 .* label 'maybe'"),
        (lambda rows: [rows[0] | {"human_labels": [1, "?"]}, *rows[1:]], "rater's unreadable"),
        (lambda rows: [rows[0] | {"label": 4}, *rows[1:]], "mixed kinds"),
        (lambda rows: [row | {"prompt": "Hi"} for row in rows], "--group-by"),
        (lambda rows: [row | {"stored": "so-so"} for row in rows], "such as 'so-so'"),
        (lambda rows: [*rows, "not a row"], "line 21"),
        (lambda rows: [], "no rows"),
    ],
)
def test_a_bad_golden_set_is_refused_with_its_cause(tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        calibrate(write_rows(tmp_path / "g.jsonl", change(golden_rows(20))))


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"target_agreement": 90}, "between 0 and 1"), ({"teach": True}, "need a judge")],
)
def test_options_that_cannot_work_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        calibrate(golden_rows(20), **options)


def test_the_golden_set_is_never_overwritten(tmp_path):
    path = write_rows(tmp_path / "g.jsonl", golden_rows(20))
    with pytest.raises(InputError, match="is an input"):
        calibrate(path, out=path)
