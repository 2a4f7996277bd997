"""Chosen and rejected responses, and the files that trainers read them from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from judgekit.errors import InputError
from judgekit.exporting.messages import for_api, for_template, offered_tools
from judgekit.exporting.model import Job, LeftOut, input_provenance
from judgekit.messages import Message
from judgekit.results.labels import PersonLabel
from judgekit.results.model import Result, Vote
from judgekit.results.preferences import disagree
from judgekit.results.ratings import Ratings
from judgekit.results.table import Record, provenance

_FLATTENED = "have a system message or earlier turns, which --plain writes out as one text."
_MULTI_TURN = "have earlier assistant turns, and OpenAI trains on one-turn conversations only."
_MULTI_STEP = "have a response of several messages, and OpenAI takes one."
_SETTINGS = ("parallel_tool_calls", "tool_choice")


@dataclass(frozen=True)
class Preference:
    chosen: int
    rejected: int
    """Indexes into `sample.responses`."""
    probability: float
    """That the chosen response is the better one: the soft label."""
    label: PersonLabel | None = None
    gap: float = 0
    """Where each response has a score, the chosen one's lead as a share of the scale."""

    @property
    def margin(self) -> float:
        return round(self.gap if self.gap > 0 else 2 * self.probability - 1, 6)


def preferences(
    result: Result, label: PersonLabel | None, job: Job
) -> Iterator[Preference | LeftOut]:
    """The pairs of a comparison that can be trusted, and a reason for each that cannot."""
    responses = result.sample.responses
    if responses is None and result.reason != "bad_row":
        raise InputError(
            f"Row {result.id} has a single response, so nothing was preferred. Export the results "
            "of `judgekit compare`, or choose the format contrastive, golden or csv."
        )
    seen: set[tuple[str, str]] = set()
    unreviewed = _by_input(result) if job.keeps_label(result) else _by_judge(result, job)
    for pair in _by_person(result, label, job) if label else unreviewed:
        if isinstance(pair, str):
            yield pair
        elif (texts := _texts(result, pair)) not in seen:
            seen.add(texts)
            yield "tie" if texts[0] == texts[1] else pair


def trl(result: Result, label: PersonLabel | None, job: Job) -> Iterator[Record | LeftOut]:
    for pair in preferences(result, label, job):
        if isinstance(pair, str):
            yield pair
            continue
        chosen, rejected = _sides(result, pair)
        texts = {"prompt": result.sample.messages, "chosen": chosen, "rejected": rejected}
        record: Record
        if job.conversational:
            record = {name: for_template(messages) for name, messages in texts.items()}
        elif any(message.tool_calls for messages in texts.values() for message in messages):
            yield "uses_tools"
            continue
        else:
            prompt = _as_text(result, job, (chosen[0].content, rejected[0].content))
            record = {"prompt": prompt, "chosen": _flat(chosen), "rejected": _flat(rejected)}
        record |= offered_tools(result.sample) | {
            "soft_label": pair.probability,
            "margin": pair.margin,
        }
        record |= {"id": result.id} | provenance(result, pair.label)
        yield record | input_provenance(result) if not label and job.keeps_label(result) else record


def openai_dpo(result: Result, label: PersonLabel | None, job: Job) -> Iterator[Record | LeftOut]:
    """OpenAI's own three fields and no others, so there is no soft label or provenance."""
    for pair in preferences(result, label, job):
        if isinstance(pair, str):
            yield pair
            continue
        job.notes[_MULTI_TURN] += any(turn.role == "assistant" for turn in result.sample.messages)
        sample, (chosen, rejected) = result.sample, _sides(result, pair)
        job.notes[_MULTI_STEP] += len(chosen) > 1 or len(rejected) > 1
        settings = {
            key: sample.extra[key] for key in _SETTINGS if sample.extra.get(key) is not None
        }
        yield {
            "input": {"messages": for_api(sample.messages)} | offered_tools(sample) | settings,
            "preferred_output": for_api(chosen),
            "non_preferred_output": for_api(rejected),
        }


def overturns(result: Result, said: Ratings) -> bool:
    """Whether people put two responses in another order than the ranking does."""
    order = said.decided and said.decided.preference
    ranking = result.ranking
    return bool(order and ranking and ranking.index(order[0]) > ranking.index(order[1]))


def without_pairs(result: Result, rated: Sequence[Ratings]) -> Result:
    """Without the judge's votes on the pairs that people have labelled."""
    names = {name for said in rated for label in said.labels for name in _names(label.pair)}
    votes = (vote for vote in result.votes if vote.name not in names)
    return result.replace(votes=tuple(votes)) if names else result


def _by_input(result: Result) -> Iterator[Preference | LeftOut]:
    label = str(result.sample.label)
    yield "tie" if label == "TIE" else _preference((0, 1), label, None)


def _by_person(result: Result, label: PersonLabel, job: Job) -> Iterator[Preference | LeftOut]:
    if label.preference is None:
        yield "tie"
        return
    chosen, rejected = label.preference
    yield Preference(chosen, rejected, 1.0, label)
    # The rest of a ranking is trusted only if the person bore it out.
    ranking, said = result.ranking or (), Ratings((label,))
    if len(ranking) > 2 and job.pairs == "all" and not (job.people_only or overturns(result, said)):
        yield from _ranked(without_pairs(result, [said]), ranking, job)


def _by_judge(result: Result, job: Job) -> Iterator[Preference | LeftOut]:
    if doubt := job.doubt(result):
        yield doubt
    elif result.ranking and len(result.ranking) > 2:
        yield from _ranked(result, result.ranking, job)
    elif result.winner is None:
        yield "unscored"
    elif job.too_unsure(result.confidence):
        yield "low_confidence"
    else:
        yield _with_gap(_preference((0, 1), result.winner, result.p_a), result, result.votes)


def _ranked(result: Result, ranking: tuple[int, ...], job: Job) -> Iterator[Preference | LeftOut]:
    place = {index: position for position, index in enumerate(ranking)}
    votes = {_indexes(vote): vote for vote in result.votes if vote.kind == "pair"}
    if job.pairs == "best-worst":
        ends = {ranking[0], ranking[-1]}
        votes = {indexes: vote for indexes, vote in votes.items() if set(indexes) == ends}
    if not votes:
        yield "unscored"
    for indexes, vote in votes.items():
        if vote.winner is None or vote.winner == "TIE":
            yield "tie" if vote.winner else "unscored"
        elif _is_disputed(vote):
            yield "disputed"
        else:
            pair = _with_gap(_preference(indexes, vote.winner, vote.p_a), result, vote.votes)
            if place[pair.chosen] > place[pair.rejected]:
                yield "against_ranking"
            else:
                yield "low_confidence" if job.too_unsure(pair.probability) else pair


def _is_disputed(vote: Vote) -> bool:
    """The two orders of one question may differ, but judges, rubrics and passes may not."""
    opinions = [v for v in vote.votes if v.kind in ("judge", "rubric", "pass") and v.winner]
    return disagree(opinions) or any(map(_is_disputed, opinions))


def _preference(indexes: tuple[int, int], winner: str, p_a: float | None) -> Preference:
    first, second = indexes
    if winner == "A":
        return Preference(first, second, 1.0 if p_a is None else p_a)
    return Preference(second, first, 1.0 if p_a is None else 1 - p_a)


def _with_gap(pair: Preference, result: Result, votes: tuple[Vote, ...]) -> Preference:
    scores = {int(v.name): v.score for v in votes if v.kind == "response" and v.score is not None}
    if len(scores) < 2 or result.rubric.scale is None:
        return pair
    low, high = result.rubric.scale
    gap = (scores[pair.chosen] - scores[pair.rejected]) / (high - low)
    return replace(pair, gap=gap if result.rubric.higher_is_better else -gap)


def _indexes(vote: Vote) -> tuple[int, int]:
    first, second = vote.name.split("-")
    return int(first), int(second)


def _names(indexes: tuple[int, int]) -> tuple[str, str]:
    first, second = indexes
    return f"{first}-{second}", f"{second}-{first}"


def _texts(result: Result, pair: Preference) -> tuple[str, str]:
    responses = result.sample.responses or ()
    return responses[pair.chosen], responses[pair.rejected]


def _sides(result: Result, pair: Preference) -> list[tuple[Message, ...]]:
    return [result.sample.turn(text).messages for text in _texts(result, pair)]


def _flat(side: tuple[Message, ...]) -> str:
    return side[0].content + "".join(f"\n\n{m.role.title()}: {m.text}" for m in side[1:])


def _as_text(result: Result, job: Job, responses: tuple[str, str]) -> str:
    """A trainer joins it to a response as it is, so something must part the two."""
    turns, prompt = result.sample.messages, result.sample.prompt
    if [turn.role for turn in turns] in ([], ["user"]):
        parted = not prompt[-1:].strip() or not any(text[:1].strip() for text in responses)
        return prompt if parted else prompt + "\n\n"
    job.notes[_FLATTENED] += 1
    return "".join(f"{turn.role.title()}: {turn.text}\n\n" for turn in turns) + "Assistant:\n"
