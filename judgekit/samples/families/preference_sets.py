"""Public sets of compared responses: HelpSteer, Chatbot Arena, UltraFeedback, SHP and the like."""

from typing import Any

from judgekit.samples.family import Family, Json
from judgekit.samples.fields import PAIR, REPLY_FIELDS, Fields, normal

_STEMS = ("response", "output", "answer", "completion", "conversation", "human_ref")
_LISTS = ("completions", "generations", "answers")


def _row(row: Fields) -> None:
    if row.has("winner_model_a"):
        _arena_table(row)
    if not row.has(*REPLY_FIELDS) and row.find("messages.-1.role") != "assistant":
        _take_sides(row)
    if not row.has("response_a"):
        return
    first, second = (next(iter(row.sources(s)), s) for s in PAIR)
    if first.startswith("conversation") and (turn := row.number("turn")) in range(1, 100):
        for side, column in (("response_a", first), ("response_b", second)):
            row.take(side, column, _until(row.structure(side), int(turn or 0)), replace=True)
    row.take("label", "winner")
    for column in ("overall_preference", "preference_strength"):
        strength = row.number(column)  # Below 0, the column numbered 1 is the better one.
        if strength is not None and {first[-1], second[-1]} == {"1", "2"}:
            better = first if (strength < 0) == first.endswith("1") else second
            row.take("label", column, better if strength else "TIE")
    if first == "human_ref_a" and (vote := row.number("labels")) in (0, 1):
        row.take("label", "labels", "A" if vote else "B")
        row.take("prompt", "history")


def _take_sides(row: Fields) -> None:
    names = {normal(name).replace("_", ""): name for name in row}
    for stem in (stem.replace("_", "") for stem in _STEMS):
        for marks in ("ab", "0123456789", "123456789"):
            found = [names.get(stem + mark) for mark in marks]
            columns = [name for name in found[: [*found, None].index(None)] if name]
            if len(columns) == 2:
                for side, column in zip(PAIR, columns, strict=True):
                    row.take(
                        side, column, row.structure(column) if stem == "conversation" else None
                    )
            elif len(columns) > 2:
                given = [row[column] for column in columns if row.has(column)]
                row.take("responses", " + ".join(columns), given)
            if len(columns) > 1:
                return
    for column in _LISTS:
        # A list of plain `answers` is as likely to hold the references.
        match row.structure(column):
            case [dict(), dict(), *_] | [str(), str(), *_] as given:
                if column != "answers" or all("model" in item for item in given):
                    row.take("responses", column, given)


def _arena_table(row: Fields) -> None:
    """Each text is a list with an entry a turn, and each verdict has a column of its own."""
    for column, label in (("winner_model_a", "A"), ("winner_model_b", "B"), ("winner_tie", "TIE")):
        if row.number(column) == 1:
            row.take("label", column, label)
    prompts = row.structure("prompt")
    sides = {side: row.structure(side) for side in PAIR}
    if all(isinstance(texts, list) for texts in (prompts, *sides.values())):
        del row["prompt"]
        row.origins["messages"] = "prompt"
        for side, replies in sides.items():
            turns = zip(prompts, replies, strict=False)
            row.take(side, side, [m for turn in turns for m in _exchange(*turn)], replace=True)


def _exchange(prompt: Any, reply: Any) -> list[Json]:
    return [{"role": "user", "content": prompt}, {"role": "assistant", "content": reply}]


def _until(conversation: Any, turn: int) -> Any:
    """MT-Bench keeps both turns in the rows whose verdict is about the first."""
    if not isinstance(conversation, list):
        return conversation
    asked = [
        i for i, m in enumerate(conversation) if isinstance(m, dict) and m.get("role") == "user"
    ]
    return conversation[: asked[turn]] if 0 < turn < len(asked) else conversation


FAMILY = Family(
    "preference set",
    columns=(
        *(f"{stem}{mark}" for stem in _STEMS for mark in ("1", "_1", "a", "_a")),
        *_LISTS,
    ),
    row=_row,
)
