"""All that the judge saw of a row."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from judgekit.messages import Message
from judgekit.results.labels import row_variables
from judgekit.results.model import Result
from judgekit.samples.model import Sample
from judgekit.samples.turns import graded_indexes, history
from judgekit.values import Value, json_or

_SHORT = 40
_JSON_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[][{},:]|[^][{},:"\s]+')
_ESCAPE = re.compile(r"(?:\\u[0-9a-fA-F]{4})+|\\.")


class Line(Value):
    role: str
    text: str
    turn: int
    """The assistant's turn that it belongs or leads to, from 1."""
    name: str | None = None
    """The tool that gave this result, or the speaker."""
    calls: tuple[str, ...] = ()


class Transcript(Value):
    """Nothing in it comes from the judge, or from the row's own label."""

    instructions: str | None = None
    uses_persona: bool = True
    context: str | None = None
    tools: tuple[str, ...] = ()
    inputs: dict[str, str]
    """The rubric's variables that are there to be read, such as a reference."""
    settings: dict[str, str]
    lines: tuple[Line, ...] = ()
    responses: tuple[str, ...] = ()
    turn: int
    """The turn of `responses`."""
    whole: bool = False
    """Every turn was graded, and not only `responses`."""


def transcript_of(result: Result) -> Transcript:
    sample, rubric = result.sample, result.rubric
    messages = [m for m in history(sample) if not _repeats_persona(m, sample)]
    ends = graded_indexes([*messages, sample.turn(sample.response or "").messages[0]])
    single = () if sample.response is None else (sample.response,)
    rules = (
        r.description for r in sample.never or () if r.description not in (sample.persona or "")
    )
    variables = _as_text({n: v for n, v in rubric.variables.items() if n not in rubric.criterion})
    own = row_variables(result)
    inputs = {name: text for name, text in variables.items() if name in own or len(text) > _SHORT}
    return Transcript(
        instructions="\n".join(filter(None, (sample.persona, *rules))) or None,
        uses_persona=rubric.uses_persona,
        context=sample.context,
        tools=tuple(json.dumps(tool["function"], ensure_ascii=False) for tool in sample.tools),
        inputs=inputs,
        settings={name: text for name, text in variables.items() if name not in inputs},
        lines=tuple(_lines(messages, ends)),
        responses=sample.responses or single,
        turn=len(ends),
        whole=result.kind == "rollup",
    )


def criterion_of(result: Result) -> dict[str, str]:
    """The variables that say what is measured."""
    return _as_text(result.rubric.criterion, between=", ")


def readable(text: str) -> str:
    """JSON with its `\\u00eb` as the letter itself. Numbers and spacing stay as they were."""

    def letters(escape: re.Match[str]) -> str:
        plain: str = json.loads(f'"{escape[0]}"') if len(escape[0]) > 2 else ""
        return plain if plain.isprintable() and plain not in '"\\' else escape[0]

    return _ESCAPE.sub(letters, text) if text.lstrip().startswith(("{", "[")) else text


def indented(text: str) -> str:
    """Long JSON on several lines. It is not parsed and dumped, which would make 19.90 into 19.9."""
    if len(text) <= _SHORT or not isinstance(json_or(text), dict | list):
        return readable(text)
    parts, depth = [], 0
    for token in _JSON_TOKEN.findall(text):
        depth += (token in "{[") - (token in "}]")
        line = "\n" + "  " * depth
        after = line if token in ("{", "[", ",") else " " * (token == ":")
        parts.append(line + token if token in "}]" else token + after)
    return readable("".join(parts))


def _lines(messages: Sequence[Message], ends: Sequence[int]) -> Iterator[Line]:
    tools: dict[str | None, str] = {}
    unanswered: list[str] = []
    for place, message in enumerate(messages):
        calls, name = message.tool_calls or (), message.name
        if message.role == "tool":
            # Results with no id come in the order of their calls.
            in_order = unanswered.pop(0) if unanswered else None
            name = name or tools.get(message.tool_call_id) or in_order
        elif calls:
            tools |= {call.id: call.function.name for call in calls if call.id}
            unanswered = [call.function.name for call in calls]
        yield Line(
            role=message.role,
            text=indented(message.content) if message.role == "tool" else message.content,
            turn=bisect_left(ends, place) + 1,
            name=name,
            calls=tuple(f"{c.function.name}({readable(c.function.arguments)})" for c in calls),
        )


def _repeats_persona(message: Message, sample: Sample) -> bool:
    return message.role == "system" and (sample.persona or "").startswith(message.content)


def _as_text(variables: Mapping[str, Any], between: str = "\n") -> dict[str, str]:
    def text(value: Any) -> str:
        if isinstance(value, list):
            return between.join(map(text, value))
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    texts = {name: text(value) for name, value in variables.items() if value is not None}
    return {name: shown for name, shown in texts.items() if shown}
