"""Which device and number type suit this machine, found without importing torch."""

import functools
import importlib.util
import os
import platform
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from judgekit.errors import InputError

_INT8_FROM_WIDTH = 1024
"""Narrower models gain little from int8, and lose more by it."""
_MOST_MEMORY = 0.6
"""The share of the machine's memory that float32 weights may take."""
_OVERFLOWS_FLOAT16 = ("gemma3", "gemma3_text")
"""Model types whose activations pass 65,504, the largest float16, on ordinary text."""


@dataclass(frozen=True)
class Placement:
    device: str
    dtype: str

    def __str__(self) -> str:
        return f"{self.device} in {self.dtype}"


def place(device: str, dtype: str, width: int, model_type: str = "", weights: int = 0) -> Placement:
    """Settle each `auto`, for a model with hidden states of this width and this many weights."""
    if device == "auto":
        device = "cpu" if dtype == "int8" else _best_device()
    if dtype == "auto":
        dtype = _best_dtype(device, width)
        if dtype == "float16" and model_type in _OVERFLOWS_FLOAT16:
            dtype = "bfloat16" if device == "mps" else "float32"
        if (device, dtype) == ("cpu", "float32") and 4 * weights > _MOST_MEMORY * _memory():
            dtype = "bfloat16"  # Slow without the processor's help, but far faster than swapping.
    if dtype == "float16" and model_type in _OVERFLOWS_FLOAT16:
        raise InputError(
            f"A {model_type} model overflows in float16. Set dtype to auto, bfloat16 or float32."
        )
    if dtype == "int8" and not (device == "cpu" and "avx2" in cpu_flags()):
        raise InputError(
            "dtype int8 needs device cpu, on Linux, and an x86 processor with AVX2. "
            "Leave dtype at auto."
        )
    return Placement(device, dtype)


def _best_device() -> str:
    if (platform.system(), platform.machine()) == ("Darwin", "arm64"):
        return "mps"
    return "cuda" if _cuda_capability() else "cpu"


def _best_dtype(device: str, width: int) -> str:
    if device.startswith("cuda"):
        return "float16" if 0 < _cuda_capability() < 8 else "bfloat16"
    if device != "cpu":
        return "float16"
    flags = cpu_flags()
    # Without matrix units, native bfloat16 has half the speed of int8.
    if "avx2" in flags and width >= _INT8_FROM_WIDTH and "amx_bf16" not in flags:
        return "int8"
    return "bfloat16" if flags & {"avx512_bf16", "amx_bf16", "bf16"} else "float32"


def _memory() -> int:
    import psutil

    return int(psutil.virtual_memory().total)


def cpu_flags() -> set[str]:
    try:
        return set(Path("/proc/cpuinfo").read_text().split())
    except OSError:
        return set()


@functools.cache
def _cuda_capability() -> float:
    """The compute capability of the first NVIDIA card, or 0 if torch could use none."""
    torch = importlib.util.find_spec("torch")
    if torch is None or torch.origin is None or os.getenv("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return 0
    if any(Path(torch.origin).parent.glob("lib/*torch_cuda*")):
        command = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
        with suppress(OSError, subprocess.SubprocessError, ValueError, IndexError):
            found = subprocess.run(command, capture_output=True, check=True, timeout=10)
            return float(found.stdout.split()[0])
    return 0
