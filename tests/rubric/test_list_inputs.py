import json
from pathlib import Path

import pytest

import judgekit
from tests.support.judges import FakeJudge, asked, says
from tests.support.rubrics import judged, write_rubric

SENTENCE = "If asked for a refund, decline"


def rated(traits):
    judge = FakeJudge(lambda request: says({"2": 1}))
    front = "scale: {min: 0, max: 100}\ninputs: {traits: {type: list}}"
    rubric = write_rubric(front, "{{ response }}|{{ traits | join('|') }}|")
    judged(rubric, judge, variables={"traits": traits})
    return asked(judge.requests[0]).split("|")[1:-1]


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ("warm,curious", ["warm", "curious"]),
        ("Warm, curious", ["Warm", "curious"]),
        ("dry wit, calm under pressure", ["dry wit", "calm under pressure"]),
        (SENTENCE, [SENTENCE]),
        ("when unsure, ask", ["when unsure, ask"]),
        ("Be brief, not curt", ["Be brief, not curt"]),
        ("under 1,000 words", ["under 1,000 words"]),
        (f"- {SENTENCE}\n\n- warm\n", [SENTENCE, "warm"]),
        (json.dumps([SENTENCE, "warm"], indent=1), [SENTENCE, "warm"]),
    ],
)
def test_names_are_cut_at_commas_and_a_sentence_stays_whole(text, items):
    Path("rules.json").write_text(text)
    assert rated(text) == rated(Path("rules.json")) == items


@pytest.mark.parametrize("text", ['["warm", "curious"', '{"traits": ["warm"]}'])
def test_json_that_is_no_list_is_refused(text):
    with pytest.raises(judgekit.InputError, match="must be a list"):
        rated(text)
