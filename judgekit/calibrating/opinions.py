"""A candidate's opinion of each golden row: a judge's, stored results' or another tool's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from judgekit.calibrating.rows import LabelledRow, as_number
from judgekit.calibration.apply import deciding_score, own_score, was_escalated
from judgekit.calibration.model import Unit, persona_hash
from judgekit.errors import InputError, RunStopped
from judgekit.judges.cost import Meter
from judgekit.results.labels import verdict_of
from judgekit.results.model import UNFINISHED, JudgeInfo, Result, RubricInfo
from judgekit.results.setup import Setups, profile_of
from judgekit.rubric.model import Rubric
from judgekit.run.scorer import Scorer
from judgekit.run.settings import RunSettings
from judgekit.samples.fields import MISSING, listed, lookup, paths_in
from judgekit.samples.labels import parse_label
from judgekit.samples.literals import decoded
from judgekit.values import Usage, digest, near_miss


@dataclass(frozen=True)
class Opinions:
    rubric: RubricInfo
    judge: JudgeInfo
    cases: Sequence[LabelledRow]
    unit: Unit = "response"
    criteria: tuple[dict[str, Any], ...] = ({},)
    personas: tuple[str, ...] = ()
    profiles: tuple[str, ...] = ()
    usage: Usage = Usage()  # noqa: RUF009
    notes: Sequence[str] = ()


async def judged(
    rubric: Rubric,
    settings: RunSettings,
    meter: Meter,
    entries: Sequence[LabelledRow],
    *,
    pairs: bool,
) -> list[LabelledRow]:
    """The rows, each with its result and turns. Runs that share a `meter` share its cost limit."""
    bad = next((entry for entry in entries if entry.problem), None)
    if bad and not settings.skip_bad_rows:
        raise InputError(f"{bad.where}: {bad.problem}\n--skip-bad-rows counts such rows as wrong.")
    if settings.teach and pairs and not rubric.spec.pairwise:
        raise InputError(
            f"{rubric.name} scores each response alone, so it is taught from labels of "
            "single responses. For pairs, use a rubric that compares, such as `preference`."
        )
    # Choosing evidence costs more questions, and changes no score.
    asked = settings.replace(evidence=False, columns={}, follows_labels=True)
    async with Scorer.of(rubric, asked, meter) as scorer:
        rows = scorer.read([entry.sample for entry in entries], pairs=pairs)
        done = [graded async for graded in scorer.grade(rows)]
    if stop := next((graded.stop for graded in done if graded.stop), None):
        raise stop
    check_finished([graded.result for graded in done])
    return [
        replace(entry, result=graded.result, turns=graded.turns, examples=graded.examples)
        for entry, graded in zip(entries, done, strict=True)
    ]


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
    # An audit may have no label at all.
    measured = [entry for entry in entries if entry.label is not None] or entries
    labelled = [entry.result for entry in measured if entry.result]
    check_finished(labelled)
    if taught := next(filter(_has_lost_own_verdict, labelled), None):
        raise InputError(
            f"Row {taught.id} has a taught head's verdict, not the judge's. Name the --judge to "
            "calibrate that, or measure the taught verdicts with --scores calibration.probability."
        )
    # A row that could not be read, or whose roll-up never came, does not say how it was judged.
    bound = [r for r in results if r.reason != "bad_row" and r.evaluation_id] or results
    _check_alike(bound)
    first, examples = bound[0], [result for result in labelled if result.reason != "bad_row"]
    turns = [turn for entry in measured for turn in entry.turns]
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
        profiles=tuple(sorted({profile_of(result.judge) for result in (*examples, *turns)})),
        usage=sum((r.usage for r in (*labelled, *turns)), Usage()),
    )


def _has_lost_own_verdict(result: Result) -> bool:
    """A head for criteria sets no threshold, and keeps the probabilities that it adjusts."""
    made = result.calibration
    return bool(made and made.taught and not (result.criteria and made.threshold is None))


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
    verdict = None if result.calibration else verdict_of(result)
    side = None if verdict is None else as_number(verdict)
    if result.p_a is not None:
        orders = {vote.name: vote.p_a for vote in result.votes if vote.kind == "order"}
        first, second = orders.get("AB"), orders.get("BA")
        both = None if first is None or second is None else (first, second)
        entry = entry.with_p_a(own_score(result), both)
        return entry if side is None else replace(entry, side=side)
    score, vetoed = deciding_score(result, entry.turns, own_score)
    return replace(entry, score=score, side=side, vetoed=vetoed, critical=bool(result.critical))


def made_alike(one: LabelledRow, other: LabelledRow) -> bool:
    setups = _setups()
    return bool(one.result and other.result and setups.add(one.result) == setups.add(other.result))


def _setups() -> Setups:
    """A calibration is fitted to the judge's own scores, and may cover several criteria."""
    return Setups(ignoring=("calibration", "escalation", "variables"))


def _check_alike(results: Sequence[Result]) -> None:
    setups, first = _setups(), results[0]
    for other in results:
        how = setups.between(0, 1) if setups.add(other) else None
        if other.rubric.higher_is_better != first.rubric.higher_is_better:
            how = how or "the direction of the score"
        if how:
            raise InputError(
                f"Rows {first.id} and {other.id} differ in their setup ({how}), so one calibration "
                "cannot serve both. Calibrate them apart."
            )


def with_stored_scores(
    entries: Sequence[LabelledRow], path: str, *, pairs: bool
) -> list[LabelledRow]:
    """A score that is missing or unreadable leaves its row unscored."""
    values = [decoded(_value(entry, path)) for entry in entries]
    if all(value is MISSING for value in values):
        paths = list(paths_in(entries[0].sample.extra))
        meant = near_miss(path, paths)
        advice = f"Did you mean '{meant}'?" if meant else f"The first row has {listed(paths)}."
        raise InputError(f"No row has '{path}'. {advice}")
    scored = list(map(_pair if pairs else _single, entries, values))
    for entry, value in zip(scored, values, strict=True):
        if pairs and entry.score is not None and not 0 <= entry.score <= 1:
            raise InputError(
                f"{entry.where} has {value!r} in '{path}'. For a pair, a number is the "
                "probability that A is better, from 0 to 1."
            )
    if all(entry.score is None for entry in scored):
        shown = next(value for value in values if value is not MISSING)
        shapes = (
            "A, B or TIE, a probability of A, verdicts under 'ab' and 'ba', or ratings under "
            "'a' and 'b', as the labels are for pairs"
            if pairs
            else "a number, or true or false"
        )
        raise InputError(f"No '{path}' is readable, such as {str(shown)[:80]!r}. Give {shapes}.")
    return scored


def _value(entry: LabelledRow, path: str) -> Any:
    found = lookup(entry.sample.extra, path)
    if found is MISSING and entry.result:
        return lookup(entry.result.model_dump(mode="json"), path)
    return found


def _single(entry: LabelledRow, value: Any) -> LabelledRow:
    score = parse_label(value, entry.higher_is_better)
    if score is None or isinstance(score, str):
        return entry
    return replace(
        entry, score=float(score), side=float(score) if isinstance(score, bool) else None
    )


def _pair(entry: LabelledRow, value: Any) -> LabelledRow:
    if not isinstance(value, Mapping):
        return entry.with_p_a(_p_a(value))
    first, second = (_p_a(lookup(value, order)) for order in ("ab", "ba"))
    if first is not None and second is not None:
        return entry.with_p_a((first + second) / 2, (first, second))
    a, b = (_single(entry, lookup(value, name)).score for name in ("a", "b"))
    if a is None or b is None:
        return entry  # One order alone cannot be told from a taste for that position.
    return entry.with_p_a(0.5 + (a - b) / (2 + 2 * abs(a - b)))


def _p_a(value: Any) -> float | None:
    verdict = parse_label(value)
    return None if verdict is None else as_number(verdict)
