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


def complaints(split):
    """Each row brings its own criteria. A stock apology meets only the first."""
    rows = map(json.loads, (HERE / "complaints.jsonl").read_text().splitlines())
    system = {"role": "system", "content": "You are an assistant."}
    return [
        {
            "prompt": [system, {"role": "user", "content": row["prompt"]}],
            "about": row["about"],
            "criteria": [
                {"id": "sorry", "text": "Says sorry.", "weight": 1},
                {"id": "specific", "text": f"Mentions the {row['about']}.", "weight": 1},
            ],
        }
        for row in rows
        if row["split"] == split
    ]


def sample(trainer, chats):
    tokenizer, model = trainer.processing_class, trainer.model.eval()
    texts = tokenizer.apply_chat_template(chats, add_generation_prompt=True, tokenize=False)
    batch = tokenizer(texts, padding=True, padding_side="left", return_tensors="pt")
    torch.manual_seed(0)
    written = model.generate(**batch, max_new_tokens=TOKENS, do_sample=True, top_k=0)
    return tokenizer.batch_decode(written[:, batch.input_ids.shape[1] :], skip_special_tokens=True)


def with_interval(values):
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    return f"{values.mean():.2f} (95% interval {low:.2f} to {high:.2f})"


def evaluate(title, trainer, reward):
    """Each held-out prompt's mean reward. The counts need no judge, so they show if it is gamed."""
    rows = [row for row in complaints("test") for _ in range(DRAWS)]
    chats, criteria = ([row[name] for row in rows] for name in ("prompt", "criteria"))
    replies = sample(trainer, chats)
    rewards = np.array(reward(prompts=chats, completions=replies, criteria=criteria), dtype=float)
    means = np.nanmean(rewards.reshape(-1, DRAWS), axis=1)
    sorry = [bool(re.search("sorry|apolog", reply, re.IGNORECASE)) for reply in replies]
    named = [row["about"] in reply.lower() for row, reply in zip(rows, replies, strict=True)]
    print(f"{title}: reward {with_interval(means)}, {np.isnan(rewards).sum()} unscored.")
    print(f"  Of {len(rows)} replies, {len(set(replies))} are distinct and {sum(sorry)} say sorry.")
    print(f"  {sum(named)} name the thing, and {np.logical_and(sorry, named).sum()} do both.")
    for chat, reply in zip(chats[::DRAWS], replies[::DRAWS], strict=True):
        print(f"  {chat[-1]['content']} {reply!r}", flush=True)
    return means


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--judge", default="local")
    parser.add_argument("--steps", type=int, default=16)
    parser.add_argument("--out", type=Path, default=Path("grpo-run"), help="a folder to work in")
    options = parser.parse_args()

    reward = judgekit.reward("checklist", judge=options.judge, store=options.out / "store.db")
    settings = GRPOConfig(
        output_dir=str(options.out),
        max_steps=options.steps,
        per_device_train_batch_size=12,
        num_generations=6,
        max_completion_length=TOKENS,
        learning_rate=5e-5,
        lr_scheduler_type="constant",
        use_cpu=True,
        bf16=False,
        activation_checkpointing=False,
        model_init_kwargs={"dtype": "float32"},
        logging_steps=1,
        save_strategy="no",
        report_to="none",
    )
    data = Dataset.from_list(complaints("train"))
    trainer = GRPOTrainer(model=POLICY, reward_funcs=reward, args=settings, train_dataset=data)

    before = evaluate("Before", trainer, reward)
    trainer.train()
    after = evaluate("After", trainer, reward)
    print(f"Change: {with_interval(after - before)}, over {len(after)} held-out prompts.")


if __name__ == "__main__":
    main()
