import pytest

import judgekit
from judgekit import InputError
from tests.support.judges import FakeJudge, asked, says


def version(system, *replies):
    def row(n, reply):
        turns = [("system", system), ("user", f"Question {n}"), ("assistant", reply)]
        return {"messages": [{"role": role, "content": text} for role, text in turns]}

    return [row(n, reply) for n, reply in enumerate(replies)]


def test_two_runs_over_the_same_prompts_pair_up_and_neither_prompt_is_the_yardstick():
    judge = FakeJudge(lambda _: says({"A": 1}))
    old = version("OLD PROMPT", "old 0", "old 1")[::-1]
    results = judgekit.compare(
        "preference", version("NEW PROMPT", "new 0", "new 1"), against=old, judge=judge
    )
    assert [r.sample.responses for r in results] == [("new 0", "old 0"), ("new 1", "old 1")]
    assert not any("PROMPT" in asked(request) for request in judge.requests)


def test_an_id_that_a_table_holds_as_a_float_finds_its_partner():
    new, old = ([version("S", text)[0] | {"id": id}] for text, id in [("x", "7.0"), ("y", 7)])
    judge = FakeJudge(lambda _: says({"A": 1}))
    (result,) = judgekit.compare("preference", new, against=old, judge=judge)
    assert (result.id, result.sample.responses) == ("7.0", ("x", "y"))


@pytest.mark.parametrize("swap", [False, True])
def test_a_row_without_a_partner_is_never_dropped(swap):
    a, b = [version("S", "x"), version("S", "y", "z")][:: -1 if swap else 1]
    with pytest.raises(InputError, match="no row with the id"):
        judgekit.compare("preference", a, against=b, judge=FakeJudge(None))


def test_a_changed_system_prompt_is_no_changed_yardstick_for_a_rubric_that_never_sees_it():
    judge = FakeJudge(lambda _: says({"90": 1}))
    old, new = (judgekit.score("coherence", version(s, "Hi"), judge=judge) for s in ("OLD", "NEW"))
    assert judgekit.gate(new, baseline=old).passed


@pytest.mark.parametrize("turns", ["last", "each"])
def test_a_response_that_is_scored_beside_a_pair_is_no_comparison(turns, caplog):
    row = {"prompt": "Hi", "response": "Hello.", "response_a": "One.", "response_b": "Two."}
    judge = FakeJudge(lambda _: says({"90": 1}))
    results = judgekit.score("coherence", [row], judge=judge, turns=turns)
    assert results.summary().preferences is None
    assert judgekit.gate(results, min_pass_rate=1).passed
    assert "its others are left out" in caplog.text
