"""The hidden states that a profile reads: means over parts of a rubric's own prompt."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from judgekit.judges.hidden import decode_halves
from judgekit.judges.protocol import Reply, Request, Span
from judgekit.judging.evidence import rule_spans, statement_spans
from judgekit.rubric.model import Case
from judgekit.rubric.prompts import Form
from judgekit.statistics.intervals import Floats

MOST_SENTENCES = 24
MOST_RULES = 64
"""Past these, neighbouring sentences are read as one."""


@dataclass(frozen=True)
class States:
    """A row for each part of the prompt, holding its layers side by side."""

    whole: Floats
    """Each response and the tag that closes it, then the place where the judge would answer."""
    parts: Floats
    texts: Sequence[str]
    """What `parts` are the states of: the response's sentences, or the persona's rules."""


@dataclass(frozen=True)
class StateRequest:
    request: Request
    texts: Sequence[str]

    def states(self, reply: Reply) -> States:
        assert reply.pooled
        count, layers = len(self.request.spans), self.request.hidden_layers
        rows = np.hstack([decode_halves(reply.pooled[layer], count) for layer in layers])
        return States(rows[len(self.texts) :], rows[: len(self.texts)], self.texts)


def response_request(case: Case, form: Form, layers: tuple[int, ...]) -> StateRequest:
    """A card's fault has to be located, so its response is also read sentence by sentence."""
    messages = case.main_prompt(form)
    content, spec = messages[-1].content, case.rubric.spec
    spans: list[Span] = []
    texts: dict[tuple[int, int], str] = {}
    if spec.overall:
        response = case.sample.response or ""
        sentences = statement_spans(response, MOST_SENTENCES) or [(0, len(response))]
        texts = _locate(case, "response", sentences)
    for name in ("response_a", "response_b") if spec.pairwise else ("response",):
        ((start, end),) = _locate(case, name, [(0, len(case.scope[name]))])
        spans += [(start, end), (end, end + len(content[end:].partition("\n")[0]) + 1)]
    spans = [*texts, *spans, (len(content), None)]
    request = Request(messages=messages, max_tokens=0, hidden_layers=layers, spans=tuple(spans))
    return StateRequest(request, list(texts.values()))


def rules_request(case: Case, layers: tuple[int, ...]) -> StateRequest | None:
    """The prompt is cut where the persona ends, so that one reply serves all of its rows."""
    texts = _locate(case, "persona", rule_spans(case.sample.persona or "", MOST_RULES))
    if not texts:
        return None
    *earlier, last = case.main_prompt(Form())
    cut = last.replace(content=last.content[: max(end for _, end in texts)])
    request = Request(
        messages=(*earlier, cut), max_tokens=0, hidden_layers=layers, spans=tuple(texts)
    )
    return StateRequest(request, list(texts.values()))


def _locate(case: Case, name: str, spans: Sequence[tuple[int, int]]) -> dict[tuple[int, int], str]:
    """Where spans of one of the sample's texts lie in the prompt's last message."""
    if not spans:
        return {}
    text, shown = case.scope[name], case.rubric.prompts.shown
    # A search could find the same words elsewhere. Two fillings first differ where the text goes.
    one, other = (_with(case, name, mark).main_prompt(Form())[-1].content for mark in "01")
    at = next(index for index, character in enumerate(one) if character != other[index])
    return {(at + len(shown(text[:a])), at + len(shown(text[:b]))): text[a:b] for a, b in spans}


def _with(case: Case, name: str, text: str) -> Case:
    if name == "persona":
        return replace(case, values={**case.values, name: text})
    if name == "response":
        return case.about(response=text)
    first, second = case.scope["response_a"], case.scope["response_b"]
    return case.about(responses=(text, second) if name == "response_a" else (first, text))
