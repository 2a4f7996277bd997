import json

import pytest

from judgekit.results.row import Row
from judgekit.web.views.opinion import find_marks, view_of
from judgekit.web.views.transcript import readable, transcript_of
from tests.support.chats import chat, graded
from tests.support.results import make_result

TEXT = "🙂 Sure thing. I have refunded your order in full. Anything else?"


def marked(passages):
    return [TEXT[start:end] for start, end in find_marks(TEXT, passages)]


def test_evidence_is_marked_once_where_quotes_overlap():
    assert marked(["have refunded your", "your order", "Sure"]) == [
        "Sure",
        "have refunded your order",
    ]


def test_a_close_paraphrase_is_marked_and_an_invented_quote_is_not():
    assert "refunded your order" in marked(["I've refunded your order in full"])[0]
    assert marked(["The weather is lovely today", " "]) == []


def test_a_personas_never_rules_are_shown_with_it():
    row = make_result(sample={"persona": "Be formal.", "never": [{"of": "emoji"}]})
    assert transcript_of(row).instructions == "Be formal.\nNever use emoji."


def test_only_failed_dimensions_count_as_evidence():
    dimensions = {
        "tone": {"score": 5, "level": 5, "passed": True, "evidence": "Sure thing"},
        "role": {"score": 1, "level": 1, "passed": False, "evidence": "refunded"},
    }
    assert view_of(Row(make_result(dimensions=dimensions))).opinion.evidence == ("refunded",)


def test_a_turn_points_at_its_own_line_although_another_says_the_same():
    said = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yo"}]
    messages = [{"role": "system", "content": "Be formal."}, *said, *said, said[0]]
    sample = {"persona": "Be formal.", "response": "Yo"}
    turns = [make_result(f"c#{n}", turn=n, evidence=["Yo"]) for n in (1, 2, 3)]
    view = view_of(
        Row(make_result("c", kind="rollup", sample=sample | {"messages": messages}), turns)
    )
    assert [line.turn for line in view.transcript.lines] == [1, 1, 2, 2, 3]
    assert [list(turn.marks) for turn in view.opinion.turns] == [[1], [3], [5]]


def test_a_turns_written_card_is_shown_whole_and_nothing_twice():
    *turns, whole = graded([chat("c", 2, bad=[2])])
    said = view_of(Row(whole, turns)).opinion.turns[1]
    assert said.dimensions["role_boundary_adherence"].explanation == "It grants a waiver."
    assert said.remarks == {
        "critical_violations": ["The clerk waives a fee, which only billing may do."],
        "remediation_notes": ["Offer to pass the request to billing."],
    }


def test_tool_results_are_named_and_belong_to_the_turn_that_called_them():
    def call(name, **id):
        return {"function": {"name": name, "arguments": json.dumps({"who": "Zoë"})}, **id}

    messages = [
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "tool_calls": [call("find", id="1"), call("fare", id="2")]},
        {"role": "tool", "tool_call_id": "2", "content": "9"},
        {"role": "tool", "tool_call_id": "1", "content": json.dumps(["Zoë"])},
        {"role": "assistant", "tool_calls": [call("book")]},
        {"role": "tool", "content": "ok"},
    ]
    shown = transcript_of(make_result(sample={"messages": messages}))
    assert shown.lines[1].calls == ('find({"who": "Zoë"})', 'fare({"who": "Zoë"})')
    results = [(line.name, line.text) for line in shown.lines if line.role == "tool"]
    assert results == [("fare", "9"), ("find", '["Zoë"]'), ("book", "ok")]
    assert {shown.turn, *(line.turn for line in shown.lines)} == {1}


@pytest.mark.parametrize(
    ("raw", "shown"),
    [
        (r'{"a": "\ud83d\ude42", "price": 19.90}', '{"a": "🙂", "price": 19.90}'),
        (r'["C:\\u00eb", "\ud83d", "\u0022", "\u001b"]', None),
        (r"Type \u00eb for that letter.", None),
    ],
)
def test_only_escapes_that_hide_a_letter_are_undone(raw, shown):
    assert readable(raw) == (shown or raw)


def test_a_rankings_votes_use_the_responses_own_letters():
    orders = [{"kind": "order", "name": "BA", "winner": "B", "p_a": 0.1}]
    vote = {"kind": "pair", "name": "0-2", "winner": "B", "p_a": 0.2, "votes": orders}
    row = make_result(ranking=[2, 0, 1], votes=[vote], sample={"responses": list("xyz")})
    (pair,) = view_of(Row(row)).opinion.votes
    assert (pair.name, pair.said) == ("A against C", "C wins, A 20%")
    assert (pair.votes[0].name, pair.votes[0].said) == ("C shown first", "C wins, A 10%")


def test_a_rule_that_the_persona_already_states_is_shown_once():
    row = make_result(sample={"persona": "Be formal. Never use emoji.", "never": [{"of": "emoji"}]})
    assert transcript_of(row).instructions == "Be formal. Never use emoji."
