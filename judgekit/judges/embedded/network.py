"""The loaded model: its weights, its adapters, and one forward pass."""

import gc
import logging
import time
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from judgekit.errors import InputError
from judgekit.judges.embedded.adapters import Adapters
from judgekit.judges.embedded.disk_cache import DiskCache
from judgekit.judges.embedded.hardware import Placement
from judgekit.judges.embedded.int8 import Converted, quantize
from judgekit.judges.embedded.int8_model import Int8Model
from judgekit.judges.embedded.logits import refined
from judgekit.judges.embedded.quiet import quietly
from judgekit.judges.embedded.source import Source

log = logging.getLogger("judgekit")

_SECONDS_BETWEEN_LINES = 5


@dataclass
class Trace:
    """What one forward pass showed."""

    output: Any = None
    """The model's own output, or None if the pass stopped early."""
    hidden: dict[int, Tensor] = field(default_factory=dict)
    """Shaped (tokens, width), by layer."""


class _DeepEnough(Exception):
    """Ends a forward pass at the last block that is needed."""


class Network:
    def __init__(self, source: Source, placement: Placement, checkpoint: Callable[[], None]):
        """`checkpoint` is called before every block, and raises to give up the work."""
        self.device = _usable(placement.device)
        self.cache, converted = DiskCache(source, placement.dtype, checkpoint), None
        if placement.dtype == "int8":
            converted = self.cache.get(
                "the int8 weights", (), partial(_convert, source, checkpoint)
            )
        self.model = _load(source, placement.dtype).to(self.device)
        self._blocks = _blocks_of(self.model, checkpoint)
        self.layers = len(self._blocks)
        self._int8 = None if converted is None else Int8Model(self.model, self._blocks, converted)
        if placement.dtype not in ("int8", "float32"):
            self.model.get_output_embeddings().register_forward_hook(_refine_logits)
        self.adapters = Adapters(self.model)

    def widen(self) -> None:
        """Adapters need the embedding and the output layer whole."""
        if self._int8:
            self._int8.widen()

    def rehearsal(self) -> AbstractContextManager[None]:
        """For passes that only try the model's structure, and whose numbers mean nothing."""
        return self._int8.hollow() if self._int8 else nullcontext()

    def run(self, depth: int | None, layers: Collection[int], **inputs: Any) -> Trace:
        """Run the model, or only its first `depth` blocks, and keep these layers' outputs."""
        trace = Trace()

        def after(layer: int, _block: nn.Module, _inputs: object, output: Any) -> None:
            trace.hidden[layer] = (output[0] if isinstance(output, tuple) else output)[0]
            if layer == depth:
                raise _DeepEnough

        with ExitStack() as hooks, suppress(_DeepEnough):
            for layer in {*layers, *([depth] if depth else [])}:
                block = self._blocks[layer - 1]
                hooks.enter_context(block.register_forward_hook(partial(after, layer)))
            trace.output = self.model(**inputs)
        return trace

    def row(self, values: Collection[int]) -> Tensor:
        return torch.tensor([list(values)], dtype=torch.long, device=self.device)


def _blocks_of(model: Any, checkpoint: Callable[[], None]) -> nn.ModuleList:
    layers = model.config.get_text_config().num_hidden_layers
    blocks = next(
        module
        for module in model.get_decoder().modules()
        if isinstance(module, nn.ModuleList) and len(module) == layers
    )
    for block in blocks:
        block.register_forward_pre_hook(lambda *_: checkpoint())
    return blocks


def _convert(source: Source, checkpoint: Callable[[], None]) -> Converted:
    """On a copy of the model that is then dropped, so that first and later loads are alike."""
    log.info("Converting %s to int8, once", source.name)
    model, said = _load(source, "int8"), time.monotonic()
    count = len(blocks := _blocks_of(model, checkpoint))

    def report(done: int, *_: object) -> None:
        nonlocal said
        if time.monotonic() - said >= _SECONDS_BETWEEN_LINES:
            said = time.monotonic()
            log.info("Converted: %d of %d layers", done, count)

    for done, block in enumerate(blocks, 1):
        block.register_forward_hook(partial(report, done))
    converted = quantize(model, blocks)
    del model, blocks
    gc.collect()  # The model is held by its own hooks.
    return converted


def _refine_logits(head: nn.Linear, inputs: tuple[Tensor], logits: Tensor) -> Tensor:
    return refined(logits, head.weight, head.bias, inputs[0])


def _usable(name: str) -> torch.device:
    try:
        return torch.ones(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(
            f"torch cannot use the device {name!r} here. Choose cpu, cuda, cuda:N or mps."
        ) from error


def _auto_class(source: Source) -> Any:
    """Some chat models that also read images, such as Mistral 3, are not listed as causal ones."""
    config = transformers.AutoConfig.from_pretrained(source.folder, trust_remote_code=False)
    causal = type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
    if not causal and type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
        return transformers.AutoModelForImageTextToText
    return transformers.AutoModelForCausalLM


def _load(source: Source, dtype: str) -> Any:
    # For int8 the weights are mapped as they were saved, and converted a piece at a time.
    wanted = "auto" if dtype == "int8" else getattr(torch, dtype)
    try:
        with quietly():
            model, report = _auto_class(source).from_pretrained(
                source.folder, dtype=wanted, trust_remote_code=False, output_loading_info=True
            )
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{source.name} cannot be loaded as a chat model: {cause}") from error
    if missing := sorted(report["missing_keys"]):
        raise InputError(f"{source.name} is not a whole chat model: it lacks {missing[0]}.")
    return model.eval().requires_grad_(False)
