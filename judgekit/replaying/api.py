"""Plays the user turns of scripts against an assistant, and keeps the transcripts."""

import logging
from collections.abc import Iterable
from contextlib import aclosing
from pathlib import Path
from typing import Annotated, Unpack, cast

from judgekit.errors import InputError
from judgekit.files import PathLike, atomic_write, check_outputs
from judgekit.judges.protocol import Judge
from judgekit.replaying.assistant import (
    MAX_TOKENS,
    AssistantInfo,
    prompt_source,
    prompt_text,
    with_shipped,
)
from judgekit.replaying.checkpoint import Checkpoint
from judgekit.replaying.function import Function, as_function
from judgekit.replaying.player import Player, ReplayInfo, Transcript
from judgekit.replaying.scripts import load_scripts, rollouts_of, with_rule_tests
from judgekit.results.model import UNFINISHED
from judgekit.run.blocking import wait_for
from judgekit.run.options import JudgeOptions, JudgeRef, Option, path
from judgekit.run.ordered import at_hand, in_order
from judgekit.run.progress import progress
from judgekit.run.session import Session
from judgekit.run.settings import RunSettings
from judgekit.samples.reader import Source, source_files
from judgekit.values import Usage, Value

log = logging.getLogger(__name__)

MOST_ROLLOUTS = 1000
_FOR_MODELS = (
    "base_url", "adapter", "requests_per_minute", "tokens_per_minute", "timeout", "max_cost",
    "temperature", "seed", "max_tokens",
)  # fmt: skip


class ReplayOptions(JudgeOptions, total=False):
    """The options of a connection, such as `base_url` and `adapter`, are the assistant's."""

    system: Annotated[
        PathLike | None,
        Option(
            "The system prompt, in place of the scripts' own. An empty one sends none.",
            "TEXT|@FILE",
            check=path,
        ),
    ]
    rollouts: Annotated[
        int | None, Option("Take this many samples of each script.", least=1, most=MOST_ROLLOUTS)
    ]
    temperature: Annotated[float | None, Option("By default 0, or 1 with rollouts.", least=0)]
    seed: Annotated[int | None, Option("For sampling.", default=0)]
    tools: Annotated[bool | None, Option("Offer each script's tools.", default=True)]
    max_tokens: Annotated[int | None, Option("For each reply.", default=MAX_TOKENS, least=1)]
    max_turns: Annotated[int | None, Option("Play only this many turns of a script.", least=1)]


class ReplaySettings(RunSettings):
    def check(self) -> None:
        if self.judge:
            raise TypeError("A replay has no judge. Name the model that replies as `assistant`.")

    def info(self, assistant: AssistantInfo) -> ReplayInfo:
        usual = 1 if self.rollouts else 0
        temperature = usual if self.temperature is None else self.temperature
        if temperature == 0 and (self.rollouts or 1) > 1:
            log.warning("At temperature 0, a script's rollouts will be alike.")
        return ReplayInfo(
            assistant=assistant, temperature=temperature, seed=self.seed, max_tokens=self.max_tokens
        )


class ReplaySummary(Value):
    scripts: int
    """Each rollout counts."""
    complete: int
    turns: int
    cut_off: int
    failures: dict[str, str]
    """For each script that did not reach its end, the turn and the reason."""
    unfinished: bool
    """A rerun may mend some of the failures."""
    usage: Usage


class Transcripts(list[Transcript]):
    """A list that `score` takes as it is, and that can summarise and save itself."""

    def __init__(self, rows: Iterable[Transcript], usage: Usage, inputs: Iterable[PathLike]):
        super().__init__(rows)
        self._usage, self._inputs = usage, list(inputs)

    def save(self, path: PathLike) -> None:
        with atomic_write(path, inputs=self._inputs) as file:
            file.writelines(row.line() for row in self)

    def summary(self) -> ReplaySummary:
        failed = {row.id: row.replay for row in self if row.replay.reason}
        return ReplaySummary(
            scripts=len(self),
            complete=len(self) - len(failed),
            turns=sum(m.role == "user" for row in self for m in row.messages),
            cut_off=sum(len(row.replay.cut_off_turns) for row in self),
            failures={
                id: f"turn {p.failed_turn}, {p.reason}: {p.error}" for id, p in failed.items()
            },
            unfinished=any(info.reason in UNFINISHED for info in failed.values()),
            usage=self._usage,
        )


def replay(
    source: Source, assistant: JudgeRef | Function, **options: Unpack[ReplayOptions]
) -> Transcripts:
    """Play a rules file's tests, transcripts, scripts, a trait file or the `"pressure"` set.

    The assistant is a model, or any function from a list of messages to a reply.
    Every script, or each of its `rollouts`, gets a transcript, in order. Raises `RunStopped`, whose
    `results` hold the transcripts, if the run cannot go on.

        chats = judgekit.replay("rules.yaml", "openai:gpt-6-luna", system=Path("SOUL.md"))
        results = judgekit.score("rules.yaml", chats)
    """
    return wait_for(areplay(source, assistant, **options))


async def areplay(
    source: Source, assistant: JudgeRef | Function, **options: Unpack[ReplayOptions]
) -> Transcripts:
    """`replay`, for async code."""
    return await play_scripts(source, assistant, options)


async def play_scripts(
    source: Source, assistant: JudgeRef | Function, options: ReplayOptions, *outputs: PathLike
) -> Transcripts:
    """`outputs` are where the caller will save them: a later refusal would lose the replies."""
    settings = ReplaySettings.of(options, ReplayOptions)
    function = as_function(assistant, options.get("concurrency") or 1)
    model = cast(JudgeRef, assistant)
    if function is None:
        settings.check_servers([model], "--assistant")
    elif unused := [name for name in _FOR_MODELS if options.get(name) is not None]:
        log.warning(
            "A function gets only the messages, so this is not used: %s.", ", ".join(unused)
        )
    source = with_shipped(source, "scripts")
    prompt = None if settings.system is None else prompt_source(settings.system)
    system = None if prompt is None else prompt_text(prompt)
    scripts = load_scripts(played := with_rule_tests(source), settings.columns)
    if played is not source and system is None and function is None:
        log.warning("A rules file holds no system prompt, so none is sent. Name it with --system.")
    if system is not None and any("instruction_pair" in script.extra for script in scripts):
        raise InputError(
            "A trait file's instructions are its system prompts, which --system would replace. "
            "Leave it out, or write its text into the instructions."
        )
    files = [path for path in (prompt, settings.store_path) if path and not isinstance(path, str)]
    read = [*source_files(source), *map(Path, files), *(function.files if function else ())]
    check_outputs(*outputs, inputs=read)

    async def play(opened: Judge, width: int) -> tuple[list[Transcript], Player]:
        info = settings.info(AssistantInfo.of(await opened.identify()))
        embedded = info.assistant.name.partition(":")[0] == "local"
        rollouts = rollouts_of(scripts, system, settings, embedded=embedded)
        turns = sum(message.role == "user" for rollout in rollouts for message in rollout.inputs)
        with progress(turns, shown=settings.progress) as advance:
            player = Player(opened, info, advance)
            async with aclosing(in_order(at_hand(rollouts), player.play, width)) as done:
                return [row async for row in done], player

    if function:
        try:
            rows, _ = await play(function, function.concurrency)
        finally:
            await function.close()
        return Transcripts(rows, function.usage, read)
    async with Session(settings) as session:
        config, asked = settings.config(model), [s.model_dump_json() for s in scripts]
        run = settings.values(("rollouts", "temperature", "seed", "max_tokens", "max_turns"))
        checkpoint = Checkpoint(session, config.model, config.base_url, system, asked, run)
        rows, player = await play(await checkpoint.open(model, config), 2 * config.concurrency)
        transcripts = Transcripts(rows, session.meter.spent.replace(cached=player.cached), read)
        if not player.stopped:
            checkpoint.finish(session.store)
    if player.stopped:
        player.stopped.results = transcripts
        raise player.stopped
    return transcripts
