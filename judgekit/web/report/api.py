"""Writes a report as one HTML file that needs no network."""

import os
from pathlib import Path

from judgekit.calibration.apply import check_made_for
from judgekit.calibration.model import Calibration, load_calibration
from judgekit.errors import InputError
from judgekit.files import PathLike, atomic_write
from judgekit.gating.api import gate
from judgekit.replaying.consensus import words
from judgekit.replaying.consensus.model import Consensus, load_consensus
from judgekit.results.files import ResultSource, iter_results
from judgekit.results.labels import labels_path
from judgekit.results.model import JudgeInfo, RubricInfo
from judgekit.web.report.baseline_page import baseline_page
from judgekit.web.report.calibration_page import calibration_pages
from judgekit.web.report.consensus_page import consensus_page
from judgekit.web.report.overview.api import overview
from judgekit.web.report.overview.baseline import Baseline
from judgekit.web.report.overview.source import stored_keys
from judgekit.web.report.overview_page import overview_page
from judgekit.web.report.page import Page, render
from judgekit.web.report.rows_page import rows_page


def write_report(
    source: ResultSource | Calibration | Consensus,
    out: PathLike,
    *,
    baseline: ResultSource | None = None,
    calibration: PathLike | Calibration | None = None,
    title: str | None = None,
    allow_mismatch: bool = False,
    max_transcripts: int = 5000,
) -> Path:
    """Write a report on results, a calibration or a consensus run, given as a file or in memory.

    With results, `baseline` adds the difference from an earlier run, and `calibration` adds how far
    the judge can be trusted. Every row is counted and listed; those that got worse, are
    judged wrongly or are disputed come with their transcripts, as do the worst `max_transcripts` of
    the rest.
    """
    inputs = [p for p in (source, baseline, calibration) if isinstance(p, str | os.PathLike)]
    if isinstance(source, str | os.PathLike):
        if "finding" in (keys := stored_keys(source)):
            source = load_calibration(source)
        elif "conditions" in keys:
            source = load_consensus(source)
    with atomic_write(out, inputs=[*inputs, *map(labels_path, inputs)]) as file:
        if not isinstance(source, Calibration | Consensus):
            about, pages = _on_results(
                source, baseline, calibration, allow_mismatch, max_transcripts
            )
        elif baseline is not None or calibration is not None:
            raise InputError("--baseline and --calibration go with results, which this is not.")
        elif isinstance(source, Consensus):
            about, pages = words.about(source), [consensus_page(source)]
        else:
            day = f"{source.created:%d %B %Y}".lstrip("0")
            about, pages = _about(source.rubric, source.judge, day), calibration_pages(source)
        file.write(render(title or "judgekit report", about, pages))
    return Path(out)


def _on_results(
    results: ResultSource,
    baseline: ResultSource | None,
    calibration: PathLike | Calibration | None,
    allow_mismatch: bool,
    max_transcripts: int,
) -> tuple[str, list[Page]]:
    measured = None if calibration is None else load_calibration(calibration)
    comparison, earlier = None, None
    if baseline is not None:
        results, baseline = _rereadable(results), _rereadable(baseline)
        comparison = gate(results, baseline=baseline, allow_mismatch=allow_mismatch).baseline
        earlier = Baseline(baseline, (row.id for row in comparison.worse) if comparison else ())
    run = overview(results, max_transcripts=max_transcripts, baseline=earlier)
    pages = [overview_page(run, comparison, measured)]
    if comparison:
        pages.append(baseline_page(run, comparison))
    if measured:
        for judge in run.judges:
            check_made_for(measured, run.rubric, judge)
        pages += calibration_pages(measured)
    day = f"{run.latest:%d %B %Y}".lstrip("0")
    pages.append(rows_page("rows", "Rows", run.entries, "worst first"))
    return _about(run.rubric, run.judges[0], day), pages


def _rereadable(source: ResultSource) -> ResultSource:
    """A pipe, like an iterator, can be read only once."""
    on_disk = isinstance(source, str | os.PathLike) and Path(source).is_file()
    return source if on_disk else list(iter_results(source))


def _about(rubric: RubricInfo, judge: JudgeInfo, day: str) -> str:
    return f"{rubric.name}@{rubric.version} · judged by {judge.model} · {day}"
