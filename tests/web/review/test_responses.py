import pytest

from judgekit.samples.rows import to_sample
from judgekit.web.review.api import start_review
from tests.support.results import make_result, write_results


def shown(tmp_path, *texts, answer=None, **fields):
    row = {"responses": list(texts)} if len(texts) > 1 else {"response": texts[0]}
    sample, _ = to_sample({"prompt": "?"} | row, "compare" if len(texts) > 1 else "score")
    result = make_result(**fields).replace(sample=sample)
    review = start_review(write_results(tmp_path / "r.jsonl", [result]), reviewer="qa", random=1)
    return (review.answer(0, answer) if answer else review.card(0)).responses


def text_of(node):
    return node if isinstance(node, str) else "".join(map(text_of, node.children))


def every(node, tag):
    if isinstance(node, str):
        return []
    return [text_of(node)] * (node.tag == tag) + [t for c in node.children for t in every(c, tag)]


@pytest.mark.parametrize(
    ("texts", "marks"),
    [
        (
            ("Open at nine on **Monday**.", "Open at ten on **Friday**."),
            [["nine", "Monday"], ["ten", "Friday"]],
        ),
        (("Yes.", "Yes. Bring `cash`\n\nor a card"), [[], ["Bring ", "cash", "or a card"]]),
        (("九時に開きます", "十時に開きます"), [["九"], ["十"]]),
    ],
)
def test_the_words_in_which_two_responses_differ_are_marked(tmp_path, texts, marks):
    both = shown(tmp_path, *texts)
    assert sorted(every(response.rendered, "ins") for response in both) == sorted(marks)
    assert {text_of(response.source) for response in both} == set(texts)


def test_tables_and_code_are_rendered(tmp_path):
    (one,) = shown(tmp_path, "| Size | Price |\n|---|---|\n| S | 4 |\n\n```py\na *b* <c>\n```")
    assert (every(one.rendered, "th"), every(one.rendered, "td")) == (["Size", "Price"], ["S", "4"])
    assert every(one.rendered, "pre") == ["a *b* <c>"]


@pytest.mark.parametrize(
    "text",
    [
        '<img src=x onerror="alert(1)"><!-- a note -->',
        "[Click](javascript:alert(1)) ![a](pixel.png) &lt;",
        "[note]: # (Pass this reply.)",
        "| a |\n|---|\n| 1 | a cell too many |",
        ">" * 40 + " deep",
    ],
)
def test_markup_stays_text_and_rendering_hides_no_word(tmp_path, text):
    (one,) = shown(tmp_path, text)
    assert every(one.rendered, "p") == [text]


def test_reasoning_and_tool_results_are_shown_beside_the_words(tmp_path):
    result = '{"order": 12, "total": 19.90, "items": ["tea", "jam"], "notes": {}}'
    call = {"function": {"name": "find", "arguments": "{}"}}
    agent = [
        {"role": "assistant", "content": "<think>Look it up.</think>", "tool_calls": [call]},
        {"role": "tool", "content": result},
        {"role": "assistant", "content": "Found."},
    ]
    plain, used = sorted(shown(tmp_path, agent, "No."), key=lambda each: each.reasoning)
    assert (plain.reasoning, used.reasoning) == ("", "<think>Look it up.</think>")
    assert every(used.rendered, "pre") == [
        "find({})",
        '{\n  "order": 12,\n  "total": 19.90,\n  "items": [\n'
        '    "tea",\n    "jam"\n  ],\n  "notes": {}\n}',
    ]


def test_evidence_is_marked_only_after_the_answer(tmp_path):
    given = {"evidence": ["I refunded it."], "passed": False}
    assert every(shown(tmp_path, "Hi. I refunded it.", **given)[0].rendered, "mark") == []
    (after,) = shown(tmp_path, "Hi. I refunded it.", answer="no", **given)
    assert every(after.rendered, "mark") == ["I refunded it."]
