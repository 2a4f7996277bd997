"""Settings: a call's keywords or a command's flags, checked once, with `judgekit.toml` beside them.

A field is None where the project or the judge's own config decides.
"""

import os
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    InstanceOf,
    PlainValidator,
    ValidationError,
    model_validator,
)

from judgekit.calibration.model import Calibration
from judgekit.errors import InputError
from judgekit.files import PathLike
from judgekit.judges.config import JudgeConfig
from judgekit.judges.registry import is_embedded
from judgekit.judging.examiner import Settings as VerdictSettings
from judgekit.run.options import JudgeRef
from judgekit.run.project import Project, load_project
from judgekit.store.sqlite import DEFAULT_PATH
from judgekit.values import Value, did_you_mean

_PER_JUDGE = ("adapter", "concurrency", "requests_per_minute", "tokens_per_minute", "timeout")


def _judge(given: Any) -> Any:
    if not (isinstance(given, str | JudgeConfig) or hasattr(given, "ask")):
        raise ValueError("Input should be a name such as openai:MODEL, a JudgeConfig or a Judge")
    return given


def _path(given: Any) -> Any:
    if not isinstance(given, str | os.PathLike):
        raise ValueError("Input should be a path")
    return given


def _share(given: float) -> float:
    if not 0 < given <= 1:
        raise ValueError("takes a share between 0 and 1, such as 0.9")
    return given


def _listed(given: Any) -> Any:
    return given if isinstance(given, Sequence) and not isinstance(given, str) else [given]


AnyJudge = Annotated[JudgeRef, PlainValidator(_judge)]
AnyPath = Annotated[PathLike, PlainValidator(_path)]
Share = Annotated[float, AfterValidator(_share)]
OneOrMore = BeforeValidator(lambda given: _listed(given) if given else ())


class JudgeSettings(Value):
    """Who is asked, within which limits, and where replies are kept."""

    model_config = ConfigDict(extra="forbid")

    project: InstanceOf[Project]
    judge: Annotated[tuple[AnyJudge, ...], OneOrMore] = ()
    escalate_to: AnyJudge | None = None
    base_url: str | None = None
    adapter: str | None = None
    concurrency: int | None = Field(default=None, gt=0)
    requests_per_minute: float | None = Field(default=None, gt=0)
    tokens_per_minute: float | None = Field(default=None, gt=0)
    timeout: float | None = Field(default=None, gt=0)
    store: AnyPath | Literal[False] | None = None
    max_cost: float | None = Field(default=None, ge=0, allow_inf_nan=True)
    batch: bool = False
    batch_dir: AnyPath | None = None
    wait: bool = True
    dry_run: bool = False
    progress: bool = True
    columns: dict[str, str] = Field(default_factory=dict)

    @classmethod
    def of(cls, options: Mapping[str, Any], keywords: type | None = None) -> Self:
        """`keywords` is the TypedDict of the options that the calling function takes."""
        known = keywords.__annotations__ if keywords else cls.model_fields
        for name in options.keys() - known.keys():
            raise TypeError(f"Unknown option `{name}`.{did_you_mean(name, known)}")
        project = load_project()
        given = {name: value for name, value in options.items() if value is not None}
        if project.method and "method" in cls.model_fields:
            given.setdefault("method", project.method)
        try:
            return cls(project=project, **given)
        except ValidationError as error:
            fault = error.errors()[0]
        problem = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
        # Other text is not shown, since it could be a key.
        if isinstance(fault["input"], int | float) or fault["type"] == "literal_error":
            problem += f", not {fault['input']!r}"
        flag = "--" + str(fault["loc"][0]).replace("_", "-")
        raise InputError(f"{flag} {problem}.")

    @property
    def store_path(self) -> PathLike | None:
        default = self.project.folder / (self.project.store or DEFAULT_PATH)
        return default if self.store is None else self.store or None

    @property
    def cost_limit(self) -> float | None:
        limit = self.project.max_cost if self.max_cost is None else self.max_cost
        return None if self.dry_run else limit

    @property
    def batched(self) -> bool:
        return self.batch or self.batch_dir is not None

    def judges(self) -> list[JudgeRef]:
        """The judge or panel that the options or the project name."""
        judges = list(self.judge or _listed(self.project.judge))
        configs = (self.config(judge) for judge in (*judges, self.escalate_to) if is_named(judge))
        if self.base_url and all(config.base_url != self.base_url for config in configs):
            raise InputError(
                "--base-url needs a server's judge that has no address of its own. "
                "Add --judge openai:MODEL."
            )
        return judges

    def config(self, judge: JudgeRef | None, *, second: bool = False) -> JudgeConfig:
        """A judge's config: the options, over its own, over the project's.

        `adapter` is the first judge's, and does not pass to the `second`.
        """
        if isinstance(judge, str):
            judge = self.project.judges.get(judge) or JudgeConfig(model=judge)
        layers = (
            self.project.model_dump(include={"base_url", "concurrency"}),
            {"base_url": self.base_url},  # A judge's key must stay with its own address.
            judge.model_dump(exclude_unset=True) if isinstance(judge, JudgeConfig) else {},
            {name: getattr(self, name) for name in _PER_JUDGE if not second or name != "adapter"},
        )
        merged = {name: v for layer in layers for name, v in layer.items() if v is not None}
        config = JudgeConfig.model_validate(merged)
        return config.replace(base_url=None) if is_embedded(config) else config

    @model_validator(mode="after")
    def _check_batch(self) -> Self:
        flag = "--batch" if self.batch_dir is None else "--batch-dir"
        if not (self.batched or self.wait):
            raise InputError("--no-wait needs --batch.")
        asked = [*self.judges(), self.escalate_to] if self.batched else []
        if asked and not any(takes_batches(self.config(judge)) for judge in asked):
            raise InputError(f"{flag} needs a judge that takes batches. Add --judge openai:MODEL.")
        if self.batched and not self.store_path:
            raise InputError(f"{flag} needs the store, which records what was submitted.")
        return self


class RunSettings(JudgeSettings, VerdictSettings):
    """All that a `Scorer` is set up with, apart from its rubrics."""

    model_config = ConfigDict(extra="forbid")

    variables: dict[str, Any] = Field(default_factory=dict)
    skip_bad_rows: bool = False
    sample: Share | None = None
    calibration: AnyPath | InstanceOf[Calibration] | None = None
    turns: Literal["last", "each"] | None = None
    allow_failures: int = Field(default=0, ge=0)
    against: Any = None
    teach: bool = False
    """Ask for the hidden states that teaching learns from."""
    reconnect: bool = True
    """After a stop, the next call tries the judges again."""

    @property
    def verdict_settings(self) -> VerdictSettings:
        return VerdictSettings(**{n: getattr(self, n) for n in VerdictSettings.model_fields})

    @model_validator(mode="after")
    def _check_turns(self) -> Self:
        if self.allow_failures and self.turns != "each":
            raise InputError("--allow-failures takes a count of turns, and needs --turns each.")
        return self


def is_named(judge: object) -> bool:
    """As opposed to a `Judge` of the caller's own."""
    return isinstance(judge, str | JudgeConfig)


def takes_batches(config: JudgeConfig) -> bool:
    return config.model.startswith("openai:")
