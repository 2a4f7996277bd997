"""What `serve` and `review` share: listening, stopping, and refusing in JSON."""

import asyncio
import hmac
import logging
import signal
import socket
import traceback
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from ipaddress import ip_address

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from judgekit.errors import InputError, JudgekitError

log = logging.getLogger(__name__)

BACKLOG = 512


class Refusal(Exception):
    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None):
        super().__init__(message)
        self.status, self.headers = status, headers


def refusals_as_json(
    explain: Callable[[JudgekitError], Refusal],
    routes: str = "",
    shapes: Mapping[str, Callable[[Refusal], object]] | None = None,
) -> Middleware:
    """Every answer but a success is a JSON object with an `error`, or has its path's own shape."""

    @web.middleware
    async def answer(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            return await handler(request)
        except Refusal as error:
            refusal = error
        except JudgekitError as error:
            refusal = explain(error)
        except web.HTTPError as error:
            allowed = {"Allow": error.headers["Allow"]} if "Allow" in error.headers else None
            refusal = Refusal(error.status, f"{error.reason}. {routes}".rstrip(), allowed)
        except Exception:
            log.error("%sThis is a bug in judgekit. Please report it.", traceback.format_exc())
            refusal = Refusal(500, "This is a bug in judgekit. The server's log has the details.")
        shape = (shapes or {}).get(request.path)
        body = shape(refusal) if shape else {"error": str(refusal)}
        return web.json_response(body, status=refusal.status, headers=refusal.headers)

    return answer


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


def names_loopback(request: web.Request) -> bool:
    """A website that points its own name at this machine arrives with that name as its Host."""
    host = request.host.lower()
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    return is_loopback(name)


def is_token(given: str, token: str) -> bool:
    return hmac.compare_digest(*(text.encode(errors="surrogateescape") for text in (given, token)))


def listen(host: str, port: int) -> socket.socket:
    """Port 0 takes a free one."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=BACKLOG)
    except (OSError, TypeError) as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}. Choose another --port. {error}"
        ) from error


@asynccontextmanager
async def running(app: web.Application, listener: socket.socket) -> AsyncIterator[web.SockSite]:
    # A caller that hangs up cancels its request, so that nothing is paid for unread.
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True)
    await runner.setup()
    try:
        await (site := web.SockSite(runner, listener, backlog=BACKLOG)).start()
        yield site
    finally:
        await runner.cleanup()


def on_signal() -> asyncio.Event:
    """The first SIGTERM or Ctrl-C sets it, and a second ends the process."""
    loop, stopping = asyncio.get_running_loop(), asyncio.Event()
    signals = signal.SIGTERM, signal.SIGINT

    def stop() -> None:
        stopping.set()
        for number in signals:
            loop.remove_signal_handler(number)
            signal.signal(number, signal.SIG_DFL)

    with suppress(NotImplementedError):  # On Windows, Ctrl-C cancels the work.
        for number in signals:
            loop.add_signal_handler(number, stop)
    return stopping
