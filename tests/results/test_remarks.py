"""A failing card says why in the gate, on the pages and in a table, with or without a dimension."""

import pytest

import judgekit
from judgekit.results.row import Row
from judgekit.web.views.opinion import view_of
from tests.judging.test_overall import CLERK, RUBRICS, knowing
from tests.support.rubrics import judged


@pytest.mark.parametrize("rubric", RUBRICS)
def test_a_card_that_names_no_dimension_says_so_everywhere(rubric, tmp_path):
    result = judged(rubric, knowing(), CLERK)
    (failure,) = judgekit.gate([result], min_pass_rate=1).failures
    assert "no one dimension at fault" in failure.reasons[0]
    assert view_of(Row(result)).opinion.notes == failure.reasons[:1]
    judgekit.export([result], "x.csv", format="csv")
    for told in (failure.describe(), (tmp_path / "x.csv").read_text()):
        assert "cannot tell in which dimension" in told


def test_a_dimension_that_fails_at_the_middle_level_is_named_beside_one_score():
    result = judged("persona-qa", knowing("tone", whole=0.5), CLERK)
    (failure,) = judgekit.gate([result], min_pass_rate=1).failures
    assert failure.reasons == ("tone_and_voice is 3: Departs from the persona in part.",)
    opinion = view_of(Row(result)).opinion
    assert (opinion.notes, list(opinion.remarks)) == ((), ["remediation_notes"])
