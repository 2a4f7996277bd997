import logging
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from judgekit.errors import InputError
from judgekit.heads.states import state_request
from judgekit.judges.embedded.hardware import cpu_flags
from judgekit.judges.embedded.source import Source
from judgekit.judges.protocol import Request

pytestmark = [pytest.mark.model, pytest.mark.skipif("avx2" not in cpu_flags(), reason="no AVX2")]

ASKED = Request(messages=[{"role": "user", "content": "Is this kind?"}], top_logprobs=20)
EARLY = state_request(ASKED.messages, (2,))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("JUDGEKIT_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache/embedded"


@pytest.fixture(scope="module", params=[True, False], ids=["tied", "untied"])
def saved(make_tiny, request):
    """In bfloat16, as models are published."""
    model, path = make_tiny(tie_word_embeddings=request.param, attention_bias=True)
    model.bfloat16().save_pretrained(path)
    return path


class Converter:
    """Loads made-up models of 100 kB through the cache, and lists those it had to convert."""

    def __init__(self):
        self.converted = []

    def __call__(self, name="a", meanwhile=lambda: None, checkpoint=lambda: None, also=()):
        import torch

        from judgekit.judges.embedded.disk_cache import DiskCache

        weights = torch.full((50_000,), ord(name), dtype=torch.int8)

        def convert():
            self.converted.append(name)
            meanwhile()
            return {layer: {"weights": weights} for layer in ("0.up", "1.up")}

        cache = DiskCache(Source(name, Path(), name), "int8", checkpoint)
        found = cache.get("the weights", (), convert)
        for key in also:
            cache.get("an opening", key, convert)
        assert list(found) == ["0.up", "1.up"]
        assert all(parts["weights"].equal(weights) for parts in found.values())
        return found


@pytest.fixture
def load():
    return Converter()


def test_a_warm_start_converts_nothing_and_gives_a_fresh_conversions_bits(
    saved, open_judge, monkeypatch
):
    import torch
    from transformers import AutoModelForCausalLM

    from judgekit.judges.embedded import int8, network
    from judgekit.judges.embedded.hardware import Placement
    from judgekit.judges.embedded.source import MODEL, locate

    first = open_judge(saved, dtype="int8")(ASKED)
    monkeypatch.setattr(network, "quantize", None)
    assert open_judge(saved, dtype="int8")(ASKED) == first

    fresh = AutoModelForCausalLM.from_pretrained(saved, dtype="auto").requires_grad_(False)
    int8.quantize(fresh, fresh.model.layers)
    warm = network.Network(locate(str(saved), MODEL), Placement("cpu", "int8"), lambda: None)
    tokens = warm.row(range(200, 240))
    with torch.inference_mode():
        expected = fresh(tokens, output_hidden_states=True)
        assert warm.run(2, [2], input_ids=tokens).hidden[2].equal(expected.hidden_states[2][0])
        monkeypatch.setattr(int8, "_CALLS_BEFORE_PACKING", 0)  # The other kernel.
        found = warm.run(None, [], input_ids=tokens).output.logits.log_softmax(-1).topk(20)
    exact = expected.logits.log_softmax(-1).topk(20)
    assert (found.values - exact.values).abs().max() < 1e-3
    assert found.indices[..., 0].equal(exact.indices[..., 0])


def test_a_pass_that_stops_early_prepares_nothing_beyond(saved, open_judge, monkeypatch):
    from judgekit.judges.embedded import int8

    monkeypatch.setattr(int8, "_CALLS_BEFORE_PACKING", 0)
    ask = open_judge(saved, dtype="int8")
    (reply,) = ask(EARLY)
    model = ask.judge._worker.engine._network.model
    packed = [block.mlp.up_proj.converted["weights"].is_mkldnn for block in model.model.layers]
    assert (packed, model.lm_head.weight.numel()) == ([True, True, False], 0)
    (whole,) = ask(ASKED)
    assert whole.tokens
    assert ask(EARLY)[0].pooled == reply.pooled
    assert type(ask.reader).__name__ == "PackedReader"


def _flip(entry):
    data = bytearray((entry / "1.up.safetensors").read_bytes())
    data[-9] ^= 1
    (entry / "1.up.safetensors").write_bytes(data)


@pytest.mark.parametrize(
    "damage",
    [
        _flip,
        lambda entry: os.truncate(entry / "0.up.safetensors", 1000),
        lambda entry: (entry / "0.up.safetensors").unlink(),
        lambda entry: (entry / "index.json").write_text("[]"),
        lambda entry: (entry / "index.json").write_text('{"mod'),
        lambda entry: (entry / "index.json").unlink(),
        lambda entry: shutil.rmtree(entry.parent),
    ],
)
def test_a_damaged_or_unfinished_entry_is_made_again(load, folder, damage):
    load(), load()
    damage(next(folder.glob("*/")))
    load(), load()
    assert load.converted == ["a", "a"]


def test_the_least_recently_used_goes_and_so_do_leftovers(load, folder, monkeypatch):
    monkeypatch.setenv("JUDGEKIT_CACHE_GB", "0.00025")
    for name in ("0" * 32, "notes"):
        (folder / name).mkdir(parents=True)
    load("a"), (mapped := load("b"))
    assert not (folder / ("0" * 32)).exists()
    for entry in folder.glob("*/"):
        os.utime(entry, (1, 1))
    load("a"), load("c"), load("a"), load("c")
    assert mapped["0.up"]["weights"][-1] == ord("b")
    load("b")
    assert (load.converted, (folder / "notes").exists()) == (["a", "b", "c", "b"], True)


def test_a_model_does_not_evict_its_own_weights_and_warns_once(load, monkeypatch, caplog):
    monkeypatch.setenv("JUDGEKIT_CACHE_GB", "0.00015")
    load(also=[1, 2])
    assert (len(load.converted), caplog.text.count("cannot be kept")) == (3, 1)
    load()
    assert len(load.converted) == 3


def test_of_two_that_start_together_one_converts(load):
    converting, waiting = threading.Event(), threading.Event()
    with ThreadPoolExecutor(1) as other:
        first = other.submit(load, meanwhile=lambda: (converting.set(), waiting.wait(30)))
        converting.wait(30)
        load(checkpoint=waiting.set)
        first.result()
    assert (load.converted, waiting.is_set()) == (["a"], True)


@pytest.mark.parametrize(
    ("variable", "value", "warned"),
    [("DIR", "a-file", True), ("GB", "0.00001", True), ("GB", "0", False)],
)
def test_weights_that_cannot_be_kept_are_still_used(
    load, monkeypatch, caplog, variable, value, warned
):
    Path("a-file").touch()
    monkeypatch.setenv(f"JUDGEKIT_CACHE_{variable}", value)
    with caplog.at_level(logging.WARNING):
        load(), load()
    assert (load.converted, "cannot be kept" in caplog.text) == (["a", "a"], warned)


def test_a_limit_that_is_no_number_is_refused(load, monkeypatch):
    monkeypatch.setenv("JUDGEKIT_CACHE_GB", "16GB")
    with pytest.raises(InputError, match="JUDGEKIT_CACHE_GB takes a number"):
        load()
