import json

import pytest

import judgekit
from judgekit import JudgeConfig
from judgekit.samples.reader import read_samples
from tests.support.judges import FakeJudge, writes
from tests.support.server import ScriptedServer, completion, error

TOOLS = [{"name": "track", "input_schema": {"type": "object"}}]
ORDER = '{"order": 7, "full": true}'


def call(arguments=ORDER, id="old", name="track"):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def exchange(question, *results):
    yield {"role": "user", "content": question}
    for result in results:
        yield {"role": "assistant", "tool_calls": [call()]}
        yield {"role": "tool", "tool_call_id": "old", "content": result}
    yield {"role": "assistant", "content": "Old reply"}


LOG = {"tools": TOOLS, "messages": [*exchange("Where?", "packed"), *exchange("Now?", "sent")]}


def agent(*calls):
    def answer(body):
        last = body["messages"][-1]
        if last["role"] == "tool":
            return completion(f"It is {last['content']}.")
        return completion(None, tool_calls=list(calls), finish_reason="tool_calls")

    return answer


def play(answer, script=LOG, **options):
    with ScriptedServer(answer) as server:
        assistant = JudgeConfig(model="openai:m", base_url=server.url, retries=0)
        return judgekit.replay(script, assistant, **options), server.requests


@pytest.mark.parametrize(
    "made", [call('{"full":true,"order":7}', "new"), call(json.loads(ORDER), None)]
)
def test_a_call_gets_the_result_that_its_turn_recorded_however_it_is_spelled(made):
    chats, requests = play(agent(made))
    assert requests[0]["tools"] == [
        {"type": "function", "function": {"name": "track", "parameters": {"type": "object"}}}
    ]
    asked, answered = requests[1]["messages"][-2:]
    assert asked["tool_calls"][0]["id"] == answered["tool_call_id"] != "old"
    words = [m.content for m in chats[0].messages if m.role == "assistant" and m.content]
    assert words == ["It is packed.", "It is sent."]
    assert chats.summary().turns == 2
    (row,) = read_samples(chats)
    assert (row.sample.response, len(row.sample.tools)) == ("It is sent.", 1)


def test_a_resumed_run_keeps_the_calls_of_stored_replies():
    with ScriptedServer(agent(call())) as server:
        assistant = JudgeConfig(model="openai:m", base_url=server.url)
        whole, works = judgekit.replay(LOG, assistant), server.handler
        server.handler = lambda b: (
            error(401, "No.") if b["messages"][-1]["role"] == "tool" else works(b)
        )
        with pytest.raises(judgekit.RunStopped):
            judgekit.replay(LOG, assistant)
        server.handler = works
        resumed = judgekit.replay(LOG, assistant)
    assert resumed == whole
    assert resumed.summary().usage.cached > 0


def test_results_of_parallel_calls_follow_their_ids_and_not_their_order():
    calls = [call('{"order": 1}', "a"), call('{"order": 2}', "b")]
    messages = [
        {"role": "user", "content": "Where?"},
        {"role": "assistant", "tool_calls": calls},
        {"role": "tool", "tool_call_id": "b", "content": "lost"},
        {"role": "tool", "tool_call_id": "a", "content": "here"},
    ]
    (chat,), _ = play(agent(*calls), {"tools": TOOLS, "messages": messages})
    assert [m.content for m in chat.messages if m.role == "tool"] == ["here", "lost"]


@pytest.mark.parametrize("made", [call('{"order": 8}'), call(name="refund"), call('{"order')])
def test_a_call_that_was_not_recorded_ends_the_script_and_is_named(made):
    chats, requests = play(agent(made))
    playing, function = chats[0].replay, made["function"]
    assert (chats[0].messages, playing.reason, len(requests)) == ((), "unrecorded_call", 1)
    assert f"{function['name']}({function['arguments']})" in playing.error
    assert not chats.summary().unfinished


def test_an_assistant_that_only_calls_tools_is_stopped():
    (chat,), requests = play(lambda body: completion(None, tool_calls=[call()]))
    assert (chat.replay.reason, len(requests)) == ("tool_loop", 10)


def test_tools_can_be_kept_from_the_assistant():
    _, requests = play(lambda body: completion("No idea."), tools=False)
    assert ["tools" in body for body in requests] == [False, False]


@pytest.mark.parametrize(
    ("name", "script", "warning"),
    [("local:m", LOG, "is not given tools"), ("m", LOG | {"tools": None}, "has no `tools`")],
)
def test_a_replay_that_cannot_offer_tools_says_so(name, script, warning, caplog):
    model = FakeJudge(lambda request: writes("No idea."), name=name)
    judgekit.replay(script, model)
    assert warning in caplog.text
    assert not model.requests[0].tools
