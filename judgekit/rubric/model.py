"""A loaded rubric: its file, checked, with each template and expression compiled."""

from collections.abc import Mapping
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from judgekit.errors import InputError
from judgekit.rubric import inputs
from judgekit.rubric.assembly import Assembly, Checks
from judgekit.rubric.case import Case
from judgekit.rubric.contract import Json, Schema, closed_object, default_schema, load_schema
from judgekit.rubric.expressions import Compiler, Scope
from judgekit.rubric.prompts import Prompts, answers_of
from judgekit.rubric.rules import Rules, Ruling
from judgekit.rubric.source import RubricSource
from judgekit.rubric.spec import Input, Spec
from judgekit.samples.model import Sample
from judgekit.values import digest


class Rubric:
    """A rubric file, checked and compiled. Get one from `load_rubric`."""

    def __init__(
        self,
        source: RubricSource,
        spec: Spec,
        *,
        model: type[BaseModel] | None = None,
        precondition: "Rubric | None" = None,
    ) -> None:
        self.source, self.spec, self.precondition = source, spec, precondition
        self.name, self.version = spec.name, spec.version
        given = model or spec.contract
        self.contract = load_schema(given, source) if given else None
        self.hash: str = digest(
            source.text,
            self.contract and self.contract.document,
            precondition and precondition.hash,
        )
        self.prompts_hash = (
            digest(source.body) if spec.has_criteria and not spec.examples else self.hash
        )
        """What a shipped head is made for. Rubrics with criteria share their prompts."""

        known = {*spec.inputs, *inputs.ALWAYS_THERE, *inputs.HELD_BY_SAMPLE, "data", "tools"}
        compiled = Compiler(source, known)
        self.prompts = Prompts(spec, compiled)
        self.checks = Checks(spec, compiled)
        self.assembly = Assembly(spec, compiled)
        measured = [precondition.name] if precondition else []
        self.rules = Rules(spec, source, self.contract, [*known, *measured])
        self.higher_is_better = compiled(spec.higher_is_better, "higher_is_better")
        at_least = spec.precondition.at_least if spec.precondition else "0"
        self.least_precondition = compiled(at_least, "precondition", "at_least")
        self.applies = {
            name: compiled(dimension.when or "true", "dimensions", name, "when")
            for name, dimension in spec.dimensions.items()
        }
        self.features = {n: compiled(code, "features", n) for n, code in spec.features.items()}
        used = self.prompts.names | self.rules.names
        implied = {name: Input() for name in inputs.HELD_BY_SAMPLE if name in used}
        declared = {n: i for n, i in spec.inputs.items() if n not in inputs.ALWAYS_THERE}
        self.inputs: dict[str, Input] = implied | declared
        for name, other in precondition.inputs.items() if precondition else ():
            self.inputs.setdefault(name, other)
        self.written_schema = lru_cache(maxsize=64)(self._written_schema)

    def __reduce__(self) -> tuple[Any, ...]:
        """Compiled templates cannot be pickled, so another process compiles the same text again."""
        contract = self.contract
        model = contract.model if contract else None
        rebuild = partial(Rubric, model=model, precondition=self.precondition)
        return rebuild, (self.source, self.spec.replace(contract=contract and contract.document))

    def __repr__(self) -> str:
        return f"<Rubric {self.name}@{self.version}>"

    @property
    def dimensions_at(self) -> str | None:
        return self.spec.card.dimensions_at if self.spec.has_dimensions else None

    @property
    def checks_never(self) -> bool:
        return not self.spec.pairwise and ("persona" in self.inputs or self.spec.has_criteria)

    @property
    def compiles(self) -> bool:
        """Whether a judge may have to compile some of its rules."""
        spec = self.spec
        source = spec.inputs.get(spec.criteria_from or "")
        return bool(
            (source and source.type in (None, "text"))
            or (spec.overall and spec.overall.rule_question)
            or not all(criterion.is_compiled for criterion in spec.criteria)
        )

    @property
    def files(self) -> list[Path]:
        """The rubric's file, and those that it names."""
        named = self.spec.contract if isinstance(self.spec.contract, str) else None
        beside = [self.source.path.parent / named.partition(":")[0]] if named else []
        return [self.source.path, *beside, *(self.precondition.files if self.precondition else ())]

    def ruling(self, card: Json, scope: Scope, score: float | None = None) -> Ruling:
        """What its rules make of a card. Raises `InputError` if that breaks its contract."""
        ruling = self.rules.apply(card, scope, score)
        if self.contract and (faults := self.contract.faults(ruling.verdict)):
            problem = f"the rules give a verdict that breaks it: {faults[0]}"
            raise self.source.fault(("schema",), problem)
        return ruling

    def bind(self, sample: Sample, variables: Mapping[str, Any]) -> Case:
        """Raises `InputError` if an input is missing or of the wrong kind."""
        sample = inputs.override(sample, variables)
        case = Case(self, sample, inputs.fill(self.inputs, sample, variables))
        if self.spec.has_dimensions and not case.dimensions:
            raise InputError(f"None of the dimensions of {self.name} applies.")
        _ = case.breaches  # A `never` pattern that is too slow shows here, before any call.
        if self.spec.has_criteria and not (case.criteria or case.prompt_to_compile):
            raise InputError(f"There is no criterion in `{self.spec.criteria_from}`.")
        return case

    def without_inputs(self, sample: Sample, variables: Mapping[str, Any]) -> Case:
        """A case for a row that cannot be judged, so that it can still be listed."""
        own = {n: i for n, i in self.inputs.items() if n not in inputs.HELD_BY_SAMPLE}
        return Case(self, sample, {name: variables.get(name, i.default) for name, i in own.items()})

    def _written_schema(self, dimensions: tuple[str, ...]) -> Schema:
        """What the judge writes: the contract, less what the rules compute."""
        spec = self.spec
        if spec.pairwise:
            winner = {"type": "string", "enum": list(answers_of(spec) or ())}
            return Schema(closed_object({"explanation": {"type": "string"}, "winner": winner}))
        if self.contract:
            return self.contract.without(self.rules.computed)
        assert spec.scale
        return default_schema(spec.scale, spec.card, dimensions)
