"""Who may call: anyone with the token, or with no token any program on this machine."""

import hmac
from ipaddress import ip_address

from aiohttp import web

from judgekit.web.serve.refusal import Refusal

TOKEN_VARIABLE = "JUDGEKIT_SERVE_TOKEN"


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


def check_caller(request: web.Request, token: str | None) -> None:
    if token is None:
        # Any web page can make a browser post to loopback, or point a name of its own there.
        host = request.host.lower()
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if "Origin" in request.headers or not is_loopback(name):
            raise Refusal(403, f"Web pages and other host names need {TOKEN_VARIABLE} to be set.")
        return
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    same = hmac.compare_digest(
        *(t.encode(errors="surrogateescape") for t in (given.strip(), token))
    )
    if scheme.lower() != "bearer" or not same:
        advice = "Send the server's token as `Authorization: Bearer TOKEN`."
        raise Refusal(401, advice, {"WWW-Authenticate": "Bearer"})
