"""Why a call gave no reply, found in its record by the words that loggers use for it."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from judgekit.samples.family import error_text, snake
from judgekit.samples.literals import decoded

_ERROR = re.compile(
    r"\b(errors?|err|exception|fault|failure|failed|traceback|blocked|block reason|filtered"
    r"|flagged|refused|truncated|incomplete|timed out|cancell?ed|aborted)\b"
)
_STOP = re.compile(r"\b(finish|stop|done|completion|termination) reasons?$")
_STATUS = re.compile(r"\b(status|state|level|outcome)( code)?$")
_FINISHED = re.compile(r"stop|end|eos|complete|finish|done|tool|function|success")
_FAILED = re.compile(
    r"error|fail|time.?out|timed|block|filter|cancel|expire|incomplete|throttl|limit|abort|refus"
    r"|denied|^[45]\d\d\b"
)
_NOTHING = re.compile(r"\W*(none|null|nan|n/?a|false|no|ok|0|0\.0)?\W*")
_NUMBER = re.compile(r"[\d.]+")
# What was asked, and what the assistant or a tool said, may speak of errors too.
_NOT_ABOUT_CALL = re.compile(
    r"(prompt|persona|never|context|system|inputs?|request|params|model input|tools|functions"
    r"|arguments|args|content|parts|response turns|replay|labels?|criteria|rubrics)"
)


def logged_failure(record: Mapping[str, Any]) -> tuple[str, str] | None:
    """The key and text of the most telling sign: an error, then a stop reason, then a status."""
    return next(((key, text) for _, key, text in sorted(_signs(record), key=lambda s: s[0])), None)


def _signs(value: Any) -> Iterator[tuple[int, str, str]]:
    for item in value if isinstance(value, list) else ():
        yield from _signs(item)
    for key, given in snake(value).items():
        words = re.sub(r"[_.]", " ", key)
        if _NOT_ABOUT_CALL.fullmatch(words):
            continue
        item = decoded(given)
        text = error_text(item)
        said = text.lower()
        if words in ("success", "succeeded") and said == "false":
            yield 2, key, text
        elif _NOTHING.fullmatch(said):
            continue
        elif _ERROR.search(words) and ("code" in words or not _NUMBER.fullmatch(said)):
            if not isinstance(item, dict) or any(item.values()):
                yield 0, key, text
        elif _STOP.search(words) and not _FINISHED.search(said) and not _NUMBER.fullmatch(said):
            yield 1, key, text
        elif _STATUS.search(words) and not isinstance(item, dict) and _FAILED.search(said):
            yield 2, key, f"{text} {error_text(snake(value).get('status_message'))}".strip()
        else:
            yield from _signs(item[-1:] if key == "messages" and isinstance(item, list) else item)
