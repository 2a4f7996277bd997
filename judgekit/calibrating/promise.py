"""The promise: which verdicts can go unreviewed, at a guaranteed agreement."""

from judgekit.calibrating.metrics import beats_chance, widening
from judgekit.calibrating.rows import Predictions, RowArrays
from judgekit.calibration.figures import Promise
from judgekit.statistics.formatting import with_interval
from judgekit.statistics.intervals import Flags, rate_interval
from judgekit.statistics.selective import certified_cut, fewest_rows


def certify(
    rows: RowArrays, predictions: Predictions, target: float, risk: float, growth: float = 1
) -> Promise:
    """Test the target on every row, each predicted by a rule that never saw its group.

    With a `growth`, it is the promise that so many times the rows would give, if they were alike.
    """
    worth = growth / widening(rows) ** 2
    agrees, confidence = predictions.side == rows.labels, predictions.confidence
    # Unscored rows and ties go to review whatever the cut, so they only lower the coverage.
    decided = predictions.decided
    made = Promise(
        target=target, level=1 - risk, min_confidence=None, rows=decided.sum(), message=""
    )
    fewest = fewest_rows(target, risk, worth)
    if made.rows < fewest:
        cause = f"It takes at least {fewest} verdicts on different prompts. Label more, at random."
        return _out_of_reach(made, cause)
    if not beats_chance(rows, predictions):
        cause = "The judge is not shown to do better than giving every row the same verdict."
        return _out_of_reach(made, cause)
    tested = agrees[decided].astype(float), confidence[decided], rows.groups[decided]
    cut = certified_cut(*tested, target, risk, worth)
    if cut is None:
        cause = (
            f"The most confident of {made.rows} verdicts held too many errors, or too few prompts. "
            "Lower the target, label more prompts, or use a better judge."
        )
        return _out_of_reach(made, cause)
    return _granted(made.replace(min_confidence=cut), rows, agrees, decided & (confidence >= cut))


def _granted(made: Promise, rows: RowArrays, agrees: Flags, covered: Flags) -> Promise:
    coverage = rate_interval(covered, rows.groups)
    made = made.replace(
        coverage=coverage,
        agreement=rate_interval(agrees[covered], rows.groups[covered]),
        message=f"{coverage.value:.0%} of verdicts, those with a confidence of "
        f"{made.min_confidence:.3f} or more, can go unreviewed: with {made.level:.0%} confidence, "
        f"at least {made.target * 100:g}% of them agree with the labels, on data like the labelled "
        "rows.",
    )
    if rows.kind != "boolean":
        return made
    violation = rows.violations == 1
    missed = rate_interval((covered & ~agrees)[violation], rows.groups[violation])
    return made.replace(
        missed=missed,
        message=f"{made.message} Of all violations, {with_interval(missed, '.0%')} pass "
        "unreviewed.",
    )


def _out_of_reach(made: Promise, cause: str) -> Promise:
    return made.replace(
        message=f"{made.target * 100:g}% agreement is out of reach, so every verdict is flagged "
        f"for review. {cause}"
    )
