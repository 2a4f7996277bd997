"""A Python function as the assistant under test."""

import asyncio
import importlib
import inspect
import logging
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from judgekit.errors import InputError
from judgekit.judges.protocol import Failure, Identity, Reply, Request
from judgekit.samples.conversations import parse_messages
from judgekit.samples.records import plain
from judgekit.values import Usage, did_you_mean, digest

log = logging.getLogger(__name__)

Function = Callable[[list[dict[str, Any]]], Any]
"""From the conversation so far to text or an assistant message. It may be async."""

_PREFIX = "python:"


class FunctionAssistant:
    """A function behind the interface of a model. A sync one runs in a thread."""

    def __init__(self, function: Function, name: str, concurrency: int) -> None:
        self._function, self._name = function, _PREFIX + name
        self.files = [file] if (file := name.rpartition(":")[0]).endswith(".py") else []
        self._threads = ThreadPoolExecutor(concurrency)
        self._said: set[str] = set()
        self.concurrency, self.usage = concurrency, Usage()

    async def identify(self) -> Identity:
        return Identity(name=self._name, model=self._name, fingerprint=digest(self._name))

    async def ask(self, requests: Sequence[Request]) -> Sequence[Reply | Failure]:
        return [await self._answer(request) for request in requests]

    async def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def _answer(self, request: Request) -> Reply | Failure:
        messages = [m.model_dump(mode="json", exclude_none=True) for m in request.messages]
        self.usage += Usage(requests=1)
        try:
            returned = await asyncio.wrap_future(self._threads.submit(self._call, messages))
            return _reply(await returned if inspect.isawaitable(returned) else returned)
        except (Exception, SystemExit) as error:
            problem = f"{self._name} failed with {type(error).__name__}: {error}"
        if problem not in self._said:
            self._said.add(problem)
            log.warning("%s", problem)
        return Failure(reason="request_failed", message=problem)

    def _call(self, messages: list[dict[str, Any]]) -> Any:
        try:
            return self._function(messages)
        except StopIteration as error:  # No future can carry it, and the run would hang.
            raise RuntimeError("it raised StopIteration") from error


def as_function(assistant: object, concurrency: int) -> FunctionAssistant | None:
    """A function, `python:module:function` or `file.py:function`. None for a model."""
    if callable(assistant) and not hasattr(assistant, "identify"):
        name = getattr(assistant, "__name__", type(assistant).__name__)
        return FunctionAssistant(assistant, name, concurrency)
    if isinstance(assistant, str) and (assistant.startswith(_PREFIX) or ".py:" in f"{assistant}:"):
        name = assistant.removeprefix(_PREFIX)
        return FunctionAssistant(_load(name), name, concurrency)
    return None


def _load(name: str) -> Function:
    place, _, attribute = name.rpartition(":")
    if not (place and all(map(str.isidentifier, attribute.split(".")))):
        raise InputError("Name a function as python:MODULE:FUNCTION, or as FILE.py:FUNCTION.")
    is_file = place.endswith(".py")
    # As Python does for a script, so that the code finds the modules beside it.
    folder = str(Path(place).expanduser().resolve().parent if is_file else Path.cwd())
    if folder not in sys.path:
        sys.path.insert(0, folder)
    try:
        found: Any = _import_file(place) if is_file else importlib.import_module(place)
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot load {place}. {type(error).__name__}: {error}") from error
    for part in attribute.split("."):
        if not hasattr(found, part):
            raise InputError(f"{place} has no `{attribute}`.{did_you_mean(part, dir(found))}")
        found = getattr(found, part)
    if not callable(found):
        raise InputError(f"`{attribute}` in {place} is not a function.")
    function: Function = found
    return function


def _import_file(path: str) -> object:
    spec = spec_from_file_location(
        f"_judgekit_assistant_{Path(path).stem}", Path(path).expanduser()
    )
    assert spec
    assert spec.loader
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _reply(returned: object) -> Reply:
    if isinstance(returned, str):
        return Reply(text=plain(returned))
    fields = plain(returned)
    if isinstance(fields, dict) and fields.get("refusal"):
        return Reply(text="", refusal=str(fields["refusal"]))
    if isinstance(fields, dict) and not {"content", "tool_calls"}.isdisjoint(fields):
        match parse_messages([{"role": "assistant"} | fields], "the reply"):
            case [message] if message.role == "assistant":
                return Reply(text=message.content, tool_calls=message.tool_calls or ())
    kind = type(returned).__name__
    raise TypeError(f"it returned {kind}, and must return text or one assistant message")
