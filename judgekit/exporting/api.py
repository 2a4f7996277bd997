"""Streams results through a format, and counts what is left out."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from typing import TextIO

from judgekit.calibration.apply import apply_to_row
from judgekit.calibration.model import Calibration, load_calibration
from judgekit.errors import InputError
from judgekit.exporting.contrastive import contrastive, in_pairs
from judgekit.exporting.golden import golden, without_labelled_turns
from judgekit.exporting.model import WHY, Conflicts, ExportSummary, Format, Job, Line, Pairs
from judgekit.exporting.table import table_row, write_csv
from judgekit.exporting.training import balanced, openai_dpo, trl
from judgekit.files import PathLike, atomic_write, is_path
from judgekit.results.files import ResultSource
from judgekit.results.labels import overturns_label, topic_of, with_label_files
from judgekit.results.model import Result
from judgekit.results.ratings import Ratings, load_labels
from judgekit.results.stored import StoredRun
from judgekit.results.table import Record
from judgekit.samples.sources import DPO_EXPORT_START

# Each gets a result and its `Labels.pairs`, which is empty where no person labelled it.
_FORMATS: dict[Format, Callable[[Result, list[Ratings], Job], Iterator[Line]]] = {
    "trl": trl,
    "openai-dpo": openai_dpo,
    "contrastive": contrastive,
    "golden": golden,
    "csv": table_row,
}
_USUAL_CONFLICTS: dict[Format, Conflicts] = {"golden": "label", "csv": "judge"}
_OF_CONFLICTS: dict[Conflicts, str] = {
    "judge": "The judge's verdict is used. --conflicts label keeps the label, drop leaves the "
    "row out, and only lists them.",
    "label": "The label is kept. --conflicts only lists them.",
    "drop": "They are left out. --conflicts says which to trust instead, or lists them.",
    "only": "No others are written.",
}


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
    `judge` or the `label`, to `drop` the row, or to write `only` such rows. Unless told otherwise,
    training data drops the row, a golden set keeps the label, and CSV shows both.

    `matched` keeps a contrastive row only with its partner of the other polarity. `balance_length`
    keeps as many pairs that choose the longer response as the shorter. Without `conversational`,
    `trl` rows hold plain text, for a model with no chat template. An export with no rows raises
    `InputError`.
    """
    job = Job(
        format=format,
        labels=load_labels(results),
        min_confidence=min_confidence,
        pairs=pairs,
        conversational=conversational,
        people_only=people_only,
        conflicts=conflicts or _USUAL_CONFLICTS.get(format, "drop"),
        matched=matched,
        balance_length=balance_length,
    )
    inputs = with_label_files(results, calibration)
    fitted = None if calibration is None else load_calibration(calibration)
    run = StoredRun(results, calibrate=partial(apply_to_row, fitted) if fitted else None)
    exporting = _Export(run, job)
    with atomic_write(out, inputs=inputs) if is_path(out) else nullcontext(out) as file:
        _write(exporting.records(), file, format)
    return exporting.summary()


class _Export:
    """Read its records, and then ask for the summary."""

    def __init__(self, run: StoredRun, job: Job) -> None:
        self._run, self._job = run, job
        self._written = self._by_people = self._conflicts = 0
        self._row_notes = Counter[str]()
        self._unused_labels = {
            one.label_id for one in job.labels if one.against is None and one.criterion is None
        }

    def records(self) -> Iterator[Record]:
        job = self._job
        each = ((result, self._lines(result)) for result in self._results())
        lines = in_pairs(each, job) if job.matched else (line for _, own in each for line in own)
        for line in balanced(lines, job) if job.balance_length else lines:
            self._written += 1
            self._by_people += line.by_person
            self._row_notes.update(line.notes)
            yield line.record
        if not self._written:  # Before the file takes its name, or an earlier export is lost.
            raise InputError(self._why_empty())

    def _results(self) -> Iterator[Result]:
        for row in self._run:
            is_golden = self._job.format == "golden"
            yield from without_labelled_turns(row, self._job.labels) if is_golden else row.results

    def _lines(self, result: Result) -> Iterator[Line]:
        job = self._job
        if rated := job.labels.pairs(result):
            self._unused_labels -= {one.label_id for one in job.labels.about(topic_of(result))}
        conflict = not rated and overturns_label(result)
        self._conflicts += conflict
        reviewed = rated or (job.format == "golden" and job.labels.criteria(result))
        if job.people_only and not reviewed:
            job.leave_out("not_reviewed")
        elif job.conflicts == ("drop" if conflict else "only"):
            job.leave_out("conflict" if conflict else "no_conflict")
        else:
            yield from _FORMATS[job.format](result, rated, job)

    def _why_empty(self) -> str:
        left_out = self._job.left_out
        if not left_out and not self._run.totals.rows:
            return "There are no results to export."
        if set(left_out) == {"no_polarity"}:
            return (
                "No row has a polarity. Give each input row a field `polarity`: `positive` if its "
                "system prompt induces the trait, `negative` if it suppresses it. Then score again."
            )
        reasons = (f"\n  {count:,} {why}: {WHY[why]}" for why, count in left_out.most_common())
        return f"There is nothing to export, as every row is left out.{''.join(reasons)}"

    def summary(self) -> ExportSummary:
        return ExportSummary(
            format=self._job.format,
            written=self._written,
            labelled_by_people=self._by_people,
            left_out=dict(self._job.left_out.most_common()),
            conflicts=self._conflicts,
            notes=tuple(self._notes()),
        )

    def _notes(self) -> Iterator[str]:
        run = self._run
        yield from (f"{count:,} of the rows {note}" for note, count in self._row_notes.items())
        if self._conflicts:
            yield (
                f"{self._conflicts:,} of the rows came with a label that conflicts with the "
                f"judge's verdict. {_OF_CONFLICTS[self._job.conflicts]}"
            )
        if self._unused_labels:
            yield (
                f"{len(self._unused_labels):,} of the reviewers' labels are not used, since no row "
                "has their text and criterion now."
            )
        if gap := run.missing_rows:
            yield f"The run is unfinished, by {gap:,} of its rows. Run it again, then export again."
        elif run.reader.gap:
            yield str(run.reader.gap)
        yield from run.notes()
        if run.setups.mixed:
            yield run.setups.mixed


def _write(records: Iterable[Record], out: TextIO, format: Format) -> None:
    if format == "csv":
        write_csv(records, out)
        return
    for record in records:
        line = json.dumps(record, ensure_ascii=False) + "\n"
        out.write(
            line.replace('{"input": ', DPO_EXPORT_START, 1) if format == "openai-dpo" else line
        )
