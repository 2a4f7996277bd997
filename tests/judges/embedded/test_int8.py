import pytest

from judgekit.judges.embedded.hardware import cpu_flags

pytestmark = [pytest.mark.model, pytest.mark.skipif("avx2" not in cpu_flags(), reason="no AVX2")]


@pytest.fixture
def layers():
    """An exact layer, its int8 twin, and inputs with a few huge channels."""
    import torch

    from judgekit.judges.embedded.int8 import Int8Linear

    torch.manual_seed(0)
    exact = torch.nn.Linear(256, 200).requires_grad_(False)
    inputs = torch.randn(96, 256)
    inputs[:, 7] = inputs[:, 7] * 50 + 400
    exact.weight[:, 7] /= 100
    rounded = Int8Linear(exact)
    rounded(inputs[:64])
    return exact, rounded, inputs[64:]


def test_outlier_channels_do_not_swamp_the_others(layers):
    exact, rounded, inputs = layers
    expected = exact(inputs)
    assert 0 < (rounded(inputs) - expected).std() / expected.std(0).mean() < 0.02


def test_a_row_does_not_depend_on_its_neighbours(layers):
    _, rounded, inputs = layers
    alone = rounded(inputs[:2])[0]
    inputs[1:] *= 1000
    assert rounded(inputs)[0].tolist() == pytest.approx(alone.tolist(), abs=1e-3)


def test_the_largest_inputs_and_weights_do_not_saturate():
    """After mixing, every input and every weight is as large as 8 bits allow."""
    import torch

    from judgekit.judges.embedded.int8 import Int8Linear

    exact = torch.nn.Linear(256, 8, bias=False).requires_grad_(False)
    spikes = torch.zeros(1, 256)
    spikes[:, ::64] = 1
    exact.weight[:] = spikes
    rounded = Int8Linear(exact)
    rounded(torch.tensor([0.0, 1.0, -1.0])[:, None].expand(3, 256))
    assert rounded(spikes)[0].tolist() == pytest.approx([4] * 8, rel=0.02)


@pytest.mark.parametrize("in_place", [False, True])
def test_layers_share_a_rounding_only_while_their_input_is_the_same(in_place, monkeypatch):
    import torch

    from judgekit.judges.embedded.int8 import Int8Linear, replace_linears

    torch.manual_seed(0)
    exact = [torch.nn.Linear(128, 96).requires_grad_(False) for _ in range(2)]
    first, second = replace_linears(torch.nn.ModuleList(exact)).values()

    def both(one, other, seed):
        rows = torch.randn(64, 128, generator=torch.Generator().manual_seed(seed))
        return torch.cat([one(rows), other(rows.add_(1) if in_place else rows)])

    both(first, second, 1)
    rounded, own = [], Int8Linear._round
    monkeypatch.setattr(Int8Linear, "_round", lambda *given: rounded.append(1) or own(*given))
    for seed in (2, 3):
        expected = both(*exact, seed)
        assert (both(first, second, seed) - expected).std() / expected.std() < 0.02
    assert len(rounded) == (4 if in_place else 2)


@pytest.mark.parametrize("has_vnni", [False, True])
def test_packing_the_weights_changes_no_bit(layers, has_vnni, monkeypatch):
    from judgekit.judges.embedded import int8

    monkeypatch.setattr(int8, "_HAS_VNNI", has_vnni)
    monkeypatch.setattr(int8, "_CALLS_BEFORE_PACKING", 2)
    _, rounded, inputs = layers
    first = rounded(inputs)
    assert not rounded._is_packed
    assert [rounded(inputs).equal(first) for _ in range(3)] == [True] * 3
    assert rounded._is_packed


@pytest.mark.parametrize("rows", [1, 9])
def test_a_16_bit_output_layer_gives_the_likeliest_tokens_of_float32(rows):
    import torch

    from judgekit.judges.embedded.logits import narrow_logits

    torch.manual_seed(0)
    weight, bias, given = (
        torch.randn(700, 64).bfloat16(),
        torch.randn(700),
        torch.randn(1, rows, 64),
    )
    found = narrow_logits(weight, bias, given).topk(20)
    exact = (given @ weight.float().T + bias).topk(20)
    assert found.indices.equal(exact.indices)
    assert (found.values - exact.values).abs().max() < 1e-4
