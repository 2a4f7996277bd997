"""How fast is the embedded judge: against the processor, release 0cfb9ec, and the plain ways?

    python benchmarks/embedded.py [reading] [release] [plain] [--model HUB_ID] [--dtype TYPE]

reading  Long prompts that share nothing go through every layer. The operations of the layers'
         int8 products, a second, are set against the bare kernel on matrices of the same shapes.
release  Every turn of the first golden transcripts gets a persona-qa card, from this checkout and
         from the release. Each has its newest rubric, and its own default model or --model.
plain    The same turns get a trait-presence card, whose prompts any loop can answer. judgekit's
         time includes reading the rubric's prefix; the prefix-cached loop gets its prefix free.
         The slow contenders do only the first few cards. With --ollama, the model that
         `scripts/serve_judge.sh ollama` serves writes the card, after one card to fill its cache.

Loading is never timed.
"""

import argparse
import asyncio
import copy
import json
import random
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from common import read
from releases import python, trees
from tables import print_table
from timing import require, verdict

import judgekit
from judgekit.files import bundled
from judgekit.judges.config import DEFAULT_MODEL
from judgekit.judges.embedded.judge import EmbeddedJudge
from judgekit.judges.protocol import Identity, Reply, Request, Token

READING_TARGET, CARDS_TARGET = 0.75, 1
TRAITS = ["warmth", "formality", "caution", "humour", "brevity"]

# It uses only what both sides offer. The first call loads the model, which the second finds loaded.
CARDS = """
import json, sys, time
import judgekit
rows, judge = json.load(open(sys.argv[1]))
options = {"store": "store.db", "progress": False, "judge": judgekit.JudgeConfig(**judge)}
judgekit.score("coherence", {"response": "Load the model."}, **options)
began = time.perf_counter()
results = judgekit.score("persona-qa", rows, evidence=False, turns="last", **options)
scored = sum(result.status == "scored" for result in results)
print(json.dumps([time.perf_counter() - began, scored, results[0].judge.model]))
"""


class Loop:
    """One transformers forward pass for each prompt."""

    def __init__(self, name, dtype):
        import torch
        import transformers

        from judgekit.judges.embedded.int8 import quantize

        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        kind = "auto" if dtype == "int8" else getattr(torch, dtype)
        self.model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=kind)
        self.model.requires_grad_(False)
        if dtype == "int8":
            quantize(self.model, self.model.model.layers)
        self.prefixes = None

    async def identify(self):
        return Identity(name="loop", model="loop", fingerprint="loop", writes_slowly=True)

    async def ask(self, requests):
        return [self.answer(request) for request in requests]

    async def close(self):
        pass

    def encode(self, messages, **options):
        turns = [{"role": message.role, "content": message.text} for message in messages]
        return self.tokenizer.apply_chat_template(turns, return_tensors="pt", **options).input_ids

    def answer(self, request):
        tokens, cache = self.encode(request.messages, add_generation_prompt=True), None
        if self.prefixes is not None:
            cache = self.prefix(request.messages[:-1])
            tokens = tokens[:, cache.get_seq_length() :]
        output = self.model(tokens, cache=cache, use_cache=cache is not None, logits_to_keep=1)
        best = output.logits[0, -1].float().log_softmax(-1).topk(request.top_logprobs)
        words = [self.tokenizer.decode([token]) for token in best.indices]
        top = tuple(zip(words, best.values.tolist(), strict=True))
        return Reply(text=words[0], tokens=(Token(text=words[0], top=top),))

    def prefix(self, messages):
        if messages not in self.prefixes:
            output = self.model(self.encode(messages), use_cache=True, logits_to_keep=1)
            self.prefixes[messages] = output.cache
        return copy.deepcopy(self.prefixes[messages])


def turns(count):
    """A row for each assistant turn, with the conversation up to it."""
    chats = read(bundled("golden") / "persona-conversations.jsonl")[:count]
    return [
        {"messages": chat["messages"][: place + 1]}
        for chat in chats
        for place, message in enumerate(chat["messages"])
        if message["role"] == "assistant"
    ]


def timed(rows, **options):
    """Seconds for each card, and the results."""
    began = time.perf_counter()
    options |= {"store": False, "evidence": False, "turns": "last", "progress": False}
    results = judgekit.score("trait-presence", rows, variables={"traits": TRAITS}, **options)
    return (time.perf_counter() - began) / len(rows), results


def kernel_speed(shapes, rows):
    """Operations a second of oneDNN's int8 product alone, at its best of five for each shape."""
    import torch

    seconds = 0
    for outputs, inputs in shapes:
        weights = torch.randint(-63, 64, (outputs, inputs), dtype=torch.int8)
        packed = torch.ops.onednn.qlinear_prepack(weights, [rows, inputs])
        given = torch.randint(256, (rows, inputs), dtype=torch.uint8), 1.0, 128, packed
        scales = torch.ones(outputs), torch.zeros(outputs, dtype=torch.long)
        times = []
        for _ in range(5):
            began = time.perf_counter()
            torch.ops.onednn.qlinear_pointwise(
                *given, *scales, None, 1.0, 0, torch.float32, "none", [], ""
            )
            times.append(time.perf_counter() - began)
        seconds += min(times)
    return 2 * rows * sum(outputs * inputs for outputs, inputs in shapes) / seconds


def reading(options):
    model = options.model or DEFAULT_MODEL
    judge = EmbeddedJudge(judgekit.JudgeConfig(model=f"local:{model}", dtype="int8"))
    words, draw = (
        " ".join(row["messages"][-1]["content"] for row in turns(3)).split(),
        random.Random(0),
    )

    def read(length):
        text = " ".join(draw.choices(words, k=length))
        asyncio.run(
            judge.ask([Request(messages=[{"role": "user", "content": text}], max_tokens=1)])
        )

    read(1)
    # Only now, since the judge sets torch's environment before it imports it.
    from judgekit.judges.embedded import int8, readers

    for _ in range(int8._CALLS_BEFORE_PACKING):  # A long run's speed is that of packed weights.
        read(8)
    engine = judge._worker.engine
    layers = [m for m in engine._network.model.modules() if isinstance(m, int8.Int8Linear)]
    shapes = [(layer.out_features, layer.in_features) for layer in layers]
    one_block, rounds = shapes[: len(shapes) // engine._network.layers], []
    for _ in range(options.repeats):
        before, began = engine.reader.computed, time.perf_counter()
        read(options.words)
        tokens = (engine.reader.computed - before) / (time.perf_counter() - began)
        ours = 2 * tokens * sum(outputs * inputs for outputs, inputs in shapes)
        limit = kernel_speed(one_block, readers.PASS_TOKENS)
        rounds.append((tokens, ours / 1e9, limit / 1e9, ours / limit))
    *speeds, share = map(median, zip(*rounds, strict=True))
    header = ["", "Tokens a second", "GOPS", "The bare kernel's GOPS", "Share"]
    print_table(header, [[model, *(f"{speed:,.0f}" for speed in speeds), f"{share:.0%}"]])
    print(f"\nTarget of {READING_TARGET:.0%}: {verdict(share >= READING_TARGET)}")


def release(options):
    rows, table, rates = turns(options.transcripts), [], []
    judge = {
        "model": f"local:{options.model}" if options.model else "local",
        "dtype": options.dtype,
    }
    with TemporaryDirectory() as folder:
        (given := Path(folder, "given.json")).write_text(json.dumps([rows, judge]))
        for name, tree in trees(folder).items():
            seconds, scored, model = json.loads(python(tree, folder, "-c", CARDS, given).output)
            require("Cards", scored, len(rows))
            rates.append(scored / seconds)
            table.append([name, model, scored, f"{rates[-1]:.2f}", f"{rates[-1] / rates[0]:.2f}"])
    print_table(["", "Judge", "Cards", "Cards a second", "Ratio"], table)
    print(f"\nTarget of {CARDS_TARGET}: {verdict(rates[1] / rates[0] >= CARDS_TARGET)}")


def plain(options):
    rows, model = turns(options.transcripts), options.model or DEFAULT_MODEL
    judge = EmbeddedJudge(judgekit.JudgeConfig(model=f"local:{model}", dtype=options.dtype))
    judgekit.score("coherence", {"response": "Load the model."}, judge=judge, store=False)
    ours, expected = timed(rows, judge=judge)
    dtype = expected[0].judge.settings["dtype"]
    table = [["judgekit", len(rows), f"{ours:.2f}", "", ""]]

    def add(name, seconds, results, note=None):
        if note is None:
            gaps = (abs(a.score - b.score) for a, b in zip(results, expected, strict=False))
            note = f"{max(gaps):.3f}"
        table.append([name, len(results), f"{seconds:.1f}", f"{seconds / ours:.1f}", note])

    loop = Loop(model, dtype)
    add("Plain transformers loop", *timed(rows[: options.slow_cards], judge=loop))
    loop.prefixes = {}
    timed(rows[:1], judge=loop)
    add("The loop with its prefix cached", *timed(rows[: 2 * options.slow_cards], judge=loop))

    if options.ollama:
        served = {"judge": "ollama:smol", "base_url": options.ollama, "timeout": 1800}
        timed(rows[:1], **served)
        seconds, cards = timed(rows[1 : options.slow_cards + 1], concurrency=1, **served)
        valid = sum(card.status == "scored" for card in cards)
        add("Ollama, writing the card", seconds, cards, f"other prompts; {valid} valid cards")

    print(f"\n{model} in {dtype}, {options.transcripts} transcripts.")
    header = ["", "Cards", "Seconds a card", "Times judgekit's", "Largest difference in score"]
    print_table(header, table)


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parts = {part.__name__: part for part in (release, reading, plain)}
    arguments.add_argument("parts", nargs="*", default=["release", "reading"], help=" ".join(parts))
    arguments.add_argument("--model")
    arguments.add_argument("--repeats", type=int, default=3)
    arguments.add_argument("--words", type=int, default=550, help="In each prompt that is read.")
    arguments.add_argument("--dtype", default="auto")
    arguments.add_argument("--transcripts", type=int, default=3)
    arguments.add_argument("--slow-cards", type=int, default=2)
    arguments.add_argument("--ollama", metavar="URL")
    chosen = arguments.parse_args()
    for name in chosen.parts:
        parts[name](chosen)
