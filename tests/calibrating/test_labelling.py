"""What golden labels mean, and which of them cannot be relied on."""

import pytest

import judgekit
from judgekit.errors import InputError
from judgekit.results.labels import PersonLabel, save_label, subject_of
from tests.support.runs import rows

pytestmark = pytest.mark.usefixtures("judged_here")


def golden(rude=None, fine=None):
    return rows(20, "a", response="How rude.", **rude or {}) + rows(20, **fine or {})


@pytest.mark.parametrize(
    ("rude", "fine", "options"),
    [
        ({"label": "FAIL"}, {"label": "pass"}, {}),
        ({"label": True}, {"label": "Passed"}, {}),
        ({"human_labels": ["fail", "fail"]}, {"human_labels": ["pass", "no"]}, {}),
        ({"label": "fail", "tool": "fail"}, {"label": "pass", "tool": "pass"}, {"scores": "tool"}),
        ({"label": "fail", "tool": 90}, {"label": "pass", "tool": 10}, {"scores": "tool"}),
    ],
)
def test_pass_means_that_the_row_should_pass_where_a_high_score_is_unwanted(rude, fine, options):
    found = judgekit.calibrate("mine.jinja", golden(rude, fine), **options).finding
    assert (found.status, found.estimate.value) == ("fit", 1)


def test_it_means_the_same_after_scoring_and_exporting():
    results = judgekit.score("mine.jinja", golden({"label": "fail"}, {"label": "pass"}))
    assert judgekit.export(results, "golden.jsonl", format="golden").conflicts == 0
    for source in (results, "golden.jsonl"):
        calibration = judgekit.calibrate("mine.jinja", source)
        assert calibration.finding.status == "fit"
        assert not any("itself" in note for note in calibration.notes)


def test_rows_that_the_judge_labelled_itself_are_counted_and_named():
    judgekit.export(judgekit.score("mine.jinja", golden()), "golden.jsonl", format="golden")
    notes = " ".join(judgekit.calibrate("mine.jinja", "golden.jsonl").notes)
    assert "this judge labelled itself: 40 (" in notes
    assert "a0" in notes


def test_labels_whose_text_has_changed_are_counted_and_named():
    given = golden()
    for result in judgekit.score("mine.jinja", given):
        about = {"id": result.id, "subject": subject_of(result), "label": not result.passed}
        save_label("out.jsonl", PersonLabel(reviewer="me", drawn="random", **about))
    given[3]["response"] = "Another reply."
    judgekit.score("mine.jinja", given[:-1]).save("out.jsonl")
    changed, gone = judgekit.calibrate("mine.jinja", "out.jsonl").notes[:2]
    assert "has changed are not used: 1" in changed and "a3" in changed
    assert "no longer in the results" in gone and "r19" in gone
    judgekit.score("mine.jinja", rows(5, response="New.")).save("out.jsonl")
    with pytest.raises(InputError, match="has changed are not used: 5"):
        judgekit.calibrate("mine.jinja", "out.jsonl")
