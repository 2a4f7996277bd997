"""Many closed questions in one request, for a judge that writes its answers."""

import re
from collections.abc import Sequence
from itertools import accumulate

from judgekit.judges.protocol import Reply, Request
from judgekit.judging.answers import answer_weights
from judgekit.judging.decisions import by_sample
from judgekit.judging.distribution import LEAST_MASS, Distribution
from judgekit.judging.member import Unscored, each
from judgekit.judging.parsing import Found, Unreadable, objects_in
from judgekit.judging.questions import Answer, Asker
from judgekit.judging.write import written
from judgekit.rubric.contract import Schema, closed_object
from judgekit.rubric.model import together
from judgekit.rubric.prompts import Prompt, Question

MOST_AT_ONCE = 100
_TOKENS_AN_ANSWER = 12


async def ask_together(questions: Sequence[Question], asker: Asker) -> list[Answer]:
    """One request for all the questions about a sample. Their answers must be words."""
    groups = by_sample([question.prompt(asker.form) for question in questions], MOST_AT_ONCE)
    given = await each(_ask(shared, [questions[i] for i in own], asker) for shared, own in groups)
    answers = {
        index: found if isinstance(found, Unscored) else found[place]
        for (_, own), found in zip(groups, given, strict=True)
        for place, index in enumerate(own)
    }
    return [answers[index] for index in range(len(questions))]


async def _ask(shared: Prompt, questions: Sequence[Question], asker: Asker) -> list[Distribution]:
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

    return await written(request, asker, schema, objects_in(shared.sample), check)


def _spelt(question: Question | None, value: object) -> object:
    words = question.answers if question else ()
    return next((word for word in words if word.casefold() == str(value).casefold()), value)


def _answer(question: Question, key: str, word: str, reply: Reply) -> Distribution:
    """With the probabilities behind the word, where the judge gives them."""
    text = "".join(token.text for token in reply.tokens)
    if marks := list(re.finditer(rf'"{key}"\s*:\s*"', text)):
        ends = accumulate(len(token.text) for token in reply.tokens)
        token = next(t for t, end in zip(reply.tokens, ends, strict=True) if end > marks[-1].end())
        read = Distribution.of(answer_weights(token, question.answers), "json")
        if read.mass >= LEAST_MASS:
            return read
    return Distribution({question.answers[word]: 1.0}, 1.0, "json")
