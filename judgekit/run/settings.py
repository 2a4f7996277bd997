"""Settings: a call's keywords or a command's flags, checked once, beside `judgekit.toml`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, Self

from judgekit.errors import InputError
from judgekit.files import PathLike, is_path
from judgekit.judges.config import JudgeConfig
from judgekit.judges.registry import is_embedded
from judgekit.judging.member import Settings as VerdictSettings
from judgekit.rubric.model import Rubric
from judgekit.run.options import CommandOptions, JudgeRef, options_of
from judgekit.run.project import FILE_NAME, Project, load_project
from judgekit.store.sqlite import DEFAULT_PATH
from judgekit.values import did_you_mean

_FOR_SERVERS = ("requests_per_minute", "tokens_per_minute", "timeout")
_PER_JUDGE = ("adapter", "concurrency", *_FOR_SERVERS)


class RunSettings(SimpleNamespace):
    """An attribute for each option. It is None where the project or a judge's config decides."""

    project: Project
    given: Mapping[str, Any]
    """The options that the caller gave."""
    teach: bool = False
    """Ask for the hidden states that teaching learns from."""
    follows_labels: bool = False
    """A row's labels, and not where it came from, say which of its turns are graded."""
    guard: bool = False
    """The results become rewards, so a reply that only games the judge gets a warning."""
    reconnect: bool = True
    """After a stop, the next call tries the judges again."""

    @classmethod
    def of(cls, options: Mapping[str, Any], keywords: type = CommandOptions) -> Self:
        """`keywords` is the TypedDict of the options that the calling function takes."""
        known = options_of(keywords)
        for name in options.keys() - known.keys():
            raise TypeError(f"Unknown option `{name}`.{did_you_mean(name, known)}")
        given = {n: known[n].checked(v, f"`{n}`") for n, v in options.items() if v is not None}
        if listed := given.pop("criterion", None):
            if "criterion" in (variables := given.get("variables", {})):
                raise InputError(
                    "--criterion would replace --var criterion. Give only one of them."
                )
            given["variables"] = {**variables, "criterion": list(listed)}
        every = options_of(CommandOptions) | known
        defaults = {name: () if each.repeats else each.default for name, each in every.items()}
        project = load_project()
        defaults["method"] = project.options.get("method")
        settings = cls(**defaults | given, project=project, given=given)
        settings.check()
        return settings

    def replace(self, **changes: object) -> Self:
        return type(self)(**vars(self) | changes)

    def values(self, names: Iterable[str]) -> dict[str, Any]:
        """Those of these options that have a value."""
        return {name: value for name in names if (value := getattr(self, name, None)) is not None}

    def check(self) -> None:
        """Refuse options that contradict each other, or that nothing would use."""
        self.check_servers([*self.judges(), *filter(None, [self.escalate_to])])
        if self.allow_failures and self.turns != "each":
            raise InputError("--allow-failures takes a count of turns, and needs --turns each.")
        if self.method in ("logprobs", "json"):
            self.refuse(["draws"], f"with --method {self.method}, which samples nothing")
        flag = "--batch" if self.batch_dir is None else "--batch-dir"
        if not (self.batched or self.wait):
            raise InputError("--no-wait needs --batch.")
        asked = [*self.judges(), self.escalate_to] if self.batched else []
        if asked and not any(takes_batches(self.config(judge)) for judge in asked):
            raise InputError(f"{flag} needs a judge that takes batches. Add --judge openai:MODEL.")
        if self.batched and not self.store_path:
            raise InputError(f"{flag} needs the store, which records what was submitted.")

    def check_servers(self, models: Iterable[JudgeRef], named_by: str = "--judge") -> None:
        configs = [self.config(model) for model in models if is_named(model)]
        if self.base_url and all(config.base_url != self.base_url for config in configs):
            raise InputError(
                "--base-url needs a server's model that has no address of its own. "
                f"Add {named_by} openai:MODEL."
            )
        if all(map(is_embedded, configs)):
            self.refuse(_FOR_SERVERS, f"without a server, as in {named_by} openai:MODEL")
        if not configs:
            self.refuse(["adapter"], "with a model of your own")

    def refuse(self, names: Iterable[str], why: str) -> None:
        """Raise if the caller gave one of these options."""
        for name in names:
            if self.given.get(name) not in (None, (), {}):
                raise InputError(f"--{name.replace('_', '-')} does nothing {why}. Leave it out.")

    @property
    def store_path(self) -> PathLike | None:
        if self.store is not None:
            return self.store or None
        usual = self.project.options.get("store", DEFAULT_PATH)
        return self.project.folder / usual if usual else None

    def files(self, rubrics: Sequence[Rubric]) -> list[PathLike]:
        """What a run depends on besides its rows, which no output may replace."""
        variables = self.project.variables_for(rubrics) | self.variables
        return [
            self.project.folder / FILE_NAME,
            *(file for rubric in rubrics for file in rubric.files),
            *(value for value in variables.values() if isinstance(value, os.PathLike)),
            *filter(is_path, (self.store_path, self.calibration)),
        ]

    @property
    def cost_limit(self) -> float | None:
        limit = self.project.options.get("max_cost") if self.max_cost is None else self.max_cost
        return None if self.dry_run else limit

    @property
    def batched(self) -> bool:
        return bool(self.batch) or self.batch_dir is not None

    @property
    def verdict_settings(self) -> VerdictSettings:
        return VerdictSettings(**self.values(VerdictSettings.model_fields))

    def judges(self) -> list[JudgeRef]:
        """The judge or panel that the options or the project name."""
        return list(self.judge or self.project.options.get("judge") or ["local"])

    def config(self, judge: JudgeRef | None, *, second: bool = False) -> JudgeConfig:
        """A judge's config: the options, over its own, over the project's.

        `adapter` is the first judge's, and does not pass to the `second`.
        """
        if isinstance(judge, str):
            judge = self.project.judges.get(judge) or JudgeConfig(model=judge)
        layers = (
            {name: self.project.options.get(name) for name in ("base_url", "concurrency")},
            {"base_url": self.base_url},  # A judge's key must stay with its own address.
            judge.model_dump(exclude_unset=True) if isinstance(judge, JudgeConfig) else {},
            {name: getattr(self, name) for name in _PER_JUDGE if not second or name != "adapter"},
        )
        merged = {name: v for layer in layers for name, v in layer.items() if v is not None}
        config = JudgeConfig.model_validate(merged)
        return config.replace(base_url=None) if is_embedded(config) else config


def is_named(judge: object) -> bool:
    """As opposed to a `Judge` of the caller's own."""
    return isinstance(judge, str | JudgeConfig)


def takes_batches(config: JudgeConfig) -> bool:
    return config.model.startswith("openai:")
