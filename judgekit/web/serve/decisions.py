"""The requests, answers and errors of OpenAI's Decisions API and of System One."""

import json
from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PlainValidator,
    StrictBool,
    StrictStr,
    ValidationError,
    model_validator,
)

from judgekit.judges.protocol import MOST_QUESTIONS, TypedQuestion
from judgekit.judges.served.decisions import NAME_START, OPENING, SAMPLE
from judgekit.judging.decisions import about_input, bare_question, rubric_question
from judgekit.messages import Quoting
from judgekit.rubric.prompts import Prompt, Question
from judgekit.rubric.spec import MOST_SCALE_POINTS
from judgekit.values import Usage, Value, first_fault
from judgekit.web.server import Refusal

MOST_CHOICES = 255
MOST_CHARACTERS = 64 * 2**20
"""Of the input times the number of questions, since each question's prompt holds all of it."""

NO_IMAGES = "This server judges text, and takes no images"

Json = dict[str, Any]
Turn = tuple[str, str]
Shares = Sequence[float] | None
"""The probability of each option, or None where the judge gave no answer."""


class Invalid(Refusal):
    """A request that cannot be answered as it stands. `key` leads to the field at fault."""

    def __init__(self, status: int, message: str, code: str, key: Sequence[int | str] = ()):
        super().__init__(status, message)
        self.code, self.key = code, key


def _as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    return "" if value is None else json.dumps(value, ensure_ascii=False)


def _parts(content: object) -> str:
    """OpenAI's text, or its list of parts."""
    match content:
        case str(text):
            return text
        case list(parts):
            return "\n".join(map(_part, parts))
    raise ValueError("should be text or a list of parts")


def _part(part: object) -> str:
    match part:
        case {"type": "input_text" | "output_text", "text": str(text)} | {"refusal": str(text)}:
            return text
        case {"type": "input_json", "data": dict() | list() as data}:
            return _as_text(data)
        case {"type": "input_image"}:
            raise ValueError(NO_IMAGES)
    raise ValueError("each part should be input_text, output_text, refusal or input_json")


def _turn(item: object) -> Turn:
    match item:
        case {"role": "system" | "developer" | "user" | "assistant" as role, "content": content}:
            return role, _parts(content)
        case {"type": "function_call", "name": str(name), "arguments": str(given)} | {
            "type": "custom_tool_call",
            "name": str(name),
            "input": str(given),
        }:
            return "assistant", f"[tool call] {name}({given})"
        case {"type": "function_call_output" | "custom_tool_call_output", "output": output}:
            return "tool", _parts(output)
    raise ValueError("each item should be a message, a tool call or a tool's output")


def _input(given: object) -> list[Turn]:
    return list(map(_turn, given)) if isinstance(given, list) else [("", _parts(given))]


def _mean(shares: Sequence[float]) -> float:
    return min(sum(place * share for place, share in enumerate(shares)), len(shares) - 1)


class DecisionRequest(Value):
    """What the two APIs have in common: one input, and typed questions about it."""

    invalid_status: ClassVar[int]

    model: str
    """Any name will do, since tools send their maker's. The answer names the real judge."""

    @classmethod
    def parse(cls, body: bytes) -> Self:
        try:
            return cls.model_validate_json(body)
        except ValidationError as error:
            fault = first_fault(error)
        raise Invalid(cls.invalid_status, str(fault), "invalid_value", fault.key)

    def asked(self) -> list[Question]:
        named = self._typed()
        if all((name or "").startswith(NAME_START) for name, _ in named) and (
            shared := self._rubric_prompt()
        ):
            worded = rubric_question
        else:
            shared, worded = about_input(self._turns()), bare_question
        size = sum(len(message.content) for message in shared.messages)
        if size * len(named) > MOST_CHARACTERS:
            most = MOST_CHARACTERS // size
            raise Refusal(413, f"An input of this size takes at most {most} questions at once.")
        return [worded(shared, question) for _, question in named]

    @abstractmethod
    def _typed(self) -> list[tuple[str | None, TypedQuestion]]: ...

    @abstractmethod
    def _turns(self) -> Sequence[Turn]: ...

    @abstractmethod
    def _rubric_prompt(self) -> Prompt | None:
        """The input as judgekit's own client sends it, if it has that form."""

    @abstractmethod
    def answer(self, given: Sequence[Shares], model: str, usage: Usage) -> Json: ...

    @staticmethod
    @abstractmethod
    def error(refusal: Refusal) -> Json: ...


def _prompt(opening: Sequence[Turn], sample: str) -> Prompt | None:
    if any(role not in ("system", "user", "assistant") for role, _ in opening):
        return None
    # Whether they quote a row is not known here, so their attention states stay off the disk.
    turns = (Quoting.model_validate({"role": role, "content": text}) for role, text in opening)
    return Prompt(tuple(turns), sample, "")


class _Option(Value):
    description: str | None = None


class _Choice(_Option):
    value: StrictStr | StrictBool


class _Level(_Option):
    label: str


class _DecisionsQuestion(Value):
    type: Literal["predicate", "choice", "score"]
    instructions: Annotated[str, BeforeValidator(_parts)]
    name: str | None = None
    choices: list[_Choice] = Field(default=[], max_length=MOST_CHOICES)
    levels: list[_Level] = Field(default=[], max_length=MOST_SCALE_POINTS)

    @model_validator(mode="after")
    def _has_options(self) -> Self:
        values = [choice.value for choice in self.choices]
        if self.type == "choice" and not 2 <= len(values) == len(set(values)):
            raise ValueError("a choice needs two or more `choices`, all different")
        if self.type == "score" and len(self.levels) < 2:
            raise ValueError("a score needs two or more `levels`")
        return self

    def typed(self) -> TypedQuestion:
        options = {
            "predicate": [("Yes", ""), ("No", "")],
            "choice": [(_as_text(each.value), each.description or "") for each in self.choices],
            "score": [(each.label, each.description or "") for each in self.levels],
        }
        return TypedQuestion(
            kind=self.type, text=self.instructions, options=tuple(options[self.type])
        )

    def answer(self, shares: Shares) -> Json:
        if shares is None:
            return {"type": "refusal", "name": self.name}
        head = {"type": self.type, "name": self.name}
        if self.type == "predicate":
            return head | {"probability": shares[0]}
        options: list[Json]
        if self.type == "choice":
            options = [{"value": choice.value} for choice in self.choices]
            found = {"choice": options[shares.index(max(shares))]["value"]}
        else:
            options = [{"value": n, "label": level.label} for n, level in enumerate(self.levels)]
            found = {"score": _mean(shares)}
        listed = [option | {"probability": p} for option, p in zip(options, shares, strict=True)]
        return {**head, **found, "confidence": max(shares), "probabilities": listed}


class Decisions(DecisionRequest):
    invalid_status = 400

    input: Annotated[list[Turn], PlainValidator(_input)]
    questions: list[_DecisionsQuestion] = Field(min_length=1, max_length=MOST_QUESTIONS)

    def _typed(self) -> list[tuple[str | None, TypedQuestion]]:
        return [(question.name, question.typed()) for question in self.questions]

    def _turns(self) -> Sequence[Turn]:
        return self.input

    def _rubric_prompt(self) -> Prompt | None:
        match self._turns():
            case [*opening, ("user" | "", sample)]:
                return _prompt(opening, sample)
            case opening:
                return _prompt(opening, "")

    def answer(self, given: Sequence[Shares], model: str, usage: Usage) -> Json:
        counts = {
            "input_tokens": usage.input_tokens,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": usage.output_tokens,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": usage.input_tokens + usage.output_tokens,
        }
        answers = [q.answer(shares) for q, shares in zip(self.questions, given, strict=True)]
        return {"model": model, "answers": answers, "usage": counts}

    @staticmethod
    def error(refusal: Refusal) -> Json:
        code, key = (refusal.code, refusal.key) if isinstance(refusal, Invalid) else (None, ())
        kind = "server_error" if refusal.status >= 500 else "invalid_request_error"
        param = ".".join(map(str, key)) or None
        return {"error": {"message": str(refusal), "type": kind, "param": param, "code": code}}


class _SystemOneQuestion(Value):
    type: Literal["noul", "choice", "score", "box"]
    instructions: Annotated[str, BeforeValidator(_as_text)] = ""
    criteria: Any = None

    @model_validator(mode="after")
    def _has_options(self) -> Self:
        match self.type, self.criteria:
            case "box", _:
                raise ValueError(NO_IMAGES)
            case "noul", None | dict():
                if not (self.instructions or any(meaning for _, meaning in self.typed().options)):
                    raise ValueError("a noul needs `instructions` or `criteria`")
            case "noul", _:
                raise ValueError("a noul's `criteria` should be an object with `true` and `false`")
            case "choice", dict(options) if 1 <= len(options) <= MOST_CHOICES:
                pass
            case "choice", _:
                raise ValueError(f"`criteria` should be an object of 1 to {MOST_CHOICES} choices")
            case "score", list(levels) if 1 <= len(levels) <= MOST_SCALE_POINTS:
                pass
            case _:
                raise ValueError(f"`criteria` should be a list of 1 to {MOST_SCALE_POINTS} levels")
        return self

    def typed(self) -> TypedQuestion:
        given = self.criteria or {}
        if self.type == "noul":
            yes, no = (_as_text(given.get(key)) for key in ("true", "false"))
            options = [("Yes", yes), ("No", no)]
        elif self.type == "choice":
            options = [(label, _as_text(meaning)) for label, meaning in given.items()]
        else:
            options = [_as_text(level).partition(": ")[::2] for level in given]
        kind = "predicate" if self.type == "noul" else self.type
        return TypedQuestion.model_validate(
            {"kind": kind, "text": self.instructions, "options": options}
        )

    def answer(self, shares: Shares) -> Json:
        if shares is None:  # The API has no such answer. Its maker's client skips it and warns.
            return {"type": "refusal"}
        if self.type == "noul":
            return {"type": "noul", "noul": shares[0]}
        if self.type == "choice":
            keys = list(self.criteria)
            found = {"choice": keys[shares.index(max(shares))]}
        else:
            keys = [str(place) for place in range(len(shares))]
            found = {"score": _mean(shares), "legend": dict(zip(keys, self.criteria, strict=True))}
        listed = dict(zip(keys, shares, strict=True))
        return {"type": self.type, **found, "confidence": max(shares), "probabilities": listed}


def _no_images(assets: object) -> None:
    if assets:
        raise ValueError(NO_IMAGES)


class SystemOne(DecisionRequest):
    invalid_status = 422

    assets: Annotated[None, BeforeValidator(_no_images)] = None
    state: str | dict[str, Any] | list[Any]
    questions: dict[str, _SystemOneQuestion] = Field(min_length=1, max_length=MOST_QUESTIONS)

    def _typed(self) -> list[tuple[str | None, TypedQuestion]]:
        return [(name, question.typed()) for name, question in self.questions.items()]

    def _turns(self) -> Sequence[Turn]:
        return [("", _as_text(self.state))]

    def _rubric_prompt(self) -> Prompt | None:
        state = self.state
        if not isinstance(state, dict) or state.keys() != {OPENING, SAMPLE}:
            return None
        try:
            return _prompt([_turn(item) for item in state[OPENING]], _as_text(state[SAMPLE]))
        except (ValueError, TypeError):
            return None

    def answer(self, given: Sequence[Shares], model: str, usage: Usage) -> Json:
        named = zip(self.questions.items(), given, strict=True)
        return {
            "model": model,
            "answers": {name: question.answer(shares) for (name, question), shares in named},
            "usage": usage.model_dump(include={"input_tokens", "output_tokens"}),
        }

    @staticmethod
    def error(refusal: Refusal) -> Json:
        if not isinstance(refusal, Invalid):
            return {"detail": str(refusal)}
        fault = {"loc": ["body", *refusal.key], "msg": str(refusal), "type": refusal.code}
        return {"detail": [fault]}


ROUTES: dict[str, type[DecisionRequest]] = {"/v1/decisions": Decisions, "/v1/systemone": SystemOne}
