"""The test sets of Ragas and DeepEval, whose retrieved passages are the context."""

from judgekit.samples.family import Family, Json, snake
from judgekit.samples.fields import Fields

_PASSAGES = ("retrieved_contexts", "retrieval_context", "retrieved_context", "contexts")


def _row(row: Fields) -> None:
    if isinstance(turns := row.structure("turns"), list) and all("role" in snake(t) for t in turns):
        _conversation(row, [snake(turn) for turn in turns])
    for column in _PASSAGES:
        row.take("context", column)
    if row.awaits_prompt and row.has("input") and row.has("actual_output"):
        row.take("prompt", "input")
        row.take_reply("actual_output")
    elif row.awaits_prompt and row.has("reference", *_PASSAGES):
        row.take("prompt" if "response" in row else "messages", "user_input")


def _conversation(row: Fields, turns: list[Json]) -> None:
    """In DeepEval, `persona` describes the simulated user, and `chatbot_role` the assistant."""
    passages = [turn.pop("retrieval_context", []) for turn in turns]
    if row.awaits_prompt or "turns" in row.sources("messages"):
        row.take("messages", "turns", turns, replace=True)
    found = [each for some in passages for each in (some if isinstance(some, list) else [some])]
    if found:
        given = row.structure("context") or []
        found = [*(given if isinstance(given, list) else [given]), *found]
        path = "context + " * bool(given) + "turns.retrieval_context"
        row.take("context", path, found, replace=True)
    if "scenario" in row and "persona" in row and "persona" not in row.origins:
        row["simulated_user"] = row.pop("persona")
    for name in ("chatbot_role", "chatbotRole"):
        row.take("persona", name)


FAMILY = Family(
    "Ragas or DeepEval", columns=(*_PASSAGES, "actual_output", "user_input", "turns"), row=_row
)
