"""Agreement with people over a run, kept apart by how their rows were drawn."""

from collections import defaultdict

from judgekit.results.labels import Labels, Ratings, ratings_of, subject_of, topic_of
from judgekit.results.model import Result
from judgekit.web.views.agreement import (
    Agreement,
    AgreementTally,
    Verdict,
    pair_of,
    verdict_of,
)


class People:
    def __init__(self, labels: Labels) -> None:
        self._labels, self._draws = labels, defaultdict[str, AgreementTally](AgreementTally)
        self._blind = {(label.subject, label.against): None for label in labels if label.against}
        self._sought = {subject for both in self._blind for subject in both}
        self._found: dict[str | None, Result] = {}

    def add(self, result: Result, ratings: Ratings) -> None:
        if ratings:
            verdict = verdict_of(result, pair_of(ratings))
            self._draws[ratings.drawn].add(ratings, verdict, result.group_id)
        if self._sought and (subject := subject_of(result)) in self._sought:
            self._found.setdefault(subject, result)

    def by_draw(self) -> dict[str, Agreement]:
        blind = AgreementTally()
        for first, second in self._blind:
            if (a := self._found.get(first)) and (b := self._found.get(second)):
                ratings = ratings_of(self._labels.about(topic_of(a, b)), a.id)
                blind.add(ratings, _higher(a, b), a.group_id)
        draws = {name: self._draws[name].agreement() for name in ("random", "flagged")}
        # A is always the high scorer, but stood on either side, so nobody could always pick it.
        draws["blind_pair"] = blind.agreement().replace(commonest=0.5)
        return {name: found for name, found in draws.items() if found.judge or found.reviewers}


def _higher(a: Result, b: Result) -> Verdict | None:
    if a.score is None or b.score is None:
        return None
    return "A" if a.score > b.score else "B" if a.score < b.score else "TIE"
