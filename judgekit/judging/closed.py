"""Asks closed questions, and reads each answer as a distribution by the best method at hand."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

from judgekit.errors import InputError
from judgekit.judges.protocol import Reply, Request, Token
from judgekit.judging.answers import ambiguous_mass, answer_weights
from judgekit.judging.digits import number_weights
from judgekit.judging.distribution import LEAST_MASS, Distribution
from judgekit.judging.examiner import Examiner, Notes, Unscored
from judgekit.judging.parsing import Unreadable, answer_start, find_number, find_word
from judgekit.messages import Message
from judgekit.results.model import Method
from judgekit.rubric.model import Rubric
from judgekit.rubric.prompts import Form, answers_of
from judgekit.rubric.spec import Scale

TOP_LOGPROBS = 20
MOST_AMBIGUOUS = 0.05
DRAWS = 5
ROOM_FOR_A_SENTENCE = 48

Prompts = Callable[[Form], Sequence[tuple[Message, ...]]]

_DECORATION = re.compile(r"[\s*_`\"'(\[]*")


class NoProbabilities(Exception):
    """A reply's probabilities are missing, or cannot be read in the way that was planned."""


@dataclass(frozen=True)
class Questions:
    """Closed questions of one rubric, put to one judge. `attempt` counts passes from 0."""

    rubric: Rubric
    examiner: Examiner
    notes: Notes
    attempt: int = 0
    hidden_layers: tuple[int, ...] = ()
    """Answers come with these layers' states at the prompt's last token."""
    span_layers: tuple[int, ...] = ()
    """The main question's answer comes with these layers' means over parts of the prompt."""

    @cached_property
    def _words(self) -> Mapping[str, float] | None:
        return answers_of(self.rubric.spec)

    @property
    def _scale(self) -> Scale:
        assert self.rubric.spec.scale
        return self.rubric.spec.scale

    async def read(self, prompts: Prompts) -> list[Distribution]:
        settings, form = self.examiner.settings, Form(shuffle=self.attempt)
        # With too few examples to reorder, only sampling can make each pass differ.
        passes = range(settings.passes)
        same_passes = len(passes) > 1 and len(passes) > len(
            {prompts(Form(shuffle=n))[0] for n in passes}
        )
        if same_passes and settings.method == "logprobs":
            raise InputError(
                f"{self.rubric.name} has too few worked examples to reorder, so passes would "
                "read the same probabilities. Use --method sampled, or fewer passes."
            )
        if settings.method == "sampled" or same_passes:
            return await self._sample(prompts(form))
        try:
            found = await self._from_logprobs(prompts, form)
        except NoProbabilities as lack:
            if settings.method == "logprobs":
                raise InputError(f"{lack} Leave out --method logprobs to sample it.") from None
            self.notes.warn("sampled", f"{lack} Answers are sampled instead.")
            return await self._sample(prompts(form))
        if (mass := min(each.mass for each in found)) < LEAST_MASS:
            message = f"Only {mass:.1%} of the judge's probability fell on valid answers."
            raise Unscored("low_mass", message)
        return found

    async def _from_logprobs(self, prompts: Prompts, form: Form) -> list[Distribution]:
        can = await self.examiner.capabilities()
        if not can.logprobs:
            raise NoProbabilities(self._no_logprobs)
        longest = 1 if can.splits_digits else 3
        if self._words or self._scale.most_digits <= longest:
            requests, answers = self._requests(prompts(form)), self._words or self._scale.numerals
            firsts = await self._first_tokens(requests)
            if can.prefill or self.examiner.identity.layers:
                pairs = zip(requests, firsts, strict=True)
                firsts = [await self._past_label(r, first, answers) for r, first in pairs]
            if self._words and any(ambiguous_mass(t, answers) > MOST_AMBIGUOUS for t, _ in firsts):
                raise NoProbabilities(f"The answers of {self.rubric.name} begin alike.")
            return [_read(answer_weights(t, answers), "logprobs", r) for t, r in firsts]
        if can.prefill:
            requests = self._requests(prompts(form))
            firsts = await self._first_tokens(requests)
            return [await self._digits(r, *f) for r, f in zip(requests, firsts, strict=True)]
        return await self._coarse(prompts, form)

    @property
    def _no_logprobs(self) -> str:
        return f"{self.examiner.identity.name} gave no log-probabilities."

    def _requests(self, prompts: Sequence[tuple[Message, ...]], room: int = 1) -> list[Request]:
        layers = self.hidden_layers
        return [
            Request(messages=p, max_tokens=room, top_logprobs=TOP_LOGPROBS, hidden_layers=layers)
            for p in prompts
        ]

    async def _first_tokens(self, requests: Sequence[Request]) -> list[tuple[Token, Reply]]:
        """The first token of each answer, past any thinking and any opening `**` or space."""
        replies = await self.examiner.ask(requests, self.notes)
        found = []
        for request, reply in zip(requests, replies, strict=True):
            hidden = reply.hidden
            if not any(token.top for token in reply.tokens):
                raise NoProbabilities(self._no_logprobs)
            if (place := _answer_place(reply)) is None and reply.cut_off:
                roomier = request.replace(max_tokens=request.max_tokens + 4, hidden_layers=())
                (reply,) = await self.examiner.ask([roomier], self.notes)
                place = _answer_place(reply)
            if place is None:
                self.notes.failed_replies.append(reply.text)
                raise Unscored(
                    "cut_off" if reply.cut_off else "invalid_reply",
                    "The judge's reply ends before any answer.",
                )
            if not reply.tokens[place].top:
                raise NoProbabilities(self._no_logprobs)
            found.append(
                (reply.tokens[place], reply.replace(tokens=reply.tokens[:place], hidden=hidden))
            )
        return found

    async def _past_label(
        self, request: Request, first: tuple[Token, Reply], answers: Mapping[str, float]
    ) -> tuple[Token, Reply]:
        """A judge that would rather write "Answer: B" than "B" is read after its own label."""
        token, before = first
        label = next((text for text, logprob in token.top if _is_label(text, logprob)), None)
        if label is None or sum(p for _, p in answer_weights(token, answers)) >= LEAST_MASS:
            return first
        lead = "".join(each.text for each in before.tokens)
        labelled = request.replace(prefill=f"{lead}{label}:", hidden_layers=())
        ((token, _),) = await self._first_tokens([labelled])
        return token, before

    async def _digits(self, request: Request, first: Token, before: Reply) -> Distribution:
        lead = "".join(token.text for token in before.tokens)

        async def go_on(prefixes: Sequence[str]) -> list[Token]:
            more = [request.replace(prefill=lead + p, hidden_layers=()) for p in prefixes]
            replies = await self.examiner.ask(more, self.notes)
            if not all(reply.tokens and reply.tokens[0].top for reply in replies):
                raise NoProbabilities(self._no_logprobs)
            return [reply.tokens[0] for reply in replies]

        return _read(await number_weights(first, self._scale.numerals, go_on), "logprobs", before)

    async def _coarse(self, prompts: Prompts, form: Form) -> list[Distribution]:
        name, scale, coarse = self.examiner.identity.name, self._scale, self.rubric.prompts.coarse
        lack = f"{name} needs several tokens for a score and cannot continue a reply"
        if coarse is None:
            raise NoProbabilities(f"{lack}, and the rubric describes its own scale.")
        # The second token shows whether the judge kept to one digit.
        requests = self._requests(prompts(replace(form, coarse=True)), room=2)
        firsts = await self._first_tokens(requests)
        if any(re.match(r"\W*\d\d", reply.text[answer_start(reply.text) :]) for _, reply in firsts):
            raise NoProbabilities(f"{lack}, and did not keep to a one-digit scale.")
        self.notes.warn("coarse", f"{lack}, so it scores from 0 to {coarse.max}, rescaled.")
        step = (scale.max - scale.min) / coarse.max
        values = {text: round(scale.min + n * step, 4) for text, n in coarse.numerals.items()}
        return [_read(answer_weights(t, values), "logprobs-coarse", r) for t, r in firsts]

    async def _sample(self, prompts: Sequence[tuple[Message, ...]]) -> list[Distribution]:
        settings = self.examiner.settings
        draws = settings.draws or (1 if self.rubric.spec.pairwise else DRAWS)
        temperature = 0.0 if draws == settings.passes == 1 else 1.0
        seeds = range(self.attempt * draws, (self.attempt + 1) * draws)
        requests = [
            Request(messages=p, max_tokens=ROOM_FOR_A_SENTENCE, temperature=temperature, seed=seed)
            for p in prompts
            for seed in seeds
        ]
        replies = await self.examiner.ask(requests, self.notes)
        return [self._tally(replies[i : i + draws]) for i in range(0, len(replies), draws)]

    def _tally(self, replies: Sequence[Reply]) -> Distribution:
        values, problem = [], ""
        for reply in replies:
            try:
                values.append(self._value_of(reply))
            except Unreadable as error:
                problem = str(error)
                self.notes.failed_replies.append(reply.text)
        if len(values) < LEAST_MASS * len(replies):
            raise Unscored("invalid_reply", problem)
        weights = [(value, 1 / len(replies)) for value in values]
        return Distribution.of(weights, "sampled")

    def _value_of(self, reply: Reply) -> float:
        if self._words:
            return find_word(reply.text, self._words)
        return find_number(reply.text, self._scale.min, self._scale.max, cut_off=reply.cut_off)


def _read(weights: Iterable[tuple[float, float]], method: Method, reply: Reply) -> Distribution:
    return replace(Distribution.of(weights, method), hidden=reply.hidden)


def _is_label(text: str, logprob: float) -> bool:
    return text.strip().casefold() in ("answer", "score", "rating") and math.exp(logprob) >= 0.02


def _answer_place(reply: Reply) -> int | None:
    written = "".join(token.text for token in reply.tokens)
    try:
        decoration = _DECORATION.match(written, answer_start(written))
    except Unreadable:
        return None
    assert decoration
    ends = accumulate(len(token.text) for token in reply.tokens)
    first = next((place for place, end in enumerate(ends) if end > decoration.end()), None)
    # A judge whose likeliest move is to end its turn may still give the answers enough mass.
    return 0 if not written and reply.tokens else first
