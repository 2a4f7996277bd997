"""What the accuracy benchmarks share: options, data, and the split for tuning."""

import argparse
import hashlib
import json
import logging
from pathlib import Path

from judgekit.statistics.intervals import rate_interval


def parser(description):
    logging.basicConfig(format="%(message)s")
    logging.getLogger("judgekit").setLevel(logging.INFO)
    options = argparse.ArgumentParser(description=description.splitlines()[0])
    options.add_argument("--judge", default="local")
    options.add_argument("--store", type=Path, default=Path(".judgekit/store.sqlite"))
    return options


def read(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def was_tuned_on(row, group="prompt", quarters=1):
    """The part of a public set that may be looked at while a rubric is written, or fitted on."""
    return int(hashlib.sha256(row[group].encode()).hexdigest(), 16) % 4 < quarters


def share(estimate):
    return f"{estimate.value:.1%} ({estimate.low:.1%} to {estimate.high:.1%})"


def accuracy(right, groups):
    return share(rate_interval(right, groups))
