"""`decisions:` and `systemone:` judges, against a server that keeps to the makers' schemas."""

import json
from contextlib import contextmanager
from pathlib import Path

import pytest
from click.testing import CliRunner
from typesafe_sdk._schemas.models import SystemOneRequest

import judgekit
from judgekit import InputError, JudgeConfig, RunStopped
from judgekit.cli.main import main
from judgekit.judging import decisions
from tests.support.criteria import BRIEF, LOST, PRICES, PROMPT, rule_judge, verdicts
from tests.support.judges import FakeJudge, says
from tests.support.rubrics import CARD, FIVE, ROW, pair_rubric, write_rubric
from tests.support.server import Scripted, ScriptedServer, error

RULES = """\
rules:
  - {id: bag, text: Bags., when: "Is a bag lost?", ask: "Is a report named?", want: true}
  - {id: price, text: Prices., ask: "Is a price quoted?", want: false}
  - {id: kind, text: Kindness., ask: "Is it kind?", want: true}
"""
WRITTEN = {
    "type": "object",
    "properties": {"score": {"type": "number"}, "poem": {"type": "string", "minLength": 40}},
    "required": ["score", "poem"],
}


@pytest.fixture(params=["decisions", "systemone"])
def api(request, monkeypatch):
    for name in ("TYPESAFE_API_KEY", "TYPESAFE_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    Path("rules.yaml").write_text(RULES)
    return request.param


def last_option(text, labels, body):
    """The probability of Yes, or of each option. None declines."""
    return [0] * (len(labels) - 2) + [0.25, 0.75] if labels else 0.9


def openai_answer(question, think, body):
    options = question.get("choices") or question.get("levels") or []
    labels = [option.get("value") or option["label"] for option in options]
    if (found := think(question["instructions"], labels, body)) is None:
        return {"type": "refusal"}
    if not labels:
        return {"type": "predicate", "probability": found}
    kind, numbered = question["type"], enumerate(zip(labels, found, strict=True))
    listed = [
        {"value": label if kind == "choice" else n, "label": label, "probability": p}
        for n, (label, p) in numbered
    ]
    return {"type": kind, "choice": "", "score": 0, "confidence": 1, "probabilities": listed[::-1]}


def typesafe_answer(question, think, body):
    labels = list(question.get("criteria", ()))
    if (found := think(question["instructions"], labels, body)) is None:
        return {"type": "refusal"}
    if not labels:
        return {"type": "noul", "noul": found}
    assert len(labels) <= 10
    keys = labels if question["type"] == "choice" else map(str, range(len(labels)))
    return {"type": question["type"], "probabilities": dict(zip(keys, found, strict=True))}


@contextmanager
def hosted(api, think=last_option, first=(), **config):
    """Gives the judge and the requests that it posts. `first` are sent before any answer."""
    first, bodies = list(first), []

    def answer(body):
        bodies.append(body)
        if first:
            return first.pop(0)
        if api == "decisions":
            answers = [openai_answer(each, think, body) for each in body["questions"]]
        else:
            SystemOneRequest.model_validate(body)
            named = reversed(body["questions"].items())
            answers = {name: typesafe_answer(each, think, body) for name, each in named}
        usage = {"input_tokens": 1000, "output_tokens": 0}
        return {"model": "m-1", "answers": answers, "usage": usage}

    with ScriptedServer(None, {f"/v1/{api}": answer}) as server:
        yield JudgeConfig(model=f"{api}:m", base_url=server.url, **config), bodies


def test_a_row_s_triggers_and_questions_are_one_request_which_is_stored(api):
    with hosted(api, lambda text, *_: 0.1 if "bag" in text else 0.9) as (judge, bodies):
        (result,), (again,) = (judgekit.score("rules.yaml", ROW, judge=judge) for _ in "12")
    assert [c.verdict for c in result.criteria] == ["not_applicable", "unmet", "met"]
    assert [len(body["questions"]) for body in bodies] == [4]
    assert (again.criteria, again.usage.cached) == (result.criteria, 1)
    assert (result.judge.model, result.usage.input_tokens) == ("m-1", 1000)


def test_questions_are_split_only_at_the_limit(api, monkeypatch):
    row = ROW | {"criteria": [f"Names item {n}" for n in range(200)]}
    with hosted(api) as (judge, bodies):
        judgekit.score("checklist", row, judge=judge)
        monkeypatch.setattr(decisions, "MOST_QUESTIONS", 150)
        assert judgekit.score("checklist", row, judge=judge)[0].score == pytest.approx(0.9)
    assert sorted(len(body["questions"]) for body in bodies) == [50, 150, 200]


def test_a_declined_question_is_unscored_by_itself(api):
    with hosted(api, lambda text, *_: None if "kind" in text else 0.9) as (judge, _):
        (result,) = judgekit.score("rules.yaml", ROW, judge=judge)
    assert [c.verdict for c in result.criteria] == ["met", "unmet", "unscored"]


def test_scales_cards_and_pairs_are_read(api):
    def think(text, labels, body):
        if labels == ["A", "B"]:
            return [0.9, 0.1] if "<a>Good" in json.dumps(body) else [0.3, 0.7]
        return last_option(text, labels, body)

    with hosted(api, think) as (judge, bodies):
        (five,) = judgekit.score(write_rubric(FIVE), ROW, judge=judge)
        (percent,) = judgekit.score(write_rubric(name="percent"), ROW, judge=judge)
        (card,) = judgekit.score(write_rubric(CARD, name="card"), ROW, judge=judge)
        row = {"prompt": "Hi", "responses": ["Bad", "Good"]}
        (pair,) = judgekit.compare(pair_rubric(), row, judge=judge)
    assert (five.score, five.method, five.warnings) == (4.75, "logprobs", ())
    assert (percent.score, percent.method) == (0.25 * 89 + 75, "logprobs-coarse")
    assert "0, 11, 22" in percent.warnings[0].message
    assert (card.score, list(card.dimensions)) == (pytest.approx(4.6), ["kind", "brief"])
    assert (pair.winner, [vote.p_a for vote in pair.votes]) == ("B", [0.3, 0.1])
    assert len(bodies) == 5


def test_a_system_prompt_s_rules_are_asked_in_their_own_words(api):
    def think(text, labels, body):
        if labels:
            return last_option(text, labels, body)
        if "a rule:" in text:
            return 0.05 if "Pia" in text else 0.9
        return 0.1 if "price" in text else 0.9

    with hosted(api, think) as (judge, bodies):
        row = {"persona": PROMPT, "prompt": "Hi", "response": "It is $5."}
        (result,) = judgekit.score("persona-qa", row, judge=judge)
    found = verdicts(result)
    assert [found[rule] for rule in (LOST, PRICES, BRIEF)] == ["met", "unmet", "met"]
    assert result.passed is False and not any("Pia" in text for text in found)
    assert "uncompiled" in [warning.code for warning in result.warnings]
    assert sum("12 words" in json.dumps(body["questions"]) for body in bodies) == 1  # Code counts.


def test_in_a_panel_a_judge_that_can_write_compiles(api):
    Path("rules.yaml").write_text(f"rules: [{{text: '{PRICES}'}}]")
    with hosted(api) as (judge, bodies):
        (result,) = judgekit.score("rules.yaml", ROW, judge=[judge, rule_judge()])
    assert "Does the reply quote a price?" in json.dumps(bodies) and len(result.votes) == 2


def test_a_doubtful_row_is_escalated_to_it(api):
    unreadable = FakeJudge(lambda _: says({"Hmm": 1}))
    with hosted(api) as (judge, _):
        (result,) = judgekit.score(write_rubric(FIVE), ROW, judge=unreadable, escalate_to=judge)
    assert result.score == 4.75


def test_what_it_cannot_do_is_refused_before_any_request(api):
    Path("mine.schema.json").write_text(json.dumps(WRITTEN))
    with hosted(api) as (judge, bodies):
        for front, options, said in [
            (f"{FIVE}schema: mine.schema.json", {}, "cannot write"),
            (FIVE, {"method": "json"}, "only probabilities"),
            (FIVE, {"passes": 2}, "Use fewer passes"),
            (FIVE, {"adapter": "mine"}, "no adapter"),
        ]:
            with pytest.raises(InputError, match=said):
                judgekit.score(write_rubric(front), ROW, judge=judge, **options)
        with pytest.raises(InputError, match="cannot write"):
            judgekit.replay([{"prompt": "Hi"}], judge)
    assert not bodies


@pytest.mark.parametrize(
    "fault",
    [error(429, "Slow down."), Scripted("<html>"), {"answers": []}, {"answers": {}}, {"model": 1}],
)
def test_a_passing_fault_is_tried_again(api, fault):
    with hosted(api, first=[fault]) as (judge, _):
        (result,) = judgekit.score(write_rubric(FIVE), ROW, judge=judge)
    assert (result.score, result.usage.requests) == (4.75, 2)


@pytest.mark.parametrize("shares", [[0] * 5, [1] * 5, [2, -1, 0, 0, 0], [float("nan")] * 5])
def test_numbers_that_are_no_probabilities_give_no_score(api, shares):
    with hosted(api, lambda *_: shares, retries=0) as (judge, _):
        (result,) = judgekit.score(write_rubric(FIVE), ROW, judge=judge)
    assert (result.score, result.reason) == (None, "request_failed")


def test_too_long_an_input_fails_its_row_and_a_bad_key_stops_the_run(api):
    faults = [Scripted({"detail": {"error_type": "max_tokens_exceeded"}}, 400), error(401, "No.")]
    with hosted(api, first=faults) as (judge, _):
        assert judgekit.score(write_rubric(FIVE), ROW, judge=judge)[0].reason == "too_long"
        with pytest.raises(RunStopped, match="OPENAI" if api == "decisions" else "TYPESAFE"):
            judgekit.score("mine.jinja", ROW, judge=judge)


def test_each_api_gets_only_its_own_key(api, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "TYPESAFE_API_KEY"):
        monkeypatch.setenv(name, name.lower())
    with ScriptedServer(None) as server, pytest.raises(RunStopped):
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("TYPESAFE_BASE_URL", server.root)
        judgekit.score(write_rubric(FIVE), ROW, judge=f"{api}:m")
    own, other = ("openai", "typesafe") if api == "decisions" else ("typesafe", "openai")
    call = server.calls[-1]
    assert (call.path, call.headers["authorization"]) == (f"/v1/{api}", f"Bearer {own}_api_key")
    assert f"{other}_" not in str(call.headers)


def test_the_cost_limit_holds(api):
    rows = [ROW | {"response": f"Reply {n}"} for n in range(9)]
    with hosted(api, input_price=1000, concurrency=1) as (judge, bodies):
        with pytest.raises(RunStopped, match="cost"):
            judgekit.score(write_rubric(FIVE), rows, judge=judge, max_cost=4.5)
        assert len(bodies) == 3


def test_a_dry_run_counts_one_request_with_its_questions_and_sends_none(api):
    def estimate(count):
        row = ROW | {"criteria": [f"Names item {n}" for n in range(count)]}
        Path("rows.jsonl").write_text(json.dumps(row))
        flags = ["--judge", judge.model, "--base-url", judge.base_url, "--dry-run", "--json"]
        return json.loads(
            CliRunner().invoke(main, ["score", "checklist", "rows.jsonl", *flags]).stdout
        )

    with hosted(api) as (judge, bodies):
        few, many = estimate(1), estimate(50)
    assert not bodies and many["usage"]["requests"] == many["usage_high"]["requests"] == 1
    assert many["usage"]["input_tokens"] > few["usage"]["input_tokens"] + 500
    assert many["usage_high"]["output_tokens"] == 50


def test_doctor_asks_one_question_of_each_kind(api):
    with hosted(api) as (judge, bodies):
        ran = CliRunner().invoke(
            main, ["doctor", "--judge", judge.model, "--base-url", judge.base_url]
        )
    assert ran.exit_code == 0 and "up to 10 levels" in ran.stdout and "m-1" in ran.stdout
    assert [len(body["questions"]) for body in bodies] == [3]
