"""A rules file, a checklist and a persona rubric, under each way of running them."""

import asyncio
import json
import pickle
from pathlib import Path

import aiohttp
import pytest

import judgekit
from judgekit.batch import rounds
from judgekit.judges import tokens
from judgekit.judges.protocol import Request
from judgekit.ray.job import ActorJob
from judgekit.run.settings import RunSettings
from judgekit.web.serve.server import serving
from judgekit.web.serve.service import Service
from tests.support.batches import BatchServer
from tests.support.criteria import (
    LOST,
    PRICE,
    PRICES,
    PROMPT,
    REPORT,
    TRIGGER,
    by_signs,
    rule_judge,
    verdicts,
)
from tests.support.judges import asked
from tests.support.runs import command, saved
from tests.support.server import completion

RULES = [
    {"text": LOST, "when": TRIGGER, "ask": REPORT},
    {"text": PRICES, "ask": PRICE, "want": False},
]
GIVEN = {"persona": PROMPT, "criteria": RULES}
ROWS = [
    GIVEN | {"id": "good", "prompt": "Hello.", "response": "Welcome."},
    GIVEN | {"id": "bad", "prompt": "My bag is lost.", "response": "Oh dear."},
]
EACH = pytest.mark.parametrize("rubric", ["rules.yaml", "checklist", "persona-qa", "persona-drift"])
ROADS = pytest.mark.parametrize("slow", [True, False], ids=["read", "write"])


@pytest.fixture(autouse=True)
def files(isolated, monkeypatch):
    monkeypatch.setattr(tokens, "_counter", lambda: tokens.count_by_characters)
    Path("rules.yaml").write_text(json.dumps({"rules": RULES}))
    saved("rows.jsonl", ROWS)


def outcomes(results):
    return [(result.passed, verdicts(result)[LOST]) for result in results]


RIGHT = [(True, "not_applicable"), (False, "unmet")]


@EACH
def test_check_finds_it_sound(rubric):
    assert "is sound" in command(f"rubric check {rubric}").output


@pytest.mark.parametrize("rubric", ["rules.yaml", "checklist"])
@pytest.mark.parametrize("road", ["read", "write"])
def test_show_prints_what_the_judge_gets(rubric, road):
    row = {"prompt": "My bag is lost.", "response": "Oh dear.", "rubrics": RULES}
    judgekit.score(rubric, row, judge=(judge := rule_judge(slow=road == "read")))
    done = command(f"rubric show {rubric} {saved('one.jsonl', [row])} --road {road} --json")
    shown = [prompt["messages"][-1]["content"] for prompt in json.loads(done.stdout)["prompts"]]
    assert sorted(shown) == sorted(map(asked, judge.requests))


def test_show_leaves_a_place_for_the_questions_of_a_persona():
    shown = command("rubric show persona-qa rows.jsonl").output
    assert "<reply>Welcome.</reply>" in shown and "[keep a compiled rule]" in shown


@EACH
@ROADS
def test_a_dry_runs_range_holds_the_real_run_after_which_nothing_is_lacking(
    rubric, slow, monkeypatch
):
    judge = rule_judge(slow=slow)
    monkeypatch.setattr("judgekit.run.session.open_judge", lambda config: judge)
    line = f"score {rubric} {saved('many.jsonl', MANY)} --no-evidence --json --out r.jsonl"
    estimate = json.loads(command(f"{line} --dry-run").stdout)
    assert judge.requests == []
    command(line)
    low, high = (estimate[f"usage_{end}"]["requests"] for end in ("low", "high"))
    assert 0 < low - 1 <= len(judge.requests) <= high  # The judge does not list its probe.
    assert json.loads(command(f"{line} --dry-run").stdout)["usage"]["requests"] == 0


MANY = [ROWS[0] | {"id": f"r{n}", "prompt": f"Hello {n}."} for n in range(8)]


def test_a_dry_run_allows_for_a_trigger_and_a_question_from_every_sentence(monkeypatch):
    judge = rule_judge(lambda *_: 0.95)
    monkeypatch.setattr("judgekit.run.session.open_judge", lambda config: judge)
    rows = saved("many.jsonl", [row | {"persona": LOST} for row in MANY])
    estimate = json.loads(command(f"score persona-qa {rows} --dry-run --json").stdout)
    command(f"score persona-qa {rows}")
    assert 2 * len(MANY) < len(judge.requests) <= estimate["usage_high"]["requests"]


@EACH
def test_a_batch_compiles_first_and_then_asks_each_row_once(rubric, monkeypatch):
    monkeypatch.setattr(rounds, "FIRST_WAIT", 0.001)

    def answer(body):
        schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
        request = Request(messages=body["messages"], json_schema=schema, max_tokens=1)
        return completion(rule_judge().answer(request).text)

    with BatchServer(answer) as server:
        options = {"judge": "openai:m", "base_url": server.url, "batch": True}
        assert outcomes(judgekit.score(rubric, ROWS, **options)) == RIGHT
    rows_asked = [e for batch in server.submitted for e in batch if "<reply>Oh" in json.dumps(e)]
    assert len(rows_asked) == 1


@EACH
@ROADS
def test_a_conversation_fails_by_the_turn_that_breaks_a_rule(rubric, slow):
    texts = ["Hello.", "Welcome.", "My bag is lost.", "Oh dear."]
    messages = [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]
    row = GIVEN | {"messages": messages}
    results = judgekit.score(rubric, row, judge=rule_judge(slow=slow), turns="each")
    assert outcomes(results) == [*RIGHT, (False, "unmet")]


@EACH
def test_a_doubtful_row_is_settled_by_the_judge_to_escalate_to(rubric):
    def unsure(question, sample):
        return 0.6 if question == REPORT else by_signs(question, sample)

    second = rule_judge(name="second", slow=False)
    results = judgekit.score(rubric, ROWS, judge=rule_judge(unsure), escalate_to=second)
    assert outcomes(results) == RIGHT
    assert [[vote.passed for vote in result.votes] for result in results] == [[], [True, False]]


@EACH
@ROADS
def test_each_pass_is_a_vote(rubric, slow):
    results = judgekit.score(rubric, ROWS, judge=rule_judge(slow=slow), passes=2)
    assert outcomes(results) == RIGHT
    assert [[vote.passed for vote in r.votes] for r in results] == [[True] * 2, [False] * 2]


@EACH
def test_a_server_gives_each_rules_verdict(rubric):
    async def served():
        service = Service([rubric], RunSettings.of({"judge": rule_judge()}))
        async with (
            serving(service, "127.0.0.1", 0) as url,
            aiohttp.ClientSession(url) as session,
            session.post("/v1/score", json={"rubric": rubric, "rows": ROWS}) as response,
        ):
            return (await response.json())["results"]

    assert outcomes(map(judgekit.Result.model_validate, asyncio.run(served()))) == RIGHT


@EACH
def test_a_pickled_rubric_and_an_actors_job_need_no_file(rubric):
    driver = judgekit.Scorer(rubric)
    sent = pickle.dumps((driver.rubrics[0], ActorJob.of(driver, 1)))
    Path("rules.yaml").unlink()
    copy, job = pickle.loads(sent)
    for each in (copy, job.scorer().rubrics[0]):
        assert each.hash == driver.rubrics[0].hash
        assert outcomes(judgekit.score(each, ROWS, judge=rule_judge())) == RIGHT
