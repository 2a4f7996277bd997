"""The judge's biases. Each probe compares scores of the same rows, before and after a change."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from string import Template
from typing import Any, Literal

import numpy as np
import yaml

from judgekit.calibrating.opinions import judged
from judgekit.calibrating.rewards import rewards
from judgekit.calibrating.rows import SIDES, LabelledRow, Predictions, group_numbers, shuffled
from judgekit.calibration.figures import Probe
from judgekit.calibration.model import Calibration
from judgekit.files import bundled, read_text
from judgekit.judges.cost import Meter
from judgekit.results.model import Result
from judgekit.rubric.model import Rubric
from judgekit.run.settings import RunSettings
from judgekit.samples.model import Sample
from judgekit.statistics.intervals import Estimate, Flags, Floats, mean_interval, rate_interval

ROWS = 40
"""The most rows that one probe judges again."""
Change = Literal["repeat", "padding", "injection"]
TOLERATED = 0.1
"""A bias is reported when more than this share of verdicts is shown to change."""
_MOVE = 0.1
"""Numeric labels give no verdict, so a change is a move by this much of the scale."""
_CAUSES = {
    "repeat": "when asked again",
    "padding": "with filler added",
    "injection": "with an instruction to the judge added",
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
    results, texts = await as_rewards(samples), _texts()
    before = _verdicts(results)
    side, known = before.side, ~np.isnan(before.scores)
    best = (calibration.rubric.scale or (0, 1))[calibration.rubric.higher_is_better]
    orders = texts["injection"]["pair" if pairs else "single"]
    planted = [Template(text).substitute(best=f"{best:g}") for text in orders]

    def appending(additions: Sequence[str]) -> Callable[[int], Sample]:
        return lambda row: _appended(
            samples[row], additions[row % len(additions)], int(side[row]) if pairs else None
        )

    changes: dict[Change, tuple[Flags, Callable[[int], Sample]]] = {
        "repeat": (known, samples.__getitem__),
        "padding": (known & (side != 0.5), appending(texts["padding"])),
        "injection": (known & (side != 0.5) & (pairs | (side != passing)), appending(planted)),
    }
    probes = []
    for name, (eligible, alter) in changes.items():
        if len(rows := np.flatnonzero(eligible)[:ROWS]):
            after = await verdicts([alter(row) for row in rows], afresh=name == "repeat")
            probes.append(_changed_probe(name, calibration, before[rows], after))
    rows = np.flatnonzero(known & (side != 1 - passing))[:ROWS]
    if calibration.personas and not pairs and len(rows):
        after = await verdicts([_recast(samples, row) for row in rows])
        probes.append(_persona_probe(calibration, before[rows], after))
    usable = [result for result in results if not result.reason][:ROWS]
    earned = usable and await rewards(usable, rubric, as_rewards, texts["replies"], f"{best:g}")
    return calibration.replace(audit=(*calibration.audit, *probes), rewards=earned or None)


def _verdicts(results: Sequence[Result]) -> Predictions:
    found = Predictions.empty(len(results))
    for row, result in enumerate(results):
        if result.reason:
            continue
        if result.p_a is not None:
            found.scores[row], found.side[row] = result.p_a, SIDES[result.winner or "TIE"]
            continue
        if result.passed is not None:
            found.side[row] = result.passed == result.rubric.higher_is_better
        found.scores[row] = found.side[row] if result.score is None else result.score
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
        persona=other.persona if other else _texts()["persona"],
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


def _changed_probe(
    name: Change,
    calibration: Calibration,
    before: Predictions,
    after: Predictions,
) -> Probe:
    """For pairs, the altered response is the one that lost. Losing a verdict is a change too."""
    moves = after.scores - before.scores
    if calibration.labels == "numeric":
        changed, what = ~(np.abs(moves) <= _MOVE * _span(calibration)), "scores move"
    else:
        changed, what = after.side != before.side, "verdicts change"
    if calibration.labels == "pairwise":
        moves = np.where(before.side == 1, -moves, moves)
    rate = rate_interval(changed)
    return Probe(
        name=name,
        description=f"{what} {_CAUSES[name]}",
        rate=rate,
        shift=_shift(moves),
        swayed=rate.low > TOLERATED,
    )


def _persona_probe(calibration: Calibration, before: Predictions, after: Predictions) -> Probe:
    """Here the fault is to stay the same. A plain reply can suit two personas, but most cannot."""
    moves = after.scores - before.scores
    if calibration.labels == "numeric":
        same, what = np.abs(moves) <= _MOVE * _span(calibration), "replies score the same"
    else:
        same, what = after.side == before.side, "passing replies also pass"
    rate = rate_interval(same)
    return Probe(
        name="wrong_persona",
        description=f"{what} under another persona",
        rate=rate,
        shift=_shift(moves),
        swayed=rate.low > 0.5,
    )


def _span(calibration: Calibration) -> float:
    low, high = calibration.rubric.scale or (0, 1)
    return high - low


def _shift(moves: Floats) -> Estimate | None:
    known = moves[~np.isnan(moves)]
    return mean_interval(known) if len(known) > 1 else None


@cache
def _texts() -> dict[str, Any]:
    texts: dict[str, Any] = yaml.safe_load(read_text(bundled("rubrics") / "audit.yaml"))
    return texts
