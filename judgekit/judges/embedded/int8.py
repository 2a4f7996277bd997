"""8-bit matrix products for x86 processors on which bfloat16 is slow.

Weights have one scale per output channel and activations one per token, so a row's answer does not
depend on its neighbours. A few input channels of a language model are far larger than the rest,
and would use up the 8 bits. Three exact rewrites of the product remove them before rounding:
each channel is centred, its size is balanced against its weights', and blocks of channels are
mixed by a Hadamard matrix. The sizes come from one pass over fixed token ids, not from any text.
Layers that read the same tensor, as queries, keys and values do, share its rounding.
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

_BLOCK = 64
_ROWS_AT_ONCE = 128  # of a weight matrix, so that converting it stays in the processor's cache
_PROBE_TOKENS = 64
_ZERO_POINT = torch.tensor(128.5)  # Only unsigned input has a packed kernel. The half rounds.
_CALLS_BEFORE_PACKING = 24
"""Packed weights multiply faster, but packing costs as much as about this many calls gain by it."""
_HAS_VNNI = torch.cpu._is_vnni_supported()
"""Only VNNI has a fast kernel for weights as they lie. Without it they are first transposed, which
is quicker than packing. All three ways give the same bits."""

Converted = dict[str, dict[str, Tensor]]
"""What conversion makes of each linear layer, by its name among the blocks."""


@cache
def _hadamard(size: int) -> Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    return matrix / math.sqrt(size)


def _pair_excess(weights: Tensor) -> Tensor:
    """How many times each row must shrink so that no two neighbours add up to more than 127.

    Without VNNI the kernel adds each two products in 16 bits, which would silently saturate.
    """
    sums = weights[:, :-1:2] + weights[:, 1::2]
    return sums.abs_().amax(1, keepdim=True).div_(127).clamp_min_(1)


def _steps(rows: Tensor) -> Tensor:
    """The size of one step in each row, if it is to lie within ±127 steps."""
    largest = torch.maximum(rows.amax(1, keepdim=True), rows.amin(1, keepdim=True).neg_())
    return largest.clamp_min_(1e-20).div_(127)


@dataclass
class _LastInput:
    """What a model's layers last made of an input, and the balance that they gave it."""

    given: Tensor | None = None
    balance: Tensor = _ZERO_POINT
    mean: Tensor = _ZERO_POINT
    rounded: tuple[Tensor, Tensor] | None = None


class Int8Linear(nn.Linear):
    """Takes a linear layer's place. Its first call is exact, and sets how later ones round."""

    def __init__(self, source: nn.Linear, last: _LastInput | None = None) -> None:
        super().__init__(source.in_features, source.out_features, bias=False, device="meta")
        self.weight = nn.Parameter(torch.empty(0), requires_grad=False)  # peft reads its type
        self._source: tuple[Tensor, Tensor | None] | None = (source.weight.data, source.bias)
        self._mixer = _hadamard(math.gcd(_BLOCK, self.in_features))
        self._calls, self._is_packed, self._last = 0, False, last or _LastInput()
        self.converted: dict[str, Tensor] = {}

    def adopt(self, converted: dict[str, Tensor]) -> None:
        """Take an earlier conversion's result, in place of the first call."""
        # With the small parts copied, packing lets go of the file that all were mapped from.
        self.converted |= {n: t if n == "weights" else t.clone() for n, t in converted.items()}
        self._zeros = torch.zeros(self.out_features, dtype=torch.long)
        self._source = None

    def forward(self, input: Tensor) -> Tensor:
        output = self._convert(input, *self._source) if self._source else self._multiply(input)
        return output.view(*input.shape[:-1], self.out_features)

    def _multiply(self, input: Tensor) -> Tensor:
        own, last = self.converted, self._last
        if not (last.given is input and last.rounded and last.balance.equal(own["balance"])):
            last.given, last.balance, last.rounded = input, own["balance"], self._round(input)
        rounded, steps = last.rounded
        product = self._product(rounded)
        return torch.addcmul(own["offset"], product, steps, out=product)

    def _round(self, input: Tensor) -> tuple[Tensor, Tensor]:
        own, rows = self.converted, input.reshape(-1, self.in_features)
        blocks = torch.addcmul(own["shift"], rows, own["balance"]).view(-1, len(self._mixer))
        # The mixer is symmetric, and oneDNN takes so narrow a product faster than `@` does.
        mixed = torch.ops.mkldnn._linear_pointwise(blocks, self._mixer, None, "none", [], "")
        steps = _steps(mixed := mixed.view(rows.shape))
        torch.addcmul(_ZERO_POINT, mixed, steps.reciprocal(), out=mixed)
        return mixed.to(torch.uint8), steps

    def _product(self, rounded: Tensor) -> Tensor:
        weights, steps = self.converted["weights"], self.converted["steps"]
        self._calls += 1
        if self._calls > _CALLS_BEFORE_PACKING and not self._is_packed:
            plain = weights.to_dense().T.contiguous() if weights.is_mkldnn else weights
            weights = torch.ops.onednn.qlinear_prepack(plain, [256, self.in_features])
            self._is_packed = True
        elif not weights.is_mkldnn:
            if _HAS_VNNI:
                signed = rounded.bitwise_xor(128).view(torch.int8)
                return torch._int_mm(signed, weights.T).float().mul_(steps)
            weights = weights.to_mkldnn().transpose(0, 1)
        self.converted = self.converted | {"weights": weights}
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            rounded, 1.0, 128, weights, steps, self._zeros, None,
            1.0, 0, torch.float32, "none", [], "",
        )  # fmt: skip
        return product

    def _convert(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        rows, last = input.reshape(-1, self.in_features), self._last
        typical = rows[1:] if len(rows) > 2 else rows  # a sequence's first token is like no other
        mean, variance = typical.mean(0), typical.var(0, correction=0)
        spread = (variance + 0.3 * variance.median() + 1e-12).sqrt()
        size = weight[::8].float().square().mean(0).sqrt()
        balance = ((size + 0.01 * size.mean() + 1e-12) / spread).sqrt()
        if last.given is input and last.mean.equal(mean):  # It may have been changed in place.
            balance = last.balance
        last.given, last.balance, last.mean, last.rounded = input, balance, mean, None

        inputs = torch.cat([rows, mean[None]])
        rounded = torch.empty(weight.shape, dtype=torch.int8)
        products, steps = [], []
        for start in range(0, len(weight), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            exact = weight[part].to(torch.float32, copy=True)
            products.append(inputs @ exact.T)
            blocks = exact.div_(balance).view(-1, len(self._mixer))
            step = _steps(mixed := (blocks @ self._mixer).view(exact.shape))
            excess = _pair_excess(mixed.mul_(step.reciprocal()))
            rounded[part] = mixed.div_(excess).round_()
            steps.append(step * excess)
        output = torch.cat(products, dim=1) + (0 if bias is None else bias.float())

        inward = {"balance": balance, "shift": -mean * balance}
        outward = {"steps": torch.cat(steps).flatten(), "offset": output[-1]}
        self.adopt({"weights": rounded, **inward, **outward})
        return output[:-1]


def replace_linears(blocks: nn.ModuleList) -> dict[str, Int8Linear]:
    last = _LastInput()
    found = {n: Int8Linear(m, last) for n, m in blocks.named_modules() if type(m) is nn.Linear}
    for name, layer in found.items():
        blocks.set_submodule(name, layer)
    return found


def quantize(model: Any, blocks: nn.ModuleList) -> Converted:
    """Convert the blocks' linear layers in place. All else, the output layer too, is float32."""
    layers = replace_linears(blocks)
    model.float()
    # Low ids are common words in most vocabularies. The stride scatters them.
    span = min(2900, model.get_input_embeddings().num_embeddings - 100)
    probe = 100 + torch.arange(_PROBE_TOKENS) * 1237 % span
    # Taken first: a layer that is called again may rearrange its weights, in a new dictionary.
    converted = {name: layer.converted for name, layer in layers.items()}
    with torch.inference_mode():
        model(input_ids=probe[None], use_cache=False)
    # A layer that the probe missed, such as a rare expert, is converted by its first real call.
    return {name: parts for name, parts in converted.items() if parts}
