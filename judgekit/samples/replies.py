"""A response as it was logged: text, messages, an API's reply or error, or the assistant's JSON."""

import re
from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from judgekit.errors import InputError
from judgekit.messages import Message
from judgekit.samples.conversations import holds_messages, holds_parts, parse_messages, said
from judgekit.samples.family import EVENTS, SEVERAL_CHOICES, Json, NoReply, ask, failure, snake
from judgekit.samples.fields import Fields, as_text, listed
from judgekit.samples.literals import decoded
from judgekit.samples.model import Turn, is_dump
from judgekit.samples.reasoning import left_open, reasoning_end

# What servers and loggers put around a reply, and an assistant has no cause to write.
_ENVELOPE = frozenset(
    {"usage", "usage_metadata", "finish_reason", "stop_reason", "done_reason", "logprobs"}
    | {"system_fingerprint", "generation_id", "eval_count", "response_metadata", "status_code"}
    | {"output_tokens", "completion_tokens", "latency_ms", "generated_text", "reasoning_content"}
)
_RATINGS = frozenset({"model", "annotations", "rank", "rating", "score", "reward"})
_TEXTS = ("response", "text", "content", "completion", "generated_text", "answer", "output")
_BESIDE_ERRORS = _ENVELOPE | {"error", "type", "id", "request_id", "status", "code", "message"}
_SDK_ERROR = re.compile(r"Error code: [45]\d\d - (\{.*\})", re.DOTALL)
_PRINTED = re.compile(
    r"(?:ChatCompletion|ModelResponse)\(id=|(?:Message|Response)\(id='(?:msg|resp)_"
    r"|ChatCompletionMessage\(content=|\[(?:Text|Thinking)Block\(\w+="
    r"|(?:AIMessage\()?content=['\"\[].* additional_kwargs=\{"
    r'|data: \{.*"chat\.completion\.chunk"|event: (?:message_start|response\.created)\s+data: '
)


def read_reply(row: Fields, value: Any, field: str) -> list[Message]:
    """The messages in one response, of which at least one is the assistant's."""
    if isinstance(value, str):
        if turn := next((turn for turn in _logged_turns(row) if turn.text == value), None):
            return list(turn.messages)
        if is_dump(row):
            return [Message(role="assistant", content=value)]
        if isinstance(prompt := row.get("prompt"), str) and (mark := left_open(prompt)):
            closes_it = reasoning_end(mark + value) and not value.lstrip().startswith(mark)
            value = mark + value if closes_it else value
    messages = _messages(value, field, row, candidate=field.startswith("responses"))
    if not any(message.role == "assistant" for message in messages):
        raise InputError(f"'{field}' has no assistant turn.")
    return messages


def _logged_turns(row: Fields) -> list[Turn]:
    try:
        return [Turn.model_validate(turn) for turn in decoded(row.get("response_turns")) or ()]
    except (ValidationError, TypeError) as error:
        raise InputError("'response_turns' is judgekit's own field. Rename the column.") from error


def _messages(value: Any, field: str, row: Fields, *, candidate: bool = False) -> list[Message]:
    """A `candidate` is one of a list, where a rating may stand beside the text."""
    if isinstance(value, str):
        _check_printed(value, field)
        logged = decoded(value)
        if logged is value or not _is_servers(logged):
            return said("assistant", value, field, row)
        value = logged
    if value == {}:  # As Vertex AI leaves a request that failed.
        raise NoReply(f"'{field}' holds no reply")
    if (choices := _choices(_as_reply(value), field, row)) is not None:
        row.logged = True
        if not choices or not choices[0]:
            raise NoReply(f"'{field}' holds no reply")
        if len(choices) > 1:
            row.notices.append(SEVERAL_CHOICES)
        return parse_messages(choices[0], field, row)
    if holds_messages(value):
        return parse_messages(value, field, row)
    if holds_parts(value) or holds_parts([value]):
        return said("assistant", value, field, row)
    return _unwrapped(value, field, row, candidate)


def is_logged(value: Any) -> bool:
    """Whether a value is an API's reply that some family knows, or its error."""
    try:
        return ask("reply", _as_reply(value)) is not None
    except NoReply:
        return True


def _as_reply(value: Any) -> Json:
    return {EVENTS: value} if isinstance(value, list) else snake(value)


def is_error(fields: Json) -> bool:
    return bool(fields.get("error")) and fields.keys() <= _BESIDE_ERRORS


def _check_printed(text: str, field: str) -> None:
    if error := _SDK_ERROR.fullmatch(text):
        raise NoReply(f"'{field}' {failure(decoded(error[1]))}")
    if _PRINTED.match(text):
        raise InputError(
            f"'{field}' is a printed Python object or a raw stream, with the reply somewhere "
            "inside. Log the reply's text, or the object's model_dump()."
        )


def _is_servers(value: Any) -> bool:
    """JSON in a text is what the assistant wrote, unless it bears a mark that only servers make."""
    fields = snake(value)
    match value:
        case {"type": "error", "error": {"type": str(kind), "message": _}}:
            return kind.endswith("_error")
        case {"error": {"message": _, "type": _, "param": _, "code": _}}:
            return is_error(fields)
        case [{"type": "thinking", "thinking": _} | {"type": "redacted_thinking", "data": _}, *_]:
            return True
    is_reply = is_logged(value) or holds_messages(value) or holds_messages(fields.get("message"))
    return is_reply and _holds(value, _is_envelope)


def _choices(fields: Json, field: str, row: Fields) -> Any:
    if (choices := ask("reply", fields, row, field) if fields else None) is not None:
        return choices
    if is_error(fields) or (fields.get("error") and _is_envelope(fields)):
        raise NoReply(f"'{field}' {failure(fields)}")
    # As Ollama and Cohere answer, and as one of OpenAI's choices does.
    message = fields.get("message")
    return [message] if isinstance(message, dict) and holds_messages(message) else None


def _unwrapped(value: Any, field: str, row: Fields, candidate: bool) -> list[Message]:
    lone = value[0] if isinstance(value, list) and len(value) == 1 else value
    fields = snake(lone)
    texts = [key for key in _TEXTS if key in fields]
    is_rated = candidate and not _RATINGS.isdisjoint(fields)
    if len(texts) == 1 and (is_rated or _is_envelope(fields) or holds_parts(fields[texts[0]])):
        row.logged |= _is_envelope(fields)
        return _messages(fields[texts[0]], f"{field}.{texts[0]}", row)
    if (
        _holds(value, _is_envelope)
        or _holds(value, _is_turn)
        or (texts and (is_rated or "model" in fields))
    ):
        path = f"{field}.{texts[0] if texts else 'KEY'}"
        raise InputError(
            f"'{field}' looks like a logged reply, in a shape that is not understood. It has "
            f"{listed(fields)}. Point to its text with --map response={path}, or, if the "
            "assistant wrote this JSON, give it as a string."
        )
    if isinstance(lone, dict):
        row.notices.append(
            "The response is an object, and is graded as JSON that the assistant wrote. If its "
            "text lies inside, point to it with --map response=PATH."
        )
    return said("assistant", as_text(value), field, row)


def _is_envelope(fields: Json) -> bool:
    kinds = ("chat.completion", "chat.completion.chunk", "text_completion", "response")
    # A command's help or a dictionary entry, written by the assistant, has a `usage` in words.
    marks = _ENVELOPE if isinstance(fields.get("usage"), dict) else _ENVELOPE - {"usage"}
    return not marks.isdisjoint(fields) or fields.get("object") in kinds


def _is_turn(fields: Json) -> bool:
    return fields.get("role") in ("assistant", "model") and holds_messages(fields)


def _holds(value: Any, test: Callable[[Json], bool]) -> bool:
    """Whether an object at any depth passes the test."""
    if isinstance(value, list):
        return any(_holds(item, test) for item in value)
    fields = snake(value)
    return test(fields) or any(_holds(item, test) for item in fields.values())
