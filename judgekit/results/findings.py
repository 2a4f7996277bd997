"""What a result found, in the few words that a gate, an alert or a failed test has room for."""

from collections.abc import Iterable, Iterator

from judgekit.errors import InputError
from judgekit.phrases import excerpt
from judgekit.results.model import Result
from judgekit.results.remarks import evidence_of, in_words, unplaced_fault
from judgekit.results.row import NOT_PASSING, Outcome, Row, failed_turns, outcome_of
from judgekit.values import Value

_LONGEST = 500


class Finding(Value):
    id: str
    outcome: Outcome
    score: float | None = None
    broken: tuple[str, ...] = ()
    """The ids of the criteria that it broke."""
    reasons: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    turn: int | None = None
    """For a conversation, the turn that the evidence, prompt and response come from."""
    prompt: str = ""
    response: str = ""

    @property
    def headline(self) -> str:
        score = "" if self.score is None else f", score {self.score:.2f}"
        turn = "" if self.turn is None else f", turn {self.turn}"
        broken = f", breaks {', '.join(self.broken)}" if self.broken else ""
        return f"{self.id}: {self.outcome}{score}{turn}{broken}"

    @property
    def quote(self) -> str:
        """The evidence, or the response where none was picked out."""
        return " … ".join(self.evidence) or self.response

    def describe(self) -> str:
        quotes = (f'evidence: "{passage}"' for passage in self.evidence)
        pairs = ("prompt", self.prompt), ("response", self.response)
        texts = (f"{name}: {text}" for name, text in pairs if text)
        return "\n  ".join((self.headline, *self.reasons, *quotes, *texts))


def finding(row: Row) -> Finding:
    """A conversation's takes its evidence from its worst turn."""
    result, outcome = row.result, outcome_of(row.result)
    if outcome not in NOT_PASSING:
        return Finding(id=result.id, outcome=outcome, score=result.score)
    shown = row.worst_turn or result
    return Finding(
        id=result.id,
        outcome=outcome,
        score=result.score,
        broken=row.broken,
        reasons=_short((*_conversation_reasons(result), *_reasons(shown))),
        evidence=_short(evidence_of(shown)),
        turn=shown.turn,
        prompt=excerpt(shown.sample.prompt, _LONGEST),
        response=excerpt(shown.sample.response or "", _LONGEST),
    )


def require_scores(result: Result, command: str) -> None:
    if result.sample.responses is not None:
        raise InputError(
            f"Row {result.id} is a comparison, which neither passes nor fails. "
            f"`judgekit {command}` reads the results of `judgekit score`."
        )


def _reasons(result: Result) -> Iterator[str]:
    yield from _conversation_reasons(result)
    yield from (f"{one.id}: {one.text}" for one in result.criteria if one.broken)
    for name, dimension in result.dimensions.items():
        if not dimension.passed:
            explanation = f": {dimension.explanation}" if dimension.explanation else ""
            yield f"{name} is {dimension.level:.3g}{explanation}"
    if all(dimension.passed for dimension in result.dimensions.values()):
        yield from unplaced_fault(result)
        yield from in_words(result)


def _conversation_reasons(result: Result) -> Iterator[str]:
    if result.critical:
        yield "critical: " + ", ".join(result.critical)
    if result.reason:
        yield f"{result.reason}: {result.error}" if result.error else result.reason
    if failed := failed_turns(result):
        yield failed


def _short(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(excerpt(text, _LONGEST) for text in texts))
