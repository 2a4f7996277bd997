import asyncio
import importlib.util
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from judgekit.errors import InputError, RunStopped
from judgekit.judges import registry
from judgekit.judges.config import JudgeConfig
from judgekit.judges.protocol import Request
from tests.support.forks import in_a_fork

pytestmark = pytest.mark.model

HELLO = Request(messages=[{"role": "user", "content": "Hello"}], top_logprobs=5)

IDENTIFY = """
import asyncio, sys
from judgekit.judges.config import JudgeConfig
from judgekit.judges.embedded.judge import EmbeddedJudge
config = JudgeConfig(model="local:HuggingFaceTB/SmolLM2-135M-Instruct")
found = asyncio.run(EmbeddedJudge(config).identify())
heavy = {"torch", "transformers"} & set(sys.modules)
print(found.layers, found.context_tokens, found.writes_slowly, sorted(heavy))
"""


def identify(harness):
    return asyncio.run(harness.judge.identify())


def test_a_cached_model_is_identified_offline_and_without_torch(small_folder, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    done = subprocess.run([sys.executable, "-c", IDENTIFY], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("30 8192 True []\n", "")


def test_the_fingerprint_follows_weights_and_number_type_but_not_the_path(open_judge, tiny):
    original = identify(open_judge(tiny[1])).fingerprint
    shutil.copytree(tiny[1], "copy")
    assert identify(open_judge("copy", cache_megabytes=1)).fingerprint == original
    assert identify(open_judge("copy", dtype="bfloat16")).fingerprint != original
    with Path("copy/model.safetensors").open("r+b") as weights:
        weights.seek(-4, 2)
        weights.write(b"\1\2\3\4")
    assert identify(open_judge("copy")).fingerprint != original


def test_without_the_extra_the_error_says_what_to_do(open_judge, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r'pip install "\.\[local\]".*openai:'):
        identify(open_judge("any/model"))


@pytest.mark.parametrize(
    ("name", "message"), [("./missing", "does not exist"), (".", "holds config.json")]
)
def test_a_wrong_folder_is_named(open_judge, name, message):
    with pytest.raises(InputError, match=message):
        identify(open_judge(name))


@pytest.mark.parametrize(
    ("fault", "raised", "message"),
    [
        ("RepositoryNotFoundError", InputError, "neither a folder nor"),
        ("GatedRepoError", InputError, "HF_TOKEN"),
        ("LocalEntryNotFoundError", RunStopped, "could not be downloaded"),
    ],
)
def test_the_hubs_refusals_are_explained(open_judge, monkeypatch, fault, raised, message):
    import huggingface_hub as hub

    def refuse(*_):
        kind = getattr(hub.errors, fault)
        raise kind.__new__(kind)

    monkeypatch.setattr(hub, "hf_hub_download", refuse)
    with pytest.raises(raised, match=message):
        identify(open_judge("nobody/nothing"))


def test_missing_weights_a_wrong_device_and_a_wrong_layer_are_named(open_judge, tiny):
    shutil.copytree(tiny[1], "bare", ignore=shutil.ignore_patterns("*.safetensors"))
    with pytest.raises(InputError, match="bare cannot be loaded"):
        open_judge("bare")(HELLO)
    with pytest.raises(InputError, match="device 'gpu'"):
        open_judge(tiny[1], device="gpu")(HELLO)
    with pytest.raises(InputError, match="layers 1 to 3"):
        open_judge(tiny[1])(HELLO.replace(hidden_layers=(4,)))


def test_a_lower_context_limit_counts_the_reply_too(open_judge, tiny, prompt_of):
    ask = open_judge(tiny[1], context_tokens=len(prompt_of(HELLO)) + 1)
    fits, over = ask(HELLO, HELLO.replace(max_tokens=2))
    assert fits.tokens
    assert over.reason == "too_long"


def test_the_weights_load_quietly_and_outlive_close_and_the_event_loop(
    open_judge, tiny, tokenizers, capfd
):
    tokenizers.clear()
    ask = open_judge(tiny[1])
    ask(HELLO)
    reader = ask.reader
    asyncio.run(ask.judge.close())
    ask(HELLO)
    assert ask.reader is reader
    assert capfd.readouterr() == ("", "")


def test_cancelling_stops_work_within_a_pass_and_spoils_nothing(open_judge, tiny, assert_plain):
    ask = open_judge(tiny[1])
    ask(HELLO)
    blocks = ask.judge._worker.engine._network._blocks
    entered, released, deeper = threading.Event(), threading.Event(), []

    def pause(*_):
        entered.set()
        released.wait(30)

    blocks[0].register_forward_hook(pause)
    blocks[2].register_forward_hook(lambda *_: deeper.append(1))
    other = HELLO.replace(prefill="Well, well")

    async def interrupt():
        task = asyncio.create_task(ask.judge.ask([other]))
        await asyncio.to_thread(entered.wait, 30)
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(interrupt())
    released.set()
    ask.judge._worker._thread.submit(int).result()
    assert not deeper
    assert_plain(tiny[0], other, ask(other)[0])


def test_a_forked_child_loads_a_model_of_its_own(tiny):
    def ask():
        judge = registry.open_judge(JudgeConfig(model=f"local:{tiny[1]}"))
        return asyncio.run(judge.ask([HELLO]))[0].text

    assert ask() == in_a_fork(ask)
