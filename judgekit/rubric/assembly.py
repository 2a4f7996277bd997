"""A card that is read: the checks that move its dimensions, and its JSON, assembled by code."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict

from judgekit.rubric.contract import Json, Schema
from judgekit.rubric.expressions import Compiler, Expression, Scope
from judgekit.rubric.spec import Spec

MOST_ITEMS = 8
"""Of a check's `each`. Every item costs a question."""


class Checks:
    """Plain questions about a response, whose answers move the dimensions of its card."""

    def __init__(self, spec: Spec, compiled: Compiler) -> None:
        self._questions = {
            name: compiled(check.question, "checks", name, "question", given=["item"], text=True)
            for name, check in spec.checks.items()
        }
        self._items = {n: compiled(c.each, "checks", n, "each") for n, c in spec.checks.items()}
        self._shifts = {
            name: compiled(dimension.shift, "dimensions", name, "shift", given=spec.checks)
            for name, dimension in spec.dimensions.items()
        }

    def questions(self, scope: Scope, dimensions: Iterable[str]) -> dict[str, list[str]]:
        """The questions of each check that these dimensions depend on."""
        needed = {
            n for name in dimensions if name in self._shifts for n in self._shifts[name].names
        }
        return {
            name: [
                question({**scope, "item": item})
                for item in list(self._items[name](scope))[:MOST_ITEMS]
            ]
            for name, question in self._questions.items()
            if name in needed
        }

    def shift(self, dimension: str, scope: Scope, found: Mapping[str, float]) -> float:
        """What to add to a dimension's log-odds, given each check's."""
        shift = self._shifts.get(dimension)
        return shift.number({**scope, **found}) if shift else 0.0


class DimensionFinding(TypedDict):
    """A dimension as read. `card.entry` sees these names, and `card.fields` sees `findings`."""

    name: str
    level: int | float
    expected: float
    evidence: str
    meaning: str
    blame: float
    """Where a criterion is broken, the chance that it belongs to this dimension."""
    broken_rule: str
    """The words of the criteria that are broken in it."""


class Assembly:
    def __init__(self, spec: Spec, compiled: Compiler) -> None:
        self._card = spec.card

        def section(key: str, *given: str) -> dict[str, Expression]:
            codes = getattr(spec.card, key).items()
            return {name: compiled(code, "card", key, name, given=given) for name, code in codes}

        self._entry = section("entry", *DimensionFinding.__annotations__)
        self._fields = section("fields", "findings", "score", "breaches")
        self._compared = section("compared", "winner")

    def can_fill(self, schema: Schema, *, dimensions: bool) -> bool:
        read = self._card.dimensions_at if dimensions else "score"
        required = set(schema.document.get("required", ()))
        return read in schema.properties and required <= {read, *self._fields}

    def single(self, score: float, scope: Scope) -> Json:
        return {"score": score} | _evaluate(self._fields, {**scope, "score": score})

    def card(self, findings: Sequence[DimensionFinding], schema: Schema, scope: Scope) -> Json:
        at, entries = self._card.dimensions_at, {}
        for finding in findings:
            wanted = schema.entry_fields(at, finding["name"])
            entry = {
                "name": finding["name"],
                "score": finding["level"],
                "evidence": finding["evidence"],
                self._card.explanation_at: finding["meaning"],
            } | _evaluate(self._entry, {**scope, **finding, **_own(scope)})
            entries[finding["name"]] = {key: entry[key] for key in wanted if key in entry}
        held = list(entries.values()) if schema.holds_list(at) else entries
        rest = _evaluate(self._fields, {**scope, "findings": findings})
        return {at: held} | rest

    def compared(self, winner: str, scope: Scope) -> Json:
        """The verdict's fields that change once two responses have been compared."""
        return _evaluate(self._compared, {**scope, "winner": winner})


def _own(scope: Scope) -> Scope:
    """A rubric that has inputs of these names means those."""
    return {name: scope[name] for name in ("blame", "broken_rule") if name in scope}


def _evaluate(expressions: dict[str, Expression], scope: Scope) -> dict[str, Any]:
    return {name: expression(scope) for name, expression in expressions.items()}
