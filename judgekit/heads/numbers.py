"""The plain numbers that a head can read, each named `source:detail`."""

import math
import re
from collections.abc import Iterator

from judgekit.heads.model import Inputs, States
from judgekit.results.model import Result
from judgekit.rubric.case import Case
from judgekit.rubric.expressions import SANDBOX

_ROUNDING = 1e-4
"""Results hold scores to four places, so log-odds beyond this say nothing."""

ODDS, WANTED = "judge:log_odds", "judge:wanted"
_CRITERION_ROUNDING = 1e-6


def of_criterion(kept: float, states: States, *, yes_keeps: bool = True) -> Inputs:
    """States know Yes from No, and not which is wanted. So the odds are those of a Yes.

    `WANTED` is 1 where a Yes keeps the criterion, and -1 where it breaks it.
    """
    odds = math.log(kept + _CRITERION_ROUNDING) - math.log(1 - kept + _CRITERION_ROUNDING)
    sign = 1 if yes_keeps else -1
    return Inputs({ODDS: sign * odds, WANTED: sign}, states)


def of_features(case: Case) -> dict[str, float]:
    return {f"features:{name}": value for name, value in case.features.items()}


def of_result(result: Result) -> dict[str, float]:
    """What the judge said with no taught head, and what the text shows. A pair's: A's less B's."""
    if result.p_a is None:
        return dict(_of_judge(result)) | dict(_of_text(result.sample.response or "", result))
    a, b = (dict(_of_text(text, result)) for text in result.sample.responses or ())
    lean, odds = round(result.p_a - 0.5, 12), _log_odds(result.p_a, (0, 1))
    return {"judge:score": lean, "judge:log_odds": odds} | {name: a[name] - b[name] for name in a}


def _of_judge(result: Result) -> Iterator[tuple[str, float]]:
    score, scale = result.score or 0, result.rubric.scale
    yield "judge:score", score
    if scale:
        yield "judge:log_odds", _log_odds(score, scale)
    scores = {name: dimension.score for name, dimension in result.dimensions.items()}
    if scores:
        worst = min if result.rubric.higher_is_better else max
        yield "dimensions:worst", worst(scores.values())
        yield "dimensions:veto", float(result.vetoed)
    for name, own in scores.items():
        yield f"dimensions:score of {name}", own


def _of_text(response: str, result: Result) -> Iterator[tuple[str, float]]:
    """Length, and the words shared with each text that the judge was shown."""
    sample, overlap = result.sample, SANDBOX.filters["overlap"]
    yield "length:words", math.log1p(len(re.findall(r"\w+", response)))
    persona = sample.persona if result.rubric.uses_persona else None
    texts = {n: v for n, v in result.rubric.variables.items() if n not in result.rubric.criterion}
    texts |= {"prompt": sample.prompt, "context": sample.context, "persona": persona}
    for name, text in texts.items():
        if text and isinstance(text, str | list | tuple):
            each = [text] if isinstance(text, str) else list(map(str, text))
            yield f"overlap:response in {name}", overlap(response, " ".join(each))
            yield f"overlap:{name} in response", overlap(each, response)


def _log_odds(score: float, scale: tuple[float, float]) -> float:
    share = min(max((score - scale[0]) / (scale[1] - scale[0]), 0), 1)
    return math.log(share + _ROUNDING) - math.log(1 - share + _ROUNDING)
