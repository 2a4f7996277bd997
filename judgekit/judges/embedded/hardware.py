"""Which device and number type suit this machine, found without torch unless there is a card."""

import functools
import importlib.util
import logging
import os
import platform
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from judgekit.errors import InputError

log = logging.getLogger("judgekit")

_INT8_FROM_WIDTH = 1024
"""Narrower models gain little from int8, and lose more by it."""
_MOST_MEMORY = 0.6
"""The share of the machine's memory that float32 weights may take."""
_OVERFLOWS_FLOAT16 = ("gemma3", "gemma3_text")
"""Model types whose activations pass 65,504, the largest float16, on ordinary text."""
_TORCH_SETTINGS = {
    # Threads that spin while they wait are many times slower when a core is busy with other work.
    "OMP_WAIT_POLICY": "PASSIVE",
    # Huge pages, because a forward pass otherwise spends much of its time in page faults.
    "THP_MEM_ALLOC_ENABLE": "1",
    # oneDNN and torch's layer over it each keep a kernel for every length of pass. At their default
    # of 1,024 kernels, a long-lived judge creeps up by over half a gigabyte.
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "64",
    "LRU_CACHE_CAPACITY": "64",
}
"""Read once, when torch starts. A value that the user has set is kept."""


def prepare_torch() -> None:
    if sys.platform == "linux" and "torch" not in sys.modules:
        for name, value in _TORCH_SETTINGS.items():
            os.environ.setdefault(name, value)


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
    return "cuda" if _cuda_capability("cuda") else "cpu"


def _best_dtype(device: str, width: int) -> str:
    if device.startswith("cuda"):
        return "float16" if 0 < _cuda_capability(device) < 8 else "bfloat16"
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


def _may_have_cuda() -> bool:
    """Importing torch takes seconds, which a rerun from the store should not pay for nothing."""
    torch = importlib.util.find_spec("torch")
    if torch is None or torch.origin is None or os.getenv("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return False
    built_for_it = any(Path(torch.origin).parent.glob("lib/*torch_cuda*"))
    return built_for_it and shutil.which("nvidia-smi") is not None


@functools.cache
def _cuda_capability(device: str) -> float:
    """The compute capability of an NVIDIA card, or 0 if torch cannot use it."""
    if not _may_have_cuda():
        return 0
    prepare_torch()
    import torch

    try:
        major, minor = torch.cuda.get_device_capability(device)
    except (RuntimeError, AssertionError) as error:
        log.warning("torch cannot use the NVIDIA card: %s", str(error).strip().partition("\n")[0])
        return 0
    built = torch.cuda.get_arch_list()
    if not any(_runs_on(code, 10 * major + minor) for code in built):
        log.warning(
            "torch cannot use the NVIDIA card, whose compute capability is %d.%d. It was built "
            "for %s.",
            major,
            minor,
            ", ".join(built),
        )
        return 0
    return major + minor / 10


def _runs_on(code: str, card: int) -> bool:
    """`sm_86` serves one generation. The driver compiles `compute_86` for any later one."""
    kind, _, version = code.partition("_")
    oldest = int(version.rstrip("af"))
    return oldest <= card and (kind == "compute" or oldest // 10 == card // 10)
