"""What a judge can do, and so how its scores will be read."""

from typing import Any, Literal, Protocol, runtime_checkable

from judgekit.judges.config import JudgeConfig
from judgekit.judges.probe import Capabilities, answer, probe, probes
from judgekit.judges.protocol import Judge, Reply, Request
from judgekit.judges.registry import open_judge
from judgekit.run.options import JudgeOptions
from judgekit.run.settings import RunSettings
from judgekit.samples.reasoning import without_reasoning
from judgekit.values import Value, json_or

Schemas = Literal["enforced", "json-only", "not-enforced", "cannot-write"]


class Checkup(Value):
    format_version: Literal[1] = 1
    judge: str
    model: str
    """As served."""
    settings: dict[str, Any]
    logprobs: bool
    splits_digits: bool | None
    """None without log-probabilities, which are what shows it."""
    prefill: bool | None
    """None where it is not needed, and so was not tried."""
    schemas: Schemas
    context_tokens: int | None
    adjustments: dict[str, Any]
    method: Literal["logprobs", "logprobs-coarse", "sampled"]
    most_levels: int | None = None
    """Of a score, for a decision model that has a limit."""


@runtime_checkable
class _SizedOnceLoaded(Protocol):
    async def context_tokens(self) -> int | None: ...


async def check_up(options: JudgeOptions) -> list[Checkup]:
    """Examine each judge that the options or the project name. The store is left alone."""
    settings = RunSettings.of(options)
    return [
        await examine(open_judge(settings.config(j)) if isinstance(j, str | JudgeConfig) else j)
        for j in settings.judges()
    ]


async def examine(judge: Judge) -> Checkup:
    """Ask the judge a few tiny questions, and close it."""
    try:
        identity = await judge.identify()
        if identity.decides:
            able = Capabilities(logprobs=True, splits_digits=False, prefill=False)
            reply = await answer(judge, probes().decision)
        else:
            able, test = await probe(judge), probes().enforcement
            reply = await answer(
                judge, Request(messages=test.messages, json_schema=test.json_schema, max_tokens=64)
            )
        late = await judge.context_tokens() if isinstance(judge, _SizedOnceLoaded) else None
    finally:
        await judge.close()
    return Checkup(
        judge=identity.name,
        model=reply.model or identity.model,
        settings=identity.settings,
        logprobs=able.logprobs,
        splits_digits=able.splits_digits if able.logprobs and not identity.decides else None,
        prefill=able.prefill if able.splits_digits else None,
        schemas="cannot-write" if identity.decides else _schemas(reply, test.json_schema),
        context_tokens=identity.context_tokens or late,
        adjustments=reply.adjustments or {},
        method=able.method,
        most_levels=identity.most_levels,
    )


def _schemas(reply: Reply, schema: dict[str, Any]) -> Schemas:
    from jsonschema import Draft202012Validator

    written = json_or(without_reasoning(reply.text))
    if Draft202012Validator(schema).is_valid(written):
        return "enforced"
    plain_json = (reply.adjustments or {}).get("json_schema") == "json_object"
    return "json-only" if plain_json or isinstance(written, dict) else "not-enforced"
