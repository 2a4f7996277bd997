"""Between our questions and the typed questions of the decision APIs, in both directions."""

import re
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from string import ascii_uppercase

from judgekit.errors import InputError
from judgekit.judges.protocol import MOST_QUESTIONS, Request, TypedQuestion
from judgekit.judging.distribution import Distribution
from judgekit.judging.member import Member, Notes, Unscored, each
from judgekit.messages import Message
from judgekit.results.model import Method
from judgekit.rubric.expressions import Wording
from judgekit.rubric.prompts import Form, Prompt, Question
from judgekit.rubric.spec import Scale

_WORDING = Wording("decisions.yaml")
_SOURCE = "this question"
_MOST_LETTERS = 20  # A judge gives no more alternatives for one token.
_TAG = re.compile(r"<(?=\s*+/?\s*+(?:input|system|developer|user|assistant|tool)(?![\w-]))", re.I)


async def decide(
    questions: Sequence[Question], form: Form, member: Member, notes: Notes
) -> list[Distribution | Unscored]:
    """Ask a decision model. All the questions about one sample go in one request."""
    name, settings = member.identity.name, member.settings
    if settings.method in ("sampled", "json"):
        raise InputError(f"{name} gives only probabilities. Leave out --method {settings.method}.")

    async def ask(shared: Prompt, own: Sequence[Question]) -> list[Distribution | Unscored]:
        typed = tuple(_typed(q, q.prompt(form).question, member.identity.most_levels) for q in own)
        request = Request(messages=shared.messages, questions=typed, max_tokens=len(own))
        (reply,) = await member.ask([request], notes)
        declined = Unscored("refused", "The judge declined this question.")
        return [
            declined if shares is None else _distribution(question, sent, shares, notes)
            for question, sent, shares in zip(own, typed, reply.probabilities, strict=True)
        ]

    return await by_sample(questions, form, MOST_QUESTIONS, ask)


async def by_sample(
    questions: Sequence[Question],
    form: Form,
    most: int,
    ask: Callable[[Prompt, Sequence[Question]], Awaitable[Sequence[Distribution | Unscored]]],
) -> list[Distribution | Unscored]:
    """`ask` gets what some questions' prompts share, and at most `most` of those questions."""
    places: defaultdict[Prompt, list[int]] = defaultdict(list)
    for index, question in enumerate(questions):
        places[question.prompt(form)._replace(question="")].append(index)
    groups = [
        (shared, own[start : start + most])
        for shared, own in places.items()
        for start in range(0, len(own), most)
    ]
    given = await each(ask(shared, [questions[i] for i in own]) for shared, own in groups)
    answers = {
        index: found if isinstance(found, Unscored) else found[place]
        for (_, own), found in zip(groups, given, strict=True)
        for place, index in enumerate(own)
    }
    return [answers[index] for index in range(len(questions))]


def _typed(question: Question, text: str, most_levels: int | None) -> TypedQuestion:
    if (scale := question.scale) and not question.words:
        points = scale.points
        count = min(len(points), most_levels or len(points))
        kept = [points[round(n * (len(points) - 1) / (count - 1))] for n in range(count)]
        levels = tuple((str(point), scale.levels.get(point, "")) for point in kept)
        return TypedQuestion(kind="score", text=text, options=levels)
    options = tuple((word, "") for word in question.answers)
    words = [word.casefold() for word in question.answers]
    if sorted(words) == ["no", "yes"]:
        yes_first = options if words[0] == "yes" else options[::-1]
        return TypedQuestion(kind="predicate", text=text, options=yes_first)
    return TypedQuestion(kind="choice", text=text, options=options)


def _distribution(
    question: Question, typed: TypedQuestion, shares: Sequence[float], notes: Notes
) -> Distribution:
    method: Method = "logprobs"
    if typed.kind == "score" and question.scale and len(shares) < len(question.scale.points):
        method = "logprobs-coarse"
        levels = ", ".join(typed.labels)
        notes.warn("coarse", f"A decision model takes few levels, so it chooses among {levels}.")
    values = [question.answers[label] for label in typed.labels]
    return Distribution.of(zip(values, shares, strict=True), method)


def about_input(turns: Sequence[tuple[str, str]]) -> Prompt:
    """What a caller's questions share. Each turn is a role, if it has one, and its text."""
    return Prompt(_opening(), _input(turns), "")


def bare_question(shared: Prompt, typed: TypedQuestion) -> Question:
    """A caller's question, worded for a language model. Each answer's value is its place."""
    text = _shown(typed.text)
    if typed.kind == "predicate":
        meanings = {word: _line(meaning) for word, meaning in typed.options}
        return _question(shared, _asking(text, meanings=meanings), _places(list(meanings)))
    listed = [": ".join(filter(None, map(_line, option))) for option in typed.options]
    if len(listed) > _MOST_LETTERS:
        numbered = _asking(text, options={str(n): option for n, option in enumerate(listed)})
        return _question(shared, numbered, scale=Scale(min=0, max=len(listed) - 1))
    lettered = dict(zip(ascii_uppercase, listed, strict=False))
    return _question(shared, _asking(text, options=lettered), _places(list(lettered)))


def rubric_question(shared: Prompt, typed: TypedQuestion) -> Question:
    """The question that `decide` sent, as its rubric worded it."""
    words = _places(typed.labels)
    if typed.kind != "score" and all(words) and len(words) == len(typed.options):
        return _question(shared, typed.text, words)
    with suppress(ValueError, ArithmeticError):
        points = [float(label) for label in typed.labels]
        step = round((points[-1] - points[0]) / (len(points) - 1), 9)
        scale = Scale(min=points[0], max=points[-1], step=step)
        if scale.points == points:
            return _question(shared, typed.text, scale=scale)
    return bare_question(shared, typed)  # Only some of its scale came, so the levels are listed.


def shares_in_order(question: Question, answer: Distribution) -> list[float]:
    """The probability of each option, for either kind of question that a caller sends."""
    return [answer.shares.get(value, 0.0) for value in sorted(set(question.answers.values()))]


def rule_questions(lines: Sequence[str]) -> list[Question]:
    """For each line of a system prompt, whether it is a rule. Yes stands for 1."""
    shown = list(map(_line, lines))
    shared, words = Prompt((), _WORDING("system_prompt", lines=shown), ""), {"Yes": 1, "No": 0}
    return [_question(shared, _WORDING("is_rule", line=line), words) for line in shown]


def _places(words: Sequence[str]) -> dict[str, int]:
    return {word: place for place, word in enumerate(words)}


def _question(
    shared: Prompt, text: str, words: Mapping[str, float] | None = None, scale: Scale | None = None
) -> Question:
    prompt = shared._replace(question=text)
    return Question(lambda _: prompt, _SOURCE, words, scale)


def _input(turns: Sequence[tuple[str, str]]) -> str:
    return _WORDING("input", turns=[(role, _shown(text)) for role, text in turns])


def _asking(
    text: str, options: Mapping[str, str] | None = None, meanings: Mapping[str, str] | None = None
) -> str:
    return _WORDING("question", text=text, options=options or {}, meanings=meanings or {})


def _shown(text: str) -> str:
    """A caller's text, unable to open or close one of our tags."""
    return _TAG.sub("&lt;", text)


def _line(text: str) -> str:
    """On one line, so that it cannot pass for another option."""
    return _shown(" ".join(text.split()))


@cache
def _opening() -> tuple[Message, ...]:
    turns = [Message(role="system", content=_WORDING["instructions"])]
    for example in _WORDING["examples"]:
        sample = _input([("", example["input"])])
        for asked in example["questions"]:
            turns += Prompt((), sample, _asking(asked["text"], asked.get("options"))).messages
            turns.append(Message(role="assistant", content=asked["answer"]))
            sample = ""
    return tuple(turns)
