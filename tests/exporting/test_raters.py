import csv
import json
from pathlib import Path

import pytest

import judgekit
from tests.support.chats import label
from tests.support.results import make_result, write_results

ANSWERS = {"majority": ["B", "A", "B"], "split": ["A", "TIE"], "unseen": []}


@pytest.fixture
def export(tmp_path):
    pair = {"responses": ["x", "y"]}
    rows = [make_result(id, winner="A", p_a=0.9, confidence=0.9, sample=pair) for id in ANSWERS]
    path = write_results(tmp_path / "r.jsonl", rows)
    for row in rows:
        for reviewer, answer in enumerate(ANSWERS[row.id], 1):
            label(path, row, answer, f"r{reviewer}")

    def run(format):
        summary = judgekit.export(path, "out", format=format)
        lines = Path("out").read_text(encoding="utf-8-sig").splitlines()
        return summary, list(csv.DictReader(lines) if format == "csv" else map(json.loads, lines))

    return run


def test_training_data_follows_the_majority_and_leaves_out_an_even_split(export):
    summary, (majority, unseen) = export("trl")
    assert (majority["chosen"][0]["content"], unseen["reviewer_labels"]) == ("y", "{}")
    said = {"r1": "chosen", "r2": "rejected", "r3": "chosen"}
    assert json.loads(majority["reviewer_labels"]) == said
    assert summary.left_out == export("openai-dpo")[0].left_out == {"reviewers_split": 1}


def test_a_golden_set_and_a_table_keep_every_reviewers_label(export):
    _, (majority, split, _) = export("golden")
    assert (majority["label"], "label" in split) == ("B", False)
    assert split["reviewer_labels"] == {"r1": "A", "r2": "TIE"}
    _, rows = export("csv")
    assert [(row["reviewers.r2"], row["disputed"]) for row in rows] == [
        ("A", "true"),
        ("TIE", "true"),
        ("", "false"),
    ]


def test_labels_that_were_joined_into_utf16_are_refused_since_new_ones_are_added_in_utf8(export):
    labels = Path("r.labels.jsonl")
    labels.write_text(labels.read_text(), encoding="utf-16")
    with pytest.raises(judgekit.InputError, match="Save it as UTF-8"):
        export("csv")
