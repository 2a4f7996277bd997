"""The options of a run, each declared once.

A key below is the Python keyword, and its `Option` says the rest. The flag, the key in
`judgekit.toml`, the attribute of `RunSettings` and the line in the API reference come from it.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Annotated, Any, Literal, TypedDict, get_args

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from judgekit.calibration.model import Calibration
from judgekit.errors import InputError
from judgekit.files import PathLike
from judgekit.judges.config import JudgeConfig
from judgekit.judges.protocol import Judge
from judgekit.judging.member import MethodChoice
from judgekit.judging.member import Settings as VerdictSettings
from judgekit.samples.reader import Source
from judgekit.values import first_fault

JudgeRef = str | JudgeConfig | Judge

JUDGE_NAMES = (
    "local, local:HUB_ID_OR_FOLDER, openai:MODEL, ollama:MODEL, decisions:MODEL, systemone:MODEL "
    "or a name from judgekit.toml."
)


@dataclass(frozen=True)
class Option:
    """Stands in `Annotated[TYPE, Option(...)]`. To any caller, None means "not given"."""

    help: str
    metavar: str | None = None
    default: Any = None
    flag: str | Literal[False] | None = None
    """Only if it is not the keyword with dashes. False is for Python alone."""
    short: str | None = None
    repeats: bool = False
    """One value or several, which become a tuple."""
    toml: bool = False
    """`judgekit.toml` may set it."""
    of: type[BaseModel] | None = None
    """A model that the value is handed to. Its field of this name has the bounds and default."""
    check: Callable[[Any], Any] | None = None
    """In place of the type: gives the value, or raises `ValueError` with what it should be."""
    least: float | None = None
    most: float | None = None
    name: str = ""
    type: Any = None
    """These two are filled in by `options_of`."""

    @property
    def as_flag(self) -> str:
        return self.flag or "--" + self.name.replace("_", "-")

    @property
    def usual(self) -> Any:
        """What holds when it is not given."""
        return self.of.model_fields[self.name].default if self.of else self.default

    def checked(self, value: Any, called: str) -> Any:
        """`called` is the option as the user wrote it."""
        try:
            if not self.repeats:
                return self._checked(value)
            several = isinstance(value, Sequence) and not isinstance(value, str)
            return tuple(map(self._checked, value if several else [value]))
        except ValidationError as error:
            raise InputError(f"{called} {first_fault(error).problem}") from None
        except ValueError as error:
            # Text is not shown, since it may be a key.
            given = f", not {value!r}" if isinstance(value, int | float) else ""
            raise InputError(f"{called} {error}{given}.") from None

    def _checked(self, value: Any) -> Any:
        if self.check:
            return self.check(value)
        bounds = self.of.model_fields[self.name].metadata if self.of else ()
        kind: Any = Annotated[self.type, Field(ge=self.least, le=self.most), *bounds]
        return TypeAdapter(kind, config=ConfigDict(allow_inf_nan=False)).validate_python(value)


@cache
def options_of(keywords: type) -> dict[str, Option]:
    """The options in a TypedDict, by name."""
    found = {name: get_args(hint) for name, hint in keywords.__annotations__.items()}
    return {name: replace(option, name=name, type=kind) for name, (kind, option) in found.items()}


def instance(words: str, *kinds: Any) -> Callable[[Any], Any]:
    def check(given: Any) -> Any:
        if not isinstance(given, kinds):
            raise ValueError(f"should be {words}")
        return given

    return check


path = instance("a path", str, os.PathLike)


def rows(given: Any) -> Any:
    """Rows are checked as they are read."""
    return given


def share(given: Any) -> float:
    if not 0 < (number := TypeAdapter(float).validate_python(given)) <= 1:
        raise ValueError("takes a share between 0 and 1, such as 0.9")
    return number


def _judge(given: Any) -> Any:
    if not (isinstance(given, str | JudgeConfig) or hasattr(given, "ask")):
        raise ValueError("should be a name such as openai:MODEL, a JudgeConfig or a Judge")
    return given


def _store(given: Any) -> Any:
    return given if given is False else path(given or None)


def _cost(given: Any) -> Any:
    """Infinity lifts the project's limit."""
    return TypeAdapter(Annotated[float, Field(ge=0)]).validate_python(given)


MethodOption = Annotated[
    MethodChoice | None, Option("How the judge's answers are read.", of=VerdictSettings, toml=True)
]


class JudgeOptions(TypedDict, total=False):
    """Who is asked. An option that is absent or None comes from `judgekit.toml` or its default."""

    judge: Annotated[
        JudgeRef | Sequence[JudgeRef] | None,
        Option(
            f"{JUDGE_NAMES} Several are averaged. The default is local.",
            "JUDGE",
            repeats=True,
            toml=True,
            check=_judge,
        ),
    ]
    base_url: Annotated[str | None, Option("The server's address.", "URL", toml=True)]
    adapter: Annotated[str | None, Option("A LoRA adapter for the model.", "LORA")]
    concurrency: Annotated[int | None, Option("Requests in flight.", of=JudgeConfig, toml=True)]
    requests_per_minute: Annotated[float | None, Option("A rate limit.", of=JudgeConfig)]
    tokens_per_minute: Annotated[float | None, Option("A rate limit.", of=JudgeConfig)]
    timeout: Annotated[float | None, Option("For each request.", "SECONDS", of=JudgeConfig)]
    max_cost: Annotated[float | None, Option("Stop before this cost.", toml=True, check=_cost)]
    store: Annotated[
        PathLike | Literal[False] | None,
        Option(
            "Keeps replies, by default in .judgekit/store.sqlite. In Python, False keeps nothing.",
            "FILE",
            toml=True,
            check=_store,
        ),
    ]
    columns: Annotated[
        Mapping[str, str] | None,
        Option("Take an input field from a column of another name.", "FIELD=COLUMN", {}, "--map"),
    ]
    progress: Annotated[bool | None, Option("Show how far the run is.", default=True, flag=False)]


class JudgingOptions(JudgeOptions, total=False):
    """How the judge is asked."""

    variables: Annotated[
        Mapping[str, Any] | None,
        Option(
            "A rubric variable, for every row. NAME=@FILE, or in Python a Path, reads a file.",
            "NAME=VALUE",
            {},
            "--var",
        ),
    ]
    criterion: Annotated[
        str | Sequence[str] | None,
        Option("A sentence that every reply should meet, for `checklist`.", "TEXT", repeats=True),
    ]
    method: MethodOption
    passes: Annotated[
        int | None, Option("Average this many varied judgments of each row.", of=VerdictSettings)
    ]
    draws: Annotated[int | None, Option("Replies behind a sampled answer.", of=VerdictSettings)]
    skip_bad_rows: Annotated[
        bool | None, Option("List bad rows as unscored, and go on.", default=False)
    ]


class TurnOptions(TypedDict, total=False):
    turns: Annotated[
        Literal["last", "each"] | None,
        Option(
            "Which replies to judge. By default the last, or each if a rules file scores a replay."
        ),
    ]
    allow_failures: Annotated[
        int | None, Option("Turns of a conversation that may fail.", default=0, least=0)
    ]


class RunOptions(JudgingOptions, total=False):
    evidence: Annotated[
        bool | None,
        Option("Have the judge choose the evidence for a failing row.", of=VerdictSettings),
    ]
    sample: Annotated[
        float | None, Option("Judge this share of the rows, always the same.", "SHARE", check=share)
    ]
    calibration: Annotated[
        PathLike | Calibration | None,
        Option(
            "Apply what `calibrate` made for this rubric and judge.",
            "FILE",
            check=instance("a path or a Calibration", str, os.PathLike, Calibration),
        ),
    ]
    escalate_to: Annotated[
        JudgeRef | None,
        Option("Ask this judge about rows that would be flagged.", "JUDGE", check=_judge),
    ]
    batch: Annotated[
        bool | None, Option("Use OpenAI's Batch API, at half the price.", default=False)
    ]
    wait: Annotated[
        bool | None, Option("Wait for batches to end, or leave their rows pending.", default=True)
    ]
    batch_dir: Annotated[
        PathLike | None,
        Option(
            "Write batches here and read their replies back, as for `vllm run-batch`.",
            "DIR",
            check=path,
        ),
    ]


class ScoreOptions(RunOptions, TurnOptions, total=False):
    pass


class CompareOptions(RunOptions, total=False):
    against: Annotated[
        Source | None,
        Option("Take each B from the row of the same id here.", "FILE", check=rows),
    ]
    tie_margin: Annotated[
        float | None,
        Option("A pair whose probability is this close to 0.5 is a tie.", "P", of=VerdictSettings),
    ]


class AnyOptions(ScoreOptions, CompareOptions, total=False):
    pass


class CommandOptions(AnyOptions, total=False):
    dry_run: Annotated[
        bool | None,
        Option("Show the first row, and estimate the cost. Send nothing.", default=False),
    ]
