"""Hidden states as they travel in a reply: base64 of little-endian floats."""

import base64
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray


def encode_halves(values: "NDArray[Any]") -> str:
    """In float16, which halves what a store or a profile holds and is finer than int8 weights."""
    return base64.b64encode(values.astype("<f2").tobytes()).decode("ascii")


def decode_halves(text: str, rows: int) -> "NDArray[Any]":
    import numpy as np

    return np.frombuffer(base64.b64decode(text), "<f2").astype(float).reshape(rows, -1)
