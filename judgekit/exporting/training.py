"""Preference pairs, in the files that trainers read."""

import json
import tempfile
from collections.abc import Iterable, Iterator, Sequence

from judgekit.exporting.model import Job, Line, input_provenance
from judgekit.exporting.preferences import preferences
from judgekit.messages import Message
from judgekit.results.model import Result
from judgekit.results.ratings import Ratings
from judgekit.results.table import Record, provenance
from judgekit.samples.model import Sample
from judgekit.values import digest, json_or

_FLATTENED = "have a system message or earlier turns, which --plain writes out as one text."
_MULTI_TURN = "have earlier assistant turns, and OpenAI trains on one-turn conversations only."
_MULTI_STEP = "have a response of several messages, and OpenAI takes one."
_SETTINGS = ("parallel_tool_calls", "tool_choice")


def trl(result: Result, rated: Sequence[Ratings], job: Job) -> Iterator[Line]:
    sample = result.sample
    for pair in preferences(result, rated, job):
        chosen, rejected = (sample.turn(text).messages for text in pair.texts(result))
        parts = {"prompt": sample.messages, "chosen": chosen, "rejected": rejected}
        record: Record
        if job.conversational:
            record = {name: _for_template(messages) for name, messages in parts.items()}
        elif any(message.tool_calls for messages in parts.values() for message in messages):
            job.leave_out("uses_tools")
            continue
        else:
            prompt = _plain_prompt(sample, (chosen[0].content, rejected[0].content))
            record = {"prompt": prompt, "chosen": _plain(chosen), "rejected": _plain(rejected)}
        record |= offered_tools(sample)
        record |= {"soft_label": pair.probability, "margin": pair.margin, "id": result.id}
        record |= provenance(result, pair.said.decided) | job.reviewers(pair.said)
        if pair.by_input:
            record |= input_provenance(result)
        flattened = not (job.conversational or _is_one_turn(sample))
        yield Line(record, bool(pair.said), [_FLATTENED] * flattened)


def openai_dpo(result: Result, rated: Sequence[Ratings], job: Job) -> Iterator[Line]:
    """OpenAI's own three fields and no others, so there is no soft label or provenance."""
    sample = result.sample
    settings = {key: sample.extra[key] for key in _SETTINGS if sample.extra.get(key) is not None}
    for pair in preferences(result, rated, job):
        chosen, rejected = (sample.turn(text).messages for text in pair.texts(result))
        record = {
            "input": {"messages": for_api(sample.messages)} | offered_tools(sample) | settings,
            "preferred_output": for_api(chosen),
            "non_preferred_output": for_api(rejected),
        }
        notes = [_MULTI_TURN] * any(turn.role == "assistant" for turn in sample.messages)
        notes += [_MULTI_STEP] * (len(chosen) > 1 or len(rejected) > 1)
        yield Line(record, bool(pair.said), notes)


def balanced(lines: Iterable[Line], job: Job) -> Iterator[Line]:
    """As many pairs that choose the longer response as the shorter.

    Of the commoner kind, people's choices stay first and the rest by lot. To keep the judge's
    surest would keep those in which length swayed it most.
    """
    lots: dict[bool, list[tuple[bool, str, int]]] = {True: [], False: []}
    with tempfile.TemporaryFile("w+", encoding="utf-8") as waiting:
        for place, line in enumerate(lines):
            waiting.write(json.dumps(line) + "\n")
            if lead := _lead(line.record):
                lots[lead > 0].append((not line.by_person, digest(line.record), place))
        even = min(map(len, lots.values()))
        surplus = {place for kind in lots.values() for *_, place in sorted(kind)[even:]}
        waiting.seek(0)
        for place, text in enumerate(waiting):
            if place in surplus:
                job.leave_out("length")
            else:
                yield Line(*json.loads(text))


def _lead(pair: Record) -> int:
    """By how many characters the chosen response is the longer."""
    chosen = pair.get("chosen", pair.get("preferred_output"))
    return _length(chosen) - _length(pair.get("rejected", pair.get("non_preferred_output")))


def _length(text: object) -> int:
    if isinstance(text, list):
        return sum(len(part["content"]) + len(str(part.get("tool_calls", ""))) for part in text)
    return len(str(text))


def for_api(messages: Iterable[Message]) -> list[Record]:
    """In OpenAI's shape, where a call's arguments are a string."""
    return [message.model_dump(mode="json", exclude_none=True) for message in messages]


def _for_template(messages: Iterable[Message]) -> list[Record]:
    """As Transformers has them. A template would write a string of arguments in quotes."""
    records = for_api(messages)
    for function in (call["function"] for r in records for call in r.get("tool_calls", ())):
        # Arguments that the model left broken stay as it wrote them.
        if isinstance(parsed := json_or(function["arguments"] or "{}"), dict):
            function["arguments"] = parsed
    return records


def offered_tools(sample: Sample) -> Record:
    return {"tools": list(tools)} if (tools := sample.tools) else {}


def _is_one_turn(sample: Sample) -> bool:
    return [turn.role for turn in sample.messages] in ([], ["user"])


def _plain_prompt(sample: Sample, responses: tuple[str, str]) -> str:
    """A trainer joins it to a response as it is, so something must part the two."""
    if not _is_one_turn(sample):
        turns = (f"{turn.role.title()}: {turn.text}\n\n" for turn in sample.messages)
        return "".join(turns) + "Assistant:\n"
    parted = not sample.prompt[-1:].strip() or not any(text[:1].strip() for text in responses)
    return sample.prompt if parted else sample.prompt + "\n\n"


def _plain(side: tuple[Message, ...]) -> str:
    return side[0].content + "".join(f"\n\n{m.role.title()}: {m.text}" for m in side[1:])
