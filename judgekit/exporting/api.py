"""Streams results through a format, and counts what is left out."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Protocol, TextIO, get_args

from judgekit.calibration.apply import apply_to_row
from judgekit.calibration.model import Calibration, load_calibration
from judgekit.errors import InputError
from judgekit.exporting.balanced import balanced
from judgekit.exporting.labelled import (
    by_criteria,
    contrastive,
    golden,
    with_criteria,
    without_labelled_turns,
)
from judgekit.exporting.matched import matched as in_pairs
from judgekit.exporting.model import (
    WHY,
    Conflicts,
    ExportSummary,
    Format,
    Job,
    LeftOut,
    Outcome,
    Pairs,
)
from judgekit.exporting.preferences import openai_dpo, overturns, trl, without_pairs
from judgekit.exporting.raters import with_raters
from judgekit.exporting.table import table_row, write_csv
from judgekit.files import PathLike, atomic_write
from judgekit.results.files import ResultSource
from judgekit.results.labels import PersonLabel, labels_path, topic_of
from judgekit.results.model import Result
from judgekit.results.preferences import overturns_label
from judgekit.results.ratings import Labels, Ratings, load_labels
from judgekit.results.stored import StoredRun
from judgekit.results.table import Record
from judgekit.samples.sources import DPO_EXPORT_START


class Converter(Protocol):
    def __call__(
        self, result: Result, label: PersonLabel | None, job: Job
    ) -> Iterator[Record | LeftOut]: ...


_CONVERTERS: dict[Format, Converter] = {
    "trl": trl,
    "openai-dpo": openai_dpo,
    "contrastive": contrastive,
    "golden": golden,
    "csv": table_row,
}
_OF_CONFLICTS: dict[Conflicts, str] = {
    "judge": "The judge's verdict is used. --conflicts label keeps the label, drop leaves the "
    "row out, and only lists them.",
    "label": "The label is kept. --conflicts only lists them.",
    "drop": "They are left out.",
    "only": "No others are written.",
}
_OTHER_PAIRS = "have labels for several pairs of their ranking, and CSV holds only the latest."


@dataclass
class Counts:
    written: int = 0
    by_people: int = 0
    conflicts: int = 0
    left_out: Counter[LeftOut] = field(default_factory=Counter)
    unused: set[str] = field(default_factory=set)
    """The ids of people's labels that have fitted no row so far."""


def export(
    results: ResultSource,
    out: PathLike | TextIO,
    *,
    format: Format,
    min_confidence: float | None = None,
    calibration: PathLike | Calibration | None = None,
    pairs: Pairs = "best-worst",
    conversational: bool = True,
    people_only: bool = False,
    conflicts: Conflicts | None = None,
    matched: bool = False,
    balance_length: bool = False,
) -> ExportSummary:
    """Write results to `out` as training data, a golden set or CSV.

    Ties, unscored and flagged rows stay out of all but CSV. Labels that `judgekit review` saved
    beside a results file override the judge and clear the flag.

    Where the judge overturns a label that came with a row, `conflicts` says whether to use the
    `judge` or the `label`, to `drop` the row, or to write `only` such rows. A golden set keeps the
    label unless told otherwise.

    `matched` keeps a contrastive row only with its partner of the other polarity. `balance_length`
    keeps as many pairs that choose the longer response as the shorter. Without `conversational`,
    `trl` rows hold plain text, for a model with no chat template. An export with no rows raises
    `InputError`.
    """
    conflicts = conflicts or ("label" if format == "golden" else "judge")
    job = Job(
        min_confidence, pairs, conversational, people_only, conflicts, matched, balance_length
    )
    _check(format, job)
    inputs = [path for path in (results, calibration) if isinstance(path, str | os.PathLike)]
    labels = load_labels(results)
    if isinstance(results, str | os.PathLike):
        inputs.append(labels_path(results))
    fitted = None if calibration is None else load_calibration(calibration)
    run = StoredRun(results, calibrate=partial(apply_to_row, fitted) if fitted else None)
    counts = Counts(
        unused={
            label.label_id for label in labels if label.against is None and label.criterion is None
        }
    )
    with _opened(out, inputs) as file:
        records = _records(run, labels, format, job, counts)
        _write(records, file, format)
    return ExportSummary(
        format=format,
        written=counts.written,
        labelled_by_people=counts.by_people,
        left_out=dict(counts.left_out.most_common()),
        conflicts=counts.conflicts,
        notes=tuple(_notes(run, job, counts)),
    )


def _check(format: Format, job: Job) -> None:
    if format not in _CONVERTERS:
        raise InputError(f"There is no format {format!r}. Choose from {', '.join(_CONVERTERS)}.")
    if job.pairs not in get_args(Pairs):
        raise InputError(f"--pairs is best-worst or all, not {job.pairs!r}.")
    if job.min_confidence is not None and not 0 <= job.min_confidence <= 1:
        raise InputError(f"--min-confidence is at most 1, like 0.8, not {job.min_confidence}.")
    if job.conflicts not in get_args(Conflicts):
        raise InputError(f"--conflicts is judge, label, drop or only, not {job.conflicts!r}.")
    if job.conflicts == "label" and format in ("contrastive", "csv"):
        raise InputError("--conflicts label goes with --format trl, openai-dpo or golden.")
    if job.matched and format != "contrastive":
        raise InputError("--matched goes with --format contrastive only.")
    if not job.conversational and format != "trl":
        raise InputError("--plain goes with --format trl only.")
    if job.balance_length and format not in ("trl", "openai-dpo"):
        raise InputError("--balance-length goes with --format trl or openai-dpo.")


def _opened(out: PathLike | TextIO, inputs: list[PathLike]) -> AbstractContextManager[TextIO]:
    if isinstance(out, str | os.PathLike):
        return atomic_write(out, inputs=inputs)
    return nullcontext(out)


def _records(
    run: StoredRun, labels: Labels, format: Format, job: Job, counts: Counts
) -> Iterator[Record]:
    outcomes = _outcomes(run, labels, format, job, counts)
    kept = in_pairs(outcomes) if job.matched else (outcome for _, outcome in outcomes)
    for item, by_person in balanced(kept) if job.balance_length else kept:
        if isinstance(item, str):
            counts.left_out[item] += 1
            continue
        counts.written += 1
        counts.by_people += by_person
        yield item
    _check_usable(run, counts)


def _outcomes(
    run: StoredRun, labels: Labels, format: Format, job: Job, counts: Counts
) -> Iterator[tuple[Result, Outcome]]:
    rows = (without_labelled_turns(r, labels) if format == "golden" else r.results for r in run)
    for result in chain.from_iterable(rows):
        ratings, *earlier = labels.pairs(result) or [Ratings()]
        if ratings:
            counts.unused -= {label.label_id for label in labels.about(topic_of(result))}
        by_id = labels.criteria(result) if format == "golden" else {}
        conflict = not ratings and overturns_label(result)
        counts.conflicts += conflict
        if why := _unwanted(job, reviewed=bool(ratings or by_id), conflict=conflict):
            yield result, Outcome(why)
            continue
        if by_id and not ratings:
            for item in by_criteria(result, by_id, job):
                yield result, Outcome(with_criteria(item, result, ratings, by_id), by_person=True)
            continue
        if format == "csv":
            job.notes[_OTHER_PAIRS] += bool(earlier)
            earlier = []
        for said in (ratings, *earlier):
            label = said.decided
            # A ranking's other pairs go with its latest label, unless a person overturned one.
            alone = said is not ratings or any(overturns(result, each) for each in earlier)
            convert = partial(
                _CONVERTERS[format],
                without_pairs(result, earlier),
                job=replace(job, people_only=True) if alone else job,
            )
            for item in with_raters(convert, said, format) if labels else convert(None):
                whole = with_criteria(item, result, said, by_id) if format == "golden" else item
                yield result, Outcome(whole, by_person=label is not None)
                if not isinstance(item, str):
                    label = None  # Of a ranking's pairs, only the first is the person's.


def _unwanted(job: Job, *, reviewed: bool, conflict: bool) -> LeftOut | None:
    if job.people_only and not reviewed:
        return "not_reviewed"
    if job.conflicts == ("drop" if conflict else "only"):
        return "conflict" if conflict else "no_conflict"
    return None


def _check_usable(run: StoredRun, counts: Counts) -> None:
    """Raised before the file takes its name, so that an earlier export is not lost."""
    if not counts.written and not counts.left_out and not run.totals.rows:
        raise InputError("There are no results to export.")
    if not counts.written and set(counts.left_out) == {"no_polarity"}:
        raise InputError(
            "No row has a polarity. Give each input row a field `polarity`: `positive` if its "
            "system prompt induces the trait, `negative` if it suppresses it. Then score again."
        )
    if not counts.written:
        reasons = (f"\n  {n:,} {why}: {WHY[why]}" for why, n in counts.left_out.most_common())
        raise InputError(f"There is nothing to export, as every row is left out.{''.join(reasons)}")


def _write(records: Iterable[Record], out: TextIO, format: Format) -> None:
    if format == "csv":
        write_csv(records, out)
        return
    for record in records:
        line = json.dumps(record, ensure_ascii=False) + "\n"
        out.write(
            line.replace('{"input": ', DPO_EXPORT_START, 1) if format == "openai-dpo" else line
        )


def _notes(run: StoredRun, job: Job, counts: Counts) -> Iterator[str]:
    yield from (f"{count:,} of the rows {note}" for note, count in job.notes.items() if count)
    if counts.conflicts:
        yield (
            f"{counts.conflicts:,} of the rows came with a label that conflicts with the judge's "
            f"verdict. {_OF_CONFLICTS[job.conflicts]}"
        )
    if counts.unused:
        yield (
            f"{len(counts.unused):,} of the reviewers' labels are not used, since no row has their "
            "text and criterion now."
        )
    if missing := run.missing_rows:
        yield f"The run is unfinished, by {missing:,} of its rows. Run it again, then export again."
    elif run.reader.gap:
        yield str(run.reader.gap)
    yield from run.notes()
    if run.setups.mixed:
        yield run.setups.mixed
