import io
import json
import re

import pytest

import judgekit
from tests.support.judges import FakeJudge, asked, says
from tests.support.rubrics import FIVE, write_rubric


def by_number():
    """Gives the digit after the rubric's own letter: under `k`, "k4 b2" scores 4."""

    def answer(request):
        letter, text = re.search(r"(\w): (.*)", asked(request)).groups()
        return says({re.search(rf"{letter}(\d)", text)[1]: 1})

    return FakeJudge(answer)


def rubric(letter):
    return write_rubric(FIVE, f"{letter}: {{{{ response }}}}", name=letter)


def rows(*candidates):
    return [{"prompt": f"Question {n}", "responses": each} for n, each in enumerate(candidates)]


def exported(results):
    judgekit.export(results, out := io.StringIO(), format="trl")
    return [json.loads(line) for line in out.getvalue().splitlines()]


@pytest.mark.parametrize("between", [[], ["k3 b3"]])
def test_a_tie_under_one_rubric_is_no_dispute_and_opposite_winners_are(between):
    given = rows(["k5 b3", *between, "k1 b3"], ["k5 b1", "k1 b5"])
    results = judgekit.compare([rubric("k"), rubric("b")], given, judge=by_number())
    assert ["disputed" in result.review_reasons for result in results] == [False, True]
    assert [row["chosen"][0]["content"] for row in exported(results)] == ["k5 b3"]


def test_the_margin_of_scored_responses_is_their_gap():
    given = rows(["k1", "k5"], ["k4", "k3"], ["k2", "k4", "k3"])
    results = judgekit.compare(rubric("k"), given, judge=by_number())
    assert [row["margin"] for row in exported(results)] == [1, 0.25, 0.5]


@pytest.mark.parametrize(
    ("longer", "shorter", "warns"), [(11, 1, True), (7, 5, False), (2, 0, False)]
)
def test_a_run_warns_when_the_longer_response_nearly_always_wins(longer, shorter, warns):
    given = rows(*[["k5 and more", "k1"]] * longer, *[["k5", "k1 and more"]] * shorter)
    summary = judgekit.compare(rubric("k"), given, judge=by_number()).summary()
    assert any("longer response wins" in warning for warning in summary.warnings) == warns


def test_score_gives_each_of_a_rows_responses_its_own_result():
    given = [
        {"id": "many", "prompt": "One?", "responses": ["k2", "<think>k1</think>k5", "k3"]},
        {"id": "two", "prompt": "Two?", "response_a": "k4", "response_b": "k1", "label": "A"},
    ]
    results = judgekit.score(rubric("k"), given, judge=by_number())
    scores = {"many/1": 2, "many/2": 5, "many/3": 3, "two/1": 4, "two/2": 1}
    assert {result.id: result.score for result in results} == scores
    assert len({result.group_id for result in results}) == 2
    assert (results[-1].sample.label, results[-1].sample.extra["row_label"]) == (None, "A")
