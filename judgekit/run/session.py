"""What is held open on one event loop: the store, and the judges above it."""

from contextlib import AsyncExitStack
from typing import TYPE_CHECKING, Self

from judgekit.errors import InputError, RunStopped
from judgekit.judges.cache import CachedJudge, identify
from judgekit.judges.config import JudgeConfig
from judgekit.judges.cost import Meter, MeteredJudge
from judgekit.judges.protocol import Judge
from judgekit.judges.registry import is_embedded, open_judge
from judgekit.run.dry_run import DryJudge
from judgekit.run.options import JudgeRef
from judgekit.run.settings import RunSettings, is_named, takes_batches
from judgekit.store.sqlite import Store

if TYPE_CHECKING:
    from judgekit.batch.rounds import Batches


class Session:
    """In a dry run nothing is sent, and the meter holds an estimate."""

    batches: "Batches | None" = None

    def __init__(self, settings: RunSettings, meter: Meter | None = None) -> None:
        self.settings, self.meter = settings, meter or Meter(settings.cost_limit)
        self.exits = AsyncExitStack()
        self._halt: RunStopped | None = None
        self.store = Store(settings.store_path, read_only=settings.dry_run)
        self.exits.callback(self.store.close)
        if settings.batched:
            from judgekit.batch.rounds import Batches  # Its imports are slow.

            self.batches = Batches(
                self.store,
                self.meter,
                self.exits,
                folder=settings.batch_dir,
                wait=settings.wait,
                dry_run=settings.dry_run,
            )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.exits.aclose()

    def halt(self, stop: RunStopped) -> None:
        """From now on every request raises the first such stop, though the store still answers."""
        self._halt = self._halt or stop

    def check(self) -> None:
        if self._halt:
            raise RunStopped(str(self._halt))

    @property
    def halted(self) -> bool:
        return self._halt is not None

    async def judge(self, judge: JudgeRef, config: JudgeConfig) -> Judge:
        """A judge whose replies are stored and metered."""
        if is_named(judge):
            self.check_priced(config)
        if self.batches and takes_batches(config):
            return await self.batches.judge(config, self.metered)
        inner = open_judge(config) if isinstance(judge, str | JudgeConfig) else judge
        self.exits.push_async_callback(inner.close)
        if hasattr(inner, "keeps_openings") and not self.store.path:
            inner.keeps_openings = False
        identity = await identify(inner, self.store)
        return CachedJudge(self.metered(inner, config), identity, self.store)

    def check_priced(self, config: JudgeConfig) -> None:
        if self.meter.max_cost is not None and not config.is_priced and not is_embedded(config):
            raise InputError(
                f"A cost limit needs the prices of {config.model}. In judgekit.toml, set "
                "`input_price` and `output_price`, each for a million tokens, under "
                f'[judges."{config.model}"].'
            )

    def metered(self, judge: Judge, config: JudgeConfig) -> Judge:
        if self.settings.dry_run:
            return DryJudge(judge, config, self.meter, self.settings.draws)
        return MeteredJudge(judge, config, self.meter, self.check)
