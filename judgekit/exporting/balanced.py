"""Pairs in which the longer response is chosen as often as the shorter."""

import json
import tempfile
from collections.abc import Iterable, Iterator

from judgekit.exporting.model import Outcome
from judgekit.results.table import Record
from judgekit.values import digest


def balanced(outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
    """Of the commoner kind, people's choices stay first and the rest by lot.

    To keep the judge's surest would keep those in which length swayed it most.
    """
    lots: dict[bool, list[tuple[bool, str, int]]] = {True: [], False: []}
    with tempfile.TemporaryFile("w+", encoding="utf-8") as waiting:
        for place, (item, by_person) in enumerate(outcomes):
            waiting.write(json.dumps([item, by_person]) + "\n")
            if not isinstance(item, str) and (lead := _lead(item)):
                lots[lead > 0].append((not by_person, digest(item), place))
        even = min(map(len, lots.values()))
        surplus = {place for kind in lots.values() for *_, place in sorted(kind)[even:]}
        waiting.seek(0)
        for place, line in enumerate(waiting):
            yield Outcome("length") if place in surplus else Outcome(*json.loads(line))


def _lead(pair: Record) -> int:
    """By how many characters the chosen response is the longer."""
    chosen = pair.get("chosen", pair.get("preferred_output"))
    return _length(chosen) - _length(pair.get("rejected", pair.get("non_preferred_output")))


def _length(text: object) -> int:
    if isinstance(text, list):
        return sum(
            len(message["content"]) + len(str(message.get("tool_calls", ""))) for message in text
        )
    return len(str(text))
