"""However prompts are cached, packed or evicted, the answer is that of a plain forward pass."""

import asyncio
import random

import pytest

from judgekit.heads.states import state_request
from judgekit.judges.hidden import decode_halves
from judgekit.judges.protocol import Request

pytestmark = pytest.mark.model

RULES = "You grade what an assistant wrote to a customer. Be strict, fair and brief. " * 3


def request(text, rules=RULES, **options):
    turns = [{"role": "system", "content": rules}, {"role": "user", "content": text}]
    return Request(messages=turns, **{"top_logprobs": 20, **options})


def test_a_real_model_gives_plain_answers_to_questions_and_their_follow_ups(
    small, small_folder, assert_plain
):
    from transformers import AutoModelForCausalLM

    plain = AutoModelForCausalLM.from_pretrained(small_folder, dtype="float32")
    first = [request("'Go away.' Is it rude?"), request("'Go away.' Rate it from 0 to 100.")]
    second = [first[0], first[1].replace(prefill="8"), first[1].replace(prefill="10")]
    for group in (first, second):
        for asked, reply in zip(group, small(*group), strict=True):
            assert_plain(plain, asked, reply)


@pytest.mark.parametrize(("megabytes", "in_place"), [(64, True), (1, True), (0, True), (64, False)])
def test_random_traffic_gets_plain_answers(open_judge, tiny, assert_plain, megabytes, in_place):
    model, folder = tiny
    ask = open_judge(folder, cache_megabytes=megabytes)
    ask(request("warm"))
    ask.reader.in_place = in_place
    chance = random.Random(megabytes)
    parts = [" cat", " dog", " red fox" * 25, " old hen" * 220]
    for _ in range(8):
        texts = ["".join(chance.choices(parts, k=chance.randint(0, 3))) for _ in range(5)]
        group = [request(text, prefill=chance.choice(["", "1", "10"])) for text in texts]
        for asked, reply in zip(group, ask(*group), strict=True):
            assert_plain(model, asked, reply)
        assert ask.reader.tree.size <= megabytes << 20


def test_no_token_is_computed_twice_across_concurrent_groups(open_judge, tiny, prompt_of):
    ask = open_judge(tiny[1])
    groups = [
        [request(f"Reply {row}.{' la' * 150} Is it {word}?", rules) for word in ("kind", "true")]
        for row in range(3)
        for rules in (RULES, "Judge coherence.")
    ]
    follow_up = groups[0][0].replace(prefill="10")

    async def run():
        await asyncio.gather(*map(ask.judge.ask, groups))
        await ask.judge.ask([follow_up])

    asyncio.run(run())
    prompts = [prompt_of(asked) for group in (*groups, [follow_up]) for asked in group]
    distinct = {tuple(prompt[: end + 1]) for prompt in prompts for end in range(len(prompt))}
    assert ask.reader.computed == len(distinct)


def test_old_samples_are_evicted_before_the_prefix_in_use(open_judge, tiny):
    ask = open_judge(tiny[1], cache_megabytes=1)
    rows = [request(f"{row}{' la' * 300}", RULES * 6) for row in range(6)]

    def cost(asked):
        before = ask.reader.computed
        ask(asked)
        return ask.reader.computed - before

    ask(rows[0])
    assert all(300 < cost(row) < 320 for row in rows[1:])
    assert cost(rows[-1]) == 1
    assert 300 < cost(rows[0]) < 320


@pytest.mark.parametrize(
    ("kind", "changes", "reader"),
    [
        ("qwen3", {}, "PackedReader"),
        ("mistral", {"sliding_window": 8}, "PlainReader"),
        ("gemma2", {"sliding_window": 8}, "PlainReader"),
        ("lfm2", {"layer_types": ["conv", "full_attention", "conv"]}, "PlainReader"),
    ],
)
def test_other_architectures_read_and_write_as_in_transformers(
    open_judge, make_tiny, assert_plain, prompt_of, tokenizer, kind, changes, reader
):
    import torch

    model, folder = make_tiny(kind, **changes)
    ask = open_judge(folder)
    group = [request("One?", max_tokens=5), request("Two?", max_tokens=5)]
    for asked, reply in zip(group, ask(*group), strict=True):
        assert_plain(model, asked, reply)
        written = model.generate(torch.tensor([prompt_of(asked)]), max_new_tokens=5)[0, -5:]
        assert reply.text == tokenizer.decode(written)
    assert type(ask.reader).__name__ == reader
    assert ask.reader.computed <= sum(len(prompt_of(asked)) + 4 for asked in group)


def test_hidden_states_are_block_outputs_at_the_last_prompt_token(open_judge, tiny, prompt_of):
    import torch

    model, folder = tiny
    ask, asked = open_judge(folder), state_request(request("Is it kind?").messages, (1, 2))
    with torch.no_grad():
        states = model(torch.tensor([prompt_of(asked)]), output_hidden_states=True).hidden_states
    for reply in (*ask(asked), *ask(asked)):
        for layer in (1, 2):
            expected = states[layer][0, -1].tolist()
            assert decode_halves(reply.pooled[layer], 1)[0] == pytest.approx(
                expected, rel=1e-3, abs=1e-4
            )
        assert (reply.text, reply.tokens, reply.cut_off) == ("", (), False)


def test_a_request_for_hidden_states_alone_runs_no_deeper_block(open_judge, tiny):
    ask = open_judge(tiny[1])
    ask(request("warm"))
    calls = []
    ask.judge._worker.engine._network._blocks[2].register_forward_hook(lambda *_: calls.append(1))
    ask(state_request(request("Hi").messages, (2,)))
    assert not calls
    ask(request("Hi"))
    assert calls


@pytest.mark.parametrize("shape", [{}, {"kind": "mistral", "sliding_window": 512}])
def test_a_span_gives_the_mean_state_of_its_own_tokens_cached_or_not(
    open_judge, make_tiny, prompt_of, tokenizer, shape
):
    import torch

    model, folder = make_tiny(**shape)
    text = "Café ☕ is open. The door is red. Is it?"
    spans = ((text.index("The"), text.index(" Is")), (len(text), None))
    asked = request(text, hidden_layers=(2,), max_tokens=0, top_logprobs=0, spans=spans)
    tokens = prompt_of(asked)
    words = [tokenizer.decode(token) for token in tokens]
    with torch.no_grad():
        states = model(torch.tensor([tokens]), output_hidden_states=True).hidden_states[2][0]
    sentence = states[words.index(" The") : words.index(" Is")]
    expected = torch.stack([sentence.mean(0), states[-1]]).numpy()
    ask = open_judge(folder)
    for reply in (*ask(asked, asked), *ask(asked)):
        assert decode_halves(reply.pooled[2], 2) == pytest.approx(expected, abs=5e-3)
    (short,) = ask(asked.replace(spans=spans[:1]))
    assert decode_halves(short.pooled[2], 1)[0] == pytest.approx(expected[0], abs=5e-3)


def test_a_long_prompt_needs_no_kernel_that_accelerators_lack(open_judge, tiny, monkeypatch):
    """MPS aborts on `topk` of no rows, and CUDA has no fast kernel for masked, grouped heads."""
    import torch

    from judgekit.judges.embedded import attention

    def topk(values, *arguments, **options):
        assert values.numel()
        return torch.topk(values, *arguments, **options)

    def attend(query, key, value, mask, scale):
        assert query.shape[1] == key.shape[1]
        return torch.nn.functional.scaled_dot_product_attention(
            query, key, value, mask, scale=scale
        )

    ask = open_judge(tiny[1], dtype="bfloat16")
    ask(Request(messages=[{"role": "user", "content": "Hi."}]))
    ask.reader.in_place = False
    monkeypatch.setattr(torch.Tensor, "topk", topk)
    monkeypatch.setattr(attention, "scaled_dot_product_attention", attend)
    (reply,) = ask(Request(messages=[{"role": "user", "content": "a b " * 250}], top_logprobs=5))
    assert ask.reader.computed > 384
    assert len(reply.tokens[0].top) == 5
