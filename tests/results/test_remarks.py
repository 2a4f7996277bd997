"""A failing card says why in the gate, on the pages and in a table, with or without a dimension."""

import judgekit
from judgekit.results.row import Row
from judgekit.web.views.opinion import view_of
from tests.support.judges import FakeJudge, writes
from tests.support.rubrics import SAVED_QA, judged, qa_card


def written(card):
    return judged(SAVED_QA, FakeJudge(lambda _: writes(card)))


def test_a_card_that_names_no_dimension_says_so_everywhere(tmp_path):
    result = written(qa_card(3, 3, 3, 3, 3, remediation_notes="Be calmer."))
    (failure,) = judgekit.gate([result], min_pass_rate=1).failures
    assert "no one dimension at fault" in failure.reasons[0]
    assert view_of(Row(result)).opinion.notes == failure.reasons[:1]
    judgekit.export([result], "x.csv", format="csv")
    for told in (failure.describe(), (tmp_path / "x.csv").read_text()):
        assert "Be calmer." in told


def test_a_dimension_that_fails_is_named_beside_one_score():
    result = written(qa_card(2, 5, 5, 5, 5, remediation_notes="Be calmer."))
    (failure,) = judgekit.gate([result], min_pass_rate=1).failures
    assert failure.reasons == ("tone_and_voice is 2: Because.",)
    opinion = view_of(Row(result)).opinion
    assert opinion.notes == ("A rule failed this, whatever its score.",)
    assert list(opinion.remarks) == ["remediation_notes"]
