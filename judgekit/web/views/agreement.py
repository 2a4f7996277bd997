"""How often the judge agrees with people, and people with each other."""

from collections import defaultdict
from itertools import combinations
from statistics import fmean

from judgekit.results.labels import Answer, misses_label, verdict_of
from judgekit.results.model import UNFINISHED, Result
from judgekit.results.ratings import Ratings
from judgekit.results.series import Series
from judgekit.statistics.intervals import Estimate
from judgekit.values import Value


class Agreement(Value):
    judge: Estimate | None
    """With a reviewer of the row, or with its settlement, where the judge gave a verdict."""
    commonest: float | None
    """The same figure for a judge that always gives the commonest answer."""
    reviewers: Estimate | None
    """Between two reviewers of a row, before any settlement: the mark for a judge to reach."""
    disputed: int
    """Rows on which reviewers differ, and that nobody has settled."""


class AgreementTally:
    """Every reviewer's first answer counts.

    Against a majority the judge would be spared the rows on which people split, and its figure
    could not stand beside theirs.
    """

    def __init__(self) -> None:
        self._judge, self._reviewers, self._disputed = Series(), Series(), 0
        self._answers = defaultdict[Answer, float](float)

    def add(self, ratings: Ratings, verdict: Answer | None, group: str) -> None:
        self._disputed += ratings.disputed
        ratings = ratings.blind
        if pairs := list(combinations(ratings.labels, 2)):
            self._reviewers.add(fmean(one.label == other.label for one, other in pairs), group)
        answers = [ratings.settlement] if ratings.settlement else ratings.labels
        if answers and verdict is not None:
            self._judge.add(fmean(answer.label == verdict for answer in answers), group)
            for answer in answers:
                self._answers[answer.label] += 1 / len(answers)

    def agreement(self) -> Agreement:
        judge = self._judge.rate()
        return Agreement(
            judge=judge,
            commonest=max(self._answers.values()) / judge.n if judge else None,
            reviewers=self._reviewers.rate(),
            disputed=self._disputed,
        )


def is_wrong(result: Result, ratings: Ratings) -> bool:
    """Whether the verdict goes against the reviewers' or, with none, the row's own label."""
    if not ratings:
        return misses_label(result)
    verdict, decided = verdict_of(result, ratings.pair), ratings.blind.decided
    return verdict is not None and decided is not None and decided.label != verdict


def is_flagged(result: Result) -> bool:
    """Whether it needs a person, and not a rerun or a mended row."""
    if result.reason in UNFINISHED or result.reason == "bad_row":
        return False
    return result.needs_review or bool(result.critical) or result.status == "unscored"
