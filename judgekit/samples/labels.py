"""Labels as people type them, and as labelling tools export them."""

import math
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from judgekit.samples.fields import PAIR, TEXT_FIELDS, Fields, is_blank, listed, standard_name
from judgekit.samples.literals import decoded
from judgekit.samples.model import Label
from judgekit.samples.records import Record

LABELS = "A label is yes or no, good or bad, a number, or A, B or TIE."

_UNREAD = f"The label is not understood, and is kept as 'raw_label'. {LABELS}"
_VERDICTS = {
    **dict.fromkeys(("pass", "passed", "good", "ok", "okay", "acceptable", "accept"), True),
    **dict.fromkeys(("accepted", "approve", "approved", "thumbs up", "\N{THUMBS UP SIGN}"), True),
    **dict.fromkeys(("fail", "failed", "bad", "poor", "not ok", "unacceptable", "reject"), False),
    **dict.fromkeys(("rejected", "not good", "thumbs down", "\N{THUMBS DOWN SIGN}"), False),
}
_WORDS: dict[str, Label] = {
    **dict.fromkeys(("true", "yes", "y", "correct", "met"), True),
    **dict.fromkeys(("false", "no", "n", "incorrect", "wrong", "unmet", "not met"), False),
    "a": "A",
    "b": "B",
    "tie": "TIE",
}
_NO_ANSWER = ("n/a", "#n/a", "na", "nan", "null", "-")
_WRAPPERS = ("result", "value", "choices", "rating", "number", "selected")
_SIDE = re.compile(
    r"(?:model|response|output|answer|completion|option|assistant|side|choice)?([ab12])"
    r"(?:wins?|winner|won|(?:is)?(?:(?:much|slightly)?better|preferred|best))?"
)
_SIDES: dict[str, Label] = {
    **dict.fromkeys(("a", "1", "left", "first", "a>b", "a>>b", "b<a"), "A"),
    **dict.fromkeys(("b", "2", "right", "second", "b>a", "b>>a", "a<b"), "B"),
    **dict.fromkeys(("tie", "draw", "equal", "same", "both", "neither", "a=b", "b=a"), "TIE"),
    **dict.fromkeys(("tiebothbad", "bothbad", "bothgood"), "TIE"),
}
_DECIMAL = r"[+-]?(\d+,\d{1,2}|0,\d+|(\d+\.?\d*|\.\d+)(e[+-]?\d+)?)"


def label_fields(row: Fields) -> dict[str, Any]:
    """Several raters' labels are kept as they are. Of a pair, most of them may name one side."""
    if is_blank(given := answer(row.get("label"))):
        return {}
    if (label := _one_label(row, given)) is not None:
        return {"label": label}
    if not isinstance(ratings := decoded(given), list):
        if not isinstance(ratings, dict):  # That has a label for each criterion.
            row.notices.append(_UNREAD)
        return {"raw_label": row["label"]}
    labels = [_one_label(row, rating) for rating in ratings]
    sides = [label for label in labels if isinstance(label, str)]
    most = next((side for side in set(sides) if 2 * sides.count(side) > len(sides)), None)
    read = zip(labels, ratings, strict=True)
    return {"label": most, "raw_label": [a if isinstance(a, str) else b for a, b in read]}


def _one_label(row: Fields, given: Any) -> Label | None:
    label = parse_label(given)
    if label is None and row.get("response") is None and row.has("response_a", "responses"):
        models = row.get("model_a"), row.get("model_b")
        return named_side(given, list(zip(side_columns(row), models, strict=True)))
    return label


def side_columns(row: Fields) -> list[str]:
    return [row.origins.get(side, side) for side in PAIR]


def is_verdict(value: object) -> bool:
    """`pass` and `good` say what should become of a row. True and false say what is so of it."""
    return isinstance(value := answer(value), str) and _word(value) in _VERDICTS


def answer(given: Any) -> Any:
    """The one answer that a labelling tool wrapped, as in `[{"rating": 4}]`; else `given`."""
    value = decoded(given)
    while isinstance(value, list | dict):
        inner = [value[k] for k in _WRAPPERS if k in value] if isinstance(value, dict) else value
        if len(inner) != 1:
            return None if value == [] else given
        value = inner[0]
    return None if isinstance(value, str) and value.strip().lower() in _NO_ANSWER else value


def with_answers(record: Record, answers: Mapping[str, list[Any]]) -> Record:
    """A column for each question, with each rater's answer. A lone question gives the label."""
    answers = {k: v for k, v in answers.items() if standard_name(k) not in TEXT_FIELDS}
    given = [name for name, said in answers.items() if not all(map(is_blank, said))]
    rated = [name for name in given if any(map(_is_label, answers[name]))] or given
    row = {**record.data, **answers} if isinstance(record.data, dict) else {}
    if "label" in answers or not rated:
        return replace(record, data=row)
    if len(rated) == 1:
        return replace(record, data=row | {"label": answers[rated[0]]})
    notice = f"People answered {listed(rated)}. Name the label with --map label={rated[0]}."
    return replace(record, data=row, notices=(*record.notices, notice))


def _is_label(value: object) -> bool:
    return parse_label(value) is not None or named_side(value, ()) is not None


def parse_label(value: object, higher_is_better: bool = True) -> Label | None:
    """The label that `value` spells, or None if it spells none.

    True stands for a high score, so where that is unwanted, `pass` is false.
    """
    if isinstance(value := answer(value), bool | int | float):
        return value
    if not isinstance(value, str):
        return None
    if (word := _word(value)) in _VERDICTS:
        return _VERDICTS[word] == higher_is_better
    if word in _WORDS:
        return _WORDS[word]
    text = _tidied(value)
    if re.fullmatch(r"[+-]?\d{1,18}", text):
        return int(text)
    # A comma before three digits could as well be a thousands separator, so it is not read.
    if len(text) <= 40 and re.fullmatch(_DECIMAL, text):
        number = float(text.replace(",", "."))
        return number if math.isfinite(number) else None
    return None


def named_side(value: object, names: Sequence[Collection[object]]) -> Label | None:
    """The side of a pair that a text names. `names` holds A's and B's own, such as its column."""
    if not isinstance(value := answer(value), str) or not (text := _squeezed(value)):
        return None
    own = [text in {_squeezed(str(name)) for name in side if name} for side in names]
    if own.count(True) == 1:
        return "A" if own[0] else "B"
    return _SIDES.get(side[1] if (side := _SIDE.fullmatch(text)) else text)


def numbered_sides(columns: Sequence[str], numbers: Collection[float]) -> dict[float, Label]:
    """What each number means, given the columns of A and B and all the numbers in the set.

    It is empty where they could be ratings, or where 1 could be either side.
    """
    own = [column[-1:] for column in columns]
    first, second = map(int, own) if sorted(own) in (["0", "1"], ["1", "2"]) else (1, 2)
    meanings: dict[float, Label] = {first: "A", second: "B"}
    if {1, 2} <= set(numbers) and 0 not in meanings:
        meanings[0] = "TIE"
    return meanings if meanings.keys() >= set(numbers) else {}


def _tidied(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().lower().replace("\N{MINUS SIGN}", "-")


def _word(text: str) -> str:
    return re.sub(r"[\s_-]+", " ", _tidied(text)).strip(" *.!\N{VARIATION SELECTOR-16}")


def _squeezed(text: str) -> str:
    return re.sub(r"[\s_()\[\].-]", "", text.lower())
