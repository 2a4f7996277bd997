"""Splitting a text into sentences that can be quoted exactly."""

import re

import regex

_LINE = re.compile(r"^[ \t]*+(?:(?:[-*+•>]|#{1,6}|\d{1,3}[.)])[ \t]+)*+(.+)", re.MULTILINE)
_CLOSERS = "\"')\\]*_\u201d\u2019\u00bb\u300d\u300f\uff09"
# A stop that Unicode knows in another script has no second use, and needs no space after it.
_END = regex.compile(
    rf"(?:(?![!?])\p{{Sentence_Break=STerm}})++[{_CLOSERS}]*+"
    rf"|(?<![.!?…])[.!?…]++[{_CLOSERS}]*+(?=\s|(?<=[!?])\p{{Han}})"
)
_ABBREVIATION = re.compile(r"(?:\b(?i:mr|mrs|ms|dr|prof|st|vs|fig|e\.g|i\.e)|\b[A-HJ-Z])\.\Z")
_NEXT = re.compile(r"\s*(\S?)")


def split_sentences(text: str) -> list[str]:
    """The text's sentences, each an exact substring. Lines end them, and bullets are left off."""
    return [text[start:end] for start, end in sentence_spans(text)]


def sentence_spans(text: str) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    for line in _LINE.finditer(text):
        start, stop = line.span(1)
        ends = [end.end() for end in _END.finditer(text, start, stop) if _is_end(end)]
        line_start = len(spans)
        for end in (*ends, stop):
            piece = text[start:end]
            first, last = end - len(piece.lstrip()), start + len(piece.rstrip())
            if first < last and len(spans) > line_start and not any(map(str.isalnum, piece)):
                spans[-1] = (spans[-1][0], last)  # A trailing emoji belongs to its sentence.
            elif first < last:
                spans.append((first, last))
            start = end
    return spans


def _is_end(end: regex.Match[str]) -> bool:
    text = end.string
    if _ABBREVIATION.search(text, max(end.end() - 6, 0), end.end()):
        return False
    following = _NEXT.match(text, end.end())
    runs_on = following is not None and following[1].islower()
    # After an ellipsis, a quotation or "etc.", a small letter continues the sentence.
    weak = end[0][-1] not in ".!?" or end[0].endswith("..") or text.endswith("etc.", 0, end.end())
    return not (runs_on and weak and end[0][0] in ".!?…")
