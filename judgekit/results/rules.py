"""Sets each rule of a run against the same rule in its baseline."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from judgekit.results.changes import Answer, Measure, Tested
from judgekit.results.row import Grade, Rule
from judgekit.results.totals import CriterionTotals
from judgekit.statistics.paired import drop_p_value
from judgekit.values import Value

RuleAnswer = Answer | Literal["untested", "added", "removed", "tested_differently"]
"""The last three are not compared. `untested` is a rule that applied to no reply of this run."""

EMPTY_REPLY = "empty-reply"
"""Every rubric with criteria has this one, which a result lists only if it is broken."""

Key = tuple[str, str]
"""A rule's id and text, as in a run's totals."""


class RuleChange(Value):
    id: str
    text: str
    answer: RuleAnswer | None = None
    """None with no baseline."""
    before: CriterionTotals | None = None
    """None unless the baseline tested it in the same way."""
    after: CriterionTotals | None = None
    """None if it was removed."""
    p_value: float | None = None
    p_better: float | None = None
    """One-sided, and adjusted for every other rule and measure."""
    suspect: bool = False
    """Not shown to be worse, though it would be if tested alone, or half of its rows got worse."""


class RuleMoves(NamedTuple):
    """What became of the rules that one row has in both runs."""

    same_rules: bool
    """It has no others, so its verdicts and scores can be compared too."""
    kept: tuple[bool, bool] | None
    """Whether it kept them all, before and now. None if there are none."""
    newly_broken: tuple[str, ...]
    mended: tuple[str, ...]


class RulePairs:
    """Rules are matched row by row, since each row may have its own."""

    def __init__(self) -> None:
        self._measures: dict[Key, Measure] = {}
        self._was: dict[Key, Key] = {}
        self._retested: set[Key] = set()
        self._gone: set[Key] = set()

    def add(self, old: Grade, new: Grade) -> RuleMoves:
        before, after = _uses(old), _uses(new)
        if not (before and after):
            return RuleMoves(True, None, (), ())
        for rule in [rule for rule in (*before, *after) if rule.id == EMPTY_REPLY]:
            for uses, grade in ((before, old), (after, new)):
                broken = uses.get(rule, Counter())["broken"]
                uses[rule] = Counter(broken=broken, kept=(len(grade.turns) or 1) - broken)
        matches = _matches(before, after)
        old_ids, new_ids = ({rule.id for rule in rules} for rules in (before, after))
        self._retested |= {rule[:2] for rule in after.keys() - matches if rule.id in old_ids}
        unmatched = before.keys() - matches.values()
        self._gone |= {rule[:2] for rule in unmatched if rule.id not in new_ids}
        newly_broken, mended = [], []
        for rule, earlier in matches.items():
            self._was[rule[:2]] = earlier[:2]
            was, now = _broken_share(before[earlier]), _broken_share(after[rule])
            applied = was or now or before[earlier]["kept"] or after[rule]["kept"]
            if was is None or now is None or not applied:
                continue
            if rule[:2] not in self._measures:
                self._measures[rule[:2]] = Measure(rule.id, higher_is_better=False)
            self._measures[rule[:2]].add(was, now, new.group)
            newly_broken += [rule.id] * (now > 0 == was)
            mended += [rule.id] * (was > 0 == now)
        kept = (
            not (old.reason or any(before[rule]["broken"] for rule in matches.values())),
            not (new.reason or any(after[rule]["broken"] for rule in matches)),
        )
        return RuleMoves(
            same_rules=len(matches) == len(after) and not unmatched,
            kept=kept if matches else None,
            newly_broken=tuple(newly_broken),
            mended=tuple(mended),
        )

    @property
    def measures(self) -> list[Measure]:
        """For each rule, the share of a row's replies that broke it."""
        return list(self._measures.values())

    def edited(self) -> set[str]:
        """The baseline's ids of the rules that are gone, reworded or tested differently."""
        reworded = {was for now, was in self._was.items() if was != now}
        return {id for id, _ in self._gone | self._retested | reworded}

    def changes(
        self,
        before: Iterable[CriterionTotals],
        after: Iterable[CriterionTotals],
        tests: Iterable[Tested],
        alpha: float,
    ) -> list[RuleChange]:
        """`tests` are those of `measures`. The worse and suspect lead, and then the most broken."""
        old, new = ({(one.id, one.text): one for one in totals} for totals in (before, after))
        tested = dict(zip(self._measures, tests, strict=True))
        for key in (key for key in tested if key[0] == EMPTY_REPLY):
            for totals in (old, new):
                totals.setdefault(key, _never_broken(key, len(tested[key].measure.groups)))
        found = [self._change(key, old, one, tested.get(key), alpha) for key, one in new.items()]
        found += self._removed(old)
        return sorted(found, key=lambda rule: (rule.answer != "worse", not rule.suspect))

    def _change(
        self,
        key: Key,
        old: Mapping[Key, CriterionTotals],
        after: CriterionTotals,
        test: Tested | None,
        alpha: float,
    ) -> RuleChange:
        rule = RuleChange(id=after.id, text=after.text, after=after)
        if key in self._retested and key not in self._was:
            return rule.replace(answer="tested_differently")
        if (before := old.get(self._was.get(key, key))) is None:
            return rule.replace(answer="added")
        if test is None or not after.applied:
            answer = "too_few_rows" if after.applied else "untested"
            return rule.replace(before=before, answer=answer)
        gains, groups = test.measure.gains, test.measure.groups
        half_worse = 2 * int((gains < 0).sum() - (gains > 0).sum()) >= len(gains)
        undecided = test.answer == "too_few_rows"
        return rule.replace(
            before=before,
            answer=test.answer,
            p_value=test.p_value,
            p_better=test.p_better,
            suspect=undecided and (half_worse or drop_p_value(gains, groups) <= alpha),
        )

    def _removed(self, old: Mapping[Key, CriterionTotals]) -> Iterator[RuleChange]:
        gone = self._gone - set(self._was.values())
        for key, one in old.items():
            if key in gone:
                yield RuleChange(id=one.id, text=one.text, answer="removed", before=one)


def _uses(grade: Grade) -> dict[Rule, Counter[str]]:
    """For each rule, how many of the row's replies are in each state."""
    uses = defaultdict[Rule, Counter[str]](Counter)
    for rule, state in grade.checks:
        uses[rule][state] += 1
    return dict(uses)


def _matches(before: Iterable[Rule], after: Iterable[Rule]) -> dict[Rule, Rule]:
    """The baseline's rule for each that it tested in the same way. New words may bring a new id."""
    by_id = {(rule.id, rule.test): rule for rule in before}
    by_test = {rule.test: rule for rule in by_id.values()}
    found = ((rule, by_id.get((rule.id, rule.test), by_test.get(rule.test))) for rule in after)
    return {rule: earlier for rule, earlier in found if earlier}


def _broken_share(states: Counter[str]) -> float | None:
    """A reply that the rule does not apply to has not broken it. A trigger may be the reply's."""
    judged = states.total() - states["unscored"]
    return states["broken"] / judged if judged else None


def _never_broken(key: Key, rows: int) -> CriterionTotals:
    id, text = key
    return CriterionTotals(
        id=id, text=text, status="kept", applied=rows, broken=0, unscored=0, break_rate=None
    )
