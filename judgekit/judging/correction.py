"""instructor's validate, correct and re-ask loop, over our own judges and our own checks."""

import logging
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any, Self, TypeVar

import instructor
from instructor.core import InstructorRetryException, ResponseParsingError
from openai.types.chat import ChatCompletion

from judgekit.judging.parsing import Unreadable
from judgekit.messages import Message

T = TypeVar("T")

# It logs an error for each row that stays invalid, which the row's result already says.
logging.getLogger("instructor").addHandler(logging.NullHandler())

# instructor's own `context` would carry this, but it also renders users' text as a template.
_check: ContextVar[Callable[[], Any]] = ContextVar("check")


class _Checked(instructor.ResponseSchema):
    value: Any = None

    @classmethod
    def model_validate_json(cls, *_: Any, **__: Any) -> Self:
        try:
            return cls(value=_check.get()())
        except Unreadable as fault:
            raise ResponseParsingError(str(fault)) from fault


async def _create(*, messages: list[dict[str, Any]], ask: Any, **_: Any) -> ChatCompletion:
    text = await ask(tuple(Message(role=m["role"], content=m["content"] or "") for m in messages))
    message = {"role": "assistant", "content": text or "(nothing)"}
    choice = {"index": 0, "finish_reason": "stop", "message": message}
    return ChatCompletion.model_validate(
        {"id": "", "object": "chat.completion", "created": 0, "model": "", "choices": [choice]}
    )


_create_checked = instructor.patch(create=_create, mode=instructor.Mode.JSON_SCHEMA)


async def with_one_correction(
    messages: tuple[Message, ...],
    ask: Callable[[tuple[Message, ...]], Awaitable[str]],
    check: Callable[[], T],
) -> T:
    """Ask, then check. If that raises `Unreadable`, ask once more with its message attached."""
    token = _check.set(check)
    try:
        checked = await _create_checked(
            response_model=_Checked,
            messages=[{"role": message.role, "content": message.content} for message in messages],
            max_retries=1,
            ask=ask,
        )
    except InstructorRetryException as wrapped:
        cause = wrapped.__cause__ or wrapped
        raise (
            (cause.__cause__ or cause) if isinstance(cause, ResponseParsingError) else cause
        ) from None
    finally:
        _check.reset(token)
    value: T = checked.value
    return value
