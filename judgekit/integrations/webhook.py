"""Posts alerts as JSON. The `text` field is what Slack and its like display."""

import html
import json
import logging
import queue
import threading
import urllib.request
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import urlsplit

from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from judgekit.errors import InputError
from judgekit.results.findings import finding
from judgekit.results.model import Result
from judgekit.results.row import Row

FORMAT_VERSION = 1

_TIMEOUT, _WAIT = 10.0, wait_exponential(multiplier=0.5, exp_base=4)
_BACKLOG, _LAST_WAIT = 1000, 30.0

log = logging.getLogger(__name__)


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Following one would turn the POST into a GET, and a lost alert into a success."""

    def redirect_request(self, *args: object, **kwargs: object) -> None:
        return None


class Webhook:
    """A webhook's path is its secret, so no message shows more than its host."""

    def __init__(self, url: str) -> None:
        self._url = url.strip()
        if not _is_web_address(self._url):
            raise InputError("--webhook is an http:// or https:// URL, with no user or password.")
        self._opener = urllib.request.build_opener(_NoRedirects)

    def post(self, event: str, text: str, details: Mapping[str, object]) -> str | None:
        """Deliver one event, trying again after a passing fault. Returns why it failed, if so."""
        # Chat tools read <!channel> and <url|label> as markup.
        text = html.escape(f"judgekit: {text}", quote=False)
        body = {"format_version": FORMAT_VERSION, "event": event, "text": text, **details}
        headers = {"Content-Type": "application/json", "User-Agent": "judgekit"}
        request = urllib.request.Request(self._url, json.dumps(body).encode(), headers)
        retrying = Retrying(
            retry=retry_if_exception(_is_passing),
            wait=_WAIT,
            stop=stop_after_attempt(3),
            reraise=True,
        )
        try:
            retrying(self._opener.open, request, timeout=_TIMEOUT).close()
        except (OSError, HTTPException) as error:
            why = (
                f"HTTP {error.code}"
                if isinstance(error, HTTPError)
                else getattr(error, "reason", error)
            )
            return f"The webhook at {urlsplit(self._url).hostname} was not delivered: {why}."
        return None


def _is_passing(error: BaseException) -> bool:
    return not isinstance(error, HTTPError) or error.code in (408, 429) or error.code >= 500


@contextmanager
def critical_alerts(url: str) -> Iterator[Callable[[Result], None]]:
    """A function to call with each result, which posts a critical failure at once.

    A thread does the posting, so a slow or dead webhook never holds up or ends the run.
    """
    hook = Webhook(url)
    waiting: queue.Queue[Result | None] = queue.Queue()
    poster = threading.Thread(target=_deliver, args=(hook, waiting), daemon=True)

    def observe(result: Result) -> None:
        # A roll-up only repeats the critical failures of its turns.
        if not result.critical or result.kind == "rollup":
            return
        if waiting.qsize() < _BACKLOG:
            waiting.put(result)
        else:
            log.warning("The webhook is too far behind to be told of row %r.", result.id)

    poster.start()
    try:
        yield observe
    finally:
        waiting.put(None)
        poster.join(_LAST_WAIT)
        if poster.is_alive():
            log.warning("Critical failures that the webhook was too slow for: %d.", waiting.qsize())


def _deliver(hook: Webhook, waiting: "queue.Queue[Result | None]") -> None:
    while result := waiting.get():
        details = result.model_dump(
            mode="json", include={"id", "evaluation_id", "timestamp", "critical", "score"}
        )
        details |= {"rubric": result.rubric.name, "evidence": finding(Row(result)).evidence}
        codes = ", ".join(result.critical)
        text = f"{result.rubric.name}: critical failure in {result.id} ({codes})."
        if fault := hook.post("critical_failure", text, details):
            log.warning("%s It was to report row %r.", fault, result.id)


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        usable = parts.port != 0 and (parts.hostname or "").encode("idna") and not parts.username
    except ValueError:
        return False
    printable = url.isascii() and url.isprintable() and " " not in url
    return bool(usable) and printable and parts.scheme in ("http", "https")
