import asyncio
import json
import sys
from pathlib import Path

import pytest
from openai.types.chat import ChatCompletionMessage

import judgekit
from tests.support.runs import command, saved

SCRIPTS = [{"id": "a", "messages": ["one", "two"]}, {"id": "b", "messages": ["three"]}]


async def later(messages):
    await asyncio.sleep(0)
    return "Hello."


@pytest.mark.parametrize(
    "function",
    [
        lambda messages: "Hello.",
        later,
        lambda messages: later(messages),
        lambda messages: asyncio.run(later(messages)),
        lambda messages: {"role": "assistant", "content": "<think>Hm.</think>Hello."},
        lambda messages: {"content": [{"type": "text", "text": "Hello."}]},
        lambda messages: ChatCompletionMessage(role="assistant", content="Hello."),
    ],
)
def test_any_function_is_an_assistant(function):
    assert [c.messages[-1].content for c in judgekit.replay(SCRIPTS, function)] == ["Hello."] * 2


def test_a_function_gets_plain_messages_a_script_at_a_time_and_is_always_asked():
    seen = []

    def assistant(messages):
        seen.append(messages)
        return f"reply {len(seen)}"

    for _ in range(2):
        chats = judgekit.replay(SCRIPTS, assistant, system="Be kind.")
    assert seen[1] == [
        {"role": "system", "content": "Be kind."},
        {"role": "user", "content": "one"},
        {"role": "assistant", "content": "reply 1"},
        {"role": "user", "content": "two"},
    ]
    assert [chat.messages[-1].content for chat in chats] == ["reply 5", "reply 6"]
    assert chats.summary().usage.requests == 3


@pytest.mark.parametrize(
    ("fail", "words"),
    [
        (lambda: 1 / 0, "ZeroDivisionError"),
        (lambda: next(iter(())), "StopIteration"),
        (sys.exit, "SystemExit"),
        (lambda: None, "returned NoneType"),
        (lambda: {"role": "user", "content": "Hi"}, "one assistant message"),
    ],
)
def test_a_failure_ends_only_its_script_and_is_said(fail, words, caplog):
    a, b = judgekit.replay(SCRIPTS, lambda m: fail() if m[-1]["content"] == "two" else "Hello.")
    assert (a.messages, a.replay.failed_turn, b.messages[-1].content) == ((), 2, "Hello.")
    assert words in a.replay.error
    assert words in caplog.text


def test_a_functions_tool_call_gets_the_recorded_result():
    call = {"id": "c", "type": "function", "function": {"name": "tide", "arguments": "{}"}}
    calling = {"role": "assistant", "content": None, "tool_calls": [call]}
    result = {"role": "tool", "tool_call_id": "c", "content": "High."}
    log = {"messages": [{"role": "user", "content": "Tide?"}, calling, result]}
    (chat,) = judgekit.replay(log, lambda m: f"It is {m[-1]['content']}" if m[1:] else calling)
    assert chat.messages[-1].content == "It is High."


def test_an_option_that_a_function_cannot_take_is_named(caplog):
    judgekit.replay(SCRIPTS, lambda messages: "Hello.", temperature=0.5, max_cost=1)
    assert all(name in caplog.text for name in ("temperature", "cost"))


@pytest.fixture
def bot(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("my_bot.py").write_text("def reply(messages):\n    print('noise')\n    return 'Hello.'\n")
    yield saved("scripts.jsonl", SCRIPTS)
    sys.modules.pop("my_bot", None)


@pytest.mark.parametrize("name", ["python:my_bot:reply", "my_bot.py:reply"])
def test_the_command_loads_a_function_whose_prints_stay_out_of_the_transcripts(bot, name):
    lines = command(f"replay {bot} --assistant {name}").stdout.splitlines()
    assert [json.loads(line)["messages"][-1]["content"] for line in lines] == ["Hello."] * 2


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("my_bot.py:repyl", "Did you mean `reply`"),
        ("my_bot.py", "FILE.py:FUNCTION"),
        ("python:no_bot:reply", "Cannot load no_bot"),
        ("my_bot.py:reply --out my_bot.py", "is an input"),
    ],
)
def test_a_wrong_name_is_refused(bot, arguments, words):
    assert words in command(f"replay {bot} --assistant {arguments}", 2).stderr
