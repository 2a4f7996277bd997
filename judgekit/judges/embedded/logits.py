"""An output layer of 16-bit weights, whose likeliest tokens are as exact as in float32."""

from torch import Tensor
from torch.nn.functional import linear

_REFINED = 64


def narrow_logits(weight: Tensor, bias: Tensor | None, input: Tensor) -> Tensor:
    logits = linear(input.to(weight), weight, None if bias is None else bias.to(weight))
    return refined(logits, weight, bias, input)


def refined(logits: Tensor, weight: Tensor, bias: Tensor | None, input: Tensor) -> Tensor:
    """The largest are redone in float32, since bfloat16 rounds a typical one to an eighth."""
    if not logits.numel():  # A pass that only fills the cache. Up to torch 2.12, MPS aborts on it.
        return logits.float()
    top = logits.topk(min(_REFINED, logits.shape[-1])).indices
    exact = (weight[top].float() @ input.float()[..., None])[..., 0]
    if bias is not None:
        exact += bias[top]
    return logits.float().scatter(-1, top, exact)
