"""`calibrate`: each candidate is measured on the golden set, and the best is returned."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

from judgekit.calibrating.audit import audit, rows_to_audit
from judgekit.calibrating.checks import (
    check_made_as_stated,
    check_no_judge_options,
    check_population,
)
from judgekit.calibrating.criteria import by_criteria
from judgekit.calibrating.fit import Fitted
from judgekit.calibrating.golden import Golden, locate, read_golden
from judgekit.calibrating.measure import measure, unmeasured
from judgekit.calibrating.metrics import headline_statistic
from judgekit.calibrating.opinions import Opinions, from_results, from_scores, judged, made_alike
from judgekit.calibrating.options import CalibrateOptions, CalibrateSettings, Goals, GoldenSource
from judgekit.calibrating.reviewed import holds_results
from judgekit.calibration.figures import Candidate
from judgekit.calibration.model import Calibration, LabelKind
from judgekit.errors import InputError
from judgekit.files import PathLike, atomic_write
from judgekit.judges.cost import Meter
from judgekit.results.labels import with_label_files
from judgekit.results.setup import rubric_as_named, what_to_name
from judgekit.rubric.library import RubricRef, load_rubrics, taken_by
from judgekit.rubric.model import Rubric
from judgekit.run.blocking import wait_for
from judgekit.run.variables import run_variables
from judgekit.samples.reader import source_files
from judgekit.statistics.agreement import difference

Measured = tuple[Calibration, Fitted]


def calibrate(
    rubric: RubricRef | Sequence[RubricRef],
    golden: GoldenSource,
    **options: Unpack[CalibrateOptions],
) -> Calibration:
    """Measure a judge against labelled rows, and fit its threshold and probabilities.

    `golden` is a file, rows, a starter set's name, or results that people labelled in review.
    Several rubrics, judges or `scores` are measured side by side, and the best is returned.
    An unfit judge raises nothing: see `finding.status`. With `audit`, rows need no labels.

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
    inputs = [*_inputs(source, settings), *settings.files(rubrics)]
    # Opened first, so that a file that cannot be written is found before the judge is paid.
    with atomic_write(settings.out, inputs=inputs) as file:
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
    if all(entry.label is None for entry in golden.entries):
        return await _only_audit(rubrics[0], golden, settings, goals, meter)
    entries, found = [*golden.entries, *golden.population], []
    stored, asks = entries[0].result is not None, settings.teach or settings.audit
    for rubric in rubrics:
        own = settings.replace(variables=taken_by(rubric, settings.variables))
        for path in fields:
            if stored and path in ("score", "p_a"):
                opinions = _of_results(rubric, golden, None if judges else own)
            else:
                if not judges:
                    check_no_judge_options(own)
                opinions = from_scores(entries, path, rubric, variables, golden.pairs)
            found.append(measure(opinions, golden, goals))
        for judge in judges:
            if stored and judge is None and not asks:
                found.append(measure(_of_results(rubric, golden, own), golden, goals))
            else:
                alone = own.replace(judge=() if judge is None else (judge,))
                found.append(await _of_judge(rubric, golden, alone, goals, meter))
    if len(found) == 1:
        return found[0][0]
    named = dict(zip(_names(found, by_rubric=len(rubrics) > 1), found, strict=True))
    comparison = _side_by_side(named)
    return named[comparison[0].name][0].replace(comparison=comparison)


def _of_results(rubric: Rubric, golden: Golden, stated: CalibrateSettings | None) -> Opinions:
    """`stated` is None where the options are meant for a judge that is measured beside them."""
    opinions = from_results([*golden.entries, *golden.population])
    check_population(golden.population, opinions.criteria)
    if (made := opinions.rubric).hash != rubric.hash:
        raise InputError(
            f"The results were made with {made.name}@{made.version} (hash {made.hash[:8]}), "
            f"not {rubric.name}@{rubric.version} (hash {rubric.hash[:8]}). "
            f"Name {rubric_as_named(made)}, or a --judge to judge the labelled rows again."
        )
    if stated:
        results = (entry.result for entry in golden.entries if entry.label is not None)
        check_made_as_stated((r for r in results if r and r.reason != "bad_row"), rubric, stated)
    return by_criteria(opinions) if rubric.spec.has_criteria else opinions


async def _only_audit(
    rubric: Rubric, golden: Golden, settings: CalibrateSettings, goals: Goals, meter: Meter
) -> Calibration:
    settings = settings.replace(turns=None if golden.pairs else "last", allow_failures=0)
    done = await judged(rubric, settings, meter, rows_to_audit(golden.entries), pairs=golden.pairs)
    opinions = from_results(done)
    kind: LabelKind = "boolean" if any(c.side is not None for c in opinions.cases) else "numeric"
    blank = unmeasured(opinions, golden, "pairwise" if golden.pairs else kind, goals)
    return await audit(blank, opinions.cases, rubric, settings, meter)


async def _of_judge(
    rubric: Rubric, golden: Golden, settings: CalibrateSettings, goals: Goals, meter: Meter
) -> Measured:
    if any(entry.result is None for entry in golden.population):
        raise InputError("--population takes results of `judgekit score` or `judgekit compare`.")
    labelled = [entry for entry in golden.entries if entry.label is not None]
    if (whole := labelled[0].result) and whole.kind == "rollup" and settings.turns is None:
        # People labelled whole conversations, so their last replies alone would not do.
        settings = settings.replace(turns="each", allow_failures=whole.allowed_failures)
    done = await judged(rubric, settings, meter, labelled, pairs=golden.pairs)
    old, new = golden.population and golden.population[0].result, done[0].result
    if old and new and (names := what_to_name(old.rubric, old.judge, new.rubric, new.judge)):
        raise InputError(f"The population was judged another way. Name {names}.")
    # A reviewed run's other rows are its population, if the same judge is being measured.
    rest = [e for e in golden.entries if e.label is None and made_alike(e, done[0])]
    if skipped := len(golden.entries) - len(labelled) - len(rest):
        note = f"Rows with no label were not judged: {skipped}."
        golden = replace(golden, notes=[*golden.notes, note])
    opinions = from_results([*done, *rest, *golden.population])
    check_population(golden.population, opinions.criteria)
    cases = opinions.cases[: len(done)]
    opinions = by_criteria(opinions) if rubric.spec.has_criteria else opinions
    calibration, fitted = measure(opinions, golden, goals)
    if settings.audit:
        calibration = await audit(calibration, cases, rubric, settings, meter)
    return calibration, fitted


def _side_by_side(candidates: Mapping[str, Measured]) -> tuple[Candidate, ...]:
    """Best first. Each has the rows that it fixed and broke, against the one named first."""
    names = sorted(candidates, key=lambda name: -candidates[name][0].finding.estimate.value)
    first, best = next(iter(candidates)), candidates[names[0]][1]
    before, found = candidates[first][1].right_ids, []
    for name in names:
        calibration, own = candidates[name]
        ahead, behind = (headline_statistic(f.rows, f.predictions) for f in (best, own))
        paired = own is not best and own.rows.ids == best.rows.ids
        one = Candidate(
            name=name,
            status=calibration.finding.status,
            estimate=calibration.finding.estimate,
            behind_best=difference(ahead, behind, own.rows.groups) if paired else None,
            auc=calibration.metrics.auc,
            unscored=calibration.counts.unscored,
            usage=calibration.usage,
        )
        if name != first and calibration.labels != "numeric":
            fixed, broken = sorted(own.right_ids - before), sorted(before - own.right_ids)
            one = one.replace(against=first, fixed=tuple(fixed), broken=tuple(broken))
        found.append(one)
    return tuple(found)


def _names(found: Sequence[Measured], *, by_rubric: bool) -> Iterator[str]:
    seen: list[str] = []
    for one, _ in found:
        rubric = f" on {one.rubric.name}@{one.rubric.version}" if by_rubric else ""
        seen.append(name := one.judge.name + rubric)
        yield name if seen.count(name) == 1 else f"{name} ({seen.count(name)})"


def _inputs(source: Any, settings: CalibrateSettings) -> Iterator[PathLike]:
    for rows in (source, settings.population):
        if rows is not None:
            yield from with_label_files(rows) if holds_results(rows) else source_files(rows)
