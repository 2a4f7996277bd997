"""A streamed reply that was logged as its list of events, put together again."""

from collections import defaultdict
from typing import Any

from judgekit.samples.family import EVENTS, Family, Json, NoReply, each, snake
from judgekit.samples.fields import as_text


def _reply(value: Json) -> list[Any] | None:
    if EVENTS not in value:
        return None
    events = [snake(event) for event in value[EVENTS]]
    kinds = {as_text(event.get("type")) for event in events}
    if "response.created" in kinds:  # The last of these holds all the output.
        outputs = (snake(event.get("response")).get("output") for event in reversed(events))
        return [next(filter(None, outputs), None)]
    if "message_start" in kinds or any("message_start" in event for event in events):
        return [_from_blocks(events)]
    if any(event.get("object") == "chat.completion.chunk" for event in events):
        return [_from_chunks(events)]
    return None


def _from_blocks(events: list[Json]) -> Json:
    """Anthropic's events, and Bedrock's, which wrap much the same in a key."""
    words: defaultdict[str, str] = defaultdict(str)
    calls: dict[str, Json] = {}
    for event in events:
        event = snake(event.get("content_block_start") or event.get("content_block_delta")) or event
        index = as_text(event.get("index", event.get("content_block_index")))
        block = snake(event.get("content_block") or snake(event.get("start")).get("tool_use"))
        delta = snake(event.get("delta"))
        if "name" in block:
            id = block.get("id", block.get("tool_use_id"))
            calls[index] = {"id": id, "name": block["name"], "arguments": ""}
        if index in calls:
            piece = delta.get("partial_json", snake(delta.get("tool_use")).get("input"))
            calls[index]["arguments"] += as_text(piece)
        words[index] += as_text(block.get("text")) + as_text(delta.get("text"))
    return _message("".join(words.values()), calls)


def _from_chunks(events: list[Json]) -> Json:
    """OpenAI's chunks, of the first choice."""
    words, calls = "", dict[str, Json]()
    for choice in (choice for event in events for choice in each(event, "choices")):
        delta = {} if choice.get("index") else snake(choice.get("delta"))
        words += as_text(delta.get("content") or delta.get("refusal"))
        for piece in each(delta, "tool_calls"):
            function = snake(piece.get("function"))
            started = {"id": piece.get("id"), "name": function.get("name"), "arguments": ""}
            made = calls.setdefault(as_text(piece.get("index")), started)
            made["arguments"] += as_text(function.get("arguments"))
    return _message(words, calls)


def _message(words: str, calls: dict[str, Json]) -> Json:
    if not words and not calls:
        raise NoReply("holds no reply")
    return {"role": "assistant", "content": words, "tool_calls": list(calls.values())}


FAMILY = Family("streamed reply", reply=_reply)
