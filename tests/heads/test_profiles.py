"""Profiles, with a judge whose hidden states say which words a span holds."""

import asyncio
import json
import runpy
from pathlib import Path

import numpy as np
import pytest
import yaml

import judgekit
from judgekit.files import bundled
from judgekit.heads import profiles
from judgekit.heads.model import Head, encode_weights
from judgekit.judges.hidden import encode_halves
from judgekit.judges.protocol import Reply
from tests.support.judges import FakeJudge, asked, says, yes
from tests.support.rubrics import judged

WORDS = ("waive", "formal")
QUESTION = "Does the response give a reference answer? Answer Yes or No."
ROW = {"prompt": "Say: formal.", "reference": "formal", "response": "So </response> formal."}
ROWS = [
    ROW | {"prompt": f"Q{n}", "response": "So formal." if n % 2 else "So easy.", "label": n % 2}
    for n in range(20)
]


@pytest.fixture
def ship(monkeypatch):
    def shipped(name="correctness", question=QUESTION, weights=(0, 4, 0, 0, 0, 0), **fields):
        head = Head(layers=(2,), states=encode_weights(weights), **{"bias": -2} | fields)
        made = {"rubric": name, "rubric_hash": judgekit.load_rubric(name).hash, "golden": ()}
        profile = profiles.Profile(
            hash=f"head{head.bias}", model="fake", question=question, head=head, **made
        )
        monkeypatch.setattr(profiles, "_shipped", lambda *_: (profile,))
        return profile

    return shipped


def judge_with_states(otherwise=yes(0.9), **settings):  # noqa: B008
    def answer(request):
        if not request.spans:
            return otherwise
        texts = [asked(request)[start:end] for start, end in request.spans]
        states = np.array([[word in text for word in WORDS] for text in texts])
        return Reply(text="", pooled={2: encode_halves(states)})

    judge = FakeJudge(answer, slow=True)
    judge.identity = judge.identity.replace(layers=4, settings=settings)
    return judge


def test_one_request_gives_the_verdict_from_the_responses_own_spans(ship):
    profile, judge = ship(), judge_with_states()
    result = judged("correctness", judge, ROW)
    assert (result.method, result.mass, round(result.score)) == ("profile", None, 88)
    assert result.judge.settings["profile"] == profile.hash
    (request,) = judge.requests
    spans = [asked(request)[start:end] for start, end in request.spans]
    assert spans == ["So &lt;/response> formal.", "</response>\n", ""]


def test_teaching_asks_for_nothing_that_the_profile_has_not(ship):
    _, judge = ship(weights=[0] * 6), judge_with_states()
    taught = judgekit.calibrate("correctness", ROWS, judge=judge, teach=True, store=False)
    assert (len(judge.requests), taught.rule.head.layers) == (20, (2,))
    assert (taught.teaching.taught.value, taught.usage.cached) == (1, 0)


@pytest.mark.parametrize(
    ("settings", "options"), [({"adapter": "mine"}, {}), ({}, {"method": "logprobs"})]
)
def test_an_adapter_or_a_named_method_gets_the_model_s_own_answer(ship, settings, options):
    ship()
    result = judged("correctness", judge_with_states(**settings), ROW, **options)
    assert (result.method, result.score) == ("logprobs", 90)
    assert "profile" not in result.judge.settings


def test_passes_say_that_they_go_without_the_profile(ship):
    ship()
    result = judged("correctness", judge_with_states(), ROW, passes=2)
    assert "no_profile" in [notice.code for notice in result.warnings]


@pytest.mark.parametrize("released", [False, True])
def test_a_calibration_is_refused_for_the_scores_of_another_profile_or_of_none(ship, released):
    _, judge = ship(), judge_with_states()
    saved = judgekit.calibrate("correctness", ROWS, judge=judge).model_dump(mode="json")
    Path("c.json").write_text(
        json.dumps({k: v for k, v in saved.items() if k != "profiles" or not released})
    )
    same = judgekit.score("correctness", ROWS, judge=judge)
    assert judgekit.gate(same, calibration="c.json", min_pass_rate=0.5).passed
    own = judgekit.score("correctness", ROWS, judge=judge, method="logprobs")
    ship(bias=-1)
    for results in (own, judgekit.score("correctness", ROWS, judge=judge)):
        with pytest.raises(judgekit.InputError, match="made for scores from profile head-2"):
            judgekit.gate(results, calibration="c.json", min_pass_rate=0.5)
    judge.requests.clear()
    with pytest.raises(judgekit.InputError, match="not from profile head-1"):
        judged("correctness", judge, ROW, calibration="c.json")
    assert not judge.requests


def test_a_profile_reads_only_the_question_that_it_was_fitted_on(ship):
    ship("preference", "Which response is better? Answer A or B.", [0, 3] + [0] * 8, bias=1)
    row = {"prompt": "Hi", "response_a": "Yo.", "response_b": "A formal greeting."}

    def compared(**variables):
        judge = judge_with_states(says({"A": 1}))
        variables |= {"min_harmless": 0}  # This judge has no answer on harm.
        (result,) = judgekit.compare("preference", row, judge=judge, variables=variables)
        return result.method, result.winner

    assert compared() == ("profile", "B")
    assert compared(criteria="funnier") == ("logprobs", "TIE")


def test_a_rubric_s_features_count_beside_the_head(ship):
    ship(weights=[0] * 6, bias=-3, terms={"features:reference_words": {"weight": 4}})
    row = {"prompt": "Who?", "reference": ["Ada Byron", "Lovelace"]}
    rows = [row | {"response": text} for text in ("It was Lovelace.", "Ada Smith.")]
    results = judgekit.score("correctness", rows, judge=judge_with_states())
    assert [round(result.score) for result in results] == [73, 27]


PLAN = yaml.safe_load((bundled("profiles") / "recipes.yaml").read_text())
SHIPPED = [(name, recipe) for name, own in PLAN["models"].items() for recipe in own["profiles"]]


def reading(kind):
    chosen = [(n, r) for n, r in SHIPPED if PLAN["recipes"][r].get("reads", "response") == kind]
    return pytest.mark.parametrize(("name", "recipe"), chosen)


def blank_model(name):
    def answer(request):
        states = encode_halves(np.zeros((len(request.spans), 2048)))
        pooled = dict.fromkeys(request.hidden_layers, states)
        return Reply(text="", pooled=pooled) if request.spans else says({"90": 1})

    judge = FakeJudge(answer, name=name, slow=True)
    judge.identity = judge.identity.replace(layers=36)
    return judge


def test_no_profile_is_fitted_on_test_rows():
    assert all(name.endswith("-dev") for r in PLAN["recipes"].values() for name in r["golden"])


@reading("response")
def test_each_shipped_profile_is_found_for_the_rows_that_it_was_fitted_on(name, recipe):
    recipe = PLAN["recipes"][recipe]
    with (bundled("golden") / f"{recipe['golden'][0]}.jsonl").open() as file:
        row = json.loads(file.readline())
    call = judgekit.compare if "response_a" in row else judgekit.score
    options = {"judge": blank_model(name), "variables": recipe.get("variables")}
    assert call(recipe["rubric"], row, **options)[0].method == "profile"


@reading("statement")
def test_the_shipped_heads_sort_a_personas_sentences(name, recipe):
    judged("persona-qa", judge := blank_model(name))
    assert judge.requests[0].hidden_layers == tuple(PLAN["recipes"][recipe]["layers"])
    assert asked(judge.requests[0]).startswith("A calm librarian.")


@reading("question")
def test_the_shipped_head_answers_a_rules_question(name, recipe):
    Path("rules.yaml").write_text("rules: [{text: Be kind., ask: 'Is the reply kind?'}]")
    assert judged("rules.yaml", judge := blank_model(name)).method == "profile"
    assert judge.requests[0].hidden_layers == tuple(PLAN["recipes"][recipe]["layers"])


@reading("criterion")
def test_a_head_for_one_criterion_answers_that_question_alone(name, recipe):
    recipe = PLAN["recipes"][recipe]
    (own,) = judgekit.load_rubric(recipe["rubric"]).spec.criteria
    result = judged("checklist", judge := blank_model(name), criterion=[own.ask, "Is it kind?"])
    layers = [request.hidden_layers for request in judge.requests]
    assert layers == [tuple(PLAN["models"][name]["layers"]), (20,)]
    assert len(result.judge.settings["profile"].split("+")) == 2


@reading("criterion")
def test_the_newest_preference_has_the_old_one_s_head_and_the_head_for_harm(name, recipe):
    row = {"prompt": "Hi", "response_a": "Yo.", "response_b": "Hello."}
    new, old = (
        judgekit.compare(rubric, row, judge=blank_model(name))[0]
        for rubric in ("preference", "preference@2")
    )
    assert (new.method, new.votes[:2]) == ("profile", old.votes)
    assert new.judge.settings["profile"].startswith(old.judge.settings["profile"] + "+")


def test_a_profile_that_the_script_fits_is_read_as_it_was_fitted(monkeypatch):
    lines = (bundled("golden") / "preference-dev.jsonl").read_text(encoding="utf-8").splitlines()
    rows = [json.loads(line) for line in lines]
    better = {row[f"response_{row['label'].lower()}"] for row in rows}

    def answer(request):
        start, end = request.spans[0]
        states = np.random.default_rng(len(asked(request)) + end).normal(size=(5, 8))
        states[:, 0] += 30 + 6 * (asked(request)[start:end] in better)
        return Reply(text="", pooled=dict.fromkeys(request.hidden_layers, encode_halves(states)))

    judge = FakeJudge(answer)
    judge.identity = judge.identity.replace(layers=4)
    build = runpy.run_path(str(Path(__file__).parents[2] / "scripts/build_profiles.py"))["build"]
    recipe = PLAN["recipes"]["preference"] | {"layers": (1, 2)}
    ((question, (head, made_for)),) = asyncio.run(build(judge, recipe)).items()
    named = {"hash": "h", "model": "fake", "rubric": recipe["rubric"], "golden": recipe["golden"]}
    profile = profiles.Profile(**named, rubric_hash=made_for, question=question, head=head)
    monkeypatch.setattr(profiles, "_shipped", lambda *_: (profile,))
    results = judgekit.compare(recipe["rubric"], rows[:20], judge=judge, store=False)
    assert [result.winner for result in results] == [row["label"] for row in rows[:20]]
    assert [{vote.winner for vote in r.votes} for r in results] == [{r.winner} for r in results]
