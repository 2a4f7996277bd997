"""Contrastive rows in matched pairs, whose two sides differ only in their instruction."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator

from judgekit.exporting.labelled import is_positive
from judgekit.exporting.model import Outcome
from judgekit.results.model import Result
from judgekit.samples.fields import as_text
from judgekit.samples.turns import prompt_group
from judgekit.values import digest

_SHARED = ("instruction_pair", "rollout")


def matched(outcomes: Iterable[tuple[Result, Outcome]]) -> Iterator[Outcome]:
    """Each pair's positive row, then its negative one.

    Where rows are alike in all that is matched on, the nth positive goes with the nth negative.
    A row that was left out keeps its place, or its partner would take the next row's.
    """
    waiting = defaultdict[tuple[str, bool], deque[Outcome]](deque)
    for result, outcome in outcomes:
        if (positive := is_positive(result)) is None or result.kind == "rollup":
            yield outcome
        elif partners := waiting.get((key := _key(result), not positive)):
            partner = partners.popleft()
            yield from _pair(outcome, partner) if positive else _pair(partner, outcome)
        else:
            waiting[key, positive].append(outcome)
    yield from (_alone(outcome) for rows in waiting.values() for outcome in rows)


def _key(result: Result) -> str:
    shared = [as_text(result.sample.extra.get(name)) for name in _SHARED]
    return digest(prompt_group(result.sample), result.rubric.criterion, shared)


def _pair(positive: Outcome, negative: Outcome) -> list[Outcome]:
    if isinstance(positive.item, str) or isinstance(negative.item, str):
        return [_alone(positive), _alone(negative)]
    name = {"pair_id": positive.item["id"]}
    return [
        positive._replace(item=positive.item | name),
        negative._replace(item=negative.item | name),
    ]


def _alone(outcome: Outcome) -> Outcome:
    return outcome if isinstance(outcome.item, str) else Outcome("unmatched")
