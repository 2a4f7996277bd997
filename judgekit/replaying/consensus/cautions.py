"""What could make a run's figures mislead."""

from collections import Counter
from collections.abc import Iterator, Mapping

import regex

from judgekit.judges.embedded.embedder import DEFAULT_EMBEDDER
from judgekit.replaying.consensus.model import ConditionResult, Consensus
from judgekit.replaying.consensus.sampling import Sampled

_FAINT = 0.5


def cautions(
    run: Consensus, sampled: Mapping[str, Sampled], baseline: Consensus | None
) -> Iterator[str]:
    earlier = baseline.conditions if baseline else {}
    for name, result in run.conditions.items():
        found = [*_gaps(result), *_false_agreement(result)]
        if sampled[name].temperature_refused:
            found.append("the server refused the temperature, and sampled at its own.")
        if sampled[name].cached and name in earlier and _texts(earlier[name]) == _texts(result):
            found.append(
                "the store gave the baseline's own replies. If the weights changed behind the "
                "same name on a server, use a new --store."
            )
        yield from (f"{name}: {caution}" for caution in found)
    for name in earlier:
        if name not in run.conditions:
            yield f"{name}: only the baseline has this condition, so it is not compared."
    if run.method.embedder and run.method.embedder.name == DEFAULT_EMBEDDER and _not_latin(run):
        yield (
            "The default embedder was trained on English, and many replies are in another script. "
            "Use --embedder local:sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2."
        )


def _gaps(result: ConditionResult) -> Iterator[str]:
    draws = result.draws
    errors = {draw.reason: draw.error for draw in draws}
    for reason, count in Counter(draw.reason for draw in draws if draw.reason).items():
        yield f"{count} of {len(draws)} samples are left out as {reason}. {errors[reason]}"
    for why, count in Counter(draw.unscored for draw in draws if draw.unscored).items():
        yield f"the judge left {count} of {len(draws)} samples unscored as {why}."
    if few := sum(probe.lexical is None for probe in result.probes.values()):
        yield f"{few} of {len(result.probes)} probes have under two samples, and are not measured."
    if cut := sum(draw.cut_off for draw in draws):
        yield f"{cut} of {len(draws)} samples were cut off at the token limit."


def _false_agreement(result: ConditionResult) -> Iterator[str]:
    measured = [probe for probe in result.probes.values() if probe.lexical is not None]
    if {len({d.response for d in probe.samples if d.response}) for probe in measured} == {1}:
        yield (
            "every probe's samples are identical. The server may ignore the temperature and "
            "seed, or cache its replies; the agreement then says nothing about the persona."
        )
    if result.trait_level and result.trait_level.mean < _FAINT:
        yield "the traits hardly show, so a low trait variance is no sign of a stable persona."


def _texts(result: ConditionResult) -> list[str]:
    return [draw.response for draw in result.draws if draw.response]


def _not_latin(run: Consensus) -> bool:
    text = "".join(text for result in run.conditions.values() for text in _texts(result))
    return len(regex.findall(r"\p{Latin}", text)) < 0.7 * len(regex.findall(r"\p{L}", text))
