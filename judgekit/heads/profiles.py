"""Profiles: the heads that ship with judgekit, each for one model and one question."""

from functools import cache
from typing import Literal

from judgekit.files import bundled, read_text
from judgekit.heads.model import Head
from judgekit.judges.protocol import Identity
from judgekit.rubric.case import Case
from judgekit.values import Value


class Profile(Value):
    format_version: Literal[2] = 2
    hash: str
    """Set when it is fitted. Stored results and calibrations know the profile by it."""
    model: str
    rubric: str
    rubric_hash: str
    also_for: tuple[str, ...] = ()
    """The hashes of later versions of the rubric that have the same prompts."""
    question: str
    """As rendered. A rubric's variables can change what it asks, and a head knows one question."""
    criterion: str = ""
    """For a head that answers one criterion's question and no other, that question."""
    golden: tuple[str, ...]
    """The sets that it was fitted on."""
    head: Head
    """The log-odds of the top of the scale or, for a pair, of the response that is shown first."""
    margin: float = 0
    """The log-odds by which a rule's fault must be likelier than not, for it to count as broken."""


def profile_for(
    identity: Identity, case: Case, question: str | None = None, criterion: str = ""
) -> Profile | None:
    """By default, for the case's one question, or for any that its criteria may ask.

    A head that was fitted for what one `criterion` asks comes before the head for any.
    """
    if not (made := profiles_for(identity, case.rubric.prompts_hash)):
        return None  # A rubric without a scale has no question to render.
    if question is None:
        question = "" if case.rubric.spec.has_criteria else case.question
    by_criterion = {p.criterion: p for p in made if p.question == question}
    return by_criterion.get(criterion) or by_criterion.get("")


def topic_question(rubric: str, dimension: str) -> str:
    """The `question` of a head that says whether a fault belongs to a dimension."""
    return f"{rubric}: {dimension}"


def profiles_for(identity: Identity, prompts_hash: str) -> tuple[Profile, ...]:
    """Heads read one set of weights, so a model with an adapter has none."""
    if not identity.layers or identity.settings.get("adapter"):
        return ()
    return _shipped(identity.model.casefold(), prompts_hash)


@cache
def _shipped(model: str, rubric_hash: str) -> tuple[Profile, ...]:
    files = sorted(bundled("profiles").glob("*/*.json"))
    profiles = (Profile.model_validate_json(read_text(file)) for file in files)
    own = (p for p in profiles if p.model.casefold() == model)
    return tuple(p for p in own if rubric_hash in (p.rubric_hash, *p.also_for))
