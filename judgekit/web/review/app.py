"""The review page's routes, and the checks that keep other websites out."""

import secrets
import threading
from importlib.resources import files

from flask import Flask, Response, abort, jsonify, request
from werkzeug.exceptions import HTTPException

from judgekit.errors import InputError, JudgekitError
from judgekit.values import Value
from judgekit.web.review.api import Review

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


def create_app(review: Review, token: str) -> Flask:
    app = Flask(__name__, static_folder=None)
    # A website that points its own name at this machine arrives with that name as its Host.
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=1024)
    app.before_request(lambda: _check_caller(token))
    app.after_request(_protect)
    app.register_error_handler(JudgekitError, _explain)
    app.register_error_handler(HTTPException, _explain)
    app.add_url_rule("/", "file", _file)
    app.add_url_rule("/<name>", "file", _file)
    lock = threading.Lock()

    @app.get("/api/progress")
    def progress() -> Response:
        with lock:
            return _json(review.summary())

    @app.get("/api/rows/<int:index>")
    def card(index: int) -> Response:
        with lock:
            return _json(review.card(index))

    @app.post("/api/rows/<int:index>/answer/<word>")
    def answer(index: int, word: str) -> Response:
        with lock:
            return _json(review.answer(index, word))

    @app.post("/api/undo")
    @app.post("/api/rows/<int:index>/undo")
    def undo(index: int | None = None) -> Response:
        with lock:
            return _json(review.undo(index))

    return app


def _check_caller(token: str) -> None:
    own = f"http://{request.host}"
    if request.headers.get("Origin", own) != own:
        abort(403, "Only the review page itself may call this server.")
    given = request.headers.get(TOKEN_HEADER, "")
    if request.endpoint != "file" and not secrets.compare_digest(given.encode(), token.encode()):
        abort(403, "This link is incomplete or out of date. Open the one that judgekit printed.")


def _file(name: str = "") -> Response:
    if name not in _FILES:
        abort(404)
    path, mimetype = _FILES[name]
    return Response(files("judgekit").joinpath(path).read_bytes(), mimetype=mimetype)


def _json(value: Value) -> Response:
    return Response(value.model_dump_json(), mimetype="application/json")


def _protect(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response


def _explain(error: Exception) -> tuple[Response, int]:
    if isinstance(error, HTTPException):
        return jsonify(error=error.description), error.code or 500
    return jsonify(error=str(error)), 400 if isinstance(error, InputError) else 507
