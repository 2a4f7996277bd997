"""The exact prompts that a rubric gives for one sample."""

from collections.abc import Mapping
from typing import Any, Literal

from judgekit.errors import InputError
from judgekit.messages import Message
from judgekit.rubric.check import placeholder, placeholder_case
from judgekit.rubric.model import Rubric
from judgekit.rubric.prompts import Form
from judgekit.run.project import load_project
from judgekit.run.variables import run_variables
from judgekit.samples.reader import BadRow, Source, read_samples
from judgekit.values import Value


class RenderedPrompt(Value):
    road: Literal["read", "write"]
    dimension: str | None
    messages: tuple[Message, ...]


class Preview(Value):
    prompts: list[RenderedPrompt]


def preview(
    rubric: Rubric,
    source: Source | None,
    *,
    variables: Mapping[str, Any],
    columns: Mapping[str, str],
    road: Literal["read", "write"] | None,
) -> Preview:
    """For the source's first row. An input that nothing supplies shows as its name in brackets."""
    sample = placeholder_case(rubric).sample
    if source is not None:
        row = next(read_samples(source, columns=columns, pairs=rubric.spec.pairwise), None)
        if row is None or isinstance(row, BadRow):
            raise InputError(f"{row.where}: {row.problem}" if row else "The input holds no rows.")
        sample = row.sample
    held = dict(sample)
    lacking = {
        name: placeholder(name, given)
        for name, given in rubric.inputs.items()
        if given.required and not any(map(held.get, (name, *given.aliases)))
    }
    case = rubric.bind(sample, lacking | run_variables([rubric], load_project(), variables))
    if road == "read" and not case.readable:
        raise InputError(
            f"Closed questions cannot fill the schema of {rubric.name}. Use --road write."
        )
    road = road or ("read" if case.readable else "write")
    prompts = [*case.prompts(Form(road)).items()]
    checks = case.checks(case.dimensions) if road == "read" else []
    prompts += [(n, q.prompt(Form()).messages) for n, q in checks]
    return Preview(prompts=[RenderedPrompt(road=road, dimension=d, messages=m) for d, m in prompts])
