"""Listens until a signal comes, and then finishes the requests in hand."""

import asyncio
import logging
import os
import signal
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from aiohttp import web

from judgekit.errors import InputError
from judgekit.web.serve.access import TOKEN_VARIABLE, is_loopback
from judgekit.web.serve.app import MAX_QUEUE, Queue, create_app
from judgekit.web.serve.service import Service

log = logging.getLogger(__name__)


def serve(service: Service, host: str, port: int, on_ready: Callable[[str], object]) -> None:
    """`on_ready` is given the server's address, once the judge is loaded."""

    async def run() -> None:
        async with serving(service, host, port) as url:
            stopping = _on_signal()
            on_ready(url)
            await stopping.wait()

    asyncio.run(run())


@asynccontextmanager
async def serving(service: Service, host: str, port: int) -> AsyncIterator[str]:
    """Gives the server's address. Port 0 takes a free one."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip() or None
    if token is None and not is_loopback(host):
        raise InputError(
            f"Other machines could reach --host {host!r}. Set {TOKEN_VARIABLE} to a long random "
            "secret, which callers then send as a bearer token."
        )
    queue = Queue()
    # A caller that hangs up cancels its rows, so that nothing is paid for unread.
    runner = web.AppRunner(
        create_app(service, queue, token), access_log=None, handler_cancellation=True
    )
    with _listen(host, port) as listener:  # First, since a model can take minutes to load.
        async with service.opened():
            await runner.setup()
            try:
                await (site := web.SockSite(runner, listener, backlog=MAX_QUEUE)).start()
                yield site.name
                if queue.length:
                    log.info("Requests to finish: %d. A second signal drops them.", queue.length)
                await asyncio.gather(queue.drain(), site.stop())
            finally:
                await runner.cleanup()


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=MAX_QUEUE)
    except (OSError, TypeError) as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}. Choose another --port or --host. {error}"
        ) from error


def _on_signal() -> asyncio.Event:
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
