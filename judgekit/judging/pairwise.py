"""Which of two responses is better: head to head in both orders, or from their own scores."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from judgekit.heads.model import States
from judgekit.judging.distribution import Distribution, least_mass, logit, sigmoid, weakest
from judgekit.judging.history import fitted
from judgekit.judging.member import Member, Notes, Unscored, every
from judgekit.judging.panel import Panel
from judgekit.judging.pointwise import reads
from judgekit.judging.questions import Asker, main_answers
from judgekit.judging.taught import mean_states, pair_states
from judgekit.judging.write import write
from judgekit.results.model import Method, Result, Vote, Winner
from judgekit.results.preferences import disagree
from judgekit.rubric.case import Case
from judgekit.rubric.prompts import answers_of

SUREST_LEAD = 0.98
"""Two separate scores never prove a winner, and must not drown other opinions when pooled."""


@dataclass(frozen=True)
class Preference:
    log_odds: float
    """That A is better. Swapping the responses negates it exactly."""
    method: Method | None = None
    votes: tuple[Vote, ...] = ()
    disputed: bool = False
    mass: float | None = None
    states: States = field(default_factory=dict)
    settled: bool = False
    """A precondition decided it, and no taught head may reverse that."""

    @property
    def p_a(self) -> float:
        return round(sigmoid(self.log_odds), 6)

    def winner(self, tie_margin: float) -> Winner:
        if sigmoid(abs(self.log_odds)) - 0.5 <= tie_margin:
            return "TIE"
        return "A" if self.log_odds > 0 else "B"

    def cast(self, vote: Vote, tie_margin: float) -> Vote:
        """This preference as one vote behind another."""
        return vote.replace(winner=self.winner(tie_margin), p_a=self.p_a, votes=self.votes)


def pooled(parts: Sequence[Preference], votes: Sequence[Vote]) -> Preference:
    """Several opinions' mean log-odds."""
    return Preference(
        log_odds=fmean(part.log_odds for part in parts),
        method=weakest(part.method for part in parts),
        votes=tuple(votes),
        disputed=disagree(votes) or any(p.disputed for p in parts),
        mass=min((part.mass for part in parts if part.mass is not None), default=None),
        states=mean_states([part.states for part in parts]),
    )


async def head_to_head(case: Case, panel: Panel, notes: Notes) -> Preference:
    async def ask(member: Member, attempt: int) -> Preference:
        asker = Asker(member, notes, attempt)
        return await fitted(case, lambda shown: _both_orders(shown, asker, panel.layers), notes)

    opinions = await panel.opinions(ask)
    given = [o.value for o in opinions if not isinstance(o.value, Unscored)]
    if len(opinions) == 1:
        return given[0]
    margin = panel.settings.tie_margin
    votes = [
        o.vote() if isinstance(o.value, Unscored) else o.value.cast(o.vote(), margin)
        for o in opinions
    ]
    return pooled(given, votes)


async def _both_orders(case: Case, asker: Asker, layers: tuple[int, ...]) -> Preference:
    """A judge's liking for a position is the same in both orders, and cancels in the log-odds."""
    orders = [case, case.about(responses=(case.sample.responses or ())[::-1])]
    if reads(case, asker.member):
        answers = await main_answers(orders, asker)
        states = await pair_states(orders, asker, layers)
    else:
        answers, states = await every(_written(order, asker) for order in orders), {}
    draws = asker.member.settings.draws or 1
    first_ab, first_ba = (logit(_first_is_better(answer, draws)) for answer in answers)
    votes = (
        Preference(first_ab).cast(Vote(kind="order", name="AB"), 0),
        Preference(-first_ba).cast(Vote(kind="order", name="BA"), 0),
    )
    method = weakest(answer.method for answer in answers)
    mass = least_mass(answers)
    return Preference((first_ab - first_ba) / 2, method, votes, mass=mass, states=states)


async def _written(case: Case, asker: Asker) -> Distribution:
    seen = await write(case, asker)
    value = (answers_of(case.rubric.spec) or {})[seen.card["winner"]]
    return Distribution({value: 1.0}, 1.0, "json")


def _first_is_better(answer: Distribution, draws: int) -> float:
    """A few votes are not certainty: each side starts with half a vote."""
    if answer.method in ("profile", "logprobs"):
        return answer.mean
    votes = draws * answer.mass if answer.method == "sampled" else 1
    return (answer.mean * votes + 0.5) / (votes + 1)


def behind_precondition(
    found: Preference, case: Case, scores: Mapping[int, float], tie_margin: float
) -> Preference:
    """Where a response falls short of the precondition, its two `scores` name the winner."""
    assert case.rubric.precondition
    least, scale = case.least_precondition, case.rubric.precondition.spec.scale
    each = [
        Vote(kind="response", name=str(n), score=s, passed=s >= least) for n, s in scores.items()
    ]
    vote = Vote(kind="rubric", name=case.rubric.precondition.name, votes=tuple(each))
    a, b = scores.values()
    lead = (a - b) / (scale.max - scale.min if scale else max(abs(a), abs(b), 1))
    own = Preference(_log_odds(lead))
    both_short = max(a, b) < least  # The less bad of two is no model answer.
    found = replace(found, disputed=found.disputed or both_short)
    if min(a, b) >= least or (both_short and own.winner(tie_margin) == "TIE"):
        return replace(found, votes=(*found.votes, vote))
    vote = vote.replace(winner=own.winner(tie_margin), p_a=own.p_a)
    agreed = found.log_odds * own.log_odds > 0
    log_odds = max(own.log_odds, found.log_odds * agreed, key=abs)
    return replace(found, log_odds=log_odds, votes=(*found.votes, vote), settled=True)


def from_scores(a: Result, b: Result) -> Preference:
    """The chance that a draw from A's scores beats one from B's."""
    for result in (a, b):
        if result.reason or result.score is None:
            message = result.error or f"{result.rubric.name} gives no score to compare."
            raise Unscored(result.reason or "rule_error", message)
    lead = _lead(a, b) * (1 if a.rubric.higher_is_better else -1)
    if _ruled_out(a) != _ruled_out(b):
        sign, loser = (1, b) if _ruled_out(b) > _ruled_out(a) else (-1, a)
        lead = sign * max(sign * lead, 2 * (loser.confidence or 1) - 1)
    disputed = any("disputed" in result.review_reasons for result in (a, b))
    disputed |= bool((a if lead > 0 else b).critical)  # The less bad of two is no model answer.
    method = weakest(result.method for result in (a, b))
    return Preference(_log_odds(lead), method, disputed=disputed)


def _log_odds(lead: float) -> float:
    """Of A's lead, from -1 to 1."""
    return logit(0.5 + min(abs(lead), SUREST_LEAD) / 2) * (1 if lead > 0 else -1)


def _ruled_out(result: Result) -> tuple[bool, bool]:
    """A veto, or failing by a criterion, loses whatever the scores."""
    return result.vetoed, bool(result.criteria) and result.passed is False


def _lead(a: Result, b: Result) -> float:
    """P(A is higher) - P(B is higher). Without distributions it grows with the gap in scores."""
    of_a, of_b = _scores(a), _scores(b)
    if of_a and of_b:
        return _beats(of_a, of_b) - _beats(of_b, of_a)
    x, y = a.score or 0, b.score or 0
    low, high = a.rubric.scale or (0, max(abs(x), abs(y), 1))
    return math.tanh(4 * (x - y) / (high - low))


def _beats(one: Mapping[float, float], other: Mapping[float, float]) -> float:
    return sum(p * q for x, p in one.items() for y, q in other.items() if x > y)


def _scores(result: Result) -> dict[float, float] | None:
    """The distribution of a result's score, if it is known. A card's is its dimensions' mean's."""
    parts = [d.distribution for d in result.dimensions.values()] or [result.distribution]
    if result.rubric.scale is None or result.method == "json":
        return None
    totals = {0.0: 1.0}
    for distribution in parts:
        summed: defaultdict[float, float] = defaultdict(float)
        for value, share in (distribution or {}).items():
            for total, p in totals.items():
                summed[round(total + float(value), 6)] += p * share
        totals = summed
    return {round(total / len(parts), 6): p for total, p in totals.items()}
