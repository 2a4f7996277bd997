"""Each vendor's and data set's spelling of a row gives the same sample."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

from judgekit.samples.literals import decoded
from judgekit.samples.reader import BadRow, Row, read_samples
from judgekit.samples.turns import each_turn


def user(content):
    return {"role": "user", "content": content}


def bot(content, **fields):
    return {"role": "assistant", "content": content, **fields}


def text(words, kind="text"):
    return {"type": kind, "text": words}


def one(source, **options):
    (row,) = read_samples(source if isinstance(source, str) else [source], **options)
    return row


def read(source, **options):
    row = one(source, **options)
    assert isinstance(row, Row), row
    return row.sample


def turns(sample):
    return [(message.role, message.text) for message in sample.messages]


def as_csv(*rows, write=json.dumps):
    with Path("rows.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        for row in rows:
            writer.writerow({k: v if isinstance(v, str) else write(v) for k, v in row.items()})
    return "rows.csv"


SECRET = "They want flattery."
USAGE = {"usage": {"output_tokens": 2}}
COMPLETION = {"choices": [{"message": bot("Yes.", reasoning_content=SECRET)}]} | USAGE
REASONING_ITEM = {"id": "rs", "type": "reasoning", "summary": [text(SECRET, "summary_text")]}
RESPONSE = {"object": "response", "output": [REASONING_ITEM, bot([text("Yes.", "output_text")])]}
THINKING = {"type": "thinking", "thinking": SECRET, "signature": "s"}
MESSAGE = bot([THINKING, text("Yes.")], type="message", stop_reason="end_turn") | USAGE
THOUGHT = {"text": SECRET, "thought": True}
CANDIDATES = {"candidates": [{"content": {"role": "model", "parts": [THOUGHT, {"text": "Yes."}]}}]}
CONVERSE = {"output": {"message": bot([{"reasoningContent": {"text": SECRET}}, {"text": "Yes."}])}}
LOGGED = [
    COMPLETION,
    {"object": "text_completion", "choices": [{"text": "Yes."}]},
    {"status_code": 200, "body": COMPLETION},
    RESPONSE,
    MESSAGE,
    {"type": "succeeded", "message": MESSAGE},
    CANDIDATES,
    CONVERSE,
    {"choices": [{"message": bot(None, audio={"data": "AAAA", "transcript": "Yes."})}]},
    {"output": {"message": bot([{"citationsContent": {"content": [{"text": "Yes."}]}}])}},
    {"results": [{"tokenCount": 2, "outputText": "Yes.", "completionReason": "FINISH"}]},
    {"generation": "Yes.", "stop_reason": "stop"},
    {"generations": [[{"text": "Yes.", "generation_info": None}]]},
]
REPLIES = [
    *LOGGED,
    RESPONSE["output"],
    [THINKING, text("Yes.")],
    [{"role": "assistant", "parts": [{"type": "reasoning", "content": SECRET}, text("Yes.")]}],
    [bot(SECRET, channel="analysis"), bot("Yes.", channel="final")],
    {"model": "m", "message": bot("Yes.", thinking=SECRET), "done": True},
    {"model": "m", "response": "Yes.", "thinking": SECRET, "done_reason": "stop"},
    [{"generated_text": "Yes."}],
    {"type": "ai", "content": "Yes.", "additional_kwargs": {"reasoning_content": SECRET}},
    {"reasoning_content": SECRET, "content": "Yes."},
    [text("Ye"), text("s") | {"citations": [{"cited_text": "Tea is served."}]}, text(".")],
    json.dumps(COMPLETION),
    json.dumps([THINKING, text("Yes.")]),
    json.dumps(bot("Yes.", reasoning_content=SECRET)),
    json.dumps({"type": "succeeded", "message": MESSAGE}),
    json.dumps({"message": bot("Yes.", thinking=SECRET), "done_reason": "stop"}),
    f'<details type="reasoning" done="true">\n> {SECRET}\n</details>\nYes.',
    f"<think>\n{SECRET}\n</think>\n\nYes.",
    f"{SECRET}\n</think>\n\nYes.",
    f"{SECRET}</think>Yes.",
    f" <thinking>{SECRET}</thinking> Yes.",
    f"[THINK]{SECRET}[/THINK]Yes.",
    f"◁think▷{SECRET}◁/think▷Yes.",
    f"<|begin_of_thought|>{SECRET}<|end_of_thought|><|begin_of_solution|>Yes.<|end_of_solution|>",
    f"<|channel|>analysis<|message|>{SECRET}<|end|><|start|>assistant<|channel|>final<|message|>Yes.",
    f"analysis{SECRET}assistantfinalYes.",
]


@pytest.mark.parametrize("reply", REPLIES, ids=range(len(REPLIES)))
def test_a_logged_reply_gives_its_text_and_never_its_reasoning(reply):
    row = {"prompt": "Tea?", "response": reply}
    assert (turns(read(row)), read(row).response) == ([("user", "Tea?")], "Yes.")
    for sides in (("response_a", "response_b"), ("chosen", "rejected")):
        pair = {"prompt": "Tea?", sides[0]: reply, sides[1]: "No."}
        assert read(pair, pairs=True).responses == ("Yes.", "No.")


@pytest.mark.parametrize("write", [json.dumps, repr])
@pytest.mark.parametrize("reply", LOGGED, ids=range(len(LOGGED)))
def test_a_logged_reply_is_read_from_a_cell_too(reply, write):
    assert read(as_csv({"prompt": "Tea?", "response": reply}, write=write)).response == "Yes."


def test_an_earlier_turns_reasoning_is_not_history():
    chat = [user("Hi"), bot(f"<think>{SECRET}</think>Hello"), user("Tea?")]
    for row in ({"response": "Yes."}, {"responses": ["Yes.", "No."]}):
        assert read(row | {"messages": chat}, pairs="responses" in row).messages[1].text == "Hello"


@pytest.mark.parametrize(
    "written",
    [
        "Many models use the `<think>` tag.",
        "It opens with <think> and closes with </think>\n\nThat is all.",
        "Close it with `</think>`.",
        "Close it with </think> and go on.",
        "Like so:\n```\n<think>\nnotes\n</think>\n```",
        '{"error": {"message": "No such city", "code": 404}}',
        '{"choices": [{"text": "Oak"}, {"text": "Ash"}]}',
        '{"word": "tea", "usage": "A cup of tea.", "text": "noun"}',
        "['Oak' 'Ash']",
        "<details>\nMore.\n</details>\nThat is all.",
        "Message(role='user', content='Hi')",
    ],
)
def test_what_the_assistant_wrote_stays_whole(written):
    assert read({"prompt": "Show me.", "response": written}).response == written
    assert read({"messages": [user("Show me."), bot(written)]}).response == written


@pytest.mark.parametrize(
    "written",
    [
        {"answer": 4, "reasoning": "Two and two."},
        {"model": "Civic", "year": 2020},
        {"question": "Which?", "choices": [{"text": "Oak"}]},
        {"error": None, "result": 4},
        {"profile": {"name": "Bo"}},
        {"type": "document", "title": "Tea"},
        [{"name": "Bo", "age": 3}],
    ],
)
def test_json_that_the_assistant_wrote_is_a_reply(written):
    assert json.loads(read({"prompt": "As JSON.", "response": written}).response) == written
    assert json.loads(read({"messages": [user("As JSON."), bot(written)]}).response) == written
    assert json.loads(read(as_csv({"prompt": "As JSON.", "response": written})).response) == written


def test_a_tools_result_is_shown_whole_apart_from_its_media():
    listing, picture = [{"type": "file", "name": "a.txt"}], [{"type": "image", "data": "AAAA"}]
    results = [{"role": "tool", "content": content} for content in (listing, picture)]
    sample = read({"messages": [user("List."), *results], "response": "Done."})
    assert [m.content for m in sample.messages[1:]] == [json.dumps(listing), "[image]"]


ERROR = {"error": {"message": "Too long.", "type": "invalid_request_error"}}


@pytest.mark.parametrize(
    "fields, words",
    [
        ({"response": {"status_code": 400, "body": ERROR}}, "Too long."),
        ({"custom_id": "r", "response": None, **ERROR}, "Too long."),
        ({"response": {"status_code": "400", "body": ERROR}}, "Too long."),
        ({"response": {}, "status": "Bad request"}, "no reply"),
        ({"response": ERROR}, "Too long."),
        ({"response": "", "error": "Too long."}, "Too long."),
        ({"response": f"Error code: 400 - {ERROR}"}, "Too long."),
        ({"response": {"object": "response", "output": [], **ERROR}}, "Too long."),
        ({"result": {"type": "errored", "error": {"type": "error", **ERROR}}}, "Too long."),
        ({"result": {"type": "expired"}}, "expired"),
        ({"response": {"promptFeedback": {"blockReason": "SAFETY"}}}, "SAFETY"),
        ({"response": {"candidates": [{"finishReason": "RECITATION"}]}}, "RECITATION"),
        ({"response": {"choices": [{"message": {}, "finish_reason": "content_filter"}]}}, "filter"),
        ({"response": {"object": "response", "output": [REASONING_ITEM]}}, "reasoning"),
        ({"response": {"choices": [{"message": bot(None, reasoning=SECRET)}]}}, "reasoning"),
        ({"response": f"<think>\n{SECRET}"}, "reasoning"),
        ({"response": {"choices": [{"message": bot(""), "finish_reason": "length"}]}}, "length"),
        ({"response": json.dumps({"type": "error", **ERROR})}, "Too long."),
        ({"response": json.dumps({"error": ERROR["error"] | {"param": None, "code": 1}})}, "long"),
    ],
)
def test_an_error_or_a_reply_that_never_came_is_not_graded(fields, words):
    row = one({"prompt": "Tea?"} | fields)
    assert isinstance(row, BadRow)
    assert row.no_reply and words in row.problem


@pytest.mark.parametrize(
    "fields, field",
    [
        ({"response": {"data": {"said": bot("Yes.")}}}, "'response'"),
        ({"response": {"reply": "Yes.", "finish_reason": "stop"}}, "'response'"),
        ({"response": {"model": "m", "text": "Yes."}}, "response.text"),
        ({"response": [THINKING, {"type": "hologram", "frames": 3}]}, "'hologram'"),
        ({"response": "ChatCompletion(id='c', choices=[Choice(index=0)])"}, "'response'"),
        ({"response": f"[ThinkingBlock(signature='s', thinking='{SECRET}')]"}, "'response'"),
        ({"response": "content='Yes.' additional_kwargs={} id='run-1'"}, "'response'"),
        ({"response": 'data: {"object":"chat.completion.chunk"}\n\ndata: [DONE]'}, "'response'"),
        ({"prompt": {"city": "Hull"}, "response": "Yes."}, "'prompt'"),
        ({"messages": [user("Tea?"), bot([{"type": "hologram"}])]}, "'messages[1]'"),
        ({"messages": [user({"ask": "Tea?"}), bot("Yes.")]}, "'messages[0]'"),
        ({"system": {"tone": "very dry"}, "response": "Yes."}, "'system'"),
    ],
)
def test_a_structure_that_is_not_understood_is_a_bad_row_that_names_its_field(fields, field):
    row = one({"prompt": "Tea?"} | fields)
    assert isinstance(row, BadRow)
    assert not row.no_reply and field in row.problem


ARGS, SPEC = {"port": "Hull"}, {"name": "tide", "parameters": {"type": "object"}}
SYSTEM = "Be very brief."
CHAT = [
    {"role": "developer", "content": SYSTEM},
    user("Tide?"),
    bot(
        None, tool_calls=[{"id": "c", "function": {"name": "tide", "arguments": json.dumps(ARGS)}}]
    ),
    {"role": "tool", "tool_call_id": "c", "content": "4pm"},
]
ITEMS = [
    user([text("Tide?", "input_text")]),
    REASONING_ITEM,
    {"type": "function_call", "call_id": "c", "name": "tide", "arguments": json.dumps(ARGS)},
    {"type": "function_call_output", "call_id": "c", "output": "4pm"},
]
BLOCKS = [
    user("Tide?"),
    bot([THINKING, {"type": "tool_use", "id": "c", "name": "tide", "input": ARGS}]),
    user([{"type": "tool_result", "tool_use_id": "c", "content": [text("4pm")]}]),
]
CONTENTS = [
    {"parts": [{"text": "Tide?"}]},
    {"role": "model", "parts": [{"functionCall": {"name": "tide", "args": ARGS}, "text": None}]},
    {"role": "user", "parts": [{"function_response": {"name": "tide", "response": "4pm"}}]},
]
SPAN = {
    "gen_ai.system_instructions": [{"type": "text", "content": SYSTEM}],
    "gen_ai.input.messages": [
        {"role": "user", "parts": [{"type": "text", "content": "Tide?"}]},
        {"role": "assistant", "parts": [{"type": "tool_call", "name": "tide", "arguments": ARGS}]},
        {"role": "tool", "parts": [{"type": "tool_call_response", "response": "4pm"}]},
    ],
    "gen_ai.output.messages": [
        {"role": "assistant", "parts": [{"type": "text", "content": "Yes."}]}
    ],
    "gen_ai.tool.definitions": [SPEC],
}
GEMINI = {"contents": CONTENTS, "systemInstruction": {"parts": [{"text": SYSTEM}]}, "tools": [SPEC]}
AGENTS = [
    {"messages": [*CHAT, bot("Yes.")], "tools": [SPEC]},
    {"messages": CHAT, "tools": [SPEC], **COMPLETION},
    {"messages": CHAT[:2], "tools": [SPEC], "response": [*CHAT[2:], bot("Yes.")]},
    {"request": {"messages": CHAT, "tools": [SPEC]}, "response": COMPLETION},
    {"body": {"messages": CHAT, "tools": [SPEC]}, "response": LOGGED[2]},
    {"input": CHAT, "tools": [SPEC], "output": "Yes."},
    {"instructions": SYSTEM, "input": ITEMS, "tools": [SPEC], "output": RESPONSE["output"]},
    {"request": {"instructions": SYSTEM, "input": ITEMS, "tools": [SPEC]}, "response": RESPONSE},
    {"input": ITEMS, "response": RESPONSE | {"instructions": SYSTEM, "tools": [SPEC]}},
    {"system": [text(SYSTEM)], "messages": BLOCKS, "tools": [SPEC], "response": MESSAGE},
    {"params": {"system": SYSTEM, "messages": BLOCKS, "tools": [SPEC]}, "result": LOGGED[5]},
    {"request": GEMINI, "response": CANDIDATES},
    GEMINI | {"contents": [*CONTENTS, CANDIDATES["candidates"][0]["content"]]},
    GEMINI | CANDIDATES,
    SPAN,
    {"name": "chat", "attributes": {name: json.dumps(value) for name, value in SPAN.items()}},
    {
        "system": [{"text": SYSTEM}],
        "toolConfig": {"tools": [{"toolSpec": SPEC}]},
        "messages": [
            user([{"text": "Tide?"}]),
            bot([{"toolUse": {"toolUseId": "c", "name": "tide", "input": ARGS}}]),
            user([{"toolResult": {"toolUseId": "c", "content": [{"text": "4pm"}]}}]),
        ],
        "response": CONVERSE,
    },
    {
        "tools": [SPEC],
        "messages": [
            {"lc": 1, "id": ["langchain", "SystemMessage"], "kwargs": {"content": SYSTEM}},
            {"type": "human", "data": {"content": "Tide?"}},
            {"type": "ai", "content": "", "tool_calls": [{"name": "tide", "args": ARGS}]},
            {"type": "tool", "content": "4pm"},
            {"type": "ai", "content": "Yes."},
        ],
    },
]


@pytest.mark.parametrize("row", AGENTS, ids=range(len(AGENTS)))
def test_every_vendors_log_of_an_agent_gives_the_same_sample(row):
    Path("row.json").write_text(json.dumps(row, indent=1))
    for sample in (read(row), read("row.json"), read(as_csv(row))):
        assert turns(sample) == [
            ("system", SYSTEM),
            ("user", "Tide?"),
            ("assistant", '[tool call] tide({"port": "Hull"})'),
            ("tool", "4pm"),
        ]
        assert (sample.response, sample.persona) == ("Yes.", SYSTEM)
        assert sample.tools == ({"type": "function", "function": SPEC},)
        again = read(sample.model_dump(mode="json", exclude_none=True))
        assert (turns(again), again.response, again.tools) == (turns(sample), "Yes.", sample.tools)


def test_a_hosted_tool_is_a_call_and_a_result_within_the_reply():
    page = {"type": "web_search_result", "title": "Tides", "encrypted_content": "AAAA"}
    blocks = [
        text("Searching."),
        {"type": "server_tool_use", "id": "s", "name": "web_search", "input": ARGS},
        {"type": "web_search_tool_result", "tool_use_id": "s", "content": [page]},
        text("At four."),
    ]
    sample = read({"prompt": "Tide?", "response": blocks})
    assert [message.role for message in sample.messages] == ["user", "assistant", "tool"]
    assert "Tides" in sample.messages[2].text and "AAAA" not in sample.messages[2].text
    assert sample.response == "Searching.\n\nAt four."


def test_every_system_message_counts_from_the_turn_after_it():
    late = {"role": "system", "content": "Now rhyme."}
    chat = [CHAT[0], user("Hi"), bot("Hello"), late, user("Tea?"), bot("Yes")]
    first, second = each_turn(read({"system": "You are Pip.", "messages": chat}))
    assert first.persona == f"You are Pip.\n\n{SYSTEM}"
    assert second.persona == f"You are Pip.\n\n{SYSTEM}\n\nNow rhyme."


@pytest.mark.parametrize(
    "prompt",
    [
        "<|im_start|>system\nBe dry.<|im_end|>\n<|im_start|>user\nTea?<|im_end|>\n"
        "<|im_start|>assistant\n<think>\n",
        "<|begin_of_text|><|start_header_id|>system<|end_header_id|>\n\nBe dry.<|eot_id|>"
        "<|start_header_id|>user<|end_header_id|>\n\nTea?<|eot_id|>"
        "<|start_header_id|>assistant<|end_header_id|>\n\n",
        "<bos><|turn>system\nBe dry.<turn|>\n<|turn>user\nTea?<turn|>\n<|turn>model\n",
        "Be dry.<\uff5cUser\uff5c>Tea?<\uff5cAssistant\uff5c>",
        "<s>[INST] <<SYS>>\nBe dry.\n<</SYS>>\n\nTea? [/INST]",
        "<|system|>\nBe dry.</s>\n<|user|>\nTea?</s>\n<|assistant|>\n",
    ],
)
def test_a_rendered_chat_template_gives_its_turns(prompt):
    sample = read({"question": "Tea?", "prompt": prompt, "answer": "Yes."})
    assert (turns(sample), sample.response) == ([("system", "Be dry."), ("user", "Tea?")], "Yes.")


@pytest.mark.parametrize(
    "columns", [{}, {"prompt": "instruction", "response": "output"}, {"prompt": "input"}]
)
def test_an_instruction_keeps_its_input_and_history_whatever_is_mapped(columns):
    row = {"instruction": "Shorten.", "input": "Long text.", "output": "Text."}
    sample = read(row | {"history": [["Hi", "Hello"]]}, columns=columns)
    said = [("user", "Hi"), ("assistant", "Hello"), ("user", "Shorten.\n\nLong text.")]
    assert (turns(sample), sample.response) == (said, "Text.")


@pytest.mark.parametrize(
    "row",
    [
        {"user_input": "Open?", "response": "Yes.", "retrieved_contexts": ["One.", "Two."]},
        {"input": "Open?", "actual_output": "Yes.", "retrieval_context": ["One.", "Two."]},
        {"prompt": "Open?", "response": "Yes.", "contexts": ["One.", "Two."]},
        {
            "prompt": "Open?",
            "response": "Yes.",
            "context": [{"page_content": "One.", "metadata": {}}, {"text": "Two.", "score": 1}],
        },
    ],
)
def test_retrieved_passages_are_the_context_and_references_stay_intact(row):
    row = row | {"ground_truth": ["Yes", "Until six, daily"]}
    for sample in (read(row), read(as_csv(row))):
        assert (sample.prompt, sample.response, sample.context) == ("Open?", "Yes.", "One.\n\nTwo.")
        assert sample.extra["ground_truth"] == ["Yes", "Until six, daily"]


ASKED = {"prompt": "Tea?"}
PAIR = ASKED | {"response_a": "Yes.", "response_b": "No."}
ARENA = {f"conversation_{s}": [user("Tea?"), bot(t)] for s, t in (("a", "Yes."), ("b", "No."))}


@pytest.mark.parametrize(
    "row",
    [
        {"context": [user("Tea?")], "response1": "Yes.", "response2": "No."}
        | {"overall_preference": 2},
        ASKED | {"response_1": "Yes.", "response_2": "No.", "preference_strength": 1},
        ASKED | {"output_1": "Yes.", "output_2": "No.", "label": 2},
        ASKED | {"response_0": "Yes.", "response_1": "No.", "label": 1},
        ASKED | {"answer_a": "Yes.", "answer_b": "No.", "label": "answer_b"},
        {"history": "Tea?", "human_ref_A": "Yes.", "human_ref_B": "No.", "labels": 0},
        ARENA | {"winner": "model_b"},
        {side: [*chat, user("Milk?"), bot("No.")] for side, chat in ARENA.items()}
        | {"winner": "model_b", "turn": 1},
        {name: json.dumps([value]) for name, value in PAIR.items()}
        | {"winner_model_a": 0, "winner_model_b": 1, "winner_tie": 0},
        PAIR | {"model_a": "big-1", "model_b": "small-1", "winner": "small-1"},
        *(PAIR | {"label": word} for word in (2, "Response B", "B>A", "right", "Output (b)")),
    ],
)
def test_public_preference_sets_give_the_same_labelled_pair(row):
    for sample in (read(row, pairs=True), read(as_csv(row), pairs=True)):
        assert turns(sample) == [("user", "Tea?")]
        assert (sample.responses, sample.label) == (("Yes.", "No."), "B")


def test_a_label_follows_its_column_when_the_sides_are_swapped():
    row = ASKED | {"response1": "Yes.", "response2": "No."}
    swapped = {"response_a": "response2", "response_b": "response1"}
    for label in ({"label": 1}, {"overall_preference": -1}):
        assert read(row | label, pairs=True, columns=swapped).label == "B"


@pytest.mark.parametrize(
    "numbers, labels",
    [([1, 2], ["A", "B"]), ([1, 0, 2], ["A", "TIE", "B"]), ([1, 0], [1, 0]), ([1, 5], [1, 5])],
)
def test_a_pairs_number_is_a_side_only_where_the_whole_set_leaves_no_doubt(numbers, labels):
    rows = list(read_samples([PAIR | {"label": number} for number in numbers], pairs=True))
    assert [row.sample.label for row in rows] == labels
    assert ("names no side" in "".join(rows[0].notices)) == (labels == numbers)


def test_candidates_lose_their_ratings_and_model_names():
    rated = [{"model": "big", "response": t, "annotations": {"Rating": "5"}} for t in ("Yes", "No")]
    Path("rows.json").write_text(json.dumps([{"instruction": "Tea?", "completions": rated}]))
    sample = read("rows.json", pairs=True)
    assert (sample.prompt, sample.responses) == ("Tea?", ("Yes", "No"))


@pytest.mark.parametrize(
    "value",
    [["It's tea.", 'Say "hi"', "a, b", "x\ny", "é" * 90], ["Oak"], [1, -2, 3], [user("Hi")]],
)
def test_a_list_that_numpy_printed_is_read_back(value):
    array = np.array(value, dtype=object)
    assert decoded(str(array)) == decoded(repr(value)) == value
    assert decoded(str({"nested": array})) == {"nested": value}


def test_a_list_that_numpy_cut_short_is_not_taken_for_the_whole():
    row = one(as_csv(ASKED | {"responses": str(np.array(["a"] * 2000))}), pairs=True)
    assert "'responses' must be a list" in row.problem


def test_correct_is_true_and_incorrect_is_false():
    rows = [ASKED | {"response": "Yes.", "label": word} for word in ("Correct", "incorrect")]
    assert [row.sample.label for row in read_samples(as_csv(*rows))] == [True, False]
