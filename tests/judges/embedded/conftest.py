import asyncio
import gc
import os
from pathlib import Path

import pytest

from judgekit.judges.config import JudgeConfig
from judgekit.judges.embedded.judge import EmbeddedJudge
from judgekit.judges.embedded.source import MODEL, download, locate

# These tests import torch before the judge can set this for itself.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"


class Harness:
    """An embedded judge, called synchronously, with a view of its reader."""

    def __init__(self, model, **options):
        options = {"device": "cpu", "dtype": "float32", **options}
        self.judge = EmbeddedJudge(JudgeConfig(model=f"local:{model}", **options))

    def __call__(self, *requests):
        return asyncio.run(self.judge.ask(requests))

    @property
    def reader(self):
        return self.judge._worker.engine.reader


@pytest.fixture(scope="session")
def tokenizers():
    """Those loaded so far, by their files. Loading one takes far longer than a tiny model does."""
    import judgekit.judges.embedded.engine  # noqa: F401

    gc.freeze()  # Or each full collection walks all that torch and transformers have made.
    return {}


@pytest.fixture
def open_judge(tokenizers, monkeypatch):
    from transformers import AutoTokenizer

    def load_once(folder, load=AutoTokenizer.from_pretrained, **options):
        files = sorted(Path(folder).glob("tokenizer*")) + sorted(Path(folder).glob("chat_*"))
        if (key := tuple(file.read_bytes() for file in files)) not in tokenizers:
            tokenizers[key] = load(folder, **options)
        return tokenizers[key]

    monkeypatch.setattr(AutoTokenizer, "from_pretrained", load_once)
    return Harness


@pytest.fixture(scope="session")
def small_folder():
    source = locate(SMALL, MODEL)
    download(source)
    return source.folder


@pytest.fixture(scope="session")
def small():
    return Harness(SMALL)


@pytest.fixture(scope="session")
def tokenizer(small_folder):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(small_folder)


@pytest.fixture(scope="session")
def make_tiny(tmp_path_factory, tokenizer):
    """Saves a three-layer model with random weights, and returns it with its folder."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    def make(kind="llama", **changes):
        shape = {
            "vocab_size": len(tokenizer),
            "hidden_size": 64,
            "intermediate_size": 128,
            "num_hidden_layers": 3,
            "num_attention_heads": 4,
            "num_key_value_heads": 2,
            "head_dim": 16,
            "max_position_embeddings": 2048,
            "initializer_range": 0.1,
            "bos_token_id": 1,
            "eos_token_id": 2,
            "pad_token_id": 2,
        }
        torch.manual_seed(0)
        model = AutoModelForCausalLM.from_config(AutoConfig.for_model(kind, **shape | changes))
        folder = tmp_path_factory.mktemp(kind)
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return model.eval(), folder

    return make


@pytest.fixture(scope="session")
def tiny(make_tiny):
    return make_tiny()


@pytest.fixture(scope="session")
def prompt_of(tokenizer):
    """A request's tokens, as transformers alone would make them."""

    def encode(request):
        turns = [{"role": turn.role, "content": turn.content} for turn in request.messages]
        text = tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True)
        return tokenizer.encode(text + request.prefill, add_special_tokens=False)

    return encode


@pytest.fixture(scope="session")
def assert_plain(prompt_of, tokenizer):
    """Checks a reply's first token against one uncached forward pass."""
    import torch

    def check(model, request, reply):
        with torch.no_grad():
            logits = model(torch.tensor([prompt_of(request)]), logits_to_keep=1).logits[0, -1]
        top = logits.log_softmax(0).topk(request.top_logprobs)
        texts, values = zip(*reply.tokens[0].top, strict=True)
        assert values == pytest.approx(top.values.tolist(), abs=1e-3)
        assert texts[0] == tokenizer.decode(top.indices[0], skip_special_tokens=True)

    return check
