"""A loaded rubric, and a case: that rubric bound to one sample."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from judgekit.errors import InputError
from judgekit.messages import Message
from judgekit.rubric import inputs
from judgekit.rubric.assembly import Assembly, DimensionFinding
from judgekit.rubric.checks import Checks
from judgekit.rubric.compiling import as_described, worded
from judgekit.rubric.contract import Json, Schema, closed_object, default_schema, load_schema
from judgekit.rubric.criteria import OVERALL, Criterion, distinct, parse_criteria, refuse_too_many
from judgekit.rubric.expressions import Expression
from judgekit.rubric.prompts import Form, Opening, Prompt, Prompts, Question, answers_of
from judgekit.rubric.rules import Rules
from judgekit.rubric.source import Key, RubricSource
from judgekit.rubric.spec import DimensionSpec, Input, Scale, Spec
from judgekit.samples.model import Sample
from judgekit.samples.never import NeverRule, broken_rules
from judgekit.samples.persona import unstated
from judgekit.samples.turns import history
from judgekit.values import digest

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200c\u200d\u2060\ufeff"))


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
        self.prompts = Prompts(spec, source, known)
        self.checks = Checks(spec, source, known)
        self.assembly = Assembly(spec, source, known)
        measured = [precondition.name] if precondition else []
        self.rules = Rules(spec, source, self.contract, [*known, *measured])

        def compiled(code: str, *key: str) -> Expression:
            return Expression(code, source, key).require_known(known)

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

    def fault(self, key: Key, problem: str) -> InputError:
        return self.source.fault(key, problem)

    def bind(self, sample: Sample, variables: Mapping[str, Any]) -> "Case":
        """Raises `InputError` if an input is missing or of the wrong kind."""
        sample = inputs.override(sample, variables)
        case = Case(self, sample, inputs.fill(self.inputs, sample, variables))
        if self.spec.has_dimensions and not case.dimensions:
            raise InputError(f"None of the dimensions of {self.name} applies.")
        _ = case.breaches  # A `never` pattern that is too slow shows here, before any call.
        if self.spec.has_criteria and not (case.criteria or case.prompt_to_compile):
            raise InputError(f"There is no criterion in `{self.spec.criteria_from}`.")
        return case

    def without_inputs(self, sample: Sample, variables: Mapping[str, Any]) -> "Case":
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


def together(questions: Sequence[Question], form: Form) -> Prompt:
    """Questions about one sample in one prompt, numbered from 1."""
    listed = worded("together", questions=dict(enumerate(questions, 1)))
    return questions[0].prompt(form)._replace(question=listed)


@dataclass(frozen=True)
class Case:
    rubric: Rubric
    sample: Sample
    values: Mapping[str, Any]
    """A value for each of the rubric's inputs."""

    def about(self, **changes: Any) -> "Case":
        """The same case, with other fields in its sample."""
        return replace(self, sample=self.sample.replace(**changes))

    @cached_property
    def scope(self) -> Json:
        """What templates and rules can see. The label and undeclared fields are not in it."""
        sample = self.sample
        scope = {
            # A rubric's own input of this name comes first.
            "tools": [
                {"description": "", "parameters": {}} | tool["function"] for tool in sample.tools
            ],
            **self.values,
            "data": self.rubric.spec.data,
            "prompt": sample.prompt,
            "history": [
                {"role": turn.role, "text": turn.text}
                for turn in history(sample)
                if turn.role != "system"
            ],
        }
        if self.rubric.spec.pairwise and sample.responses:
            return scope | {"response_a": sample.responses[0], "response_b": sample.responses[1]}
        return scope | {"response": sample.response or ""}

    @cached_property
    def breaches(self) -> list[dict[str, str]]:
        """The persona's `never` rules that the response breaks."""
        broken = broken_rules(self._never, self.words) if self._never else []
        return [{"rule": breach.rule, "quote": breach.quote} for breach in broken]

    @property
    def _never(self) -> tuple[NeverRule, ...]:
        return (self.sample.never or ()) if self.rubric.checks_never else ()

    @property
    def words(self) -> str:
        """What the user saw of the response."""
        return self.sample.turn(self.sample.response or "").words

    @property
    def is_empty(self) -> bool:
        return not (self.sample.response or "").translate(_INVISIBLE).strip()

    @cached_property
    def criteria(self) -> tuple[Criterion, ...]:
        """The rubric's, the row's and the `never` rules. A prompt's own come by compiling it."""
        spec, overall = self.rubric.spec, self.rubric.prompts.overall
        listed = self.values.get(spec.criteria_from or "")
        found = [*spec.criteria, *map(Criterion.of_never, self._never)]
        if listed and self.lists_criteria:
            found += map(as_described, parse_criteria(str(spec.criteria_from), listed))
        refuse_too_many(len(found))
        if overall:
            text, want = worded("overall"), self.higher_is_better
            found.append(Criterion(id=OVERALL, text=text, ask=self.question, want=want))
        return distinct(found)

    @property
    def lists_criteria(self) -> bool:
        """Its criteria are a checklist's, and not rules."""
        return isinstance(self.values.get(self.rubric.spec.criteria_from or ""), list)

    @property
    def prompt_to_compile(self) -> str:
        spec = self.rubric.spec
        has_rules = spec.overall and spec.overall.rule_question
        text = self.values.get("persona" if has_rules else spec.criteria_from or "")
        if not isinstance(text, str):
            return ""
        return unstated(text, self._never)

    @cached_property
    def dimensions(self) -> tuple[str, ...]:
        if listed := self.rubric.spec.dimensions_from:
            return tuple(dict.fromkeys(self.values[listed] or ()))
        return tuple(name for name, when in self.rubric.applies.items() if when(self.scope))

    @cached_property
    def features(self) -> dict[str, float]:
        """Plain numbers about the sample, which a profile weighs beside the judge's states."""
        found = {name: feature(self.scope) for name, feature in self.rubric.features.items()}
        for name, value in found.items():
            if not isinstance(value, int | float):
                raise self.rubric.features[name].fault(f"it must give a number, not {value!r}")
        return {name: float(value) for name, value in found.items()}

    @cached_property
    def question(self) -> str:
        """What follows the sample, for a rubric that asks one closed question."""
        return self.rubric.prompts.question(self.scope)

    @cached_property
    def higher_is_better(self) -> bool:
        return bool(self.rubric.higher_is_better(self.scope))

    @cached_property
    def least_precondition(self) -> float:
        return float(self.rubric.least_precondition(self.scope))

    @property
    def precondition(self) -> "Case | None":
        """The case that must score well first, unless its minimum is 0."""
        other = self.rubric.precondition
        if other is None or not self.least_precondition:
            return None
        return Case(other, self.sample, {name: self.values[name] for name in other.inputs})

    @property
    def schema(self) -> Schema:
        return self.rubric.written_schema(self.dimensions)

    @property
    def readable(self) -> bool:
        """Closed questions alone can fill this rubric's contract."""
        spec = self.rubric.spec
        fills = self.rubric.assembly.can_fill(self.schema, dimensions=spec.has_dimensions)
        return spec.pairwise or (spec.scale is not None and fills)

    @property
    def scale(self) -> Scale:
        assert self.rubric.spec.scale
        return self.rubric.spec.scale

    def declared(self, dimension: str) -> DimensionSpec:
        return self.rubric.spec.dimensions.get(dimension) or DimensionSpec()

    def finding(
        self, name: str, expected: float, evidence: str, blame: float = 0, broken_rule: str = ""
    ) -> DimensionFinding:
        level = self.scale.nearest(expected)
        return DimensionFinding(
            name=name,
            level=level,
            expected=expected,
            evidence=evidence,
            meaning=(self.scale.levels | self.declared(name).levels).get(level, f"Level {level}."),
            blame=blame,
            broken_rule=broken_rule,
        )

    def is_good(self, level: float) -> bool:
        """A level is bad only when it lies past the middle of the scale, on the unwanted side."""
        return level >= self.scale.middle if self.higher_is_better else level <= self.scale.middle

    def as_written(self, score: float) -> float:
        """A lone expected score as the contract can hold it: a level if it wants an integer."""
        wanted = self.rubric.contract.properties.get("score", {}) if self.rubric.contract else {}
        return self.scale.nearest(score) if wanted.get("type") == "integer" else round(score, 4)

    def ask(self, text: str = "", dimension: str | None = None, **kind: Any) -> Question:
        """A closed question: in these words, about a dimension, or else the only one."""
        rubric = self.rubric

        def prompt(form: Form) -> Prompt:
            return rubric.prompts.prompt(self._opening(replace(form, **kind)), dimension, text)

        words, scale = answers_of(rubric.spec), rubric.spec.scale
        return Question(
            prompt, rubric.name, words, scale, rubric.prompts.coarse, rubric.prompts.shown(text)
        )

    @property
    def main_question(self) -> Question:
        """For a rubric whose verdict one closed question decides."""
        return self.ask(self.question, overall=True) if self.rubric.spec.overall else self.ask()

    def main_prompt(self, form: Form) -> tuple[Message, ...]:
        return self.main_question.prompt(form).messages

    def questions(self, dimensions: Sequence[str]) -> list[Question]:
        return [self.ask(dimension=name) for name in dimensions]

    def checks(self, dimensions: Sequence[str]) -> list[tuple[str, Question]]:
        """The questions of the checks that these dimensions depend on, each after its name."""
        asked = self.rubric.checks.questions(self.scope, dimensions)
        return [(name, self.ask(text, check=True)) for name in asked for text in asked[name]]

    def prompts(self, form: Form) -> dict[str | None, tuple[Message, ...]]:
        """What a row may be asked: by criterion or dimension, or else under None."""
        spec = self.rubric.spec
        if spec.has_criteria or (spec.overall and form.road == "read"):
            own = [c for c in self.criteria if c.id != OVERALL or not spec.has_criteria]
            ids = {text: c.id for c in own for text in (c.when, c.ask) if text}
            triggers = {c.when for c in self.criteria}
            if self.prompt_to_compile or not ids:
                ids[worded("question", phrase="[keep a compiled rule]")] = "rule"
            asked = {
                id + " (when)" * (text in triggers): self.ask(text) for text, id in ids.items()
            }
            if form.road == "write":
                return {None: together(list(asked.values()), Form()).messages}
            return {id: question.prompt(Form()).messages for id, question in asked.items()}
        if form.road == "write":
            return {None: self.rubric.prompts.prompt(self._opening(form)).messages}
        if not self.dimensions:
            return {None: self.main_prompt(form)}
        return {name: self.ask(dimension=name).prompt(form).messages for name in self.dimensions}

    def _opening(self, form: Form) -> Opening:
        if form not in self._openings:
            schema = self.schema.document if form.road == "write" else None
            names = self.dimensions
            self._openings[form] = self.rubric.prompts.opening(self.scope, form, names, schema)
        return self._openings[form]

    @cached_property
    def _openings(self) -> dict[Form, Opening]:
        return {}
