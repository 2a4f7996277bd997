"""The pairs of a comparison that can be trusted, as a chosen and a rejected response."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from judgekit.errors import InputError
from judgekit.exporting.model import Job, doubt
from judgekit.results.labels import overturns_label
from judgekit.results.model import Result, Vote
from judgekit.results.preferences import disagree, pair_of
from judgekit.results.ratings import Ratings

Pair = tuple[int, int]


@dataclass(frozen=True)
class Preference:
    chosen: int
    rejected: int
    """Indexes into `sample.responses`."""
    probability: float = 1.0
    """That the chosen response is the better one: the soft label."""
    gap: float = 0
    """Where each response has a score, the chosen one's lead as a share of the scale."""
    said: Ratings = Ratings()  # noqa: RUF009 (It is frozen.)
    """Empty unless people made the choice."""
    by_input: bool = False

    @property
    def margin(self) -> float:
        return round(self.gap if self.gap > 0 else 2 * self.probability - 1, 6)

    def texts(self, result: Result) -> tuple[str, str]:
        responses = result.sample.responses or ()
        return responses[self.chosen], responses[self.rejected]


def preferences(result: Result, rated: Sequence[Ratings], job: Job) -> Iterator[Preference]:
    if result.sample.responses is None and result.reason != "bad_row":
        raise InputError(
            f"Row {result.id} has a single response, so nothing was preferred. Export the results "
            "of `judgekit compare`, or choose the format contrastive, golden or csv."
        )
    seen: set[tuple[str, str]] = set()
    for pair in _by_people(result, rated, job) if rated else _unreviewed(result, job):
        chosen, rejected = texts = pair.texts(result)
        if chosen == rejected:
            job.leave_out("tie")
        elif texts not in seen:
            seen.add(texts)
            yield pair


def _by_people(result: Result, rated: Sequence[Ratings], job: Job) -> Iterator[Preference]:
    chosen = []
    for said in rated:
        if said.decided and (order := said.decided.preference):
            chosen.append(order)
            yield Preference(*order, said=said)
        else:
            job.leave_out("tie" if said.decided else "reviewers_split")
    # The rest of a ranking is trusted only if people bore it out.
    ranking = result.ranking or ()
    wanted = len(ranking) > 2 and job.pairs == "all" and not job.people_only
    if wanted and chosen and all(_follows(order, ranking) for order in chosen):
        labelled = [set(said.pair) for said in rated]
        votes = (vote for vote in _pair_votes(result) if set(pair_of(vote)) not in labelled)
        yield from _ranked(result, [*votes], job)


def _unreviewed(result: Result, job: Job) -> Iterator[Preference]:
    ranking, label = result.ranking or (), result.sample.label
    if job.conflicts == "label" and overturns_label(result):
        if label == "TIE":
            job.leave_out("tie")
        else:
            yield Preference(*((0, 1) if label == "A" else (1, 0)), by_input=True)
    elif why := doubt(result):
        job.leave_out(why)
    elif len(ranking) > 2:
        votes = _pair_votes(result)
        if job.pairs == "best-worst":
            votes = [vote for vote in votes if set(pair_of(vote)) == {ranking[0], ranking[-1]}]
        if not votes:
            job.leave_out("unscored")
        yield from _ranked(result, votes, job)
    elif result.winner is None:
        job.leave_out("unscored")
    elif job.too_unsure(result.confidence):
        job.leave_out("low_confidence")
    else:
        yield _by_judge((0, 1), result, result)


def _ranked(result: Result, votes: Sequence[Vote], job: Job) -> Iterator[Preference]:
    for vote in votes:
        pair = _by_judge(pair_of(vote), vote, result)
        if vote.winner in (None, "TIE"):
            job.leave_out("tie" if vote.winner else "unscored")
        elif _is_disputed(vote):
            job.leave_out("disputed")
        elif not _follows((pair.chosen, pair.rejected), result.ranking or ()):
            job.leave_out("against_ranking")
        elif job.too_unsure(pair.probability):
            job.leave_out("low_confidence")
        else:
            yield pair


def _by_judge(indexes: Pair, verdict: Result | Vote, result: Result) -> Preference:
    a, b = indexes
    pair = Preference(a, b) if verdict.winner == "A" else Preference(b, a)
    if (p_a := verdict.p_a) is not None:
        pair = replace(pair, probability=round(p_a if pair.chosen == a else 1 - p_a, 6))
    alone = (vote for vote in verdict.votes if vote.kind == "response")
    scores = {int(vote.name): vote.score for vote in alone if vote.score is not None}
    if len(scores) < 2 or result.rubric.scale is None:
        return pair
    low, high = result.rubric.scale
    gap = (scores[pair.chosen] - scores[pair.rejected]) / (high - low)
    return replace(pair, gap=gap if result.rubric.higher_is_better else -gap)


def _is_disputed(vote: Vote) -> bool:
    """The two orders of one question may differ, but judges, rubrics and passes may not."""
    opinions = [v for v in vote.votes if v.kind in ("judge", "rubric", "pass") and v.winner]
    return vote.disputed or disagree(opinions) or any(map(_is_disputed, opinions))


def _follows(order: Pair, ranking: Sequence[int]) -> bool:
    return ranking.index(order[0]) < ranking.index(order[1])


def _pair_votes(result: Result) -> list[Vote]:
    return [vote for vote in result.votes if vote.kind == "pair"]
