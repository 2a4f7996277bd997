"""Every answer but a success is a JSON object with an `error`."""

import logging
import re
import traceback
from collections.abc import Mapping

from aiohttp import web
from aiohttp.typedefs import Handler

from judgekit.errors import InputError, RunStopped

log = logging.getLogger(__name__)


class Refusal(Exception):
    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None):
        super().__init__(message)
        self.status, self.headers = status, headers


@web.middleware
async def refusals_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except Refusal as error:
        refusal = error
    except InputError as error:
        message = str(error).replace("`judgekit compare`", "/v1/compare")
        flags = "\nFlags are given to `judgekit serve`, and not in a request."
        refusal = Refusal(422, message + flags * bool(re.search(r"\s--\w", message)))
    except RunStopped as error:
        log.warning("%s", error)
        refusal = Refusal(503, str(error))
    except web.HTTPError as error:
        routes = "The routes are GET /health, POST /v1/score and POST /v1/compare."
        allowed = {"Allow": error.headers["Allow"]} if "Allow" in error.headers else None
        refusal = Refusal(error.status, f"{error.reason}. {routes}", allowed)
    except Exception:
        log.error("%sThis is a bug in judgekit. Please report it.", traceback.format_exc())
        refusal = Refusal(500, "This is a bug in judgekit. The server's log has the details.")
    body = {"error": str(refusal)}
    return web.json_response(body, status=refusal.status, headers=refusal.headers)
