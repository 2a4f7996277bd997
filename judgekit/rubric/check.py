"""Tries a rubric on a made-up sample, so that its faults show before any call is paid for."""

from typing import Any

from judgekit.messages import Message
from judgekit.rubric.case import Case
from judgekit.rubric.contract import Json
from judgekit.rubric.model import Rubric
from judgekit.rubric.prompts import Form, answers_of
from judgekit.rubric.source import RubricFault
from judgekit.rubric.spec import Input
from judgekit.samples.model import Sample


def check(rubric: Rubric) -> None:
    """Raises `InputError`, naming the file and line of the first fault."""
    spec = rubric.spec
    graded = {"response_a", "response_b"} if spec.pairwise else {"response"}
    if unseen := sorted(graded - rubric.prompts.names):
        problem = f"the body never shows the judge `{{{{ {unseen[0]} }}}}`"
        raise rubric.source.fault(rubric.source.body_line, problem)
    _check_examples(rubric)
    if any(given.required and given.type == "object" for given in rubric.inputs.values()):
        return  # Nothing can stand in for an object whose keys are unknown.
    case = placeholder_case(rubric)
    _check_dimensions(case)
    case.prompts(Form("write"))
    _ = case.features
    if case.readable:
        case.prompts(Form("read"))
        for _, question in case.checks(case.dimensions):
            question.prompt(Form())
        for name in case.dimensions:
            rubric.checks.shift(name, case.scope, dict.fromkeys(spec.checks, 0.0))
    if case.readable and spec.scale:
        for level in (spec.scale.min, spec.scale.max):
            _check_rules(case, level)
    elif not spec.pairwise:
        _check_decisions(case)


def placeholder_case(rubric: Rubric) -> Case:
    """A case in which each missing input is its own name in brackets."""
    sample = Sample(
        id="placeholder",
        messages=(Message(role="user", content="[prompt]"),),
        response="[response]",
        responses=("[response_a]", "[response_b]"),
    )
    values = {name: placeholder(name, declared) for name, declared in rubric.inputs.items()}
    return Case(rubric, sample, values)


def placeholder(name: str, declared: Input) -> Any:
    if not declared.required:
        return declared.default
    by_type = {"number": declared.min or 1, "boolean": True, "list": [f"[{name}]"]}
    by_type["criteria"] = by_type["list"]
    return declared.choices[0] if declared.choices else by_type.get(str(declared.type), f"[{name}]")


def _check_examples(rubric: Rubric) -> None:
    spec = rubric.spec
    allowed = answers_of(spec) or (spec.scale.numerals if spec.scale else {})
    for index, example in enumerate(spec.examples):
        if example.answer is None and example.card is None:
            raise rubric.source.fault(("examples", index), "give its `answer`, or its `card`")
        if example.answer is not None and example.answer not in allowed:
            raise rubric.source.fault(
                ("examples", index, "answer"), "it is not an answer on the scale"
            )
        own = example.model_extra or {}
        for name, given in rubric.inputs.items():
            if given.required and not (given.criterion or example.check) and name not in own:
                raise rubric.source.fault(("examples", index), f"it needs its own `{name}`")
        needs_dimension = example.answer is not None and spec.dimensions and not example.asks
        if needs_dimension and example.dimension not in spec.dimensions:
            problem = f"its `dimension` must be one of {', '.join(spec.dimensions)}"
            raise rubric.source.fault(("examples", index), problem)


def _check_dimensions(case: Case) -> None:
    at, schema = case.rubric.dimensions_at, case.schema
    if at and at not in schema.properties:
        raise case.rubric.source.fault(
            ("schema",), f"it has no `{at}`. Say where in `card.dimensions_at`"
        )
    for name in case.dimensions if at else ():
        wanted = ["name", "score"] if schema.holds_list(str(at)) else ["score"]
        if not set(wanted) <= set(schema.entry_fields(str(at), name)):
            problem = f"in `{at}`, {name} must be an object with {' and '.join(wanted)}"
            raise case.rubric.source.fault(("schema",), problem)


def _rule_scope(case: Case) -> Json:
    measured = {other.name: None for other in [case.rubric.precondition] if other}
    return {"broken": []} | case.scope | measured | {"breaches": [], "evaluation_id": "placeholder"}


def _check_decisions(case: Case) -> None:
    """On a made-up card a sound rule may break, so only a result of the wrong type counts."""
    by_type = {"integer": 1, "number": 1, "boolean": True, "string": "text", "array": []}
    properties = case.schema.properties.items()
    card = {name: by_type[p["type"]] for name, p in properties if str(p.get("type")) in by_type}
    try:
        if len(card) == len(properties):
            case.rubric.rules.apply(card, _rule_scope(case))
    except RubricFault as fault:
        if fault.__cause__ is None:
            raise


def _check_rules(case: Case, level: float) -> None:
    rubric, scope = case.rubric, _rule_scope(case)
    if rubric.dimensions_at:
        blame = float(not case.is_good(level))
        findings = [case.finding(n, level, "[response]", blame, "[rule]") for n in case.dimensions]
        if not findings:
            return
        card = rubric.assembly.card(findings, case.schema, scope)
    else:
        card = rubric.assembly.single(level, scope)
    rubric.ruling(card, scope)
