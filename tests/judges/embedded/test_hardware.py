import json
import sys
from unittest.mock import Mock

import pytest

from judgekit.errors import InputError
from judgekit.judges.config import JudgeConfig
from judgekit.judges.embedded import hardware, plan


@pytest.fixture
def machine(monkeypatch):
    def set_up(flags="", cuda=0, system="Linux", chip="x86_64"):
        monkeypatch.setattr(hardware, "cpu_flags", lambda: set(flags.split()))
        monkeypatch.setattr(hardware, "_cuda_capability", lambda device: cuda)
        monkeypatch.setattr(hardware.platform, "system", lambda: system)
        monkeypatch.setattr(hardware.platform, "machine", lambda: chip)

    return set_up


@pytest.mark.parametrize(
    ("found", "width", "expected"),
    [
        ({"cuda": 9.0}, 2048, "cuda in bfloat16"),
        ({"cuda": 7.5}, 2048, "cuda in float16"),
        ({"system": "Darwin", "chip": "arm64"}, 2048, "mps in float16"),
        ({"flags": "avx2 avx512_bf16 amx_bf16"}, 2048, "cpu in bfloat16"),
        ({"flags": "avx2 avx512_bf16"}, 2048, "cpu in int8"),
        ({"flags": "avx2 avx512_bf16"}, 576, "cpu in bfloat16"),
        ({"flags": "asimd bf16", "chip": "aarch64"}, 2048, "cpu in bfloat16"),
        ({"flags": "avx2"}, 2048, "cpu in int8"),
        ({"flags": "avx2"}, 576, "cpu in float32"),
        ({"flags": "asimd", "chip": "aarch64"}, 2048, "cpu in float32"),
    ],
)
def test_auto_suits_the_hardware_and_the_model(machine, found, width, expected):
    machine(**found)
    assert str(hardware.place("auto", "auto", width)) == expected


@pytest.mark.parametrize(
    ("card", "built", "expected"),
    [
        ((8, 9), "sm_75 sm_86 sm_90a", "cuda in bfloat16"),
        ((7, 5), "sm_75 sm_86", "cuda in float16"),
        ((12, 1), "sm_90 compute_90", "cuda in bfloat16"),
        ((12, 1), "sm_75 sm_90", "cpu in int8"),
        ((7, 0), "sm_75 compute_120", "cpu in int8"),
        (RuntimeError("The NVIDIA driver on your system is too old"), "sm_75", "cpu in int8"),
    ],
)
def test_a_card_is_chosen_only_if_torch_can_use_it(
    machine, monkeypatch, caplog, card, built, expected
):
    asks_torch = hardware._cuda_capability.__wrapped__
    machine("avx2")
    cuda = Mock(get_device_capability=Mock(side_effect=[card] * 2), get_arch_list=built.split)
    monkeypatch.setitem(sys.modules, "torch", Mock(cuda=cuda))
    monkeypatch.setattr(hardware, "_may_have_cuda", lambda: True)
    monkeypatch.setattr(hardware, "_cuda_capability", asks_torch)
    assert str(hardware.place("auto", "auto", 2048)) == expected
    assert ("cannot use the NVIDIA card" in caplog.text) == expected.startswith("cpu")


@pytest.mark.parametrize(("flags", "device"), [("asimd", "cpu"), ("avx2", "cuda")])
def test_int8_is_refused_where_it_has_no_kernel(machine, flags, device):
    machine(flags)
    with pytest.raises(InputError, match="int8 needs"):
        hardware.place(device, "int8", 2048)


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        ({"cuda": 7.5}, "cuda in float32"),
        ({"system": "Darwin", "chip": "arm64"}, "mps in bfloat16"),
    ],
)
@pytest.mark.parametrize(
    "saved", [{"model_type": "gemma3_text"}, {"text_config": {"model_type": "gemma3_text"}}]
)
@pytest.mark.model
def test_gemma_3_is_never_run_in_float16(machine, found, expected, saved, tmp_path):
    machine(**found)
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "gemma3"} | saved))
    config = JudgeConfig(model=f"local:{tmp_path}")
    assert str(plan.make_plan(config).placement) == expected
    with pytest.raises(InputError, match="overflows in float16"):
        plan.make_plan(config.replace(dtype="float16"))


@pytest.mark.parametrize(("gigabytes", "dtype"), [(16, "bfloat16"), (32, "float32")])
@pytest.mark.model
def test_the_default_model_fits_a_laptop_that_has_no_int8(
    machine, monkeypatch, tmp_path, gigabytes, dtype
):
    machine(system="Windows", chip="AMD64")
    monkeypatch.setattr(hardware, "_memory", lambda: gigabytes << 30)
    shape = {"hidden_size": 2048, "intermediate_size": 11008, "num_hidden_layers": 36}
    (tmp_path / "config.json").write_text(json.dumps(shape | {"vocab_size": 128256}))
    assert plan.make_plan(JudgeConfig(model=f"local:{tmp_path}")).placement.dtype == dtype
