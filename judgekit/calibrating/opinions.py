"""One judge's opinions of a golden set, wherever they came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from judgekit.calibrating.rows import SIDES, LabelledRow
from judgekit.calibrating.stored import with_stored_scores
from judgekit.calibration.apply import was_escalated
from judgekit.calibration.decide import deciding_score, with_own_veto
from judgekit.calibration.model import Unit, persona_hash
from judgekit.errors import InputError, RunStopped
from judgekit.results.model import UNFINISHED, JudgeInfo, Result, RubricInfo
from judgekit.results.setup import Setups
from judgekit.rubric.model import Rubric
from judgekit.values import Usage, digest


@dataclass(frozen=True)
class Opinions:
    rubric: RubricInfo
    judge: JudgeInfo
    cases: Sequence[LabelledRow]
    unit: Unit = "response"
    criteria: tuple[dict[str, Any], ...] = ({},)
    personas: tuple[str, ...] = ()
    usage: Usage = Usage()  # noqa: RUF009


def from_scores(
    entries: Sequence[LabelledRow],
    path: str,
    rubric: Rubric,
    variables: Mapping[str, Any],
    pairs: bool,
) -> Opinions:
    """No row is bound to the rubric, so its inputs may be missing."""
    values = {name: variables.get(name, given.default) for name, given in rubric.inputs.items()}
    info = RubricInfo(
        name=rubric.name,
        version=rubric.version,
        hash=rubric.hash,
        higher_is_better=bool(rubric.higher_is_better(values | {"data": rubric.spec.data})),
        criterion=criterion_of(rubric, variables),
    )
    scored = with_stored_scores(entries, path, pairs=pairs)
    judge = JudgeInfo(name=path, model=path, fingerprint=digest("stored scores", path))
    return Opinions(info, judge, scored, criteria=(info.criterion,))


def from_results(entries: Sequence[LabelledRow]) -> Opinions:
    """Every entry has its result."""
    results = [entry.result for entry in entries if entry.result]
    labelled = [entry.result for entry in entries if entry.result and entry.label is not None]
    check_finished(labelled)
    # A row that could not be read was never bound to the rubric, and knows nothing of it.
    bound = [result for result in results if result.reason != "bad_row"] or results
    _check_alike(bound)
    first, examples = bound[0], [result for result in labelled if result.reason != "bad_row"]
    turns = [turn for entry in entries if entry.label is not None for turn in entry.turns]
    criteria = {digest(result.rubric.criterion): result.rubric.criterion for result in examples}
    personas = {persona_hash(result.sample.persona) for result in examples if result.sample.persona}
    return Opinions(
        rubric=first.rubric.replace(
            variables={}, criterion=first.rubric.criterion if len(criteria) == 1 else {}
        ),
        judge=first.judge,
        cases=[with_verdict(entry, entry.result) for entry in entries if entry.result],
        unit="conversation" if any(result.kind == "rollup" for result in labelled) else "response",
        criteria=tuple(criteria.values()),
        personas=tuple(sorted(personas)),
        usage=sum((r.usage for r in (*labelled, *turns)), Usage()),
    )


def check_finished(results: Sequence[Result]) -> None:
    """A request that failed says nothing of the judge, and must not count against it."""
    if unfinished := [result for result in results if result.reason in UNFINISHED]:
        first = unfinished[0]
        raise RunStopped(
            f"{len(unfinished)} of {len(results)} labelled rows were never judged, such as "
            f"{first.id}: {first.error or first.reason}"
        )


def criterion_of(rubric: Rubric, variables: Mapping[str, Any]) -> dict[str, Any]:
    return {n: variables[n] for n, i in rubric.inputs.items() if i.criterion and n in variables}


def with_verdict(entry: LabelledRow, result: Result) -> LabelledRow:
    """The row with what the judge itself said, whatever calibration was applied since."""
    if was_escalated(result):
        fields = ("reason", "score", "passed", "winner", "p_a", "votes")
        result = result.replace(**{name: getattr(result.votes[0], name) for name in fields})
    # A threshold could leave such a conversation's verdict to its unscored turns.
    if result.reason or (not result.vetoed and any(turn.reason for turn in entry.turns)):
        return replace(
            entry, reason=result.reason or "unscored turns", critical=bool(result.critical)
        )
    if result.p_a is not None:
        orders = {vote.name: vote.p_a for vote in result.votes if vote.kind == "order"}
        first, second = orders.get("AB"), orders.get("BA")
        both = None if first is None or second is None else (first, second)
        entry = entry.with_p_a(_raw(result, result.p_a), both)
        return entry if result.calibration else replace(entry, side=SIDES[result.winner or "TIE"])
    result = with_own_veto(result)
    score, vetoed = _raw(result, result.score), result.vetoed
    if result.kind == "rollup":
        raw_turns = [with_own_veto(t).replace(score=_raw(t, t.score)) for t in entry.turns]
        score, vetoed = deciding_score(result, raw_turns)
    own = None if result.calibration else result.passed
    side = None if own is None else float(own == result.rubric.higher_is_better)
    return replace(entry, score=score, side=side, vetoed=vetoed, critical=bool(result.critical))


def _raw(result: Result, score: float | None) -> float | None:
    return result.calibration.raw_score if result.calibration else score


def raw_setups() -> Setups:
    """A calibration is fitted to the judge's own scores, and may cover several criteria."""
    return Setups(ignoring=("calibration", "escalation", "variables"))


def _check_alike(results: Sequence[Result]) -> None:
    setups, first = raw_setups(), results[0]
    for other in results:
        how = setups.between(0, 1) if setups.add(other) else None
        if other.rubric.higher_is_better != first.rubric.higher_is_better:
            how = how or "the direction of the score"
        if how:
            raise InputError(
                f"Rows {first.id} and {other.id} differ in their setup ({how}), so one calibration "
                "cannot serve both. Calibrate them apart."
            )
