"""Typed questions over OpenAI's Decisions API or System One, from first attempt to reply."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from judgekit.errors import InputError
from judgekit.judges.config import JudgeConfig
from judgekit.judges.probe import probes
from judgekit.judges.protocol import Failure, Reply, Request, TypedQuestion
from judgekit.judges.served.bodies import Body, defuse
from judgekit.judges.served.client import Client
from judgekit.judges.served.endpoint import Endpoint
from judgekit.judges.served.metadata import Metadata
from judgekit.judges.served.problems import Problem
from judgekit.messages import Message
from judgekit.values import Usage

if TYPE_CHECKING:
    from openai.types.decision_create_params import DecisionCreateParams, Question

MOST_LEVELS = 10
"""Of a score, at System One. OpenAI states no limit, and is given no more."""

NAME_START = "judgekit_"
"""Of our questions' names, which tell `judgekit serve` that a rubric has worded the prompt."""
OPENING, SAMPLE = "instructions_and_worked_examples", "material_to_judge"
"""The keys of our System One state."""

_ROUNDING = 0.005  # of each probability, where a server gives two decimals
_LABEL_KEYS = {"choice": "value", "score": "label"}  # of an option, at OpenAI


class DecisionApi:
    def __init__(self, endpoint: Endpoint, config: JudgeConfig, server: Metadata) -> None:
        self.client = Client(endpoint, config)
        self._endpoint, self._config, self._server = endpoint, config, server

    async def answer(self, request: Request) -> Reply | Failure:
        if not request.questions:
            raise InputError(
                f"{self._config.model} answers closed questions and cannot write. Name a chat "
                "model for this, such as local or openai:MODEL."
            )
        body, attempts = self._body(request), 0

        def attempt() -> Body:
            nonlocal attempts
            attempts += 1
            return body

        outcome = await self.client.send(
            self._endpoint.api, attempt, lambda content: self._read(content, request), self._ping
        )
        if isinstance(outcome, Reply):
            return outcome.replace(usage=outcome.usage.replace(requests=attempts))
        await self.client.give_up(outcome, self._ping)
        return outcome.as_answer(Usage(requests=attempts))

    async def _ping(self) -> Reply | Problem:
        tiny = probes().decision
        return await self.client.attempt(
            self._endpoint.api, self._body(tiny), lambda content: self._read(content, tiny)
        )

    def _body(self, request: Request) -> Body:
        if self._server.software != "judgekit":  # It takes that care of its own judge.
            request = Request.model_validate_json(defuse(request.model_dump_json()))
        write = _decisions_body if self._endpoint.api == "decisions" else _system_one_body
        return {**write(self._endpoint.model, request), **(self._config.extra_body or {})}

    def _read(self, content: bytes, request: Request) -> Reply | None:
        """None unless every question is answered or declined, so that no fragment is stored."""
        try:
            body = json.loads(content)
            answers, model = body["answers"], body.get("model")
            if isinstance(answers, dict):  # System One's are by name, and OpenAI's in order.
                answers = [answers[name] for name in _named(request.questions)]
            pairs = zip(request.questions, answers, strict=True)
            return Reply(
                text="",
                probabilities=tuple(_probabilities(*pair) for pair in pairs),
                model=model and self._endpoint.without_keys(model),
                usage=_usage(body.get("usage") or {}),
            )
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
            return None


def _probabilities(question: TypedQuestion, answer: Any) -> tuple[float, ...] | None:
    """Those of the question's options, from an answer of either API. None if it was declined."""
    labels = question.labels
    match question.kind, answer:
        case _, {"type": "refusal"}:
            return None
        case "predicate", {"probability": yes} | {"noul": yes}:
            shares = dict(zip(labels, (yes, 1 - yes), strict=True))
        case kind, {"probabilities": list(listed)}:
            shares = {str(each[_LABEL_KEYS[kind]]): each["probability"] for each in listed}
        case "choice", {"probabilities": dict(by_label)}:
            shares = by_label
        case "score", {"probabilities": dict(by_place)}:
            shares = {label: by_place.get(str(n), 0) for n, label in enumerate(labels)}
        case _:
            raise ValueError("This answers another kind of question.")
    found = tuple(shares.get(label, 0.0) for label in labels)
    is_whole = abs(sum(found) - 1) <= min(_ROUNDING * (len(found) + 1), 0.5)
    if not is_whole or not all(0 <= share <= 1 for share in found):
        raise ValueError("These are not the probabilities of the options.")
    return found


def _usage(counts: Mapping[str, Any]) -> Usage:
    read = max(counts.get("input_tokens") or 0, 0)
    cached = (counts.get("input_tokens_details") or {}).get("cache_write_tokens") or 0
    written = max(counts.get("output_tokens") or 0, 0)
    return Usage(
        requests=1, input_tokens=read, output_tokens=written, cache_write_tokens=min(cached, read)
    )


def _named(questions: Sequence[TypedQuestion]) -> dict[str, TypedQuestion]:
    return {f"{NAME_START}{number}": each for number, each in enumerate(questions, 1)}


def _turns(messages: Sequence[Message]) -> list[Any]:
    return [{"role": message.role, "content": message.text} for message in messages]


def _decisions_body(model: str, request: Request) -> "DecisionCreateParams":
    questions = [_decisions_question(*named) for named in _named(request.questions).items()]
    turns = _turns([message for message in request.messages if message.text])
    return {"model": model, "input": turns or "", "questions": questions}


def _decisions_question(name: str, question: TypedQuestion) -> "Question":
    text, options = question.text, question.options
    if question.kind == "predicate":
        return {"type": "predicate", "name": name, "instructions": text}
    key = _LABEL_KEYS[question.kind]
    listed: list[Any] = [
        {key: label} | ({"description": meaning} if meaning else {}) for label, meaning in options
    ]
    if question.kind == "choice":
        return {"type": "choice", "name": name, "instructions": text, "choices": listed}
    return {"type": "score", "name": name, "instructions": text, "levels": listed}


def _system_one_body(model: str, request: Request) -> Body:
    *opening, sample = request.messages
    questions = {name: _system_one_question(q) for name, q in _named(request.questions).items()}
    state = {OPENING: _turns(opening), SAMPLE: sample.text}
    return {"model": model, "state": state, "questions": questions}


def _system_one_question(question: TypedQuestion) -> Body:
    if question.kind == "predicate":
        return {"type": "noul", "instructions": question.text}
    options = question.options
    criteria = (
        {label: meaning or None for label, meaning in options}
        if question.kind == "choice"
        else [f"{label}: {meaning}" if meaning else label for label, meaning in options]
    )
    return {"type": question.kind, "instructions": question.text, "criteria": criteria}
