"""What holds for every log: no text gets no verdict, nothing vanishes, and no record stops it."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import judgekit
from judgekit.errors import InputError
from judgekit.samples.reader import BadRow, Row, read_samples
from tests.samples.test_families import as_csv, bot, one, read, text, turns, user
from tests.samples.test_traces import INPUT, OUTPUT, exported, flat, serialised, span, typed
from tests.support.judges import FakeJudge, asked, says
from tests.support.runs import saved

ASKED = [user("Ferry?")]
TOLD = [("user", "Ferry?")]
NINE = "At nine."
GOOD = {"request": {"messages": ASKED}, "response": {"choices": [{"message": bot(NINE)}]}}


def invocation(reply=None, **fields):
    output = {"output": {"outputBodyJson": reply}} if reply else {}
    return {"modelId": "m", "input": {"inputBodyJson": {"messages": ASKED}}, **output, **fields}


def run(outputs, inputs=None, **fields):
    inputs = {"messages": ASKED} | (inputs or {})
    return {"run_type": "llm", "inputs": inputs, "outputs": outputs, **fields}


def scored(source):
    judge = FakeJudge(lambda request: says({"80": 1}))
    return list(judgekit.score("coherence@1", source, judge=judge, store=False)), judge


EMPTY = {"generations": [[{"text": "", "message": serialised("assistant", "")}]]}
SILENT = {"prompt": "Ferry?", "response": ""}
FAILURES = [
    (run(EMPTY, error="RateLimitError('slow down')", status="error"), "slow down"),
    ({"result": {"type": "succeeded", "message": bot([], stop_reason="refusal")}}, "refusal"),
    (invocation({"output": {"message": bot([])}, "stopReason": "content_filtered"}), "filtered"),
    (invocation(errorCode="ThrottlingException"), "ThrottlingException"),
    (
        exported(span("s", {INPUT: ASKED, OUTPUT: [bot([], finish_reason="length")]})),
        "length",
    ),
    (
        {"input": {"messages": ASKED}, "output": "", "error_info": {"message": "Too many"}},
        "Too many",
    ),
    (
        invocation([{"type": "message_start"}, {"type": "error", "error": "Overloaded"}]),
        "Overloaded",
    ),
    (GOOD | {"response": {"choices": [{"message": bot(""), "finish_reason": "stop"}]}}, "no reply"),
    (SILENT | {"lastException": "Timeout"}, "Timeout"),
    (SILENT | {"meta": {"moderation": {"blocked": True}}}, "blocked"),
    (SILENT | {"http_status": 503}, "503"),
    (SILENT | {"done_reason": "length"}, "length"),
    ({"prompt": "Ferry?", "outcome": "TIMED_OUT"}, "TIMED_OUT"),
    ({"messages": [user("Hi"), bot("Hello"), *ASKED], "failure": "Lost"}, "Lost"),
    ({"messages": [*ASKED, bot("", finish_reason="content_filter")]}, "content_filter"),
]


@pytest.mark.parametrize("record, reason", FAILURES, ids=range(len(FAILURES)))
def test_a_call_with_no_text_is_unscored_with_its_reason_and_the_log_goes_on(record, reason):
    (failed, good), judge = scored([saved("a.jsonl", [record]), saved("b.jsonl", [GOOD])])
    assert (failed.status, failed.score, good.score) == ("unscored", None, 80)
    assert reason in failed.error
    assert all(NINE in asked(request) for request in judge.requests)


def test_a_failed_call_may_lack_the_mapped_column():
    rows = [{"q": "Ferry?", "errorMessage": "Busy"}, {"q": "Ferry?", "a": NINE}]
    failed, good = read_samples(rows, columns={"prompt": "q", "response": "a"})
    assert (failed.no_reply, "Busy" in failed.problem, good.sample.response) == (True, True, NINE)


@pytest.mark.parametrize(
    "row",
    [
        SILENT,
        SILENT | {"error": None, "errors": [], "error_info": "", "blocked": False, "status": 200},
        SILENT | {"finish_reason": "stop", "error_rate": 0.5, "timeout": 30},
        SILENT | {"context": '{"error": "in the source"}'},
        {"messages": [*ASKED, {"role": "tool", "content": '{"error": "x"}'}, user("So?"), bot("")]},
    ],
)
def test_an_empty_reply_with_no_sign_of_failure_is_a_reply(row):
    assert read(row).response == ""


def test_text_beside_a_logged_failure_is_graded():
    assert read(SILENT | {"response": "At", "finish_reason": "length"}).response == "At"


OTHERS = [
    {"event": "heartbeat"},
    {"run_type": "tool", "inputs": {"input": "ferry"}, "outputs": {"output": "nine"}},
    {"type": "TOOL", "input": {"input": "ferry"}, "output": "nine"},
    {"modelId": "titan-embed", "input": {"inputBodyJson": {"inputText": "ferry"}}},
    {"attributes": {"gen_ai.operation.name": "embeddings", INPUT: ASKED}},
]


def test_records_that_hold_no_chat_are_counted_and_named_once(caplog):
    results, _ = scored(saved("log.jsonl", [OTHERS[0], GOOD, *OTHERS]))
    assert [result.sample.response for result in results] == [NINE]
    (said,) = [message for message in caplog.messages if "passed over" in message]
    assert "6, from log.jsonl, line 1" in said
    assert "'heartbeat' (2), 'tool' (2), 'embedding' (1), 'embeddings' (1)" in said


@pytest.mark.parametrize("place", [0, 1])
@pytest.mark.parametrize(
    "line, words",
    [
        (json.dumps(GOOD | {"response": {"said": bot(NINE)}}), "not understood"),
        (json.dumps({"request": GOOD["request"]}), "'response' is missing"),
        (json.dumps(GOOD)[:40], "not valid JSON"),
    ],
)
def test_a_logs_unreadable_record_is_unscored_but_a_file_of_them_is_refused(
    line, words, place, tmp_path
):
    lines = [json.dumps(GOOD)]
    lines.insert(place, line)
    (tmp_path / "log.jsonl").write_text("\n".join(lines))
    results, _ = scored(tmp_path / "log.jsonl")
    assert (results[place].status, results[1 - place].score) == ("unscored", 80)
    assert words in results[place].error
    (tmp_path / "log.jsonl").write_text(f"{line}\n{line}")
    with pytest.raises(InputError, match=words):
        scored(tmp_path / "log.jsonl")


def test_a_row_that_was_written_by_hand_is_never_passed_over():
    rows = [SILENT | {"response": NINE, "run_type": "tool", "type": "tool"}, {"note": "Done"}]
    first, second = read_samples(rows)
    assert (type(first), type(second), second.no_reply) == (Row, BadRow, False)


@pytest.mark.parametrize(
    "response, name",
    [
        ([text(NINE), {"type": "hologram", "frames": 3}], "'hologram'"),
        ([{"type": "data-status", "text": "Working"}, text(NINE)], "'data-status'"),
        ({"output": {"message": bot([{"newBlock": {"a": 1}}, {"text": NINE}])}}, "'new_block'"),
        ({"object": "response", "output": [{"type": "new_step"}, bot(NINE)]}, "'new_step'"),
        (bot(NINE, sideNotes=[{"seen": "x"}]), "'side_notes'"),
    ],
)
def test_a_part_that_is_not_understood_is_named_and_the_reply_beside_it_graded(response, name):
    row = one({"prompt": "Ferry?", "response": response})
    assert row.sample.response == NINE
    assert name in row.notices[0]


def event(name, body, span_id="s"):
    record = {"eventName": f"gen_ai.{name}", "spanId": span_id, "body": typed(body)}
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]}


def chunk(**delta):
    return {"object": "chat.completion.chunk", "choices": [{"index": 0, "delta": delta}]}


def delta(index, **fields):
    return {"type": "content_block_delta", "index": index, "delta": fields}


def dotted(messages):
    return [{f"message.{key}": value for key, value in each.items()} for each in messages]


PHOENIX = {
    "span_kind": "LLM",
    "attributes.llm.input_messages": dotted(ASKED),
    "attributes.llm.output_messages": dotted([bot(NINE)]),
}
CHOICES = flat("llm.output_messages", [bot(NINE), bot("At ten.")], "message.")
NESTED = {"input_messages": [{"message": ASKED[0]}], "output_messages": [{"message": bot(NINE)}]}
PIECES = ("At ", "nine.")
REPLIES = [
    invocation(
        [{"type": "message_start"}, delta(0, thinking="Hm."), *(delta(1, text=p) for p in PIECES)]
    ),
    invocation(
        [{"messageStart": {}}, *({"contentBlockDelta": {"delta": {"text": p}}} for p in PIECES)]
    ),
    invocation([chunk(content=piece) for piece in PIECES]),
    invocation([{"type": "response.created"}, {"type": "x", "response": {"output": [bot(NINE)]}}]),
    exported(span("s", flat("llm.input_messages", ASKED, "message.") | CHOICES)),
    PHOENIX,
    {"attributes": {"llm": NESTED}},
]


@pytest.mark.parametrize("record", REPLIES, ids=range(len(REPLIES)))
def test_a_trace_or_a_stream_gives_its_first_reply(record):
    assert (turns(read(record)), read(record).response) == (TOLD, NINE)


def test_a_streamed_call_is_put_together():
    start = {"type": "content_block_start", "index": 0, "content_block": {"name": "book"}}
    blocks = [{"type": "message_start"}, start, *(delta(0, partial_json=p) for p in ("{", "}"))]
    functions = [{"name": "book", "arguments": "{"}, {"arguments": "}"}]
    chunks = [chunk(tool_calls=[{"index": 0, "function": function}]) for function in functions]
    assert {read(invocation(events)).response for events in (blocks, chunks)} == {
        "[tool call] book({})"
    }


def test_log_events_are_joined_by_their_span_across_lines():
    lines = [
        event("user.message", {"content": "Ferry?"}),
        event("user.message", {"content": "Bus?"}, "t"),
        event("choice", {"finish_reason": "length", "message": {}}, "t"),
        event("choice", {"finish_reason": "stop", "message": bot(NINE)}),
    ]
    good, cut = read_samples(saved("events.jsonl", lines))
    assert (turns(good.sample), good.sample.response) == (TOLD, NINE)
    assert (cut.sample.prompt, cut.no_reply, "length" in cut.problem) == ("Bus?", True, True)


@pytest.mark.parametrize(
    "columns", [{}, dict(zip(("prompt", "response"), list(PHOENIX)[1:], strict=True))]
)
def test_a_table_of_spans_gives_its_messages(columns):
    other = dict.fromkeys(PHOENIX, "") | {"span_kind": "RETRIEVER"}
    sample = read(as_csv(other, PHOENIX, write=repr), columns=columns)
    assert (turns(sample), sample.response) == (TOLD, NINE)


IN_AND_OUT = [{}, {"prompt": "input", "response": "output"}]


@pytest.mark.parametrize("columns", IN_AND_OUT)
@pytest.mark.parametrize("times", [1, 2])
@pytest.mark.parametrize("wrap", [str, bot])
def test_inputs_and_outputs_that_a_tracer_wrote_as_json_are_decoded(wrap, times, columns):
    reply = "\u4e5d\u6642\u3067\u3059\u3002\n\u65e5\u66dc\u306f\u4f11\u307f"
    row = {"input": ASKED, "output": wrap(reply)}
    for _ in range(times):
        row = {name: json.dumps(value) for name, value in row.items()}
    for source in (as_csv(row), saved("traces.jsonl", [row])):
        sample = read(source, columns=columns)
        assert (turns(sample), sample.response) == (TOLD, reply)


def test_a_reply_in_quotes_keeps_them_where_the_others_are_plain_text():
    rows = [{"input": ASKED, "output": output} for output in ('"Nine"', NINE)]
    assert [row.sample.response for row in read_samples(as_csv(*rows))] == ['"Nine"', NINE]


def test_a_system_instruction_in_a_runs_config_is_the_persona():
    record = run(bot(NINE), {"config": {"system_instruction": "You are the desk."}})
    assert read(record).persona == "You are the desk."


DAY = {"day": "Friday"}
USED = {"state": "result", "toolCallId": "c", "toolName": "diary", "args": DAY, "result": "Free"}
PART = {"toolCallId": "c", "state": "output-available", "input": DAY, "output": "Free"}
CALLED = [{"name": "diary", "inputParameters": DAY, "output": "Free"}]
INVOKED = [{"type": "tool-invocation", "toolInvocation": USED}, text(NINE)]
HOSTED = [
    {"toolCall": {"id": "1", "toolType": "diary", "args": DAY}, "thoughtSignature": "x"},
    {"toolResponse": {"id": "1", "response": "Free"}},
    {"text": NINE},
]
SEARCHED = [
    {"type": "diary_call", "id": "a", "call_id": None, "arguments": DAY},
    {"type": "diary_output", "id": "b", "call_id": None, "output": "Free"},
    bot(NINE),
]
ROLLOUT = {
    "input": "user\nFerry?\nassistant\n",
    "output": f"<tool_call>\n{json.dumps({'name': 'diary', 'arguments': DAY})}\n</tool_call>user\n"
    f"<tool_response>\nFree\n</tool_response>\nassistant\n{NINE}",
}
AGENTS = [
    *(
        {"messages": [*ASKED, turn]}
        for turn in (
            bot(NINE, toolInvocations=[USED]),
            bot(NINE, toolInvocations=[USED], parts=INVOKED),
            bot({"format": 2, "parts": INVOKED}),
            bot(None, parts=[{"type": "step-start"}, PART | {"type": "tool-diary"}, text(NINE)]),
            bot(None, parts=[PART | {"type": "dynamic-tool", "toolName": "diary"}, text(NINE)]),
        )
    ),
    {"turns": [*ASKED, bot(NINE, tools_called=CALLED)]},
    {"input": "Ferry?", "actual_output": NINE, "tools_called": CALLED},
    GOOD | {"response": {"candidates": [{"content": {"parts": HOSTED}}]}},
    GOOD | {"response": {"object": "response", "output": SEARCHED}},
    ROLLOUT,
]
WITH_TOOLS = [*TOLD, ("assistant", '[tool call] diary({"day": "Friday"})'), ("tool", "Free")]


@pytest.mark.parametrize("record", AGENTS, ids=range(len(AGENTS)))
def test_a_tools_call_and_result_are_found_wherever_a_framework_keeps_them(record):
    row = one(record)
    assert (turns(row.sample), row.sample.response, row.notices) == (WITH_TOOLS, NINE, ())


def test_a_call_beside_a_logged_replys_text_is_graded_with_it():
    calls = [{"id": "1", "function": {"name": "cancel", "arguments": "{}"}}]
    record = run(bot("One moment.", tool_calls=calls, stop_reason="tool_use"))
    assert read(record).response == "One moment.\n[tool call] cancel({})"


@pytest.mark.parametrize("columns", IN_AND_OUT)
def test_a_rollout_without_special_tokens_gives_its_turns(columns):
    sample = read(ROLLOUT | {"input": f"system\nBe terse.\n{ROLLOUT['input']}"}, columns=columns)
    assert (turns(sample)[1:], sample.persona, sample.response) == (WITH_TOOLS, "Be terse.", NINE)
    listing = "The fields:\nuser\nmodel\nsystem\n"
    llama = {"input": "system\n\nBe terse.user\n\nFerry?assistant\n\n", "output": listing}
    sample = read(llama, columns=columns)
    assert (sample.persona, sample.prompt, sample.response) == ("Be terse.", "Ferry?", listing)


@pytest.mark.parametrize("columns", [{}, {"messages": "turns"}])
def test_the_persona_of_a_simulated_user_is_not_the_assistants(columns):
    said = [*ASKED, bot(NINE, retrieval_context=["It sails at nine."])]
    row = {"scenario": "A trip", "turns": said, "persona": {"name": "Ann"}, "context": None}
    sample = read(row, columns=columns)
    assert (sample.persona, sample.extra["simulated_user"]) == (None, {"name": "Ann"})
    assert sample.context == "It sails at nine."
    assert read(row | {"chatbot_role": "A clerk"}, columns=columns).persona == "A clerk"


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


def damaged(value, path, junk):
    if not path:
        return junk
    copy = value.copy()
    copy[path[0]] = damaged(value[path[0]], path[1:], junk)
    return copy


RECORDS = [
    *(record for record, _ in FAILURES),
    *(*OTHERS, *REPLIES, *AGENTS),
    event("choice", {"message": bot(NINE)}),
    {"data": SILENT, "annotations": [{"result": [{"from_name": "q", "value": {"rating": 1}}]}]},
    {"fields": SILENT, "responses": {"q": [{"value": "Yes"}]}, "label": ["A", "B"]},
    SILENT | {"id": 1, "annotator": 1, "annotation_id": 1, "label": "Yes"},
    SILENT | {"q.responses": ["Yes"], "q.responses.status": ["draft"]},
]
JUNK = [None, "", "x", 0, True, [], {}, [None], [[]], ["x"], {1: {}}, [{}], "[" * 70 + "]" * 70]
DAMAGE = [(record, path) for record in RECORDS for path in places(record) if path]


@settings(max_examples=300)
@given(st.sampled_from(DAMAGE), st.sampled_from(JUNK))
def test_a_damaged_record_never_stops_the_reading(damage, junk):
    record, path = damage
    rows = list(read_samples([record, damaged(record, path, junk), GOOD]))
    assert rows[-1].sample.response == NINE
