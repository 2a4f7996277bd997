"""A judge as a reward function, in the forms that TRL and verl call."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple, Unpack, overload

from judgekit.errors import InputError, RunStopped
from judgekit.judging.guard import HACK
from judgekit.results.model import UNFINISHED, Result
from judgekit.rubric.case import Case
from judgekit.rubric.criteria import MOST_CRITERIA, OVERALL
from judgekit.rubric.library import RubricRef
from judgekit.rubric.model import Rubric
from judgekit.run.options import ScoreOptions
from judgekit.run.scorer import Scorer
from judgekit.run.settings import RunSettings
from judgekit.samples.conversations import REASONING_KEYS, parse_messages
from judgekit.samples.fields import REPLY_FIELDS, ColumnMap, as_text, standard_name
from judgekit.samples.model import Sample
from judgekit.samples.reasoning import left_open, without_reasoning

log = logging.getLogger(__name__)

Json = dict[str, Any]
Text = str | Sequence[Json]

# TRL's own lists, and columns that would stand in for the prompt or the completion.
_NOT_FIELDS = ("completion_ids", "environments", "messages", *REPLY_FIELDS)


def reward_of(result: Result, rubric: Rubric) -> float | None:
    """From 0 to 1, where higher is better. A reply's failure is 0, and a judge's is None."""
    is_hack = any(notice.code == HACK for notice in result.warnings)
    if result.vetoed or result.critical or is_hack or _is_no_reply(result, rubric):
        return 0.0
    if result.status == "unscored":
        return None
    if result.score is None:
        if result.passed is None:
            raise InputError(f"{rubric.name} needs a score or a `passed` rule to give a reward.")
        return float(result.passed)
    low, high = (scale.min, scale.max) if (scale := rubric.spec.scale) else (0, 10)
    share = (result.score - low) / (high - low)
    if result.rubric.scale is None:  # Rules may compute any number, and a cut would make ties.
        share = 0.5 + math.atan(6 * (share - 0.5)) / math.pi
    share = min(max(share, 0.0), 1.0)
    return share if result.rubric.higher_is_better else 1 - share


def _is_no_reply(result: Result, rubric: Rubric) -> bool:
    """It is empty, gibberish, all reasoning, or itself the most of what the judge could not fit.

    Tool calls with no words are no reply either, where a check would have required some.
    """
    sample, variables = result.sample, result.rubric.variables
    if result.reason == "too_long":
        rest = (*(m.text for m in sample.messages), sample.persona, sample.context, variables)
        return len(sample.response or "") > sum(len(str(part or "")) for part in rest)
    case = Case(rubric, sample, variables)
    if result.reason in ("incoherent", "bad_row") or case.is_empty:
        return True
    if case.words.strip() or not result.criteria:
        return False
    return any(
        c.check and c.is_duty and not c.when for c in rubric.bind(sample, variables).criteria
    )


class _Judged(NamedTuple):
    reward: float | None
    turns: list[Result]


class Reward:
    """What `judgekit.reward` returns. `scorer` is its `Scorer`."""

    def __init__(
        self, rubric: RubricRef, settings: RunSettings, unscored: float | None, prefill: str
    ) -> None:
        own = {"columns": {}, "turns": "last", "allow_failures": 0, "skip_bad_rows": True}
        self.scorer = Scorer.of(rubric, settings.replace(**own, guard=True))
        self.scorer.read(iter(()), pairs=False)  # Refuses a rubric that compares, before training.
        self._rubric, self._settings, self._unscored = self.scorer.rubrics[0], settings, unscored
        self._prefill, self._warned_of_prefill = prefill, False
        self._logged: set[str] = set()
        self.__name__ = self._rubric.name  # TRL logs a reward under this name.

    @overload
    def __call__(
        self, prompts: Sequence[Text], completions: Sequence[Text], **columns: Any
    ) -> list[float | None]: ...
    @overload
    def __call__(self, **verl: Any) -> Any: ...
    def __call__(self, prompts: Any = None, completions: Any = None, **given: Any) -> Any:
        if "solution_str" in given:
            names = ("solution_str", "ground_truth", "extra_info")
            return self._for_verl(*([given.get(name)] for name in names))[0]
        if "solution_strs" in given:
            return self._for_verl(
                *map(given.get, ("solution_strs", "ground_truths", "extra_infos"))
            )
        if any(each is None or isinstance(each, str) for each in (prompts, completions)) or (
            len(prompts) != len(completions)
        ):
            raise InputError("`prompts` and `completions` must be lists of the same length.")
        columns = {
            name: values
            for name, values in {**given, "prompt": list(prompts)}.items()
            if isinstance(values, Collection) and not isinstance(values, str | Mapping)
            if len(values) == len(prompts)
        }
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        judged = self._judge(rows, completions)
        if callable(log_metric := given.get("log_metric")):
            self._log_criteria(judged, log_metric)
        return [each.reward for each in judged]

    def _for_verl(self, completions: Any, truths: Any, extras: Any) -> list[float | Json]:
        """verl takes no None, and needs the same keys for every row."""
        self._check_prefill(completions)
        rows = [_verl_row(truth, extra or {}) for truth, extra in zip(truths, extras, strict=True)]
        shared = self._rubric.without_inputs(Sample(id=""), self.scorer.settings.variables)
        ids = [c.id for c in shared.criteria if c.id != OVERALL]
        scores: list[float | Json] = []
        for value, turns in self._judge(rows, completions):
            if value is None:
                error = next(turn.error for turn in turns if turn.error)
                raise RunStopped(f"{error} verl needs a number: `unscored=` gives one.")
            kept = {f"kept/{id}": min(self._kept(id, turn) for turn in turns) for id in ids}
            scores.append(kept | {"score": value} if kept else value)
        return scores

    def _check_prefill(self, completions: Sequence[str]) -> None:
        """verl shows no rendered prompt, so only a stray closing mark tells that it opened one."""
        if self._prefill or self._warned_of_prefill:
            return
        texts = (text for text in completions if isinstance(text, str))
        if any(without_reasoning(text) != without_reasoning(text, strict=True) for text in texts):
            self._warned_of_prefill = True
            log.warning(
                "A completion ends reasoning that it did not begin. If the chat template opens it, "
                'pass its mark, as in prefill="<think>", or unfinished reasoning earns a reward.'
            )

    def _kept(self, id: str, turn: Result) -> float:
        if _is_no_reply(turn, self._rubric):
            return 0.0
        decided = (c.kept for c in turn.criteria if c.id == id and c.verdict != "unscored")
        return next(decided, self._unscored or 0.0)

    def _judge(self, rows: Sequence[Json], completions: Sequence[Text]) -> list[_Judged]:
        by_completion = []
        for fields, completion in zip(map(self._fields, rows), completions, strict=True):
            prompt = fields.get("prompt")
            opened = left_open(prompt) if isinstance(prompt, str) else ""
            messages = _as_messages(completion, opened or self._prefill)
            ends = _turn_ends(messages) if self._settings.turns == "each" else [len(messages)]
            by_completion.append([fields | {"response": messages[:end]} for end in ends])
        turns = [row for own in by_completion for row in own]
        numbered = [row | {"id": str(number)} for number, row in enumerate(turns)]
        results = iter(self.scorer.score(numbered) if turns else ())
        judged = [self._of_turns(own, [next(results) for _ in own]) for own in by_completion]
        if missing := [each for each in judged if each.reward is None]:
            error = next(turn.error for turn in missing[0].turns if turn.error)
            log.warning("%d of %d completions are unscored. %s", len(missing), len(judged), error)
        return [
            each._replace(reward=self._unscored) if each.reward is None else each for each in judged
        ]

    def _fields(self, row: Json) -> Json:
        """Columns are mapped first, since a dataset's own `response` may be the reference."""
        columns = ColumnMap(self._settings.columns, stream=True)
        return {"prompt": row["prompt"]} | {
            name: value
            for name, value in columns.apply(row).items()
            if name in columns.origins or standard_name(name) not in _NOT_FIELDS
        }

    def _of_turns(self, rows: Sequence[Json], turns: list[Result]) -> _Judged:
        if any(turn.reason == "bad_row" for turn in turns):
            # A row that is bad with a plain reply too is the dataset's fault.
            (plain,) = self.scorer.read([rows[0] | {"response": "Hello."}], pairs=False)
            if plain.problem and not self._settings.skip_bad_rows:
                raise InputError(f"A row of the dataset cannot be judged: {plain.problem}")
            if plain.problem:
                return _Judged(None, turns)
        vetoes = sum(turn.vetoed for turn in turns)
        if vetoes > self._settings.allow_failures or any(turn.critical for turn in turns):
            return _Judged(0.0, turns)
        rewards = [reward_of(turn, self._rubric) for turn in turns]
        for turn, value in zip(turns, rewards, strict=True):
            if value is None and turn.reason in UNFINISHED:
                raise RunStopped(f"The judge did not answer for a completion. {turn.error}")
        known = [value for value in rewards if value is not None]
        return _Judged(fmean(known) if known == rewards else None, turns)

    def _log_criteria(self, judged: Sequence[_Judged], report: Callable[[str, float], Any]) -> None:
        met = defaultdict(list)
        for criterion in (c for each in judged for turn in each.turns for c in turn.criteria):
            if criterion.probability is not None:
                met[criterion.id].append(criterion.probability)
        for id, chances in met.items():
            if id not in self._logged and len(self._logged) < MOST_CRITERIA:
                self._logged.add(id)
                if len(self._logged) == MOST_CRITERIA:
                    log.warning(
                        "Only the first %d criteria have their means logged.", MOST_CRITERIA
                    )
            if id in self._logged:
                report(f"rewards/{self.__name__}/{id}", fmean(chances))


def _verl_row(truth: Any, extra: Json) -> Json:
    """verl has no argument for the prompt, but its agent loop adds `raw_prompt` to the extras."""
    prompts = map(extra.get, ("prompt", "question", "raw_prompt"))
    prompt = next((each for each in prompts if each is not None), None)
    return {"ground_truth": truth, "reference": truth, **extra, "prompt": prompt}


def _as_messages(completion: Text, opened: str) -> list[Json]:
    """In a message, text is the policy's own words, and is never taken for a log or an error."""
    if completion and not isinstance(completion, str):
        first, *rest = map(_readable, completion)
        return [_continuing(opened, first), *rest]
    text = completion if isinstance(completion, str) else ""
    return [{"role": "assistant", "content": opened + text}]


def _continuing(opened: str, message: Json) -> Json:
    """A message that was parsed, into tool calls or a field for reasoning, has no mark left."""
    is_parsed = message.get("tool_calls") or not message.keys().isdisjoint(REASONING_KEYS)
    if is_parsed or not isinstance(text := message.get("content"), str):
        return message
    return {**message, "content": opened + text}


def _readable(message: Json) -> Json:
    """Tool calls that are malformed stay in the message as text."""
    if not (calls := message.get("tool_calls")):
        return message
    try:
        parse_messages([message], "completion")
    except InputError:
        text = "\n".join(filter(None, map(as_text, (message.get("content"), calls))))
        return {"role": "assistant", "content": text}
    return message


def _turn_ends(messages: Sequence[Json]) -> list[int]:
    own = [i for i, message in enumerate(messages) if message.get("role") == "assistant"]
    return [*(i + 1 for i in own[:-1] if not messages[i].get("tool_calls")), len(messages)]


def reward(
    rubric: RubricRef,
    *,
    unscored: float | None = None,
    prefill: str = "",
    **options: Unpack[ScoreOptions],
) -> Reward:
    """A reward function for TRL or verl, from 0 to 1. Higher is always better.

    An empty, incoherent or vetoed completion gets 0. A request that fails raises `RunStopped`.
    Where the judge answers but gives no verdict, the completion gets `unscored`.
    `prefill` is the mark, such as `<think>`, with which the chat template opens each completion.

        trainer = GRPOTrainer(model, reward_funcs=judgekit.reward("checklist"), train_dataset=data)
    """
    settings = RunSettings.of({"progress": False, **options}, ScoreOptions)
    if settings.sample is not None:
        raise InputError("Every completion needs a reward. Leave out `sample`.")
    mark = left_open(f"\n{prefill}")
    if prefill and not mark:
        raise InputError(
            f"`prefill` takes a mark that opens reasoning, such as <think>, not {prefill!r}."
        )
    return Reward(rubric, settings, unscored, mark)
