"""Every reviewer's label, beside the one that was decided on."""

import json
from collections.abc import Callable, Iterator

from judgekit.exporting.model import Format, LeftOut
from judgekit.results.labels import PersonLabel
from judgekit.results.ratings import Ratings
from judgekit.results.table import Record

FIELD = "reviewer_labels"


def with_raters(
    convert: Callable[[PersonLabel | None], Iterator[Record | LeftOut]],
    ratings: Ratings,
    format: Format,
) -> Iterator[Record | LeftOut]:
    """A row on which reviewers split evenly has no label, and the judge's does not stand in."""
    decided, said = ratings.decided, {label.reviewer: label.label for label in ratings.labels}
    split = bool(ratings) and decided is None
    first = ratings.blind.decided
    changed = {} if first == decided else {"first_label": first.label if first else "TIE"}
    if format == "csv":
        columns = {f"reviewers.{name}": label for name, label in said.items()}
        yield from _extended(convert(decided), {"disputed": ratings.disputed} | columns)
    elif format == "golden" and split:
        # Left out, it would make the reviewers seem to agree more than they do.
        for row in convert(ratings.labels[-1].replace(drawn=ratings.drawn)):
            yield row if isinstance(row, str) else _unlabelled(row) | {FIELD: said} | changed
    elif format == "golden":
        yield from _extended(convert(decided), ({FIELD: said} if said else {}) | changed)
    elif split:
        yield "reviewers_split"
    elif format == "openai-dpo":  # It takes no field of ours.
        yield from convert(decided)
    else:
        for record in convert(decided):
            yield record if isinstance(record, str) else record | {FIELD: _text(record, ratings)}


def _extended(records: Iterator[Record | LeftOut], fields: Record) -> Iterator[Record | LeftOut]:
    return (record if isinstance(record, str) else record | fields for record in records)


def _unlabelled(row: Record) -> Record:
    return {name: value for name, value in row.items() if name != "label"} | {"labeller": ""}


def _text(record: Record, ratings: Ratings) -> str:
    """As text, so that a loader infers one type for the column whoever the reviewers are."""
    decided, said = ratings.decided, {}
    # Of a ranking's pairs, only one is the reviewers'.
    for label in ratings.labels if decided and record["labelled_by"] == "person" else ():
        side = "chosen" if decided and label.label == decided.label else "rejected"
        preferred = "tie" if label.label == "TIE" else side
        said[label.reviewer] = label.label if isinstance(label.label, bool) else preferred
    return json.dumps(said, ensure_ascii=False)
