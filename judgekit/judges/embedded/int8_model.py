"""A model over converted weights, which touches none of them before a pass needs it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from judgekit.judges.embedded.int8 import Converted, replace_linears
from judgekit.judges.embedded.logits import narrow_logits


class Int8Model:
    """Its blocks compute just what `quantize` would have made of them.

    The embedding and the output layer can take a gigabyte as float32. So until `widen`, they stay
    mapped in the type they were saved in. That is as fast for one row, and half as fast for 32.
    """

    def __init__(self, model: Any, blocks: nn.ModuleList, converted: Converted) -> None:
        layers = replace_linears(blocks)
        for name, parts in converted.items():
            layers[name].adopt(parts)
        embedding, head = model.get_input_embeddings(), model.get_output_embeddings()
        self._linears: list[nn.Linear] = list(layers.values())
        self._saved: dict[Tensor, Tensor] = {}
        self._narrow: list[nn.Module] = []
        if type(embedding) is nn.Embedding and type(head) is nn.Linear:
            self._linears.append(head)
            self._narrow = [embedding, head]
            self._saved = {weight: weight.data for weight in (embedding.weight, head.weight)}
            table = self._saved[embedding.weight]
            vars(embedding)["forward"] = lambda tokens: table[tokens].float()
            vars(head)["forward"] = partial(narrow_logits, self._saved[head.weight], head.bias)
            for weight in self._saved:
                weight.data = torch.empty(0)  # Some models read its type.
        model.float()

    def widen(self) -> None:
        with torch.inference_mode(False):
            for weight, saved in self._saved.items():
                weight.data = saved.float()
        for layer in self._narrow:
            del vars(layer)["forward"]
        self._saved, self._narrow = {}, []

    @contextmanager
    def hollow(self) -> Iterator[None]:
        """While this lasts, linear layers give zeros and read no weights."""
        own = {layer: vars(layer).get("forward") for layer in self._linears}
        for layer in own:
            vars(layer)["forward"] = partial(_zeros, layer.out_features)
        try:
            yield
        finally:
            for layer, forward in own.items():
                del vars(layer)["forward"]
                if forward:
                    vars(layer)["forward"] = forward


def _zeros(width: int, input: Tensor) -> Tensor:
    return input.new_zeros(*input.shape[:-1], width)
