"""Pairs a run with its baseline by id, and tests whether it got better or worse."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from judgekit.errors import InputError
from judgekit.results.changes import NOTABLE, Answer, Change, Measure, tested_together
from judgekit.results.findings import require_scores
from judgekit.results.model import Result
from judgekit.results.row import FAILING, Grade, Outcome, Row, Standing, met_rubric
from judgekit.results.rules import RuleChange, RuleMoves, RulePairs
from judgekit.results.setup import Setup, differences, setup_of, what_to_name
from judgekit.results.stored import StoredRun
from judgekit.samples.model import partner_id
from judgekit.values import Value

_FAULTS = {"failed": 1, "unscored": 1, "critical": 2}


class RowChange(Value):
    id: str
    direction: Literal["worse", "better", "same"]
    outcome_before: Outcome
    passed_before: bool | None
    passed_after: bool | None
    """None when the row is unscored, or its rubric has no pass rule."""
    score_before: float | None
    score_after: float | None
    failed_turns_before: tuple[int, ...] = ()
    newly_failing_turns: tuple[int, ...] = ()
    """Turns that got worse. With no pass rule, those that lost a tenth of the scale."""
    better_turns: tuple[int, ...] = ()
    newly_broken: tuple[str, ...] = ()
    """The ids of the rules that it breaks, and did not."""


class BaselineComparison(Value):
    answer: Answer
    """Worse if any measure or rule is, and else better if any is."""
    paired: int
    missing: tuple[str, ...]
    """Ids that only the baseline has."""
    retired: tuple[str, ...] = ()
    """Not counted as missing: the tests of rules that were edited or removed."""
    added: int
    alpha: float
    measures: tuple[Change, ...]
    rules: tuple[RuleChange, ...] = ()
    """These and the measures decide the answer. Those that got worse lead, then the most broken."""
    other_rules: int = 0
    """Rows whose rules are not the baseline's. `shared_rules` is their only measure."""
    dimensions: tuple[Change, ...]
    """Worst first. They explain a regression, and do not decide one."""
    worse: tuple[RowChange, ...]
    """Rows that stopped passing, then have newly failing turns, then lost a tenth of the scale."""
    newly_passing: int
    edited_prompts: int
    """Rows whose system prompt or persona is not the baseline's."""
    uses_persona: bool = True
    """False if the judge never saw a row's system prompt, as under a rules file."""
    mismatches: tuple[str, ...] = ()
    """How the two runs were judged differently, where that was allowed."""


class _Earlier(NamedTuple):
    grade: Grade
    setup: Setup
    prompt: int
    written_for: str
    """The rule that the row is a test of, if any."""


class Baseline:
    """An earlier run's grades. Give it each row of the new run, and then ask for the comparison."""

    def __init__(self, run: StoredRun) -> None:
        self._old: dict[str, _Earlier] = {}
        self._seen, self._edited = Counter[str](), 0
        self._pairs: list[tuple[Grade, Grade, RuleMoves]] = []
        self._rules = RulePairs()
        self._worse: list[tuple[tuple[bool, bool, float], RowChange]] = []
        self._mismatches: dict[str, str] = {}
        ids, setups = Counter[str](), dict[object, Setup]()
        for row in run:
            require_scores(row.result, "gate")
            ids[row.result.id] += 1
            setup = setup_of(row.result, same_row=True)
            shared = setups.setdefault(tuple(setup.items()), setup)
            rule = str(row.result.sample.extra.get("rule", ""))
            self._old[row.result.id] = _Earlier(row.grade(), shared, _prompt(row.result), rule)
        if run.incomplete or run.setups.first is None:
            raise InputError(f"The baseline cannot be used. {run.incomplete}")
        _require_distinct(ids, "baseline")
        self._first, self._has_pass_rule = run.setups.first, run.totals.has_pass_rule
        self._criteria = run.totals.criteria()
        scores = [grade.score for grade, *_ in self._old.values() if grade.score is not None]
        ends = self._first.rubric.scale or scores or [0]
        self._span = max(ends) - min(ends)

    def add(self, row: Row) -> RowChange | None:
        """How the row moved, if the baseline has it. One new failure outweighs any gain."""
        result = row.result
        require_scores(result, "gate")
        id = partner_id(result.id, self._old)
        self._seen[id] += 1
        if id not in self._old:
            return None
        (old, setup, prompt, _), new = self._old[id], row.grade()
        self._pairs.append((old, new, rules := self._rules.add(old, new)))
        if setup and met_rubric(result):
            self._edited += prompt != _prompt(result)
            found = differences(setup, setup_of(result, same_row=True), same_row=True)
            for part, words in found.items():
                self._mismatches.setdefault(part, f"{words} (row {result.id})")
        sign = 1 if result.rubric.higher_is_better else -1
        change = self._row_change(old, new, rules, sign)
        if change.direction == "worse":
            stopped = _verdict_move(old, new) < 0
            damage = stopped, bool(change.newly_failing_turns), -sign * _gain(old, new)
            self._worse.append((damage, change))
        return change

    def comparison(
        self, run: StoredRun, *, alpha: float, allow_mismatch: bool
    ) -> BaselineComparison:
        """`run` is the one whose rows were added."""
        _require_distinct(self._seen, "results")
        old, new, pairs = self._first, run.setups.first or self._first, self._pairs
        if self._mismatches and not allow_mismatch:
            how = "; ".join(self._mismatches.values())
            names = what_to_name(old.rubric, old.judge, new.rubric, new.judge)
            raise InputError(
                f"The baseline was not judged the same way: {how}. "
                + (f"To keep the baseline, score the new rows with {names}. " if names else "")
                + "To renew the baseline, score its rows again as the new results were scored. "
                "Or pass --allow-mismatch to compare anyway."
            )
        upward, alike = new.rubric.higher_is_better, [p[:2] for p in pairs if p[2].same_rules]
        measures = self._measures(self._has_pass_rule and run.totals.has_pass_rule, upward)
        tests = tested_together([*measures, *self._rules.measures], alpha)
        changes = [test.change() for test in tests[: len(measures)]]
        criteria = self._criteria, run.totals.criteria()
        rules = self._rules.changes(*criteria, tests[len(measures) :], alpha)
        parts = (_dimension(name, upward, self._span, alike) for name in run.totals.dimensions)
        dimensions = [t.change() for t in tested_together([p for p in parts if p.groups], alpha)]
        edited = self._rules.edited()
        absent = {id: one.written_for for id, one in self._old.items() if id not in self._seen}
        return BaselineComparison(
            answer=_overall(changes, rules),
            paired=len(pairs),
            missing=tuple(id for id, rule in absent.items() if rule not in edited),
            retired=tuple(id for id, rule in absent.items() if rule in edited),
            added=len(self._seen) - len(pairs),
            alpha=alpha,
            measures=tuple(changes),
            rules=tuple(rules),
            other_rules=len(pairs) - len(alike),
            dimensions=tuple(
                sorted(dimensions, key=lambda c: c.after - c.before, reverse=not upward)
            ),
            worse=tuple(c for _, c in sorted(self._worse, key=lambda row: row[0], reverse=True)),
            newly_passing=sum(bool(after.passed and not before.passed) for before, after in alike),
            edited_prompts=self._edited,
            uses_persona=self._first.rubric.uses_persona,
            mismatches=tuple(self._mismatches.values()),
        )

    def _measures(self, has_pass_rule: bool, upward: bool) -> list[Measure]:
        """A verdict or score under other rules is no measure of the assistant."""
        rate = Measure("pass_rate" if has_pass_rule else "scored_rate", yes_or_no=True)
        shared = Measure("shared_rules", yes_or_no=True)
        score, turns = Measure("mean_score", upward, self._span), Measure("failing_turns", False)
        for old, new, rules in self._pairs:
            if not rules.same_rules:
                if rules.kept:
                    shared.add(*rules.kept, new.group)
                continue
            was, now = (bool(row.passed) if has_pass_rule else not row.reason for row in (old, new))
            rate.add(was, now, new.group)
            score.add(old.score, new.score, new.group)
            turns.add(old.failing_share, new.failing_share, new.group)
        return [measure for measure in (rate, shared, score, turns) if measure.groups]

    def _row_change(self, old: Grade, new: Grade, rules: RuleMoves, sign: int) -> RowChange:
        moves = {}
        for number, now in new.turns.items() if old.turns and rules.same_rules else ():
            # A turn that the baseline's conversation did not reach had no fault.
            before = old.turns.get(number, Standing("passed", None))
            moves[number] = _verdict_move(before, now)
            # Only where there is no pass rule, or every long conversation would have moved.
            if before.outcome == now.outcome == "scored":
                moves[number] = sign * self._score_move(before, now)
        worse_turns = tuple(number for number, move in moves.items() if move < 0)
        better_turns = tuple(number for number, move in moves.items() if move > 0)
        move = _verdict_move(old, new) or sign * self._score_move(old, new)
        if not rules.same_rules:
            move = rules.kept[1] - rules.kept[0] if rules.kept else 0
        worse = move < 0 or worse_turns or rules.newly_broken
        better = move > 0 or better_turns or rules.mended
        return RowChange(
            id=new.id,
            direction="worse" if worse else "better" if better else "same",
            outcome_before=old.outcome,
            passed_before=old.passed,
            passed_after=new.passed,
            score_before=old.score,
            score_after=new.score,
            failed_turns_before=tuple(n for n, one in old.turns.items() if one.outcome in FAILING),
            newly_failing_turns=worse_turns,
            better_turns=better_turns,
            newly_broken=rules.newly_broken,
        )

    def _score_move(self, before: Grade | Standing, now: Grade | Standing) -> int:
        gain = _gain(before, now)
        return (gain > 0) - (gain < 0) if abs(gain) >= NOTABLE * self._span else 0


def _gain(before: Grade | Standing, now: Grade | Standing) -> float:
    return 0 if before.score is None or now.score is None else now.score - before.score


def _verdict_move(before: Grade | Standing, now: Grade | Standing) -> int:
    """Losing a verdict is a loss, even if that verdict was a failure."""
    if now.outcome == "unscored" != before.outcome:
        return -1
    return _FAULTS.get(before.outcome, 0) - _FAULTS.get(now.outcome, 0)


def _prompt(result: Result) -> int:
    return hash(tuple((result.sample.persona or "").split()))


def _require_distinct(ids: Counter[str], which: str) -> None:
    for id, count in ids.most_common(1):
        if count > 1:
            raise InputError(
                f"The id {id} appears {count} times in the {which}, so rows cannot be paired. "
                "Compare one run at a time."
            )


def _dimension(
    name: str, higher_is_better: bool, span: float, pairs: Iterable[tuple[Grade, Grade]]
) -> Measure:
    measure = Measure(name, higher_is_better, span)
    for old, new in pairs:
        if name in old.dimensions and name in new.dimensions:
            measure.add(old.dimensions[name][0], new.dimensions[name][0], new.group)
    return measure


def _overall(measures: Sequence[Change], rules: Sequence[RuleChange]) -> Answer:
    """Some rule is nearly always short of rows, so that counts only if it is suspect."""
    answers: set[str | None] = {measure.answer for measure in measures}
    answers |= {rule.answer for rule in rules if rule.suspect or rule.answer in ("worse", "better")}
    order: tuple[Answer, ...] = ("worse", "better", "too_few_rows", "no_change")
    return next((answer for answer in order if answer in answers), "too_few_rows")
