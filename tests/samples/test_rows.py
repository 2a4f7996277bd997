import json
from datetime import date

import numpy as np
import pytest

from judgekit.errors import InputError
from judgekit.samples.model import Sample
from judgekit.samples.reader import BadRow, Row, read_samples, read_scripts


def user(text):
    return {"role": "user", "content": text}


def bot(text):
    return {"role": "assistant", "content": text}


def system(text):
    return {"role": "system", "content": text}


CALL = {"name": "tide", "arguments": '{"port": "Hull"}'}
CALL_TEXT = '[tool call] tide({"port": "Hull"})'
CHAT = [user("Hi"), bot("Hello"), user("Tea?"), bot("Yes")]
HISTORY = [("user", "Hi"), ("assistant", "Hello"), ("user", "Tea?")]
HH = "\n\nHuman: Hi\n\nAssistant: Hello\n\nHuman: Tea?\n\nAssistant:"


def read(row, **options):
    (found,) = read_samples([row], **options)
    assert isinstance(found, Row), found
    return found.sample


def problem(row, **options):
    (found,) = read_samples([row], **options)
    assert isinstance(found, BadRow), found
    return found.problem


def turns(sample):
    return [(message.role, message.text) for message in sample.messages]


@pytest.mark.parametrize(
    "row",
    [
        {"messages": CHAT},
        CHAT,
        {"Messages": json.dumps(CHAT)},
        {"messages": repr(CHAT)},
        {"messages": CHAT[:3], "response": "Yes"},
        {"messages": CHAT, "response": "Yes"},
        {"messages": CHAT, "prompt": "Hi"},
        {"messages": CHAT[:2], "prompt": "Tea?", "response": "Yes"},
        {"messages": [*CHAT, user("Bye")]},
        {"prompt": CHAT[:3], "completion": CHAT[3:]},
        {"prompt": HH, "response": "Yes"},
        {"text": HH + " Yes"},
        {"transcript": "User: Hi\nAssistant: Hello\nUser: Tea?\nAssistant: Yes\n"},
        {"transcript": "**USER:** Hi\r\n\r\n**AI:** Hello\r\n**User**: Tea?\r\n**ai:** Yes"},
        {"conversation_context": "User: Hi\nAssistant: Hello", "prompt": "Tea?", "response": "Yes"},
        {"conversation_context": CHAT[:3], "response": "Yes"},
        {"messages": [m | {"content": [{"type": "text", "text": m["content"]}]} for m in CHAT]},
        {
            "conversations": [
                {"from": speaker, "value": m["content"]}
                for speaker, m in zip(["human", "gpt"] * 2, CHAT, strict=True)
            ]
        },
    ],
)
def test_every_shape_of_one_conversation_gives_the_same_turns(row):
    sample = read(row)
    assert (turns(sample), sample.response, sample.extra) == (HISTORY, "Yes", {})


@pytest.mark.parametrize(
    "call, result",
    [
        (
            bot(None) | {"tool_calls": [{"id": "c1", "type": "function", "function": CALL}]},
            {"role": "tool", "tool_call_id": "c1", "content": "4pm"},
        ),
        ({"role": "assistant", "function_call": CALL}, {"role": "function", "content": "4pm"}),
        (
            {"from": "function_call", "value": '{"name": "tide", "arguments": {"port": "Hull"}}'},
            {"from": "observation", "value": "4pm"},
        ),
        (
            bot([{"type": "tool_use", "id": "c1", "name": "tide", "input": {"port": "Hull"}}]),
            user([{"type": "tool_result", "tool_use_id": "c1", "content": "4pm"}]),
        ),
    ],
)
def test_the_last_text_is_graded_or_else_the_tool_call(call, result):
    sample = read({"messages": [user("Tide?"), call, result, bot("At four.")]})
    assert turns(sample) == [("user", "Tide?"), ("assistant", CALL_TEXT), ("tool", "4pm")]
    assert sample.response == "At four."
    assert read({"messages": [*CHAT, user("Tide?"), call, result]}).response == CALL_TEXT


def test_media_is_named_and_hidden_reasoning_is_left_out():
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    reply = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "A cat."}]
    sample = read({"messages": [user(["Look", picture]), bot(reply)]})
    assert (sample.prompt, sample.response) == ("Look\n[image]", "A cat.")


def test_a_line_that_resembles_a_speaker_stays_in_its_turn():
    reply = "Titles:\nAI: a history\nSystem: a novel"
    assert read({"transcript": f"User: Books?\nAssistant: {reply}"}).response == reply


@pytest.mark.parametrize("text", ["", " a {# b {{ 6*7 }} <i>&\n", '[{"role": "x"}]', "User: hi"])
def test_a_response_is_kept_exactly(text):
    assert read({"prompt": "p", "response": text}).response == text


@pytest.mark.parametrize(
    "row, words",
    [
        ({"prompt": "p"}, "'response' is missing"),
        ({"prompt": "p", "response": None}, "'response' is missing"),
        ({"prompt": "p", "respnse": "r"}, "Did you mean 'respnse'?"),
        ({"prompt": "p", "output": "r"}, "--map response=output"),
        ({"question": "p", "response": "r"}, "--map prompt=question"),
        ({"mesages": CHAT}, "--map messages=mesages"),
        ({"messages": [user("Hi")]}, "no assistant turn"),
        ({"messages": CHAT[:3], "response": None}, "last user turn has no reply"),
        ({"messages": CHAT[:2], "prompt": "Tea?"}, "last user turn has no reply"),
        ({"messages": [user("Hi"), {"role": "robot", "content": "x"}]}, "'messages[1]'"),
        ({"messages": [user("Hi"), {"role": "assistant", "contnet": "x"}]}, "no 'content'"),
        ({"messages": "hello"}, "'messages' is neither"),
        ({"prompt": "p", "response_a": "a"}, "'response_b' is missing"),
        ({"prompt": "p", "response": "r", "never": [{"pattern": "("}]}, "'never' pattern"),
        (7, "must be an object"),
    ],
)
def test_a_bad_row_names_its_field(row, words):
    assert words in problem(row)


def test_a_bad_row_keeps_what_it_can():
    (bad,) = read_samples({"id": 7, "prompt": "p", "label": "yes", "team": "x"})
    assert (bad.sample.id, bad.sample.prompt, bad.sample.label) == ("7", "p", True)
    assert (bad.sample.extra, bad.where) == ({"team": "x"}, "row 1")


def test_a_response_with_no_prompt_is_read_with_a_notice():
    (row,) = read_samples({"response": "r"})
    assert "no prompt" in row.notices[0]


@pytest.mark.parametrize(
    "row",
    [
        {"chosen": HH + " Yes", "rejected": HH + " No"},
        {"chosen": HH + " Yes\n\nHuman: Good\n\nAssistant: Here", "rejected": HH + " No"},
        {"prompt": HH, "chosen": "Yes", "rejected": "No"},
        {"chosen": CHAT, "rejected": [*CHAT[:3], bot("No")]},
        {"prompt": "Hi", "messages": CHAT, "chosen": CHAT, "rejected": [*CHAT[:3], bot("No")]},
        {"prompt": CHAT[:3], "chosen": [bot("Yes")], "rejected": [bot("No")]},
        {"conversations": CHAT[:3], "chosen": bot("Yes"), "rejected": bot("No")},
        {"messages": CHAT, "chosen": "Yes", "rejected": "No"},
        {
            "input": {"messages": CHAT[:3]},
            "preferred_output": [bot("Yes")],
            "non_preferred_output": [bot("No")],
        },
    ],
)
def test_a_preference_splits_at_the_first_turn_that_differs(row):
    pair = read(row, pairs=True)
    assert (turns(pair), pair.responses, pair.label) == (HISTORY, ("Yes", "No"), "A")
    assert (pair.response, pair.extra) == (None, {})
    (single,) = read_samples(row)
    assert (single.sample.response, single.sample.label) == ("Yes", None)
    assert "chosen response is scored" in single.notices[-1]


def test_an_implicit_text_prompt_is_the_whole_words_that_both_sides_share():
    pair = read({"chosen": "The sky is blue.", "rejected": "The sky is black."}, pairs=True)
    assert (pair.prompt, pair.responses) == ("The sky is", ("blue.", "black."))


@pytest.mark.parametrize(
    "row, words",
    [
        ({"prompt": "p", "response": "r"}, "--against"),
        ({"prompt": "p", "response_a": "a", "respons_b": "b"}, "Did you mean 'respons_b'?"),
        ({"prompt": "p", "responses": ["a"]}, "two or more"),
        ({"prompt": "p", "chosen": "a"}, "'rejected' is missing"),
        (
            {"question": "p", "chosen": "Sure a", "rejected": "Sure b"},
            "--map prompt=question",
        ),
        ({"chosen": CHAT, "rejected": [user("Yo"), bot("No")]}, "assistant turn"),
    ],
)
def test_a_bad_pair_names_its_field(row, words):
    assert words in problem(row, pairs=True)


def test_a_script_needs_only_user_turns_and_keeps_the_whole_transcript():
    rows = [{"messages": ["Hi", "Tea?"]}, {"messages": CHAT}, {"prompt": "Hi", "response": "Yo"}]
    scripts = [[m.content for m in row.sample.messages] for row in read_scripts(rows)]
    assert scripts == [["Hi", "Tea?"], ["Hi", "Hello", "Tea?", "Yes"], ["Hi", "Yo"]]
    assert "needs a user turn" in next(read_scripts({"messages": [bot("Hi")]})).problem


@pytest.mark.parametrize(
    "fields, persona",
    [
        ({"messages": [system("Be brief."), *CHAT]}, "Be brief."),
        ({"messages": CHAT, "system": "Be brief."}, "Be brief."),
        ({"messages": [system("Be brief."), *CHAT], "persona": "A poet"}, "A poet"),
        ({"messages": CHAT, "persona_definition": "A poet"}, "A poet"),
        ({"messages": CHAT, "persona": {"name": "Bo", "never": ["lol"]}}, None),
        ({"messages": CHAT, "persona": "Name: Bo", "never": ["lol"]}, None),
    ],
)
def test_the_persona_falls_back_to_the_system_message(fields, persona):
    assert read(fields).persona == (persona or 'Name: Bo\n\n- Never say "lol".')


def test_columns_that_only_share_a_name_with_a_field_are_kept():
    others = {"system": "model-7b", "conversation": "c-17", "chosen": "left"}
    sample = read({"prompt": "p", "response_a": "a", "response_b": "b"} | others, pairs=True)
    assert (sample.extra, sample.persona, turns(sample)) == (others, None, [("user", "p")])


@pytest.mark.parametrize(
    "given, label",
    [
        *[(word, True) for word in (True, "TRUE", " Yes ", "pass")],
        *[(word, False) for word in (False, "false", "NO", "Fail")],
        *[("a", "A"), ("B", "B"), ("Tie", "TIE"), (0, 0), ("4", 4), ("4.5", 4.5), ("4,5", 4.5)],
        *[("\uff14.\uff15", 4.5), ("", None), (float("nan"), None)],
    ],
)
def test_labels_are_read_as_people_type_them(given, label):
    sample = read({"messages": CHAT, "label": given})
    assert (sample.label, type(sample.label), sample.extra) == (label, type(label), {})


@pytest.mark.parametrize("given", ["maybe", "1,234", "inf", "1e999", [1, 2]])
def test_an_unreadable_label_is_kept_and_does_not_stop_scoring(given):
    sample = read({"messages": CHAT, "label": given})
    assert (sample.label, sample.extra) == (None, {"raw_label": given})


def test_other_fields_survive_a_dump():
    others = {"n": float("nan"), "s": "a\ud83d", "d": date(2024, 1, 2), "v": np.array([1.5, 2])}
    dumped = json.loads(read({"messages": CHAT} | others).model_dump_json())
    assert [dumped[key] for key in others] == [None, "a\ufffd", "2024-01-02", [1.5, 2]]


def test_a_sample_is_read_as_itself_even_if_the_assistant_repeats_itself():
    sample = read({"id": "x", "messages": [*CHAT, bot("Yes")], "team": 1})
    assert isinstance(sample, Sample)
    assert read(sample) == sample


def test_missing_ids_pair_up_across_runs_over_the_same_prompts():
    def ids(prompts, response):
        rows = [{"prompt": prompt, "response": response} for prompt in prompts]
        return [row.sample.id for row in read_samples(rows)]

    first, second = ids("aba", "old"), ids("baa", "new")
    assert len(set(first)) == 3
    assert first == [second[1], second[0], second[2]]


def test_repeated_ids_get_a_suffix_and_a_notice():
    rows = list(read_samples({"id": name, "messages": CHAT} for name in ("a", "a~2", "a", "a~3")))
    assert [row.sample.id for row in rows] == ["a", "a~2", "a~3", "a~3~2"]
    assert [bool(row.notices) for row in rows] == [False, False, True, True]


def test_map_follows_dotted_paths_in_any_case():
    row = {"Q": "p", "out": {"choices": [{"text": "r"}]}, "scores": '{"gpt-3.5": {"v": 4}}'}
    columns = {"prompt": "q", "response": "out.choices.0.text", "label": "scores.gpt-3.5.v"}
    sample = read(row, columns=columns)
    assert (sample.prompt, sample.response, sample.label) == ("p", "r", 4)


def test_map_can_pick_a_side_or_share_a_column():
    row = {"prompt": "p", "response_a": "a", "response_b": "b"}
    sample = read(row, columns={"response": "response_b", "id": "prompt"})
    assert (sample.id, sample.prompt, sample.response) == ("p", "p", "b")


def test_mapped_sides_of_a_preference_are_not_kept():
    columns = {"chosen": "good", "rejected": "bad"}
    assert read({"prompt": "p", "good": "a", "bad": "b"}, columns=columns, pairs=True).extra == {}


@pytest.mark.parametrize("field", ["response", "label"])
def test_a_column_that_no_row_has_is_an_error_with_the_near_miss(field):
    with pytest.raises(InputError, match=r"no column 'anwser'\. Did you mean 'answer'"):
        list(read_samples([{"messages": CHAT, "answer": "r"}], columns={field: "anwser"}))


def test_a_mapped_label_may_be_left_out_of_some_rows_but_a_stream_says_so_at_once():
    rows = [{"messages": CHAT}, {"messages": CHAT, "ok": "yes"}]
    read_whole = read_samples(rows, columns={"label": "ok"})
    assert [(type(row), row.sample.label) for row in read_whole] == [(Row, None), (Row, True)]
    assert isinstance(next(read_samples(iter(rows), columns={"label": "ok"})), BadRow)


def parts(text):
    return [{"type": "text", "text": text}]


def test_content_parts_give_their_words_in_any_field():
    sample = read({"system": parts("Be brief"), "prompt": parts("Tea?"), "response": parts("Yes")})
    assert turns(sample) == [("system", "Be brief"), ("user", "Tea?")]
    assert (sample.persona, sample.response) == ("Be brief", "Yes")
    assert read({"prompt": "List", "response": [{"type": "tea"}]}).response == '[{"type": "tea"}]'


def test_a_logged_chat_completion_is_graded_by_its_message():
    logged = {"model": "m", "choices": [{"index": 0, "message": bot("Yes")}]}
    assert read({"messages": CHAT[:3], "response": logged}).response == "Yes"


def test_a_reply_that_is_given_twice_is_not_its_own_history_whatever_its_spacing():
    assert turns(read({"messages": CHAT, "response": " Yes\n"})) == HISTORY


def test_votes_beside_two_responses_are_not_the_pair():
    row = {"prompt": "Tea?", "response_a": "Yes", "response_b": "No"}
    sample = read(row | {"chosen": "b", "rejected": "a"}, pairs=True)
    assert (sample.responses, sample.label, sample.extra["chosen"]) == (("Yes", "No"), None, "b")


@pytest.mark.parametrize("column", [["a", "b"], {"0": "a", "1": "b"}])
def test_whole_columns_are_not_judged_as_one_row(column):
    assert "whole columns" in problem({"prompt": column, "response": column})


def test_a_null_response_is_called_null():
    assert "null" in problem({"prompt": "Tea?", "response": None})


def test_a_typed_transcript_keeps_its_turns_however_they_are_spaced():
    sample = read({"messages": "Human: Hi\n\nAssistant: Hello\nHuman: Tea?\nAssistant: Yes"})
    assert (turns(sample), sample.response) == (HISTORY, "Yes")


def test_text_above_the_first_speaker_becomes_the_persona_only_with_a_notice():
    chat = "User: Tea?\nAssistant: Yes"
    titled, bare = read_samples([{"messages": f"Chat of 3 May\n{chat}"}, {"messages": chat}])
    assert "before the first speaker" in titled.notices[0]
    assert bare.notices == ()
