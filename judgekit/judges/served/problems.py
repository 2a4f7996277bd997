"""What went wrong with one attempt, read from whatever the server sent back."""

import math
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from enum import Enum, auto
from typing import Any

from judgekit.judges.protocol import Failure, Reply
from judgekit.values import Usage, json_or


class Kind(Enum):
    UNREACHABLE = auto()
    TIMED_OUT = auto()
    BUSY = auto()
    BROKEN = auto()
    """A server error, a dropped connection or a reply that makes no sense."""
    REJECTED = auto()
    """Something in this request, perhaps a parameter that can be changed."""
    DENIED = auto()
    FILTERED = auto()
    TOO_LONG = auto()
    NOT_FOUND = auto()
    BAD_KEY = auto()
    NO_QUOTA = auto()


@dataclass(frozen=True)
class Problem:
    kind: Kind
    message: str
    """Free of secrets."""
    parameter: str = ""
    wait: float | None = None
    """The seconds that the server asked for."""
    overflow: float | None = None
    """The tokens needed divided by the tokens allowed, if the server gave both."""
    context_tokens: int | None = None
    """The tokens allowed, if the server gave that."""
    may_be_billed: bool = False
    """The model may have run, though no count of its tokens came back."""

    @property
    def is_passing(self) -> bool:
        """The same request may work later."""
        return self.kind in (Kind.UNREACHABLE, Kind.TIMED_OUT, Kind.BUSY, Kind.BROKEN)

    @property
    def ran_out_of_room(self) -> bool:
        """OpenAI answers 400 when reasoning uses up a small limit on the reply."""
        return _OUT_OF_ROOM in self.message

    def as_answer(self, usage: Usage) -> Reply | Failure:
        """The outcome of a request whose last attempt ended in this."""
        message = self.message
        if self.kind is Kind.FILTERED:
            return Reply(text="", refusal=message, usage=usage)
        if self.kind is Kind.TOO_LONG:
            return Failure(reason="too_long", message=message, overflow=self.overflow, usage=usage)
        return Failure(reason="request_failed", message=message, usage=usage)


_LONGEST_MESSAGE = 500
_OUT_OF_ROOM = "output limit was reached"
_GATEWAY_TIMEOUTS = (504, 524)

# A temporary 429 may say "quota" in its message, so only codes count.
_QUOTA_CODES = {"insufficient_quota", "billing_hard_limit_reached", "billing_not_active"}
_FILTER_CODES = {"content_filter", "content_policy_violation", "invalid_prompt"}
# Refusals are stored for good, so this must not match a flagged key or account.
_FILTERED = re.compile(
    r"content (management|filter|moderation)|(requires|by( the)?) moderation"
    r"|(input|prompt|content|message|request) (was|is|has been) flagged",
    re.I,
)
_BAD_KEY = re.compile(r"invalid_api_key|(invalid|incorrect|valid) api.key|api.key not valid", re.I)
_NO_MODEL = re.compile(
    r"model_not_found|deploymentnotfound|invalid model|unknown model|not a valid model"
    r"|\bmodel\b \S+ (does not exist|not found)",
    re.I,
)
_TOO_LONG = re.compile(
    r"context.(length|size|window)|(prompt|input) is too long|maximum model length"
    r"|input token count|string_above_max_length|request too large|max_tokens_exceeded",
    re.I,
)
# A chat template that objects to a request does so by raising, which can surface as a 500.
_UNSUPPORTED = re.compile(r"not support|must alternate|incompatible with", re.I)
_ALLOWED = re.compile(
    r"(?:context (?:length|size|window)|model length|allowed|limit|>)\D{0,12}(\d+)", re.I
)
# vLLM stops counting just past the limit, or counts only characters.
_NOT_COUNTED = re.compile(r"at least \d|\d characters", re.I)
_COUNT = re.compile(r"(?<![\w.-])\d{3,9}(?![\w-])")
_ECHO = re.compile(r"""['"]input['"]: .*""", re.S)  # validation errors repeat the whole request

_BY_STATUS = {
    402: Kind.NO_QUOTA,
    403: Kind.DENIED,
    404: Kind.NOT_FOUND,
    405: Kind.NOT_FOUND,
    408: Kind.BROKEN,
    409: Kind.BROKEN,
    413: Kind.TOO_LONG,
}


def diagnose(
    status: int, headers: Mapping[str, str], content: bytes, redact: Callable[[str], str]
) -> Problem:
    """Read an error, or a 200 that holds no usable reply."""
    error = _error_in(content)
    said = _ECHO.sub("", redact(_describe(error) or content.decode(errors="replace")))
    said = " ".join("".join(c if c.isprintable() else " " for c in said[:_LONGEST_MESSAGE]).split())
    accepted = 200 <= status < 300
    if accepted and not error:
        message = f"The server's reply could not be read: {said[:120] or 'empty'}"
        return Problem(Kind.BROKEN, message, may_be_billed=True)
    codes = {str(error.get(name)).lower() for name in ("code", "type", "status")}
    if status < 300:
        status = next((int(code) for code in codes if re.fullmatch("[45][0-9]{2}", code)), status)
    kind, wait = _classify(status, codes, said), _retry_after(headers)
    allowed, needed = _sizes(said) if kind is Kind.TOO_LONG else (0, 0)
    interrupted = (accepted and kind is Kind.BROKEN) or status in _GATEWAY_TIMEOUTS
    return Problem(
        kind,
        f"HTTP {status}: {said or 'no message'}",
        parameter=str(error.get("param") or ""),
        wait=_retry_delay(error) if wait is None else wait,
        overflow=needed / allowed if 0 < allowed < needed else None,
        context_tokens=allowed or None,
        may_be_billed=interrupted or _OUT_OF_ROOM in said,
    )


def _error_in(content: bytes) -> dict[str, Any]:
    body = json_or(content)
    match body[0] if isinstance(body, list) and body else body:
        case {"error": dict(error)} | {"choices": [{"error": dict(error)}, *_]}:
            return error
        case {"detail": dict(error)}:
            return error
        case {"error": str(message)} | {"detail": str(message)}:
            return {"message": message}
        case {"detail": [{"loc": place, "msg": message}, *_]}:
            return {"message": f"{place}: {message}"}
        case {"message": _} as error:
            return dict(error)
    return {}


def _describe(error: dict[str, Any]) -> str:
    match error:
        case {"message": message, "metadata": {"raw": str(upstream)}}:  # OpenRouter
            return f"{message}: {upstream}"
    return str(error.get("message") or "")


def _classify(status: int, codes: set[str], said: str) -> Kind:
    text = " ".join((*codes, said))
    if codes & _QUOTA_CODES or "credit balance is too low" in said:
        return Kind.NO_QUOTA
    if status in (429, 529) or "rate_limit_exceeded" in codes:
        # No wait helps a request that is larger than the whole allowance for a minute.
        return Kind.TOO_LONG if "request too large" in said.lower() else Kind.BUSY
    if status >= 500:
        return Kind.REJECTED if status == 500 and _UNSUPPORTED.search(said) else Kind.BROKEN
    if status == 401:
        return Kind.BAD_KEY
    if codes & _FILTER_CODES or _FILTERED.search(said):
        return Kind.FILTERED
    for pattern, kind in (
        (_TOO_LONG, Kind.TOO_LONG),
        (_BAD_KEY, Kind.BAD_KEY),
        (_NO_MODEL, Kind.NOT_FOUND),
    ):
        if pattern.search(text):
            return kind
    if status < 400:
        # Redirects are not followed: text and keys go only where the user sent them.
        return Kind.BROKEN if status < 300 else Kind.NOT_FOUND
    return _BY_STATUS.get(status, Kind.REJECTED)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, scale in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        value = headers.get(name, "")
        try:
            date = parsedate_tz(value)
            seconds = mktime_tz(date) - time.time() if date else float(value) * scale
        except (ValueError, OverflowError):
            continue
        if math.isfinite(seconds):
            return max(seconds, 0)
    return None


def _retry_delay(error: dict[str, Any]) -> float | None:
    """Google gives the wait among the error's details, rounded down: "0s" tells nothing."""
    details = error.get("details")
    for detail in details if isinstance(details, list) else ():
        delay = str(detail.get("retryDelay")) if isinstance(detail, dict) else ""
        if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?s", delay):
            return float(delay[:-1]) or None
    return None


def _sizes(said: str) -> tuple[int, int]:
    """The tokens allowed and the tokens needed. Each is 0 if the message does not give it."""
    said = re.sub(r"(?<=\d),(?=\d{3})", "", said)
    limit = _ALLOWED.search(said)
    counts = [] if _NOT_COUNTED.search(said) else _COUNT.findall(said)
    return int(limit[1]) if limit else 0, max(map(int, counts), default=0)
