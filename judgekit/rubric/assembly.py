"""The JSON card that the judge would have written, put together from its closed answers."""

from collections.abc import Collection, Sequence
from typing import Any, TypedDict

from judgekit.rubric.contract import Json, Schema
from judgekit.rubric.expressions import Expression, Scope
from judgekit.rubric.source import RubricSource
from judgekit.rubric.spec import Spec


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
    def __init__(self, spec: Spec, source: RubricSource, inputs: Collection[str]) -> None:
        self._card = spec.card

        def compiled(section: str, *given: str) -> dict[str, Expression]:
            return {
                name: Expression(code, source, ("card", section, name)).require_known(
                    [*inputs, *given]
                )
                for name, code in getattr(spec.card, section).items()
            }

        self._entry = compiled("entry", *DimensionFinding.__annotations__)
        self._fields = compiled("fields", "findings", "score", "breaches")
        self._compared = compiled("compared", "winner")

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
