"""What comes before a row's response: its system messages, earlier turns, prompt and context."""

from contextlib import suppress
from typing import Any

from judgekit.errors import InputError
from judgekit.messages import Message
from judgekit.samples.conversations import holds_messages, parse_messages, said
from judgekit.samples.family import ask, snake
from judgekit.samples.fields import Fields, as_text, is_blank, likely_column, missing
from judgekit.samples.literals import decoded
from judgekit.samples.model import is_dump
from judgekit.samples.reasoning import visible
from judgekit.samples.transcripts import is_transcript

_PASSAGE = ("page_content", "text", "content", "passage_text")
_ABOUT_PASSAGE = {
    "title",
    "id",
    "type",
    "score",
    "rank",
    "url",
    "source",
    "metadata",
    "is_selected",
}


def history(row: Fields, reply: list[Message] | None = None) -> list[Message]:
    """The turns in the row's `system`, `conversation_context`, `messages` and `prompt`.

    `reply` is what follows them: where `messages` ends with it too, that copy is left off. It is
    empty if several responses follow, and None if the row has no response of its own.
    """
    messages = _earlier(row)
    if not is_blank(row.get("messages")):
        messages += parse_messages(row["messages"], "messages", row)
    if reply and messages and not is_dump(row) and _ends_with(messages, reply):
        del messages[-len(reply) :]
    prompt = prompt_turns(row)
    ends_with_reply = bool(messages) and messages[-1].role == "assistant"
    if (reply is not None and ends_with_reply) or not all(turn in messages for turn in prompt):
        messages += prompt
    if is_instruction(row.get("system")):
        system = _system(row)
        if not any(m.role == "system" and system.content in m.content for m in messages):
            messages.insert(0, system)
    return messages


def prompt_turns(row: Fields) -> list[Message]:
    value = row.get("prompt")
    if is_blank(value) or value == []:
        return []
    is_request = holds_messages(snake(decoded(value)).get("messages"))
    if is_request or holds_messages(value) or (isinstance(value, str) and ask("text", value)):
        return parse_messages(value, "prompt", row)
    if isinstance(value, str) and is_transcript(value) and value.rstrip().endswith("\nAssistant:"):
        return [message for message in parse_messages(value, "prompt") if message.content]
    return said("user", value, "prompt", row)


def check_prompt(row: Fields, messages: list[Message]) -> None:
    """A response may stand alone, but not while its prompt lies unread under another name."""
    if "prompt" in row or "messages" in row or any(m.role == "user" for m in messages):
        return
    for field in ("prompt", "messages"):
        if likely_column(field, row):
            raise missing(field, row)


def is_instruction(system: Any) -> bool:
    """A `system` of one word, such as `gpt-4o`, names the system that answered."""
    text = as_text(system).strip()
    return len(text.split()) > 1 or not text.isascii()


def has_preamble(messages: Any) -> bool:
    is_text = isinstance(messages, str) and decoded(messages) is messages and messages.strip()
    return bool(is_text) and not is_transcript(messages) and not ask("text", messages)


def passages(value: Any) -> str:
    return "\n\n".join(map(_passage, value)) if isinstance(value, list) else as_text(value)


def _passage(value: Any) -> str:
    """A retriever's document gives its words. Any other record is the source as it stands."""
    fields = snake(value)
    key = next((key for key in _PASSAGE if isinstance(fields.get(key), str)), None)
    if key is None or not fields.keys() <= {key, *_ABOUT_PASSAGE}:
        return as_text(value)
    return "\n".join(filter(None, (as_text(fields.get("title")), fields[key])))


def _system(row: Fields) -> Message:
    value = row["system"]
    if holds_messages(value) and not isinstance(value, str):
        turns = parse_messages(value, "system")
    else:
        turns = said("system", value, "system", row)
    return Message(role="system", content="\n\n".join(turn.content for turn in turns))


def _ends_with(messages: list[Message], reply: list[Message]) -> bool:
    def told(turns: list[Message]) -> list[tuple[str, str]]:
        return [(turn.role, visible(turn).text.strip()) for turn in turns]

    return bool(reply[-1].text) and told(messages[-len(reply) :]) == told(reply)


def _earlier(row: Fields) -> list[Message]:
    value = row.get("conversation_context")
    if is_blank(value):
        return []
    if isinstance(value, str) and not holds_messages(value):
        with suppress(InputError):
            return parse_messages(value, "conversation_context")
        return [Message(role="user", content=value)]
    return parse_messages(value, "conversation_context", row)
