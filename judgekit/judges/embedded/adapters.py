"""LoRA adapters over one model, of which one or none is active."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from torch import Tensor

from judgekit.errors import InputError
from judgekit.judges.embedded.quiet import quietly
from judgekit.judges.embedded.source import Source


class Adapters:
    def __init__(self, model: Any) -> None:
        self._model = model
        self._peft: Any = None
        self._loaded: set[str] = set()
        self._active: Source | None = None
        self._weights: dict[str | None, dict[Tensor, Tensor]] = {None: {}}
        """The model's own weights that an adapter changes, by its name. None has the originals."""

    def load(self, adapter: Source) -> None:
        if adapter.fingerprint in self._loaded:
            return
        active = self._active
        try:
            with quietly():
                self._switch(None)
                self._attach(str(adapter.folder), adapter.fingerprint)
        except Exception as error:
            cause = " ".join(line.strip() for line in str(error).strip().splitlines()[:2])
            raise InputError(
                f"The adapter {adapter.name} cannot be applied. "
                f"It must be a LoRA adapter that was trained on this model. {cause}"
            ) from error
        finally:
            # New layers start switched on and in training mode, even if their weights were wrong.
            self._model.eval()
            self._switch(active)
        self._loaded.add(adapter.fingerprint)

    def use(self, adapter: Source | None) -> None:
        if adapter != self._active:
            self._switch(adapter)

    def _attach(self, folder: str, name: str) -> None:
        import peft

        config = peft.PeftConfig.from_pretrained(folder)
        if config.peft_type != "LORA":
            raise ValueError(f"Its kind is {config.peft_type.value}.")
        # PiSSA, OLoRA and their like take their first values out of the layers that they adapt.
        any_weight = config.init_lora_weights not in (True, False, "gaussian")
        with self._noting_changes(name, any_weight):
            if self._peft is None:
                self._peft = peft.PeftModel(self._model, config, name)
            report = self._peft.load_adapter(folder, name, torch_device="cpu")
        if strays := [*report.missing_keys, *report.unexpected_keys]:
            raise ValueError(f"The two differ at {strays[0]}.")

    @contextmanager
    def _noting_changes(self, name: str, any_weight: bool) -> Iterator[None]:
        """Any adapter's file may overwrite biases, the embedding and the output layer."""
        ends = self._model.get_input_embeddings(), self._model.get_output_embeddings()
        tables = {weight for layer in ends for weight in layer.parameters()}
        before = {
            weight: weight.data.to("cpu", copy=True)
            for weight in self._model.parameters()
            if any_weight or weight.ndim == 1 or weight in tables
        }
        try:
            yield
        finally:
            changed = [w for w, was in before.items() if not w.data.cpu().equal(was)]
            self._weights[name] = {weight: weight.data for weight in changed}
            self._weights[None] |= {weight: before[weight].to(weight.device) for weight in changed}

    def _switch(self, adapter: Source | None) -> None:
        name = adapter.fingerprint if adapter else None
        for weight, values in (self._weights[None] | self._weights[name]).items():
            weight.data = values
        if adapter is not None:
            self._peft.base_model.enable_adapter_layers()
            self._peft.set_adapter(name, inference_mode=True)
        elif self._peft is not None:
            with quietly():  # It warns of the biases that were just put back.
                self._peft.base_model.disable_adapter_layers()
        self._active = adapter
