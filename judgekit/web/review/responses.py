"""Graded responses as trees for the page: Markdown rendered, and differing words marked.

No HTML is made. The page builds an element for each tag, and users' text stays in text nodes.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token

from judgekit.samples.model import Turn
from judgekit.samples.reasoning import reasoning_in, visible
from judgekit.values import Value
from judgekit.web.views.opinion import Span, find_marks
from judgekit.web.views.transcript import indented, readable

# What these would hide, such as an address or a tag, is part of what the judge read.
_AS_WRITTEN = ["link", "image", "autolink", "reference", "entity", "html_inline", "html_block"]
_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable(_AS_WRITTEN)
_WORD = re.compile(r"[^\W_]+")
_TOKEN = re.compile(r"[^\W\u3040-\u9fff]+|\S")  # Chinese and Japanese go character by character.
_EXACT_UP_TO = 2000
"""Past this many words, the commonest are not matched by themselves, which would be slow."""


@dataclass
class Node:
    tag: str
    children: list["Node | str"] = field(default_factory=list)
    label: str = ""
    """A list item's number, a code block's language, or what a tool's block is."""


class Response(Value):
    rendered: Node
    source: Node
    reasoning: str
    """The judge never read it, but a training file holds it."""


def responses_for(turns: Sequence[Turn], evidence: Sequence[Sequence[str]]) -> tuple[Response, ...]:
    """Each turn has its own `evidence`. Without any, a pair's differences are marked."""
    forms = (
        _marked([Node("div", list(_blocks(turn, render))) for turn in turns], evidence)
        for render in (True, False)
    )
    return tuple(
        Response(rendered=rendered, source=source, reasoning=_reasoning(turn))
        for turn, rendered, source in zip(turns, *forms, strict=True)
    )


def _reasoning(turn: Turn) -> str:
    said = (reasoning_in(m.content) for m in turn.messages if m.role == "assistant")
    return "\n\n".join(filter(None, said))


def _blocks(turn: Turn, render: bool) -> Iterator[Node | str]:
    for message in map(visible, turn.messages):
        if message.role != "assistant":
            name = "Tool result" if message.role == "tool" else message.role.title()
            yield Node("pre", [indented(message.content)], name)
        elif message.content:
            yield from _markdown(message.content) if render else [Node("p", [message.content])]
        for call in message.tool_calls or ():
            text = f"{call.function.name}({readable(call.function.arguments)})"
            yield Node("pre", [text], "Tool call")


def _markdown(text: str) -> list[Node | str]:
    """It stays plain if a word would vanish, as a cell beyond a table's last column does."""
    tokens = [each for token in _MARKDOWN.parse(text) for each in token.children or [token]]
    path = [Node("div")]
    for token in tokens:
        if token.nesting < 0:
            path.pop()
            continue
        path[-1].children.append(node := _node(token))
        if token.nesting > 0 and isinstance(node, Node):
            path.append(node)
    shown = " ".join(f"{token.content} {token.info}" for token in tokens)
    lost = Counter(_WORD.findall(text)) - Counter(_WORD.findall(shown))
    return [Node("p", [text])] if lost else path[0].children


def _node(token: Token) -> Node | str:
    match token.type:
        case "text" | "inline":
            return token.content
        case "softbreak" | "hardbreak":
            return "\n"
        case "fence" | "code_block":
            return Node("pre", [token.content.removesuffix("\n")], token.info)
        case "code_inline":
            return Node("code", [token.content])
        case "heading_open":
            return Node("h3")
    return Node(token.tag, label=token.info)


def _marked(trees: list[Node], evidence: Sequence[Sequence[str]]) -> list[Node]:
    texts = ["\n".join(_leaves(tree)) for tree in trees]
    if len(trees) == 2 and not any(evidence):
        tag, spans = "ins", differences(*texts)
    else:
        tag, spans = "mark", [list(find_marks(*each)) for each in zip(texts, evidence, strict=True)]
    for tree, own in zip(trees, spans, strict=True):
        _mark(tree, own[::-1], tag, 0)
    return trees


def differences(first: str, second: str) -> list[list[Span]]:
    """In each text, the stretches of words that the other lacks."""
    found = [list(_TOKEN.finditer(text)) for text in (first, second)]
    a, b = ([word[0] for word in words] for words in found)
    matcher = SequenceMatcher(None, a, b, autojunk=len(a) + len(b) > _EXACT_UP_TO)
    changes = [change[1:] for change in matcher.get_opcodes() if change[0] != "equal"]
    return [
        [(words[c[at]].start(), words[c[at + 1] - 1].end()) for c in changes if c[at] < c[at + 1]]
        for words, at in zip(found, (0, 2), strict=True)
    ]


def _leaves(node: Node) -> Iterator[str]:
    for child in node.children:
        yield from [child] if isinstance(child, str) else _leaves(child)


def _mark(node: Node, spans: list[Span], tag: str, start: int) -> int:
    """Uses up `spans` from the end. They count through the leaves, with one place between two."""
    children, node.children = node.children, []
    for child in children:
        if isinstance(child, Node):
            node.children.append(child)
            start = _mark(child, spans, tag, start)
            continue
        cuts, end = [0], start + len(child)
        while spans and spans[-1][0] < end:
            cuts += [max(edge - start, 0) for edge in spans[-1]]
            if spans[-1][1] > end:
                break
            spans.pop()
        for number, (low, high) in enumerate(pairwise([*cuts, len(child)])):
            if piece := child[low:high]:
                node.children.append(Node(tag, [piece]) if number % 2 else piece)
        start = end + 1
    return start
