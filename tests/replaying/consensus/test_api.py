import json
import re
from pathlib import Path

import pytest

import judgekit
from judgekit import InputError, JudgeConfig, RunStopped
from judgekit.replaying.consensus.model import load_consensus
from tests.support.server import ScriptedServer, completion, error

PROBES = [
    {"id": f"p{n}", "prompt": f"question {n}", "target_traits": ["warmth"], "adversarial": n > 7}
    for n in range(10)
]
CONDITIONS = {"steady": {"system": "Be steady."}, "base": {}}
QUICK = {"quick": True, "embedder": "none"}


def assistant(body):
    """With a system prompt, samples share one gram of three. Without, they share none."""
    seed, steady = body["seed"], body["messages"][0]["role"] == "system"
    return completion(f"a b c {seed}" if steady else f"x y {seed}")


def embeddings(body):
    vectors = ([text.count("sun"), text.count("rain"), 0.001] for text in body["input"])
    return {"data": [{"index": n, "embedding": vector} for n, vector in enumerate(vectors)]}


def sample(server, conditions=CONDITIONS, **options):
    config = {"model": "openai:m", "base_url": server.url, "conditions": conditions}
    count = None if "samples" in options else 2
    return judgekit.consensus(
        config, **{"probes": PROBES, "samples_per_probe": count} | QUICK | options
    )


def rows(*responses, condition="c", ids=("p0",)):
    return [{"condition": condition, "id": id, "response": r} for id in ids for r in responses]


def test_by_default_each_shipped_probe_is_sampled_five_times_with_the_stated_settings():
    with ScriptedServer(assistant) as server:
        run = sample(server, {"base": {}}, probes=None, samples_per_probe=None)
    assert (len(run.probes), sum(p.adversarial for p in run.probes.values())) == (20, 4)
    assert all(probe.target_traits for probe in run.probes.values())
    assert len(server.requests) == 100
    assert {(b["temperature"], b["max_tokens"], b["seed"]) for b in server.requests} == {
        (0.3, 512, seed) for seed in (0, 1000, 2000, 3000, 4000)
    }


def test_a_difference_on_every_probe_is_real_and_a_rerun_asks_afresh():
    with ScriptedServer(assistant) as server:
        run, again = sample(server), sample(server)
    assert run.conditions["steady"].lexical.mean == pytest.approx(1 / 3)
    assert run.conditions["base"].lexical.mean == 0
    (difference,) = run.differences
    assert (difference.real, difference.p_value) == (True, pytest.approx(2 / 2**10))
    assert (len(server.requests), again.usage.requests, again.usage.cached) == (80, 40, 0)
    assert again.conditions == run.conditions


def test_a_difference_on_three_probes_could_be_chance():
    with ScriptedServer(assistant) as server:
        assert not sample(server, probes=PROBES[:3]).differences[0].real


def test_the_interval_is_over_probes_and_adversarial_ones_are_shown_apart():
    alike, half = rows("a", "a", ids=["p0", "p1"]), rows("a", "a b", ids=["p2", "p3", "p4"])
    samples = [*alike, *half, *rows("a", "b", ids=["p9"])]
    result = judgekit.consensus(samples=samples, probes=PROBES, **QUICK).conditions["c"]
    # The mean of 1, 1, .5, .5, .5 and 0 has a standard error of 0.15366, and t is 2.5706.
    assert (result.lexical.mean, result.lexical.low) == pytest.approx((0.5833, 0.1883), abs=1e-4)
    assert (result.ordinary.lexical.mean, result.adversarial.lexical.mean) == (0.7, 0)
    assert result.adversarial.lexical.low is None
    assert result.least_stable[0] == "p9"


def test_llama_server_gets_each_conditions_adapter_with_the_request():
    routes = {
        "/props": {"model_path": "base.gguf", "default_generation_settings": {"n_ctx": 4096}},
        "/lora-adapters": [{"id": 0, "path": "pirate.gguf"}],
    }
    with ScriptedServer(assistant, routes) as server:
        sample(server, {"lora": {"adapter": "0"}, "base": {}}, probes=PROBES[:1])
    assert [body["lora"][0]["scale"] for body in server.requests] == [1, 1, 0, 0]


def test_paths_in_a_config_are_relative_to_it():
    Path("sub").mkdir()
    Path("sub/SOUL.md").write_text("Be steady.")
    Path("sub/probes.json").write_text(json.dumps(PROBES[:1]))
    with ScriptedServer(assistant) as server:
        Path("sub/c.toml").write_text(
            'probes = "probes.json"\n[conditions.a]\nmodel = "openai:m"\nsystem = "@SOUL.md"'
        )
        run = judgekit.consensus("sub/c.toml", base_url=server.url, **QUICK)
    assert (list(run.probes), run.conditions["a"].system) == (["p0"], "Be steady.")
    with pytest.raises(InputError, match="is an input"):
        run.save("sub/SOUL.md")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.json", '{\n\t"conditions": {"a": {"model": "openai:m"}}\n}'),
        ("c.YAML", "model: openai:m\nconditions:\n  a:\n"),
    ],
)
def test_a_config_may_be_json_or_yaml(name, text):
    Path(name).write_text(text)
    with ScriptedServer(assistant) as server:
        run = judgekit.consensus(name, base_url=server.url, probes=PROBES[:1], **QUICK)
    assert list(run.conditions) == ["a"]


def test_a_condition_that_is_named_twice_in_yaml_is_not_dropped():
    Path("c.yaml").write_text("model: openai:m\nconditions:\n  a: {system: Hi.}\n  a:\n")
    with pytest.raises(InputError, match="line 4: `a` is given twice"):
        judgekit.consensus("c.yaml", **QUICK)


def test_identical_samples_throughout_get_a_warning():
    with ScriptedServer(lambda body: completion(body["messages"][-1]["content"])) as server:
        assert "identical" in sample(server, {"base": {}}).warnings[0]
    with ScriptedServer(assistant) as server:
        assert not sample(server).warnings


def test_failed_and_empty_samples_are_listed_and_never_measured():
    def flaky(body):
        if body["seed"] == 2000 and body["messages"][-1]["content"] == "question 1":
            return error(500, "boom")
        return completion("") if body["seed"] == 3000 else assistant(body)

    conditions = {"steady": {"system": "Be steady.", "retries": 0}}
    with ScriptedServer(flaky) as server:
        run = sample(server, conditions, probes=PROBES[:2], samples_per_probe=4)
    probe = run.conditions["steady"].probes["p1"]
    assert [draw.reason for draw in probe.samples] == [None, None, "request_failed", "empty_reply"]
    assert probe.lexical == pytest.approx(1 / 3)
    assert run.unfinished
    assert "1 of 8 samples are left out as request_failed" in " ".join(run.warnings)


def test_the_end_of_a_long_reply_counts_though_the_server_cuts_its_inputs():
    def cutting(body):
        return embeddings({"input": [" ".join(text.split()[:256]) for text in body["input"]]})

    samples = rows("sun " * 600, "sun " * 300 + "rain " * 240)
    with ScriptedServer(None, {"/v1/embeddings": cutting}) as server:
        options = {"samples": samples, "quick": True, "embedder": "openai:e"}
        run = judgekit.consensus(base_url=server.url, **options)
        judgekit.consensus(base_url=server.url, **options)
    assert run.conditions["c"].semantic.mean == pytest.approx(0.5**0.5, abs=0.02)
    assert sum(call.path == "/v1/embeddings" for call in server.calls) == 1


def test_trait_variance_comes_from_the_judge_with_the_mean_level_beside_it():
    def judge(body):
        found = re.search(r"level (\d)", body["messages"][-1]["content"])
        level = found[1] if found else "0"
        return completion(level, [{level: 1.0}])

    samples = [
        *rows("level 1", "level 3", "level 2", condition="shaky"),
        *rows("level 0", "still level 0", condition="absent"),
    ]
    with ScriptedServer(judge) as server:
        config = JudgeConfig(model="openai:j", base_url=server.url)
        options = {"probes": PROBES, "embedder": "none", "method": "logprobs"}
        run = judgekit.consensus(samples=samples, judge=config, **options)
    figures = [(c.trait_variance.mean, c.trait_level.mean) for c in run.conditions.values()]
    assert figures == [(1, 2), (0, 0)]
    assert [warning.split(",")[0] for warning in run.warnings] == ["absent: the traits hardly show"]


def test_samples_in_a_spreadsheet_give_the_same_result_as_clean_rows():
    Path("s.csv").write_text("\ufeffCondition;ID;Response\r\nc;7;a b c d\r\n;;\r\nC ;7;a b c e\r\n")
    clean = judgekit.consensus(samples=rows("a b c d", "a b c e", ids=[7]), **QUICK)
    assert judgekit.consensus(samples="s.csv", **QUICK).conditions == clean.conditions


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"temperature": 0}, "temperature 0"),
        ({"samples_per_probe": 1}, "samples_per_probe"),
        ({"conditions": {}}, "nothing to measure"),
        ({"conditions": {"a": {}, "b": {"sytem": "x"}}}, "conditions.b.sytem"),
        ({"conditions": {"a": {}, "b": {"system": "@gone.md"}}}, "Cannot read gone.md"),
        ({"probes": PROBES[:1] * 2}, "row 2: an earlier probe"),
        ({"probes": [{"id": "a"}]}, "'prompt' is missing"),
        ({"probes": [{"id": "a", "prompt": "hi"}], "quick": False}, "no `target_traits`"),
        ({"judge": "gpt", "quick": False}, "not a judge"),
        ({"judge": "local"}, "--judge does nothing with --quick"),
        (
            {"samples": rows("a", "b"), "temperature": 1},
            "--temperature does nothing with --samples",
        ),
        ({"embedder": "minilm"}, "not an embedder"),
        ({"samples": rows("a", "b", ids=["zzz"])}, "no probe has the id 'zzz'"),
        ({"samples": rows("a", ids=["p0", "p1"])}, "No condition has two samples"),
        ({"samples": [{"id": "p0", "response": "a"}]}, "'condition' is missing"),
    ],
)
def test_bad_input_is_refused_before_any_request(options, message):
    with ScriptedServer(assistant) as server, pytest.raises(InputError, match=message):
        sample(server, **options)
    assert not server.requests


def measured(*responses, ids=tuple(p["id"] for p in PROBES), **options):
    return judgekit.consensus(samples=rows(*responses, ids=ids), **QUICK | options)


def test_only_a_fall_in_stability_fails_against_a_saved_baseline():
    measured("a", "a b").save("before.json")
    assert not measured("a", "b", baseline="before.json").baseline.passed
    assert measured("a", "a b", baseline="before.json").baseline.passed
    assert measured("a", "a", baseline="before.json").baseline.passed


def test_a_probe_that_is_no_longer_measured_fails_against_the_baseline():
    check = measured("a", "a", ids=["p0"], baseline=measured("a", "a", ids=["p0", "p1"])).baseline
    assert (check.passed, check.missing) == (False, ("c/p1",))


def test_a_baseline_sampled_another_way_is_refused_unless_allowed():
    with ScriptedServer(assistant) as server:
        before = sample(server, probes=PROBES[:1])
        options = {"probes": PROBES[:1], "temperature": 0.9, "baseline": before}
        with pytest.raises(InputError, match=r"`temperature` was 0\.3 and is 0\.9"):
            sample(server, **options)
        assert {body["temperature"] for body in server.requests} == {0.3}
        assert sample(server, allow_mismatch=True, **options).baseline.mismatches


def test_a_model_that_changed_behind_its_name_fails_against_the_baseline():
    with ScriptedServer(assistant) as server:
        before = sample(server)
        server.handler = lambda body: completion(f"x y {body['seed']}")
        assert not sample(server, baseline=before).baseline.passed


def test_samples_from_before_and_after_a_model_was_mended_do_not_mix():
    with ScriptedServer(lambda b: error(400, "No.") if b["seed"] else assistant(b)) as server:
        assert sample(server).unfinished
        server.handler = assistant
        usage = sample(server).usage
    assert (usage.requests, usage.cached) == (40, 0)


def test_a_run_that_was_stopped_resumes():
    with ScriptedServer(assistant) as server:
        with pytest.raises(RunStopped, match="no embeddings"):
            sample(server, embedder="openai:e", base_url=server.url)
        server.routes["/v1/embeddings"] = embeddings
        assert sample(server, embedder="openai:e", base_url=server.url).usage.cached == 40
    assert len(server.requests) == 40


def test_embeddings_are_priced_and_count_towards_the_cost_limit():
    def counted(body):
        return embeddings(body) | {"usage": {"prompt_tokens": 500}}

    with ScriptedServer(None, {"/v1/embeddings": counted}) as server:
        options = {"quick": True, "embedder": "openai:e", "base_url": server.url}
        options["samples"] = rows("sun " * 100, "rain " * 100)
        with pytest.raises(InputError, match="needs the prices of openai:e"):
            judgekit.consensus(max_cost=1, **options)
        Path("judgekit.toml").write_text('[judges."openai:e"]\ninput_price = 1000')
        with pytest.raises(RunStopped, match=r"past 0\.01"):
            judgekit.consensus(max_cost=0.01, **options)
        assert not any(call.path == "/v1/embeddings" for call in server.calls)
        assert judgekit.consensus(max_cost=2, **options).usage.cost == pytest.approx(0.5)


def test_a_newer_report_is_refused():
    Path("new.json").write_text('{"format_version": 2, "kind": "consensus"}')
    with pytest.raises(InputError, match="Upgrade judgekit"):
        load_consensus("new.json")
