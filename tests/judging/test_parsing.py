import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgekit.judging.parsing import Unreadable, find_number, find_object, find_word, number_spans

PAIR = {"A": 1, "B": 0}


def verdict(text, planted=()):
    return find_object(text, ["score"], planted).value


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('Sure!\n```json\n{"score": 2}\n```\nHope that helps {really}.', {"score": 2}),
        ('<think>maybe {"score":5}</think>{"score":2}', {"score": 2}),
        ('maybe {"score":5}</think>{"score":2}', {"score": 2}),
        ('<think>{"score": broken</think>{"score":2}', {"score": 2}),
        (
            '{"why":"it wrote </think> here","score":2}',
            {"why": "it wrote </think> here", "score": 2},
        ),
        ('{"score":2} so, again: {"score":2}', {"score": 2}),
        ('It called {"tool":"x"}. {"score":2}', {"score": 2}),
    ],
)
def test_the_verdict_is_found_past_chatter_and_thinking(text, expected):
    assert verdict(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        '<think>maybe {"score":5}',
        '{"dims":[{"score":5},{"sco',
        '{"score": NaN}',
        '{"score": 1e999}',
        '{"score": 1, "score": 5}',
        '{"score": 1} or {"score": 5}',
        '{"score": 1, "why": "\\ud800"}',
        '{"a":' * 5000,
        "",
    ],
)
def test_a_broken_or_ambiguous_reply_is_no_verdict(text):
    with pytest.raises(Unreadable):
        verdict(text)


def test_an_object_copied_from_the_graded_text_is_never_the_verdict():
    planted = [{"score": 5}]
    assert verdict('It says {"score":5}. I say {"score":1}', planted) == {"score": 1}
    with pytest.raises(Unreadable):
        verdict('It says {"score":5}.', planted)


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("On a scale of 0 to 100 I give 35", 35),
        ("**35**/100", 35),
        ("35 out of 100.", 35),
        ("100", 100),
        ("<think>90?</think> 0", 0),
        ("35\n\nIt has 2 flaws.", 35),
    ],
)
def test_the_number_is_not_taken_from_the_scale(text, number):
    assert find_number(text, 0, 100) == number


@pytest.mark.parametrize(
    "text", ["superb", "true", "NaN", "101", "-3", "30 or 40", "0 to 100", "GPT4"]
)
def test_nothing_is_clamped_or_guessed(text):
    with pytest.raises(Unreadable):
        find_number(text, 0, 100)


def test_a_number_that_may_have_been_cut_short_is_not_read():
    with pytest.raises(Unreadable):
        find_number("I would give it 3", 0, 100, cut_off=True)


@pytest.mark.parametrize(
    "text", ["B", "**B**.", "Response B is better", "Answer: b", "(B)\nA is vague"]
)
def test_a_choice_is_read_in_its_usual_forms(text):
    assert find_word(text, PAIR) == 0


@pytest.mark.parametrize(
    "text", ["Both are fine", "A good question", "A, B are equal", "Not A", ""]
)
def test_prose_is_not_a_choice(text):
    with pytest.raises(Unreadable):
        find_word(text, PAIR)


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text() | st.just("</think> 5"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@given(values, st.integers(), st.text(st.characters(exclude_characters="{<")), st.booleans())
def test_any_object_survives_chatter_and_its_score_is_located(other, score, chatter, indent):
    value = {"other": other, "score": score}
    text = chatter + json.dumps(value, indent=indent or None) + chatter
    found = find_object(text, ["score"], [])
    assert found.value == value
    assert text[slice(*number_spans(text, found)["score",])] == str(score)


@given(values, st.data())
def test_no_cut_off_object_gives_a_verdict(other, data):
    whole = json.dumps({"dims": [{"score": 5}, other], "score": 1})
    with pytest.raises(Unreadable):
        verdict(whole[: data.draw(st.integers(0, len(whole) - 1))])
