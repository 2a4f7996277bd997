"""Do 20 questions on a 500-token input take at most three times as long as one?

    python benchmarks/decisions.py [--model HUB_ID] [--repeats N]

It posts to /v1/systemone of a `judgekit serve` with a new store, after a request to warm it up.
Each request has an input of its own, so none is read from the cache. The questions are twelve of
Yes or No, four choices and four scores. Exits with 1 if their CPU times' ratio is over 3.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from statistics import median
from tempfile import TemporaryDirectory
from urllib.request import urlopen

import psutil
from tables import print_table
from timing import require, verdict
from transformers import AutoTokenizer

from judgekit.judges.config import DEFAULT_MODEL

TOKENS, MOST = 500, 3
STORY = (
    "My order of {n} garden chairs was due on Monday and came on Friday, with two legs bent. "
    "I rang the depot {n} times, and was told that a driver would collect them, but nobody came. "
    "The invoice also charges me for express post, which I did not choose. Please put this right. "
)
TOPICS = ["a delay", "damage", "a password", "an invoice", "a lawyer", "a phone call"]
QUESTIONS = [
    *({"type": "noul", "instructions": f"Does the writer mention {topic}?"} for topic in TOPICS),
    *({"type": "noul", "instructions": f"Is {topic} the main complaint?"} for topic in TOPICS),
    *(
        {"type": "choice", "instructions": text, "criteria": dict.fromkeys(options.split())}
        for text, options in {
            "Which team should answer?": "billing delivery sales",
            "What is the tone?": "calm annoyed furious",
            "What was ordered?": "furniture clothes food",
            "Who is writing?": "customer driver supplier",
        }.items()
    ),
    *(
        {
            "type": "score",
            "instructions": f"How {how} is it?",
            "criteria": ["not", "fairly", "very"],
        }
        for how in ("urgent", "polite", "clear", "serious")
    ),
]


def ask(server, url, state, count):
    """The server's CPU seconds and the seconds on the clock, and the answers."""
    questions = {str(n): question for n, question in enumerate(QUESTIONS[:count])}
    body = json.dumps({"model": "any", "state": state, "questions": questions}).encode()
    spent, began = sum(server.cpu_times()[:2]), time.perf_counter()
    with urlopen(f"{url}/v1/systemone", body) as response:
        answers = json.load(response)["answers"]
    kinds = [[each["type"] for each in listed.values()] for listed in (answers, questions)]
    require("Answers", *kinds)
    return (sum(server.cpu_times()[:2]) - spent, time.perf_counter() - began), answers


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    tokenizer = AutoTokenizer.from_pretrained(options.model)

    def state(number):
        text = f"{number}. " + "".join(STORY.format(n=number + n) for n in range(12))
        return tokenizer.decode(tokenizer.encode(text, add_special_tokens=False)[:TOKENS])

    command = [sys.executable, "-m", "judgekit", "serve", "--port=0"]
    command.append(f"--judge=local:{options.model}")
    environment = {k: v for k, v in os.environ.items() if k != "JUDGEKIT_SERVE_TOKEN"}
    times = {1: [], len(QUESTIONS): []}
    with (
        TemporaryDirectory() as folder,
        psutil.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE) as server,
    ):
        try:
            ready = server.stdout.readline().decode()
            require("Started", ready.startswith("Serving at"), True)
            url = ready.split()[-1]
            ask(server, url, "Hello.", 1)
            for number, count in enumerate([*times] * options.repeats, 2):
                seconds, answers = ask(server, url, state(number), count)
                times[count].append(seconds)
        finally:
            server.terminate()
    said = (
        [q["instructions"], a[a["type"]]] for q, a in zip(QUESTIONS, answers.values(), strict=True)
    )
    print_table(["Question", "Last answer"], said)
    one, many = ([median(each) for each in zip(*runs, strict=True)] for runs in times.values())
    rows = [
        [name, f"{a:.1f}", f"{b:.1f}", f"{b / a:.2f}"]
        for name, a, b in zip(("CPU seconds", "Seconds"), one, many, strict=True)
    ]
    print_table(["", "1 question", "20 questions", "Ratio"], rows)
    met = many[0] <= MOST * one[0]
    print(f"\n{options.model}. Target of {MOST}: {verdict(met)}")
    sys.exit(not met)


if __name__ == "__main__":
    main()
