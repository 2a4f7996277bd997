"""Draws a condition's samples."""

from collections.abc import Callable, Iterable
from contextlib import aclosing
from dataclasses import dataclass, field

from judgekit.judges.protocol import Failure, Judge, Reply, Request
from judgekit.messages import Message
from judgekit.replaying.assistant import AssistantInfo, said
from judgekit.replaying.consensus.config import Config
from judgekit.replaying.consensus.model import ConsensusProbe, Draw
from judgekit.replaying.consensus.reading import Draws
from judgekit.run.ordered import at_hand, in_order

SEED_STEP = 1000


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
            seeded = zip(seeds, map(said, answers), strict=True)
            sampled.draws[id] = [Draw(seed=seed, **dict(reply)) for seed, reply in seeded]
            sampled.cached += sum(answer.usage.cached for answer in answers)
            sampled.temperature_refused |= any(
                "temperature" in (a.adjustments or {}) for a in answers if isinstance(a, Reply)
            )
            advance()
    return sampled
