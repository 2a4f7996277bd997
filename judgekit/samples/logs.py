"""Finding a row's conversation where logs keep it: in a request, a reply or a family's columns."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from judgekit.samples.conversations import holds_messages, is_tool_use
from judgekit.samples.family import ask, row_families, snake
from judgekit.samples.fields import REPLY_FIELDS, Fields, as_text, listed, lookup, standard_name
from judgekit.samples.literals import decoded
from judgekit.samples.replies import is_logged
from judgekit.samples.transcripts import is_transcript

_REQUESTS = (
    *("request.body", "request", "request_body", "body", "params", "modelInput", "inputs"),
    *("input.inputBodyJson", "input"),
)
_ASKED = frozenset({"messages", "contents", "input", "prompt", "inputText"})
_REPLIES = ("output", "outputs", "result", "response_body", "modelOutput")
_REPLIES_INSIDE = ("output.outputBodyJson", "outputs.output", "outputs.messages", "output.messages")
# Where tracers say what a record is, and the kinds that answer no user.
_KIND = re.compile(r"(^|[._])(run_type|span[._]kind|operation\.name)$")
_OTHER_KIND = re.compile(
    r"(execute_)?tool|embeddings?|retriev(er|al)|reranker|parser|prompt|guardrail|evaluator"
    r"|create_agent"
)
_MODELS = ("model", "modelId", "request.model", "request.body.model", "body.model", "input.model")
_NAMES = ("type", "kind", "event", "operation", "name")


def recognise(row: Fields) -> None:
    """Fill in the fields that the row holds under other names. Its own fields stand."""
    is_log = row.awaits_prompt and _take_request(row)
    if not row.has(*REPLY_FIELDS) and (is_log or not is_answered(row)):
        _take_reply(row, is_log)
    for family in row_families((*row, *row.origins.values())):
        taken = dict(row.origins)
        if family.row:
            family.row(row)
        if row.origins != taken:
            row.formats[family.name] = None
    context = row.structure("context")
    if "messages" not in row and isinstance(context, list) and holds_messages(context):
        row.move("conversation_context" if "prompt" in row else "messages", "context")
    text = row.get("text")
    if row.awaits_prompt and isinstance(text, str) and is_transcript(text):
        row.move("messages", "text")
    _take_tool_use(row)
    is_traced = bool(row.origins and _kind_columns(tuple(row)))
    row.logged |= is_traced or (is_log and not row.has("chosen"))
    if is_log and "messages" in row and not is_answered(row):
        row.setdefault("response", None)  # A reply in the request's history answers another turn.


@lru_cache(maxsize=256)
def _kind_columns(names: tuple[str, ...]) -> list[str]:
    return [name for name in names if _KIND.search(name)]


def other_kind(record: Mapping[str, Any]) -> str | None:
    """What a tracer says that a record is, if that is no chat: an embedding or a tool's run."""
    if "prompt" in record or "messages" in record:
        return None
    for holder in (record, decoded(record.get("attributes"))):
        for name in _kind_columns(tuple(holder)) if isinstance(holder, dict) else ():
            if _OTHER_KIND.fullmatch(kind := as_text(holder[name]).lower()):
                return kind
    return None


def kind_of(record: Mapping[str, Any], row: Fields, *, understood: bool) -> str | None:
    """What a record of a log is, if it neither asks nor answers, or names another kind of call."""
    named = next((value for key in _NAMES if isinstance(value := record.get(key), str)), "")
    is_traced = row.logged and "prompt" not in record and "messages" not in record
    if is_traced and _OTHER_KIND.fullmatch(as_text(record.get("type")).lower()):
        return named.lower()
    if understood:
        return None
    models = (lookup(record, path) for path in _MODELS)
    if any(isinstance(model, str) and "embed" in model.lower() for model in models):
        return "embedding"
    is_call = row.has("prompt", "messages", *REPLY_FIELDS)
    return None if is_call else named or f"fields {listed(record)}"


def _take_tool_use(row: Fields) -> None:
    """Calls in a column of their own belong to the response, unless the row has turns."""
    used = {key: decoded(value) for key, value in snake(row).items() if is_tool_use(key)}
    used = {key: value for key, value in used.items() if _holds_calls(value)}
    if used and "messages" not in row and isinstance(row.get("response", []), str | None):
        path = " + ".join((row.origins.get("response", "response"), *used))
        turn = {"role": "assistant", "content": row.get("response"), **used}
        row.take("response", path, turn, replace=True)


def _holds_calls(value: Any) -> bool:
    calls = map(snake, value) if isinstance(value, list) and value else [{}]
    return all(not call.keys().isdisjoint(("name", "function", "tool_name")) for call in calls)


def _take_request(row: Fields) -> bool:
    for column in _REQUESTS:
        request = row.structure(column)
        if isinstance(request, list) and holds_messages(request):
            return row.take("messages", column)
        if isinstance(request, dict) and not _ASKED.isdisjoint(request):
            if column in row:
                del row[column]
            for name, value in request.items():
                row.take(standard_name(name), f"{column}.{name}", value)
            if holds_messages(row.get("input")):
                row.move("messages", "input")
            elif "input" in request and "messages" not in row:
                row.move("prompt", "input")
            elif "inputText" in request:
                row.move("prompt", "inputText")
            row.take("system", f"{column}.instructions", request.get("instructions"))
            return True
    return False


def _take_reply(row: Fields, is_log: bool) -> None:
    if own := {"choices", "candidates", "object", "stop_reason"}.intersection(row):
        whole = {key: decoded(value) for key, value in row.items() if key not in row.origins}
        if is_logged(whole):
            row.take("response", min(own), whole)
    for column in (*_REPLIES, *_REPLIES_INSIDE):
        value = row.structure(column)
        if is_logged(value) or holds_messages(value) or (is_log and isinstance(value, str)):
            row.take("response", column, value)


def is_answered(row: Fields) -> bool:
    messages = row.structure("messages")
    if not isinstance(messages, list) or not messages:
        return bool(messages)
    last = snake(messages[-1])
    last = (ask("message", last) or [last])[-1]
    return last.get("role", last.get("from")) not in ("user", "human", "tool")
