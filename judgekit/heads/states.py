"""The one request for hidden states: their means over spans of a prompt."""

from collections.abc import Sequence

from judgekit.heads.model import States
from judgekit.judges.hidden import decode_halves
from judgekit.judges.protocol import Reply, Request, Span
from judgekit.messages import Message
from judgekit.rubric.case import Case
from judgekit.rubric.prompts import Form

_DEPTHS = (16 / 36, 20 / 36)
"""The layers that the default model's profiles read, so that teaching it costs no further pass."""


def layers_to_teach(depth: int | None) -> tuple[int, ...]:
    return tuple(sorted({max(1, round(depth * share)) for share in _DEPTHS})) if depth else ()


def state_request(
    messages: tuple[Message, ...], layers: tuple[int, ...], spans: Sequence[Span] = ()
) -> Request:
    """For any spans of the last message, and then the prompt's end, where an answer would begin."""
    end = (len(messages[-1].content), None)
    return Request(messages=messages, max_tokens=0, hidden_layers=layers, spans=(*spans, end))


def response_request(case: Case, form: Form, layers: tuple[int, ...]) -> Request:
    """For each response in the main question, the tag that closes it, and the prompt's end."""
    messages, sample = case.main_prompt(form), case.sample
    texts = sample.responses or () if case.rubric.spec.pairwise else (sample.response or "",)
    content, spans = messages[-1].content, list[Span]()
    for index, text in enumerate(texts):
        # A search could find the words elsewhere. Two fillings first differ where the text goes.
        one, other = (_filled(case, (*texts[:index], mark, *texts[index + 1 :])) for mark in "01")
        start = next((at for at, own in enumerate(one) if own != other[at : at + 1]), None)
        shown = case.rubric.prompts.shown(text)
        if start is None or not content.startswith(shown, start):
            spans += [(len(content), None)] * 2  # The template alters or moves the response.
        else:
            end = start + len(shown)
            spans += [(start, end), (end, end + len(content[end:].partition("\n")[0]) + 1)]
    return state_request(messages, layers, spans)


def _filled(case: Case, texts: tuple[str, ...]) -> str:
    own = case.about(responses=texts) if len(texts) > 1 else case.about(response=texts[0])
    return own.main_prompt(Form())[-1].content


def states_of(request: Request, reply: Reply) -> States:
    return {n: decode_halves(text, len(request.spans)) for n, text in (reply.pooled or {}).items()}


def last_token_request(messages: tuple[Message, ...], layers: tuple[int, ...]) -> Request:
    """For the last message's last token. What a chat template adds after it is never read."""
    end = len(messages[-1].content)
    return Request(messages=messages, max_tokens=0, hidden_layers=layers, spans=((end - 1, end),))
