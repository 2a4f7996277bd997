import pytest

from judgekit.errors import InputError
from judgekit.web.review.queue import blind_pairs, flagged_rows, random_rows
from tests.support.results import make_result, write_results


def saved(tmp_path, results):
    return write_results(tmp_path / "results.jsonl", results)


def ids(items):
    return [item.result.id for item in items]


def flagged(id, reason="uncertain", confidence=0.6, **fields):
    return make_result(id, passed=True, confidence=confidence, **fields).flag(reason)


def test_critical_rows_come_first_then_unscored_disputed_and_the_least_sure(tmp_path):
    path = saved(
        tmp_path,
        [
            make_result("fine", passed=True),
            make_result("failed", passed=False),
            flagged("unsure"),
            flagged("less-sure", confidence=0.51),
            flagged("disputed", "disputed", 0.9),
            make_result("unscored", reason="low_mass"),
            make_result("critical", passed=False, critical=["role_overreach"], confidence=0.99),
        ],
    )
    order = ["critical", "unscored", "disputed", "less-sure", "unsure"]
    assert ids(flagged_rows(path)) == order
    assert ids(flagged_rows(path, failures=True)) == [*order, "failed"]


def test_no_conversation_comes_twice_while_another_waits(tmp_path):
    rows = [
        flagged("a#1", confidence=0.51, turn=1, group_id="a"),
        flagged("a#2", confidence=0.52, turn=2, group_id="a"),
        flagged("a", kind="rollup"),
        flagged("b"),
    ]
    assert ids(flagged_rows(saved(tmp_path, rows))) == ["a#1", "b", "a#2"]


def test_rows_with_nothing_to_judge_or_that_a_rerun_mends_are_not_queued(tmp_path):
    rows = [
        make_result("bad", reason="bad_row", sample={"response": None}),
        make_result("later", reason="not_run"),
    ]
    assert flagged_rows(saved(tmp_path, rows)) == []


def test_the_same_text_is_asked_about_once(tmp_path):
    first = flagged("a")
    assert ids(flagged_rows(saved(tmp_path, [first, first.replace(id="twin")]))) == ["a"]


def test_a_random_sample_ignores_verdicts_and_order_and_can_be_extended(tmp_path):
    rows = [make_result(f"r{n}", passed=n % 2 == 0) for n in range(400)]
    small = ids(random_rows(saved(tmp_path, rows), 100))
    other_judge = [row.replace(passed=not row.passed) for row in reversed(rows)]
    assert ids(random_rows(saved(tmp_path, other_judge), 150))[:100] == small
    assert 35 <= sum(int(id[1:]) < 200 for id in small) <= 65


def test_a_random_sample_draws_conversations_and_not_turns(tmp_path):
    rows = [make_result("a#1", turn=1, group_id="a"), make_result("a", kind="rollup")]
    (item,) = random_rows(saved(tmp_path, rows), 5)
    assert (item.result.id, [turn.id for turn in item.turns]) == ("a", ["a#1"])


def trait(id, score, name):
    rubric = {"name": "trait", "version": "1", "hash": "t", "scale": (0, 100)}
    return make_result(id, score=score, rubric=rubric | {"criterion": {"trait": name}})


def test_blind_pairs_set_high_against_low_within_one_trait(tmp_path):
    rows = [trait(f"{name}{n}", n, name) for name in ("evil", "rude") for n in range(101)]
    items = blind_pairs(saved(tmp_path, rows), 100)
    assert len({result.id for item in items for result in (item.result, item.other)}) == 80
    for item in items:
        assert item.result.score > 80 and item.other.score < 20
        assert item.result.rubric == item.other.rubric
    assert 10 <= sum(item.swapped for item in items) <= 30


def test_blind_pairs_need_both_ends_of_the_scale(tmp_path):
    with pytest.raises(InputError, match="1 above and 0 below"):
        blind_pairs(saved(tmp_path, [trait("a", 90, "evil"), trait("b", 50, "evil")]), 5)


def test_the_rows_that_an_export_would_drop_as_unsure_can_be_queued(tmp_path):
    rows = [make_result(f"c{c}", passed=True, confidence=c) for c in (0.9, 0.7, 0.69, 0.6)]
    path = saved(tmp_path, [*rows, flagged("flagged", confidence=0.8)])
    assert ids(flagged_rows(path)) == ["flagged"]
    assert ids(flagged_rows(path, min_confidence=0.7)) == ["flagged", "c0.6", "c0.69"]
