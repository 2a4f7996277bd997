"""The golden rows that a calibration found the judge wrong on, as a list of rows."""

from dataclasses import replace

from judgekit.calibration.apply import apply_to_row
from judgekit.calibration.figures import Disagreement
from judgekit.calibration.model import Calibration
from judgekit.messages import Message
from judgekit.results.model import Notice, Result
from judgekit.results.row import Row
from judgekit.samples.model import Sample
from judgekit.samples.turns import each_turn
from judgekit.web.report.rows import Entry, entry_of
from judgekit.web.views.opinion import view_of


def mistakes(calibration: Calibration) -> tuple[Entry, ...]:
    """In the calibration's order: the most confident first."""
    rows = (_row(calibration, wrong) for wrong in calibration.disagreements)
    return tuple(replace(entry_of(row), marks=("wrong",), view=view_of(row)) for row in rows)


def count_mistakes(calibration: Calibration) -> int:
    """An older file lists only some of them."""
    if (table := calibration.confusion) is None:
        return len(calibration.disagreements)
    return sum(
        count
        for label, counts in zip(table.labels, table.counts, strict=True)
        for verdict, count in zip(table.verdicts, counts, strict=True)
        if verdict not in (label, "unscored")
    )


def _row(calibration: Calibration, row: Disagreement) -> Row:
    pairs = calibration.labels == "pairwise"
    # A label of 0 or 1 is a boolean, and reads as one.
    label = bool(row.label) if calibration.labels == "boolean" else row.label
    sample = (row.sample or _quoted(row, pairs)).replace(label=label)
    *turns, result = _results(calibration, row, sample)
    if pairs:
        result = result.replace(winner=row.verdict, p_a=row.score)
    else:
        score = result.score if calibration.rule.per_criterion else row.score
        result = result.replace(id=row.id, score=score)
        result = result.replace(passed=row.verdict and row.verdict == "pass")
    said = [f"The label's reason: {reason}" for reason in row.reasons]
    if row.criterion:
        said.append(f"Calibrated, {row.criterion} is kept with a probability of {row.score:.2f}.")
    notices = (Notice(code="disagreement", message=message) for message in said)
    result = result.replace(warnings=(*notices, *result.warnings))
    if row.turn is not None:
        deciding = Notice(
            code="deciding_turn", message=f"Turn {row.turn} decides, and gives the score."
        )
        result = result.replace(warnings=(deciding, *result.warnings))
    return Row(result.replace(confidence=row.confidence), turns)


def _results(calibration: Calibration, row: Disagreement, sample: Sample) -> list[Result]:
    """Its turns and then the row, with their samples. Another tool's score comes with no more."""
    if not row.results or row.results[-1].judge.fingerprint != calibration.judge.fingerprint:
        about = {"rubric": calibration.rubric, "judge": calibration.judge, "sample": sample}
        return [Result(id=row.id, evaluation_id="", group_id=row.id, status="scored", **about)]
    turns = dict(enumerate(each_turn(sample), 1)) if row.results[:-1] else {}
    results = [result.replace(sample=turns.get(result.turn or 0, sample)) for result in row.results]
    # So that the turns shown to fail are those under the fitted threshold.
    fitted = turns and not calibration.rule.head
    return apply_to_row(calibration, Row.of(results)).results if fitted else results


def _quoted(row: Disagreement, pairs: bool) -> Sample:
    """All that an older file holds of the row."""
    return Sample(
        id=row.id,
        messages=(Message(role="user", content=row.prompt),) if row.prompt else (),
        response=None if pairs else next(iter(row.responses), None),
        responses=row.responses if pairs else None,
    )
