"""The routes, who may call them, and the limits on what they take."""

import asyncio
import json
import logging
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from typing import Any

from aiohttp import web
from pydantic import ConfigDict, Field, ValidationError

from judgekit.errors import InputError, JudgekitError
from judgekit.judging.member import Unscored
from judgekit.results.model import JudgeInfo, Result
from judgekit.run.rows import CheckedRow
from judgekit.values import Value, digest, first_fault
from judgekit.web.serve.decisions import NO_IMAGES, ROUTES, DecisionRequest, Decisions, Invalid
from judgekit.web.serve.service import Service
from judgekit.web.server import Refusal, is_token, names_loopback, refusals_as_json

log = logging.getLogger(__name__)

TOKEN_VARIABLE = "JUDGEKIT_SERVE_TOKEN"
MAX_BODY_BYTES = 8 * 2**20
MAX_ROWS = 1024
MAX_QUEUE = 512
"""Requests that are being read or judged."""
UPLOAD_SECONDS = 60


class RequestBody(Value):
    model_config = ConfigDict(extra="forbid")

    rubric: str
    rows: list[dict[str, Any]] = Field(min_length=1)
    """Objects only: to a scorer, a string is the name of a file."""


class ResponseBody(Value):
    results: list[Result]
    warnings: list[str]
    error: str | None = None


class Queue:
    """Counts the requests in hand, so that there are never too many and a stop can await them."""

    def __init__(self) -> None:
        self.length, self.closed = 0, False
        self._emptied = asyncio.Event()

    def check_open(self) -> None:
        if self.closed:
            raise Refusal(503, "The server is stopping.")

    @contextmanager
    def place(self) -> Iterator[None]:
        self.check_open()
        if self.length >= MAX_QUEUE:
            message = f"The queue is at its limit of {MAX_QUEUE} requests. Try again shortly."
            raise Refusal(429, message, {"Retry-After": "1"})
        self.length += 1
        try:
            yield
        finally:
            self.length -= 1
            if self.closed and not self.length:
                self._emptied.set()

    async def drain(self) -> None:
        self.closed = True
        if self.length:
            await self._emptied.wait()


def create_app(service: Service, queue: Queue, token: str | None) -> web.Application:
    async def health(request: web.Request) -> web.Response:
        queue.check_open()
        try:
            _check_caller(request, token)
        except Refusal:  # A load balancer has no token, and needs no more.
            return web.json_response({"status": "ok"})
        rubrics = list(service.served)
        return web.json_response({"status": "ok", "rubrics": rubrics, "queue": queue.length})

    async def judge(request: web.Request, *, pairs: bool) -> web.Response:
        _check_caller(request, token)
        with queue.place():
            rows = await asyncio.to_thread(_bind, service, await _body(request), pairs)
            results, stop = await service.grade(rows)
        if stop:
            log.warning("%s", stop)
        notices = Counter(notice for row in rows for notice in row.notices)
        warnings = [f"{text} ({n:,} of {len(rows):,} rows)" for text, n in notices.items()]
        answer = ResponseBody(results=results, warnings=warnings, error=stop and str(stop))
        text = answer.model_dump_json(exclude=None if stop else {"error"})
        return web.json_response(text=text, status=503 if stop else 200)

    async def decide(request: web.Request, *, api: type[DecisionRequest]) -> web.Response:
        _check_caller(request, token)
        if request.content_type == "multipart/form-data":
            raise Invalid(api.invalid_status, f"{NO_IMAGES}. Send JSON.", "invalid_value")
        with queue.place():
            parsed = await asyncio.to_thread(api.parse, await _body(request))
            try:
                decided = await service.decide(await asyncio.to_thread(parsed.asked))
            except Unscored as error:
                raise _undecided(error, api) from None
            return web.json_response(await asyncio.to_thread(parsed.answer, *decided))

    async def models(request: web.Request) -> web.Response:
        _check_caller(request, token)
        return web.json_response(_listing(await service.judge(), started))

    started = datetime.now(UTC)
    posts = ", ".join(["/v1/score", "/v1/compare", *ROUTES])
    routes = f"The routes are GET /health and /v1/models, and POST {posts}."
    shapes = {path: api.error for path, api in ROUTES.items()} | {"/v1/models": Decisions.error}
    app = web.Application(
        middlewares=[refusals_as_json(_explain, routes, shapes)], client_max_size=MAX_BODY_BYTES
    )
    app.router.add_get("/health", health)
    app.router.add_get("/v1/models", models)
    for path, api in ROUTES.items():
        app.router.add_post(path, partial(decide, api=api))
    app.router.add_post("/v1/score", partial(judge, pairs=False))
    app.router.add_post("/v1/compare", partial(judge, pairs=True))
    return app


def _listing(judge: JudgeInfo, started: datetime) -> dict[str, Any]:
    """OpenAI's clients read `data`, System One's read `models`, and ours the `fingerprint`."""
    which = digest(judge.fingerprint, judge.settings)
    entry = {"id": judge.model, "object": "model", "created": int(started.timestamp())}
    described = {"name": judge.model, "description": f"{judge.name}, served by judgekit"}
    return {
        "object": "list",
        "data": [entry | {"owned_by": "judgekit", "fingerprint": which}],
        "models": [described | {"release_date": started.date().isoformat()}],
    }


def _undecided(error: Unscored, api: type[DecisionRequest]) -> Refusal:
    if error.reason == "too_long":
        message = f"The input is too long for the judge. {error}"
        return Invalid(api.invalid_status, message, "context_length_exceeded")
    log.warning("%s", error)
    return Refusal(503, str(error))


def _check_caller(request: web.Request, token: str | None) -> None:
    """Anyone with the token may call or, with no token, any program on this machine."""
    if token is None:
        # Any web page can make a browser post to loopback.
        if "Origin" in request.headers or not names_loopback(request):
            raise Refusal(403, f"Web pages and other host names need {TOKEN_VARIABLE} to be set.")
        return
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    if not is_token(given.strip(), token) or scheme.lower() != "bearer":
        advice = "Send the server's token as `Authorization: Bearer TOKEN`."
        raise Refusal(401, advice, {"WWW-Authenticate": "Bearer"})


def _explain(error: JudgekitError) -> Refusal:
    if not isinstance(error, InputError):
        log.warning("%s", error)
        return Refusal(503, str(error))
    message = str(error).replace("`judgekit compare`", "/v1/compare")
    flags = "\nFlags are given to `judgekit serve`, and not in a request."
    return Refusal(422, message + flags * bool(re.search(r"\s--\w", message)))


async def _body(request: web.Request) -> bytes:
    too_large = f"The body is over the limit of {MAX_BODY_BYTES >> 20} MiB. Send less at once."
    if (request.content_length or 0) > MAX_BODY_BYTES:
        raise Refusal(413, too_large)
    try:
        async with asyncio.timeout(UPLOAD_SECONDS):
            return await request.read()
    except web.HTTPRequestEntityTooLarge:
        raise Refusal(413, too_large) from None
    except TimeoutError:
        raise Refusal(408, f"The body did not arrive within {UPLOAD_SECONDS} seconds.") from None
    except web.RequestPayloadError:
        raise Refusal(400, "The body is not encoded as its headers say.") from None


def _bind(service: Service, body: bytes, pairs: bool) -> list[CheckedRow]:
    """Every row is checked before any is paid for."""
    question = _parse(body)
    if not service.served:
        raise Refusal(404, "No rubric is served. Name one when you start `judgekit serve`.")
    if (scorer := service.scorers.get(question.rubric)) is None:
        raise Refusal(404, f"`rubric` must be one that is served: {', '.join(service.served)}.")
    if len(question.rows) > MAX_ROWS:
        raise Refusal(413, f"`rows` is over the limit of {MAX_ROWS:,} rows. Send fewer.")
    if not pairs and scorer.rubrics[0].spec.pairwise:
        raise InputError(f"`rubric`: {question.rubric} compares responses. Use /v1/compare.")
    return list(scorer.read(question.rows, pairs=pairs))


def _parse(body: bytes) -> RequestBody:
    try:
        document = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise Refusal(400, f"The body is not JSON: {error}.") from None
    try:
        return RequestBody.model_validate(document)
    except ValidationError as error:
        fault = first_fault(error)
    match fault.key:
        case ("rows", int(index), *_):
            raise InputError(f"row {index + 1}: each of `rows` must be an object.")
        case (name,) if name in RequestBody.model_fields:
            raise InputError(str(fault))
        case (name,):
            raise InputError(f"`{name}` cannot be set by a request, which has `rubric` and `rows`.")
    raise InputError("The body must be an object with `rubric` and `rows`.")
