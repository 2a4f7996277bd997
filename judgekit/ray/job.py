"""A run and its rows in a form that needs none of the driver's files."""

import math
import os
import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from judgekit.calibration.model import load_calibration
from judgekit.errors import InputError
from judgekit.judges.config import DEFAULT_MODEL, JudgeConfig
from judgekit.judges.registry import is_embedded
from judgekit.judges.served.endpoint import URL_VARIABLES, find_endpoint, without_secrets
from judgekit.judging.member import Settings
from judgekit.rubric.case import Case
from judgekit.rubric.model import Rubric
from judgekit.run.blocking import wait_for
from judgekit.run.options import JudgeRef
from judgekit.run.project import Project
from judgekit.run.rows import CheckedRow, Rows
from judgekit.run.scorer import Scorer
from judgekit.run.settings import RunSettings, is_named
from judgekit.values import digest

_RATES = ("requests_per_minute", "tokens_per_minute")
_CHANGE_RESULTS = {*Settings.model_fields, "turns", "allow_failures"}
_CHANGE_REPLIES = {"model", "adapter", "context_tokens", "extra_body", "device", "dtype"}


@dataclass(frozen=True)
class ActorJob:
    """What an actor needs to make the driver's scorer, with its share of the limits."""

    rubrics: Sequence[Rubric]
    settings: RunSettings
    unaddressed: Mapping[str, str]
    """For judges whose server nothing named, the variable that could have and the maker's URL."""

    @classmethod
    def of(cls, scorer: Scorer, actors: int) -> Self:
        (judges, second), usual = _judges(scorer.settings), scorer.settings.project.options
        settings = scorer.settings.replace(
            judge=tuple(_for_actor(judge, actors) for judge in judges),
            escalate_to=second and _for_actor(second, actors),
            project=Project(options={n: usual[n] for n in usual.keys() & {"concurrency"}}),
            **dict.fromkeys(("base_url", "adapter", "against", *_RATES)),
            **dict.fromkeys(("store", "progress", "reconnect"), False),
            max_cost=None,
            given={},
        )
        configs = (judge for judge in (*judges, second) if isinstance(judge, JudgeConfig))
        unnamed = (c for c in configs if not (is_embedded(c) or _address(c)))
        unaddressed = {_variable(c): e.base for c in unnamed if (e := find_endpoint(c)).hosted}
        return cls(scorer.rubrics, settings, unaddressed)

    def scorer(self) -> Scorer:
        for variable, usual in self.unaddressed.items():
            if os.environ.get(variable, "").rstrip("/") not in ("", usual):
                raise InputError(
                    f"A worker has {variable} and the driver has none, so the worker's key could "
                    "reach the wrong server. Pass `base_url`, or set the variable on the driver."
                )
        return Scorer.of(self.rubrics, self.settings)


def check_portable(settings: RunSettings) -> None:
    if settings.cost_limit not in (None, math.inf):
        raise InputError(
            "A cost limit cannot be kept on Ray, where a restarted actor forgets what it spent. "
            "Leave out `max_cost`, or pass max_cost=math.inf to lift the one in judgekit.toml."
        )
    for name in ("store", "batch", "batch_dir"):
        if getattr(settings, name):
            raise InputError(f"`{name}` is for a run in one process. Leave it out on Ray.")


def signature(rows: Rows) -> str:
    """A hash of all that decides a result, apart from the row."""
    settings, (judges, second) = rows.settings, _judges(rows.settings)
    return digest(
        rows.pairs,
        [rubric.hash for rubric in rows.rubrics],
        [_described(judge) for judge in judges],
        second and _described(second),
        settings.values(_CHANGE_RESULTS & {"method", *settings.given}),
        settings.variables,
        settings.calibration and load_calibration(settings.calibration).model_dump_json(),
    )


def packed(row: CheckedRow, run_signature: str) -> tuple[str, bytes]:
    """The key under which a row's results are kept, and the row without its rubrics."""
    cases = [(case.sample, case.values) for case in row.cases]
    content = [(sample.model_dump_json(), values) for sample, values in cases]
    key = digest(run_signature, (content, row.where, row.problem) if row.problem else content)
    return key, pickle.dumps((replace(row, cases=()), cases))


def unpacked(data: bytes, rubrics: Sequence[Rubric]) -> CheckedRow:
    sent: tuple[CheckedRow, list[Any]] = pickle.loads(data)
    row, cases = sent
    return replace(row, cases=tuple(Case(r, *case) for r, case in zip(rubrics, cases, strict=True)))


def _judges(settings: RunSettings) -> tuple[list[JudgeRef], JudgeRef | None]:
    """The panel and the judge to escalate to, with the options and judgekit.toml applied."""
    panel = [settings.config(judge) if is_named(judge) else judge for judge in settings.judges()]
    second = settings.escalate_to
    return panel, settings.config(second, second=True) if is_named(second) else second


def _variable(judge: JudgeConfig) -> str:
    return URL_VARIABLES.get(judge.model.partition(":")[0], "")


def _address(judge: JudgeConfig) -> str:
    """The server that the driver was told of, if any."""
    return judge.base_url or os.environ.get(_variable(judge), "")


def _for_actor(judge: JudgeRef, actors: int) -> JudgeRef:
    """With its address written in, so that no worker's environment can change it."""
    if not isinstance(judge, JudgeConfig) or is_embedded(judge):
        return judge
    address = _address(judge) if "://" in _address(judge) else find_endpoint(judge).base
    limits = judge.model_dump(include=set(_RATES), exclude_none=True)
    return judge.replace(base_url=address, **{name: n / actors for name, n in limits.items()})


def _described(judge: JudgeRef) -> object:
    """A named judge is not contacted: only the actors may be able to reach it, or run it."""
    if not isinstance(judge, JudgeConfig):
        assert not isinstance(judge, str)
        return wait_for(judge.identify()).fingerprint
    settings = judge.model_dump(include=_CHANGE_REPLIES)
    if is_embedded(judge):
        return settings | ({"model": f"local:{DEFAULT_MODEL}"} if judge.model == "local" else {})
    endpoint = find_endpoint(judge)
    return settings, endpoint.base, without_secrets(endpoint.query)
