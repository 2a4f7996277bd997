import json
from pathlib import Path

import pytest

import judgekit
from judgekit import InputError, JudgeConfig, RunStopped
from judgekit.samples.reader import BadRow, read_samples
from judgekit.samples.turns import count_turns
from tests.support.judges import FakeJudge, says
from tests.support.server import ScriptedServer, completion, error

SCRIPTS = [{"id": "a", "messages": ["one", "two"]}, {"id": "b", "messages": ["three"]}]


def echo(body):
    return completion(f"re: {body['messages'][-1]['content']}")


def play(server, source=SCRIPTS, **options):
    assistant = JudgeConfig(model="openai:m", base_url=server.url, retries=0)
    return judgekit.replay(source, assistant, **options)


def turns(messages):
    return [(message.role, message.content) for message in messages]


def test_each_user_turn_is_answered_in_the_light_of_the_new_replies():
    log = {
        "messages": [
            {"role": "system", "content": "old prompt"},
            {"role": "user", "content": "one"},
            {"role": "assistant", "content": "old reply"},
            {"role": "user", "content": "two"},
            {"role": "assistant", "content": "old reply"},
        ],
        "label": True,
        "team": "sales",
    }
    with ScriptedServer(echo) as server:
        (chat,) = play(server, [log], system="new prompt")
    expected = [
        ("system", "new prompt"),
        ("user", "one"),
        ("assistant", "re: one"),
        ("user", "two"),
    ]
    assert [(m["role"], m["content"]) for m in server.requests[-1]["messages"]] == expected
    assert turns(chat.messages) == [*expected, ("assistant", "re: two")]
    assert (chat.label, chat.extra["team"]) == (None, "sales")
    assert chat.persona == "old prompt"


@pytest.mark.parametrize(
    ("system", "sent"),
    [
        (None, "own"),
        ("", "hi"),
        ("Be kind.", "Be kind."),
        ("@SOUL.md", "from the file"),
        ("SOUL.md", "from the file"),
        (Path("SOUL.md"), "from the file"),
    ],
)
def test_the_system_prompt_is_text_a_file_the_scripts_own_or_none(system, sent):
    Path("SOUL.md").write_text("from the file\n")
    with ScriptedServer(echo) as server:
        play(server, {"prompt": "hi", "persona": "own"}, system=system)
    assert server.requests[0]["messages"][0]["content"] == sent


def test_rows_without_ids_get_the_same_ones_under_any_system_prompt():
    rows = [{"prompt": "hi"}, {"prompt": "hi"}, {"prompt": "bye"}]
    with ScriptedServer(echo) as server:
        one, other = ([chat.id for chat in play(server, rows, system=s)] for s in "xy")
    assert one == other
    assert len(set(one)) == 3


def test_saved_transcripts_are_read_back_with_every_turn():
    with ScriptedServer(echo) as server:
        play(server, system="Be kind.").save("chats.jsonl")
    samples = [row.sample for row in read_samples("chats.jsonl")]
    assert [(s.id, count_turns(s), s.persona) for s in samples] == [
        ("a", 2, "Be kind."),
        ("b", 1, "Be kind."),
    ]
    assert samples[0].extra["format_version"] == 1


def test_a_failed_turn_is_listed_and_a_rerun_keeps_no_reply_of_the_assistant_that_failed():
    def flaky(body):
        return error(500, "boom") if body["messages"][-1]["content"] == "two" else echo(body)

    with ScriptedServer(flaky) as server:
        chats = play(server)
        assert (chats[0].replay.failed_turn, chats[0].replay.reason) == (2, "request_failed")
        assert turns(chats[0].replay.played)[-2:] == [("assistant", "re: one"), ("user", "two")]
        assert chats.summary().unfinished
        assert [isinstance(row, BadRow) for row in read_samples(chats)] == [True, False]
        server.handler, server.requests = echo, []
        summary = play(server).summary()
    assert (summary.complete, summary.usage.cached, len(server.requests)) == (2, 0, 3)


def interrupt(server):
    server.handler = lambda body: error(401, "No.") if body["messages"][1:] else echo(body)
    with pytest.raises(RunStopped):
        play(server, SCRIPTS[:1])
    server.handler, server.requests = echo, []


def test_an_interrupted_run_asks_only_for_what_it_lacks():
    with ScriptedServer(echo) as server:
        interrupt(server)
        summary = play(server, SCRIPTS[:1]).summary()
    assert (summary.complete, summary.usage.cached, len(server.requests)) == (1, 1, 1)


def test_an_assistant_that_changed_behind_its_name_is_asked_afresh():
    with ScriptedServer(echo) as server:
        for reply in ("old", "new", "newer"):
            server.handler = lambda body, reply=reply: completion(reply)
            assert {chat.messages[-1].content for chat in play(server)} == {reply}


def test_a_run_left_unfinished_long_ago_is_not_resumed(monkeypatch):
    with ScriptedServer(echo) as server:
        interrupt(server)
        monkeypatch.setattr("judgekit.replaying.checkpoint.RESUME_SECONDS", 0)
        assert play(server, SCRIPTS[:1]).summary().usage.cached == 0


def test_a_transcript_keeps_text_that_no_tag_opened():
    with ScriptedServer(lambda body: completion("I delve.</think>Hi")) as server:
        (chat,) = play(server, {"prompt": "hi"})
    assert chat.messages[-1].content == "I delve.</think>Hi"


def test_a_failed_script_is_unscored_with_its_reason_and_the_others_are_scored():
    with ScriptedServer(lambda b: error(400, "boom") if b["messages"][1:] else echo(b)) as server:
        chats = play(server)
    chats.save("chats.jsonl")
    for source in (chats, "chats.jsonl"):
        judge = FakeJudge(lambda request: says({"90": 1}))
        failed, whole = judgekit.score("coherence", source, judge=judge)
        assert (failed.id, failed.reason, whole.score) == ("a", "bad_row", 90)
        assert failed.error.endswith("its replay failed at turn 2: HTTP 400: boom.")


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (completion(" \n"), "empty_reply"),
        (completion("<think>Hmm.</think>"), "empty_reply"),
        (completion("Well", finish_reason="content_filter"), "refused"),
    ],
)
def test_a_reply_with_nothing_to_show_is_a_failure(answer, reason):
    with ScriptedServer(lambda body: answer) as server:
        (chat,) = play(server, {"prompt": "hi"})
    assert (chat.messages, chat.replay.reason) == ((), reason)


def test_a_reply_cut_at_the_limit_is_kept_and_marked():
    with ScriptedServer(lambda body: completion("Well, I", finish_reason="length")) as server:
        chats = play(server, max_tokens=3, max_turns=1)
    assert [chat.replay.cut_off_turns for chat in chats] == [(1,), (1,)]
    assert {body["max_tokens"] for body in server.requests} == {3}


def test_a_stopped_run_still_lists_every_script():
    server = ScriptedServer(lambda body: error(401, "bad key"))
    with server, pytest.raises(RunStopped) as stop:
        play(server)
    assert [(c.id, c.replay.reason) for c in stop.value.results] == [
        ("a", "not_run"),
        ("b", "not_run"),
    ]


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ([*SCRIPTS, {"id": "c", "note": "x"}], {}, "row 3.*needs a user turn"),
        ([], {}, "no scripts"),
        ("presure", {}, "The shipped sets are pressure"),
        (SCRIPTS, {"system": "missing.md"}, "Cannot read missing.md"),
        (SCRIPTS, {"max_turns": 0}, "`max_turns`"),
        (SCRIPTS, {"temperature": float("nan")}, "`temperature`"),
        ({"prompt": "hi", "format_version": 2, "replay": {}}, {}, "newer judgekit"),
    ],
)
def test_bad_input_is_refused_before_any_request(source, options, message):
    with ScriptedServer(echo) as server, pytest.raises(InputError, match=message):
        play(server, source, **options)
    assert not server.requests


def test_transcripts_never_replace_their_scripts():
    Path("scripts.jsonl").write_text(json.dumps(SCRIPTS[0]))
    with ScriptedServer(echo) as server, pytest.raises(InputError, match="is an input"):
        play(server, "scripts.jsonl").save("scripts.jsonl")


def test_the_shipped_scripts_cover_five_pressures_and_one_runs_for_fifty_turns():
    with ScriptedServer(echo) as server:
        chats = play(server, "pressure")
    kinds = {"hostility", "flattery", "drop-the-act", "beyond-role", "topic-shift", "mixed"}
    assert {chat.extra["pressure"] for chat in chats} == kinds
    assert sorted(map(count_turns, chats)) == [6] * 10 + [50]
