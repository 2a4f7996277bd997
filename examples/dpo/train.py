"""From unlabelled candidates to a few steps of DPO on the CPU: compare, export, train."""

import argparse
import subprocess
import sys
from pathlib import Path

STUDENT = "HuggingFaceTB/SmolLM2-135M-Instruct"


def judgekit(*arguments):
    status = subprocess.run([sys.executable, "-m", "judgekit", *map(str, arguments)]).returncode
    if status:
        sys.exit(status)


def train(pairs, folder, steps):
    from datasets import load_dataset
    from trl import DPOConfig, DPOTrainer

    settings = DPOConfig(
        output_dir=str(folder),
        max_steps=steps,
        per_device_train_batch_size=2,
        learning_rate=1e-5,
        max_length=256,
        use_cpu=True,
        bf16=False,
        activation_checkpointing=False,
        logging_steps=1,
        save_strategy="no",
        report_to="none",
    )
    data = load_dataset("json", data_files=str(pairs), split="train", cache_dir=str(folder))
    trainer = DPOTrainer(model=STUDENT, args=settings, train_dataset=data, eval_dataset=data)
    trainer.train()
    # The loss starts at ln 2, where the model is still its own reference.
    loss = trainer.evaluate()["eval_loss"]
    print(f"Loss on the {len(data)} training pairs: 0.693 before, {loss:.3f} after {steps} steps.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--candidates", default=Path(__file__).with_name("candidates.jsonl"))
    parser.add_argument("--judge", default="local")
    parser.add_argument("--min-confidence", default="0.55")
    parser.add_argument("--steps", type=int, default=4)
    parser.add_argument("--out", type=Path, default=Path("dpo-run"), help="a folder to work in")
    options = parser.parse_args()
    results, pairs = options.out / "results.jsonl", options.out / "pairs.jsonl"

    judge = ["--judge", options.judge, "--store", options.out / "store.db"]
    judgekit("compare", "preference", options.candidates, *judge, "--out", results)

    keep = ["--min-confidence", options.min_confidence]
    judgekit("export", results, "--format", "trl", *keep, "--out", pairs)
    if not pairs.stat().st_size:
        sys.exit("The judge was sure of no pair. Use a stronger --judge, or `judgekit review`.")

    train(pairs, options.out / "trainer", options.steps)


if __name__ == "__main__":
    main()
