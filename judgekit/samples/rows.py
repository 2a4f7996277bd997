"""One row's fields, put together as a sample."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from judgekit.errors import InputError
from judgekit.messages import Message
from judgekit.samples.conversations import parse_messages
from judgekit.samples.fields import FIELDS, PREFERENCE, Fields, as_text, is_blank
from judgekit.samples.labels import label_fields
from judgekit.samples.literals import decoded
from judgekit.samples.model import Sample, is_dump
from judgekit.samples.never import parse_rules
from judgekit.samples.pairs import is_preference
from judgekit.samples.persona import Persona, parse_persona, row_persona
from judgekit.samples.prompts import history, is_instruction, passages
from judgekit.samples.reasoning import visible
from judgekit.samples.texts import Purpose, read_texts
from judgekit.samples.turns import system_text

_UNOPENED = (
    "`never` rules also read the text before a closing tag that nothing opened, such as </think>. "
    "If the chat template opened it, start the response with the opening tag."
)


def to_sample(given: Mapping[str, Any], purpose: Purpose) -> tuple[Sample, list[str]]:
    """The sample, whose id is empty if the row has none, and notices about how it was read."""
    row = given if isinstance(given, Fields) else Fields(given)
    texts = read_texts(row, purpose)
    sample = Sample(**_common(row) | texts | _persona(row, texts["messages"]))
    if sample.never and any(
        visible(message) != visible(message, strict=True)
        for turn in sample.response_turns
        for message in turn.messages
    ):
        row.notices.append(_UNOPENED)
    return sample, list(dict.fromkeys(row.notices))


def salvage(row: Fields) -> Sample:
    """As much of a bad row as can be understood."""
    kept = _common(row)
    with suppress(InputError):
        kept["messages"] = history(row)
        match row.get("replay"):
            case {"played": list(played)}:  # Or each failed rollout would be a group of its own.
                kept["messages"] = parse_messages(played, "replay.played")
    if isinstance(row.get("response"), str):
        kept["response"] = row["response"]
    return Sample(**kept)


def _persona(row: Fields, messages: list[Message]) -> dict[str, Any]:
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


def _common(row: Fields) -> dict[str, Any]:
    """The id, context, label and other fields, none of which can make a row bad."""
    extras = {name: value for name, value in row.items() if name not in FIELDS}
    if not is_blank(row.get("system")) and not is_instruction(row["system"]):
        extras["system"] = row["system"]
    if not is_preference(row):
        extras |= {side: row[side] for side in PREFERENCE if row.get(side) is not None}
    name = row.get("id")
    if isinstance(name, float) and name.is_integer():  # pandas makes floats of ids with gaps
        name = int(name)
    context = passages(row.get("context"))
    own = {"id": as_text(name).strip(), "context": None if is_blank(context) else context}
    return extras | own | label_fields(row)
