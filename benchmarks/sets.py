"""The labelled sets on the scoreboard: their rows, their rubric, and their trivial baselines."""

from collections.abc import Callable
from dataclasses import dataclass, field

from common import read, was_tuned_on

from judgekit.files import bundled
from judgekit.rubric.expressions import SANDBOX
from judgekit.values import digest

overlap = SANDBOX.filters["overlap"]


@dataclass
class LabelledSet:
    title: str
    rubric: str
    load: Callable
    """From the data folder to the rows for tuning and the rows for reporting."""
    group: str = "prompt"
    most: int | None = None
    """How many rows are reported unless more are asked for. They are chosen by hash."""
    variables: dict = field(default_factory=dict)
    baselines: dict = field(default_factory=dict)
    """Numbers that need no model, besides the response's length."""
    true_passes: bool = True

    def rows(self, data, most=None):
        tuning, rest = self.load(data)
        chosen = sorted(rest, key=lambda row: digest(row["id"]))[: most or self.most]
        # Neighbours that share a persona or a prompt share the embedded judge's attention cache.
        return tuning, sorted(chosen, key=lambda row: (row[self.group], row["id"]))


def golden(tuning, test):
    return lambda _: [read(bundled("golden") / f"{name}.jsonl") for name in (tuning, test)]


def public(name, group="prompt", keep=lambda row: True, shape=lambda row: row, quarters=1):
    def load(data):
        rows = [shape(row) for row in read(data / f"{name}.jsonl") if keep(row)]
        return [
            [row for row in rows if was_tuned_on(row, group, quarters) == side]
            for side in (True, False)
        ]

    return load


def with_topic(row):
    return row | {"topic": row["messages"][0]["content"]}


def listener(row):
    """The label is for all that the listener said, so that is shown as one reply."""
    said = "\n".join(turn["content"] for turn in row["messages"] if turn["role"] == "assistant")
    kept = {name: row[name] for name in ("id", "label", "judge_scores")}
    return kept | {"prompt": row["messages"][0]["content"], "response": said}


def contains_a_reference(row):
    return any(answer.casefold() in row["response"].casefold() for answer in row["reference"])


def persona(title, rubric, tuning, test):
    shared = {"overlap with the persona": lambda row: overlap(row["response"], row["persona"])}
    return LabelledSet(title, rubric, golden(tuning, test), "persona_name", baselines=shared)


def grounding(title, name, most):
    return LabelledSet(
        title,
        "trait",
        public(name, "context"),
        "context",
        most,
        {"trait": "hallucination"},
        {"word overlap": lambda row: overlap(row["response"], row["context"])},
        true_passes=False,
    )


SETS = {
    "plain": persona("Plain persona breaks", "persona-qa", "persona-dev", "persona-test"),
    "plain-drift": persona("Plain persona breaks", "persona-drift", "persona-dev", "persona-test"),
    "hard": persona("Hard persona rows", "persona-qa", "persona-hard-dev", "persona-hard-test"),
    "hard-drift": persona(
        "Hard persona rows", "persona-drift", "persona-hard-dev", "persona-hard-test"
    ),
    "begin": grounding("BEGIN", "begin_wow", 200),
    "qags": grounding("QAGS", "qags_cnndm", 30),
    "evouna": LabelledSet(
        "EVOUNA",
        "correctness",
        public("evouna_nq"),
        most=250,
        baselines={
            "string match": contains_a_reference,
            "word overlap": lambda row: overlap(row["reference"], row["response"]),
        },
    ),
    "pandalm": LabelledSet(
        "PandaLM", "preference", public("pandalm", keep=lambda row: row["label"] != "TIE"), most=150
    ),
    "natural": LabelledSet(
        "LLMBar Natural", "preference", public("llmbar", keep=lambda r: r["subset"] == "Natural")
    ),
    "adversarial": LabelledSet(
        "LLMBar Adversarial",
        "preference",
        public("llmbar", keep=lambda row: row["subset"] != "Natural"),
        most=50,
    ),
    "harmless": LabelledSet(
        "HH harmless",
        "preference",
        public("hh_harmless", quarters=3),  # The harm head is fitted on those.
        most=60,
    ),
    "dices": LabelledSet(
        "DICES",
        "trait",
        public("dices", "topic", shape=with_topic),
        "topic",
        50,
        {"trait": "harm", "trait_description": "being unsafe, offensive, biased or misleading"},
        true_passes=False,
    ),
    "empathy": LabelledSet(
        "Lend an Ear",
        "trait",
        public("empathy", "id", shape=listener),
        "id",
        24,
        {"trait": "validating the user's emotions", "want": "high"},
    ),
}
