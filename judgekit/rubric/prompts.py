"""Renders a rubric's body into chat messages.

A prompt runs from what every row shares (instructions, worked examples) through the sample to
the short question, so that each prefix is computed once.
"""

import json
import math
import random
import re
import traceback
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple, get_args

from jinja2 import TemplateSyntaxError, meta, nodes

from judgekit.messages import Message, Quoting, Role
from judgekit.rubric.contract import Json
from judgekit.rubric.expressions import SANDBOX, Compiler, Scope, unknown_name
from judgekit.rubric.inputs import ALWAYS_THERE, HELD_BY_SAMPLE
from judgekit.rubric.spec import DimensionSpec, Example, Scale, Spec

BLOCKS = ("instructions", "sample", "question", "write")
GIVEN_TO_PROMPTS = (
    "road",
    "scale",
    "answers",
    "dimension",
    "dimensions",
    "schema",
    "pairwise",
    "check",
    "whole_persona",
)


@dataclass(frozen=True)
class Form:
    """How a question is put."""

    road: Literal["read", "write"] = "read"
    coarse: bool = False
    """On a one-digit scale, in place of the rubric's own."""
    shuffle: int = 0
    """Which order of the worked examples to use. 0 is the rubric's own."""
    check: bool = False
    """The question is one of the rubric's `checks`, which have worked examples of their own."""
    overall: bool = False
    """The question is the `overall` one, which alone is about the persona as a whole."""


class Prompt(NamedTuple):
    """What is sent for one question, in the order of how many questions share each part."""

    opening: tuple[Message, ...]
    """The instructions and worked examples."""
    sample: str
    question: str

    @property
    def messages(self) -> tuple[Message, ...]:
        content = "\n\n".join(filter(None, (self.sample, self.question)))
        return (*self.opening, Message(role="user", content=content))


@dataclass(frozen=True)
class Question:
    """A closed question about a sample: a choice between words, or a score on a scale."""

    prompt: Callable[[Form], Prompt]
    source: str
    """Whose question it is, for messages."""
    words: Mapping[str, float] | None = None
    """The answers, each with the value that it stands for."""
    scale: Scale | None = None
    coarse: Scale | None = None
    """A one-digit stand-in for the scale."""
    text: str = ""
    """Its bare words, for a list of several questions."""

    @property
    def answers(self) -> Mapping[str, float]:
        return self.words or (self.scale.numerals if self.scale else {})


class Opening(NamedTuple):
    """What all of a sample's questions share."""

    messages: tuple[Message, ...]
    sample: str
    scope: Json


class Prompts:
    def __init__(self, spec: Spec, compiled: Compiler) -> None:
        self._spec, self._source, given = spec, compiled.source, GIVEN_TO_PROMPTS
        tree = self._compile([*compiled.known, *given])
        self._questions = {
            name: compiled(each.question, "dimensions", name, "question", given=given, text=True)
            for name, each in spec.dimensions.items()
        }
        self.overall = spec.overall and compiled(
            spec.overall.question, "overall", "question", text=True
        )
        self._example_applies = {
            index: compiled(example.when, "examples", index, "when", given=given)
            for index, example in enumerate(spec.examples)
            if example.when
        }
        self.names = meta.find_undeclared_variables(tree).union(
            *(question.names for question in self._questions.values())
        )
        self._instructions = Quoting if _instructions_quote_the_row(tree) else Message
        self._literal = "\n".join(text.data for text in tree.find_all(nodes.TemplateData))
        tags = {*get_args(Role), *re.findall(r"</([\w-]+)>", self._literal)}
        self._delimiter = re.compile(rf"<(?=\s*+/?\s*+(?:{'|'.join(tags)})(?![\w-]))", re.I)
        self._examples = lru_cache(maxsize=64)(self._render_examples)

    def _compile(self, known: Collection[str]) -> nodes.Template:
        source = self._source
        # The comment stands in for the front matter, so that Jinja counts the file's own lines.
        head = '{% extends "base-1.jinja" %}{#' + "\n" * (source.body_line - 1) + "#}"
        try:
            tree = SANDBOX.parse(head + source.body)
            blocks = list(tree.find_all(nodes.Block))
            whole = source.body if blocks else f"{{% block sample %}}{source.body}{{% endblock %}}"
            self._template = SANDBOX.from_string(head + whole)
        except TemplateSyntaxError as error:
            raise source.fault(error.lineno, str(error.message)) from error
        if unknown := unknown_name(tree, known):
            raise source.fault(*unknown)
        for node in tree.body if blocks else ():
            if isinstance(node, nodes.Block) and node.name not in BLOCKS:
                raise source.fault(node.lineno, f"a block must be one of {', '.join(BLOCKS)}")
            if isinstance(node, nodes.Output) and not all(map(_is_blank, node.nodes)):
                raise source.fault(node.lineno, "text outside the blocks never reaches the judge")
        return tree

    @cached_property
    def coarse(self) -> Scale | None:
        """A one-digit stand-in for the scale, unless the rubric spells out the real one."""
        scale = self._spec.scale
        wording = " ".join([self._literal, *(d.question for d in self._spec.dimensions.values())])
        if not scale or re.search(rf"(?<![\d.]){re.escape(f'{scale.max:g}')}(?!\d)", wording):
            return None
        if scale.levels or any(dimension.levels for dimension in self._spec.dimensions.values()):
            return None
        return Scale(min=0, max=min(9, len(scale.points) - 1))

    def prompt(self, opening: Opening, dimension: str | None = None, text: str = "") -> Prompt:
        """The prompt about one dimension or for a question's `text`, or else the only one."""
        scope = opening.scope | (_asking(self.shown(text)) if text else {})
        return Prompt(opening.messages, opening.sample, self._ending(scope, dimension))

    def topic(self, dimension: str, scope: Scope) -> str:
        """What a dimension is about, for sorting rules into it."""
        prepared = self._prepare(scope, Form(), (), None)
        return str(self._dimension(dimension, prepared)["question"] or self.shown(dimension))

    def question(self, scope: Scope) -> str:
        """What follows the sample, for a rubric that asks one closed question."""
        if self.overall or self._spec.has_criteria:
            return str(self.overall(scope)) if self.overall else ""
        return self._block("question", self._prepare(scope, Form(), (), None))

    def shown(self, text: str) -> str:
        """Users' text, unable to open or close a role's tag, or one that the rubric uses."""
        return self._delimiter.sub("&lt;", text)

    def opening(
        self, scope: Scope, form: Form, dimensions: Collection[str], schema: Json | None = None
    ) -> Opening:
        settings = {
            n: scope[n] for n in self._spec.inputs if n not in HELD_BY_SAMPLE and n in scope
        }
        examples = self._examples(
            json.dumps([settings, [] if form.check else list(dimensions), schema], default=str),
            form,
        )
        scope = self._prepare(scope, form, dimensions, schema)
        instructions = self._block("instructions", scope)
        system = (self._instructions(role="system", content=instructions),) if instructions else ()
        return Opening((*system, *examples), self._block("sample", scope), scope)

    def _prepare(
        self, scope: Scope, form: Form, dimensions: Collection[str], schema: Json | None
    ) -> Json:
        spec = self._spec
        prepared = {name: self._defused(value) for name, value in scope.items() if name != "data"}
        prepared |= {
            "data": spec.data,
            "road": form.road,
            "pairwise": spec.pairwise,
            "scale": self.coarse if form.coarse else spec.scale,
            "answers": answers_of(spec) or {},
            "schema": schema,
            "dimension": None,
            "check": form.check,
            "whole_persona": prepared.get("persona") if form.overall else None,
        }
        prepared["dimensions"] = [self._dimension(name, prepared) for name in dimensions]
        return prepared

    def _defused(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.shown(value)
        if isinstance(value, list | tuple):
            return [self._defused(item) for item in value]
        if isinstance(value, dict):
            return {self._defused(key): self._defused(item) for key, item in value.items()}
        return value

    def _dimension(self, name: str, scope: Scope) -> Json:
        declared = self._spec.dimensions.get(name, DimensionSpec())
        facts = {"name": self._defused(name), "levels": declared.levels, **declared.data}
        question = self._questions.get(name)
        return facts | {"question": question({**scope, "dimension": facts}) if question else ""}

    def _ending(self, scope: Scope, dimension: str | None) -> str:
        if dimension:
            scope = {**scope, "dimension": self._dimension(dimension, scope)}
        return self._block("question" if scope["road"] == "read" else "write", scope)

    def _block(self, name: str, scope: Scope) -> str:
        try:
            return self._template.render(scope, _block=name).strip()
        except Exception as error:  # The rubric's author can cause any kind.
            frames = traceback.extract_tb(error.__traceback__)
            lines = [f.lineno for f in frames if f.filename == "<template>" and f.lineno]
            raise self._source.fault(lines[-1] if lines else 1, str(error)) from error

    def _render_examples(self, key: str, form: Form) -> tuple[Message, ...]:
        settings, dimensions, schema = json.loads(key)
        settings["data"] = self._spec.data
        examples = [
            example
            for index, example in enumerate(self._spec.examples)
            if (example.answer if form.road == "read" else example.card) is not None
            and example.check == form.check
            and (index not in self._example_applies or self._example_applies[index](settings))
        ]
        if form.shuffle:
            examples = _reordered(examples, form.shuffle)
        messages: list[Message] = []
        for example in examples:
            scope = self._prepare(self._example_scope(example, settings), form, dimensions, schema)
            if example.asks:
                scope |= _asking(example.asks)
            sample, ending = self._block("sample", scope), self._ending(scope, example.dimension)
            messages += Prompt((), sample, ending).messages
            messages.append(Message(role="assistant", content=self._answer(example, form)))
        return tuple(messages)

    def _example_scope(self, example: Example, settings: Scope) -> Json:
        """An example's own inputs, else the defaults, else this row's."""
        own = example.model_extra or {}
        defaults = {n: i.default for n, i in self._spec.inputs.items() if not i.required}
        prompt = own.get("prompt", "")
        history = [*own.get("history", ()), *([{"role": "user", "text": prompt}] if prompt else ())]
        return {"tools": [], **settings, **defaults, **own, "prompt": prompt, "history": history}

    def _answer(self, example: Example, form: Form) -> str:
        if form.road == "write":
            return json.dumps(example.card, ensure_ascii=False)
        scale, coarse = self._spec.scale, self.coarse
        if form.coarse and scale and coarse:
            share = (float(str(example.answer)) - scale.min) / (scale.max - scale.min)
            return str(coarse.nearest(share * coarse.max))
        return str(example.answer)


def answers_of(spec: Spec) -> dict[str, int | float] | None:
    """The words that answer the closed question, if numbers do not. For a pair, 1 is the first."""
    return spec.answers or ({"A": 1, "B": 0} if spec.pairwise else None)


def _instructions_quote_the_row(tree: nodes.Template) -> bool:
    """By name, by way of another block, or through what is set outside the blocks."""
    parts = (n for n in tree.body if not isinstance(n, nodes.Block) or n.name == "instructions")
    names = {name.name for part in parts for name in part.find_all(nodes.Name)}
    return not names.isdisjoint([*ALWAYS_THERE, "context", "self"])


def _asking(question: str) -> Json:
    """Templates see a question that belongs to no dimension as that of a nameless one."""
    return {"dimension": {"name": "", "levels": {}, "question": question}}


def _reordered(examples: list[Example], number: int) -> list[Example]:
    """The examples in an order that no lower number gave, until the orders run out."""
    count, shuffler = len(examples), random.Random(0)
    orders = {tuple(range(count)): None}
    while len(orders) <= number % math.factorial(count):
        orders.setdefault(tuple(shuffler.sample(range(count), count)))
    return [examples[index] for index in list(orders)[-1]]


def _is_blank(node: nodes.Node) -> bool:
    return isinstance(node, nodes.TemplateData) and not node.data.strip()
