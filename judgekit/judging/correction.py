"""instructor's loop over any judge: validate what it wrote, and ask once more with the faults."""

import logging
from collections.abc import Awaitable, Callable
from typing import Any, Self, TypeVar

import instructor
from instructor.core import InstructorRetryException, ResponseParsingError
from openai.types.chat import ChatCompletion

from judgekit.judging.parsing import Unreadable
from judgekit.messages import Message

T = TypeVar("T")

# It logs an error for each row that stays invalid, which the row's result already says.
logging.getLogger("instructor").addHandler(logging.NullHandler())


class _Card(instructor.ResponseSchema):
    """A contract is known only at run time, so the context holds its parser."""

    value: Any = None

    @classmethod
    def model_validate_json(cls, json_data: Any, *, context: Any = None, **_: Any) -> Self:
        try:
            return cls(value=context["parse"](json_data))
        except Unreadable as fault:
            raise ResponseParsingError(str(fault)) from fault


async def _create(*, messages: list[dict[str, Any]], ask: Any, **_: Any) -> ChatCompletion:
    """A judge as the chat function that instructor drives."""
    text = await ask(tuple(Message(role=m["role"], content=m["content"] or "") for m in messages))
    message = {"role": "assistant", "content": text or "(nothing)"}
    choice = {"index": 0, "finish_reason": "stop", "message": message}
    return ChatCompletion.model_validate(
        {"id": "", "object": "chat.completion", "created": 0, "model": "", "choices": [choice]}
    )


_create_card = instructor.patch(create=_create, mode=instructor.Mode.JSON_SCHEMA)


async def with_one_correction(
    ask: Callable[[tuple[Message, ...]], Awaitable[str]], parse: Callable[[str], T]
) -> T:
    """`ask` gets the turns to add to its prompt: none, and then the first reply and its faults.

    The prompt itself stays out of instructor's hands, since it would render it as a template.
    """
    try:
        card = await _create_card(
            response_model=_Card, messages=[], context={"parse": parse}, max_retries=1, ask=ask
        )
    except InstructorRetryException as wrapped:
        cause = wrapped.__cause__ or wrapped
        raise (
            (cause.__cause__ or cause) if isinstance(cause, ResponseParsingError) else cause
        ) from None
    value: T = card.value
    return value
