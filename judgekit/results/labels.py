"""People's labels: an append-only JSON Lines file beside the results file.

A label is tied to the judged text and the criterion, and not to a run. So it outlives a rerun or a
change of judge, and a new response under an old id starts without one.
"""

import json
import logging
import os
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import Field

from judgekit.errors import RunStopped
from judgekit.files import PathLike, is_path, not_utf8, open_text
from judgekit.results.model import Result, Winner
from judgekit.values import Value, digest, parse_stored

Answer = bool | Winner
"""True means that the score should be high (persona kept, trait present), which is not the same
as passing: see `PersonLabel.passes`."""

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

    @property
    def rater(self) -> str:
        """The reviewer, however the name was typed."""
        return self.reviewer.strip().casefold()

    def is_by(self, reviewer: str) -> bool:
        return self.rater == reviewer.strip().casefold()


class PersonLabel(_Entry):
    kind: Literal["label"] = "label"
    label_id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    id: str
    """The id of the result that was shown."""
    subject: str
    """What was judged, and by which criterion: see `subject_of`."""
    label: Answer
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
    first_answer: Answer | None = Field(default=None, exclude=True)
    """Found on loading: another answer that was given before the verdict was shown."""
    saw_verdict: bool = Field(default=False, exclude=True)
    """Found on loading: a settlement that has no blind answer, as a reviewer of the row made it."""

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


def verdict_of(result: Result, pair: tuple[int, int] = (0, 1)) -> Answer | None:
    """The label that the judge would give. For a ranking, A and B stand for `pair`."""
    if result.status == "unscored":
        return None
    if result.ranking and len(result.ranking) > 2:
        return "A" if result.ranking.index(pair[0]) < result.ranking.index(pair[1]) else "B"
    if result.passed is not None:
        return result.passed == result.rubric.higher_is_better
    return result.winner


def misses_label(result: Result) -> bool:
    """Whether the judge's verdict is of the kind of the row's own label, and is another."""
    # The last turn carries the label of its whole conversation, and A or B is none for a ranking.
    if result.is_turn or len(result.ranking or ()) > 2:
        return False
    label, verdict = result.sample.label, verdict_of(result)
    return type(label) is type(verdict) and label != verdict


def overturns_label(result: Result) -> bool:
    """A tie misses a label, but decides nothing against it."""
    return result.winner != "TIE" and misses_label(result)


def with_label_files(*sources: object) -> list[PathLike]:
    """Those of the sources that are files, and where each keeps its labels."""
    paths = list(filter(is_path, sources))
    return [*paths, *map(labels_path, paths)]


def labels_path(results_path: PathLike) -> Path:
    """`results.jsonl` keeps its labels in `results.labels.jsonl`."""
    path = Path(results_path)
    return path.parent / f"{path.stem}.labels.jsonl"


def read_labels(results_path: PathLike) -> list[PersonLabel]:
    """Those that stand, oldest first."""
    path = labels_path(results_path)
    entries = list(_entries(path)) if path.exists() else []
    # By id and by time, and not by line, so that files can be joined end to end in any order.
    undone = {entry.label_id for entry in entries if isinstance(entry, Undo)}
    labels = {entry.label_id: entry for entry in entries if isinstance(entry, PersonLabel)}
    first: dict[tuple[Any, ...], Answer] = {}
    first_settler_saw: dict[tuple[Any, ...], bool] = {}
    standing = []
    for one in sorted(labels.values(), key=lambda label: label.time.timestamp()):
        asked = one.named or one.subject, one.inputs, one.against, one.criterion, one.pair
        # An undo does not take back the sight of the verdict, which a settlement shows to everyone.
        seen_by = None if one.drawn == "disputed" else one.rater
        answer = first.setdefault((*asked, seen_by), one.label)
        if one.drawn == "disputed":
            reviewed = (*asked, one.rater) in first
            one = one.replace(saw_verdict=first_settler_saw.setdefault(asked, reviewed))
        if one.label_id not in undone:
            standing.append(one if answer == one.label else one.replace(first_answer=answer))
    return standing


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
        except json.JSONDecodeError:
            _warn_of_cut_line(path.resolve(), where)
            continue
        is_undo = isinstance(fields, dict) and fields.get("kind") == "undo"
        about = line, where, "label", "Mend or remove that line."
        yield parse_stored(Undo, *about) if is_undo else parse_stored(PersonLabel, *about)
