"""Attention for many branches of the prefix tree, packed into one row of one forward pass."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from judgekit.judges.embedded.tree import SHORT_RUN, Node


class PackedPass:
    """Computes the states of some nodes, whose ancestors are computed or come before them.

    New tokens and short cached runs are gathered under one mask. On a CPU, long runs are read
    where they lie, by just the tokens that descend from them, and the parts are then weighted by
    their softmax denominators. Accelerators copy faster than they launch, so they gather all.
    """

    def __init__(self, nodes: Sequence[Node], layers: int, in_place: bool) -> None:
        self.rows = _lay_out(nodes)
        self._layers, self._on_cpu = layers, in_place
        self._layer = 0
        self._states: dict[Node, Tensor] = {}
        self._mask: Tensor | None = None
        readers: dict[Node, list[slice]] = {}
        for node, rows in self.rows.items():
            for ancestor in node.path()[:-1]:
                _extend(readers.setdefault(ancestor, []), rows)
        cached = {node: node.states for node in readers if node.states is not None}
        apart = [node for node in cached if in_place and len(node.tokens) >= SHORT_RUN]
        gathered = [node for node in cached if node not in apart]
        self._apart = [(cached[node], rows) for node in apart for rows in readers[node]]
        self._gathered = [cached[node] for node in gathered]
        self._visible = self._visibility(_lay_out([*gathered, *nodes]), readers)

    def attend(self, query: Tensor, key: Tensor, value: Tensor, scale: float | None) -> Tensor:
        """One layer's attention. Tensors are shaped (1, heads, tokens, width)."""
        layer, self._layer = self._layer, self._layer + 1
        self._record(layer, key[0], value[0])
        if self._gathered:
            key = torch.cat([*(states[layer, :1] for states in self._gathered), key], dim=2)
            value = torch.cat([*(states[layer, 1:] for states in self._gathered), value], dim=2)
        if self._mask is None:
            self._mask = torch.where(self._visible, 0.0, -torch.inf).to(query)
        if not self._on_cpu:
            # Given both a mask and grouped heads, CUDA falls back on its slowest kernel.
            group = query.shape[1] // key.shape[1]
            key, value = (each.repeat_interleave(group, dim=1) for each in (key, value))
            return scaled_dot_product_attention(query, key, value, self._mask, scale=scale)
        if not self._apart:
            return scaled_dot_product_attention(
                query, key, value, self._mask, scale=scale, enable_gqa=True
            )
        output, total = _partial(query, key, value, scale, self._mask)
        for states, rows in self._apart:
            part, weight = _partial(query[:, :, rows], states[layer, :1], states[layer, 1:], scale)
            output[:, :, rows].lerp_(part, torch.sigmoid(weight - total[:, :, rows]))
            total[:, :, rows] = torch.logaddexp(total[:, :, rows], weight)
        return output.to(query.dtype)

    def commit(self) -> None:
        """Hand the nodes their states. A pass that was interrupted leaves nothing behind."""
        if self._layer != self._layers:
            raise NotImplementedError("not every block of this model is one attention layer")
        for node, states in self._states.items():
            node.states = states

    def _record(self, layer: int, key: Tensor, value: Tensor) -> None:
        heads, _, width = key.shape
        for node, rows in self.rows.items():
            if layer == 0:
                self._states[node] = key.new_empty(self._layers, 2, heads, len(node.tokens), width)
            self._states[node][layer, 0] = key[:, rows]
            self._states[node][layer, 1] = value[:, rows]

    def _visibility(self, columns: dict[Node, slice], readers: dict[Node, list[slice]]) -> Tensor:
        height, width = (sum(len(node.tokens) for node in side) for side in (self.rows, columns))
        visible = torch.zeros(height, width, dtype=torch.bool)
        for node, place in columns.items():
            for rows in readers.get(node, ()):
                visible[rows, place] = True
            if node in self.rows:
                visible[self.rows[node], place].fill_(True).tril_()
        return visible


def packed_attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    packed_pass: PackedPass,
    scaling: float | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    """`PackedPass.attend` in the shape that transformers expects of an attention function."""
    for name in ("sliding_window", "softcap", "s_aux", "position_bias"):
        if options.get(name) is not None:
            raise NotImplementedError(f"attention with {name}")
    return packed_pass.attend(query, key, value, scaling).transpose(1, 2).contiguous(), None


def _partial(
    query: Tensor, key: Tensor, value: Tensor, scale: float | None, mask: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Attention over some of the keys, and the logarithm of its softmax denominator."""
    output, total = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu(
        query, key, value, attn_mask=mask, scale=scale
    )
    return output.float(), total[..., None]


def _lay_out(nodes: Sequence[Node]) -> dict[Node, slice]:
    places, start = {}, 0
    for node in nodes:
        places[node] = slice(start, start + len(node.tokens))
        start += len(node.tokens)
    return places


def _extend(ranges: list[slice], rows: slice) -> None:
    if ranges and ranges[-1].stop == rows.start:
        ranges[-1] = slice(ranges[-1].start, rows.stop)
    else:
        ranges.append(rows)
