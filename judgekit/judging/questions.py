"""The seam of all judging: typed questions go in, and a probability for each answer comes out.

How an answer is read (from log-probabilities, digit by digit, on a coarser scale, by sampling or
from a decision model) is settled here and nowhere else. Each question is scored or unscored by
itself.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from judgekit.errors import InputError
from judgekit.heads.model import Inputs, States
from judgekit.heads.numbers import of_features
from judgekit.heads.profiles import profile_for
from judgekit.heads.states import response_request, states_of
from judgekit.judges.probe import Capabilities
from judgekit.judges.protocol import Reply, Request, Token
from judgekit.judges.tokens import place_of, text_of
from judgekit.judging.decisions import decide
from judgekit.judging.distribution import LEAST_MASS, Distribution, sigmoid
from judgekit.judging.member import Member, Notes, Unscored, all_scored, each
from judgekit.judging.parsing import Unreadable, answer_start, find_number, find_word
from judgekit.judging.tokens import ambiguous_mass, answer_weights, number_weights
from judgekit.rubric.case import Case
from judgekit.rubric.prompts import Form, Question

TOP_LOGPROBS = 20
MOST_AMBIGUOUS = 0.05
DRAWS = 5
ROOM_FOR_A_SENTENCE = 48

Answer = Distribution | Unscored

_DECORATION = re.compile(r"[\s*_`\"'(\[]*")
_NO_PROFILE = (
    "Several passes read the model's own answers, and not its profile, which is more accurate."
)


class NoProbabilities(Exception):
    """A reply's probabilities are missing, or cannot be read in the way that was planned."""


@dataclass(frozen=True)
class Asker:
    """One judge, in one pass over one row. `attempt` counts passes from 0."""

    member: Member
    notes: Notes
    attempt: int = 0
    _states: dict[Request, States | Unscored] = field(default_factory=dict)

    async def ask(self, questions: Sequence[Question]) -> list[Answer]:
        """An answer to each question, or the reason why it has none."""
        if not questions:
            return []
        must_sample = self._must_sample(questions[0])
        if self.member.identity.decides:
            return await decide(questions, self.form, self.member, self.notes)
        if must_sample:
            return await each(map(self._sample, questions))
        can = await self.member.capabilities()
        requests = {n: r for n, q in enumerate(questions) if (r := self._request(q, can))}
        # Sent together, since they share most of their prompt.
        sent = await self.member.ask_each(list(requests.values()), self.notes)
        firsts = dict(zip(requests, zip(requests.values(), sent, strict=True), strict=True))
        return await each(self._answer(q, can, firsts.get(n)) for n, q in enumerate(questions))

    async def ask_all(self, questions: Sequence[Question]) -> list[Distribution]:
        """For a verdict that needs every answer. Raises `Unscored` if one is missing."""
        return all_scored(await self.ask(questions))

    async def states(self, requests: Sequence[Request]) -> list[States]:
        return all_scored(await self.each_states(requests))

    async def each_states(self, requests: Sequence[Request]) -> list[States | Unscored]:
        """The replies to `state_request`s. Each is asked once, however many heads read it."""
        new = [request for request in dict.fromkeys(requests) if request not in self._states]
        for request, reply in zip(new, await self.member.ask_each(new, self.notes), strict=True):
            self._states[request] = (
                reply if isinstance(reply, Unscored) else states_of(request, reply)
            )
        return [self._states[request] for request in requests]

    @property
    def form(self) -> Form:
        return Form(shuffle=self.attempt)

    def _must_sample(self, question: Question) -> bool:
        settings = self.member.settings
        # With too few examples to reorder, only sampling can make each pass differ.
        passes = range(settings.passes)
        same_passes = len(passes) > 1 and len(passes) > len(
            {question.prompt(Form(shuffle=n)) for n in passes}
        )
        decides = self.member.identity.decides
        if same_passes and (decides or settings.method == "logprobs"):
            advice = "Use fewer passes" if decides else "Use --method sampled, or fewer passes"
            raise InputError(
                f"{question.source} has too few worked examples to reorder, so passes would "
                f"read the same probabilities. {advice}."
            )
        return same_passes or settings.method == "sampled"

    def _request(self, question: Question, can: Capabilities) -> Request | None:
        """None if this judge's probabilities cannot give the answer."""
        coarse = not _fits_one_token(question, can) and not can.prefill
        if not can.logprobs or (coarse and question.coarse is None):
            return None
        return Request(
            messages=question.prompt(replace(self.form, coarse=coarse)).messages,
            max_tokens=2 if coarse else 1,  # A second token shows whether it kept to one digit.
            top_logprobs=TOP_LOGPROBS,
        )

    async def _answer(
        self, question: Question, can: Capabilities, first: tuple[Request, Reply | Unscored] | None
    ) -> Distribution:
        try:
            if first is None:
                own_scale = f"{self._splits_numbers}, and the rubric describes its own scale."
                raise NoProbabilities(own_scale if can.logprobs else self._no_logprobs)
            request, reply = first
            if isinstance(reply, Unscored):
                raise reply
            found = await self._from_logprobs(question, can, request, reply)
        except NoProbabilities as lack:
            if self.member.settings.method == "logprobs":
                raise InputError(f"{lack} Leave out --method logprobs to sample it.") from None
            self.notes.warn("sampled", f"{lack} Answers are sampled instead.")
            return await self._sample(question)
        if found.mass < LEAST_MASS:
            message = f"Only {found.mass:.1%} of the judge's probability fell on valid answers."
            raise Unscored("low_mass", message)
        return found

    async def _from_logprobs(
        self, question: Question, can: Capabilities, request: Request, reply: Reply
    ) -> Distribution:
        answers = question.answers
        token, lead, text = await self._first_token(request, reply)
        if _fits_one_token(question, can):
            if can.prefill or self.member.identity.layers:
                token = await self._past_label(request, token, lead, answers)
            if question.words and ambiguous_mass(token, answers) > MOST_AMBIGUOUS:
                raise NoProbabilities(f"The answers of {question.source} begin alike.")
            return Distribution.of(answer_weights(token, answers), "logprobs")
        if can.prefill:
            weights = await number_weights(token, answers, lambda p: self._go_on(request, lead, p))
            return Distribution.of(weights, "logprobs")
        return self._coarse(question, token, text)

    @property
    def _no_logprobs(self) -> str:
        return f"{self.member.identity.name} gave no log-probabilities."

    @property
    def _splits_numbers(self) -> str:
        name = self.member.identity.name
        return f"{name} needs several tokens for a score and cannot continue a reply"

    async def _first_token(self, request: Request, reply: Reply) -> tuple[Token, str, str]:
        """The answer's first token, past any thinking or `**`; what led to it; and the reply."""
        if not any(token.top for token in reply.tokens):
            raise NoProbabilities(self._no_logprobs)
        if (place := _answer_place(reply)) is None and reply.cut_off:
            roomier = request.replace(max_tokens=request.max_tokens + 4)
            (reply,) = await self.member.ask([roomier], self.notes)
            place = _answer_place(reply)
        if place is None:
            self.notes.failed_replies.append(reply.text)
            raise Unscored(
                "cut_off" if reply.cut_off else "invalid_reply",
                "The judge's reply ends before any answer.",
            )
        if not reply.tokens[place].top:
            raise NoProbabilities(self._no_logprobs)
        return reply.tokens[place], text_of(reply.tokens[:place]), reply.text

    async def _past_label(
        self, request: Request, token: Token, lead: str, answers: Mapping[str, float]
    ) -> Token:
        """A judge that would rather write "Answer: B" than "B" is read after its own label."""
        label = next((text for text, logprob in token.top if _is_label(text, logprob)), None)
        if label is None or sum(p for _, p in answer_weights(token, answers)) >= LEAST_MASS:
            return token
        labelled = request.replace(prefill=f"{lead}{label}:")
        (reply,) = await self.member.ask([labelled], self.notes)
        return (await self._first_token(labelled, reply))[0]

    async def _go_on(self, request: Request, lead: str, prefixes: Sequence[str]) -> list[Token]:
        more = [request.replace(prefill=lead + prefix) for prefix in prefixes]
        replies = await self.member.ask(more, self.notes)
        if not all(reply.tokens and reply.tokens[0].top for reply in replies):
            raise NoProbabilities(self._no_logprobs)
        return [reply.tokens[0] for reply in replies]

    def _coarse(self, question: Question, token: Token, text: str) -> Distribution:
        scale, coarse, lack = question.scale, question.coarse, self._splits_numbers
        assert scale and coarse
        if re.match(r"\W*\d\d", text[answer_start(text) :]):
            raise NoProbabilities(f"{lack}, and did not keep to a one-digit scale.")
        self.notes.warn("coarse", f"{lack}, so it scores from 0 to {coarse.max}, rescaled.")
        step = (scale.max - scale.min) / coarse.max
        values = {digit: round(scale.min + n * step, 4) for digit, n in coarse.numerals.items()}
        return Distribution.of(answer_weights(token, values), "logprobs-coarse")

    async def _sample(self, question: Question) -> Distribution:
        settings, messages = self.member.settings, question.prompt(self.form).messages
        # A pair is asked in both orders, which is already two draws.
        draws = settings.draws or (DRAWS if question.scale else 1)
        temperature = 0.0 if draws == settings.passes == 1 else 1.0
        request = Request(
            messages=messages, max_tokens=ROOM_FOR_A_SENTENCE, temperature=temperature
        )
        seeds = range(self.attempt * draws, (self.attempt + 1) * draws)
        replies = await self.member.ask([request.replace(seed=n) for n in seeds], self.notes)
        values, problem = [], ""
        for reply in replies:
            try:
                values.append(_value_of(question, reply))
            except Unreadable as error:
                problem = str(error)
                self.notes.failed_replies.append(reply.text)
        if len(values) < LEAST_MASS * draws:
            raise Unscored("invalid_reply", problem)
        return Distribution.of([(value, 1 / draws) for value in values], "sampled")


async def main_answers(cases: Sequence[Case], asker: Asker) -> list[Distribution]:
    """To the one question that decides a verdict, through the judge's profile if it has one.

    `cases` are one response, or one pair in both orders.
    """
    if (profile := asker.member.profile(cases[0], cases[0].question)) is None:
        if asker.attempt and profile_for(asker.member.identity, cases[0]):
            asker.notes.warn("no_profile", _NO_PROFILE)
        return await asker.ask_all([case.main_question for case in cases])
    head, scale = profile.head, cases[0].rubric.spec.scale
    low, high = (scale.min, scale.max) if scale else (0, 1)
    states = await asker.states([response_request(c, asker.form, head.layers) for c in cases])
    inputs = map(Inputs, map(of_features, cases), states)
    return [
        Distribution({low: 1 - p, high: p}, 1.0, "profile") for p in map(sigmoid, map(head, inputs))
    ]


def _fits_one_token(question: Question, can: Capabilities) -> bool:
    if question.words or question.scale is None:
        return True
    return question.scale.most_digits <= (1 if can.splits_digits else 3)


def _value_of(question: Question, reply: Reply) -> float:
    if question.words or question.scale is None:
        return find_word(reply.text, question.answers)
    return find_number(reply.text, question.scale.min, question.scale.max, cut_off=reply.cut_off)


def _is_label(text: str, logprob: float) -> bool:
    return text.strip().casefold() in ("answer", "score", "rating") and math.exp(logprob) >= 0.02


def _answer_place(reply: Reply) -> int | None:
    written = text_of(reply.tokens)
    try:
        decoration = _DECORATION.match(written, answer_start(written))
    except Unreadable:
        return None
    assert decoration
    # A judge whose likeliest move is to end its turn may still give the answers enough mass.
    return 0 if not written and reply.tokens else place_of(reply.tokens, decoration.end())
