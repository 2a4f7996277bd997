"""HTTP to one server, with the proxy and the certificates that the environment names."""

import asyncio
import ipaddress
import json
import ssl
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import SplitResult, urlsplit
from urllib.request import getproxies

import aiohttp

from judgekit.errors import InputError
from judgekit.judges.served.endpoint import Endpoint
from judgekit.judges.served.problems import Kind, Problem

_CONNECT_SECONDS = 10
_NOT_CONNECTED = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError)
_HEADERS = {
    "Accept": "application/json",
    "Content-Type": "application/json",
    "User-Agent": "judgekit",
}


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    content: bytes

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300


class Transport:
    """It belongs to one event loop."""

    def __init__(self, endpoint: Endpoint, headers: Mapping[str, str], timeout: float) -> None:
        self._endpoint = endpoint
        self._timeout = timeout
        # Sent with each request: aiohttp copies a session's own headers into a proxy's CONNECT.
        self._headers = {**_HEADERS, **headers}
        self._proxy = _proxy_for(urlsplit(endpoint.base))
        secure = any(url.startswith("https") for url in (endpoint.base, self._proxy or ""))
        self._session = aiohttp.ClientSession(
            # The caller caps the requests in flight, so the pool has no limit of its own.
            connector=aiohttp.TCPConnector(limit=0, ssl=_certificates() if secure else True),
            timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS),
        )

    async def send(self, path: str, body: Mapping[str, Any] | None = None) -> Response | Problem:
        """One POST, or a GET if there is no body."""
        try:
            async with (
                asyncio.timeout(self._timeout),
                self._session.request(
                    "GET" if body is None else "POST",
                    self._endpoint.url(path),
                    data=None if body is None else json.dumps(body).encode(),
                    headers=self._headers,
                    proxy=self._proxy,
                    allow_redirects=False,
                ) as response,
            ):
                return Response(response.status, response.headers, await response.read())
        except (aiohttp.ClientError, OSError) as error:
            return self._explain(error)

    def _explain(self, error: Exception) -> Problem:
        if type(error) is TimeoutError:
            message = f"No whole reply came within {self._timeout:g} seconds."
            return Problem(Kind.TIMED_OUT, message, may_be_billed=True)
        # These errors' own text holds a URL, and a proxy's URL may hold a password.
        said = error.message if isinstance(error, aiohttp.ClientResponseError) else str(error)
        said = self._endpoint.redact(said)[:200] or type(error).__name__
        if isinstance(error, aiohttp.ClientHttpProxyError):
            return Problem(Kind.UNREACHABLE, f"The proxy answered HTTP {error.status}: {said}")
        if isinstance(error, _NOT_CONNECTED):
            return Problem(Kind.UNREACHABLE, f"The connection failed: {said}")
        return Problem(Kind.BROKEN, f"The connection failed: {said}", may_be_billed=True)

    async def aclose(self) -> None:
        await self._session.close()


def _certificates() -> ssl.SSLContext:
    """SSL_CERT_FILE, SSL_CERT_DIR or the system's store: the same as for the Batch API."""
    import httpx2

    return httpx2.create_ssl_context()


def _proxy_for(url: SplitResult) -> str | None:
    # aiohttp's `trust_env` looks this up again for every request, and ignores ALL_PROXY.
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or any(_exempts(entry, url) for entry in proxies.get("no", "").split(",")):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    with suppress(ValueError):
        parts = urlsplit(proxy)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return proxy
    raise InputError(
        f"The proxy in {url.scheme.upper()}_PROXY or ALL_PROXY is not an http:// or https:// URL. "
        f"Name another, or add {url.hostname} to NO_PROXY."
    )


def _exempts(entry: str, url: SplitResult) -> bool:
    """Whether an entry of NO_PROXY covers the URL: `*`, a network, or a domain and maybe a port."""
    entry, host = entry.strip().lower().removeprefix(f"{url.scheme}://"), url.hostname or ""
    with suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip("[]"), strict=False)
    domain = "." + entry.lstrip("*.").rstrip("/")
    return entry == "*" or any(f".{name}".endswith(domain) for name in (host, url.netloc))
