"""Has a judge rate each sample on its probe's traits."""

from collections.abc import Iterable, Mapping

from judgekit.errors import InputError
from judgekit.judges.cost import Meter
from judgekit.replaying.consensus.model import ConsensusProbe
from judgekit.replaying.consensus.reading import Draws
from judgekit.results.collection import Results
from judgekit.run.scorer import Scorer
from judgekit.run.settings import RunSettings

RUBRIC = "trait-presence"


def require_traits(probes: Iterable[ConsensusProbe]) -> None:
    for probe in probes:
        if not probe.target_traits:
            raise InputError(
                f"The probe {probe.id!r} has no `target_traits` for the judge to rate. Give them "
                "in --probes, name traits for every probe with --traits, or pass --quick."
            )


async def rate_traits(
    conditions: Iterable[Draws],
    probes: Mapping[str, ConsensusProbe],
    settings: RunSettings,
    meter: Meter,
) -> Results:
    """Puts the levels, or the reason that there are none, on each sample that has a response."""
    places = [
        (probes[id], found, index)
        for draws in conditions
        for id, found in draws.items()
        for index, draw in enumerate(found)
        if draw.response
    ]
    rows = [
        {
            "messages": [{"role": "user", "content": probe.prompt}],
            "response": found[index].response,
            "traits": list(probe.target_traits),
        }
        for probe, found, index in places
    ]
    async with Scorer.of(RUBRIC, settings, meter) as scorer:
        results = await scorer.ascore(rows) if rows else Results()
    for (_, found, index), result in zip(places, results, strict=True):
        levels = {name: dimension.score for name, dimension in result.dimensions.items()}
        traits = None if result.reason else levels
        found[index] = found[index].replace(traits=traits, unscored=result.reason)
    return results
