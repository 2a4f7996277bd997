"""Write docs/api.md from the public names' source. A test fails when the two differ."""

import ast
import inspect
import re
import sys
import textwrap
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, Unpack, get_args, get_origin, is_typeddict

import judgekit
from judgekit import ray, testing
from judgekit.judges import protocol
from judgekit.run.options import options_of

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
_HEAD = """# API reference

<!-- Made by scripts/write_api_reference.py. Edit the docstrings, and run it again. -->

Every public name. Anything else is private. [From Python](python.md) shows them in use.
An option is the command's flag of the same name, apart from `variables` (`--var`) and
`columns` (`--map`).

| In a signature | Stands for |
|---|---|
| `RubricRef` | a built-in's name, a path or a `Rubric` |
| `JudgeRef` | a name such as `openai:MODEL`, a `JudgeConfig`, or a judge of your own |
| `Source` | any [input](input.md): a path, a row, or several of either |
| `ResultSource` | a [results file](results.md), or results in memory |
| `PathLike` | a string or a `Path` |
"""
_INTERNAL = {judgekit.Scorer: ("of", "read", "inputs", "grade")}
_OPAQUE = (judgekit.Rubric,)
"""Their members serve the package's own layers."""


def page() -> str:
    public = {
        f"{module.__name__}.{name}": getattr(module, name)
        for module in (judgekit, testing, ray)
        for name in sorted(module.__all__, key=lambda name: _place(module, name))
    }
    own_judge = {
        f"{protocol.__name__}.{name}": kind
        for name, kind in vars(protocol).items()
        if inspect.isclass(kind) and kind.__module__ == protocol.__name__
    }
    options = {kind.__name__: kind for value in public.values() for kind in _options(value)}
    sections = {
        "Functions": {n: value for n, value in public.items() if not inspect.isclass(value)},
        "Options": dict(sorted(options.items())),
        "Classes": {n: value for n, value in public.items() if inspect.isclass(value)},
        "A judge of your own": own_judge,
    }
    parts = [_HEAD.rstrip()]
    for title, entries in sections.items():
        parts.append(f"## {title}")
        for name, value in entries.items():
            parts += [f"### {name}", *filter(None, _entry(value))]
    return "\n\n".join(parts) + "\n"


def _place(module: Any, name: str) -> tuple[str, bool]:
    """An async function follows its twin."""
    is_async = inspect.iscoroutinefunction(getattr(module, name))
    return name.removeprefix("a" * is_async), is_async


def _text(node: Any) -> str:
    """An example that is a docstring's whole body has lost its indent, which marks it as code."""
    text, *example = re.split(
        r"(?m)^(?=\w+ = judgekit\.)", ast.get_docstring(node) or "", maxsplit=1
    )
    return text + textwrap.indent("".join(example), "    ")


def _entry(value: Any) -> Iterator[str | None]:
    node = _source(value)
    if isinstance(node, ast.ClassDef):
        bases = [_link(base) for base in _bases(value)]
        yield _text(node)
        yield f"All of {', '.join(bases)}." if bases else None
        rows = [] if value in _OPAQUE else list(_members(node, value))
        yield "\n".join(["| Name | Type | Note |", "|---|---|---|", *rows]) if rows else None
    else:
        yield f"```text\n{_signature(node)}\n```"
        yield _text(node)
    if own := _own_options(value):
        yield f"Options: {_link(own)}."


def _source(value: Any) -> Any:
    """Annotations as they were written read better than their objects, and alike in any Python."""
    module = ast.parse(inspect.getsource(sys.modules[value.__module__]))
    return next(node for node in module.body if getattr(node, "name", None) == value.__name__)


def _members(node: ast.ClassDef, owner: type) -> Iterator[str]:
    for member, following in pairwise([*node.body, None]):
        match member:
            case ast.AnnAssign(target=ast.Name(id=name)) if is_typeddict(owner):
                kind, note = _option(owner, name, member.annotation)
            case ast.AnnAssign(target=ast.Name(id=name)):
                kind, note = ast.unparse(member.annotation), ""
                if isinstance(following, ast.Expr):
                    note = ast.literal_eval(following.value)
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
                note = ast.get_docstring(member) or ""
                marks = [ast.unparse(mark) for mark in member.decorator_list]
                kind = ast.unparse(member.returns) if "property" in marks else _call(member)
            case _:
                continue
        if not name.startswith("_") and name not in _INTERNAL.get(owner, ()):
            cells = f"`{name}`", f"`{kind}`", " ".join(note.split())
            yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _option(owner: type, name: str, annotation: Any) -> tuple[str, str]:
    option = options_of(owner)[name]
    is_alias = isinstance(annotation, ast.Name)
    kind = str(option.type) if is_alias else ast.unparse(annotation.slice.elts[0])
    kind = re.sub(r"^Optional\[(.*)\]$", r"\1 | None", kind.replace("typing.", ""))
    return kind, option.help + ("" if option.usual in (None, {}) else f" Default: {option.usual}.")


def _call(node: Any) -> str:
    arguments = ast.unparse(node.args).removeprefix("self").removeprefix("cls").lstrip(", ")
    arguments = arguments.replace("=", " = ")
    prefix = "async " if isinstance(node, ast.AsyncFunctionDef) else ""
    return f"{prefix}({arguments}) -> {ast.unparse(node.returns)}"


def _signature(node: Any) -> str:
    line = _call(node).replace("(", f"{node.name}(", 1)
    # Lines break only between arguments.
    whole = line.replace(" | ", "\0|\0").replace(": ", ":\0").replace(" -> ", "\0->\0")
    whole = whole.replace(" = ", "\0=\0")
    return textwrap.fill(whole, 100, subsequent_indent="    ").replace("\0", " ")


def _own_options(value: Any) -> Any:
    function = vars(value).get("__init__") if inspect.isclass(value) else value
    hints = getattr(function, "__annotations__", {}).values()
    return next((get_args(hint)[0] for hint in hints if get_origin(hint) is Unpack), None)


def _options(value: Any) -> Iterator[Any]:
    """The TypedDict of a function's keywords, and those that it extends."""
    for kind in _bases(value) if is_typeddict(value) else filter(None, [_own_options(value)]):
        yield kind
        yield from _options(kind)


def _bases(kind: Any) -> list[Any]:
    names = vars(sys.modules[kind.__module__])
    found = (names.get(ast.unparse(base)) for base in _source(kind).bases)
    return [base for base in found if is_typeddict(base)]


def _link(kind: Any) -> str:
    return f"[{kind.__name__}](#{kind.__name__.lower()})"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
