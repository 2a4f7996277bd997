"""Two ways to find what a model makes of a sequence: packed and cached, or one at a time."""

import logging
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import torch
import transformers
from torch import Tensor

from judgekit.judges.embedded.attention import PackedPass, packed_attention
from judgekit.judges.embedded.network import Network
from judgekit.judges.embedded.quiet import quietly
from judgekit.judges.embedded.source import Source
from judgekit.judges.embedded.tree import Node, PrefixTree, Tokens

log = logging.getLogger("judgekit")

PASS_TOKENS = 384
"""The most tokens in one forward pass. More gain nothing on a CPU, and take more memory."""


@dataclass(frozen=True)
class Variant:
    """Which network reads a sequence. Nothing is shared between variants."""

    adapter: Source | None = None
    depth: int | None = None
    """Stop after this many blocks, with no logits."""


@dataclass(frozen=True)
class Query:
    variant: Variant
    tokens: Tokens
    last: int = 1
    """How many of the last tokens need their logits, or their states."""
    layers: tuple[int, ...] = ()


@dataclass
class Reading:
    logits: list[Tensor] = field(default_factory=list)
    hidden: dict[int, list[Tensor]] = field(default_factory=dict)
    """By layer. Like the logits, there is one for each of the query's last tokens."""


class Reader(Protocol):
    computed: int
    """How many tokens have gone through the model."""

    def known(self, query: Query) -> int:
        """How many of the query's first tokens would cost nothing."""
        ...

    def read(self, queries: Sequence[Query]) -> list[Reading]:
        """Answer queries that are all of one variant."""
        ...

    def trim(self, keep: Collection[Query]) -> bool:
        """Free memory, except what these queries continue from. True if there is room left."""
        ...


class PackedReader:
    def __init__(self, network: Network, max_bytes: int) -> None:
        self.computed = 0
        self.tree = PrefixTree(max_bytes)
        self.in_place = network.device.type == "cpu"
        self._network = network

    def known(self, query: Query) -> int:
        return self.tree.known(query.variant, query.tokens)

    def trim(self, keep: Collection[Query]) -> bool:
        return self.tree.trim((query.variant, query.tokens) for query in keep)

    def read(self, queries: Sequence[Query]) -> list[Reading]:
        leaves = {query: self._leaf(query) for query in sorted({*queries}, key=lambda q: q.tokens)}
        missing = {n: None for leaf in leaves.values() for n in leaf.path() if n.states is None}
        readings = {query: Reading() for query in leaves}
        for nodes in _passes(list(missing)):
            self._compute(queries[0].variant, nodes, leaves, readings)
        for node in missing:
            node.absorb_parent()
        return [readings[query] for query in queries]

    def states_alone(self, query: Query) -> Tensor:
        """The keys and values of a query's tokens, untouched by what else has been read."""
        alone = PackedReader(self._network, 0)
        self._network.adapters.use(query.variant.adapter)
        alone.read([query])
        self.computed += alone.computed
        path = alone.tree.add(query.variant, query.tokens).path()
        return torch.cat([node.states for node in path if node.states is not None], dim=-2)

    def adopt(self, query: Query, states: Tensor) -> None:
        """Take what `states_alone` gave, for the tokens that are not yet computed."""
        for node in self.tree.add(query.variant, query.tokens).path():
            if node.states is None:
                node.states = states[..., node.start : node.end, :].contiguous()

    def _leaf(self, query: Query) -> Node:
        start = len(query.tokens) - query.last
        if self.known(query) <= start:
            return self.tree.add(query.variant, query.tokens)
        # Logits are not cached, so these tokens run again, on a branch that the tree does not hold.
        return Node(query.tokens[start:], start, self.tree.add(query.variant, query.tokens[:start]))

    def _compute(
        self,
        variant: Variant,
        nodes: list[Node],
        leaves: dict[Query, Node],
        readings: dict[Query, Reading],
    ) -> None:
        network = self._network
        packed = PackedPass(nodes, variant.depth or network.layers, self.in_place)
        wanted = [
            (query, packed.rows[node].start + position - node.start)
            for query, leaf in leaves.items()
            for node in leaf.path()
            if node in packed.rows
            for position in range(max(node.start, len(query.tokens) - query.last), node.end)
        ]
        trace = network.run(
            variant.depth,
            {layer for query, _ in wanted for layer in query.layers},
            input_ids=network.row([token for node in nodes for token in node.tokens]),
            position_ids=network.row([at for node in nodes for at in range(node.start, node.end)]),
            logits_to_keep=network.row([row for _, row in wanted])[0],
            use_cache=False,
            packed_pass=packed,
        )
        packed.commit()
        self.computed += sum(len(node.tokens) for node in nodes)
        if trace.output is not None:
            for (query, _), logits in zip(wanted, trace.output.logits[0].cpu(), strict=True):
                readings[query].logits.append(logits.float())
        for query, row in wanted:
            for layer in query.layers:
                state = trace.hidden[layer][row].clone()
                readings[query].hidden.setdefault(layer, []).append(state)


def _passes(nodes: list[Node]) -> Iterator[list[Node]]:
    """Share the nodes out, in order, among passes of about equal size."""
    total = sum(len(node.tokens) for node in nodes)
    size = -(-total // -(-total // PASS_TOKENS))
    batch: list[Node] = []
    room = size
    for node in nodes:
        while len(node.tokens) > room:
            yield [*batch, node.split(room)] if room else batch
            batch, room = [], size
        batch.append(node)
        room -= len(node.tokens)
    yield batch


class PlainReader:
    """For any architecture. Only a reply that is being written keeps its cache."""

    def __init__(self, network: Network) -> None:
        self.computed = 0
        self._network = network
        self._caches: dict[tuple[Variant, Tokens], Any] = {}

    def known(self, query: Query) -> int:
        return 0

    def trim(self, keep: Collection[Query]) -> bool:
        self._caches = {
            key: cache
            for key, cache in self._caches.items()
            if any(_continues(query, *key) for query in keep)
        }
        return not self._caches

    def read(self, queries: Sequence[Query]) -> list[Reading]:
        readings = {query: self._read(query) for query in dict.fromkeys(queries)}
        return [readings[query] for query in queries]

    def _read(self, query: Query) -> Reading:
        key = next((key for key in self._caches if _continues(query, *key)), None)
        # Recurrent layers can be continued only one token at a time.
        steps = [(token,) for token in query.tokens[len(key[1]) :]] if key else [query.tokens]
        cache = self._caches.pop(key) if key else None
        logits: list[Tensor] = []
        for tokens in steps:
            trace = self._network.run(
                query.variant.depth,
                query.layers,
                input_ids=self._network.row(tokens),
                logits_to_keep=query.last,
                use_cache=True,
                cache=cache,
            )
            self.computed += len(tokens)
            if trace.output is not None:
                logits.extend(trace.output.logits[0, -query.last :].cpu().float())
                cache = trace.output.get("cache")
        if cache is not None:
            self._caches[query.variant, query.tokens] = cache
        hidden = {n: list(trace.hidden[n][-query.last :].clone()) for n in query.layers}
        return Reading(logits[-query.last :], hidden)


def _continues(query: Query, variant: Variant, tokens: Tokens) -> bool:
    return query.variant == variant and query.tokens[: -query.last][: len(tokens)] == tokens


def choose_reader(network: Network, max_bytes: int) -> Reader:
    """The packed reader, if every block of the model is plain attention over all earlier tokens."""
    model = network.model
    original = model.config._attn_implementation
    try:
        _check_packable(model)
        transformers.AttentionInterface.register("judgekit", packed_attention)
        with quietly(), torch.inference_mode():
            model.set_attn_implementation("judgekit")
            PackedReader(network, 0).read([Query(Variant(), (0, 1))])
    except (RuntimeError, TypeError, ValueError, IndexError) as reason:
        log.info("Prompts will not share their prefixes on this model: %s", reason)
        with quietly():
            model.set_attn_implementation(original)
        return PlainReader(network)
    return PackedReader(network, max_bytes)


def _check_packable(model: Any) -> None:
    config = model.config.get_text_config()
    kinds = set(getattr(config, "layer_types", None) or ())
    rope = getattr(config, "rope_parameters", None) or {}
    if not model.is_backend_compatible() or kinds - {"full_attention"}:
        raise NotImplementedError("some layers are not full attention")
    if not kinds and getattr(config, "sliding_window", None):
        raise NotImplementedError("it has a sliding window")
    if rope.get("rope_type") in ("dynamic", "longrope"):
        raise NotImplementedError("its position encoding changes with the length")
