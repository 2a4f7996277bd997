"""What needs no cluster, and no Ray."""

import pickle
import sys
from pathlib import Path

import pytest

import judgekit
import judgekit.ray
from judgekit.ray.job import ActorJob, signature
from tests.support.judges import FakeJudge, judge_server
from tests.support.rubrics import write_rubric
from tests.support.server import completion

URL = "http://127.0.0.1:1/v1"


def run(rubric="coherence", **options):
    options = {"judge": "openai:m", "base_url": URL} | options
    return judgekit.Scorer(rubric, **options)


def signed(**options):
    return signature(run(**options).read(iter(())))


def test_without_the_extra_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(judgekit.InputError, match=r'pip install "\.\[ray\]"'):
        judgekit.ray.score("coherence", [], out="out", actors=2)


def test_each_judges_limits_are_divided_among_the_actors():
    Path("judgekit.toml").write_text('[judges."openai:big"]\ntokens_per_minute = 8000')
    options = ActorJob.of(run(requests_per_minute=100, escalate_to="openai:big"), 4).settings
    judges = [*options.judge, options.escalate_to]
    limits = [(judge.requests_per_minute, judge.tokens_per_minute) for judge in judges]
    assert limits == [(25, None), (25, 2000)]


@pytest.mark.parametrize("name", ["coherence", "persona-qa", "trait"])
def test_an_actor_builds_the_same_rubric(name):
    driver = run(name)
    assert (
        pickle.loads(pickle.dumps(ActorJob.of(driver, 1))).scorer().rubrics[0].hash
        == driver.rubrics[0].hash
    )


def test_only_settings_that_can_change_a_result_make_rows_new():
    changes = [
        {},
        {"rubric": "trait"},
        {"judge": "openai:other"},
        {"judge": FakeJudge(None), "base_url": None},
        {"judge": FakeJudge(None, name="other"), "base_url": None},
        {"base_url": "http://127.0.0.1:2/v1"},
        {"escalate_to": "openai:big"},
        {"adapter": "lora"},
        {"passes": 2},
        {"turns": "each"},
    ]
    assert len({signed(**change) for change in changes}) == len(changes)
    assert signed(concurrency=2, requests_per_minute=9, timeout=1) == signed()


@pytest.mark.parametrize("kind", ["openai", "ollama"])
def test_a_worker_uses_the_drivers_address_and_not_its_own(monkeypatch, kind):
    variable = {"openai": "OPENAI_BASE_URL", "ollama": "OLLAMA_HOST"}[kind]
    reply = completion("7", [{"7": 1}])
    with judge_server(lambda _: reply) as drivers, judge_server(lambda _: reply) as workers:
        monkeypatch.setenv(variable, drivers.url)
        job = ActorJob.of(run(write_rubric(), judge=f"{kind}:m", base_url=None), 1)
        monkeypatch.setenv(variable, workers.url)
        with job.scorer() as scorer:
            assert scorer.score({"response": "Hello."})[0].score == 7
    assert not workers.requests


@pytest.mark.parametrize(
    ("kind", "maker"), [("openai", "OPENAI"), ("decisions", "OPENAI"), ("systemone", "TYPESAFE")]
)
def test_a_worker_with_a_gateway_that_the_driver_lacks_is_refused(monkeypatch, kind, maker):
    monkeypatch.delenv("TYPESAFE_BASE_URL", raising=False)
    job = ActorJob.of(run(judge=f"{kind}:m", base_url=None), 1)
    job.scorer()
    monkeypatch.setenv(f"{maker}_BASE_URL", URL)
    with pytest.raises(judgekit.InputError, match="the driver has none"):
        job.scorer()
