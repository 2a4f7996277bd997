import asyncio
import copy

import pytest

from judgekit.errors import InputError
from judgekit.judges.config import JudgeConfig
from judgekit.judges.protocol import Request
from judgekit.judges.registry import open_judge as open_named
from judgekit.messages import Message

pytestmark = pytest.mark.model

ASKED = Request(messages=[{"role": "user", "content": "Is this kind?"}], top_logprobs=20)


def adapt(model, folder, targets=("q_proj", "v_proj")):
    import peft

    config = peft.LoraConfig(
        r=4, target_modules=list(targets), init_lora_weights=False, lora_dropout=0.5
    )
    adapted = peft.get_peft_model(copy.deepcopy(model), config)
    adapted.save_pretrained(folder, save_embedding_layers=False)
    return adapted.eval()


def test_each_request_gets_its_own_adapter_and_cache(open_judge, tiny, assert_plain):
    base, folder = tiny
    models = {None: base, "a": adapt(base, "a"), "b": adapt(base, "b", ["down_proj"])}
    ask = open_judge(folder)
    for names in ([None], ["a"], ["b", None, "a"], ["a", "b"], [None]):
        replies = ask(*(ASKED.replace(adapter=name) for name in names))
        for name, reply in zip(names, replies, strict=True):
            assert_plain(models[name], ASKED, reply)
    assert len({reply.tokens for reply in ask(*(ASKED.replace(adapter=n) for n in models))}) == 3


@pytest.mark.parametrize(
    ("settings", "embeds"),
    [
        ({"init_lora_weights": "pissa"}, False),
        ({"init_lora_weights": "olora"}, False),
        ({"bias": "all"}, False),
        ({}, True),
    ],
)
def test_an_adapter_that_changes_the_models_own_weights_changes_them_for_itself_alone(
    open_judge, make_tiny, assert_plain, settings, embeds
):
    import peft
    import torch

    base, folder = make_tiny(attention_bias=True)
    models = {None: base, "plain": adapt(base, "plain")}
    for name, own in {"a": settings, "b": {"init_lora_weights": "olora"}}.items():
        config = peft.LoraConfig(r=4, target_modules=["q_proj", "v_proj"], **own)
        models[name] = peft.get_peft_model(copy.deepcopy(base), config).eval()
        for part, weight in models[name].named_parameters():
            if weight.requires_grad or (embeds and "embed_tokens" in part):
                weight.data += 0.05 * torch.randn_like(weight)
        models[name].save_pretrained(name, save_embedding_layers=embeds)
    ask = open_judge(folder)
    for number, name in enumerate(["a", "b", None, "plain", "a", "b", None]):
        asked = ASKED.replace(messages=(Message(role="user", content=f"{number} is kind?"),))
        assert_plain(models[name], asked, *ask(asked.replace(adapter=name)))


def test_the_configured_adapter_is_the_default_and_part_of_the_identity(
    open_judge, tiny, assert_plain
):
    def fingerprint(**options):
        return asyncio.run(open_judge(tiny[1], **options).judge.identify()).fingerprint

    adapt(tiny[0], "a")
    before = fingerprint(adapter="a")
    retrained = adapt(tiny[0], "a")
    assert len({fingerprint(), before, fingerprint(adapter="a")}) == 3
    assert_plain(retrained, ASKED, open_judge(tiny[1], adapter="a")(ASKED)[0])


def test_an_adapter_that_is_saved_again_is_used_without_loading_the_model_again(
    tiny, assert_plain, caplog
):
    caplog.set_level("INFO", "judgekit")
    config = JudgeConfig(model=f"local:{tiny[1]}", adapter="a", device="cpu", dtype="float32")
    fingerprints = set()
    for _ in range(2):
        trained, judge = adapt(tiny[0], "a"), open_named(config)
        fingerprints.add(asyncio.run(judge.identify()).fingerprint)
        assert_plain(trained, ASKED, asyncio.run(judge.ask([ASKED]))[0])
    assert (len(fingerprints), caplog.text.count("Loaded in")) == (2, 1)


@pytest.mark.parametrize("changes", [{"num_key_value_heads": 4}, {"num_hidden_layers": 2}])
def test_another_models_adapter_is_refused_and_leaves_no_trace(
    open_judge, tiny, make_tiny, assert_plain, changes
):
    adapt(make_tiny(**changes)[0], "wrong")
    right = adapt(tiny[0], "right")
    ask = open_judge(tiny[1])
    with pytest.raises(InputError, match="adapter wrong cannot be applied"):
        ask(ASKED.replace(adapter="wrong"))
    assert_plain(tiny[0], ASKED, ask(ASKED)[0])
    assert_plain(right, ASKED, ask(ASKED.replace(adapter="right"))[0])


@pytest.mark.parametrize("dtype", ["int8", "bfloat16"])
def test_narrow_number_types_stay_close_with_and_without_an_adapter(open_judge, tiny, dtype):
    adapt(tiny[0], "a")
    group = [ASKED, ASKED.replace(adapter="a")]
    narrow = open_judge(tiny[1], dtype=dtype)
    try:
        asyncio.run(narrow.judge.identify())
    except InputError as error:
        pytest.skip(str(error))
    for exact, near in zip(open_judge(tiny[1])(*group), narrow(*group), strict=True):
        for text, value in exact.tokens[0].top[:3]:
            assert dict(near.tokens[0].top)[text] == pytest.approx(value, abs=0.1)
