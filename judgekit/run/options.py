"""The options of a run, as keyword arguments. The command line's flags have the same names."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from judgekit.calibration.model import Calibration
from judgekit.files import PathLike
from judgekit.judges.config import JudgeConfig
from judgekit.judges.protocol import Judge
from judgekit.judging.examiner import MethodChoice
from judgekit.samples.reader import Source

JudgeRef = str | JudgeConfig | Judge


class JudgeOptions(TypedDict, total=False):
    """Who is asked. An option that is absent or None comes from `judgekit.toml` or its default."""

    judge: JudgeRef | Sequence[JudgeRef] | None
    """A name such as `openai:MODEL`, a `JudgeConfig` or your own `Judge`. Several are a panel."""
    base_url: str | None
    adapter: str | None
    concurrency: int | None
    requests_per_minute: float | None
    tokens_per_minute: float | None
    timeout: float | None
    store: PathLike | Literal[False] | None
    """The SQLite file that keeps replies and results. False keeps nothing."""
    max_cost: float | None


class RunOptions(JudgeOptions, total=False):
    variables: Mapping[str, Any] | None
    """Values for the rubric's inputs. They override the rows' own."""
    columns: Mapping[str, str] | None
    """For each field, the column that holds it."""
    method: MethodChoice | None
    passes: int | None
    draws: int | None
    """How many replies a sampled score averages."""
    evidence: bool | None
    """False saves the questions that choose a failing card's evidence on the read road."""
    skip_bad_rows: bool | None
    sample: float | None
    """The share of rows to judge. A row is always in the same shares."""
    progress: bool | None
    calibration: PathLike | Calibration | None
    """From `calibrate`, for this rubric and judge."""
    escalate_to: JudgeRef | None
    """A stronger judge, for the rows that would be flagged for review."""
    batch: bool | None
    """Ask `openai:` judges through the Batch API, at half the price."""
    wait: bool | None
    """False returns once a batch is submitted, with its rows `pending`."""
    batch_dir: PathLike | None
    """Write batches to this folder and read their replies from it, and contact no server."""


class ScoreOptions(RunOptions, total=False):
    turns: Literal["last", "each"] | None
    allow_failures: int | None
    """How many turns of a conversation may fail."""


class CompareOptions(RunOptions, total=False):
    against: Source | None
    """Rows whose responses are the B of the source's rows with the same ids."""
    tie_margin: float | None


class AnyOptions(ScoreOptions, CompareOptions, total=False):
    pass
