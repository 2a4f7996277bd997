"""What people's labels say of a row. Nobody's answer replaces another's."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from judgekit.files import is_path
from judgekit.results.files import ResultSource
from judgekit.results.labels import Drawn, PersonLabel, Topic, read_labels, topic_of
from judgekit.results.model import Result


@dataclass(frozen=True, slots=True)
class Ratings:
    """What people said of one row or, in a ranking, of one `pair` of its responses."""

    labels: tuple[PersonLabel, ...] = ()
    """Each reviewer's latest answer, given without sight of the others."""
    settlement: PersonLabel | None = None
    drawn: Drawn = "duplicate"
    pair: tuple[int, int] = (0, 1)

    def __bool__(self) -> bool:
        return bool(self.labels or self.settlement)

    @property
    def blind(self) -> "Ratings":
        """The first answers, which measure a judge: a later one may only follow its verdict."""
        labels = tuple(label.blind for label in self.labels)
        settled = self.settlement
        settlement = settled.blind if settled and not settled.saw_verdict else None
        return replace(self, labels=labels, settlement=settlement)

    @property
    def reasons(self) -> tuple[str, ...]:
        said = (*self.labels, *filter(None, [self.settlement]))
        return tuple(f"{label.reviewer}: {label.reason}" for label in said if label.reason)

    @property
    def disputed(self) -> bool:
        return self.settlement is None and len({label.label for label in self.labels}) > 1

    @property
    def decided(self) -> PersonLabel | None:
        """The settlement, or else the commonest answer. Reviewers who split evenly decide none."""
        votes = Counter(label.label for label in self.labels)
        leaders = [label for label in self.labels if votes[label.label] == max(votes.values())]
        if self.settlement is None and len({label.label for label in leaders}) != 1:
            return None
        return (self.settlement or leaders[-1]).replace(drawn=self.drawn)


class Labels:
    """The labels that stand, oldest first, and the way from a row to its own."""

    def __init__(self, labels: Iterable[PersonLabel] = ()) -> None:
        self._labels = tuple(labels)
        # Which of two replies shows more of a trait says nothing about either one alone.
        self._places: dict[tuple[str | None, ...], list[int]] = {}
        for place, label in enumerate(self._labels):
            key = label.named or label.subject, label.against, label.criterion
            self._places.setdefault(key, []).append(place)

    def __iter__(self) -> Iterator[PersonLabel]:
        return iter(self._labels)

    def __len__(self) -> int:
        return len(self._labels)

    def about(self, topic: Topic) -> list[PersonLabel]:
        keys = ((each, topic.against, topic.criterion) for each in (topic.subject, topic.named))
        places = sorted(place for key in keys for place in self._places.get(key, ()))
        found = (self._labels[place] for place in places)
        return [label for label in found if label.inputs in (None, topic.inputs)]

    def of(self, topic: Topic, id: str, pair: tuple[int, int] = (0, 1)) -> Ratings:
        """For the row `id`. One that was once drawn at random stays in the random sample."""
        found = [label for label in self.about(topic) if label.pair == pair]
        draws = {label.drawn for label in found if id == label.id or id in label.twins}
        drawn: Drawn = "random" if "random" in draws else "flagged" if draws else "duplicate"
        return Ratings(*_standing(found), drawn, pair)

    def ratings(self, result: Result) -> Ratings:
        """Of a ranking, those of the pair that was labelled last."""
        return next(iter(self.pairs(result)), Ratings())

    def pairs(self, result: Result) -> list[Ratings]:
        """Latest first. Another judge may rank other responses best and worst, and so show them."""
        if not self._labels:
            return []
        topic = topic_of(result)
        pairs = dict.fromkeys(label.pair for label in reversed(self.about(topic)))
        return [self.of(topic, result.id, pair) for pair in pairs]

    def criteria(self, result: Result) -> dict[str, Ratings]:
        """What people said of the result's single criteria, by id."""
        if not (self._labels and result.criteria):
            return {}
        topic = topic_of(result)
        found = {c.id: self.of(topic._replace(criterion=c.id), result.id) for c in result.criteria}
        return {id: said for id, said in found.items() if said}


def sighted_settlements(labels: Iterable[PersonLabel]) -> list[str]:
    """A note on the settlements that `Ratings.blind` leaves out, if there are any."""
    count = len({label.id for label in labels if label.saw_verdict})
    note = (
        f"Rows settled by one of their reviewers, who had seen the verdict: {count:,}. "
        "Exports follow the settlement, but the reviewers' first answers measure the judge."
    )
    return [note] if count else []


def load_labels(results: ResultSource) -> Labels:
    """Those beside a results file. Results in memory have none."""
    return Labels(read_labels(results) if is_path(results) else ())


def _standing(labels: Sequence[PersonLabel]) -> tuple[tuple[PersonLabel, ...], PersonLabel | None]:
    """Each reviewer's latest answer, and any settlement that they have not agreed against."""
    own: dict[str, PersonLabel] = {}
    settlement = None
    for label in labels:
        if label.drawn == "disputed":
            settlement = label
            continue
        own[label.rater] = label
        agreed = len(own) > 1 and all(one.label == label.label for one in own.values())
        if agreed and settlement and settlement.label != label.label:
            settlement = None
    return tuple(own.values()), settlement


def kept_criteria(result: Result, by_id: Mapping[str, Ratings]) -> dict[str, bool]:
    """Whether people found each criterion kept. A fault that is met is broken."""
    return {
        c.id: bool(said.label) != (c.weight < 0)
        for c in result.criteria
        if c.id in by_id and (said := by_id[c.id].decided)
    }


def are_fair(result: Result, by_id: Mapping[str, Ratings]) -> bool:
    """Rules that were picked out to be corrected are no fair sample of the judge's verdicts."""
    every = {c.id for c in result.criteria if c.applied} <= kept_criteria(result, by_id).keys()
    return every and all(said.drawn == "random" for said in by_id.values())


def label_reasons(ratings: Ratings, by_id: Mapping[str, Ratings]) -> tuple[str, ...]:
    of_criteria = (f"{id}, {reason}" for id, said in by_id.items() for reason in said.reasons)
    return (*ratings.reasons, *of_criteria)
