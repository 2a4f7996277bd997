"""Scores one response: by which road, how often, and behind which precondition."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from judgekit.errors import InputError
from judgekit.judging.examiner import Examiner, Judged, Notes, Unscored, each, most_telling
from judgekit.judging.history import fitted
from judgekit.judging.observation import Observation
from judgekit.judging.panel import Opinion, Panel, unscored
from judgekit.judging.questions import Asker
from judgekit.judging.read import read
from judgekit.judging.reduce import over_opinions
from judgekit.judging.taught import response_states, taught
from judgekit.judging.write import write
from judgekit.results.model import Result
from judgekit.rubric.model import Case


def reads(case: Case, examiner: Examiner) -> bool:
    """Whether a case takes the read road. A card does only where writing is slow, or on request."""
    method = examiner.settings.method
    if method in ("logprobs", "sampled") and not case.readable:
        raise InputError(
            f"Closed questions cannot fill the schema of {case.rubric.name}, so it cannot use "
            f"--method {method}. Leave that option out."
        )
    if method != "auto":
        return method != "json"
    return case.readable and (not case.dimensions or examiner.identity.writes_slowly)


async def score(case: Case, panel: Panel, notes: Notes) -> Judged:
    blank = panel.blank(case)
    other = case.precondition
    jobs = [_observe(case, panel, notes, panel.layers)]
    jobs += [_observe(other, panel, notes)] if other else []
    outcomes = await each(jobs)
    try:
        seen, *checked = outcomes
        measured: dict[str, Any] = {r.name: None for r in [case.rubric.precondition] if r}
        if other and not isinstance(checked[0], Unscored):
            value = measured[other.rubric.name] = over_opinions(other, checked[0], blank, {})[
                0
            ].score
            if value is not None and value < case.least_precondition:
                return Judged(_with_breaches(case, _gated(case, seen, blank, measured)))
        if errors := [outcome for outcome in outcomes if isinstance(outcome, Unscored)]:
            raise most_telling(errors)
        assert not isinstance(seen, Unscored)
        result, combined = over_opinions(case, seen, blank, measured)
        judged = Judged(result)
        if panel.gives_examples:
            judged = taught(case, combined, result, measured, panel.head)
    except Unscored as error:
        return Judged(_with_breaches(case, unscored(blank, error.reason, str(error))))
    wanted = [name for name in case.dimensions if not case.declared(name).optional]
    missed = ", ".join(name for name in wanted if name not in result.dimensions)
    if missed and len(result.dimensions) < len(case.dimensions):
        notes.warn("few_dimensions", f"The judge left out dimensions that apply: {missed}.")
    return judged


def _with_breaches(case: Case, result: Result) -> Result:
    """A broken `never` rule stands even when the judge gives no verdict."""
    if not case.breaches:
        return result
    quotes = tuple(breach["quote"] for breach in case.breaches if breach["quote"])
    return result.replace(vetoed=True, critical=("prohibition_broken",), evidence=quotes)


async def _observe(
    case: Case, panel: Panel, notes: Notes, layers: tuple[int, ...] = ()
) -> list[Opinion[Observation]]:
    async def ask(examiner: Examiner, attempt: int) -> Observation:
        if not reads(case, examiner):
            return await fitted(case, lambda shown: write(shown, examiner, notes, attempt), notes)
        asker = Asker(examiner, notes, attempt)

        async def with_states(shown: Case) -> Observation:
            seen = await read(shown, asker)
            return (
                replace(seen, states=await response_states(shown, asker, layers))
                if layers
                else seen
            )

        return await fitted(case, with_states, notes)

    return await panel.opinions(ask)


def _gated(
    case: Case,
    seen: list[Opinion[Observation]] | Unscored,
    blank: Result,
    measured: Mapping[str, Any],
) -> Result:
    """No score, with both numbers kept in the verdict."""
    ((name, value),) = measured.items()
    message = f"Its {name} is {value:.1f}, under the minimum of {case.least_precondition:g}."
    if not isinstance(seen, Unscored):
        kept, _ = over_opinions(case, seen, blank, measured)
        blank = blank.replace(verdict=kept.verdict, method=kept.method)
    return unscored(blank, "incoherent", message)
