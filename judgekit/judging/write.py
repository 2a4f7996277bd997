"""Written answers: a card, or many closed answers, as JSON that is checked and corrected once."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import TypeVar

from judgekit.judges.protocol import Reply, Request
from judgekit.judges.tokens import place_of, text_of
from judgekit.judging.decisions import by_sample
from judgekit.judging.distribution import Distribution
from judgekit.judging.evidence import is_grounded, quotes_at
from judgekit.judging.member import Unscored
from judgekit.judging.observation import ONLY_SCORE, Observation
from judgekit.judging.parsing import Found, Path, Unreadable, find_object, number_spans, objects_in
from judgekit.judging.questions import Answer, Asker
from judgekit.judging.tokens import behind_written
from judgekit.messages import Message
from judgekit.rubric.case import Case, together
from judgekit.rubric.contract import Json, Schema, closed_object, scores_of
from judgekit.rubric.prompts import Form, Prompt, Question
from judgekit.rubric.rules import is_number

T = TypeVar("T")

ROOMS = (1, 3)  # times the usual room, for a reply's first try and its second
LATER_PASS_TEMPERATURE = 0.7
MOST_FAULTS_SHOWN = 8
MOST_AT_ONCE = 100
_TOKENS_AN_ANSWER = 12


async def write(case: Case, asker: Asker) -> Observation:
    (messages,) = case.prompts(Form("write", shuffle=asker.attempt)).values()
    schema = case.schema
    request = Request(
        messages=messages,
        json_schema=schema.document,
        max_tokens=case.rubric.spec.card.max_tokens,
        top_logprobs=10 if case.rubric.spec.scale else 0,
    )

    def check(found: Found, reply: Reply) -> Observation:
        # What the rules compute is never taken from the judge, so `"pass": true` is ignored.
        card = {k: v for k, v in found.value.items() if k not in case.rubric.rules.computed}
        _respell(case, card)
        if faults := schema.faults(card) or _card_faults(case, card):
            raise Unreadable("\n".join(fault[:300] for fault in faults[:MOST_FAULTS_SHOWN]))
        card = {key: value for key, value in card.items() if key in schema.properties}
        return Observation(card, "json", _distributions(case, reply, found))

    return await _written(request, asker, schema, _planted(case), check)


async def _written(
    request: Request,
    asker: Asker,
    schema: Schema,
    planted: Collection[Json],
    check: Callable[[Found, Reply], T],
) -> T:
    """The JSON that a judge writes. `check` raises `Unreadable` with what is to be corrected."""
    from judgekit.judging.correction import with_one_correction  # instructor is slow to import

    if asker.attempt:
        request = request.replace(temperature=LATER_PASS_TEMPERATURE, seed=asker.attempt)
    replies: list[Reply] = []

    async def ask(more: tuple[Message, ...]) -> str:
        """A whole reply. One that ran out of room is asked for again with more."""
        for room in ROOMS:
            tokens = request.max_tokens * room
            own = request.replace(messages=(*request.messages, *more), max_tokens=tokens)
            replies.extend(await asker.member.ask([own], asker.notes))
            if not replies[-1].cut_off:
                return replies[-1].text
            asker.notes.failed_replies.append(replies[-1].text)
        raise Unscored("cut_off", f"The judge's reply did not end within {tokens} tokens.")

    def parse(text: str) -> T:
        try:
            return check(find_object(text, schema.properties, planted), replies[-1])
        except Unreadable:
            asker.notes.failed_replies.append(replies[-1].text)
            raise

    try:
        return await with_one_correction(ask, parse)
    except Unreadable as error:
        raise Unscored("invalid_reply", str(error)) from error


def _planted(case: Case) -> list[Json]:
    """Objects that the graded text holds. A judge that repeats one has not given a verdict."""
    sample = case.sample
    turns = [turn.text for turn in sample.messages if turn.role != "system"]
    texts = [sample.response or "", *(sample.responses or ()), sample.context or "", *turns]
    return [planted for text in texts for planted in objects_in(text)]


def _respell(case: Case, card: Json) -> None:
    """Rules look dimensions up by name, so "Prohibited things" must become prohibited_things."""
    declared = {_letters(name): name for name in (*case.rubric.spec.dimensions, *case.dimensions)}
    entries = card.get(case.rubric.dimensions_at or "")
    for entry in entries if isinstance(entries, list) else ():
        if isinstance(entry, dict) and isinstance(entry.get("name"), str):
            entry["name"] = declared.get(_letters(entry["name"]), entry["name"])


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _card_faults(case: Case, card: Json) -> list[str]:
    response = case.sample.response or ""
    faults = [
        f'{path}: "{quote}" is not in the reply. Copy words from it, or for something left '
        'out write "missing: " and what it is.'
        for path in case.rubric.spec.card.quotes
        for quote in quotes_at(card, path)
        if not is_grounded(quote, response)
    ]
    at, scale = case.rubric.dimensions_at, case.rubric.spec.scale
    if at and isinstance(card.get(at), list):
        names = [entry.get("name") for entry in card[at]]
        if None in names or len(set(names)) < len(names):
            return [*faults, f"{at}: name each dimension, and score it only once."]
    scores = scores_of(card, at)
    if at and not scores:
        faults.append(f"{at}: score at least one dimension.")
    return faults + [
        f"{name}: {score!r} is not a number from {scale.min} to {scale.max}."
        for name, score in scores.items()
        if scale and not (is_number(score) and scale.min <= score <= scale.max)
    ]


def _distributions(case: Case, reply: Reply, found: Found) -> dict[str, Distribution]:
    """The probabilities behind each score that is one whole token, read at its own offset."""
    shift = text_of(reply.tokens).rfind(reply.text[found.start : found.end]) - found.start
    if not case.rubric.spec.scale or shift + found.start < 0:
        return {}
    spans, numerals = number_spans(reply.text, found), case.scale.numerals
    distributions = {}
    for name, path in _score_paths(case, found.value).items():
        if path not in spans:
            continue
        start, end = spans[path]
        token = reply.tokens[place_of(reply.tokens, start + shift) or 0]
        # On a longer scale, a lone digit among the alternatives may be the start of a number.
        unsplit = end - start > 1 or all(len(numeral) == 1 for numeral in numerals)
        is_whole = unsplit and token.text.strip() == reply.text[start:end]
        if is_whole and (read := behind_written(token, numerals)):
            distributions[name] = read
    return distributions


def _score_paths(case: Case, card: Json) -> Mapping[str, Path]:
    if (at := case.rubric.dimensions_at) is None:
        return {ONLY_SCORE: ("score",)}
    if isinstance(held := card.get(at) or {}, list):
        return {entry["name"]: (at, index, "score") for index, entry in enumerate(held)}
    return {name: (at, name, "score") for name in held}


async def ask_together(questions: Sequence[Question], asker: Asker) -> list[Answer]:
    """One request for all the questions about a sample. Their answers must be words."""
    return await by_sample(questions, asker.form, MOST_AT_ONCE, partial(_ask_group, asker))


async def _ask_group(
    asker: Asker, shared: Prompt, questions: Sequence[Question]
) -> list[Distribution]:
    numbered = {str(number): question for number, question in enumerate(questions, 1)}
    shapes = {key: {"type": "string", "enum": list(q.answers)} for key, q in numbered.items()}
    schema = Schema(closed_object(shapes))
    request = Request(
        messages=together(questions, asker.form).messages,
        json_schema=schema.document,
        max_tokens=_TOKENS_AN_ANSWER * (len(questions) + 2),
        top_logprobs=10,
    )

    def check(found: Found, reply: Reply) -> list[Distribution]:
        card = {key: _spelt(numbered.get(key), value) for key, value in found.value.items()}
        if faults := schema.faults(card):
            raise Unreadable("\n".join(faults))
        return [_answer(q, key, str(card[key]), reply) for key, q in numbered.items()]

    return await _written(request, asker, schema, objects_in(shared.sample), check)


def _spelt(question: Question | None, value: object) -> object:
    words = question.answers if question else ()
    return next((word for word in words if word.casefold() == str(value).casefold()), value)


def _answer(question: Question, key: str, word: str, reply: Reply) -> Distribution:
    """With the probabilities behind the word, where the judge gives them."""
    marks = list(re.finditer(rf'"{key}"\s*:\s*"', text_of(reply.tokens)))
    place = place_of(reply.tokens, marks[-1].end()) if marks else None
    read = None if place is None else behind_written(reply.tokens[place], question.answers)
    return read or Distribution({question.answers[word]: 1.0}, 1.0, "json")
