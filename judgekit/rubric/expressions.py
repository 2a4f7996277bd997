"""The sandbox in which a rubric's templates and rules run."""

import operator
import re
from collections.abc import Callable, Collection, Iterable, Mapping, MutableMapping
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

import yaml
from jinja2 import (
    FileSystemLoader,
    StrictUndefined,
    Template,
    TemplateSyntaxError,
    Undefined,
    meta,
    nodes,
)
from jinja2.sandbox import ImmutableSandboxedEnvironment

from judgekit.errors import InputError
from judgekit.files import bundled, read_text
from judgekit.rubric.source import Key, RubricSource
from judgekit.samples.sentences import split_sentences
from judgekit.values import did_you_mean

Scope = Mapping[str, Any]

# Thai, Chinese and Japanese have no spaces, so each of their characters counts as a word.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W{_UNSPACED}]+")


def _search(text: str, pattern: str) -> bool:
    return re.search(pattern, text, re.IGNORECASE) is not None


def _matches(text: str, pattern: str) -> list[str]:
    """Each match of a pattern, or of its one group."""
    return re.findall(pattern, text, re.IGNORECASE)


def _clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


def _overlap(text: Any, other: Any) -> float:
    """The share of a text's words that the other has. Of a list of texts, the highest."""
    if isinstance(text, list):
        return max((_overlap(each, other) for each in text), default=0.0)
    words, known = (_WORD.findall(str(each).casefold()) for each in (text, other or ""))
    return fmean(map(set(known).__contains__, words)) if words else 1.0


def _format_with(item: Mapping[str, Any], pattern: str) -> str:
    """`pattern` with each `{key}` replaced from a mapping, for use with `map`."""
    return re.sub(r"\{(\w+)\}", lambda key: str(item[key[1]]), pattern)


def _look_up(key: str, table: Mapping[str, Any]) -> Any:
    if key not in table:
        raise LookupError(f"the table has no {key!r}")
    return table[key]


class _Sandbox(ImmutableSandboxedEnvironment):
    def make_globals(self, d: MutableMapping[str, Any] | None) -> MutableMapping[str, Any]:
        """Jinja's own ChainMap is copied for each rendering, and costs more than most rules do."""
        return {**self.globals, **(d or {})}


SANDBOX = _Sandbox(
    loader=FileSystemLoader(bundled("rubrics")),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
    finalize=lambda value: "" if value is None else value,
)
SANDBOX.filters.update(
    mean=fmean,
    sentences=split_sentences,
    format_with=_format_with,
    look_up=_look_up,
    matches=_matches,
    clamp=_clamp,
    overlap=_overlap,
)
SANDBOX.tests.update(search=_search)
SANDBOX.policies["json.dumps_kwargs"] = {"ensure_ascii": False}

_COMPARISONS = {"gt": operator.gt, "gteq": operator.ge, "lt": operator.lt, "lteq": operator.le}
_ONE_EXPRESSION = re.compile(r"\s*\{\{((?:(?!\}\}).)*)\}\}\s*", re.DOTALL)


def unknown_name(tree: nodes.Template, known: Collection[str]) -> tuple[int, str] | None:
    """The line of the first name that nothing defines, and what to say about it."""
    assigned = {n.name for n in tree.find_all(nodes.Name) if n.ctx != "load"}
    macros = {macro.name for macro in tree.find_all(nodes.Macro)}
    unknown = meta.find_undeclared_variables(tree) - {*known, *assigned, *macros, "super"}
    for node in tree.find_all(nodes.Name):
        if node.name in unknown:
            advice = did_you_mean(node.name, known, "Declare it under `inputs`.")
            return node.lineno, f"`{node.name}` is not defined.{advice}"
    return None


def _compiled(code: str, tree: nodes.Template) -> Callable[[Scope], Any]:
    """A constant, a name or a comparison of two is most rules, and needs no Jinja context."""
    run = SANDBOX.compile_expression(code, undefined_to_none=False)
    match tree.body:
        case [nodes.Output(nodes=[node])] if plain := _plain(node):
            names = {name.name for name in tree.find_all(nodes.Name)}
            return lambda scope: plain(scope) if names <= scope.keys() else run(scope)
    return run


def _plain(node: nodes.Node) -> Callable[[Scope], Any] | None:
    match node:
        case nodes.Const(value=value):
            return lambda _: value
        case nodes.Name(name=name):
            return operator.itemgetter(name)
        case nodes.Compare(expr=first, ops=[nodes.Operand(op=op, expr=second)]):
            compare, left, right = _COMPARISONS.get(op), _plain(first), _plain(second)
            if compare and left and right:
                return lambda scope: compare(left(scope), right(scope))
    return None


class Expression:
    """A value in the front matter: an expression, or text with `{{ }}` and `{% %}` in it."""

    def __init__(self, code: str, source: RubricSource, key: Key, *, text: bool = False) -> None:
        self._source, self._key = source, key
        alone = None if text else _ONE_EXPRESSION.fullmatch(code)
        text = text or (not alone and ("{{" in code or "{%" in code))
        code = alone[1] if alone else code
        self._run: Callable[[Scope], Any]
        try:
            self._tree = SANDBOX.parse(code if text else f"{{{{ {code} }}}}")
            if text:
                template = SANDBOX.from_string(code)
                self._run = lambda scope: template.render(scope).strip()
            else:
                self._run = _compiled(code, self._tree)
        except TemplateSyntaxError as error:
            raise self.fault(str(error.message)) from error
        self.names = frozenset(meta.find_undeclared_variables(self._tree))

    def require_known(self, names: Collection[str]) -> "Expression":
        if unknown := unknown_name(self._tree, names):
            raise self.fault(unknown[1])
        return self

    def __call__(self, scope: Scope) -> Any:
        try:
            value = self._run(scope)
            return str(value) if isinstance(value, Undefined) else value  # str() raises
        except Exception as error:  # The rubric's author can cause any kind.
            raise self.fault(str(error)) from error

    def number(self, scope: Scope) -> float:
        if not isinstance(value := self(scope), int | float):
            raise self.fault(f"it must give a number, not {value!r}")
        return float(value)

    def fault(self, problem: str) -> InputError:
        return self._source.fault(self._key, problem)


@dataclass(frozen=True)
class Compiler:
    """Makes a rubric's expressions, which may use the `known` names and those `given` to each."""

    source: RubricSource
    known: Collection[str]

    def __call__(
        self, code: str, *key: str | int, given: Iterable[str] = (), text: bool = False
    ) -> Expression:
        return Expression(code, self.source, key, text=text).require_known([*self.known, *given])


class Wording:
    """A bundled YAML file of prompt text, read at its first use. A call renders one of its keys."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._templates: dict[str, Template] = {}

    @cached_property
    def _words(self) -> Any:
        return yaml.safe_load(read_text(bundled("rubrics") / self._name))

    def __getitem__(self, key: str) -> Any:
        return self._words[key]

    def __call__(self, key: str, /, **values: object) -> str:
        if key not in self._templates:
            self._templates[key] = SANDBOX.from_string(self[key])
        return self._templates[key].render(values).strip()
