"""The hidden states that teaching learns from: the same means that a profile reads."""

from collections.abc import Sequence

import numpy as np

from judgekit.judges.hidden import encode_hidden
from judgekit.judges.protocol import Request
from judgekit.judging.profiles.states import StateRequest, States, response_request
from judgekit.judging.questions import Asker
from judgekit.rubric.model import Case
from judgekit.rubric.prompts import Form


async def span_states(
    cases: Sequence[Case], asker: Asker, known: Sequence[States]
) -> list[dict[int, str] | None]:
    """Each case's means, end to end and by layer. They are asked for unless they are `known`.

    A response has three: its own, its closing tag's and the answer's. A pair has the last two,
    since only those have seen both responses.
    """
    layers, spans = asker.span_layers, 2 if cases[0].rubric.spec.pairwise else 3
    if not known:
        asked = [_request(case, Form(shuffle=asker.attempt), layers, spans) for case in cases]
        replies = await asker.examiner.ask([each.request for each in asked], asker.notes)
        if not all(reply.pooled for reply in replies):
            return [None] * len(cases)
        known = [each.states(reply) for each, reply in zip(asked, replies, strict=True)]
    by_layer = (np.hsplit(states.whole[-spans:], len(layers)) for states in known)
    return [
        {n: encode_hidden(means.ravel().tolist()) for n, means in zip(layers, each, strict=True)}
        for each in by_layer
    ]


def _request(case: Case, form: Form, layers: tuple[int, ...], spans: int) -> StateRequest:
    """Where a template alters or moves the response, the answer's place stands for every span."""
    pair = case.sample.responses if case.rubric.spec.pairwise else None
    # Marked, so that a short response is not found by chance.
    texts = [f"{text}\N{SECTION SIGN}" for text in pair or [case.sample.response or ""]]
    marked = case.about(responses=tuple(texts)) if pair else case.about(response=texts[0])
    content = marked.main_prompt(form)[-1].content
    if all(case.rubric.prompts.shown(text) in content for text in texts):
        return response_request(case, form, layers)
    messages = case.main_prompt(form)
    end = ((len(messages[-1].content), None),) * spans
    return StateRequest(
        Request(messages=messages, max_tokens=0, hidden_layers=layers, spans=end), ()
    )
