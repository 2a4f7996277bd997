"""Reasoning that a model marks in its text: an assistant's, a policy's or a judge's."""

import json
import re
from contextlib import suppress
from typing import NamedTuple

from judgekit.messages import Message

_NAMED = ("think", "thinking", "thought", "reasoning", "seed:think")
_MARKS = {
    **{f"<{name}>": f"</{name}>" for name in _NAMED},
    "[think]": "[/think]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|start_thinking|>": "<|end_thinking|>",
    "<|channel>thought": "<channel|>",
    "<|channel|>analysis<|message|>": "<|channel|>final<|message|>",
}
_OPENING_MARK = "|".join(map(re.escape, _MARKS))
_MARK = re.compile("|".join((_OPENING_MARK, *map(re.escape, _MARKS.values()))), re.I | re.ASCII)
_TOKEN = re.compile(rf'```|\{{(?=\s*")|{_MARK.pattern}', re.I | re.ASCII)
_LEFT_OPEN = re.compile(rf"(?:\n|[>\]])({_OPENING_MARK})\s*\Z", re.I | re.ASCII)
_MAY_HIDE = re.compile(r"[<\[◁]")
_JSON = json.JSONDecoder(strict=False)
_REPLY_MARKS = re.compile(
    r"<\|(?:(?:begin|end)_of_solution|(?:START|END)_RESPONSE|return)\|>"
    r"|(?:<\|start\|>assistant)?<\|channel\|>final<\|message\|>"
)
# OpenAI's open models, decoded without their special tokens, and Open WebUI's saved chats.
_OPENING = re.compile(
    r'analysis(?=[A-Z]).*?assistantfinal|\s*<details type="reasoning".*?</details>', re.DOTALL
)


class _Block(NamedTuple):
    start: int
    end: int
    opened: bool = True
    closed: bool = True


def visible(message: Message, *, strict: bool = False) -> Message:
    """The message without its reasoning."""
    if message.role != "assistant":
        return message
    shown = without_reasoning(message.content, strict=strict)
    return message if shown == message.content else message.replace(content=shown)


def without_reasoning(text: str, *, strict: bool = False) -> str:
    """Text before a closing mark that nothing opened is reasoning too, unless `strict`.

    A chat template may have opened it, or the user may have seen every word.
    """
    blocks = [block for block in _blocks(text) if block.opened or not strict]
    if not blocks:
        return text
    kept, start = list[str](), 0
    for block in blocks:
        kept = [*kept, text[start : block.start]] if block.opened else []
        start = block.end
    parts = (part.strip() for part in (*kept, _REPLY_MARKS.sub("", text[start:])))
    return "\n\n".join(filter(None, parts))


def reasoning_in(text: str) -> str:
    """What `without_reasoning` leaves out, with its marks."""
    blocks = _blocks(text)
    last_unopened = max((at for at, block in enumerate(blocks) if not block.opened), default=0)
    return "\n\n".join(text[block.start : block.end].strip() for block in blocks[last_unopened:])


def reasoning_end(text: str) -> int | None:
    """Where the last reasoning ends: 0 if there is none, and None if it never does."""
    last = (_blocks(text) or [_Block(0, 0)])[-1]
    return last.end if last.closed else None


def left_open(prompt: str) -> str:
    """The mark with which a rendered prompt opens its reply's reasoning, or ""."""
    found = _LEFT_OPEN.search(prompt[-100:])
    return found[1] if found else ""


def without_marks(text: str) -> str:
    return _MARK.sub("", text)


def _blocks(text: str) -> list[_Block]:
    bare = _OPENING.match(text)
    blocks = [_Block(0, bare.end())] if bare else []
    if _MAY_HIDE.search(text) and _MARK.search(text):
        blocks += _marked(text, bare.end() if bare else 0)
    return blocks


def _marked(text: str, start: int) -> list[_Block]:
    """A mark inside a sentence, a code block or a JSON object is only mentioned."""
    blocks, position = [], start
    opened, fenced, awaited, mentioned = 0, False, None, set[str]()
    while token := _TOKEN.search(text, position):
        mark, at, position = token[0].lower(), token.start(), token.end()
        if awaited:
            if mark == awaited:
                blocks.append(_Block(opened, position))
                start, awaited = position, None
        elif mark == "{":
            with suppress(ValueError, RecursionError):
                position = _JSON.raw_decode(text, at)[1]
        elif mark == "```":
            fenced = not fenced
        elif mark in _MARKS:
            before = text[max(start, at - 20) : at].rstrip(" \t")[-1:]
            if before in ("", "\n") and not fenced:
                opened, awaited = at, _MARKS[mark]
            mentioned.add(_MARKS[mark])
        elif not fenced and mark not in mentioned and _ends_reasoning(text, token):
            blocks.append(_Block(0, position, opened=False))
            start = position
    if awaited and not text[start:opened].strip():
        blocks.append(_Block(opened, len(text), closed=False))
    return blocks


def _ends_reasoning(text: str, mark: re.Match[str]) -> bool:
    before, after = text[max(mark.start() - 1, 0) : mark.start()], text[mark.end() : mark.end() + 2]
    if before == " ":
        return after in ("\n\n", "\r\n")
    return not before or before not in "`'\"*(“‘"  # noqa: RUF001
