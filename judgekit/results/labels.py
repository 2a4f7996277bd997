"""People's labels: an append-only JSON Lines file beside the results file.

A label is tied to the judged text and the criterion, and not to a run. So it outlives a rerun or a
change of judge, and a new response under an old id starts without one. Each reviewer is a rater:
nobody's answer replaces another's.
"""

import json
import logging
import os
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, TypeAdapter, ValidationError

from judgekit.errors import InputError, RunStopped
from judgekit.files import PathLike, not_utf8, open_text
from judgekit.results.files import ResultSource
from judgekit.results.model import Result, Winner
from judgekit.values import Value, digest, first_fault

FORMAT_VERSION = 1

Drawn = Literal["flagged", "random", "blind_pair", "duplicate", "disputed"]
"""How a row came before a person. Only `random` rows are a fair sample of the run. A `duplicate`
was never shown: it has the same text as a row that was. A `disputed` row was shown with the
reviewers' answers, so its label settles the row and is no rating."""

_JUDGED = {"messages", "response", "responses", "persona", "never", "context"}

log = logging.getLogger(__name__)


class _Entry(Value):
    format_version: Literal[1] = 1
    reviewer: str
    time: datetime = Field(default_factory=lambda: datetime.now(UTC))

    def is_by(self, reviewer: str) -> bool:
        return _rater(self.reviewer) == _rater(reviewer)


class PersonLabel(_Entry):
    kind: Literal["label"] = "label"
    label_id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    id: str
    """The id of the result that was shown."""
    subject: str
    """What was judged, and by which criterion: see `subject_of`."""
    label: bool | Winner
    """True means that the score should be high (persona kept, trait present), which is not the
    same as passing: see `passes`."""
    drawn: Drawn
    pair: tuple[int, int] = (0, 1)
    """Which of `sample.responses` A and B stand for."""
    against: str | None = None
    """In a blind pair, A is this row, and B is the row with this subject."""
    inputs: str | None = None
    """A hash of the row's own variables, such as a reference. None holds whatever they are."""
    twins: tuple[str, ...] = ()
    """The draw's other rows with the same text, which this answer puts in the sample too."""
    criterion: str | None = Field(default=None, exclude_if=lambda value: value is None)
    """The id of the one criterion that this is about, where true means `met`. It says nothing of
    the whole row."""
    named: str | None = Field(default=None, exclude_if=lambda value: value is None)
    """The subject without the criterion's description, if it has one, which may be reworded."""
    reason: str = Field(default="", exclude_if=lambda value: not value)
    first_answer: bool | Winner | None = Field(default=None, exclude=True)
    """Found on loading: another answer that this reviewer gave before the verdict was shown."""

    @property
    def blind(self) -> "PersonLabel":
        if self.first_answer is None:
            return self
        return self.replace(label=self.first_answer, first_answer=None)

    def passes(self, result: Result) -> bool | None:
        """Whether the person would pass the row. None for a comparison."""
        if isinstance(self.label, bool):
            return self.label == result.rubric.higher_is_better
        return None

    @property
    def preference(self) -> tuple[int, int] | None:
        """The better and the worse of `sample.responses`. None for a tie or a boolean label."""
        first, second = self.pair
        return {"A": (first, second), "B": (second, first)}.get(str(self.label))


class Undo(_Entry):
    """Takes a label back. The reviewer's earlier answer, if there is one, stands again."""

    kind: Literal["undo"] = "undo"
    label_id: str


class Topic(NamedTuple):
    """What one question is about. Rows with the same topic are asked about once."""

    subject: str
    inputs: str | None
    against: str | None = None
    criterion: str | None = None
    named: str | None = None


@dataclass(frozen=True, slots=True)
class Ratings:
    """What people said of one row."""

    labels: tuple[PersonLabel, ...] = ()
    """Each reviewer's latest answer, given without sight of the others."""
    settlement: PersonLabel | None = None
    drawn: Drawn = "duplicate"

    def __bool__(self) -> bool:
        return bool(self.labels or self.settlement)

    @property
    def blind(self) -> "Ratings":
        """The first answers, which measure a judge: a later one may only follow its verdict."""
        labels = tuple(label.blind for label in self.labels)
        return replace(self, labels=labels, settlement=self.settlement and self.settlement.blind)

    @property
    def reasons(self) -> tuple[str, ...]:
        said = (*self.labels, *filter(None, [self.settlement]))
        return tuple(f"{label.reviewer}: {label.reason}" for label in said if label.reason)

    @property
    def differ(self) -> bool:
        return len({label.label for label in self.labels}) > 1

    @property
    def disputed(self) -> bool:
        return self.differ and self.settlement is None

    @property
    def decided(self) -> PersonLabel | None:
        """The settlement, or else the commonest answer. Reviewers who split evenly decide none."""
        votes = Counter(label.label for label in self.labels)
        leaders = [label for label in self.labels if votes[label.label] == max(votes.values())]
        if self.settlement is None and len({label.label for label in leaders}) != 1:
            return None
        return (self.settlement or leaders[-1]).replace(drawn=self.drawn)


class Labels:
    """The labels that stand, oldest first."""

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
        found = (
            self._labels[at] for at in sorted(n for k in keys for n in self._places.get(k, ()))
        )
        return [label for label in found if label.inputs in (None, topic.inputs)]

    def ratings(self, result: Result) -> Ratings:
        return ratings_of(self.about(topic_of(result)), result.id) if self._labels else Ratings()

    def pairs(self, result: Result) -> list[Ratings]:
        """What people said of each pair of a ranking, since a rerun may put another before them.

        The pair that `ratings` gives comes first.
        """
        found = self.about(topic_of(result)) if self._labels else []
        pairs = dict.fromkeys(label.pair for label in reversed(found))
        return [ratings_of((one for one in found if one.pair == p), result.id) for p in pairs]

    def criteria(self, result: Result) -> dict[str, Ratings]:
        """What people said of the result's single criteria, by id."""
        if not (self._labels and result.criteria):
            return {}
        topic = topic_of(result)
        found = {c.id: self.about(topic._replace(criterion=c.id)) for c in result.criteria}
        return {id: ratings_of(labels, result.id) for id, labels in found.items() if labels}


def ratings_of(labels: Iterable[PersonLabel], id: str) -> Ratings:
    """From all the labels of one topic. A row once drawn at random stays in the random sample."""
    found = list(labels)
    if not found:
        return Ratings()
    # Another judge may rank other responses best and worst, and "A" then means another text.
    found = [label for label in found if label.pair == found[-1].pair]
    own = {_rater(label.reviewer): label for label in found if label.drawn != "disputed"}
    settlement = next((label for label in reversed(found) if label.drawn == "disputed"), None)
    if len(own) > 1 and len({label.label for label in own.values()}) == 1:
        settlement = None  # The reviewers have come to agree, so there is nothing to settle.
    draws = {label.drawn for label in found if id == label.id or id in label.twins}
    drawn: Drawn = "random" if "random" in draws else "flagged" if draws else "duplicate"
    return Ratings(tuple(own.values()), settlement, drawn)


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


def topic_of(result: Result, other: Result | None = None) -> Topic:
    """`other` is the second row of a blind pair."""
    own, rubric = row_variables(result), result.rubric
    described = [name for name in rubric.criterion if rubric.criterion.get(f"{name}_description")]
    bare = rubric.criterion | {f"{name}_description": None for name in described}
    return Topic(
        subject_of(result),
        digest(own) if own else None,
        subject_of(other) if other else None,
        named=subject_of(result.replace(rubric=rubric.replace(criterion=bare)))
        if described
        else None,
    )


def row_variables(result: Result) -> dict[str, Any]:
    """The rubric's variables that the row itself supplied, under their own name or an alias."""
    fields, rubric = result.sample.extra, result.rubric
    return {
        name: value
        for name, value in rubric.variables.items()
        if name not in rubric.criterion and value is not None
        if name in fields or (isinstance(value, str | list | dict) and value in fields.values())
    }


def subject_of(result: Result) -> str:
    """A hash of the judged text and the criterion, which no judge or rubric version affects."""
    text = result.sample.model_dump(mode="json", include=_JUDGED, exclude_defaults=True)
    return digest(result.rubric.name, result.rubric.criterion, result.kind, text)


def labels_path(results_path: PathLike) -> Path:
    """`results.jsonl` keeps its labels in `results.labels.jsonl`."""
    path = Path(results_path)
    return path.parent / f"{path.stem}.labels.jsonl"


def load_labels(results: ResultSource) -> Labels:
    """Those beside a results file. Results in memory have none."""
    if not isinstance(results, str | os.PathLike) or not labels_path(results).exists():
        return Labels()
    entries = list(_entries(labels_path(results)))
    # Whatever the order, so that copies of a file can be joined end to end.
    undone = {entry.label_id for entry in entries if isinstance(entry, Undo)}
    labels = {entry.label_id: entry for entry in entries if isinstance(entry, PersonLabel)}
    # An undo takes back a label, but not the sight of the verdict.
    first: dict[tuple[Any, ...], bool | Winner] = {}
    for id, one in sorted(labels.items(), key=lambda pair: pair[1].time.timestamp()):
        asked = one.named or one.subject, one.inputs, one.against, one.criterion, one.pair
        answer = first.setdefault(
            (*asked, _rater(one.reviewer), one.drawn == "disputed"), one.label
        )
        labels[id] = one if answer == one.label else one.replace(first_answer=answer)
    return Labels(label for id, label in labels.items() if id not in undone)


def save_label(results_path: PathLike, entry: PersonLabel | Undo) -> None:
    """Append one entry in one write, so that several processes can share the file.

    It is on the disk when this returns.
    """
    path = labels_path(results_path)
    line = entry.model_dump_json().encode() + b"\n"
    try:
        with path.open("a+b") as file:
            # A line cut by a crash must not swallow this one.
            file.seek(max(file.tell() - 1, 0))
            file.write(line if file.read(1) in (b"", b"\n") else b"\n" + line)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise RunStopped(f"Cannot save the label in {path}: {error.strerror}.") from error


def _rater(reviewer: str) -> str:
    return reviewer.strip().casefold()


@cache
def _adapter() -> TypeAdapter[PersonLabel | Undo]:
    return TypeAdapter(Annotated[PersonLabel | Undo, Field(discriminator="kind")])


@cache
def _warn_of_cut_line(file: Path, where: str) -> None:
    """Once, although a review reads the file again after every answer."""
    log.warning("%s is not whole JSON, and was skipped.", where)


def _entries(path: Path) -> Iterator[PersonLabel | Undo]:
    with open_text(path) as file:
        if not file.encoding.startswith("utf-8"):  # The next label is added in UTF-8.
            raise not_utf8(path)
        lines = file.read().split("\n")
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        where = f"{path}, line {number}"
        try:
            fields = json.loads(line)
            _check_version(fields, where)
            yield _adapter().validate_python(fields)
        except json.JSONDecodeError:
            _warn_of_cut_line(path.resolve(), where)
        except ValidationError as error:
            raise InputError(
                f"{where} is not a label: {first_fault(error)} Mend or remove that line."
            ) from None


def _check_version(fields: object, where: str) -> None:
    if isinstance(fields, dict) and fields.get("format_version", 1) != FORMAT_VERSION:
        raise InputError(
            f"{where} has labels format {json.dumps(fields['format_version'])}, and this judgekit "
            f"reads up to {FORMAT_VERSION}. Upgrade judgekit."
        )
