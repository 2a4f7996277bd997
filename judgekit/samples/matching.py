"""Finding words, patterns and countable things in a text."""

import logging
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache, lru_cache

import regex

from judgekit.errors import InputError
from judgekit.samples.sentences import sentence_spans

log = logging.getLogger(__name__)

Span = tuple[int, int]

PATTERN_SECONDS = 2.0
_SHARE_AFTER_TIMEOUT = 0.01
_timed_out: set[str] = set()

# By Unicode's line breaking classes: scripts without spaces, and Korean, whose particles join on.
_IDEOGRAPHIC = r"[[\p{lb=ID}\p{lb=CJ}\p{lb=NS}]&&[\p{L}\p{Nl}]--\p{Latin}]"
_RUN_ON = r"\p{lb=SA}"
_LETTER = rf"[[\p{{L}}\p{{Nd}}\p{{M}}]--[{_IDEOGRAPHIC}{_RUN_ON}\ufe0f]]"
_NOT_KOREAN = rf"[{_LETTER}--\p{{Hangul}}]"
_APOSTROPHES = "'\N{RIGHT SINGLE QUOTATION MARK}\N{MODIFIER LETTER APOSTROPHE}"
_BREAKS = "\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NON-JOINER}"
# What does not show, and the vowel points and stretching that Arabic and Hebrew may leave out.
_OPTIONAL = regex.compile(
    rf"[\p{{DI}}--[{_BREAKS}]]|[[\p{{Mn}}\p{{Lm}}]&&[\p{{scx=Arabic}}\p{{sc=Hebrew}}]]", regex.V1
)
# What Arabic and Hebrew join to the front of a word, by the fewest letters that the word needs.
# Before a shorter one, a preposition more often spells another word.
_JOINED = (
    (1, "و?(?:[بك]?ال|لل)?|ו?ה?"),  # noqa: RUF001
    (3, "[وف]?(?:[بك]?ال|لل|[بكل])?|ו?(?:כ?ש)?(?:[בכל]|מ?ה)?"),  # noqa: RUF001
    (4, "ו?(?:כ?ש)?מ"),  # noqa: RUF001
)
_ARTICLE = "ال"
_UNIT_PATTERNS = {
    "words": rf"{_IDEOGRAPHIC}|{_RUN_ON}+"
    rf"|{_LETTER}++(?:(?:[{_APOSTROPHES}\-\xad\u200c\u200d]|(?<=\d)[.,](?=\d)){_LETTER}++)*",
    "lines": r"\S.*",
    "characters": r"\X",
}


def find_word(phrase: str, text: str) -> list[Span]:
    """Where a word or phrase stands whole, in any case, spacing and Unicode form."""
    phrase = "".join(map(_plain, regex.findall(r"\X", phrase))).strip() or phrase
    words = regex.sub(f"[{_BREAKS}]", "", phrase).split() or [phrase]
    glue = f"[{_BREAKS}]*" if any(mark in text for mark in _BREAKS) else ""
    body = rf"[\s{_BREAKS}]+".join(glue.join(map(regex.escape, word)) for word in words)
    body = regex.sub(f"[{_APOSTROPHES}]", f"[{_APOSTROPHES}]", body)
    if regex.match(r"\p{Hangul}", phrase):
        body = rf"(?<!\p{{Hangul}}){body}"
    elif regex.match(r"[\p{Arabic}\p{Hebrew}]", phrase):
        joined = "|".join(forms for least, forms in _JOINED if len(words[0]) >= least)
        if phrase.startswith(_ARTICLE):  # After "for", the article loses its first letter.
            body = f"(?:{body[0]}|{_ARTICLE[1]}){body[1:]}"
        body = f"(?<=(?<!{_LETTER})(?:{joined})){body}"
    elif regex.match(_LETTER, phrase, regex.V1):
        body = f"(?<!{_NOT_KOREAN}){body}"
    if regex.match(_NOT_KOREAN, phrase[-1], regex.V1):
        body += f"(?!{_NOT_KOREAN})"
    word = regex.compile(body, regex.V1 | regex.IGNORECASE)
    return _find_in_form(_plain, text, lambda form: _spans(word.finditer(form)))


def find_pattern(pattern: str, text: str) -> list[Span]:
    """A pattern that has run out of time gets little more, or it would hold up every row."""
    seconds = PATTERN_SECONDS * (_SHARE_AFTER_TIMEOUT if pattern in _timed_out else 1)

    def find(pattern: str, text: str) -> list[Span]:
        return _spans(regex.finditer(pattern, text, regex.MULTILINE, timeout=seconds))

    try:
        found = find(pattern, text)
        if (_composed(pattern), _composed(text)) == (pattern, text):
            return found
        composed = _find_in_form(_composed, text, lambda form: find(_composed(pattern), form))
        return max(found, composed, key=len)
    except (regex.error, RecursionError) as error:
        raise InputError(f"'never' pattern /{pattern}/ is not valid: {error}.") from error
    except TimeoutError as error:
        _timed_out.add(pattern)
        raise InputError(
            f"'never' pattern /{pattern}/ took over {PATTERN_SECONDS:g} seconds on one response. "
            "Rewrite it without a repeat inside a repeat."
        ) from error


def find_units(unit: str, text: str) -> list[Span]:
    if unit in ("words", "sentences") and regex.search(_RUN_ON, text):
        _say_undercounted(unit)
    if unit == "sentences":
        return sentence_spans(text)
    if unit == "emoji":
        return _emoji(text)
    if unit in _UNIT_PATTERNS:
        return _spans(regex.finditer(_UNIT_PATTERNS[unit], text, regex.V1))
    signs = regex.finditer(r"[\p{P}\p{So}]", text)
    return _spans(sign for sign in signs if _is_mark(sign[0], unit))


def _is_mark(sign: str, unit: str) -> bool:
    """By its Unicode name. Spanish opens with an inverted mark what it closes with a plain one."""
    name = unicodedata.name(sign, "")
    kind = unit.removesuffix("_marks").upper()
    return (kind in name or "INTERROBANG" in name) and "INVERTED" not in name


@cache
def _say_undercounted(unit: str) -> None:
    log.warning(
        "Thai, Lao, Khmer and Burmese may not mark where %s end, so a `never` limit on them "
        "counts too few. Use max_characters.",
        unit,
    )


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


@lru_cache(maxsize=2**14)
def _plain(character: str) -> str:
    """Wide and styled letters become plain. A sign, such as the one for a trade mark, stays."""
    is_letter = character[0].isalpha() or character[0].isdecimal()
    return _OPTIONAL.sub("", unicodedata.normalize("NFKC" if is_letter else "NFC", character))


def _find_in_form(
    form: Callable[[str], str], text: str, find: Callable[[str], list[Span]]
) -> list[Span]:
    """Searches the text with each character in another form, and gives places in the text."""
    if text.isascii():
        return find(text)
    pieces = [(form(found[0]), found.span()) for found in regex.finditer(r"\X", text)]
    places = [span for piece, span in pieces for _ in piece]
    found = find("".join(piece for piece, _ in pieces))
    return [(places[start][0], places[end - 1][1]) for start, end in found]


def _emoji(text: str) -> list[Span]:
    import emoji

    found = emoji.emoji_list(text)
    # Unicode lists these signs as emoji, but nobody who bans emoji means them.
    return [(e["match_start"], e["match_end"]) for e in found if e["emoji"] not in ("©", "®", "™")]


def _spans(matches: Iterable[regex.Match[str]]) -> list[Span]:
    return [match.span() for match in matches if match[0]]
