"""The one HTTP client, with the proxy and the certificates that the environment names."""

import asyncio
import ipaddress
import json
import os
import ssl
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager, suppress
from typing import IO, Any, NamedTuple
from urllib.parse import SplitResult, urlsplit
from urllib.request import getproxies, getproxies_environment, proxy_bypass

import aiohttp
import truststore
from yarl import URL

from judgekit.errors import InputError
from judgekit.judges.served.endpoint import web_address
from judgekit.judges.served.problems import Kind, Problem

_CONNECT_SECONDS, _LONGEST_TRANSFER = 10, 3600
_LOOPBACK = "localhost,127.0.0.0/8,::1"
_NOT_CONNECTED = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError)
_HEADERS = {"Accept": "application/json", "User-Agent": "judgekit"}


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    content: bytes

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300


class Transport:
    """It talks to one server, belongs to one event loop, and follows no redirect."""

    def __init__(
        self, base: str, headers: Mapping[str, str], timeout: float, redact: Callable[[str], str]
    ) -> None:
        self._timeout, self._redact = timeout, redact
        # Sent with each request: aiohttp copies a session's own headers into a proxy's CONNECT.
        self._headers = {**_HEADERS, **headers}
        self._json_headers = {"Content-Type": "application/json", **self._headers}
        self._proxy = _proxy_for(urlsplit(base))
        secure = any(url.lower().startswith("https") for url in (base, self._proxy or ""))
        self._session = aiohttp.ClientSession(
            # The caller caps the requests in flight, so the pool has no limit of its own.
            connector=aiohttp.TCPConnector(limit=0, ssl=_certificates() if secure else True),
            timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS),
        )

    async def send(
        self, url: str | URL, body: Mapping[str, Any] | None = None, method: str | None = None
    ) -> Response | Problem:
        """Without `method`, one POST, or a GET if there is no body."""
        data = None if body is None else json.dumps(body).encode()
        try:
            async with (
                asyncio.timeout(self._timeout),
                self._request(url, data, method, headers=self._json_headers) as response,
            ):
                return Response(response.status, response.headers, await response.read())
        except (aiohttp.ClientError, OSError) as error:
            return self._explain(error)

    async def transfer(
        self, url: str, form: aiohttp.FormData | None = None, into: IO[bytes] | None = None
    ) -> Response | Problem:
        """Upload a form's file, or download into one. Only a silence counts against the timeout."""
        patience = aiohttp.ClientTimeout(
            _LONGEST_TRANSFER, sock_connect=_CONNECT_SECONDS, sock_read=self._timeout
        )
        try:
            async with self._request(
                url, form, headers=self._headers, timeout=patience
            ) as response:
                if into and response.status == 200:
                    async for chunk in response.content.iter_any():
                        into.write(chunk)
                return Response(response.status, response.headers, await response.content.read())
        except (aiohttp.ClientError, TimeoutError) as error:
            return self._explain(error)

    def _request(
        self, url: str | URL, data: object, method: str | None = None, **options: Any
    ) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        method = method or ("GET" if data is None else "POST")
        return self._session.request(
            method, url, data=data, proxy=self._proxy, allow_redirects=False, **options
        )

    def _explain(self, error: Exception) -> Problem:
        if type(error) is TimeoutError:
            message = f"No whole reply came within {self._timeout:g} seconds."
            return Problem(Kind.TIMED_OUT, message, may_be_billed=True)
        # These errors' own text holds a URL, and a proxy's URL may hold a password.
        said = error.message if isinstance(error, aiohttp.ClientResponseError) else str(error)
        said = self._redact(said)[:200] or type(error).__name__
        if isinstance(error, aiohttp.ClientHttpProxyError):
            return Problem(Kind.UNREACHABLE, f"The proxy answered HTTP {error.status}: {said}")
        if isinstance(error, _NOT_CONNECTED):
            return Problem(Kind.UNREACHABLE, f"The connection failed: {said}")
        return Problem(Kind.BROKEN, f"The connection failed: {said}", may_be_billed=True)

    async def aclose(self) -> None:
        await self._session.close()


def _certificates() -> ssl.SSLContext:
    if file := os.environ.get("SSL_CERT_FILE"):
        return ssl.create_default_context(cafile=file)
    if folder := os.environ.get("SSL_CERT_DIR"):
        return ssl.create_default_context(capath=folder)
    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _proxy_for(url: SplitResult) -> str | None:
    # aiohttp's `trust_env` looks this up again for every request, and ignores ALL_PROXY.
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    # macOS and Windows have a proxy among their own settings, with a list of exceptions.
    is_systems = not getproxies_environment()
    exempt = _LOOPBACK if is_systems else proxies.get("no", "")
    if not proxy or any(_exempts(entry, url) for entry in exempt.split(",")):
        return None
    if is_systems and proxy_bypass(url.hostname or ""):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    if web_address(proxy):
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
