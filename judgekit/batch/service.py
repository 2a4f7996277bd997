"""OpenAI's Files and Batches APIs. Files are streamed, in both directions."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

import httpx2
import openai
from openai.types import Batch

from judgekit.errors import RunStopped
from judgekit.judges.config import JudgeConfig
from judgekit.judges.served.endpoint import Endpoint
from judgekit.judges.served.problems import Kind, diagnose

_ENDED = ("completed", "failed", "expired", "cancelled")
_QUEUE_LIMIT = re.compile(r"limit\D{0,3}(\d[\d,]*) enqueued", re.I)


class NoAnswer(RunStopped):
    """The server is down or busy. What it was asked to do may still have been done."""


class NotThere(RunStopped):
    """The server has no such path, file or batch."""


@dataclass(frozen=True)
class Status:
    state: str
    done: int
    """How many requests have been answered or have failed."""
    files: tuple[str, ...]
    """Of replies, and of errors."""
    error: str
    queue_full: bool
    """The batch was refused because the account may queue only so many tokens."""

    @property
    def ended(self) -> bool:
        return self.state in _ENDED

    @property
    def queue_limit(self) -> int | None:
        found = _QUEUE_LIMIT.search(self.error)
        return int(found[1].replace(",", "")) if found else None


class BatchApi:
    def __init__(self, endpoint: Endpoint, config: JudgeConfig) -> None:
        self._endpoint = endpoint
        self._headers: dict[str, str | openai.Omit] = {"Authorization": openai.omit}
        self._headers |= endpoint.headers
        self._client = openai.AsyncOpenAI(
            api_key="unused",
            base_url=endpoint.base,
            default_query=endpoint.query,
            max_retries=config.retries,
            timeout=config.timeout,
            http_client=openai.DefaultAsyncHttpxClient(follow_redirects=False),
        )

    async def upload(self, name: str, file: IO[bytes]) -> str:
        with self._explained("upload a batch"):
            uploaded = await self._client.files.create(
                file=(name, file), purpose="batch", extra_headers=self._headers
            )
        return self._id_of(uploaded)

    async def create(self, file: str) -> str:
        """Never retried here: a second attempt could start the batch twice."""
        with self._explained("start a batch"):
            batch = await self._client.with_options(max_retries=0).batches.create(
                input_file_id=file,
                endpoint="/v1/chat/completions",
                completion_window="24h",
                extra_headers=self._headers,
            )
        return self._id_of(batch)

    async def find(self, file: str) -> str | None:
        """The batch that was started from an uploaded file, if there is one."""
        with self._explained("list the batches"):
            async for batch in self._client.batches.list(limit=100, extra_headers=self._headers):
                if batch.input_file_id == file:
                    return self._id_of(batch)
        return None

    async def status(self, remote: str) -> Status:
        with self._explained(f"look up batch {remote}"):
            batch = await self._client.batches.retrieve(remote, extra_headers=self._headers)
        self._id_of(batch)
        return self._status(batch)

    async def download(self, file: str, into: IO[bytes]) -> None:
        files = self._client.files.with_streaming_response
        with self._explained("fetch a batch's replies"):
            async with files.content(file, extra_headers=self._headers) as response:
                async for chunk in response.iter_bytes():
                    into.write(chunk)

    async def close(self) -> None:
        await self._client.close()

    def _status(self, batch: Batch) -> Status:
        errors, counts = (batch.errors and batch.errors.data) or [], batch.request_counts
        return Status(
            state=self._shown(str(batch.status)),
            done=(counts.completed or 0) + (counts.failed or 0) if counts else 0,
            files=tuple(filter(None, (batch.output_file_id, batch.error_file_id))),
            error=self._shown(errors[0].message or errors[0].code or "") if errors else "",
            queue_full=any(error.code == "token_limit_exceeded" for error in errors),
        )

    def _shown(self, text: str) -> str:
        return "".join(c if c.isprintable() else " " for c in self._endpoint.redact(text)[:500])

    def _id_of(self, thing: object) -> str:
        """The client checks nothing, and hands over even a proxy's page of HTML."""
        found = getattr(thing, "id", None)
        if not (isinstance(found, str) and found and found.isprintable()):
            raise NoAnswer(self._message("use the Batch API", "Its reply could not be read."))
        return found

    @contextmanager
    def _explained(self, doing: str) -> Iterator[None]:
        try:
            yield
        except openai.APIStatusError as error:
            reply, redact = error.response, self._endpoint.redact
            problem = diagnose(reply.status_code, reply.headers, reply.content, redact)
            message = self._message(doing, f"{problem.message.rstrip('.')}.")
            if problem.kind in (Kind.BUSY, Kind.BROKEN):
                raise NoAnswer(message) from None
            if problem.kind is Kind.BAD_KEY:
                message += f" Check the key in {self._endpoint.key_variable}."
            raise (NotThere if problem.kind is Kind.NOT_FOUND else RunStopped)(message) from None
        except (openai.APIError, httpx2.HTTPError, ValueError) as error:
            raise NoAnswer(self._message(doing, str(error) or type(error).__name__)) from None

    def _message(self, doing: str, why: str) -> str:
        return self._shown(f"{self._endpoint.base}: Could not {doing}. {why}")
