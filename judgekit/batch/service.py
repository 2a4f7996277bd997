"""OpenAI's Files and Batches APIs. Files are streamed, in both directions."""

import asyncio
import os
import re
from collections.abc import Awaitable, Callable
from functools import partial
from typing import IO
from urllib.parse import quote

from aiohttp import FormData
from pydantic import AliasPath, Field, ValidationError

from judgekit.batch.lines import CHAT
from judgekit.errors import RunStopped
from judgekit.judges.config import JudgeConfig
from judgekit.judges.served.client import backoff
from judgekit.judges.served.endpoint import Endpoint
from judgekit.judges.served.problems import Kind, Problem, diagnose
from judgekit.judges.served.transport import Response, Transport
from judgekit.values import V, Value

_Attempt = Callable[[], Awaitable[Response | Problem]]

_LONGEST_RETRY_AFTER = 60
_QUEUE_LIMIT = re.compile(r"limit\D{0,3}(\d[\d,]*) enqueued", re.I)


class NoAnswer(RunStopped):
    """The server is down or busy. What it was asked to do may still have been done."""


class NotThere(RunStopped):
    """The server has no such path, file or batch."""


class _Named(Value):
    id: str = Field(pattern=r"^[ -~]+$")


class _Error(Value):
    code: str | None = None
    message: str | None = None


class Status(_Named):
    """A batch as the server describes it. Any part may be missing or null."""

    status: str | None = None
    input_file_id: str | None = None
    output_file_id: str | None = None
    error_file_id: str | None = None
    errors: list[_Error] | None = Field(None, validation_alias=AliasPath("errors", "data"))
    completed: int | None = Field(None, validation_alias=AliasPath("request_counts", "completed"))
    failed: int | None = Field(None, validation_alias=AliasPath("request_counts", "failed"))

    @property
    def ended(self) -> bool:
        return self.status in ("completed", "failed", "expired", "cancelled")

    @property
    def error(self) -> str:
        return (self.errors[0].message or self.errors[0].code or "") if self.errors else ""

    @property
    def queue_full(self) -> bool:
        """The batch was refused because the account may queue only so many tokens."""
        return any(error.code == "token_limit_exceeded" for error in self.errors or ())

    @property
    def queue_limit(self) -> int | None:
        found = _QUEUE_LIMIT.search(self.error)
        return int(found[1].replace(",", "")) if found else None


class _Page(Value):
    data: list[Status]
    has_more: bool | None = None


class BatchApi:
    def __init__(self, endpoint: Endpoint, config: JudgeConfig) -> None:
        self._endpoint, self._retries = endpoint, config.retries
        self._http = Transport(endpoint.base, endpoint.headers, config.timeout, endpoint.redact)

    async def upload(self, name: str, file: IO[bytes]) -> str:
        async def attempt() -> Response | Problem:
            with os.fdopen(file.fileno(), "rb", closefd=False) as copy:  # aiohttp closes it.
                copy.seek(0)
                form = FormData({"purpose": "batch"})
                form.add_field("file", copy, filename=name)
                return await self._http.transfer(self._endpoint.url("files"), form)

        file.flush()
        return self._read(_Named, await self._call("upload a batch", attempt)).id

    async def create(self, file: str) -> str:
        """Never retried here: a second attempt could start the batch twice."""
        body = {"input_file_id": file, "endpoint": CHAT, "completion_window": "24h"}
        attempt = partial(self._http.send, self._endpoint.url("batches"), body)
        return self._read(_Named, await self._call("start a batch", attempt, once=True)).id

    async def find(self, file: str) -> str | None:
        """The batch that was started from an uploaded file, if there is one."""
        query = {"limit": "100"}
        while True:
            attempt = partial(self._http.send, self._endpoint.url("batches", **query))
            page = self._read(_Page, await self._call("list the batches", attempt))
            found = next((batch.id for batch in page.data if batch.input_file_id == file), None)
            if found or page.has_more is False or not page.data:
                return found
            if query.get("after") == page.data[-1].id:
                return None
            query["after"] = page.data[-1].id

    async def status(self, remote: str) -> Status:
        attempt = partial(self._http.send, self._endpoint.url(f"batches/{quote(remote, '')}"))
        return self._read(Status, await self._call(f"look up batch {remote}", attempt))

    async def download(self, file: str, into: IO[bytes]) -> None:
        async def attempt() -> Response | Problem:
            into.seek(0)
            into.truncate()
            url = self._endpoint.url(f"files/{quote(file, '')}/content")
            return await self._http.transfer(url, into=into)

        await self._call("fetch a batch's replies", attempt)

    async def delete(self, file: str) -> None:
        url = self._endpoint.url(f"files/{quote(file, '')}")
        await self._call(f"delete {file}", partial(self._http.send, url, method="DELETE"))

    async def close(self) -> None:
        await self._http.aclose()

    async def _call(self, doing: str, attempt: _Attempt, *, once: bool = False) -> bytes:
        tries = 0
        while True:
            outcome = await attempt()
            if isinstance(outcome, Response):
                if outcome.ok:
                    return outcome.content
                outcome = diagnose(*outcome, self._endpoint.redact)
            message = self._message(doing, f"{outcome.message.rstrip('.')}.")
            if outcome.kind is Kind.BAD_KEY:
                message += f" Check the key in {self._endpoint.key_variable}."
            if not outcome.is_passing:
                raise (NotThere if outcome.kind is Kind.NOT_FOUND else RunStopped)(message)
            if once or tries == self._retries:
                raise NoAnswer(message)
            await asyncio.sleep(min(outcome.wait or backoff(tries), _LONGEST_RETRY_AFTER))
            tries += 1

    def _read(self, kind: type[V], content: bytes) -> V:
        try:
            return kind.model_validate_json(content)
        except ValidationError:
            message = self._message("use the Batch API", "Its reply could not be read.")
            raise NoAnswer(message) from None

    def shown(self, text: str) -> str:
        return "".join(c if c.isprintable() else " " for c in self._endpoint.redact(text)[:500])

    def _message(self, doing: str, why: str) -> str:
        return self.shown(f"{self._endpoint.base}: Could not {doing}. {why}")
