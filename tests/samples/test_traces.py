"""A traced or logged request is graded by its own reply, never by one in its history."""

import json

import pytest

from judgekit.samples.reader import BadRow, read_samples
from tests.samples.test_families import as_csv, bot, one, read, text, turns, user
from tests.support.runs import saved

CHAT = [user("Hi"), bot("Hello"), user("Tea?")]
TOLD = [(message["role"], message["content"]) for message in CHAT]
INPUT, OUTPUT = "gen_ai.input.messages", "gen_ai.output.messages"


def serialised(role, content):
    kind = "HumanMessage" if role == "user" else "AIMessage"
    return {"lc": 1, "id": ["langchain", kind], "kwargs": {"content": content}}


def flat(start, messages, inner=""):
    fields = ((n, key, value) for n, each in enumerate(messages) for key, value in each.items())
    return {f"{start}.{n}.{inner}{key}": value for n, key, value in fields}


def typed(value):
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(typed, value))}}
    if isinstance(value, dict):
        return {
            "kvlistValue": {"values": [{"key": k, "value": typed(v)} for k, v in value.items()]}
        }
    return {"stringValue": value}


def span(id, attributes, **fields):
    return {"spanId": id, "attributes": typed(attributes)["kvlistValue"]["values"], **fields}


def exported(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


ATTRIBUTES = [
    {INPUT: CHAT, OUTPUT: [bot("Yes.")]},
    {INPUT: json.dumps(CHAT), OUTPUT: json.dumps([bot("Yes.")])},
    {INPUT: CHAT, OUTPUT: [bot(said, finish_reason="stop") for said in ("Yes.", "No.")]},
    flat("gen_ai.prompt", CHAT) | flat("gen_ai.completion", [bot("Yes.")]),
    flat("llm.input_messages", CHAT, "message.")
    | flat("llm.output_messages", [bot("Yes.")], "message."),
]


@pytest.mark.parametrize(
    "row",
    [
        *({"attributes": attributes} for attributes in ATTRIBUTES),
        *(exported(span("s", attributes)) for attributes in ATTRIBUTES),
        {"inputs": {"messages": CHAT}, "outputs": {"output": "Yes."}},
        {"inputs": {"messages": CHAT}, "outputs": {"messages": [*CHAT, bot("Yes.")]}},
        {
            "inputs": {"messages": [[serialised(**message) for message in CHAT]]},
            "outputs": {"generations": [[{"message": serialised("assistant", "Yes.")}]]},
        },
        {
            "input": {"inputBodyJson": {"messages": CHAT}},
            "output": {"outputBodyJson": {"output": {"message": bot([{"text": "Yes."}])}}},
        },
    ],
)
def test_a_trace_gives_its_conversation_and_its_reply(row):
    assert (turns(read(row)), read(row).response) == (TOLD, "Yes.")


@pytest.mark.parametrize(
    "row",
    [
        {"custom_id": "r", "body": {"messages": CHAT}},
        {"request": {"messages": CHAT}, "output": {"said": "Yes."}},
        {"attributes": {INPUT: CHAT}},
        {"messages": CHAT, "model_output": "Yes."},
    ],
)
def test_an_earlier_reply_never_stands_in_for_one_that_was_not_found(row):
    assert "'response' is missing" in one(row).problem


def test_otlp_gives_a_row_for_each_span_that_asked_a_model():
    failed = span("b", {INPUT: CHAT}, status={"code": 2, "message": "Overloaded"})
    other = span("h", {"http.method": "GET"})
    lines = [exported(other), exported(other, span("a", ATTRIBUTES[0]), failed)]
    said = []
    good, bad = read_samples(saved("spans.jsonl", lines), say=said.append)
    assert (good.sample.id, good.where) == ("a", "spans.jsonl, line 2, span 2")
    assert "passed over: 2, from spans.jsonl, line 1, span 1 on" in said[0]
    assert isinstance(bad, BadRow) and bad.no_reply and "Overloaded" in bad.problem


def test_a_span_nested_without_end_is_a_bad_row():
    deep, value = span("a", ATTRIBUTES[0]), {}
    for _ in range(2000):
        value = {"arrayValue": {"values": [value]}}
    deep["attributes"].append({"key": "deep", "value": value})
    assert "nested over the limit" in one(exported(deep)).problem


def test_a_table_of_inputs_and_outputs_is_read():
    sample = read(as_csv({"inputs": {"messages": CHAT}, "outputs": {"output": "Yes."}}))
    assert (turns(sample), sample.response) == (TOLD, "Yes.")


def test_a_call_counts_once_wherever_a_log_keeps_it():
    function = {"name": "brew", "arguments": "{}"}
    logged = [
        {"content": "", "additional_kwargs": {"tool_calls": [{"id": "1", "function": function}]}},
        {
            "content": [{"type": "tool_use", "id": "1", "name": "brew", "input": {}}],
            "tool_calls": [{"id": "1", "name": "brew", "args": {}}],
        },
    ]
    rows = [{"messages": [user("Tea?"), {"type": "ai"} | message]} for message in logged]
    called = flat("llm.output_messages.0.message.tool_calls", [function], "tool_call.function.")
    role = {"llm.output_messages.0.message.role": "assistant"}
    rows.append({"attributes": flat("llm.input_messages", CHAT, "message.") | called | role})
    assert [read(row).response for row in rows] == ["[tool call] brew({})"] * 3


@pytest.mark.parametrize(
    "part",
    [
        {"type": "document", "source": {"type": "text", "data": "We serve tea."}},
        {"guardContent": {"text": {"text": "We serve tea."}}},
    ],
)
def test_text_that_a_prompt_wraps_reaches_the_judge(part):
    row = {"messages": [user([part, text("Tea?")]), bot("Yes.")]}
    assert read(row).prompt == "We serve tea.\nTea?"


def test_batch_output_keeps_its_id_prompt_and_instructions():
    reply = {"object": "response", "instructions": "Be brief.", "output": [bot("Yes.")]}
    assert read({"response": {"status_code": 200, "body": reply}}).persona == "Be brief."
    titan = {"results": [{"outputText": "Yes.", "completionReason": "FINISH"}]}
    sample = read({"recordId": "r", "modelInput": {"inputText": "Tea?"}, "modelOutput": titan})
    assert (sample.id, sample.prompt, sample.response) == ("r", "Tea?", "Yes.")
