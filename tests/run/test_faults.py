"""Thousands of rows, a server that spoils three replies in ten, and a client that keeps dying."""

import json
import random
import re
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from tests.support.judges import judge_server
from tests.support.rubrics import write_rubric
from tests.support.server import Scripted, completion, error

ROWS, CONCURRENCY = 2000, 24
KILLS = [signal.SIGKILL, signal.SIGINT, signal.SIGKILL, signal.SIGKILL]
SOON = {"retry-after-ms": "1"}

PASSING_FAULTS = [
    error(500, "Oops", headers=SOON),
    error(503, "Busy", headers=SOON),
    error(429, "Slow down", headers=SOON),
    Scripted({"error": {"message": "Upstream failed", "code": 502}}, headers=SOON),
    Scripted("<html>Bad gateway</html>", 502, SOON),
    Scripted('{"choices": [{"mess', headers=SOON),
    Scripted(hang_up=True),
]
LASTING_FAULTS = {
    "low_mass": completion("Sorry", [{"Sorry": 0.99, "50": 0.0001}]),
    "refused": completion(None, refusal="I cannot help with that."),
}


class Spoiler:
    def __init__(self):
        self.random, self.lasting = random.Random(0), {}
        self.spoiled, self.answered = 0, Counter()

    def __call__(self, body):
        row = int(re.search(r"<response>row (\d+)", body["messages"][-1]["content"])[1])
        right = str(row % 101)
        if self.random.random() >= 0.3:
            self.answered[row] += body.get("seed") is None
            return completion(right, [{right: 1}])
        self.spoiled += 1
        kind = self.random.choice([*PASSING_FAULTS, *LASTING_FAULTS, "no logprobs"])
        if kind == "no logprobs":
            return completion(f"On a scale of 0 to 100 I give {right}")
        if isinstance(kind, str):
            self.lasting.setdefault(row, set()).add(kind)
            return LASTING_FAULTS[kind]
        return kind


def test_every_row_ends_with_exactly_one_result_and_no_wrong_score():
    rows = (json.dumps({"id": str(n), "response": f"row {n}"}) for n in range(ROWS))
    Path("in.jsonl").write_text("\n".join(rows))
    with judge_server(spoiler := Spoiler()) as server:
        command = [sys.executable, "-m", "judgekit", "score", str(write_rubric()), "in.jsonl"]
        command += ["--judge=openai:m", f"--base-url={server.url}", f"--concurrency={CONCURRENCY}"]
        command += ["--out=out.jsonl"]
        for kill in KILLS:
            enough = len(server.requests) + ROWS // 6
            with subprocess.Popen(command, stderr=subprocess.DEVNULL) as client:
                while len(server.requests) < enough and client.poll() is None:
                    time.sleep(0.02)
                client.send_signal(kill)
            assert client.returncode == (130 if kill == signal.SIGINT else -kill)
            assert not Path("out.jsonl").exists()
        statuses = (subprocess.run(command, capture_output=True).returncode for _ in range(6))
        assert next(status for status in statuses if status != 3) == 0

    results = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    assert [result["id"] for result in results] == [str(n) for n in range(ROWS)]
    for n, result in enumerate(results):
        if result["status"] == "scored":
            assert result["score"] == n % 101
        else:
            assert result["score"] is None and n in spoiler.lasting
    assert spoiler.spoiled > 0.28 * len(server.requests)
    assert sum(result["status"] == "scored" for result in results) > 0.88 * ROWS
    repeated = sum(count - 1 for count in spoiler.answered.values() if count)
    assert repeated <= len(KILLS) * CONCURRENCY
    assert not list(Path().glob(".out.jsonl*"))
