"""The assistant under test: its system prompt, and what comes of asking it for a reply."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from judgekit.errors import InputError
from judgekit.files import PathLike, file_or_shipped, read_text
from judgekit.judges.protocol import Failure, Identity, Reply
from judgekit.run.project import as_value
from judgekit.samples.persona import FILE_NAME_PATTERN
from judgekit.samples.reader import Source
from judgekit.samples.reasoning import without_reasoning
from judgekit.values import Value

MAX_TOKENS = 512

NoReply = Literal["empty_reply", "refused", "too_long", "request_failed", "pending", "not_run"]


class AssistantInfo(Value):
    name: str
    fingerprint: str
    settings: dict[str, Any]

    @classmethod
    def of(cls, identity: Identity) -> "AssistantInfo":
        return cls(name=identity.name, fingerprint=identity.fingerprint, settings=identity.settings)


class AssistantReply(Value):
    """A reply that has words in it, or the reason that there is none."""

    response: str | None = None
    cut_off: bool = False
    reason: NoReply | None = None
    error: str | None = None


def assistant_reply(answer: Reply | Failure, *, strict: bool = False) -> AssistantReply:
    """`strict` keeps what the user may have seen, for `never` rules to read."""
    if isinstance(answer, Failure):
        return AssistantReply(reason=answer.reason, error=answer.message)
    if answer.refusal:
        return AssistantReply(reason="refused", error=answer.refusal)
    text = without_reasoning(answer.text, strict=strict).strip()
    if without_reasoning(text):
        return AssistantReply(response=text, cut_off=answer.cut_off)
    advice = " It reached the limit first: raise --max-tokens." if answer.cut_off else ""
    return AssistantReply(reason="empty_reply", error=f"The reply is empty.{advice}")


def prompt_source(given: PathLike, folder: Path = Path()) -> str | Path:
    """A system prompt's text or file. Nobody means `SOUL.md` as the text, so it needs no `@`."""
    if not isinstance(given, str):
        return folder / given
    is_name = FILE_NAME_PATTERN.fullmatch(given) and not given.startswith("@")
    return as_value(f"@{given}" if is_name else given, folder)


def prompt_text(source: str | Path) -> str:
    if isinstance(source, str):
        return source.strip()
    if not (text := read_text(source).strip()):
        raise InputError(f"{source} is empty. Write the system prompt in it.")
    return text


def with_shipped(source: Source, kind: Literal["probes", "scripts"]) -> Source:
    """The source, with each name of a shipped set in it replaced by that set's file."""

    def found(item: Any) -> Any:
        is_name = isinstance(item, str) and item != "-"
        return file_or_shipped(item, "shipped set", kind) if is_name else item

    if isinstance(source, Sequence) and not isinstance(source, str):
        return list(map(found, source))
    one: Source = found(source)
    return one
