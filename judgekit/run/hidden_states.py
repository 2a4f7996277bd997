"""The hidden states that a taught head learns from and reads."""

from collections.abc import Sequence

import numpy as np

from judgekit.calibration.model import Blend, Head
from judgekit.judges.hidden import decode_hidden
from judgekit.judging.examiner import Examiner, Judged
from judgekit.statistics.intervals import Floats

States = dict[int, Floats]

_DEPTHS = (16 / 36, 20 / 36)
"""The layers that the default model's profiles read, so that teaching it costs no further pass."""


def wanted_layers(
    head: Head | Blend | None, examiners: Sequence[Examiner], *, teach: bool
) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The layers to read at the last token, and those to average over spans."""
    if isinstance(head, Head):
        return (head.layer,), ()
    if head:
        return (), head.layers
    depth = examiners[0].identity.layers if teach else None
    return (), tuple(sorted({max(1, round(depth * share)) for share in _DEPTHS})) if depth else ()


def mean_states(judged: Judged) -> States:
    """The mean over a row's questions. A pair's BA counts against its AB, so a swap negates it."""
    if not judged.hidden:
        return {}
    signs = np.resize([1, -1] if judged.result.p_a is not None else [1], len(judged.hidden))
    return {
        layer: signs @ np.array([decode_hidden(s[layer]) for s in judged.hidden]) / len(signs)
        for layer in judged.hidden[0]
    }
