"""Serves a review on loopback."""

import secrets
import socket
from collections.abc import Callable

from werkzeug.serving import WSGIRequestHandler, make_server

from judgekit.errors import InputError
from judgekit.web.review.api import Review
from judgekit.web.review.app import create_app

_LOOPBACK = "127.0.0.1"


class _Quiet(WSGIRequestHandler):
    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """A line for every key press would bury the link."""


def serve(review: Review, *, port: int, on_ready: Callable[[str], object]) -> None:
    """Serve until interrupted. `on_ready` is given the page's link. Port 0 takes a free one."""
    token = secrets.token_urlsafe(24)
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise InputError(
            f"Port {port} is taken or not allowed. Choose another, or leave --port out."
        ) from error
    with listener:
        port = listener.getsockname()[1]
        app = create_app(review, token)
        server = make_server(
            _LOOPBACK, port, app, threaded=True, request_handler=_Quiet, fd=listener.fileno()
        )
        # A browser sends a link's fragment to no server, so the token stays out of every log.
        on_ready(f"http://{_LOOPBACK}:{port}/#{token}")
        server.serve_forever()
