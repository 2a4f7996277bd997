"""A judge as a reward function, in the form that TRL's trainers call."""

from collections.abc import Sequence
from typing import Any, Unpack

from judgekit.errors import InputError, RunStopped
from judgekit.results.model import UNFINISHED, Result
from judgekit.rubric.library import RubricRef
from judgekit.run.options import ScoreOptions
from judgekit.run.scorer import Scorer
from judgekit.run.settings import RunSettings
from judgekit.samples.fields import ColumnMap, standard_name

Text = str | Sequence[dict[str, Any]]

# TRL's own lists, and columns that would stand in for the prompt or the completion.
_NOT_FIELDS = ("completion_ids", "environments", "messages", "prompt", "response")


class Reward:
    """What `judgekit.reward` returns. `scorer` is its `Scorer`."""

    def __init__(self, scorer: Scorer, unscored: float | None, columns: dict[str, str]) -> None:
        self.scorer, self._unscored = scorer, unscored
        self._columns = {standard_name(field): column for field, column in columns.items()}
        self.__name__ = scorer.rubrics[0].name  # TRL logs a reward under this name.

    def __call__(
        self, prompts: Sequence[Text], completions: Sequence[Text], **columns: Any
    ) -> list[float | None]:
        if isinstance(completions, str) or len(prompts) != len(completions):
            raise InputError("`prompts` and `completions` must be lists of the same length.")
        fields = {
            name: values
            for name, values in {**columns, "prompt": prompts}.items()
            if isinstance(values, list | tuple) and len(values) == len(prompts)
        }
        rows = [
            self._row({name: values[index] for name, values in fields.items()}, completion)
            for index, completion in enumerate(completions)
        ]
        results = [r for r in self.scorer.score(rows) if not r.is_turn] if rows else []
        if results and all(result.reason in UNFINISHED for result in results):
            raise RunStopped(f"The judge answered for none of the completions. {results[0].error}")
        return [self._value(result) for result in results]

    def _row(self, fields: dict[str, Any], completion: Text) -> dict[str, Any]:
        """Columns are mapped first, since a dataset's own `response` may be the reference."""
        kept = {
            name: value
            for name, value in ColumnMap(self._columns, stream=True).apply(fields).items()
            if name in self._columns or standard_name(name) not in _NOT_FIELDS
        }
        return {"prompt": fields["prompt"], **kept, "response": completion}

    def _value(self, result: Result) -> float | None:
        rubric, variables = self.scorer.rubrics[0], self.scorer.settings.variables
        if result.critical or (result.vetoed and rubric.bind(result.sample, variables).breaches):
            return 0.0
        if result.status == "unscored":
            return self._unscored
        if result.score is not None and result.rubric.scale:
            low, high = result.rubric.scale
            share = min(max((result.score - low) / (high - low), 0.0), 1.0)
            return share if result.rubric.higher_is_better else 1 - share
        if result.passed is None:
            raise InputError(f"{self.__name__} needs a scale or a `passed` rule to give a reward.")
        return float(result.passed)


def reward(
    rubric: RubricRef, *, unscored: float | None = None, **options: Unpack[ScoreOptions]
) -> Reward:
    """A function from prompts and completions to rewards from 0 to 1. Higher is always better.

    An unscored completion gets `unscored`. A judge that cannot go on raises `RunStopped`.

        trainer = GRPOTrainer(model, reward_funcs=judgekit.reward("coherence"), train_dataset=data)
    """
    settings = RunSettings.of({"progress": False, **options}, ScoreOptions)
    if settings.sample is not None:
        raise InputError("Every completion needs a reward. Leave out `sample`.")
    scorer = Scorer.of(rubric, settings.replace(columns={}))
    scorer.read(iter(()), pairs=False)  # Refuses a rubric that compares, before training starts.
    return Reward(scorer, unscored, settings.columns)
