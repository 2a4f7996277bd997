"""Which of a row's texts are judged: one response, several, or none in a script to replay."""

from contextlib import suppress
from typing import Any, Literal

from judgekit.errors import InputError
from judgekit.samples.conversations import ONLY_REASONING
from judgekit.samples.family import NoReply
from judgekit.samples.fields import PAIR, Fields, is_blank, likely_column, missing
from judgekit.samples.literals import decoded
from judgekit.samples.pairs import Side, candidates, is_preference, preference, split
from judgekit.samples.prompts import check_prompt, has_preamble, history, prompt_turns
from judgekit.samples.reasoning import visible
from judgekit.samples.replies import read_reply
from judgekit.samples.turns import graded_indexes, last_turn, split_at, structured, whole_turn

Purpose = Literal["score", "compare", "replay"]
Texts = dict[str, Any]
"""A sample's `messages`, and its `response` or `responses` with the turns behind them."""

_REASONED = "Hidden reasoning, such as a <think> block, is left out of what is graded."


def read_texts(row: Fields, purpose: Purpose) -> Texts:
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
                texts = _with_sides(texts, candidates(row))
                row.notices.append("The row's `response` is scored, and its others are left out.")
        return texts
    if is_preference(row):
        messages, (chosen, _) = preference(row)
        row.notices.append("The chosen response is scored. `judgekit compare` judges both.")
        return last_turn(messages, chosen)
    if any(row.get(name) is not None for name in ("responses", *PAIR)):
        row.notices.append("Each of the row's responses is scored, and has a result of its own.")
        return _for_comparing(row)
    messages = history(row)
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


def _for_comparing(row: Fields) -> Texts:
    if is_preference(row):
        messages, sides = preference(row)
        return _with_sides({"messages": messages, "label": "A"}, sides)
    sides = candidates(row)
    if row.get("response") is not None:
        return _with_sides(_answered(row), sides)
    messages, sides = split(history(row, []), sides, "The responses")
    check_prompt(row, messages)
    return _with_sides({"messages": messages}, sides)


def _for_replay(row: Fields) -> Texts:
    if isinstance(turns := decoded(row.get("messages")), list) and _all_text(turns):
        row["messages"] = [{"role": "user", "content": turn} for turn in turns]
    if is_preference(row):
        messages, (chosen, _) = preference(row)
        messages += chosen
    elif row.get("response") is not None:
        reply = read_reply(row, row["response"], "response")
        messages = history(row, reply) + reply
    else:
        messages = history(row)
    if not any(message.role == "user" for message in messages):
        field = "messages" if likely_column("messages", row) else "prompt"
        raise missing(field, row, "A script needs a user turn, in 'prompt' or 'messages'.")
    return {"messages": messages}


def _answered(row: Fields) -> Texts:
    reply = read_reply(row, row["response"], "response")
    messages = history(row, reply)
    if any(message.role == "user" for message in reply):
        # The response holds the conversation, so the row's own prompt may be a copy.
        told = {(message.role, message.text) for message in reply}
        messages = [message for message in messages if (message.role, message.text) not in told]
    check_prompt(row, messages + reply)
    return last_turn(messages, reply)


def _check_replay(row: Fields) -> None:
    """A replayed script that did not reach its end has no turns, and says why."""
    match row.get("replay"):
        case {"failed_turn": int(turn), "error": str(error)}:
            raise NoReply(f"its replay failed at turn {turn}: {error}")


def _with_sides(texts: Texts, sides: list[Side]) -> Texts:
    turns = [whole_turn(side) for side in sides]
    return texts | {
        "messages": [visible(message) for message in texts["messages"]],
        "responses": tuple(turn.text for turn in turns),
        "response_turns": tuple(
            dict.fromkeys((*texts.get("response_turns", ()), *structured(*turns)))
        ),
    }
