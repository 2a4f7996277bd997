"""A rubric file split into front matter and body, able to say on which line a key stands."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from judgekit.errors import InputError
from judgekit.files import read_text
from judgekit.rubric.spec import FORMAT, Spec
from judgekit.samples.yaml_files import TAG, Loader, NotYaml, load_yaml
from judgekit.values import first_fault

MOST_CHARACTERS = 1_000_000

Key = tuple[str | int, ...]

VERSION = re.compile(r"\d+(\.\d+)*")

_LAYOUT = re.compile(r"(\s*)---[ \t]*(\n.*?)^---[ \t]*$\n?(.*)", re.DOTALL | re.MULTILINE)


class RubricFault(InputError):
    """A fault at a line of a rubric. One that only some row brings out costs only that row."""


class _FrontMatterLoader(Loader):
    """`Yes` and `No` stay text, since they are a judge's answers."""


_FrontMatterLoader.add_constructor(
    f"{TAG}bool",
    lambda _, node: {"true": True, "false": False}.get(node.value.lower(), node.value),
)


def _text_of(path: Path) -> str:
    if len(text := read_text(path)) > MOST_CHARACTERS:
        raise InputError(f"{path} is over {MOST_CHARACTERS:,} characters: too long a rubric.")
    return text


@dataclass(frozen=True)
class RubricSource:
    path: Path
    text: str
    front: str
    body: str
    body_line: int

    @classmethod
    def read(cls, path: Path) -> "RubricSource":
        return cls.of(path, _text_of(path))

    @classmethod
    def of_yaml(cls, path: Path) -> "RubricSource":
        """A file that is all front matter."""
        text = _text_of(path)
        return cls(path, text, text, "", 1)

    @classmethod
    def of(cls, path: Path, text: str) -> "RubricSource":
        parts = _LAYOUT.fullmatch(text)
        if not parts:
            raise InputError(
                f"{path}, line 1: a rubric begins with YAML between two `---` lines. "
                "`judgekit rubric new` writes an example."
            )
        body_line = text.count("\n", 0, parts.start(3)) + 1
        return cls(path, text, parts[1] + parts[2], parts[3], body_line)

    def _tree(self) -> Any:
        return yaml.compose(self.front, _FrontMatterLoader)

    def _loaded(self) -> Any:
        try:
            return load_yaml(self.front, _FrontMatterLoader)
        except NotYaml as error:
            raise self._not_yaml(error) from error

    def _not_yaml(self, error: NotYaml) -> RubricFault:
        return self.fault(error.line, f"this is not YAML: {error.problem}")

    def settings(self) -> dict[str, Any]:
        front = self._loaded()
        if not isinstance(front, dict):
            raise self.fault(1, "there must be `key: value` lines here")
        if front.get("format", FORMAT) != FORMAT:
            problem = f"this judgekit reads rubric format {FORMAT} only. Upgrade judgekit"
            raise self.fault(("format",), problem)
        return front

    def spec(self) -> Spec:
        try:
            return Spec.model_validate(self._named_by_path() | self.settings())
        except ValidationError as error:
            known = (field.alias or name for name, field in Spec.model_fields.items())
            first = first_fault(error, known)
        raise self.fault(first.key, first.problem)

    def _named_by_path(self) -> dict[str, str]:
        """`clarity.jinja` is clarity, and `clarity/2.jinja` is its version 2."""
        stem, folder = self.path.stem, self.path.resolve().parent.name
        name, version = (folder, stem) if VERSION.fullmatch(stem) else (stem, "1")
        return {"name": re.sub(r"[^\w.-]", "-", name).lstrip(".-") or "rubric", "version": version}

    def fault(self, place: int | Key, problem: str) -> RubricFault:
        """An error at a line of the file, or at a key of its front matter."""
        if not isinstance(place, int):
            problem = f"`{'.'.join(map(str, place))}`: {problem}" if place else problem
            place = self._line_of(place)
        ending = "" if problem.endswith((".", "?")) else "."
        return RubricFault(f"{self.path}, line {place}: {problem}{ending}")

    def _line_of(self, key: Key) -> int:
        node, line = self._tree(), 0
        for step in key if node else ():
            if node.id == "mapping":
                found = [
                    (k, v) for k, v in node.value if str(step) in (k.value, str(k.value).lower())
                ]
            elif node.id == "sequence" and isinstance(step, int):
                found = [(item, item) for item in node.value[step : step + 1]]
            else:
                found = []
            if not found:
                break
            line, node = found[0][0].start_mark.line, found[0][1]
        return line + 1
