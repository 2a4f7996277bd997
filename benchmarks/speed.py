"""Times judgekit and its peers against one loopback server, each as a whole process.

    python benchmarks/speed.py [--rows 2000 20000] [--peers "bare aiohttp"]

Every contender judges the same rows with one call each. This checkout and bare aiohttp run in this
Python. Each other peer gets a virtual environment, which its first use builds, with uv if it is on
the PATH. A time counts only if the server saw every row once and every row got a score. Exits with
1 if a target is missed.
"""

import argparse
import json
import os
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, mkdtemp

from environments import CACHE, ROOT, environment
from tables import print_table
from timing import (
    CONCURRENCY,
    HERE,
    Server,
    measure,
    require,
    score_command,
    verdict,
    write_rows,
)

DELAY = 0.05
JUDGEKIT_COMMAND = [sys.executable, "-m", "judgekit"]
THIS_CHECKOUT = {"PYTHONPATH": str(ROOT)}

# Inspect, autoevals and pydantic-evals report nothing unless told to, and `measure` starts each
# from an empty environment and home.
NO_TELEMETRY = {
    "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
    "DEEPEVAL_UPDATE_WARNING_OPT_IN": "0",
    "DEEPEVAL_DISABLE_DOTENV": "1",
    "LOGFIRE_SEND_TO_LOGFIRE": "false",
    "OTEL_SDK_DISABLED": "true",
    "PYDANTIC_AI_NO_BANNER": "1",
}


@dataclass(frozen=True)
class Peer:
    environment: str | None
    """None is this Python."""
    script: str
    reply: str = "number"
    """Which of the server's replies it can read."""
    transport: str = "default"
    harness: bool = True
    """An evaluation library, and not a bare loop."""


JUDGEKIT, RERUN, TYPED, FLOOR = "judgekit", "judgekit, cached rerun", "typed openai", "bare aiohttp"
AGAINST_FLOOR = {JUDGEKIT: 1.8, RERUN: 1.0}
PEERS = {
    FLOOR: Peer(None, "with_aiohttp.py", harness=False),
    "openai post on aiohttp": Peer(
        "openai", "with_openai_post.py", transport="aiohttp", harness=False
    ),
    TYPED: Peer("openai", "with_openai.py", harness=False),
    f"{TYPED} on aiohttp": Peer("openai", "with_openai.py", transport="aiohttp", harness=False),
    "autoevals": Peer("autoevals", "with_autoevals.py", "autoevals"),
    "autoevals on aiohttp": Peer("autoevals", "with_autoevals.py", "autoevals", "aiohttp"),
    "pydantic-evals": Peer("pydantic-evals", "with_pydantic_evals.py", "pydantic-evals"),
    "Inspect": Peer("inspect", "with_inspect.py", "inspect"),
    "DeepEval GEval": Peer("deepeval", "with_deepeval.py", "deepeval"),
}


class Race:
    def __init__(self, options, size, server, scratch):
        self.options, self.size, self.server, self.scratch = options, size, server, scratch
        self.peers = {name: PEERS[name] for name in options.peers}
        names = filter(None, (peer.environment for peer in self.peers.values()))
        self.pythons = {name: environment(name, options.cache) / "python" for name in names}
        self.rows = scratch / "rows.jsonl"
        write_rows(self.rows, size)
        self.costs, self.counts = defaultdict(list), {}

    def run(self):
        """Contenders take turns, so that a change in the machine's load falls on all of them."""
        for _ in range(self.options.repeats):
            self._judgekit()
            for name, peer in self.peers.items():
                if not any(cost.seconds > self.options.once_over for cost in self.costs[name]):
                    self._peer(name, peer)

    def seconds(self, name):
        return median(cost.seconds for cost in self.costs[name])

    def finished(self, name):
        return all(cost.finished for cost in self.costs[name])

    def _judgekit(self):
        folder, rows = Path(mkdtemp(dir=self.scratch)), self.size
        command = score_command(JUDGEKIT_COMMAND, self.rows, self.server.url())
        for name, requests in ((JUDGEKIT, rows), (RERUN, 0)):
            self._time(name, command, folder, requests, None, THIS_CHECKOUT)
            with (folder / "results.jsonl").open(encoding="utf-8") as lines:
                self._check_scores(name, [json.loads(line)["score"] for line in lines])
            (folder / "results.jsonl").unlink()
        require("Probes in the rerun", self.counts[RERUN]["probes"], 0)

    def _peer(self, name, peer):
        folder = Path(mkdtemp(dir=self.scratch))
        python = self.pythons[peer.environment] if peer.environment else sys.executable
        command = [python, HERE / "peers" / peer.script, self.rows, self.server.url(peer.reply)]
        command += [str(CONCURRENCY), peer.transport]
        if self._time(name, command, folder, self.size, self.options.limit, NO_TELEMETRY).finished:
            self._check_scores(name, json.loads((folder / "scores.json").read_text()))

    def _time(self, name, command, folder, requests, limit, settings):
        self.server.start(delay=DELAY)
        cost = measure(command, folder, limit=limit, settings=settings)
        count = self.counts[name] = self.server.count()
        self.costs[name].append(cost)
        print(f"{name}: {cost.seconds:.2f} s, {count['judging']:,} requests", file=sys.stderr)
        require(f"{name}'s requests beyond the cap", max(count["peak"] - CONCURRENCY, 0), 0)
        if cost.finished:
            require(f"{name}'s rows that reached the server", count["rows"], requests)
            require(f"{name}'s requests", count["judging"], requests)
        return cost

    def _check_scores(self, name, scores):
        given = sum(isinstance(score, int | float) and score > 0 for score in scores)
        require(f"{name}'s scores", given, self.size)

    def start_up(self):
        """The median seconds of `judgekit --help`, and of importing openai."""
        commands = [*JUDGEKIT_COMMAND, "--help"], [sys.executable, "-c", "import openai"]
        turns = [
            [measure(command, self.scratch, settings=THIS_CHECKOUT).seconds for command in commands]
            for _ in range(self.options.repeats)
        ]
        return map(median, zip(*turns, strict=True))


def print_times(race):
    rows = []
    for name in sorted(race.costs, key=race.seconds):
        costs, count, seconds = race.costs[name], race.counts[name], race.seconds(name)
        over = "" if race.finished(name) else "over "
        rows.append(
            (
                name if race.finished(name) else f"{name}, stopped at the limit",
                f"{over}{seconds:.2f}",
                f"{min(c.seconds for c in costs):.2f} to {max(c.seconds for c in costs):.2f}",
                f"{over}{seconds / race.seconds(JUDGEKIT):.2f}",
                f"{median(cost.cpu_seconds for cost in costs):.2f}",
                f"{max(cost.megabytes for cost in costs):,.0f}",
                f"{count['judging']:,}",
                count["peak"],
                len(costs),
            )
        )
    times = "Median seconds", "Range", "Against judgekit", "CPU seconds", "Peak MB"
    print_table(("Contender", *times, "Judging requests", "Most in flight", "Runs"), rows)


def targets(race):
    """Each target, the ratio that was measured, and whether that meets it."""
    own, (helping, importing) = race.seconds(JUDGEKIT), race.start_up()
    if FLOOR in race.peers:
        for name, most in AGAINST_FLOOR.items():
            ratio = race.seconds(name) / race.seconds(FLOOR)
            yield f"{name}: at most {most} times {FLOOR}", ratio, ratio <= most
    if TYPED in race.peers:
        yield "No slower than typed openai", own / race.seconds(TYPED), own <= race.seconds(TYPED)
    if harnesses := [name for name, peer in race.peers.items() if peer.harness]:
        best = min(harnesses, key=race.seconds)
        ratio = own / race.seconds(best)
        yield f"Ahead of the fastest other harness, {best}", ratio, ratio < 1
    start = f"`--help` ({helping:.2f} s) under a third of `import openai` ({importing:.2f} s)"
    yield start, helping / importing, helping < importing / 3


def meets_targets(options, size):
    with TemporaryDirectory() as scratch, Server() as server:
        race = Race(options, size, server, Path(scratch))
        race.run()
        print(
            f"\n{size:,} rows, {CONCURRENCY} in flight, replies in {DELAY * 1000:g} ms, "
            f"{os.cpu_count()} cores, Python {sys.version.split()[0]}."
        )
        print_times(race)
        found = list(targets(race))
    rows = [(target, f"{ratio:.2f}", verdict(met)) for target, ratio, met in found]
    print_table(("Target", "Ratio", "Verdict"), rows)
    return all(met for *_, met in found)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("--rows", type=int, nargs="+", default=[2000], help="one race for each size")
    add("--repeats", type=int, default=3)
    add("--once-over", type=float, default=10, help="seconds past which a peer is not run again")
    add("--limit", type=float, default=60, help="seconds at which a peer is stopped")
    add("--peers", nargs="*", choices=PEERS, default=list(PEERS), metavar="NAME")
    add("--cache", type=Path, default=CACHE, help="the folder for the virtual environments")
    options = parser.parse_args()
    met = [meets_targets(options, size) for size in options.rows]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
