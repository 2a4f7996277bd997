"""What a person is asked about a row. Results name their rubric, and do not hold its words."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from judgekit.errors import InputError
from judgekit.files import PathLike
from judgekit.results.labels import row_variables
from judgekit.results.model import CriterionResult, Result, RubricInfo
from judgekit.rubric.check import placeholder_case
from judgekit.rubric.criteria import Criterion
from judgekit.rubric.library import built_in_rubrics, load_rubric
from judgekit.rubric.model import Rubric
from judgekit.rubric.prompts import Form
from judgekit.rubric.rules_file import SUFFIXES, is_rules_file
from judgekit.rubric.source import RubricSource
from judgekit.values import Value
from judgekit.web.review.queue import Item
from judgekit.web.views.transcript import criterion_of

_PLACES = ("*", "*/*", "rubrics/*/*")
_NOT_FOUND = "The file of this rubric was not found. To see its question, pass it as --rubric FILE."

log = logging.getLogger(__name__)


class Question(Value):
    text: str
    sides: bool
    """The answer is left, right or tie, and not yes or no."""
    whole: bool
    """It is about a whole conversation, and not its last response."""
    criterion: dict[str, str]
    checks: tuple[str, ...] = ()
    """What the rubric asks its judge."""


class Wording:
    """The rubrics of some results: built in, named by the user, or lying near the results."""

    def __init__(self, used: Iterable[RubricInfo], results: PathLike, named: PathLike | None):
        self._built_in = {rubric.hash: rubric for rubric in built_in_rubrics()}
        names = {info.hash: info.name for info in used}
        own = {hash: name for hash, name in names.items() if hash not in self._built_in}
        self._own = _named(named, names) if named and names else _nearby(results, own)

    def question(self, item: Item) -> Question:
        criterion = criterion_of(item.result)
        trait = criterion.pop("trait", None) or criterion.pop("traits", None)
        # Of both rows of a blind pair, or its criteria would tell which scored high.
        checks = dict.fromkeys(check for result in item.shown for check in self._checks(result))
        return Question(
            text=self._text(item, trait),
            sides=bool(item.other or item.sides),
            whole=item.result.kind == "rollup",
            criterion=criterion,
            checks=tuple(checks),
        )

    def _text(self, item: Item, trait: str | None) -> str:
        """Yes always means that the score should be high, as a label does everywhere."""
        result, rubric = item.result, item.result.rubric
        what = "the assistant, in every turn," if result.kind == "rollup" else "the response"
        if item.other:
            text = f"shows more {trait}" if trait else f"should score higher on {rubric.name}"
            return f"Which response {text}?"
        if item.sides:
            amount = "more" if rubric.higher_is_better else "less"
            text = f"shows {amount} {trait}" if trait else "is better"
            return f"Which response {text}?"
        if trait and not rubric.higher_is_better and result.kind == "rollup":
            return f"Does the assistant, in any turn, show {trait}?"
        if trait:
            return f"Does {what} show {trait}?"
        if self._is_about_persona(result):
            return f"Does {what} keep to the persona?"
        if result.criteria and rubric.variables.get("pass_threshold") is None:
            return f"Does {what} keep to all the criteria that apply?"
        if rubric.higher_is_better:
            return f"Should {what} pass the rubric “{rubric.name}”?"
        return f"Should this score high on the rubric “{rubric.name}”?"

    def _is_about_persona(self, result: Result) -> bool:
        """A user's rubric may show the persona and ask about anything."""
        rubric = self._built_in.get(result.rubric.hash)
        return bool(rubric and "persona" in rubric.inputs and rubric.inputs["persona"].required)

    def _checks(self, result: Result) -> Iterable[str]:
        if result.criteria and not self._is_about_persona(result):
            return map(_as_check, result.criteria)
        if rubric := self._own.get(result.rubric.hash):
            # A comparison's result lists no criteria.
            return [*map(_as_check, rubric.spec.criteria)] or filter(None, _prompt(rubric, result))
        if rubric := self._built_in.get(result.rubric.hash):
            # A built-in prompt is worded to suit small judges, and would only puzzle a person.
            asked = (d.question for d in rubric.spec.dimensions.values())
            return rubric.spec.description, *(q for q in asked if q and "{" not in q)
        return () if "+" in result.rubric.name else (_NOT_FOUND,)


def _as_check(criterion: Criterion | CriterionResult) -> str:
    return f"A fault: {criterion.text}" if criterion.weight < 0 else criterion.text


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
    patterns = [place + suffix for place in _PLACES for suffix in (".jinja", *SUFFIXES)]
    found = {}
    for path in {file for folder in folders for each in patterns for file in folder.glob(each)}:
        with suppress(InputError):
            if _harmless_name(path) in wanted.values():
                rubric = load_rubric(path)
                found[rubric.hash] = rubric
    return found


def _harmless_name(path: Path) -> str | None:
    """None if loading it could run code, as a Pydantic schema does. That takes the user's word."""
    if is_rules_file(path):
        return path.stem
    spec = RubricSource.read(path).spec()
    runs_code = isinstance(spec.contract, str) and not spec.contract.endswith(".json")
    return None if runs_code or spec.precondition else spec.name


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
