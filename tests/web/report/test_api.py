import os
import random
import re

import pytest

import judgekit
from judgekit.errors import InputError
from judgekit.results.files import to_line
from judgekit.web.report.api import write_report
from tests.support.calibrations import make_calibration
from tests.support.results import make_result, write_results

HOSTILE = '</script><img src=x onerror="alert(1)">{{ 7*7 }}'
PAIR = {"responses": ["x", "y"]}


def report(source, **options):
    return write_report(source, "report.html", **options).read_text(encoding="utf-8")


def headlines(html):
    return re.findall(r"<h1>(.*?)</h1>", html)


def suite(passing):
    return [
        make_result(f"r{n}", score=5 if n < passing else 2, passed=n < passing) for n in range(40)
    ]


def pairs(winners):
    return [make_result(f"p{n}", winner=w, p_a=0.5, sample=PAIR) for n, w in enumerate(winners)]


@pytest.mark.parametrize(
    ("results", "finding"),
    [
        (suite(30), "75% of 40 responses passed"),
        ([make_result(passed=True)], "100% of 1 response passed"),
        ([make_result(reason="refused")], "Do not ship: this run is not complete"),
        ([make_result(str(n), score=n) for n in (1, 4)], "The mean score of 2 responses is 2.50"),
        (pairs("AAB"), "No clear winner in 3 comparisons"),
        (pairs("A" + "B" * 19), "B leads, with a win rate of 95% in 20 comparisons"),
        (
            [make_result(ranking=[2, 0, 1], sample={"responses": list("xyz")})],
            "Response C ranked first in 100% of 1 comparison",
        ),
    ],
)
def test_the_finding_comes_first(results, finding):
    assert headlines(report(iter(results))) == [finding]


def test_a_drop_from_the_baseline_is_named_with_its_rows():
    html = report(iter(suite(25)), baseline=suite(40))
    assert headlines(html)[1] == "Worse than the baseline"
    assert "Pass rate fell from 100.0% to 62.5%" in html
    assert html.count('href="#rows?show=worse&amp;open=') == 15
    assert headlines(report(suite(39), baseline=suite(40)))[1] == "No change from the baseline"


def test_users_text_stays_text_and_nothing_is_fetched():
    rubric = {"name": HOSTILE, "version": "1", "hash": "r", "criterion": {"trait": HOSTILE}}
    before = make_result(
        HOSTILE,
        passed=True,
        rubric=rubric,
        dimensions={HOSTILE: {"score": 1, "level": 1, "passed": False}},
        warnings=[{"code": "w", "message": HOSTILE}],
    )
    after = before.replace(passed=False, critical=(HOSTILE,))
    html = report([after], baseline=[before], title=HOSTILE)
    assert "<img" not in html
    assert html.count("</script>") == 2
    assert "default-src 'none'" in html
    assert not re.search(r"https?://|@import|url\(", html)


@pytest.mark.parametrize(
    ("labels", "curves"),
    [
        ((False, True), ["Threshold", "Reliability", "Coverage"]),
        (("B", "A"), ["Reliability", "Coverage"]),
        ((1, 5), []),
    ],
)
def test_a_calibration_file_is_recognised_and_its_curves_are_drawn(tmp_path, labels, curves):
    rng, pair = random.Random(0), isinstance(labels[0], str)
    rows = [
        {"prompt": f"Q{n}", "label": labels[n % 2], "given": rng.uniform(0, 0.6) + 0.4 * (n % 2)}
        | (PAIR if pair else {"response": "x"})
        for n in range(80)
    ]
    target = 0.8 if curves else None
    calibration = judgekit.calibrate("coherence", rows, scores="given", target_agreement=target)
    calibration.save(tmp_path / "calibration.json")
    html = report(tmp_path / "calibration.json")
    assert calibration.finding.message.startswith(headlines(html)[0])
    assert re.findall(r'<svg class="chart".*?aria-label="(\w+)', html) == curves


def test_a_calibrations_audit_teaching_true_rate_and_candidates_are_shown():
    def rate(value):
        return {"value": value, "low": 0, "high": 1, "n": 10}

    calibration = make_calibration(
        audit=[{"name": "padding", "description": HOSTILE, "rate": rate(0.11), "swayed": True}],
        teaching={"kept": True, "layer": 3, "strength": 1}
        | {"taught": rate(0.22), "untaught": rate(0.33)},
        true_rate={"measure": "pass_rate", "judge_only": 0.44, "judged_rows": 9}
        | {"corrected": rate(0.55), "labels_only": rate(0.66)},
        comparison=[
            {"name": "small", "status": "fit", "estimate": rate(0.77), "unscored": 0, "usage": {}}
        ],
    )
    html = report(calibration)
    assert [n for n in range(11, 78, 11) if f">{n}%" not in html] == []
    assert "Swayed" in html
    assert "<img" not in html


def test_a_calibration_beside_results_must_be_for_their_judge():
    assert "was not applied to these verdicts" in report(suite(30), calibration=make_calibration())
    other = make_calibration(judge={"name": "other", "model": "m", "fingerprint": "j2"})
    with pytest.raises(InputError, match="made for judge other"):
        report(suite(30), calibration=other)


@pytest.mark.parametrize("out", ["run.jsonl", "run.labels.jsonl"])
def test_a_report_never_replaces_results_or_labels(tmp_path, out):
    write_results(tmp_path / "run.jsonl", suite(30))
    (tmp_path / "run.labels.jsonl").touch()
    with pytest.raises(InputError, match="would be overwritten"):
        write_report("run.jsonl", out)


def test_a_judge_that_always_picks_the_first_response_is_named_at_the_top():
    votes = [{"kind": "order", "name": name, "winner": name[0]} for name in ("AB", "BA")]
    html = report([make_result(str(n), winner="TIE", votes=votes, sample=PAIR) for n in range(9)])
    assert headlines(html) == ["The judge picks by position, and finds no winner in 9 comparisons"]
    assert html.index("Position bias") < html.index('class="tiles"')
    assert "Position bias" not in report(pairs("AAB"))


def test_position_bias_that_averaging_cancels_is_not_said_to_make_ties():
    votes = [{"kind": "order", "name": name, "winner": name[0]} for name in ("AB", "BA")]
    winners = enumerate(["A", "B"] * 10 + ["TIE"])
    html = report([make_result(str(n), winner=w, votes=votes, sample=PAIR) for n, w in winners])
    assert headlines(html) == ["No clear winner in 21 comparisons"]
    assert "That left 1 tie in 21 comparisons." in html


def test_the_gates_answer_is_under_the_calibrations_threshold():
    assert headlines(report(suite(30), min_pass_rate=1))[0].startswith("Do not ship: only 75%")
    html = report(suite(30), min_pass_rate=1, calibration=make_calibration(1.5))
    assert headlines(html)[0].startswith("OK to ship")


@pytest.mark.parametrize(
    ("higher", "sentence"),
    [
        (True, "A response passes with a score of 0.00428 or more, and fails below that"),
        (False, "A response fails with a score of 0.00428 or more, and passes below that"),
    ],
)
def test_a_calibrations_threshold_is_a_sentence_at_the_top(higher, sentence):
    rubric = {"name": "r", "version": "1", "hash": "r", "higher_is_better": higher}
    html = report(make_calibration(0.00428, rubric=rubric))
    assert html.index(sentence) < html.index('class="tiles"')


def test_an_older_calibration_says_that_it_holds_only_some_wrong_rows():
    row = {"id": "g", "label": False, "verdict": "pass", "score": 4, "confidence": 0.9}
    sides = ["pass", "fail"]
    calibration = make_calibration(
        confusion={"labels": sides, "verdicts": sides, "counts": [[50, 5], [25, 20]]},
        disagreements=[row | {"prompt": "Hi", "responses": ["Yo"]}] * 20,
    )
    assert "holds only 20 of the 30" in report(calibration)


def test_no_list_of_a_baseline_or_an_overview_is_cut_for_good():
    old = [make_result(f"gone{n}", passed=True) for n in range(30)]
    new = [make_result(f"r{n}", passed=False, critical=[f"cause{n}"]) for n in range(30)]
    html = report(new, baseline=[*old, *suite(40)[:30]])
    assert "See all 30 that got worse" in html
    assert all(f"gone{n}" in html and f"Cause{n}<" in html for n in range(30))


def test_a_baseline_can_come_through_a_pipe():
    read, write = os.pipe()
    with os.fdopen(write, "w") as pipe:
        pipe.write(to_line(make_result("a", passed=True)))
    with os.fdopen(read):
        assert "1 got worse" in report([make_result("a", passed=False)], baseline=f"/dev/fd/{read}")
