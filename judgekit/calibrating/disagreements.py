"""The rows on which a judge and its labels differ, as a calibration keeps them."""

from collections.abc import Sequence

import numpy as np

from judgekit.calibrating.metrics import (
    side_names,
)
from judgekit.calibrating.rows import (
    LabelledRow,
    Predictions,
    RowArrays,
    as_number,
)
from judgekit.calibration.figures import Disagreement
from judgekit.results.labels import row_variables
from judgekit.results.model import Result
from judgekit.samples.model import Sample
from judgekit.statistics.agreement import ranks

_LONGEST = 600
_FAR = 0.25


def disagreements(
    rows: RowArrays, predictions: Predictions, cases: Sequence[LabelledRow]
) -> list[Disagreement]:
    """The most confident first. For numeric labels, rows ranked a quarter of the set away or more.

    `cases` are as the golden set has them, although `rows` may have some pairs swapped.
    """
    if rows.kind == "numeric":
        distance = np.abs(ranks(rows.labels) - ranks(predictions.ranked))
        badness = distance * rows.scored * (distance >= _FAR * len(rows))
    else:
        badness = np.nan_to_num(predictions.confidence) * (predictions.side != rows.labels)
    found = []
    for at in np.argsort(-badness, kind="stable")[: np.count_nonzero(badness)]:
        case, side, score = cases[at], predictions.side[at], predictions.scores[at]
        if as_number(case.label) != rows.labels[at]:
            side, score = 1 - side, 1 - score
        least = min(case.answers, key=lambda each: (not each.vetoes, each.own.kept), default=None)
        turn = case.turns[least.turn] if least and case.turns else _deciding_turn(case)
        if least and least.vetoes:
            score = 0.0
        elif turn and turn.vetoed and turn.score is not None and not least:
            score = turn.score  # The fitted score is that of the worst turn with no veto.
        quoted = (turn.sample.response or "",) if turn else case.responses
        found.append(
            Disagreement(
                id=case.id,
                criterion=least.own.id if least and least.own.applied else None,
                reasons=case.label_reasons,
                label=case.label,
                verdict=side_names(rows).get(side),
                score=score,
                confidence=None if rows.kind == "numeric" else predictions.confidence[at],
                prompt=_shortened((turn or case).sample.prompt),
                responses=[_shortened(text) for text in quoted],
                turn=turn.turn if turn else None,
                sample=_judged_fields(case),
                results=[_bare(result) for result in (*case.turns, case.result) if result],
            )
        )
    return found


def _deciding_turn(case: LabelledRow) -> Result | None:
    def distance(turn: Result) -> tuple[bool, float]:
        return turn.vetoed != case.vetoed, abs((turn.score or 0) - (case.score or 0))

    return min(case.turns, key=distance, default=None)


def _judged_fields(case: LabelledRow) -> Sample:
    """The row's other columns stay out of a file that is passed around."""
    sample = case.result.sample if case.result else case.sample
    known = sample.model_dump(include=set(Sample.model_fields) - {"label"})
    tools = {"tools": list(sample.tools)} if sample.tools else {}
    return Sample(**tools | (row_variables(case.result) if case.result else {}) | known)


def _bare(result: Result) -> Result:
    dimensions = {name: d.replace(distribution=None) for name, d in result.dimensions.items()}
    return result.replace(sample=Sample(id=result.id), distribution=None, dimensions=dimensions)


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST else text[: _LONGEST - 1] + "…"
