"""A rubric's rules: from what the judge observed to score, pass and verdict."""

import math
import re
from bisect import bisect_left
from collections.abc import Collection, Iterator, MappingView, Sequence, Set
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from judgekit.rubric.contract import Json, Schema, scores_of
from judgekit.rubric.expressions import Expression, Scope
from judgekit.rubric.source import RubricSource
from judgekit.rubric.spec import Spec

GIVEN_TO_RULES = ("level", "levels", "broken", "breaches", "evaluation_id", "score")
DECISIONS = ("score", "passed", "veto", "critical")
_NOT_JSON = (Iterator, MappingView, Set, range)


@dataclass(frozen=True)
class Ruling:
    score: float | None
    passed: bool | None
    vetoed: bool
    critical: tuple[str, ...]
    verdict: Json


class Rules:
    """Expressions that run in order, each seeing the inputs, the card and the rules before it."""

    def __init__(
        self, spec: Spec, source: RubricSource, contract: Schema | None, inputs: Collection[str]
    ) -> None:
        self._scale, self._declared = spec.scale, tuple(spec.dimensions)
        self._at = spec.card.dimensions_at if spec.has_dimensions else None
        self._rules = {n: Expression(c, source, ("rules", n)) for n, c in spec.rules.items()}
        fields = list(contract.properties) if contract else [self._at or "score"]
        # A rule that reads its own name amends what the judge wrote, unless it copies an input.
        given = {*inputs, "evaluation_id"}
        self.computed = {n for n, rule in self._rules.items() if n in given or n not in rule.names}
        known = {*inputs, *GIVEN_TO_RULES, *(set(fields) - self.computed)}
        for name, rule in self._rules.items():
            rule.require_known(known)
            known.add(name)
        shown = [name for name in self._rules if name not in DECISIONS and name[0] != "_"]
        self._fields = fields if contract else [*fields, *shown]
        self.names = frozenset().union(*(rule.names for rule in self._rules.values()))
        self.decide_passing = bool(self._rules.keys() & {"passed", "veto", "critical"})

    def apply(self, card: Json, scope: Scope, score: float | None = None) -> Ruling:
        """A given `score` stands in for the card's own, or for the mean of its dimensions."""
        score, decided = self._evaluate(card, scope, score)
        vetoed, fields = self._is_vetoed(decided, scope), card | decided
        return Ruling(
            score=score if is_number(score) else None,
            passed=decided.get("passed", True) and not vetoed if self.decide_passing else None,
            vetoed=vetoed,
            critical=tuple(decided.get("critical", ())),
            verdict={name: fields[name] for name in self._fields if name in fields},
        )

    def _evaluate(self, card: Json, scope: Scope, score: Any = None) -> tuple[Any, Json]:
        """The score, and each rule's value."""
        values = {**scope, **card}
        levels = scores_of(card, self._at) if self._at else {}
        if score is None:
            score = fmean(levels.values()) if levels else card.get("score")
        values["score"] = score
        if "levels" in self.names:
            values["levels"] = _with_declared(levels, self._declared)
        if "level" in self.names and self._scale and score is not None and is_number(score):
            values.setdefault("level", self._scale.nearest(score))
        decided = {}
        for name, rule in self._rules.items():
            decided[name] = values[name] = _checked(name, rule, rule(values))
        return values["score"], decided

    def _is_vetoed(self, decided: Json, scope: Scope) -> bool:
        breached = self.decide_passing and scope["breaches"]
        return bool(decided.get("critical") or decided.get("veto") or breached)

    def passes_at(self, scores: Sequence[float], card: Json, scope: Scope) -> list[bool]:
        """Whether the card would pass with each of some other scores, given in rising order."""

        def passes(score: float) -> bool:
            _, decided = self._evaluate(card | {"score": score}, scope)
            return bool(decided.get("passed", True)) and not self._is_vetoed(decided, scope)

        first, last = passes(scores[0]), passes(scores[-1])
        if first == last:
            return [passes(score) for score in scores]
        change = bisect_left(scores, True, key=lambda score: passes(score) == last)
        return [first] * change + [last] * (len(scores) - change)


def _with_declared(levels: Json, declared: Collection[str]) -> Json:
    """Rules look a dimension up by its name, which a judge may write as part of a longer one.

    So "tone / prohibited things" counts for both of those, and the lowest such level stands.
    """
    found = dict(levels)
    for written in levels.keys() - declared:
        for name in declared:
            if _words(name) in _words(written):
                found[name] = min(levels[written], found.get(name, math.inf))
    return found


def _words(name: str) -> str:
    return re.sub(r"[\W_]+", " ", f" {name.casefold()} ")


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def _checked(name: str, rule: Expression, value: Any) -> Any:
    """Text such as "False" is true in Python, so a decision of the wrong type is an error."""
    if isinstance(value, _NOT_JSON):
        raise rule.fault("end the expression with `| list`")
    if isinstance(value, float) and not math.isfinite(value):
        raise rule.fault(f"it gives {value}")
    if name == "score" and not is_number(value):
        raise rule.fault(f"it must give a number, not {value!r}")
    if name in ("passed", "veto") and not isinstance(value, bool):
        raise rule.fault(f"it must give true or false, not {value!r}")
    if name == "critical" and not (
        isinstance(value, list) and all(isinstance(code, str) for code in value)
    ):
        raise rule.fault(f"it must give a list of codes, not {value!r}")
    return value
