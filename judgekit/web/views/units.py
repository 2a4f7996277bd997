"""Results as statistics count them, each with what people said of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from judgekit.results.census import Census
from judgekit.results.files import ResultSource, iter_results
from judgekit.results.labels import Labels, Ratings
from judgekit.results.model import UNFINISHED, Result

Rated = tuple[Result, Ratings]


@dataclass(frozen=True, slots=True)
class Unit:
    """A response, a comparison or a conversation."""

    result: Result
    ratings: Ratings
    rated_turns: Sequence[Rated] = ()

    @property
    def turns(self) -> tuple[Result, ...]:
        return tuple(turn for turn, _ in self.rated_turns)

    @property
    def parts(self) -> list[Rated]:
        """Its turns, and then the whole."""
        return [*self.rated_turns, (self.result, self.ratings)]

    @property
    def flagged(self) -> list[Rated]:
        """What a person should look at: the flagged turns if there are any, else the whole."""
        turns = [(turn, ratings) for turn, ratings in self.rated_turns if is_flagged(turn)]
        return turns or ([(self.result, self.ratings)] if is_flagged(self.result) else [])


def iter_units(
    source: ResultSource,
    labels: Labels | None = None,
    unfinished: list[Rated] | None = None,
    census: Census | None = None,
) -> Iterator[Unit]:
    """Stream results with their turns. Turns whose roll-up never came go to `unfinished`."""
    waiting: dict[str, list[Rated]] = {}
    for result in iter_results(source, census):
        ratings = labels.ratings(result) if labels else Ratings()
        if result.is_turn:
            waiting.setdefault(result.id.rpartition("#")[0], []).append((result, ratings))
        else:
            yield Unit(result, ratings, waiting.pop(result.id, ()))
    if unfinished is not None:
        unfinished.extend(turn for turns in waiting.values() for turn in turns)


def is_flagged(result: Result) -> bool:
    """Whether it needs a person, and not a rerun or a mended row."""
    if result.reason in UNFINISHED or result.reason == "bad_row":
        return False
    return result.needs_review or bool(result.critical) or result.status == "unscored"
