"""A sample: one input row, as understood."""

from collections.abc import Container, Mapping
from typing import Any, Literal

from pydantic import ConfigDict, Field

from judgekit.messages import Message
from judgekit.samples.never import NeverRule
from judgekit.samples.tools import Tool, tools_in
from judgekit.values import Value

Label = bool | int | float | Literal["A", "B", "TIE"]


class Turn(Value):
    """A response that is more than plain text: it uses tools, or holds hidden reasoning."""

    text: str
    """The response, as the judge reads it."""
    words: str
    """What the user saw of it."""
    messages: tuple[Message, ...]
    """As they were logged. They follow the sample's `messages`."""


class Sample(Value):
    """A conversation so far, and the response or responses to judge.

    The row's other fields are kept beside these, so a dumped sample is itself a valid row.
    """

    model_config = ConfigDict(extra="allow")

    id: str
    messages: tuple[Message, ...] = ()
    """Every turn before the judged response, system messages included."""
    response: str | None = None
    responses: tuple[str, ...] | None = None
    """Candidates to compare. The first is A and the second is B."""
    persona: str | None = None
    never: tuple[NeverRule, ...] | None = None
    context: str | None = None
    label: Label | None = None
    # Left out of a dump when empty, since the dump is hashed into `evaluation_id`.
    response_turns: tuple[Turn, ...] = Field(default=(), exclude_if=lambda turns: not turns)
    """The structure behind those responses that have any. See `turn`."""

    @property
    def extra(self) -> dict[str, Any]:
        """The row's other fields."""
        return self.model_extra or {}

    @property
    def prompt(self) -> str:
        """The last user turn."""
        return next((m.content for m in reversed(self.messages) if m.role == "user"), "")

    @property
    def tools(self) -> tuple[Tool, ...]:
        """The tools that the assistant was offered, in OpenAI's shape."""
        return tools_in(self.extra)[1]

    def turn(self, response: str) -> Turn:
        """What lies behind a response. It is found by its text, so responses may be reordered."""
        found = next((turn for turn in self.response_turns if turn.text == response), None)
        return found or plain_turn(response)


def plain_turn(text: str) -> Turn:
    return Turn(text=text, words=text, messages=(Message(role="assistant", content=text),))


def is_dump(row: Mapping[str, Any]) -> bool:
    """Whether the row is a dumped sample, which has been tidied once already."""
    return "responses" in row and row.keys() >= Sample.model_fields.keys() - {"response_turns"}


def partner_id(id: str, ids: Container[str]) -> str:
    """`id` as another run spells it. pandas writes 1 as `1.0` in a CSV whose ids have a gap."""
    whole = id.removesuffix(".0")
    spellings = (id, whole, f"{whole}.0") if whole.isdecimal() else ()
    return next((spelling for spelling in spellings if spelling in ids), id)
