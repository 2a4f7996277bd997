"""Posts alerts as JSON. The `text` field is what Slack and its like display."""

import asyncio
import html
import logging
import queue
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import aclosing, contextmanager

from judgekit.errors import InputError
from judgekit.judges.served.endpoint import web_address
from judgekit.results.findings import finding
from judgekit.results.model import Result
from judgekit.results.row import Row
from judgekit.run.blocking import wait_for

FORMAT_VERSION = 1

_TIMEOUT, _WAITS = 10.0, (0, 0.5, 2)
_BACKLOG, _LAST_WAIT = 1000, 30.0

log = logging.getLogger(__name__)


class Webhook:
    """A webhook's path is its secret, so no message shows more than its host."""

    def __init__(self, url: str) -> None:
        self._url = url.strip()
        parts = web_address(self._url)
        if parts is None or parts.username or not re.fullmatch("[!-~]+", self._url):
            raise InputError("--webhook is an http:// or https:// URL, with no user or password.")
        self._host = parts.hostname

    def post(self, event: str, text: str, details: Mapping[str, object]) -> str | None:
        """Deliver one event, trying again after a passing fault. Returns why it failed, if so."""
        # Chat tools read <!channel> and <url|label> as markup.
        text = html.escape(f"judgekit: {text}", quote=False)
        body = {"format_version": FORMAT_VERSION, "event": event, "text": text, **details}
        try:
            why = wait_for(self._send(body))
        except InputError as error:  # The proxy is of a kind that cannot be used.
            why = str(error)
        return why and f"The webhook at {self._host} was not delivered: {why.rstrip('.')}."

    async def _send(self, body: Mapping[str, object]) -> str | None:
        from yarl import URL  # These are slow to import.

        from judgekit.judges.served.transport import Response, Transport

        url = URL(self._url, encoded=True)  # As it was given, since its query may be signed.
        async with aclosing(Transport(self._url, {}, _TIMEOUT, _without_urls)) as http:
            for wait in _WAITS:
                await asyncio.sleep(wait)
                outcome = await http.send(url, body)
                if not isinstance(outcome, Response):
                    why = outcome.message
                elif outcome.ok:
                    return None
                else:
                    why = f"HTTP {outcome.status}"
                    if outcome.status < 500 and outcome.status not in (408, 429):
                        break
        return why


def _without_urls(text: str) -> str:
    return re.sub(r"(?i)https?://\S+", "[hidden]", text)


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
