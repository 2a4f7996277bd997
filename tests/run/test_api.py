import asyncio
import json
import re
from pathlib import Path

import pytest

import judgekit
from judgekit import InputError, JudgeConfig, RunStopped
from judgekit.judges.protocol import Failure
from tests.support.judges import FakeJudge, asked, judge_server, says
from tests.support.rubrics import BODY, FIVE, ROW, judged, write_rubric
from tests.support.server import completion

ROWS = [{"id": f"r{n}", "prompt": f"Question {n}", "response": str(n)} for n in range(10)]


def number_in(text):
    return re.search(r"<response>(\d+)", text)[1]


def echo(request):
    return says({number_in(asked(request)): 1})


def served_echo(body):
    number = number_in(body["messages"][-1]["content"])
    return completion(number, [{number: 1}], prompt_tokens=100)


def test_results_keep_the_input_s_order_when_replies_do_not():
    async def later_first(body):
        await asyncio.sleep((10 - int(number_in(body["messages"][-1]["content"]))) / 100)
        return served_echo(body)

    with judge_server(later_first) as server:
        results = judgekit.score(write_rubric(), ROWS, judge="openai:m", base_url=server.url)
    assert [(r.id, r.score) for r in results] == [(f"r{n}", n) for n in range(10)]
    assert server.peak > 1


def test_a_rerun_asks_only_for_what_is_missing():
    def flaky(request):
        failed = int(number_in(asked(request))) >= 6
        return Failure(reason="request_failed", message="HTTP 500") if failed else echo(request)

    first = judgekit.score(write_rubric(), ROWS, judge=FakeJudge(flaky))
    assert first.summary().reasons == {"request_failed": 4}
    second = judgekit.score(write_rubric(), ROWS, judge=(judge := FakeJudge(echo)))
    assert (len(judge.requests), second.summary().scored, second.summary().usage.cached) == (
        4,
        10,
        6,
    )
    assert [r.evaluation_id for r in first] == [r.evaluation_id for r in second]


def test_a_change_that_can_alter_a_reply_makes_fresh_calls():
    with judge_server(served_echo) as one, judge_server(served_echo) as other:

        def calls(rubric=None, server=one, judge="openai:m", **options):
            before = len(server.requests)
            judgekit.score(
                rubric or write_rubric(), ROWS[0], judge=judge, base_url=server.url, **options
            )
            return len(server.requests) - before

        assert calls() and not calls() and not calls(concurrency=2)
        assert calls(write_rubric(body=BODY + "Again."))
        assert calls(judge="openai:n") and calls(server=other) and calls(adapter="tuned")
        assert calls(method="sampled", draws=3) == 3
        assert calls(method="sampled", draws=4) == 1


def test_rows_that_ask_the_same_thing_are_paid_for_once_and_never_merged():
    with judge_server(served_echo) as server:
        results = judgekit.score(
            write_rubric(), [ROWS[1]] * 5, judge="openai:m", base_url=server.url
        )
    assert len({result.id for result in results}) == 5
    assert results.summary().usage.requests == 1


def test_the_sync_api_works_inside_a_running_loop_and_a_judge_across_loops():
    from judgekit.judges.served.judge import ServedJudge

    with judge_server(served_echo) as server:
        judge = ServedJudge(JudgeConfig(model="openai:m", base_url=server.url))

        async def cell():
            return judgekit.score(write_rubric(), ROWS[1], judge=judge)

        assert asyncio.run(cell())[0].score == 1
        assert asyncio.run(judgekit.ascore(write_rubric(), ROWS[2], judge=judge))[0].score == 2


def test_a_misspelt_field_is_named_before_any_call():
    Path("in.jsonl").write_text(json.dumps(ROW) + '\n{"persnoa": "A pirate.", "response": "Arr"}\n')
    judge = FakeJudge(None)
    with pytest.raises(InputError, match=r"in\.jsonl, line 2: .*`persona`.*`persnoa`"):
        judgekit.score("persona-qa", "in.jsonl", judge=judge)
    assert judge.requests == []


def test_bad_rows_can_be_listed_as_unscored():
    rows = [ROWS[0], {"id": "x", "messages": [{"role": "user", "content": "Hello?"}]}, ROWS[1]]
    results = judgekit.score(write_rubric(), rows, judge=FakeJudge(echo), skip_bad_rows=True)
    assert [(r.id, r.reason) for r in results] == [("r0", None), ("x", "bad_row"), ("r1", None)]


@pytest.mark.parametrize("rows", [[], iter([])])
def test_no_rows_is_an_error(rows):
    with pytest.raises(InputError, match="no rows"):
        judgekit.score(write_rubric(), rows, judge=FakeJudge(echo))


def test_a_misspelt_option_is_an_error():
    with pytest.raises(TypeError, match="Did you mean `variables`"):
        judgekit.score("trait", ROW, varibles={})


def test_a_stopped_run_still_lists_every_row():
    def spent(request):
        if number_in(asked(request)) == "3":
            raise RunStopped("The quota is spent.")
        return echo(request)

    with pytest.raises(RunStopped, match="quota") as stop:
        judgekit.score(write_rubric(), ROWS, judge=FakeJudge(spent), concurrency=1)
    reasons = [result.reason for result in stop.value.results]
    assert (len(reasons), reasons[:3], reasons[3], reasons[-1]) == (
        10,
        [None] * 3,
        "not_run",
        "not_run",
    )


def test_a_cost_limit_is_never_passed_and_a_rerun_goes_on():
    priced = JudgeConfig(model="openai:m", input_price=10_000, output_price=0)
    with judge_server(served_echo) as server:
        options = {"judge": priced, "base_url": server.url, "concurrency": 1}
        rubric = write_rubric()
        with pytest.raises(RunStopped, match="cost") as stop:
            judgekit.score(rubric, ROWS, max_cost=8, **options)
        paid = stop.value.results.summary().usage.cost
        assert 4 <= paid <= 8
        assert judgekit.score(rubric, ROWS, **options).summary().usage.cost == 10 - paid


def test_a_cost_limit_needs_prices():
    with pytest.raises(InputError, match="input_price"):
        judgekit.score(
            "coherence", ROW, judge="openai:m", base_url="http://127.0.0.1:1", max_cost=1
        )


def test_a_share_of_rows_is_stable_and_nested():
    rows = [{"id": str(n), "response": "1"} for n in range(400)]

    def ids(rows, share):
        return {
            r.id for r in judgekit.score(write_rubric(), rows, judge=FakeJudge(echo), sample=share)
        }

    assert 20 <= len(tenth := ids(rows, 0.1)) <= 60
    assert tenth == ids(iter(rows[::-1]), 0.1) < ids(rows, 0.3)


def test_the_persona_variable_overrides_the_system_message():
    turns = [{"role": "system", "content": "OLD"}, {"role": "user", "content": "Hi"}]
    Path("SOUL.md").write_text("NEW")
    judge = FakeJudge(lambda _: says({"5": 1}))
    rubric = write_rubric(FIVE, "{{ persona }}" + BODY)
    result = judged(
        rubric, judge, {"messages": turns, "response": "Yo"}, variables={"persona": Path("SOUL.md")}
    )
    assert result.sample.persona == "NEW"
    assert "NEW" in asked(judge.requests[0]) and "OLD" not in asked(judge.requests[0])


def test_saved_results_load_again_and_never_replace_the_input():
    Path("in.jsonl").write_text(json.dumps(ROWS[1]))
    results = judgekit.score(write_rubric(), "in.jsonl", judge=FakeJudge(echo))
    results.save("out.jsonl")
    assert judgekit.Results.load("out.jsonl") == results
    with pytest.raises(InputError, match="is an input"):
        results.save("in.jsonl")


def test_a_limit_above_the_whole_cost_does_not_stop_a_run_with_much_in_flight():
    priced = JudgeConfig(model="openai:m", input_price=0, output_price=1e6)
    with judge_server(lambda _: completion('{"score": 3}')) as server:
        options = {"judge": priced, "base_url": server.url, "method": "json", "max_cost": 1500}
        assert judgekit.score(write_rubric(), ROWS, **options).summary().scored == 10


def test_a_stopped_run_keeps_the_rows_that_the_store_can_answer():
    def spent(_):
        raise RunStopped("The quota is spent.")

    judgekit.score(write_rubric(), ROWS[1:], judge=FakeJudge(echo))
    with pytest.raises(RunStopped) as stop:
        judgekit.score(write_rubric(), ROWS, judge=FakeJudge(spent), concurrency=1)
    assert stop.value.results.summary().reasons == {"not_run": 1}
