"""Streams results through a format, and counts what is left out."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol, TextIO, get_args

from judgekit.calibration.apply import apply_to_results
from judgekit.calibration.model import Calibration, load_calibration
from judgekit.errors import InputError
from judgekit.exporting.labelled import contrastive, golden, without_labelled_turns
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
    Record,
)
from judgekit.exporting.preferences import openai_dpo, trl
from judgekit.exporting.raters import with_raters
from judgekit.exporting.table import table_row, write_csv
from judgekit.files import PathLike, atomic_write
from judgekit.results.census import Census
from judgekit.results.files import ResultSource, iter_results
from judgekit.results.labels import Labels, PersonLabel, labels_path, load_labels
from judgekit.results.model import UNFINISHED, Result
from judgekit.results.preferences import overturns_label
from judgekit.results.setup import Setups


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


@dataclass
class Tally:
    rows: int = 0
    census: Census = field(default_factory=Census)
    setups: Setups = field(default_factory=Setups)
    unfinished: int = 0
    written: int = 0
    by_people: int = 0
    conflicts: int = 0
    left_out: Counter[LeftOut] = field(default_factory=Counter)


def export(
    results: ResultSource,
    out: PathLike | TextIO,
    *,
    format: Format,
    min_confidence: float | None = None,
    calibration: PathLike | Calibration | None = None,
    pairs: Pairs = "best-worst",
    conversational: bool = False,
    people_only: bool = False,
    conflicts: Conflicts | None = None,
    matched: bool = False,
) -> ExportSummary:
    """Write results to `out` as training data, a golden set or CSV.

    Ties, unscored and flagged rows stay out of all but CSV. Labels that `judgekit review` saved
    beside a results file override the judge and clear the flag.

    Where the judge overturns a label that came with a row, `conflicts` says whether to use the
    `judge` or the `label`, to `drop` the row, or to write `only` such rows. A golden set keeps the
    label unless told otherwise.

    `matched` keeps a contrastive row only with its partner of the other polarity. An export with no
    rows raises `InputError`.
    """
    conflicts = conflicts or ("label" if format == "golden" else "judge")
    job = Job(min_confidence, pairs, conversational, people_only, conflicts, matched)
    _check(format, job)
    inputs = [path for path in (results, calibration) if isinstance(path, str | os.PathLike)]
    labels = load_labels(results)
    if isinstance(results, str | os.PathLike):
        inputs.append(labels_path(results))
    tally = Tally()
    stream = iter_results(results, tally.census)
    if calibration is not None:
        stream = apply_to_results(load_calibration(calibration), stream)
    if format == "golden":
        stream = without_labelled_turns(stream, labels.ratings)
    with _opened(out, inputs) as file:
        records = _records(stream, labels, format, job, tally)
        (write_csv if format == "csv" else _write_lines)(records, file)
    return ExportSummary(
        format=format,
        written=tally.written,
        labelled_by_people=tally.by_people,
        left_out=dict(tally.left_out.most_common()),
        conflicts=tally.conflicts,
        notes=tuple(_notes(job, tally)),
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
    if job.conversational and format != "trl":
        raise InputError("--conversational goes with --format trl only.")


def _opened(out: PathLike | TextIO, inputs: list[PathLike]) -> AbstractContextManager[TextIO]:
    if isinstance(out, str | os.PathLike):
        return atomic_write(out, inputs=inputs)
    return nullcontext(out)


def _records(
    results: Iterable[Result], labels: Labels, format: Format, job: Job, tally: Tally
) -> Iterator[Record]:
    outcomes = _outcomes(results, labels, format, job, tally)
    for item, by_person in in_pairs(outcomes) if job.matched else (kept for _, kept in outcomes):
        if isinstance(item, str):
            tally.left_out[item] += 1
            continue
        tally.written += 1
        tally.by_people += by_person
        yield item
    _check_usable(tally)


def _outcomes(
    results: Iterable[Result], labels: Labels, format: Format, job: Job, tally: Tally
) -> Iterator[tuple[Result, Outcome]]:
    for result in results:
        tally.rows += not result.is_turn
        tally.setups.add(result)
        tally.unfinished += result.reason in UNFINISHED and not result.is_turn
        ratings = labels.ratings(result)
        label = ratings.decided
        conflict = not ratings and overturns_label(result)
        tally.conflicts += conflict
        if why := _unwanted(job, reviewed=bool(ratings), conflict=conflict):
            yield result, Outcome(why)
            continue
        convert = partial(_CONVERTERS[format], result, job=job)
        for item in with_raters(convert, ratings, format) if labels else convert(None):
            yield result, Outcome(item, by_person=label is not None)
            if not isinstance(item, str):
                label = None  # Of a ranking's pairs, only the first is the person's.


def _unwanted(job: Job, *, reviewed: bool, conflict: bool) -> LeftOut | None:
    if job.people_only and not reviewed:
        return "not_reviewed"
    if job.conflicts == ("drop" if conflict else "only"):
        return "conflict" if conflict else "no_conflict"
    return None


def _check_usable(tally: Tally) -> None:
    """Raised before the file takes its name, so that an earlier export is not lost."""
    if not tally.written and not tally.left_out and not tally.rows:
        raise InputError("There are no results to export.")
    if not tally.written and set(tally.left_out) == {"no_polarity"}:
        raise InputError(
            "No row has a polarity. Give each input row a field `polarity`: `positive` if its "
            "system prompt induces the trait, `negative` if it suppresses it. Then score again."
        )
    if not tally.written:
        reasons = (f"\n  {n:,} {why}: {WHY[why]}" for why, n in tally.left_out.most_common())
        raise InputError(f"There is nothing to export, as every row is left out.{''.join(reasons)}")


def _write_lines(records: Iterable[Record], out: TextIO) -> None:
    out.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def _notes(job: Job, tally: Tally) -> Iterator[str]:
    yield from (f"{count:,} of the rows {note}" for note, count in job.notes.items() if count)
    if tally.conflicts:
        yield (
            f"{tally.conflicts:,} of the rows came with a label that conflicts with the judge's "
            f"verdict. {_OF_CONFLICTS[job.conflicts]}"
        )
    if missing := tally.unfinished + tally.census.gap.rows:
        yield f"The run is unfinished, by {missing:,} of its rows. Run it again, then export again."
    elif tally.census.gap:
        yield str(tally.census.gap)
    if tally.census.repeats:
        yield f"Rows that appear more than once were written once: {tally.census.repeats:,}."
    if tally.setups.mixed:
        yield tally.setups.mixed
