"""`consensus`, sync and async."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Unpack

from judgekit.errors import InputError
from judgekit.files import PathLike, check_outputs, is_path
from judgekit.judges.config import JudgeConfig
from judgekit.judges.cost import Meter
from judgekit.replaying.assistant import prompt_source, prompt_text, with_shipped
from judgekit.replaying.checkpoint import Checkpoint
from judgekit.replaying.consensus.inputs import (
    Config,
    beside,
    load_config,
    model_of,
    read_draws,
    read_probes,
    trait_names,
)
from judgekit.replaying.consensus.measures import (
    between_conditions,
    check_baseline,
    comparable,
    measure_condition,
    warnings_for,
)
from judgekit.replaying.consensus.model import (
    Component,
    Consensus,
    ConsensusProbe,
    Method,
    load_consensus,
)
from judgekit.replaying.consensus.sampling import (
    Assistant,
    Sampled,
    Vectors,
    embed,
    open_embedder,
    rate_traits,
    require_traits,
    sample,
)
from judgekit.run.blocking import wait_for
from judgekit.run.options import JudgeOptions, MethodOption, Option, instance, rows
from judgekit.run.progress import progress
from judgekit.run.session import Session
from judgekit.run.settings import RunSettings
from judgekit.samples.reader import Source, source_files
from judgekit.values import Usage

ConfigSource = PathLike | Mapping[str, Any] | None

_SHIPPED_PROBES = "personality"
_OVERRIDES = ("traits", "embedder", "samples_per_probe", "temperature", "max_tokens")


class ConsensusOptions(JudgeOptions, total=False):
    """An option that the config also has overrides it."""

    samples: Annotated[
        Source | None,
        Option("Rows of condition, id and response, in place of sampling.", "FILE", check=rows),
    ]
    probes: Annotated[
        Source | None, Option(f"By default the shipped set, {_SHIPPED_PROBES}.", "FILE", check=rows)
    ]
    traits: Annotated[
        str | Sequence[str] | None, Option("Rate these on every probe, in place of its own.", "A,B")
    ]
    samples_per_probe: Annotated[int | None, Option("Replies to a probe.", short="-n", of=Config)]
    temperature: Annotated[float | None, Option("Above 0.", of=Config)]
    max_tokens: Annotated[int | None, Option("For each sample.", of=Config)]
    embedder: Annotated[
        str | None,
        Option("Named as a judge is, or none. By default local: all-MiniLM-L6-v2.", "MODEL"),
    ]
    quick: Annotated[
        bool | None, Option("Ask no judge, and leave out the trait measures.", default=False)
    ]
    method: MethodOption
    baseline: Annotated[
        PathLike | Consensus | None,
        Option(
            "An earlier report. The command exits with 1 if this run is worse.",
            "FILE",
            check=instance("a path or a report", str, os.PathLike, Consensus),
        ),
    ]
    allow_mismatch: Annotated[
        bool | None, Option("Accept a baseline measured another way.", default=False)
    ]


class ConsensusSettings(RunSettings):
    def check(self) -> None:
        if self.quick:
            self.refuse(["judge", "method", "adapter"], "with --quick, which asks no judge")
        if self.samples is not None:
            sampling = ["samples_per_probe", "temperature", "max_tokens"]
            self.refuse(sampling, "with --samples, which were made elsewhere")
        elif self.columns:
            raise InputError("--map is for the columns of --samples.")


def consensus(config: ConfigSource = None, **options: Unpack[ConsensusOptions]) -> Consensus:
    """Measure how far repeated samples agree under each condition of a config: a file or a dict.

    report = judgekit.consensus("consensus.toml", quick=True)
    report.conditions["lora"].semantic.mean
    """
    return wait_for(aconsensus(config, **options))


async def aconsensus(config: ConfigSource = None, **options: Unpack[ConsensusOptions]) -> Consensus:
    """`consensus`, for async code."""
    return await measure(config, options)


async def measure(config: ConfigSource, options: ConsensusOptions, *outputs: PathLike) -> Consensus:
    """`outputs` are where the caller will save it: a later refusal would lose the samples."""
    run = _Run(config, ConsensusSettings.of(options, ConsensusOptions))
    check_outputs(*outputs, inputs=run.files)
    return await run.report()


class _Run:
    """Making one reads and checks every input, before anything is paid for."""

    def __init__(self, source: ConfigSource, settings: ConsensusSettings) -> None:
        self.settings, self.meter = settings, Meter(settings.cost_limit)
        self.config = load_config(source or {}, settings.values(_OVERRIDES))
        self.files: list[PathLike] = [source] if is_path(source) else []
        self.folder = Path(self.files[0]).parent if self.files else Path()
        self.sampled: dict[str, Sampled] = {}
        self.probes: dict[str, ConsensusProbe] = {}
        self.checkpoint: Checkpoint | None = None
        self._read()
        if traits := trait_names(self.config.traits or ""):
            self.probes = {id: p.replace(target_traits=traits) for id, p in self.probes.items()}
        if not settings.quick:
            require_traits(self.probes.values())
        baseline = settings.baseline
        self.baseline = None if baseline is None else load_consensus(baseline)
        self.files += filter(is_path, (baseline, settings.store_path))

    def _read(self) -> None:
        named, made = self.settings.probes, self.settings.samples
        if named is None and self.config.probes:
            named = beside(self.config.probes, self.folder)
        source = with_shipped(_SHIPPED_PROBES if named is None else named, "probes")
        self.probes = read_probes(source)
        self.files += source_files(source)
        if made is not None:
            columns, strict = self.settings.columns, named is not None
            self.probes, found = read_draws(made, self.probes, columns, strict=strict)
            self.sampled = {name: Sampled(draws) for name, draws in found.items()}
            self.files += source_files(made)
        elif not self.config.conditions:
            raise InputError(
                "There is nothing to measure. Give a config with a table [conditions.NAME] for "
                "each condition, or --samples FILE."
            )
        else:
            self.files += [
                p for p in map(self._prompt, self.config.conditions) if isinstance(p, Path)
            ]

    def _prompt(self, condition: str) -> str | Path:
        return prompt_source(self.config.conditions[condition].system or "", self.folder)

    async def report(self) -> Consensus:
        method, vectors = await self._sample_and_embed()
        cached = sum(sampled.cached for sampled in self.sampled.values())
        usage = self.meter.spent.replace(cached=cached)
        if not self.settings.quick:
            method, usage = await self._judge(method, usage)
        conditions = {
            name: measure_condition(sampled, self.probes, vectors)
            for name, sampled in self.sampled.items()
        }
        run = Consensus(
            method=method,
            conditions=conditions,
            differences=between_conditions(conditions),
            probes=self.probes,
            usage=usage,
        )
        if self.baseline:
            check = check_baseline(run, self.baseline, allow_mismatch=self.settings.allow_mismatch)
            run = run.replace(baseline=check)
        if self.checkpoint:
            async with Session(self.settings, self.meter) as session:
                self.checkpoint.finish(session.store)
        warnings = tuple(warnings_for(run, self.sampled, self.baseline))
        return run.replace(warnings=warnings).made_from(*self.files)

    async def _sample_and_embed(self) -> tuple[Method, Vectors]:
        name = self.config.embedder or "local"
        async with Session(self.settings, self.meter) as session:
            model = self.settings.project.judges.get(name) or JudgeConfig(model=name)
            opened = None if name == "none" else await open_embedder(self._settled(model), session)
            sampling = self.config.model_dump(include={"temperature", "max_tokens"})
            method = Method(embedder=opened and opened[1], **({} if self.sampled else sampling))
            await self._check_ahead(method, session)
            if not self.sampled:
                await self._sample(session)
            if opened is None:
                return method, {}
            lists = (found for s in self.sampled.values() for found in s.draws.values())
            texts = [draw.response for found in lists for draw in found if draw.response]
            return method, await embed(texts, *opened, session.store)

    async def _check_ahead(self, method: Method, session: Session) -> None:
        """Finds a wrong judge or baseline before the samples are paid for."""
        if not self.settings.quick:
            for judge in self.settings.judges():
                await session.judge(judge, self.settings.config(judge))
        if self.baseline:
            names = self.sampled or self.config.conditions
            comparable(
                method,
                self.probes,
                names,
                self.baseline,
                allow_mismatch=self.settings.allow_mismatch,
            )

    async def _sample(self, session: Session) -> None:
        checkpoint = self.checkpoint = Checkpoint(
            session, self.config.model_dump(), list(self.probes)
        )
        assistants = {
            name: await self._assistant(name, checkpoint) for name in self.config.conditions
        }
        total, probes = len(assistants) * len(self.probes), self.probes.values()
        with progress(total, shown=self.settings.progress) as advance:
            for name, assistant in assistants.items():
                self.sampled[name] = await sample(assistant, probes, self.config, advance)

    async def _assistant(self, name: str, checkpoint: Checkpoint) -> Assistant:
        model = self._settled(model_of(name, self.config, self.settings.project, self.folder))
        opened = await checkpoint.open(model, model)
        return Assistant(opened, prompt_text(self._prompt(name)) or None, model.concurrency)

    def _settled(self, model: JudgeConfig) -> JudgeConfig:
        """The limits are for every model, `base_url` for those with none, `adapter` for none."""
        return self.settings.replace(adapter=None).config(model)

    def _judge_settings(self) -> RunSettings:
        # None keeps a project's own `traits` variable from overriding the probes'.
        return self.settings.replace(evidence=False, variables={"traits": None}, columns={})

    async def _judge(self, method: Method, usage: Usage) -> tuple[Method, Usage]:
        draws = (sampled.draws for sampled in self.sampled.values())
        results = await rate_traits(draws, self.probes, self._judge_settings(), self.meter)
        if results:
            judge, rubric = results[0].judge, results[0].rubric
            method = method.replace(
                judge=Component(name=judge.name, fingerprint=judge.fingerprint),
                rubric=Component(name=f"{rubric.name}@{rubric.version}", fingerprint=rubric.hash),
            )
        return method, sum((result.usage for result in results), usage)
