"""`calibrate`, sync and async."""

import os
from collections.abc import Iterator, Sequence
from typing import Any, Unpack, cast

from judgekit.calibrating.golden import (
    GoldenSource,
    holds_results,
    labels_beside,
    locate,
)
from judgekit.calibrating.measure import Measured
from judgekit.calibrating.options import CalibrateOptions, CalibrateSettings
from judgekit.calibrating.side_by_side import ranked
from judgekit.calibrating.trial import Trial, read_golden
from judgekit.calibration.model import Calibration
from judgekit.errors import InputError
from judgekit.files import PathLike, atomic_write
from judgekit.judges.cost import Meter
from judgekit.rubric.library import RubricRef, load_rubrics
from judgekit.rubric.model import Rubric
from judgekit.run.blocking import wait_for
from judgekit.run.project import FILE_NAME
from judgekit.run.variables import run_variables
from judgekit.samples.reader import source_files


def calibrate(
    rubric: RubricRef | Sequence[RubricRef],
    golden: GoldenSource,
    **options: Unpack[CalibrateOptions],
) -> Calibration:
    """Measure a judge against labelled rows, and fit its threshold and probabilities.

    `golden` is a file, rows, a starter set's name, or results that people labelled in review.
    Several rubrics, judges or `scores` are measured side by side, and the best is returned.
    An unfit judge raises nothing: see `finding.status`.

        calibration = judgekit.calibrate("persona-drift", "golden.jsonl", target_agreement=0.9)
    """
    return wait_for(acalibrate(rubric, golden, **options))


async def acalibrate(
    rubric: RubricRef | Sequence[RubricRef],
    golden: GoldenSource,
    **options: Unpack[CalibrateOptions],
) -> Calibration:
    """`calibrate`, for async code."""
    settings, source = CalibrateSettings.of(options, CalibrateOptions), locate(golden)
    if settings.population is not None:
        settings = settings.replace(population=locate(settings.population))
    rubrics = load_rubrics(rubric)
    if settings.out is None:
        return await _calibrate(rubrics, source, settings)
    # Opened first, so that a file that cannot be written is found before the judge is paid.
    with atomic_write(settings.out, inputs=list(_inputs(rubrics, source, settings))) as file:
        calibration = await _calibrate(rubrics, source, settings)
        file.write(calibration.to_json())
    return calibration


async def _calibrate(
    rubrics: Sequence[Rubric], source: Any, settings: CalibrateSettings
) -> Calibration:
    fields, meter = settings.scores, Meter(settings.cost_limit)
    judges = settings.judge or (() if fields else (None,))
    if fields and len(rubrics) > 1:
        raise InputError("Stored scores do not depend on the rubric. Name one rubric.")
    goals = settings.goals(len(rubrics) * len(judges) + len(fields))
    variables = run_variables(rubrics, settings.project, settings.variables)
    golden = read_golden(source, rubrics, variables, settings, goals)
    found: list[Measured] = []
    for each in rubrics:
        own = _with_own_variables(settings, each) if len(rubrics) > 1 else settings
        trial = Trial(each, golden, variables, own, goals, meter)
        found += [trial.of_scores(field) for field in fields]
        found += [await trial.of_judge(judge) for judge in judges]
    if len(found) == 1:
        return found[0].calibration
    named = dict(zip(_names(found, by_rubric=len(rubrics) > 1), found, strict=True))
    comparison = ranked(named)
    return named[comparison[0].name].calibration.replace(comparison=comparison)


def _with_own_variables(settings: CalibrateSettings, rubric: Rubric) -> CalibrateSettings:
    """A variable may be meant for another of the rubrics."""
    names = {alias for name, given in rubric.inputs.items() for alias in (name, *given.aliases)}
    return settings.replace(variables={n: v for n, v in settings.variables.items() if n in names})


def _names(found: Sequence[Measured], *, by_rubric: bool) -> Iterator[str]:
    seen: list[str] = []
    for one in (measured.calibration for measured in found):
        rubric = f" on {one.rubric.name}@{one.rubric.version}" if by_rubric else ""
        seen.append(name := one.judge.name + rubric)
        yield name if seen.count(name) == 1 else f"{name} ({seen.count(name)})"


def _inputs(
    rubrics: Sequence[Rubric], source: Any, settings: CalibrateSettings
) -> Iterator[PathLike]:
    for rows in (source, settings.population):
        if holds_results(rows):
            yield from labels_beside(rows)
        elif rows is not None:
            yield from source_files(cast(Any, rows))
    yield from (file for rubric in rubrics for file in rubric.files)
    yield settings.project.folder / FILE_NAME
    variables = settings.project.variables_for(rubrics) | settings.variables
    yield from (value for value in variables.values() if isinstance(value, os.PathLike))
    yield from filter(None, [settings.store_path])
