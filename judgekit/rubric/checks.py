"""Checks: plain questions about a response, whose answers move the dimensions of its card."""

from collections.abc import Collection, Iterable, Mapping

from judgekit.rubric.expressions import Expression, Scope
from judgekit.rubric.source import RubricSource
from judgekit.rubric.spec import Spec

MOST_ITEMS = 8
"""Of a check's `each`. Every item costs a question."""


class Checks:
    def __init__(self, spec: Spec, source: RubricSource, inputs: Collection[str]) -> None:
        self._questions = {
            name: Expression(
                check.question, source, ("checks", name, "question"), text=True
            ).require_known([*inputs, "item"])
            for name, check in spec.checks.items()
        }
        self._items = {
            name: Expression(check.each, source, ("checks", name, "each")).require_known(inputs)
            for name, check in spec.checks.items()
        }
        self._shifts = {
            name: Expression(dimension.shift, source, ("dimensions", name, "shift")).require_known(
                [*inputs, *spec.checks]
            )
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
        value = shift({**scope, **found}) if shift else 0
        if shift and not isinstance(value, int | float):
            raise shift.fault(f"it must give a number, not {value!r}")
        return float(value)
