"""Does another runtime read a prompt faster than the embedded judge, and as exactly?

    pip install openvino nncf onnxruntime onnx onnxscript llama-cpp-python gguf ml-dtypes
    python benchmarks/runtimes.py [RUNTIME...] [--layers N] [--tokens N]

Each gets the first blocks of the default model with 8-bit weights, and turns one prompt into the
last block's hidden states. They take turns, and a speed is the median. The error is the distance
of a token's state from float32's, as a share of its length. Converting is never timed.
"""

import os

os.environ.update(CI="true", NNCF_CI="1", ORT_DISABLE_TELEMETRY="1")  # No runtime reports its use.

import argparse
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from common import read
from tables import print_table
from timing import HERE

from judgekit.files import bundled
from judgekit.judges.config import DEFAULT_MODEL, JudgeConfig
from judgekit.judges.embedded.hardware import prepare_torch
from judgekit.judges.embedded.plan import make_plan
from judgekit.judges.embedded.source import MODEL, locate

prepare_torch()

import numpy as np  # noqa: E402
import torch  # noqa: E402
import transformers  # noqa: E402

WARM_UP = 25
"""Short prompts that the judge reads first, so that its weights are packed as in a long run."""


class States(torch.nn.Module):
    """The model as the exporters take it: one tensor in, and one out."""

    def __init__(self, folder):
        super().__init__()
        self.model = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32)

    def forward(self, tokens):
        return self.model(tokens, use_cache=False).last_hidden_state[0]


def judgekit(folder, exact, tokens):
    from judgekit.judges.embedded.network import Network
    from judgekit.judges.embedded.readers import Query, Variant, choose_reader

    os.environ["JUDGEKIT_CACHE_GB"] = "0"
    plan = make_plan(JudgeConfig(model=f"local:{folder}", dtype="int8"))
    network = Network(plan.model, plan.placement, lambda: None)
    reader, last = choose_reader(network, 0), network.layers

    def run(given=tuple(tokens[0].tolist())):  # noqa: B008
        (reading,) = reader.read([Query(Variant(depth=last), given, len(given), (last,))])
        reader.trim(())
        return exact.model.norm(torch.stack(reading.hidden[last])).numpy()

    for _ in range(WARM_UP):
        run((1, 2))
    return run


def openvino(folder, exact, tokens):
    import nncf
    import openvino as ov

    model = ov.convert_model(torch.export.export(exact, (tokens,)))
    model = nncf.compress_weights(model, mode=nncf.CompressWeightsMode.INT8_ASYM)
    # The first stops it from choosing bfloat16, so that the second can round activations to int8.
    settings = {"INFERENCE_PRECISION_HINT": "f32", "DYNAMIC_QUANTIZATION_GROUP_SIZE": "128"}
    compiled = ov.compile_model(model, "CPU", settings | {"INFERENCE_NUM_THREADS": os.cpu_count()})
    return lambda: compiled([tokens.numpy()])[0]


def _onnx(folder, exact, tokens):
    if not (path := folder / "exact.onnx").exists():
        torch.onnx.export(exact, (tokens,), path, external_data=True, verbose=False)
    return path


def _session(path, tokens):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = os.cpu_count()
    session = onnxruntime.InferenceSession(path, options)
    return lambda: session.run(None, {"tokens": tokens.numpy()})[0]


def onnx_blocks(folder, exact, tokens):
    """As its own model builder does it: a scale for each block of weights and of activations."""
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    path = str(_onnx(folder, exact, tokens))
    quantizer = MatMulNBitsQuantizer(path, 8, block_size=128, is_symmetric=True, accuracy_level=4)
    quantizer.process()
    quantizer.model.save_model_to_file(str(folder / "blocks.onnx"), True)
    return _session(folder / "blocks.onnx", tokens)


def onnx_dynamic(folder, exact, tokens):
    """One scale for all of a product's activations."""
    from onnxruntime.quantization import quantize_dynamic

    given, made = _onnx(folder, exact, tokens), folder / "dynamic.onnx"
    quantize_dynamic(given, made, ["MatMul"], per_channel=True, use_external_data_format=True)
    return _session(made, tokens)


def llama_cpp(folder, exact, tokens):
    """Timed on a plain pass: the one that gives states also works out every token's logits."""
    import llama_cpp as llama

    script, weights = HERE.parent / "scripts" / "smollm_to_gguf.py", folder / "weights.gguf"
    subprocess.run([sys.executable, script, folder, weights], check=True)
    size, threads = tokens.shape[1], os.cpu_count()
    load = partial(
        llama.Llama, str(weights), n_ctx=size, n_batch=size, n_threads_batch=threads,
        flash_attn=True, verbose=False,
    )  # fmt: skip
    embedder = load(embedding=True, pooling_type=llama.LLAMA_POOLING_TYPE_NONE)
    embedder.tokenize = lambda *_, **__: tokens[0].tolist()
    states, model = np.array(embedder.embed("the same tokens")), load()

    def run():
        model.reset()
        model.eval(tokens[0].tolist())
        return states

    return run


RUNTIMES = {run.__name__: run for run in (openvino, onnx_blocks, onnx_dynamic, llama_cpp)}


def first_blocks(folder, layers, length):
    """Saves the shortened model, and gives a prompt for it."""
    whole = locate(DEFAULT_MODEL, MODEL).folder
    model = transformers.AutoModelForCausalLM.from_pretrained(whole)
    model.model.layers, config = model.model.layers[:layers], model.config
    config.num_hidden_layers, config.layer_types = layers, config.layer_types[:layers]
    model.save_pretrained(folder)
    for name in ("tokenizer.json", "tokenizer_config.json", "chat_template.jinja"):
        shutil.copy(whole / name, folder)
    chats = read(bundled("golden") / "persona-conversations.jsonl")
    text = "\n".join(message["content"] for chat in chats for message in chat["messages"])
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    return torch.tensor([tokenizer.encode(text)[:length]])


def main(options):
    with TemporaryDirectory() as name, torch.no_grad():
        tokens = first_blocks(folder := Path(name), options.layers, options.tokens)
        exact = States(folder).eval()
        expected = exact(tokens).numpy()
        makers = [judgekit, *(RUNTIMES[name] for name in options.runtimes)]
        runs = {make.__name__: make(folder, exact, tokens) for make in makers}
        errors = {
            name: np.linalg.norm(run() - expected, axis=1) / np.linalg.norm(expected, axis=1)
            for name, run in runs.items()
        }
        times = {name: [] for name in runs}
        for _ in range(options.repeats):
            for name, run in runs.items():
                time.sleep(1)  # The last runtime's threads may still be spinning.
                began = time.perf_counter()
                run()
                times[name].append(time.perf_counter() - began)
    speeds = {name: options.tokens / median(seconds) for name, seconds in times.items()}
    table = [
        [name, f"{speed:,.0f}", f"{speed / speeds['judgekit']:.2f}", f"{errors[name].mean():.1%}"]
        for name, speed in speeds.items()
    ]
    print(f"\n{options.layers} blocks of {DEFAULT_MODEL}, and {options.tokens} tokens.")
    print_table(["Runtime", "Tokens a second", "Against judgekit", "Mean error"], table)


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    arguments.add_argument("runtimes", nargs="*", default=list(RUNTIMES), help=" ".join(RUNTIMES))
    arguments.add_argument("--layers", type=int, default=4)
    arguments.add_argument("--tokens", type=int, default=750)
    arguments.add_argument("--repeats", type=int, default=7)
    main(arguments.parse_args())
