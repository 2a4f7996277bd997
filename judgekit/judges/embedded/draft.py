"""One reply in the making."""

import torch
from torch import Tensor

from judgekit.judges.embedded.chat import Chat
from judgekit.judges.embedded.grammar import Constraint
from judgekit.judges.embedded.readers import Query, Reading, Variant
from judgekit.judges.embedded.source import Source
from judgekit.judges.embedded.tree import Tokens
from judgekit.judges.hidden import encode_halves
from judgekit.judges.protocol import Reply, Request, Token
from judgekit.values import Usage, digest


class Draft:
    """Says what must be read next, and takes the reading, until `query` is None."""

    def __init__(
        self,
        request: Request,
        prompt: Tokens,
        adapter: Source | None,
        chat: Chat,
        constraint: Constraint | None,
    ) -> None:
        self._request, self._prompt = request, prompt
        self._chat, self._constraint = chat, constraint
        self._limit = max(request.max_tokens, 1 if request.top_logprobs else 0)
        self._written: list[int] = []
        self._tokens: list[Token] = []
        self._pooled: dict[int, str] = {}
        self._random = torch.Generator()
        if request.seed is None:
            self._random.seed()
        else:
            # With the prompt mixed in, rows that share a seed do not share their luck.
            self._random.manual_seed(int(digest(request.seed, prompt)[:8], 16))
        depth = None if self._limit else max(request.hidden_layers, default=1)
        if bool(request.spans) != bool(request.hidden_layers) or (request.spans and depth is None):
            raise ValueError("hidden states need layers, spans and `max_tokens` 0")
        self._spans = [chat.locate(span, request.messages, prompt) for span in request.spans]
        # Nothing after the last span can change its states, so it is not read.
        self._first = min((span.start for span in self._spans), default=len(prompt) - 1)
        end = max((span.stop for span in self._spans), default=len(prompt))
        self.query: Query | None = Query(
            Variant(adapter, depth), prompt[:end], end - self._first, request.hidden_layers
        )

    @property
    def started(self) -> bool:
        return bool(self._written)

    def advance(self, reading: Reading) -> None:
        assert self.query is not None
        for layer, states in reading.hidden.items():
            self._pooled[layer] = self._pool(torch.stack(states).float().cpu())
        for logits in reading.logits:
            if not logits.max().isfinite():
                raise ValueError("the model overflowed; set dtype to bfloat16 or float32")
        if self._open:
            self._write(reading.logits[-1])
        if self._request.top_logprobs:
            unreported = self._written[len(self._tokens) :]
            self._tokens.extend(map(self._report, unreported, reading.logits))
        self.query = self._next(self.query.variant)

    def reply(self, model: str) -> Reply:
        return Reply(
            text=self._chat.decode(self._written[: self._request.max_tokens]),
            tokens=tuple(self._tokens),
            cut_off=self._request.max_tokens > 0 and not self._ended,
            model=model,
            pooled=self._pooled or None,
            usage=Usage(
                requests=1, input_tokens=len(self._prompt), output_tokens=len(self._written)
            ),
        )

    def _pool(self, states: Tensor) -> str:
        parts = (states[s.start - self._first : s.stop - self._first] for s in self._spans)
        means = torch.stack([part.mean(0) for part in parts]).half()
        if not means.isfinite().all():
            raise ValueError("its hidden states overflowed; set dtype to bfloat16 or float32")
        return encode_halves(means.numpy())

    @property
    def _ended(self) -> bool:
        if self._written and self._written[-1] in self._chat.ends:
            return True
        return self._constraint is not None and self._constraint.complete

    @property
    def _open(self) -> bool:
        return len(self._written) < self._limit and not self._ended

    def _write(self, logits: Tensor) -> None:
        if self._constraint is not None:
            logits = self._constraint.restrict(logits)
        if self._request.temperature > 0:
            chances = ((logits - logits.max()) / self._request.temperature).softmax(0)
            token = int(torch.multinomial(chances, 1, generator=self._random))
        else:
            token = int(logits.argmax())
        self._written.append(token)
        if self._constraint is not None:
            self._constraint.accept([token])
            self._written.extend(self._constraint.forced(self._limit - len(self._written)))

    def _report(self, token: int, logits: Tensor) -> Token:
        top = logits.log_softmax(0).topk(min(self._request.top_logprobs, len(logits)))
        pairs = zip(top.indices.tolist(), top.values.tolist(), strict=True)
        return Token(
            text=self._chat.spell(token),
            top=tuple((self._chat.spell(n), value) for n, value in pairs if value > -torch.inf),
        )

    def _next(self, variant: Variant) -> Query | None:
        """Forced tokens are read together, and their logits wanted only if they are reported."""
        owed = len(self._written) - len(self._tokens) if self._request.top_logprobs else 0
        tokens = (*self._prompt, *self._written)
        if self._open:
            return Query(variant, tokens, owed + 1)
        return Query(variant, tokens[:-1], owed) if owed else None
