"""Listens until a signal comes, and then finishes the requests in hand."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from judgekit.errors import InputError
from judgekit.web.serve.app import TOKEN_VARIABLE, Queue, create_app
from judgekit.web.serve.service import Service
from judgekit.web.server import is_loopback, listen, on_signal, running

log = logging.getLogger(__name__)


def serve(service: Service, host: str, port: int, on_ready: Callable[[str], object]) -> None:
    """`on_ready` is given the server's address, once the judge is loaded."""

    async def run() -> None:
        async with serving(service, host, port) as url:
            stopping = on_signal()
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
    with listen(host, port) as listener:  # First, since a model can take minutes to load.
        async with service.opened(), running(create_app(service, queue, token), listener) as site:
            yield site.name
            if queue.length:
                log.info("Requests to finish: %d. A second signal drops them.", queue.length)
            await asyncio.gather(queue.drain(), site.stop())
