"""A dry run: it sends nothing, shows a row, and adds up what the store still lacks."""

from collections.abc import Sequence

from judgekit.errors import RunStopped
from judgekit.judges.config import JudgeConfig
from judgekit.judges.cost import THINKING_TOKENS, Meter, estimate, priced
from judgekit.judges.probe import Capabilities
from judgekit.judges.protocol import Failure, Judge, Reply, Request
from judgekit.judges.wrapper import Wrapper
from judgekit.judging.member import Member, times_needed
from judgekit.judging.pointwise import reads
from judgekit.judging.questions import DRAWS, ROOM_FOR_A_SENTENCE
from judgekit.judging.write import ROOMS
from judgekit.rubric.prompts import Form
from judgekit.run.rows import CheckedRow
from judgekit.values import Usage

_TOKENIZER_RATIO = 1.3  # how far another tokenizer's count usually is from ours, either way


def as_asked(row: CheckedRow, member: Member) -> str:
    """The last message of the row's first question. Instructions and examples come before it."""
    case = row.cases[0]
    if row.pairs and case.sample.responses and not case.rubric.spec.pairwise:
        case = case.about(response=case.sample.responses[0], responses=None)
    prompts = case.prompts(Form("read" if reads(case, member) else "write"))
    return next(iter(prompts.values()))[-1].content


class DryMember(Member):
    estimating = True

    async def _probe(self) -> Capabilities:
        """A judge that the store knows nothing of is taken to give whole numbers with logprobs."""
        try:
            return await super()._probe()
        except RunStopped:
            return Capabilities(logprobs=True, splits_digits=False, prefill=False)


class DryJudge(Wrapper):
    """It goes beneath the cache. The meter gets the estimate and the range around it."""

    def __init__(self, inner: Judge, config: JudgeConfig, meter: Meter, draws: int | None) -> None:
        super().__init__(inner)
        self._config, self._meter, self._draws = config, meter, draws or DRAWS
        # Only a server's judge is ever given room to reason.
        self._thinking = THINKING_TOKENS if self.bills_attempts else 0
        self._counted: set[int] = set()

    async def ask(self, requests: Sequence[Request]) -> Sequence[Reply | Failure]:
        return [
            Failure(reason="pending", message="A dry run.", usage=self._count(r)) for r in requests
        ]

    def _count(self, request: Request) -> Usage:
        if (key := hash(request.model_dump_json())) in self._counted:
            return Usage(cached=1)
        self._counted.add(key)
        usage = priced(estimate(request), self._config)
        fewest = int(usage.input_tokens / _TOKENIZER_RATIO)
        self._meter.spent += usage
        low = priced(usage.replace(input_tokens=fewest, output_tokens=1), self._config)
        high = priced(self._high(request, usage.input_tokens), self._config)
        least, most = times_needed.get()
        self._meter.low = sum([low] * least, self._meter.low)
        self._meter.high = sum([high] * most, self._meter.high)
        return usage

    def _high(self, request: Request, prompt: int) -> Usage:
        """With every second try that the request can lead to, and reasoning in each."""
        rooms, repeated = [request.max_tokens], 0
        if request.json_schema is not None:
            rooms = 2 * [request.max_tokens * n for n in ROOMS]  # A card, and its correction.
            repeated = 2 * max(rooms)  # Both tries at a correction quote the first card.
        elif request.top_logprobs and self.bills_attempts:
            rooms = [max(request.max_tokens, ROOM_FOR_A_SENTENCE)] * self._draws
        thinking = 0 if request.questions else self._thinking
        return Usage(
            requests=len(rooms),
            input_tokens=round(prompt * _TOKENIZER_RATIO) * len(rooms) + repeated,
            output_tokens=sum(rooms) + thinking * len(rooms),
        )
