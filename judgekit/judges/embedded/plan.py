"""What will be loaded and how: all that can be known of the judge without loading it."""

import importlib.util
from dataclasses import dataclass
from typing import Any

from judgekit.errors import InputError
from judgekit.judges.config import DEFAULT_MODEL, JudgeConfig
from judgekit.judges.embedded.hardware import Placement, place
from judgekit.judges.embedded.source import ADAPTER, MODEL, Source, locate
from judgekit.judges.protocol import Identity
from judgekit.values import digest

_PACKAGES = ("torch", "transformers", "huggingface_hub", "llguidance", "peft", "psutil")


@dataclass(frozen=True)
class Plan:
    model: Source
    adapter: Source | None
    placement: Placement
    context_tokens: int | None
    layers: int | None
    cache_bytes: int

    def identity(self, name: str) -> Identity:
        adapter, dtype = self.adapter, self.placement.dtype
        settings = {
            "revision": self.model.revision,
            "adapter": adapter and adapter.name,
            "device": self.placement.device,
            "dtype": dtype,
        }
        return Identity(
            name=name,
            model=self.model.name,
            fingerprint=digest(self.model.fingerprint, adapter and adapter.fingerprint, dtype),
            settings={key: value for key, value in settings.items() if value is not None},
            context_tokens=self.context_tokens,
            layers=self.layers,
            writes_slowly=True,
        )


def make_plan(config: JudgeConfig) -> Plan:
    if missing := [name for name in _PACKAGES if importlib.util.find_spec(name) is None]:
        raise InputError(
            f"The embedded judge needs {missing[0]}, which comes with the `local` extra: run "
            'pip install ".[local]" in your clone of judgekit. Or name a server as the judge, '
            "such as openai:gpt-6-luna or ollama:MODEL."
        )
    model = locate(config.model.partition(":")[2] or DEFAULT_MODEL, MODEL)
    settings = model.settings(MODEL)
    shape = settings.get("text_config") or settings
    return Plan(
        model=model,
        adapter=None if config.adapter is None else locate(config.adapter, ADAPTER),
        placement=place(
            config.device,
            config.dtype,
            shape.get("hidden_size", 0),
            shape.get("model_type", ""),
            _weights(shape),
        ),
        context_tokens=min(
            filter(None, (config.context_tokens, shape.get("max_position_embeddings"))),
            default=None,
        ),
        layers=shape.get("num_hidden_layers"),
        cache_bytes=config.cache_megabytes << 20,
    )


def _weights(shape: dict[str, Any]) -> int:
    """Roughly how many a transformer of this shape has, since they may not be downloaded yet."""
    width, inner, layers, words = (
        size if isinstance(size := shape.get(name), int) else 0
        for name in ("hidden_size", "intermediate_size", "num_hidden_layers", "vocab_size")
    )
    return width * (words + 3 * layers * (width + inner))
