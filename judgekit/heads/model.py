"""A head, and what it reads. Fitting and judging share this one formula."""

import base64
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Self

from pydantic import Field, model_validator

from judgekit.errors import InputError
from judgekit.values import Value

if TYPE_CHECKING:
    from judgekit.statistics.intervals import Floats

States = Mapping[int, "Floats"]
"""By layer, a row for each span of the prompt. The last is the prompt's end."""


@dataclass(frozen=True)
class Inputs:
    """What a head can read of one judgment."""

    numbers: Mapping[str, float] = field(default_factory=dict)
    """Each is named `source:detail`, such as `judge:log_odds`."""
    states: States = field(default_factory=dict)

    def __neg__(self) -> "Inputs":
        """A pair's, with A and B exchanged."""
        numbers = {name: -value for name, value in self.numbers.items()}
        return Inputs(numbers, {layer: -spans for layer, spans in self.states.items()})

    def only(self, source: str) -> "Inputs":
        return Inputs({n: v for n, v in self.numbers.items() if n.startswith(f"{source}:")})


class Term(Value):
    weight: float
    usual: float = 0.0
    """Stands in where a row lacks the number, such as a dimension that does not apply."""


class Head(Value):
    """A linear function from a judgment's inputs to log-odds."""

    # Stored results name a calibration by a hash of these fields, so a new one must leave itself
    # out of the dump while it has its default.
    sources: tuple[str, ...] = ()
    """What it learned from, the weightiest first."""
    terms: dict[str, Term] = {}  # noqa: RUF012
    layers: tuple[int, ...] = ()
    states: str = ""
    """For each layer in turn, the weights of its last spans, as base64 of little-endian float32."""
    bias: float = 0.0
    """Zero where the inputs are A's less B's, so that a swap mirrors the verdict."""
    scale: tuple[float, float] = (0.0, 1.0)
    """The scores that a sure No and a sure Yes stand for."""
    per_criterion: bool = Field(default=False, exclude_if=lambda value: not value)
    """It reads each criterion's question, and gives the log-odds of a Yes."""

    @model_validator(mode="after")
    def _weights_are_whole(self) -> Self:
        size = len(base64.b64decode(self.states, validate=True))
        if bool(size) != bool(self.layers) or size % (4 * len(self.layers) or 1):
            raise ValueError("the weights of the hidden states are cut short")
        return self

    def __call__(self, inputs: Inputs) -> float:
        numbers = inputs.numbers
        total = self.bias + sum(t.weight * numbers.get(n, t.usual) for n, t in self.terms.items())
        by_layer = _decoded(self.states, len(self.layers)) if self.layers else ()
        for layer, weights in zip(self.layers, by_layer, strict=True):
            spans = inputs.states.get(layer)
            if spans is None or spans.size < len(weights) or len(weights) % spans.shape[1]:
                raise InputError(
                    f"The head reads {len(weights):,} numbers of the judge's layer {layer}, and "
                    "did not get them. Ask with the judge and --method that it was taught with."
                )
            total += float(spans.ravel()[-len(weights) :] @ weights)
        return total

    def score(self, probability: float) -> float:
        low, high = self.scale
        return low + (high - low) * probability


def encode_weights(weights: Sequence[float]) -> str:
    return base64.b64encode(struct.pack(f"<{len(weights)}f", *weights)).decode("ascii")


@lru_cache(maxsize=8)
def _decoded(weights: str, layers: int) -> "Floats":
    import numpy as np  # It is slow to import.

    return np.frombuffer(base64.b64decode(weights), "<f4").astype(float).reshape(layers, -1)
