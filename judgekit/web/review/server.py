"""Serves a review on loopback, and keeps other websites out."""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.resources import files

from aiohttp import web
from aiohttp.typedefs import Handler

from judgekit.errors import InputError, JudgekitError
from judgekit.values import Value
from judgekit.web.review.api import Review
from judgekit.web.server import (
    Refusal,
    is_token,
    listen,
    names_loopback,
    on_signal,
    refusals_as_json,
    running,
)

TOKEN_HEADER = "X-Review-Token"

# The page shares its look, and its way of drawing a transcript, with the report.
_FILES = {
    "": ("web/review/assets/review.html", "text/html"),
    "review.css": ("web/review/assets/review.css", "text/css"),
    "review.js": ("web/review/assets/review.js", "text/javascript"),
    "theme.css": ("web/report/assets/theme.css", "text/css"),
    "transcript.js": ("web/report/assets/transcript.js", "text/javascript"),
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def serve(review: Review, *, port: int, on_ready: Callable[[str], object]) -> None:
    """Serve until interrupted. `on_ready` is given the page's link. Port 0 takes a free one."""
    token = secrets.token_urlsafe(24)

    async def run() -> None:
        async with running(create_app(review, token), listener) as site:
            stopping = on_signal()
            # A browser sends a link's fragment to no server, so the token stays out of every log.
            on_ready(f"{site.name}/#{token}")
            await stopping.wait()

    with listen("127.0.0.1", port) as listener, suppress(KeyboardInterrupt):
        asyncio.run(run())


def create_app(review: Review, token: str) -> web.Application:
    """A call ends before the next begins, since none of them awaits anything."""

    def api(call: Callable[..., Value], *, reads: bool = False) -> Handler:
        async def handle(request: web.Request) -> web.Response:
            if not is_token(request.headers.get(TOKEN_HEADER, ""), token):
                advice = "Open the one that judgekit printed."
                raise Refusal(403, f"This link is incomplete or out of date. {advice}")
            parts = [v if name == "word" else int(v) for name, v in request.match_info.items()]
            parts += [(await request.read()).decode(errors="replace")] if reads else []
            return web.json_response(text=call(*parts).model_dump_json())

        return handle

    app = web.Application(middlewares=[refusals_as_json(_explain), _own_page_only])
    app.on_response_prepare.append(_protect)
    row = "/api/rows/{index:[0-9]{1,9}}"
    app.add_routes(
        [
            *(web.get(f"/{name}", partial(_file, *file)) for name, file in _FILES.items()),
            web.get("/api/progress", api(review.summary)),
            web.get(row, api(review.card)),
            web.post(row + "/answer/{word}", api(review.answer, reads=True)),
            web.post(row + "/reason", api(review.explain, reads=True)),
            web.post(row + "/correct/{number:[0-9]{1,9}}", api(review.correct)),
            web.post(row + "/undo", api(review.undo)),
            web.post("/api/undo", api(review.undo)),
        ]
    )
    return app


@web.middleware
async def _own_page_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    own = f"http://{request.host}"
    if not names_loopback(request) or request.headers.get("Origin", own) != own:
        raise Refusal(403, "Only the review page itself may call this server.")
    return await handler(request)


async def _file(path: str, kind: str, _: web.Request) -> web.Response:
    body = files("judgekit").joinpath(path).read_bytes()
    return web.Response(body=body, content_type=kind, charset="utf-8")


async def _protect(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def _explain(error: JudgekitError) -> Refusal:
    return Refusal(400 if isinstance(error, InputError) else 507, str(error))
