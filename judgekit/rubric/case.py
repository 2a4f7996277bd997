"""A case: a rubric bound to one sample, which gives its criteria, questions and prompts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import regex

from judgekit.messages import Message
from judgekit.rubric.assembly import DimensionFinding
from judgekit.rubric.compiling import WORDING, as_described
from judgekit.rubric.contract import Json, Schema
from judgekit.rubric.criteria import OVERALL, Criterion, distinct, parse_criteria, refuse_too_many
from judgekit.rubric.prompts import Form, Opening, Prompt, Question, answers_of
from judgekit.rubric.spec import DimensionSpec, Scale
from judgekit.samples.model import Sample
from judgekit.samples.never import NeverRule, broken_rules
from judgekit.samples.persona import unstated
from judgekit.samples.turns import history

if TYPE_CHECKING:
    from judgekit.rubric.model import Rubric

_NOTHING_VISIBLE = regex.compile(r"[\s\p{Cc}\p{Default_Ignorable_Code_Point}\u2800]*+")


def together(questions: Sequence[Question], form: Form) -> Prompt:
    """Questions about one sample in one prompt, numbered from 1."""
    listed = WORDING("together", questions=dict(enumerate(questions, 1)))
    return questions[0].prompt(form)._replace(question=listed)


@dataclass(frozen=True)
class Case:
    rubric: "Rubric"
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
        return bool(_NOTHING_VISIBLE.fullmatch(self.sample.response or ""))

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
            text, want = WORDING("overall"), self.higher_is_better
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
        return {name: each.number(self.scope) for name, each in self.rubric.features.items()}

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
                ids[WORDING("question", phrase="[keep a compiled rule]")] = "rule"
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
