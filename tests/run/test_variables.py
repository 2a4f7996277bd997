"""A setting that is unknown, overridden or probably not meant is said."""

from pathlib import Path

import pytest

import judgekit
from tests.support.runs import command, rows, saved

pytestmark = pytest.mark.usefixtures("judged_here")

ONE = "score mine.jinja --response Fine."


def test_a_files_name_is_no_persona():
    Path("a.md").write_text("A calm librarian.")
    assert "persona=@a.md" in command(f"{ONE} --var persona=a.md", 2).stderr
    command(f"{ONE} --var persona=@a.md")
    assert "persona=@b.md" in command(f"{ONE} --var persona=b.md", 2).stderr
    command(f"{ONE} --var persona=Calm.")


@pytest.mark.parametrize(
    ("toml", "status", "meant"),
    [
        ("[rubrics.triat]\ntrait = 'rude'", 0, "trait"),
        ("[rubrics.'mine@1']\npass_threshold = 5", 0, "mine"),
        ("[variables]\npass_treshold = 5", 0, "pass_threshold"),
        ("[rubrics.mine]\npass_treshold = 5", 2, "pass_threshold"),
        ("max_cots = 5", 2, "max_cost"),
        ("[judges.big]\nbase_ulr = 'x'", 2, "base_url"),
    ],
)
def test_a_misspelling_in_the_project_file_is_said_once_with_what_was_meant(toml, status, meant):
    Path("judgekit.toml").write_text(toml)
    assert command(ONE, status).stderr.count(f"Did you mean `{meant}`?") == 1


def test_settings_for_other_rubrics_need_no_word():
    Path("other.jinja").touch()
    Path("judgekit.toml").write_text("[variables]\ntrait = 'rude'\n[rubrics.other]\nx = 1")
    assert "judgekit.toml" not in command(ONE).stderr


def calibrated(rude_is):
    golden = rows(20, "a", response="How rude.", label=rude_is) + rows(20, label=not rude_is)
    judgekit.calibrate("mine.jinja", golden, out="c.json")
    return f"score mine.jinja {saved('in.jsonl', rows(3))} --out out.jsonl --calibration c.json"


def test_a_threshold_that_a_calibration_overrides_is_said():
    score = calibrated(rude_is=True)
    assert "overrides pass_threshold=5" in command(f"{score} --var pass_threshold=5").stderr
    assert "Warning" not in command(score).stderr
    command("gate out.jsonl --min-pass-rate 1")


def test_an_unfit_calibration_is_warned_of_and_fails_the_gate_unless_allowed():
    assert "Warning: This calibration found the judge unfit" in command(calibrated(False)).stderr
    command("score mine.jinja in.jsonl --out raw.jsonl")
    for gate in ("gate out.jsonl", "gate raw.jsonl --calibration c.json"):
        assert "unfit" in command(f"{gate} --min-pass-rate 0", 1).stdout
        command(f"{gate} --min-pass-rate 0 --allow-unfit")


def test_a_criterion_given_in_both_ways_is_refused_and_not_dropped():
    both = {"criterion": "Is brief.", "variables": {"criterion": "Is kind."}}
    with pytest.raises(judgekit.InputError, match="--criterion would replace"):
        judgekit.Scorer("checklist", **both)
