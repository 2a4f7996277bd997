"""A profile file, and the search for the one that fits a model and a question."""

from functools import cache, cached_property
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from judgekit.files import bundled, read_text
from judgekit.judges.hidden import decode_halves
from judgekit.judges.protocol import Identity
from judgekit.rubric.model import Case
from judgekit.values import Value, digest

if TYPE_CHECKING:
    from judgekit.statistics.intervals import Floats


class Linear(Value):
    weights: str
    """One row for each output, as base64 of little-endian float16."""
    bias: tuple[float, ...]

    @cached_property
    def _matrix(self) -> "Floats":
        return decode_halves(self.weights, len(self.bias))

    def __call__(self, inputs: "Floats") -> "Floats":
        return inputs @ self._matrix.T + self.bias


class Locator(Value):
    """The heads that find a card's fault. All give log-odds."""

    sentence: Linear
    """That a sentence keeps the persona. The lowest is added to the verdict's log-odds."""
    per_log_sentences: float
    """Times the logarithm of their number, since the lowest of many is low by chance."""
    quotable: tuple[float, float]
    """Slope and offset from the lowest sentence's log-odds to those that it is the one at fault."""
    dimensions: tuple[str, ...]
    dimension: Linear
    """From the lowest sentence and the closing tag."""
    wanted_rule: Linear
    """From those too: a short description of the rule that is broken."""
    rule: Linear
    """The same description of one rule. Its product with the wanted one is that rule's log-odds."""


class Profile(Value):
    format_version: Literal[1] = 1
    model: str
    rubric: str
    rubric_hash: str
    question: str
    """As rendered. A rubric's variables can change what it asks, and heads know one question."""
    golden: tuple[str, ...]
    """The sets that it was fitted on."""
    layers: tuple[int, ...]
    whole: Linear
    """The log-odds of the top of the scale or, for a pair, of the response that is shown first."""
    features: dict[str, float] = Field(default_factory=dict)
    """What one unit of each of the rubric's `features` adds to that."""
    locator: Locator | None = None

    @cached_property
    def hash(self) -> str:
        return digest(self.model_dump())


def profile_for(identity: Identity, case: Case) -> Profile | None:
    """Heads read one set of weights, so a model with an adapter has none."""
    if not identity.layers or identity.settings.get("adapter"):
        return None
    made = _shipped(identity.model.casefold(), case.rubric.hash)
    return next((p for p in made if p.question == case.question), None)


@cache
def _shipped(model: str, rubric_hash: str) -> tuple[Profile, ...]:
    files = sorted(bundled("profiles").glob("*/*.json"))
    profiles = (Profile.model_validate_json(read_text(file)) for file in files)
    return tuple(p for p in profiles if (p.model.casefold(), p.rubric_hash) == (model, rubric_hash))
