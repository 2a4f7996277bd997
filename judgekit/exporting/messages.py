"""Messages and tools, as chat APIs and chat templates take them."""

import json
from collections.abc import Iterable
from contextlib import suppress

from judgekit.messages import Message
from judgekit.results.table import Record
from judgekit.samples.model import Sample


def for_api(messages: Iterable[Message]) -> list[Record]:
    """In OpenAI's shape, where a call's arguments are a string."""
    return [message.model_dump(mode="json", exclude_none=True) for message in messages]


def for_template(messages: Iterable[Message]) -> list[Record]:
    """As Transformers has them. A template would write a string of arguments in quotes."""
    records = for_api(messages)
    for function in (call["function"] for r in records for call in r.get("tool_calls", ())):
        # Arguments that the model left broken stay as it wrote them.
        with suppress(ValueError, RecursionError):
            parsed = json.loads(function["arguments"] or "{}")
            function["arguments"] = parsed if isinstance(parsed, dict) else function["arguments"]
    return records


def offered_tools(sample: Sample) -> Record:
    return {"tools": list(tools)} if (tools := sample.tools) else {}
