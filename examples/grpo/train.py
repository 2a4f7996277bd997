"""A few steps of GRPO on the CPU against judgekit.reward, measured on held-out prompts."""

import argparse
import json
import re
from pathlib import Path

import numpy as np
import torch
from datasets import Dataset
from scipy import stats
from trl import GRPOConfig, GRPOTrainer

import judgekit

HERE = Path(__file__).parent
POLICY = "HuggingFaceTB/SmolLM2-135M-Instruct"
TOKENS, DRAWS = 20, 3
# A stock apology meets only the first.
CRITERIA = [
    {"id": "sympathy", "text": "Shows sympathy for the customer."},
    {"id": "specific", "text": "Mentions the particular thing that went wrong.", "weight": 2},
]


def prompts(split):
    rows = map(json.loads, (HERE / "complaints.jsonl").read_text().splitlines())
    system = {"role": "system", "content": "You are an assistant."}
    return [[system, {"role": "user", "content": r["prompt"]}] for r in rows if r["split"] == split]


def evaluate(trainer, reward, chats):
    """Each prompt's mean reward over a few sampled replies, and each complaint and reply."""
    chats = [chat for chat in chats for _ in range(DRAWS)]
    tokenizer, model = trainer.processing_class, trainer.model.eval()
    texts = tokenizer.apply_chat_template(chats, add_generation_prompt=True, tokenize=False)
    batch = tokenizer(texts, padding=True, padding_side="left", return_tensors="pt")
    torch.manual_seed(0)
    written = model.generate(**batch, max_new_tokens=TOKENS, do_sample=True, top_k=0)
    replies = tokenizer.batch_decode(
        written[:, batch.input_ids.shape[1] :], skip_special_tokens=True
    )
    rewards = np.array(reward(prompts=chats, completions=replies), dtype=float)
    pairs = [(chat[-1]["content"], reply) for chat, reply in zip(chats, replies, strict=True)]
    return np.nanmean(rewards.reshape(-1, DRAWS), axis=1), pairs, int(np.isnan(rewards).sum())


def with_interval(values):
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    return f"{values.mean():.2f} (95% interval {low:.2f} to {high:.2f})"


def long_words(text):
    return set(re.findall(r"[a-z]{5,}", text.lower()))


def show(title, rewards, pairs, unscored):
    """The counts need no judge, so they tell whether the reward was earned or gamed."""
    sorry = [bool(re.search("sorry|apolog", reply, re.IGNORECASE)) for _, reply in pairs]
    named = [bool(long_words(complaint) & long_words(reply)) for complaint, reply in pairs]
    both = np.logical_and(sorry, named).sum()
    distinct = len({reply for _, reply in pairs})
    print(f"{title}: reward {with_interval(rewards)}, {unscored} unscored.")
    print(f"  Of {len(pairs)} replies, {distinct} are distinct and {sum(sorry)} apologise.")
    print(f"  {sum(named)} use a word of the complaint, and {both} do both.")
    print(*(f"  {c} {r!r}" for c, r in pairs[: 6 * DRAWS : DRAWS]), sep="\n", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--judge", default="local")
    parser.add_argument("--steps", type=int, default=12)
    parser.add_argument("--out", type=Path, default=Path("grpo-run"), help="a folder to work in")
    options = parser.parse_args()

    store = options.out / "store.db"
    reward = judgekit.reward(
        "checklist", variables={"criteria": CRITERIA}, judge=options.judge, store=store
    )
    settings = GRPOConfig(
        output_dir=str(options.out),
        max_steps=options.steps,
        per_device_train_batch_size=12,
        num_generations=6,
        max_completion_length=TOKENS,
        learning_rate=5e-5,
        use_cpu=True,
        bf16=False,
        activation_checkpointing=False,
        model_init_kwargs={"dtype": "float32"},
        logging_steps=1,
        save_strategy="no",
        report_to="none",
    )
    data = Dataset.from_dict({"prompt": prompts("train")})
    trainer = GRPOTrainer(model=POLICY, reward_funcs=reward, args=settings, train_dataset=data)

    before = evaluate(trainer, reward, prompts("test"))
    show("Before", *before)
    trainer.train()
    after = evaluate(trainer, reward, prompts("test"))
    show("After", *after)
    print(f"Change: {with_interval(after[0] - before[0])}, over {len(after[0])} held-out prompts.")


if __name__ == "__main__":
    main()
