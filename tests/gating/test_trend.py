import json

import pytest

from judgekit import trend
from judgekit.errors import InputError
from tests.support.receiver import receiver
from tests.support.results import make_result, write_results


def day(number, rows=100, failing=5, bad_tone=0, **fields):
    def result(i):
        card = {"tone": {"score": 3, "level": 3, "passed": i >= bad_tone}}
        own = {"passed": i >= failing, "score": 4, "dimensions": card} | fields
        sample = {"timestamp": f"2026-03-{number:02}T12:00:00Z"} | own.pop("sample", {})
        return make_result(f"d{number}r{i}", sample=sample, **own)

    return [result(i) for i in range(rows)]


STEADY = [result for number in range(1, 9) for result in day(number)]


def found(report):
    return [(alert.measure, alert.dimension, alert.since) for alert in report.alerts]


def test_steady_results_raise_no_alert():
    report = trend(STEADY)
    assert (report.tested, report.alerts, report.every) == (True, (), "day")
    assert [period.pass_rate.value for period in report.periods] == [0.95] * 8


def test_a_drop_is_dated_by_the_conversations_time_and_not_the_files_order():
    report = trend(day(9, failing=30) + STEADY)
    assert found(report) == [("pass_rate", None, "2026-03-09")]
    assert "fell from 95.0% to 70.0%" in report.alerts[0].message


def test_an_improvement_is_no_alert():
    assert not trend(day(1, failing=60) + day(2, failing=0)).alerts


def test_a_day_just_begun_does_not_hide_yesterdays_drop():
    report = trend(STEADY + day(9, failing=30) + day(10, rows=3, failing=0))
    assert found(report) == [("pass_rate", None, "2026-03-09")]


def test_one_dimensions_failures_alert_though_the_pass_rate_holds():
    assert found(trend(STEADY + day(9, bad_tone=15))) == [("dimension", "tone", "2026-03-09")]


def test_an_outage_of_the_judge_is_its_own_alert_and_no_drop():
    report = trend(STEADY + day(9, reason="request_failed", passed=None, score=None))
    assert found(report) == [("unscored", None, "2026-03-09")]
    assert report.periods[-1].pass_rate is None


@pytest.mark.parametrize(("score", "alerts"), [(40, [("mean_score", None, "2026-03-02")]), (5, [])])
def test_a_rubric_with_no_pass_rule_is_followed_by_score_in_its_direction(score, alerts):
    rubric = {"name": "t", "version": "1", "hash": "h", "higher_is_better": False}
    options = {"rubric": rubric, "passed": None}
    report = trend(day(1, score=10, **options) + day(2, score=score, **options))
    assert found(report) == alerts
    assert "no pass rule" in report.notes[0]


def test_a_single_period_needs_a_baseline():
    assert not trend(day(9, failing=30), every="day").tested
    assert trend(day(9, failing=30), every="day", baseline=STEADY).alerts


def test_more_looks_ask_for_more_evidence():
    results = STEADY + day(9, failing=14)
    assert trend(results, looks=1).alerts
    assert not trend(results, looks=30).alerts


def test_rows_judged_in_one_go_are_cut_into_blocks():
    results = [make_result(str(i), passed=i < 180) for i in range(200)]
    assert found(trend(results)) == [("pass_rate", None, "rows 181-200")]


def test_a_conversation_counts_once_and_its_length_is_a_field():
    def card(passed):
        return {"tone": {"score": 4, "level": 4, "passed": passed}}

    turns = [make_result(f"c#{n}", turn=n, passed=n > 1, dimensions=card(n > 1)) for n in (1, 2)]
    rollup = make_result(
        "c", kind="rollup", passed=False, dimensions=card(False), verdict={"turns": 2}
    )
    report = trend([*turns, rollup], by="turns")
    assert (report.overall.rows, report.overall.dimensions["tone"].failure_rate) == (1, 1)
    assert report.by["turns"][0].name == "2"


def test_overlapping_files_count_a_result_once_and_keep_its_verdict(tmp_path):
    failed = day(1, reason="request_failed", passed=None)
    runs = enumerate([failed, day(1) + day(2), failed])
    report = trend([write_results(tmp_path / f"{i}.jsonl", results) for i, results in runs])
    assert (report.overall.rows, report.overall.unscored) == (200, 0)


@pytest.mark.parametrize(
    "sample",
    [
        {"timestamp": "2026-03-01T23:30:00-02:00"},
        {"Created_At": " 2026-03-02 01:30 "},
        {"created": 1772415000},
        {"timestamp": "1772415000000"},
        {"date": "2026-03-02", "time": 1.3},
    ],
)
def test_times_are_read_as_logs_write_them(sample):
    assert trend([make_result(sample=sample)], every="Day").periods[0].name == "2026-03-02"


def test_a_time_that_cannot_be_read_is_reported():
    results = [make_result(score=1, passed=True, sample={"date": "3/2/26"})]
    assert "no time of their own" in trend(results).notes[0]
    with pytest.raises(InputError, match="Row row has date '3/2/26'"):
        trend(results, time_field="date")


def test_results_break_down_by_nested_fields_and_by_ranges_of_numbers():
    results = [
        make_result(str(i), passed=i % 4 > 0, sample={"n": i, "Meta": {"app.model": model}})
        for i, model in enumerate(["v2", "v1", "v1", None] * 25)
    ]
    by = trend(results, by=["meta.app.model", "n"]).by
    assert [(s.name, s.rows, s.pass_rate.value) for s in by["meta.app.model"]] == [
        ("v1", 50, 1),
        ("v2", 25, 0),
        ("(none)", 25, 1),
    ]
    assert [s.name for s in by["n"]] == [f"{n} to {n + 19}" for n in range(0, 100, 20)]


def test_a_field_is_found_inside_a_cell_of_json():
    results = [make_result(v, passed=True, sample={"meta": f'{{"model": "{v}"}}'}) for v in "ab"]
    assert [part.name for part in trend(results, by="meta.model").by["meta.model"]] == ["a", "b"]


def test_rows_that_name_their_own_trait_can_be_broken_down_by_it():
    def result(trait, sample):
        rubric = {"name": "trait", "version": "1", "hash": "t", "criterion": {"trait": trait}}
        return make_result(trait, rubric=rubric, sample=sample)

    report = trend([result(trait, {"trait": trait}) for trait in ("evil", "warmth")], by="trait")
    assert [part.name for part in report.by["trait"]] == ["evil", "warmth"]
    with pytest.raises(InputError, match="one rubric"):
        trend([result("evil", {}), result("warmth", {})])


def test_a_change_of_judge_is_pointed_out():
    other = {"name": "x", "model": "other", "fingerprint": "j2"}
    assert "judged in different ways" in trend(day(1) + day(2, judge=other)).notes[0]


@pytest.mark.parametrize(
    ("results", "options", "words"),
    [
        ([], {}, "no results"),
        (day(1, 1), {"baseline": []}, "baseline has no"),
        (day(1, 1, sample={"segment": "a"}), {"by": "segmnt"}, "Did you mean `segment`"),
        (day(1, 1), {"time_field": "when"}, "No row has a value for when"),
        (day(1, 1), {"every": "0"}, "--every is"),
        (
            day(1, 1) + day(2, 1, rubric={"name": "x", "version": "1", "hash": "x"}),
            {},
            "one rubric",
        ),
    ],
)
def test_bad_calls_name_their_cause(results, options, words):
    with pytest.raises(InputError, match=words):
        trend(results, **options)


def test_the_webhook_hears_of_alerts_only_and_its_failure_loses_none():
    with receiver(404) as (url, bodies):
        trend(STEADY, webhook=url)
        report = trend(STEADY + day(9, failing=30), webhook=url)
    [body] = map(json.loads, bodies.queue)
    assert (body["event"], body["alerts"][0]["after"]) == ("trend_alert", 0.7)
    assert report.alerts
    assert "HTTP 404" in report.notes[-1]
