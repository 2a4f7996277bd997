"""The runs behind the fixtures. Later versions repeat them, so a released job never changes."""

import asyncio

import judgekit
from judgekit.judges.served.judge import ServedJudge

SERVERS = {
    "plain": {"model": "openai:m"},
    "tuned": {"model": "openai:m", "adapter": "lora", "extra_body": {"top_k": 1}},
    "azure": {"model": "openai:m", "api_version": "2024-10-21"},
}


def run_jobs(judge):
    """In a folder of fixtures. Between them, the jobs make each kind of request."""
    options = {"judge": judge, "store": "store.sqlite"}
    return {
        "turns.jsonl": judgekit.score("care.jinja", "chats.jsonl", turns="each", **options),
        "written.jsonl": judgekit.score("care.jinja", "chats.jsonl", method="json", **options),
        "sampled.jsonl": judgekit.score(
            "worth.jinja", "chats.jsonl", method="sampled", draws=2, **options
        ),
        "digits.jsonl": judgekit.score("worth.jinja", "chats.jsonl", **options),
        "compared.jsonl": judgekit.compare("better.jinja", "candidates.jsonl", **options),
    }


def calibrated(judge, calibration):
    rows = [{"response": f"{word} reply, worth 30."} for word in ("Good", "Bad")]
    return judgekit.score("worth.jinja", rows, judge=judge, calibration=calibration, store=False)


def by_rules(judge):
    rows = [{"prompt": "My bag is lost.", "response": reply} for reply in ("It is $4.", "Sorry.")]
    return judgekit.score("rules.yaml", rows, judge=judge, store=False)


def fingerprint(settings):
    """A served judge's half of the cache key. No server is contacted."""
    config = judgekit.JudgeConfig(base_url="https://judge.invalid/v1", **settings)
    return asyncio.run(ServedJudge(config, offline=True).identify()).fingerprint
