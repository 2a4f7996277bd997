"""Another tool's stored scores, in place of a judge's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from judgekit.calibrating.rows import SIDES, LabelledRow
from judgekit.errors import InputError
from judgekit.samples.fields import MISSING, listed, lookup
from judgekit.samples.labels import parse_label
from judgekit.samples.literals import decoded
from judgekit.values import near_miss


def with_stored_scores(
    entries: Sequence[LabelledRow], path: str, *, pairs: bool
) -> list[LabelledRow]:
    """A score that is missing or unreadable leaves its row unscored."""
    values = [decoded(_value(entry, path)) for entry in entries]
    if all(value is MISSING for value in values):
        raise InputError(f"No row has '{path}'. {_advice(entries[0], path)}")
    scored = list(map(_pair if pairs else _single, entries, values))
    for entry, value in zip(scored, values, strict=True):
        if pairs and entry.score is not None and not 0 <= entry.score <= 1:
            raise InputError(
                f"{entry.where} has {value!r} in '{path}'. For a pair, a number is the "
                "probability that A is better, from 0 to 1."
            )
    if all(entry.score is None for entry in scored):
        shown = next(value for value in values if value is not MISSING)
        shapes = (
            "A, B or TIE, a probability of A, verdicts under 'ab' and 'ba', or ratings under "
            "'a' and 'b', as the labels are for pairs"
            if pairs
            else "a number, or true or false"
        )
        raise InputError(f"No '{path}' is readable, such as {str(shown)[:80]!r}. Give {shapes}.")
    return scored


def _value(entry: LabelledRow, path: str) -> Any:
    found = lookup(entry.sample.extra, path)
    if found is MISSING and entry.result:
        return lookup(entry.result.model_dump(mode="json"), path)
    return found


def _single(entry: LabelledRow, value: Any) -> LabelledRow:
    score = parse_label(value, entry.higher_is_better)
    if score is None or isinstance(score, str):
        return entry
    return replace(
        entry, score=float(score), side=float(score) if isinstance(score, bool) else None
    )


def _pair(entry: LabelledRow, value: Any) -> LabelledRow:
    if not isinstance(value, Mapping):
        return entry.with_p_a(_p_a(value))
    first, second = (_p_a(lookup(value, order)) for order in ("ab", "ba"))
    if first is not None and second is not None:
        return entry.with_p_a((first + second) / 2, (first, second))
    a, b = (_single(entry, lookup(value, name)).score for name in ("a", "b"))
    if a is None or b is None:
        return entry  # One order alone cannot be told from a taste for that position.
    return entry.with_p_a(0.5 + (a - b) / (2 + 2 * abs(a - b)))


def _p_a(value: Any) -> float | None:
    verdict = parse_label(value)
    return (
        SIDES[verdict] if isinstance(verdict, str) else None if verdict is None else verdict * 1.0
    )


def _advice(entry: LabelledRow, path: str) -> str:
    paths = list(_paths(entry.sample.extra))
    meant = near_miss(path, paths)
    return f"Did you mean '{meant}'?" if meant else f"The first row has {listed(paths)}."


def _paths(fields: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for name, value in fields.items():
        yield prefix + name
        if isinstance(value, dict) and "." not in prefix[:-1]:
            yield from _paths(value, f"{prefix}{name}.")
