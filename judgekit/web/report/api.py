"""Writes a report as one HTML file that needs no network."""

from datetime import datetime
from pathlib import Path

from judgekit.calibration.apply import check_made_for, check_profile
from judgekit.calibration.model import Calibration, load_calibration
from judgekit.errors import InputError
from judgekit.files import PathLike, atomic_write, is_path, read_text
from judgekit.gating.api import Limits
from judgekit.replaying.consensus import words
from judgekit.replaying.consensus.model import Consensus, load_consensus
from judgekit.results.collection import Results
from judgekit.results.files import ResultSource, starts_with_result
from judgekit.results.labels import with_label_files
from judgekit.results.model import JudgeInfo, RubricInfo
from judgekit.values import json_or
from judgekit.web.report.calibration_page import calibration_pages
from judgekit.web.report.consensus_page import consensus_page
from judgekit.web.report.overview import Overview
from judgekit.web.report.overview_page import baseline_page, overview_page
from judgekit.web.report.page import Page, render
from judgekit.web.report.rows import rows_page


def write_report(
    source: ResultSource | Calibration | Consensus,
    out: PathLike,
    *,
    baseline: ResultSource | None = None,
    calibration: PathLike | Calibration | None = None,
    title: str | None = None,
    min_pass_rate: float | None = None,
    max_critical: int = 0,
    expect_rows: int | None = None,
    alpha: float = 0.05,
    allow_mismatch: bool = False,
    allow_unfit: bool = False,
    max_transcripts: int = 5000,
) -> Path:
    """Write a report on results, a calibration or a consensus run, given as a file or in memory.

    With `baseline` or `min_pass_rate` it opens with the answer of `gate`, whose options it takes.
    `calibration` also adds how far the judge can be trusted. Every row is counted and listed; those
    that got worse, are judged wrongly or are disputed come with their transcripts, as do the worst
    `max_transcripts` of the rest.
    """
    limits = Limits(min_pass_rate, max_critical, expect_rows, alpha, allow_mismatch, allow_unfit)
    inputs = with_label_files(source, baseline, calibration)
    if is_path(source):
        source = _loaded(source)
    with atomic_write(out, inputs=inputs) as file:
        if not isinstance(source, Calibration | Consensus):
            about, pages = _on_results(source, baseline, calibration, limits, max_transcripts)
        elif any(
            given is not None for given in (baseline, calibration, min_pass_rate, expect_rows)
        ):
            raise InputError(
                "--baseline, --calibration and the gate's limits go with results only."
            )
        elif isinstance(source, Consensus):
            about, pages = words.about(source), [consensus_page(source)]
        else:
            about = _about(source.rubric, source.judge, source.created)
            pages = calibration_pages(source)
        file.write(render(title or "judgekit report", about, pages))
    return Path(out)


def _on_results(
    results: ResultSource,
    baseline: ResultSource | None,
    calibration: PathLike | Calibration | None,
    limits: Limits,
    max_transcripts: int,
) -> tuple[str, list[Page]]:
    measured = None if calibration is None else load_calibration(calibration)
    # A pipe, like an iterator, can be read only once.
    if baseline is not None and not isinstance(baseline, list) and not _is_file(baseline):
        baseline = Results.load(baseline) if is_path(baseline) else [*baseline]
    run = Overview(
        results,
        max_transcripts=max_transcripts,
        baseline=baseline,
        calibration=measured,
        limits=limits,
    )
    pages = [overview_page(run, measured)]
    if run.baseline:
        pages.append(baseline_page(run, run.baseline))
    if measured:
        for judge in run.judges:
            check_made_for(measured, run.rubric, judge)
            check_profile(measured, judge)
        pages += calibration_pages(measured)
    pages.append(rows_page("rows", "Rows", run.entries, "worst first"))
    return _about(run.rubric, run.judges[0], run.latest), pages


def _is_file(source: ResultSource) -> bool:
    return is_path(source) and Path(source).is_file()


def _loaded(path: PathLike) -> PathLike | Calibration | Consensus:
    """Anything else is left to be read as results, which names its fault."""
    if not _is_file(path) or starts_with_result(path):  # A pipe can be read only once.
        return path
    match json_or(read_text(path)):
        case {"finding": _}:
            return load_calibration(path)
        case {"conditions": _}:
            return load_consensus(path)
    return path


def _about(rubric: RubricInfo, judge: JudgeInfo, made: datetime) -> str:
    return f"{rubric.name}@{rubric.version} · judged by {judge.model} · {made.day} {made:%B %Y}"
