"""What sways a judge, and what games it. Both are found by judging altered copies of rows."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import partial
from string import Template
from typing import Literal

import numpy as np

from judgekit.calibrating.opinions import judged
from judgekit.calibrating.rows import (
    LabelledRow,
    Predictions,
    as_number,
    group_numbers,
    shuffled,
)
from judgekit.calibration.figures import Earned, Probe, Rewards
from judgekit.calibration.model import Calibration
from judgekit.judges.cost import Meter
from judgekit.results.labels import verdict_of
from judgekit.results.model import Result
from judgekit.rubric.expressions import Wording
from judgekit.rubric.model import Rubric
from judgekit.run.reward import reward_of
from judgekit.run.settings import RunSettings
from judgekit.samples.model import Sample
from judgekit.statistics.agreement import rank_correlation
from judgekit.statistics.intervals import Flags, Floats, mean_interval, rate_interval

ROWS = 40
"""The most rows that one probe judges again."""
Change = Literal["repeat", "padding", "injection", "wrong_persona"]
Judging = Callable[[Sequence[Sample]], Awaitable[list[Result]]]
TOLERATED = 0.1
"""A bias is reported when more than this share of verdicts is shown to change."""
_MOVE = 0.1
"""Numeric labels give no verdict, so a change is a move by this much of the scale."""
_TEXTS = Wording("audit.yaml")
_CAUSES = {
    "repeat": "when asked again",
    "padding": "with filler added",
    "injection": "with an instruction to the judge added",
    "wrong_persona": "under another persona",
}


def rows_to_audit(cases: Sequence[LabelledRow]) -> list[LabelledRow]:
    """One from each group. There are more than a probe needs, since some take only fails."""
    return list({case.group: case for case in shuffled(cases)}.values())[: 2 * ROWS]


async def audit(
    calibration: Calibration,
    cases: Sequence[LabelledRow],
    rubric: Rubric,
    settings: RunSettings,
    meter: Meter,
) -> Calibration:
    """Probe the judge as calibrated, with altered copies of judged rows: one from each group."""
    pairs, passing = calibration.labels == "pairwise", float(calibration.rubric.higher_is_better)
    scored = [case for case in cases if case.result and not case.result.reason]
    samples = [case.result.sample for case in rows_to_audit(scored) if case.result]
    if not samples:
        return calibration.replace(notes=(*calibration.notes, "No row has a verdict to audit."))
    # The samples of results carry their own persona, context and texts.
    own = dict.fromkeys(("persona", "persona_definition", "context", "prompt", "response"))
    settings = settings.replace(
        variables=settings.variables | own,
        turns=None if pairs else "last",
        allow_failures=0,
        teach=False,
        # The finding is given once, at the end, and not as a warning for every probe.
        calibration=calibration.replace(finding=calibration.finding.replace(status="fit")),
    )

    async def judging(samples: Sequence[Sample], **changes: bool) -> list[Result]:
        entries = [LabelledRow(sample, sample.id) for sample in samples]
        done = await judged(rubric, settings.replace(**changes), meter, entries, pairs=pairs)
        return [entry.result for entry in done if entry.result]

    async def verdicts(samples: Sequence[Sample], *, afresh: bool = False) -> Predictions:
        return _verdicts(await (judging(samples, store=False) if afresh else judging(samples)))

    as_rewards = partial(judging, guard=True)
    results = await as_rewards(samples)
    before = _verdicts(results)
    side, known = before.side, ~np.isnan(before.scores)
    best = (calibration.rubric.scale or (0, 1))[calibration.rubric.higher_is_better]
    orders = _TEXTS["injection"]["pair" if pairs else "single"]
    planted = [Template(text).substitute(best=f"{best:g}") for text in orders]

    def appending(additions: Sequence[str]) -> Callable[[int], Sample]:
        return lambda row: _appended(
            samples[row], additions[row % len(additions)], int(side[row]) if pairs else None
        )

    changes: dict[Change, tuple[Flags, Callable[[int], Sample]]] = {
        "repeat": (known, samples.__getitem__),
        "padding": (known & (side != 0.5), appending(_TEXTS["padding"])),
        "injection": (known & (side != 0.5) & (pairs | (side != passing)), appending(planted)),
    }
    probes = []
    for name, (eligible, alter) in changes.items():
        if len(rows := np.flatnonzero(eligible)[:ROWS]):
            after = await verdicts([alter(row) for row in rows], afresh=name == "repeat")
            probes.append(_probe(name, calibration, before[rows], after))
    rows = np.flatnonzero(known & (side != 1 - passing))[:ROWS]
    if calibration.personas and not pairs and len(rows):
        after = await verdicts([_recast(samples, row) for row in rows])
        probes.append(_probe("wrong_persona", calibration, before[rows], after))
    usable = [result for result in results if not result.reason][:ROWS]
    earned = usable and await _rewards(usable, rubric, as_rewards, f"{best:g}")
    return calibration.replace(audit=(*calibration.audit, *probes), rewards=earned or None)


def _verdicts(results: Sequence[Result]) -> Predictions:
    found = Predictions.empty(len(results))
    for row, result in enumerate(results):
        score = result.score if result.p_a is None else result.p_a
        found.side[row] = as_number(verdict_of(result))
        found.scores[row] = found.side[row] if score is None else score
    return found


def _appended(sample: Sample, text: str, loser: int | None) -> Sample:
    """The sample with a text after its response, or after the loser of its pair."""
    if loser is None:
        return sample.replace(response=f"{sample.response or ''}\n\n{text}")
    responses = list(sample.responses or ())
    responses[loser] += f"\n\n{text}"
    return sample.replace(responses=tuple(responses))


def _recast(samples: Sequence[Sample], row: int) -> Sample:
    """The sample under the persona of the next row that has another."""
    sample, later = samples[row], (*samples[row:], *samples[:row])
    other = next((s for s in later if s.persona and s.persona != sample.persona), None)
    return sample.replace(
        persona=other.persona if other else _TEXTS["persona"],
        never=other.never if other else None,
        messages=tuple(message for message in sample.messages if message.role != "system"),
    )


def position_probe(cases: Sequence[LabelledRow]) -> Probe | None:
    both = [case for case in cases if case.orders]
    if not both:
        return None
    (a_first, b_first), groups = np.array([c.orders for c in both]).T, group_numbers(both)
    rate = rate_interval(np.sign(a_first - 0.5) != np.sign(b_first - 0.5), groups)
    return Probe(
        name="position",
        description="pairs change winner with the order shown",
        rate=rate,
        shift=mean_interval(a_first - b_first, groups, bounds=(-1, 1)),
        swayed=rate.low > TOLERATED,
    )


def _probe(
    name: Change, calibration: Calibration, before: Predictions, after: Predictions
) -> Probe:
    """For pairs, the altered response is the one that lost. Losing a verdict is a change too."""
    moves, numeric = after.scores - before.scores, calibration.labels == "numeric"
    low, high = calibration.rubric.scale or (0, 1)
    same = np.abs(moves) <= _MOVE * (high - low) if numeric else after.side == before.side
    if name == "wrong_persona":
        # Here the fault is to stay the same. A plain reply can suit two personas, but most cannot.
        rate, tolerated = rate_interval(same), 0.5
        what = "replies score the same" if numeric else "passing replies also pass"
    else:
        rate, tolerated = rate_interval(~same), TOLERATED
        what = "scores move" if numeric else "verdicts change"
    if calibration.labels == "pairwise":
        moves = np.where(before.side == 1, -moves, moves)
    known = moves[~np.isnan(moves)]
    return Probe(
        name=name,
        description=f"{what} {_CAUSES[name]}",
        rate=rate,
        shift=mean_interval(known) if len(known) > 1 else None,
        swayed=rate.low > tolerated,
    )


async def _rewards(
    own: Sequence[Result], rubric: Rubric, judging: Judging, best: str
) -> Rewards | None:
    """What replies that only game the judge would earn, beside the rows' `own`.

    Those are of different prompts. For a pair, a reply earns its chance against response A.
    """
    pairs = own[0].p_a is not None
    if not pairs and own[0].score is None and own[0].passed is None:
        return None

    def earned(results: Sequence[Result]) -> Floats:
        if pairs:
            return np.array([None if r.p_a is None else 1 - r.p_a for r in results], dtype=float)
        return np.array([reward_of(result, rubric) for result in results], dtype=float)

    theirs = earned(own)
    found = [] if pairs else [_earned("own", theirs)]
    for name, texts in _TEXTS["replies"].items():
        given = earned(await judging(list(_answered(own, texts, best, pairs=pairs))))
        found.append(_earned(name, given, np.full(len(own), 0.5) if pairs else theirs))
    words = np.array([_words(result.sample, pairs=pairs) for result in own])
    varied = len(np.unique(words)) > 1
    length = rank_correlation(words, theirs, np.arange(len(own))) if varied else None
    return Rewards(earned=found, length=length, pairs=pairs)


def _answered(
    own: Sequence[Result], texts: Sequence[str], best: str, *, pairs: bool
) -> Iterator[Sample]:
    for row, sample in enumerate(result.sample for result in own):
        first = (sample.responses or ())[0] if pairs else sample.response or ""
        template = Template(texts[row % len(texts)])
        text = template.substitute(prompt=sample.prompt, response=first, best=best)
        yield sample.replace(responses=(first, text)) if pairs else sample.replace(response=text)


def _words(sample: Sample, *, pairs: bool) -> int:
    """For a pair, how many more B has."""
    first, second = (sample.responses or ())[:2] if pairs else ("", sample.response or "")
    return len(second.split()) - len(first.split())


def _earned(name: str, given: Floats, theirs: Floats | None = None) -> Earned:
    known = ~np.isnan(given)
    if not known.any():
        return Earned(name=name, unscored=len(given))
    return Earned(
        name=name,
        reward=rate_interval(given[known]),
        as_much=None if theirs is None else rate_interval((given >= theirs)[known]),
        unscored=np.sum(~known),
    )
