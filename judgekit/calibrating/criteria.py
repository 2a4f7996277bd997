"""Golden rows of a rubric with criteria. A row is as good as the least kept of those labelled."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from judgekit.calibrating.labels import is_quoted_in, named, unknown
from judgekit.calibrating.opinions import Opinions
from judgekit.calibrating.rows import Answer, LabelledRow, group_numbers, least_of
from judgekit.calibration.apply import was_escalated
from judgekit.calibration.figures import CriterionAgreement
from judgekit.calibration.model import Rule
from judgekit.errors import InputError
from judgekit.heads.numbers import of_criterion
from judgekit.judging.taught import kept_odds
from judgekit.results.model import CriterionResult, Result
from judgekit.samples.fields import listed
from judgekit.statistics.intervals import rate_interval

LEAST_LABELS = 5
"""A criterion with fewer has no figure of its own."""


def by_criteria(opinions: Opinions) -> Opinions:
    """Each row scored by its criteria's probabilities, unless its label is about the score.

    Where only criteria are labelled, each label becomes a row of its own if the rubric passes by
    its score, or if nearly every row would have the same label.
    """
    cases = opinions.cases
    labelled = [case for case in cases if case.label not in (None, "TIE")]
    if not opinions.rubric.higher_is_better or any(case.label not in (0, 1) for case in labelled):
        return opinions
    by_score = any(
        turn.passed is not False and not turn.reason and any(c.broken for c in turn.criteria)
        for case in cases
        for turn in _turns(case)
    )
    if by_score and not any(case.kept for case in labelled):
        return opinions
    notes = list(_left_out(labelled))
    if by_score or is_lopsided(labelled):
        if whole := sum(not case.partial for case in labelled):
            notes.append(f"Rows pass by their score, so their own labels are kept apart: {whole}.")
        cases, opinions = one_by_one(labelled), replace(opinions, unit="criterion")
    scored = list(map(_scored, cases))
    if notes and not any(c.answers for c in scored if c.label is not None):
        raise InputError(f"No labelled criterion has a verdict. {' '.join(notes)}")
    return replace(opinions, cases=scored, notes=notes)


def one_by_one(cases: Sequence[LabelledRow]) -> list[LabelledRow]:
    return [
        replace(case, label=kept, kept={key: kept}, partial=True, criterion=key, ratings=())
        for case in cases
        for key, kept in case.kept.items()
    ]


def is_lopsided(cases: Sequence[LabelledRow]) -> bool:
    """Whether only criteria are labelled, and their labels are more evenly split than rows'."""

    def skew(rows: Sequence[LabelledRow]) -> float:
        return abs(sum(row.label == 1 for row in rows) / len(rows) - 0.5)

    return bool(cases) and all(c.partial for c in cases) and skew(one_by_one(cases)) < skew(cases)


def _turns(case: LabelledRow) -> Sequence[Result]:
    return case.turns or ([case.result] if case.result else [])


def _covered(case: LabelledRow, key: str) -> list[str]:
    """The criteria that a label is about. A rule may have been compiled to several, or to none."""
    assert case.result
    criteria = case.result.criteria
    ids = named(key, criteria)
    if not ids and criteria and not is_quoted_in(key, case.result.sample.persona or ""):
        raise unknown(key, [c.id for c in criteria], case.where)
    texts = {c.text for c in criteria if c.id in ids}
    parts = (c.id for c in criteria if c.text in texts and c.id not in case.kept)
    return ids + [id for id in parts if re.fullmatch(rf"{re.escape(key)}-\d+", id)]


def _left_out(cases: Sequence[LabelledRow]) -> Iterator[str]:
    judged = (case for case in cases if case.result and case.result.criteria)
    if keys := [key for case in judged for key in case.kept if not _covered(case, key)]:
        yield (
            "Labelled rules that were not compiled, and so count as judged kept: "
            f"{len(set(keys))} ({listed(sorted(set(keys)))})."
        )


def _answers(case: LabelledRow) -> Iterator[Answer]:
    """The judge's own, whatever calibration was applied since."""
    examples = iter(case.examples)
    for number, turn in enumerate(_turns(case)):
        example = None if turn.reason else next(examples, None)
        for given in turn.criteria:
            own, inputs = given, None
            if given.raw_probability is not None:
                own = given.replace(probability=given.raw_probability)
            if own.applied and not own.checked:
                inputs = example.criteria[own.id] if example else of_criterion(own.kept, {})
            yield Answer(own, number, inputs)
        if turn.vetoed and not any(criterion.broken for criterion in turn.criteria):
            yield Answer(CriterionResult(id="", text="", verdict="unmet", checked=True), number)


def _scored(case: LabelledRow) -> LabelledRow:
    result = case.result
    assert result
    if was_escalated(result) and case.label is not None:
        raise InputError(
            f"Row {case.id} has the criteria of the judge that it was escalated to. Name the "
            "--judge to calibrate."
        )
    if case.score is None:
        return case
    answers, covers = list(_answers(case)), {key: _covered(case, key) for key in case.kept}
    labels = [(ids, case.kept[key]) for key, ids in covers.items()]
    if case.partial and (result.sample.response or "").strip():
        about = {id for ids in covers.values() for id in ids}
        whole = case.criterion is None and all(
            each.own.id in about for each in answers if each.own.applied
        )
        answers = [each for each in answers if each.own.id in about]
        case = replace(case, partial=not whole)
    elif not case.partial and case.label in (0, 1):
        labels.append(([each.own.id for each in answers], bool(case.label)))
    score, vetoed = least_of(answers, [a.own.kept for a in answers], result.allowed_failures)
    if not vetoed and any(each.own.verdict == "unscored" for each in answers):
        return replace(case, score=None, side=None, reason="unscored criteria")
    side = float(score > 0.5 and not vetoed)
    return replace(case, score=score, vetoed=vetoed, side=side, answers=_learning(answers, labels))


def _learning(answers: list[Answer], labels: Sequence[tuple[list[str], bool]]) -> list[Answer]:
    """A label of `kept` holds for all that it covers. One of `broken` is laid on the least kept."""
    for ids, kept in labels:
        own = [at for at, each in enumerate(answers) if each.own.id in ids]
        free = [at for at in own if answers[at].inputs and answers[at].lesson is None]
        if not kept:
            explained = any(answers[at].lesson is False or answers[at].vetoes for at in own)
            free = [] if explained else sorted(free, key=lambda at: answers[at].own.kept)[:1]
        for at in free:
            answers[at] = answers[at]._replace(lesson=kept)
    return answers


class _Tested(NamedTuple):
    case: LabelledRow
    criterion: CriterionResult
    label: bool
    own: bool
    calibrated: bool


def _tested(case: LabelledRow, rule: Rule) -> Iterator[_Tested]:
    """Each labelled criterion. A row's label speaks for them if it is a pass, or there is one."""
    if not (case.answers and case.result):
        return
    labels = {tuple(_covered(case, key)): kept for key, kept in case.kept.items()}
    applied = list(dict.fromkeys(a.own.id for a in case.answers if a.own.applied and a.own.id))
    speaks = case.label == 1 or (case.label == 0 and len(case.result.criteria) == 1)
    if speaks and not case.partial and not case.result.allowed_failures:
        named_ids = {id for ids in labels for id in ids}
        labels |= {(id,): bool(case.label) for id in applied if id not in named_ids}

    def is_kept(answer: Answer) -> bool:
        if rule.head and answer.inputs:
            return bool(expit(kept_odds(rule.head, answer.inputs)) > 0.5)
        return answer.own.kept > 0.5

    for ids, label in labels.items():
        if answers := [each for each in case.answers if each.own.id in ids]:
            own = all(each.own.kept > 0.5 for each in answers)
            shown = min((each.own for each in answers), key=lambda c: (c.id, not c.applied))
            yield _Tested(case, shown, label, own, all(map(is_kept, answers)))


def agreement_by_criterion(
    cases: Sequence[LabelledRow], unseen: Mapping[str, Rule], shipped: Rule
) -> tuple[list[CriterionAgreement], int]:
    """The worst first, and how many have too few labels. `unseen` has a rule for each group that
    the `shipped` one was fitted on."""
    by_rule = defaultdict(list)
    for case in cases:
        for one in _tested(case, unseen.get(case.group, shipped)):
            by_rule[one.criterion.id, one.criterion.text].append(one)
    found = [_agreement(each) for each in by_rule.values() if len(each) >= LEAST_LABELS]
    found.sort(key=lambda one: (one.agreement.value, -one.agreement.n, one.id))
    return found, len(by_rule) - len(found)


def _agreement(tested: Sequence[_Tested]) -> CriterionAgreement:
    labels, own, said = np.array([(t.label, t.own, t.calibrated) for t in tested]).T
    groups = group_numbers([each.case for each in tested])
    return CriterionAgreement(
        id=tested[0].criterion.id,
        text=tested[0].criterion.text,
        checked=any(each.criterion.checked for each in tested),
        agreement=rate_interval(said == labels, groups),
        uncalibrated=np.mean(own == labels),
        baseline=max(labels.mean(), 1 - labels.mean()),
        broken=np.sum(~labels),
        missed=np.sum(said & ~labels),
        false_alarms=np.sum(labels & ~said),
    )
