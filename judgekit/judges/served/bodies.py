"""The body of a chat request: its turns, with control tokens defused, and its schema."""

import json
import re
from collections.abc import Mapping
from typing import Any

from judgekit.judges.cost import Size
from judgekit.judges.protocol import Request
from judgekit.messages import Message

Body = dict[str, Any]
Adjustments = Mapping[str, Any]
"""Each parameter that was changed, with what is sent in its place. None means nothing is."""

NO_THINKING = {"reasoning_effort": "none", "chat_template_kwargs": {"enable_thinking": False}}

_BREAK = "\N{ZERO WIDTH SPACE}"
_BAR = "[|\N{FULLWIDTH VERTICAL LINE}]"

# Each match is the first character of a token: ChatML, Llama, DeepSeek, Gemma, Mistral and kin.
_OPENING = re.compile(
    rf"<(?={_BAR}[^\s<>]{{1,64}}>|\w{{1,32}}{_BAR}>|/?s>|[be]os>|(?:start|end)_of_\w{{1,16}}>)"
    r"|\[(?=/?(?:INST|SYSTEM_PROMPT|TOOL_CALLS|TOOL_RESULTS|AVAILABLE_TOOLS|gMASK)\])"
)

# Strict mode refuses these. The reply is still checked against the whole schema afterwards.
_REFUSED = {
    *("$schema", "$id", "$comment", "default", "examples", "allOf", "not", "if", "then", "else"),
    *("dependentRequired", "dependentSchemas", "patternProperties", "propertyNames"),
    *("minProperties", "maxProperties", "unevaluatedProperties", "unevaluatedItems"),
    *("uniqueItems", "contains", "minContains", "maxContains"),
}


class _NoStrictForm(Exception):
    pass


def chat_body(request: Request, adjusted: Adjustments) -> Body:
    body: Body = {"messages": _messages(request, adjusted)}
    room = request.max_tokens + adjusted.get("thinking_tokens", 0)
    room = max(room, adjusted.get("fewest_tokens", room))
    body[adjusted.get("max_tokens", "max_tokens")] = min(room, adjusted.get("most_tokens", room))
    if "temperature" not in adjusted:
        body["temperature"] = request.temperature
    if request.seed is not None and "seed" not in adjusted:
        body["seed"] = request.seed
    if request.tools:
        body["tools"] = json.loads(defuse(json.dumps(request.tools, ensure_ascii=False)))
    if request.top_logprobs and "logprobs" not in adjusted:
        body["logprobs"] = True
        body["top_logprobs"] = min(request.top_logprobs, adjusted.get("top_logprobs", 20))
    if request.prefill and not adjusted.keys() & {"prefill", "continue_final_message"}:
        body |= {"continue_final_message": True, "add_generation_prompt": False}
    if request.json_schema is not None and "json_schema" not in adjusted:
        body["response_format"] = response_format(request.json_schema)
    elif request.json_schema is not None and adjusted["json_schema"]:
        body["response_format"] = {"type": adjusted["json_schema"]}
    return body | {name: adjusted[name] for name in NO_THINKING if adjusted.get(name)}


def size_of(body: Body) -> Size:
    """What a body can be billed for. It is read as sent, since `extra_body` may add to it."""
    if questions := body.get("questions"):
        return Size([json.dumps(body, ensure_ascii=False)], len(questions))
    turns = body.get("messages", ())
    texts = [str(turn["content"]) for turn in turns] + list(body.get("input", ()))
    structured = [body.get("response_format"), body.get("tools")]
    structured += [turn.get("tool_calls") for turn in turns]
    limits = body.get("max_tokens"), body.get("max_completion_tokens")
    room = max((limit for limit in limits if isinstance(limit, int)), default=0)
    choices = body["n"] if isinstance(body.get("n"), int) else 1
    return Size([*texts, *map(json.dumps, filter(None, structured))], room * choices)


def _messages(request: Request, adjusted: Adjustments) -> list[Body]:
    turns: list[Body] = []
    for message in request.messages:
        turn = _turn(message)
        if "system" in adjusted and message.role in ("system", "user"):
            # Templates that have no system role also insist that the other two alternate.
            turn["role"] = "user"
            if turns and turns[-1]["role"] == "user":
                turn["content"] = f"{turns.pop()['content']}\n\n{turn['content']}"
        turns.append(turn)
    if request.prefill and "prefill" not in adjusted:
        turns.append({"role": "assistant", "content": defuse(request.prefill)})
    return turns


def _turn(message: Message) -> Body:
    turn: Body = {"role": message.role, "content": defuse(message.content)}
    if message.tool_calls:
        turn["tool_calls"] = [call.model_dump(exclude_none=True) for call in message.tool_calls]
        for call in turn["tool_calls"]:
            call["function"]["arguments"] = defuse(call["function"]["arguments"])
    if message.tool_call_id:
        turn["tool_call_id"] = message.tool_call_id
    return turn


def defuse(text: str) -> str:
    """Break each control token with an invisible character. All other text stays as it is."""
    return _OPENING.sub(lambda found: found[0] + _BREAK, text)


def is_end_of_turn(token: str) -> bool:
    return len(token) > 3 and token[0] == "<" and token[-1] == ">" and bool(_OPENING.match(token))


def response_format(schema: dict[str, Any]) -> dict[str, Any]:
    """Strict where the schema allows it, with properties in the order written."""
    try:
        sent, strict = _tighten(schema), True
    except _NoStrictForm:
        sent, strict = schema, False
    return {
        "type": "json_schema",
        "json_schema": {"name": "verdict", "strict": strict, "schema": sent},
    }


def _tighten(schema: object) -> dict[str, Any]:
    if not isinstance(schema, dict):
        raise _NoStrictForm
    tight: dict[str, Any] = {}
    for keyword, value in schema.items():
        if keyword in ("properties", "$defs", "definitions"):
            tight[keyword] = {name: _tighten(part) for name, part in value.items()}
        elif keyword in ("anyOf", "oneOf"):
            tight["anyOf"] = [_tighten(part) for part in value]
        elif keyword == "items":
            tight[keyword] = _tighten(value)
        elif keyword not in _REFUSED:
            tight[keyword] = value
    if "$ref" in tight:
        return {"$ref": tight["$ref"]}
    if _is_open(schema, tight):
        raise _NoStrictForm
    if "properties" in tight:
        # Optional properties become required, not nullable: null would break the real schema.
        required = list(tight["properties"])
        tight = {"type": "object", **tight, "required": required, "additionalProperties": False}
    return tight


def _is_open(schema: dict[str, Any], tight: dict[str, Any]) -> bool:
    """Whether closing the schema would forbid something that it asks for."""
    parts = [part for part in schema.get("allOf", ()) if isinstance(part, dict)]
    named = set(tight.get("properties", ()))
    wanted = set(schema.get("required", ())).union(*(part.get("properties", ()) for part in parts))
    return (
        not wanted <= named
        or any("$ref" in part for part in parts)
        or (not named and "object" in tight.get("type", ""))
        or not tight.keys() & {"type", "properties", "anyOf", "enum", "const"}
    )
