"""What a rubric asks its judge. Results name their rubric, and do not hold its words."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from judgekit.errors import InputError
from judgekit.files import PathLike
from judgekit.results.labels import row_variables
from judgekit.results.model import Result, RubricInfo
from judgekit.rubric.check import placeholder_case
from judgekit.rubric.library import built_in_rubrics, load_rubric
from judgekit.rubric.model import Rubric
from judgekit.rubric.prompts import Form
from judgekit.rubric.source import RubricSource

_PLACES = ("*.jinja", "*/*.jinja", "rubrics/*/*.jinja")
_NOT_FOUND = "The file of this rubric was not found. To see its question, pass it as --rubric FILE."

log = logging.getLogger(__name__)


class Wording:
    """The rubrics of some results: built in, named by the user, or lying near the results."""

    def __init__(self, used: Iterable[RubricInfo], results: PathLike, named: PathLike | None):
        self._built_in = {rubric.hash: rubric for rubric in built_in_rubrics()}
        names = {info.hash: info.name for info in used}
        own = {hash: name for hash, name in names.items() if hash not in self._built_in}
        self._own = _named(named, names) if named and names else _nearby(results, own)

    def is_about_persona(self, result: Result) -> bool:
        """A user's rubric may show the persona and ask about anything."""
        rubric = self._built_in.get(result.rubric.hash)
        return bool(rubric and "persona" in rubric.inputs and rubric.inputs["persona"].required)

    def of(self, result: Result) -> tuple[str, ...]:
        if result.criteria and not self.is_about_persona(result):
            return tuple(("A fault: " if c.weight < 0 else "") + c.text for c in result.criteria)
        if rubric := self._own.get(result.rubric.hash):
            return tuple(filter(None, _prompt(rubric, result)))
        if rubric := self._built_in.get(result.rubric.hash):
            # A built-in prompt is worded to suit small judges, and would only puzzle a person.
            asked = (d.question for d in rubric.spec.dimensions.values())
            return rubric.spec.description, *(q for q in asked if q and "{" not in q)
        return () if "+" in result.rubric.name else (_NOT_FOUND,)


def _named(path: PathLike, wanted: dict[str, str]) -> dict[str, Rubric]:
    rubric = load_rubric(path)
    if rubric.name not in wanted.values():
        names = ", ".join(dict.fromkeys(wanted.values()))
        raise InputError(f"{path} is the rubric {rubric.name}, and these results are of {names}.")
    if rubric.hash not in wanted:
        log.warning("%s has changed since these results were made. It is shown as it is now.", path)
    return {hash: rubric for hash, name in wanted.items() if name == rubric.name}


def _nearby(results: PathLike, wanted: dict[str, str]) -> dict[str, Rubric]:
    folders = (Path(results).parent, Path()) if wanted else ()
    found = {}
    for path in {file for folder in folders for place in _PLACES for file in folder.glob(place)}:
        with suppress(InputError):
            spec = RubricSource.read(path).spec()
            # Loading a Pydantic schema runs its code, which takes the user's own word.
            runs_code = isinstance(spec.contract, str) and not spec.contract.endswith(".json")
            if spec.name in wanted.values() and not runs_code and not spec.precondition:
                rubric = load_rubric(path)
                found[rubric.hash] = rubric
    return found


def _prompt(rubric: Rubric, result: Result) -> Iterator[str]:
    """Without its worked examples, and with names in brackets where the row's texts go."""
    yield rubric.spec.description
    case, in_row = placeholder_case(rubric), row_variables(result)
    given = {n: v for n, v in result.rubric.variables.items() if n not in in_row}
    case = replace(case, values={**case.values, **{n: f"[{n}]" for n in in_row}, **given})
    form = Form("read" if case.readable and result.method != "json" else "write")
    with suppress(InputError):  # A template may need more of a variable than its name.
        prompts = case.prompts(form).values()
        turns = (m for p in prompts for m in p if m.role == "system" or m is p[-1])
        yield from dict.fromkeys(part for turn in turns for part in turn.content.split("\n\n"))
    if rule := rubric.spec.rules.get("passed"):
        yield f"A row passes when: {rule}"
