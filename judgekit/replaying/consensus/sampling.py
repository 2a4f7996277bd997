"""What a run asks of models: a condition's samples, their embeddings and their trait levels."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field

from judgekit.errors import InputError, RunStopped
from judgekit.judges.config import JudgeConfig
from judgekit.judges.cost import Meter, MeteredJudge
from judgekit.judges.embedded.embedder import DEFAULT_EMBEDDER, EmbeddedEmbedder, pieces, pooled
from judgekit.judges.protocol import Embedder, Failure, Judge, Reply, Request
from judgekit.judges.registry import is_embedded, open_judge
from judgekit.judges.tokens import count_by_characters
from judgekit.messages import Message
from judgekit.replaying.assistant import AssistantInfo, assistant_reply
from judgekit.replaying.consensus.inputs import Config, Draws
from judgekit.replaying.consensus.model import Component, ConsensusProbe, Draw
from judgekit.results.collection import Results
from judgekit.rubric.library import built_in_taking
from judgekit.run.ordered import at_hand, in_order
from judgekit.run.scorer import Scorer
from judgekit.run.session import Session
from judgekit.run.settings import RunSettings
from judgekit.store.sqlite import Store
from judgekit.values import digest

SEED_STEP = 1000

Vectors = dict[str, Sequence[float]]

_SMALLEST_CONTEXT = 256
_ESTIMATE_MARGIN = 0.7
_TEXTS_AT_ONCE = 256


@dataclass
class Sampled:
    """A condition's samples, and what is known of how they came."""

    draws: Draws = field(default_factory=dict)
    assistant: AssistantInfo | None = None
    system: str | None = None
    cached: int = 0
    temperature_refused: bool = False


@dataclass(frozen=True)
class Assistant:
    model: Judge
    system: str | None
    concurrency: int


async def sample(
    assistant: Assistant,
    probes: Iterable[ConsensusProbe],
    config: Config,
    advance: Callable[[], None],
) -> Sampled:
    seeds = range(0, config.samples_per_probe * SEED_STEP, SEED_STEP)
    opening = [Message(role="system", content=assistant.system)] if assistant.system else []

    async def ask(probe: ConsensusProbe) -> tuple[str, list[Reply | Failure]]:
        request = Request(
            messages=(*opening, Message(role="user", content=probe.prompt)),
            temperature=config.temperature,
            max_tokens=config.max_tokens,
        )
        return probe.id, list(await assistant.model.ask([request.replace(seed=s) for s in seeds]))

    info = AssistantInfo.of(await assistant.model.identify())
    sampled = Sampled(assistant=info, system=assistant.system)
    async with aclosing(in_order(at_hand(probes), ask, assistant.concurrency)) as done:
        async for id, answers in done:
            seeded = zip(seeds, map(assistant_reply, answers), strict=True)
            sampled.draws[id] = [Draw(seed=seed, **dict(reply)) for seed, reply in seeded]
            sampled.cached += sum(answer.usage.cached for answer in answers)
            sampled.temperature_refused |= any(
                "temperature" in (a.adjustments or {}) for a in answers if isinstance(a, Reply)
            )
            advance()
    return sampled


@dataclass(frozen=True)
class _ChunkedEmbedder:
    """Some servers cut a long input without a word, so none is sent a long one."""

    inner: Embedder
    tokens: float
    payer: MeteredJudge

    async def embed(self, texts: Sequence[str]) -> Sequence[Sequence[float]]:
        split = [pieces(text, lambda t: count_by_characters(t) <= self.tokens) for text in texts]
        with self.payer.paying():
            vectors = await self.inner.embed([piece for parts in split for piece in parts])
        if len({len(vector) for vector in vectors}) > 1:
            raise RunStopped("The embeddings server gave vectors of different lengths.")
        return pooled(split, vectors)


async def open_embedder(config: JudgeConfig, session: Session) -> tuple[Embedder, Component]:
    kind, _, model = config.model.partition(":")
    if is_embedded(config):
        local = EmbeddedEmbedder(model or DEFAULT_EMBEDDER)
        return local, Component(name=local.source.name, fingerprint=local.source.fingerprint)
    if kind not in ("openai", "ollama") or not isinstance(served := open_judge(config), Embedder):
        raise InputError(
            f"`{config.model}` is not an embedder. Use local, local:HUB_ID_OR_FOLDER, "
            "openai:MODEL, ollama:MODEL, a name from judgekit.toml, or none."
        )
    session.exits.push_async_callback(served.close)
    session.check_priced(config)
    tokens = (config.context_tokens or _SMALLEST_CONTEXT) * _ESTIMATE_MARGIN
    fingerprint = digest((await served.identify()).fingerprint, tokens)
    payer = MeteredJudge(served, config, session.meter, session.check)
    return _ChunkedEmbedder(served, tokens, payer), Component(
        name=config.model, fingerprint=fingerprint
    )


async def embed(texts: Iterable[str], embedder: Embedder, who: Component, store: Store) -> Vectors:
    keys = {text: digest("embedding", who.fingerprint, text) for text in texts}
    vectors = {text: json.loads(kept) for text, key in keys.items() if (kept := store.reply(key))}
    missing = [text for text in keys if text not in vectors]
    for start in range(0, len(missing), _TEXTS_AT_ONCE):
        group = missing[start : start + _TEXTS_AT_ONCE]
        for text, vector in zip(group, await embedder.embed(group), strict=True):
            if not any(vector):
                raise RunStopped(f"{who.name} gave a vector of zeros. Is it an embedding model?")
            vectors[text] = [round(number, 8) for number in vector]
            store.add_reply(keys[text], who.name, json.dumps(vectors[text]))
    return vectors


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
    async with Scorer.of(built_in_taking("traits"), settings, meter) as scorer:
        results = await scorer.ascore(rows) if rows else Results()
    for (_, found, index), result in zip(places, results, strict=True):
        levels = {name: dimension.score for name, dimension in result.dimensions.items()}
        traits = None if result.reason else levels
        found[index] = found[index].replace(traits=traits, unscored=result.reason)
    return results
