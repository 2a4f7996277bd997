"""Finds Markdown in a reply, for a rule that forbids it."""

import re
from collections.abc import Collection
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

TOKENS = {
    "bullets": ("bullet_list_open",),
    "numbering": ("ordered_list_open",),
    "headings": ("heading_open",),
    "bold": ("strong_open",),
    "italics": ("em_open",),
    "tables": ("table_open",),
    "code": ("fence", "code_inline"),
    "links": ("link_open", "image"),
    "quotes": ("blockquote_open",),
}
"""By kind of Markdown, the parser's names for it."""

_DOT = re.compile(r"(?m)^([ \t]*)\N{BULLET}")
_WITHIN_A_WORD = re.compile(r"(?<=[0-9A-Za-z])(?:\*+|\[)(?=[0-9A-Za-z])")
"""As in `x**2` and `calls[0](x)`, which a parser would take for marks."""


def find_markdown(kinds: Collection[str], text: str) -> str | None:
    """The first line, or paragraph, that has one of these kinds."""
    wanted = {token for kind in kinds for token in TOKENS[kind]}
    lines = re.split(r"\r\n?|\n", text)
    plain = _WITHIN_A_WORD.sub(" ", _DOT.sub(r"\1- ", "\n".join(lines)))
    for block in _parser().parse(plain):
        if block.map and wanted & {token.type for token in (block, *(block.children or ()))}:
            start, end = block.map
            return "\n".join(lines[start : end if block.children else start + 1]).strip()
    return None


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # Few runs need it.

    return MarkdownIt("js-default")
