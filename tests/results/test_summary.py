import pytest

from judgekit import Results
from tests.support.chats import WAIVER, chat, graded
from tests.support.results import make_result


def test_unscored_rows_are_counted_and_never_averaged_in():
    rows = [make_result("a", score=5, passed=True), make_result("b", score=2, passed=False)]
    summary = Results(
        [*rows, make_result("c", reason="low_mass"), make_result("d", reason="not_run")]
    ).summary()
    assert (summary.scored, summary.unscored, summary.unfinished) == (2, 2, 1)
    assert (summary.mean.value, summary.pass_rate.value) == (3.5, 0.25)
    assert [row.id for row in summary.worst] == ["b"]


@pytest.mark.parametrize(("high", "warned"), [(9, True), (3, False)])
def test_nearly_all_high_severity_is_warned_of(high, warned):
    rows = [
        make_result(str(n), verdict={"severity": "high" if n < high else "none"}) for n in range(10)
    ]
    summary = Results(rows).summary()
    assert (summary.severity["high"], bool(summary.warnings)) == (high, warned)


def pair(id, winner, label, orders, confidence=0.9):
    votes = [
        {"kind": "order", "name": n, "winner": w} for n, w in zip(("AB", "BA"), orders, strict=True)
    ]
    sample = {"responses": ["a long answer", "short"], "label": label}
    return make_result(id, winner=winner, votes=votes, confidence=confidence, sample=sample)


def test_comparisons_are_summarised_with_their_biases_and_suspect_labels():
    rows = [
        pair("right", "A", "A", "AA"),
        pair("suspect", "A", "B", "AA"),
        pair("unsure", "B", "A", "AB", 0.55),
        pair("tie", "TIE", "A", "AB", 0.5),
    ]
    found = Results(rows).summary().preferences
    rates = (found.win_rate, found.first_position_rate, found.longer_wins, found.label_agreement)
    assert [rate.value for rate in rates] == pytest.approx([2.5 / 4, 0.75, 2 / 3, 0.25])
    assert [suspect.id for suspect in found.suspects] == ["suspect"]


def test_the_worst_rows_are_failures_and_quote_the_turn_that_failed():
    results = graded([chat("fine", 3), chat("slips", 3, bad=[2])])
    (worst,) = results.summary().worst
    assert (worst.id, worst.turn, worst.score) == ("slips", 2, 4.2)
    assert worst.text.startswith(WAIVER)
