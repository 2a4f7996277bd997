"""One row's fields, understood as a sample."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal

from pydantic import ValidationError

from judgekit.errors import InputError
from judgekit.messages import Message
from judgekit.samples.conversations import ONLY_REASONING, ask, holds_messages, parse_messages
from judgekit.samples.family import NoReply
from judgekit.samples.fields import FIELDS, Fields, as_text, is_blank, likely_column, missing
from judgekit.samples.labels import LABELS, answer, named_side, parse_label
from judgekit.samples.literals import decoded
from judgekit.samples.model import Label, Sample, Turn
from judgekit.samples.never import parse_rules
from judgekit.samples.persona import Persona, parse_persona, row_persona
from judgekit.samples.prompts import (
    check_prompt,
    has_preamble,
    history,
    is_instruction,
    is_one_turn,
    passages,
    prompt_turns,
)
from judgekit.samples.reasoning import left_open, reasoning_end, visible, without_reasoning
from judgekit.samples.replies import is_plain_text, reply_messages
from judgekit.samples.transcripts import is_transcript
from judgekit.samples.turns import (
    Side,
    Split,
    graded_indexes,
    split_at,
    split_preference,
    split_sides,
    structured,
    system_text,
    whole_turn,
)

Purpose = Literal["score", "compare", "replay"]
Texts = dict[str, Any]

_PAIR = ("response_a", "response_b")
_OTHER_TURNS = FIELDS - {"prompt", "response", "id", "label", "context", "persona", "never"}
_UNREAD_LABEL = f"The label is not understood, and is kept as 'raw_label'. {LABELS}"
_REASONED = "Hidden reasoning, such as a <think> block, is left out of what is graded."
_UNOPENED = (
    "`never` rules also read the text before a closing tag that nothing opened, such as </think>. "
    "If the chat template opened it, start the response with the opening tag."
)


def to_sample(given: Mapping[str, Any], purpose: Purpose) -> tuple[Sample, list[str]]:
    """The sample, whose id is empty if the row has none, and notices about how it was read."""
    row = given if isinstance(given, Fields) else Fields(given)
    texts = _exchange(row) if purpose == "score" else None
    texts = texts or _texts(row, purpose)
    sample = Sample(**_common(row) | texts | _persona(row, texts["messages"]))
    if sample.never and any(
        visible(message) != visible(message, strict=True)
        for turn in sample.response_turns
        for message in turn.messages
    ):
        row.notices.append(_UNOPENED)
    return sample, list(dict.fromkeys(row.notices))


def _exchange(row: Fields) -> Texts | None:
    """The commonest row by far, which needs no more reading: one prompt and one reply, as text."""
    prompt, response = row.get("prompt"), row.get("response")
    if not (_OTHER_TURNS.isdisjoint(row) and isinstance(prompt, str) and isinstance(response, str)):
        return None
    if is_plain_text(response) and without_reasoning(response) == response and is_one_turn(prompt):
        return {"messages": (Message(role="user", content=prompt),), "response": response}
    return None


def _texts(row: Fields, purpose: Purpose) -> Texts:
    replies = ("response", "response_a", "chosen")
    if _is_column(row.get("prompt")) and any(_is_column(row.get(name)) for name in replies):
        raise InputError(
            "the fields hold whole columns. Give one object for each row, as pandas does with "
            "orient='records'."
        )
    read = {"score": _for_scoring, "compare": _for_comparing, "replay": _for_replay}[purpose]
    texts = read(row)
    if not any(message.role == "user" for message in texts["messages"]):
        row.notices.append("The row has no prompt, so its response is judged without one.")
    if has_preamble(row.get("messages")):
        row.notices.append("The text before the first speaker is taken as the system message.")
    for turn in texts.get("response_turns", ()):
        if any(visible(message) is not message for message in turn.messages):
            if not turn.text:
                raise NoReply(f"the response {ONLY_REASONING}")
            row.notices.append(_REASONED)
    return texts


def salvage(row: Fields) -> Sample:
    """As much of a bad row as can be understood."""
    kept = _common(row)
    with suppress(InputError):
        kept["messages"] = history(row, None)
        match row.get("replay"):
            case {"played": list(played)}:  # Or each failed rollout would be a group of its own.
                kept["messages"] = parse_messages(played, "replay.played")
    if isinstance(row.get("response"), str):
        kept["response"] = row["response"]
    return Sample(**kept)


def is_dump(row: Mapping[str, Any]) -> bool:
    """Whether the row is a dumped sample, which has been tidied once already."""
    return "responses" in row and row.keys() >= Sample.model_fields.keys() - {"response_turns"}


def side_columns(row: Fields) -> list[str]:
    return [row.origins.get(side, side) for side in _PAIR]


def _is_column(value: Any) -> bool:
    if isinstance(value, dict):
        return bool(value) and all(map(str.isdigit, value))
    return isinstance(value, list) and len(value) > 1 and _all_text(value)


def _all_text(items: list[Any]) -> bool:
    return all(isinstance(item, str) for item in items)


def _for_scoring(row: Fields) -> Texts:
    if row.get("response") is not None:
        texts = _answered(row)
        if "responses" in row or "response_a" in row:
            with suppress(InputError):
                texts = _with_sides(texts, _candidates(row))
        return texts
    if _is_preference(row):
        pair = _preference(row)
        row.notices.append("The chosen response is scored. `judgekit compare` judges both.")
        return _last_turn(pair.messages, pair.sides[0])
    if any(row.get(name) is not None for name in ("responses", *_PAIR)):
        row.notices.append("Each of the row's responses is scored, and has a result of its own.")
        return _for_comparing(row)
    messages = history(row, None)
    graded = graded_indexes(messages)
    if not graded:
        _check_replay(row)
    if is_blank(row.get("messages")):
        raise missing("messages" if likely_column("messages", row) else "response", row)
    if not graded:
        raise missing("response", row, "'messages' has no assistant turn to grade.")
    if any(message.role == "user" for message in messages[graded[-1] :]):
        # A `prompt` may follow the history in `messages`, whose replies then answer other turns.
        if "response" in row or likely_column("response", row) or messages[-1] in prompt_turns(row):
            hint = "If a column holds it, name that with --map response=COLUMN."
            raise missing("response", row, f"The last user turn has no reply. {hint}")
        row.notices.append("User turns after the last assistant turn are left out.")
    return split_at(messages, graded[-1])


def _answered(row: Fields) -> Texts:
    reply = _reply(row, row["response"], "response")
    messages = _before(row, reply)
    if any(message.role == "user" for message in reply):
        # The response holds the conversation, so the row's own prompt may be a copy.
        told = {(message.role, message.text) for message in reply}
        messages = [message for message in messages if (message.role, message.text) not in told]
    check_prompt(row, messages + reply)
    return _last_turn(messages, reply)


def _before(row: Fields, reply: Side | None) -> list[Message]:
    return history(row, None if is_dump(row) else reply, answered=True)


def _last_turn(messages: list[Message], reply: Side) -> Texts:
    return split_at(messages + reply, len(messages) + graded_indexes(reply)[-1])


def _check_replay(row: Fields) -> None:
    """A replayed script that did not reach its end has no turns, and says why."""
    match row.get("replay"):
        case {"failed_turn": int(turn), "error": str(error)}:
            raise NoReply(f"its replay failed at turn {turn}: {error}")


def _for_comparing(row: Fields) -> Texts:
    if _is_preference(row):
        pair = _preference(row)
        return _with_sides({"messages": pair.messages, "label": "A"}, pair.sides)
    sides = _candidates(row)
    if row.get("response") is not None:
        return _with_sides(_answered(row), sides)
    split = split_sides(_before(row, None), sides, "The responses")
    check_prompt(row, split.messages)
    return _with_sides({"messages": split.messages}, split.sides)


def _with_sides(texts: Texts, sides: list[Side]) -> Texts:
    turns = [whole_turn(side) for side in sides]
    return texts | {
        "messages": [visible(message) for message in texts["messages"]],
        "responses": tuple(turn.text for turn in turns),
        "response_turns": tuple(
            dict.fromkeys((*texts.get("response_turns", ()), *structured(*turns)))
        ),
    }


def _for_replay(row: Fields) -> Texts:
    if isinstance(turns := decoded(row.get("messages")), list) and _all_text(turns):
        row["messages"] = [{"role": "user", "content": turn} for turn in turns]
    if _is_preference(row):
        pair = _preference(row)
        messages = pair.messages + pair.sides[0]
    elif row.get("response") is not None:
        reply = _reply(row, row["response"], "response")
        messages = _before(row, reply) + reply
    else:
        messages = history(row, None)
    if not any(message.role == "user" for message in messages):
        field = "messages" if likely_column("messages", row) else "prompt"
        raise missing(field, row, "A script needs a user turn, in 'prompt' or 'messages'.")
    return {"messages": messages}


def _is_preference(row: Fields) -> bool:
    """Beside other responses, `chosen` may be some other column, such as a vote."""
    pair = row.get("response_a"), row.get("response_b")
    if None not in pair and row.get("chosen") not in pair:
        return False
    sides = [row.get(name) is not None for name in ("chosen", "rejected")]
    others = ("responses", *_PAIR, "messages")
    return all(sides) or (any(sides) and all(row.get(name) is None for name in others))


def _preference(row: Fields) -> Split:
    chosen, rejected = (_side(row, name) for name in ("chosen", "rejected"))
    messages = history(row, chosen, answered=True)
    if len(chosen) == 1:
        check_prompt(row, messages)
    pair = split_preference(messages, chosen, rejected)
    row.notices.extend(pair.notices)
    return pair


def _side(row: Fields, field: str) -> Side:
    if (value := row.get(field)) is None or value == []:
        raise missing(field, row)
    if isinstance(value, str) and (is_transcript(value) or ask("text", value)):
        messages = parse_messages(value, field, row)
        if {"user", "assistant"} <= {message.role for message in messages}:
            return messages
    return _reply(row, decoded(value) if holds_messages(value) else value, field)


def _candidates(row: Fields) -> list[Side]:
    if row.get("responses") is not None:
        found = decoded(row["responses"])
        if not isinstance(found, list) or len(found) < 2 or None in found:
            raise InputError("'responses' must be a list of two or more responses, none null.")
        return [_reply(row, item, f"responses[{i}]") for i, item in enumerate(found)]
    for name in _PAIR:
        if row.get(name) is None:
            advice = (
                "A comparison needs 'response_a' and 'response_b', 'responses', or 'chosen' and "
                "'rejected'. To pair the rows of two files, use --against."
            )
            raise missing(name, row, advice)
    return [_reply(row, row[name], name) for name in _PAIR]


def _reply(row: Fields, value: Any, field: str) -> Side:
    if isinstance(value, str):
        if turn := next((turn for turn in _logged_turns(row) if turn.text == value), None):
            return list(turn.messages)
        if is_dump(row):
            return [Message(role="assistant", content=value)]
        if isinstance(prompt := row.get("prompt"), str) and (mark := left_open(prompt)):
            closes_it = reasoning_end(mark + value) and not value.lstrip().startswith(mark)
            value = mark + value if closes_it else value
    messages = reply_messages(value, field, row, candidate=field.startswith("responses"))
    if not any(message.role == "assistant" for message in messages):
        raise InputError(f"'{field}' has no assistant turn.")
    return messages


def _logged_turns(row: Fields) -> list[Turn]:
    try:
        return [Turn.model_validate(turn) for turn in decoded(row.get("response_turns")) or ()]
    except (ValidationError, TypeError) as error:
        raise InputError("'response_turns' is judgekit's own field. Rename the column.") from error


def _persona(row: Fields, messages: list[Message]) -> Texts:
    given = row.get("persona")
    is_logged = is_blank(given) or is_dump(row) or "replay" in row
    if is_blank(given):
        given = system_text(messages)
    try:
        persona = parse_persona(given if isinstance(given, dict) else passages(given))
    except InputError as error:
        if not is_logged or not isinstance(given, str):
            raise
        # A system message was written for a model, and a log is not to be edited.
        row.notices.append(f"The system message is read as plain text: {error}")
        persona = Persona(text=given)
    persona = row_persona(persona, parse_rules(decoded(row.get("never"))))
    return {"persona": persona.text or None, "never": persona.never or None}


def _common(row: Fields) -> Texts:
    """The id, context, label and other fields, none of which can make a row bad."""
    extras = {name: value for name, value in row.items() if name not in FIELDS}
    if not is_blank(row.get("system")) and not is_instruction(row["system"]):
        extras["system"] = row["system"]
    if not _is_preference(row):
        extras |= {side: row[side] for side in ("chosen", "rejected") if row.get(side) is not None}
    name = row.get("id")
    if isinstance(name, float) and name.is_integer():  # pandas makes floats of ids with gaps
        name = int(name)
    context = passages(row.get("context"))
    own = {"id": as_text(name).strip(), "context": None if is_blank(context) else context}
    return extras | own | _label(row)


def _label(row: Fields) -> Texts:
    """Several raters' labels are kept as they are. Of a pair, most of them may name one side."""
    if is_blank(given := answer(row.get("label"))):
        return {}
    if (label := _one_label(row, given)) is not None:
        return {"label": label}
    if not isinstance(ratings := decoded(given), list):
        if not isinstance(ratings, dict):  # That has a label for each criterion.
            row.notices.append(_UNREAD_LABEL)
        return {"raw_label": row["label"]}
    labels = [_one_label(row, rating) for rating in ratings]
    sides = [label for label in labels if isinstance(label, str)]
    most = next((side for side in set(sides) if 2 * sides.count(side) > len(sides)), None)
    read = zip(labels, ratings, strict=True)
    return {"label": most, "raw_label": [a if isinstance(a, str) else b for a, b in read]}


def _one_label(row: Fields, given: Any) -> Label | None:
    label = parse_label(given)
    if label is None and row.get("response") is None and row.has("response_a", "responses"):
        models = row.get("model_a"), row.get("model_b")
        return named_side(given, list(zip(side_columns(row), models, strict=True)))
    return label
