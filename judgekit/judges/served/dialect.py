"""How a request changes for a server that refuses part of it."""

import re
from collections.abc import Callable

from judgekit.judges.cost import THINKING_TOKENS
from judgekit.judges.probe import SIGNS_OF_REASONING
from judgekit.judges.served.bodies import NO_THINKING, Adjustments, Body
from judgekit.judges.served.problems import Kind, Problem

_EFFORTS = ("none", "minimal", "low", None)


def after_thinking(adjusted: Adjustments, context_tokens: int | None) -> Adjustments:
    """What to try when thinking left no room for the answer: turning it off, then more room."""
    if "reasoning_effort" not in adjusted:
        return NO_THINKING
    if "thinking_tokens" not in adjusted:
        return {"thinking_tokens": min(THINKING_TOKENS, (context_tokens or 10**9) // 4)}
    return {}


def for_logprobs(tried: Adjustments, *, reasons: bool) -> Adjustments | None:
    """What may win back logprobs that were refused. OpenAI gives them only with reasoning off.

    A model that `reasons` need not show it on an easy prompt, but it refuses other parameters too.
    """
    suspect = reasons or tried.keys() & SIGNS_OF_REASONING
    if not suspect or tried.get("reasoning_effort", "none") != "none":
        return None
    regained = ("logprobs", "temperature", "thinking_tokens")
    return {k: v for k, v in tried.items() if k not in regained} | {"reasoning_effort": "none"}


def after_problem(
    problem: Problem, body: Body, adjusted: Adjustments, context_tokens: int | None
) -> Adjustments:
    """What to change for the first parameter that a refusal names. Empty if it names none."""
    if problem.kind not in (Kind.REJECTED, Kind.DENIED):
        return {}
    if problem.ran_out_of_room:
        return after_thinking(adjusted, context_tokens)
    said = f"{problem.parameter} {problem.message.partition(': ')[2]}".lower()
    places = {words: found.start() for words in _CHANGES if (found := re.search(words, said))}
    for words in sorted(places, key=places.__getitem__):
        if adjustments := _CHANGES[words](said, body):
            return adjustments
    return {}


_Change = Callable[[str, Body], Adjustments]


def _leave_out(name: str) -> _Change:
    return lambda said, body: {name: None} if name in body else {}


def _numbers(said: str) -> list[int]:
    return [int(number) for number in re.findall(r"(?<![\w.-])\d{1,9}(?![\w-])", said)]


def _logprobs(said: str, body: Body) -> Adjustments:
    if "logprobs" not in body:
        return {}
    sent = body["top_logprobs"]
    caps = [number for number in _numbers(said) if 1 < number < sent]
    if caps:
        return {"top_logprobs": max(caps)}
    return {"top_logprobs": 5} if "top_logprobs" in said and sent > 5 else {"logprobs": None}


def _max_tokens(said: str, body: Body) -> Adjustments:
    sent = body.get("max_tokens") or body.get("max_completion_tokens") or 0
    bounds = [number for number in _numbers(said) if number != sent]
    if bounds and re.search(r"at least|minimum|>=|greater than or", said) and max(bounds) > sent:
        return {"fewest_tokens": max(bounds)}
    if bounds and re.search(r"at most|maximum|too large|<=|less than", said) and min(bounds) < sent:
        return {"most_tokens": max(bound for bound in bounds if bound < sent) or sent}
    return {"max_tokens": "max_completion_tokens"} if "max_tokens" in body else {}


def _schema(said: str, body: Body) -> Adjustments:
    if "response_format" not in body:
        return {}
    had_schema = body["response_format"].get("type") == "json_schema"
    return {"json_schema": "json_object" if had_schema else None}


def _effort(said: str, body: Body) -> Adjustments:
    sent = body.get("reasoning_effort")
    if sent is None:  # OpenAI's chat API takes tools only from a model that does not reason.
        return (
            {"reasoning_effort": "none"} if "tools" in body and "reasoning_effort" in said else {}
        )
    if sent not in _EFFORTS:
        return {}
    offered = (
        e for e in _EFFORTS[_EFFORTS.index(sent) + 1 :] if e and re.search(rf"\b{e}\b", said)
    )
    return {"reasoning_effort": next(offered, None)}


def _system(said: str, body: Body) -> Adjustments:
    return {"system": "user"} if any(turn["role"] == "system" for turn in body["messages"]) else {}


def _prefill(said: str, body: Body) -> Adjustments:
    return {"prefill": None} if body["messages"][-1]["role"] == "assistant" else {}


_CHANGES: dict[str, _Change] = {
    r"temperature": _leave_out("temperature"),
    r"\bseed\b": _leave_out("seed"),
    r"log.?prob": _logprobs,
    r"max_(completion_|output_)?tokens": _max_tokens,
    r"response.format|schema|json.(object|mode)|structured output|grammar": _schema,
    r"continue_final_message|add_generation_prompt": _leave_out("continue_final_message"),
    r"chat_template_kwargs|enable_thinking": _leave_out("chat_template_kwargs"),
    r"reasoning|think": _effort,
    r"\bsystem\b|developer instruction|roles must alternate": _system,
    r"prefill|last (role|message)|final message|end with a user": _prefill,
}
