"""All that the judge said of a row, as every page draws it."""

import re
from collections.abc import Iterable, Iterator

from rapidfuzz import fuzz

from judgekit.results.model import Dimension, Result, Vote
from judgekit.results.preferences import pair_of
from judgekit.results.remarks import Remarks, evidence_of, remarks_in, remarks_of, unplaced_fault
from judgekit.results.row import Outcome, Row, failed_turns, outcome_of
from judgekit.values import Value
from judgekit.web.views.transcript import Transcript, transcript_of

Span = tuple[int, int]

_CLOSE_ENOUGH = 80
_QUOTED = re.compile(r"""["“«]([^"“”«»]{3,})["”»]|(?<!\w)['\u2018](.{3,}?)['\u2019](?!\w)""")


class VoteView(Value):
    """One vote behind a result, in the letters of the row's own responses."""

    name: str
    said: str
    remarks: Remarks
    votes: tuple["VoteView", ...] = ()


class BrokenRule(Value):
    id: str
    text: str
    evidence: str | None
    marks: dict[int, tuple[Span, ...]]
    """As in `Opinion`, of its own evidence."""


class Opinion(Value):
    outcome: Outcome
    score: float | None = None
    confidence: float | None = None
    p_a: float | None = None
    ranking: tuple[int, ...] | None = None
    flags: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    dimensions: dict[str, Dimension]
    broken: tuple[BrokenRule, ...] = ()
    evidence: tuple[str, ...] = ()
    remarks: Remarks
    """The rest of the verdict, such as violations and remedies, by the rubric's own names."""
    marks: dict[int, tuple[Span, ...]]
    """Where the evidence lies, in code points, by line. The response follows the last line."""
    votes: tuple[VoteView, ...] = ()
    turn: int | None = None
    turns: tuple["Opinion", ...] = ()


class View(Value):
    transcript: Transcript
    opinion: Opinion
    """Held apart, since a reviewer must not see it before answering."""


def view_of(row: Row) -> View:
    transcript = transcript_of(row.result)
    return View(transcript=transcript, opinion=opinion_of(row.result, transcript, row.turns))


def opinion_of(result: Result, transcript: Transcript, turns: Iterable[Result] = ()) -> Opinion:
    """A turn's text is taken from its conversation's `transcript`."""
    evidence = evidence_of(result)
    outcome = outcome_of(result)
    by_turn = tuple(opinion_of(turn, transcript) for turn in turns)
    graded = {} if by_turn else dict(_graded_texts(transcript, result.turn))
    remarks = remarks_of(result)

    def marks(passages: Iterable[str]) -> dict[int, tuple[Span, ...]]:
        sought = list(passages)
        return {at: found for at, text in graded.items() if (found := find_marks(text, sought))}

    def verbatim(passages: Iterable[str | None]) -> set[str]:
        """Words about a reply must not be taken for words from it that are merely like them."""
        return {p for p in passages if p and any(p.lower() in t.lower() for t in graded.values())}

    broken = [criterion for criterion in result.criteria if criterion.broken]
    found = {criterion.evidence for criterion in broken}
    quoted = verbatim((*found, *_quotations(result, remarks)))
    return Opinion(
        outcome=outcome,
        score=result.score,
        confidence=result.confidence,
        p_a=result.p_a,
        ranking=result.ranking,
        flags=(*result.critical, *(r for r in result.review_reasons if r != outcome.lower())),
        notes=tuple(_notes(result)),
        dimensions={k: d.replace(distribution=None) for k, d in result.dimensions.items()},
        broken=tuple(
            BrokenRule(
                id=c.id, text=c.text, evidence=c.evidence, marks=marks(quoted & {c.evidence})
            )
            for c in broken
        ),
        evidence=evidence,
        remarks=remarks,
        marks=marks(quoted | (set(evidence) - found)),
        votes=tuple(_vote_view(vote, (0, 1)) for vote in result.votes),
        turn=result.turn,
        turns=by_turn,
    )


def _quotations(result: Result, remarks: Remarks) -> Iterator[str]:
    """What a judge that wrote its own card put in quotation marks, where it found fault."""
    said = [d.explanation or "" for d in result.dimensions.values() if not d.passed]
    if result.passed is False:
        said += (text for texts in remarks.values() for text in texts)
    for text in () if result.criteria else said:
        yield from ("".join(quote).strip(" .,…") for quote in _QUOTED.findall(text))


def response_name(index: int) -> str:
    return chr(ord("A") + index) if index < 26 else str(index + 1)


def find_marks(text: str, passages: Iterable[str]) -> tuple[Span, ...]:
    """Where passages lie in a text, word for word or closely. Spans that touch are joined."""
    marks: list[Span] = []
    for start, end in sorted(filter(None, (_find(text, p.strip()) for p in passages))):
        if marks and start <= marks[-1][1]:
            marks[-1] = marks[-1][0], max(end, marks[-1][1])
        else:
            marks.append((start, end))
    return tuple(marks)


def _find(text: str, passage: str) -> Span | None:
    if not passage or not text:
        return None
    if (start := text.find(passage)) >= 0:
        return start, start + len(passage)
    if same := re.search(re.escape(passage[:1000]), text, re.IGNORECASE):
        return same.span()
    near = fuzz.partial_ratio_alignment(passage[:1000], text, score_cutoff=_CLOSE_ENOUGH)
    return (near.dest_start, near.dest_end) if near else None


def _graded_texts(transcript: Transcript, turn: int | None) -> Iterator[tuple[int, str]]:
    if transcript.whole and turn is not None:
        for place, line in enumerate(transcript.lines):
            if (line.role, line.turn) == ("assistant", turn):
                yield place, line.text
        if turn != transcript.turn:
            return
    if len(transcript.responses) == 1:
        yield len(transcript.lines), transcript.responses[0]


def _notes(result: Result) -> Iterator[str]:
    if result.reason:
        yield result.error or result.reason.replace("_", " ").capitalize()
    yield from unplaced_fault(result)
    if result.vetoed:
        yield "A rule failed this, whatever its score."
    if failed := failed_turns(result):
        yield f"{failed}, with {result.allowed_failures or 'none'} allowed."
    yield from (warning.message for warning in result.warnings)


def _vote_view(vote: Vote, pair: tuple[int, int]) -> VoteView:
    """Inside a ranking, a vote's A and B are the two responses of its `pair`."""
    if vote.kind == "pair":
        pair = pair_of(vote)
    a, b = map(response_name, pair)
    if vote.kind == "response":
        name = f"Response {response_name(int(vote.name))}"
    elif vote.kind == "order":
        name = f"{a if vote.name == 'AB' else b} shown first"
    else:
        name = f"{a} against {b}" if vote.kind == "pair" else f"{vote.kind.title()} {vote.name}"
    said = (
        vote.reason and vote.reason.replace("_", " "),
        {"A": f"{a} wins", "B": f"{b} wins", "TIE": "tie", None: None}[vote.winner],
        {True: "passed", False: "failed", None: None}[vote.passed],
        None if vote.score is None else f"{vote.score:.3g}",
        None if vote.p_a is None else f"{a} {vote.p_a:.0%}",
    )
    return VoteView(
        name=name,
        said=", ".join(filter(None, said)),
        remarks=remarks_in(vote.verdict or {}, [vote.score]),
        votes=tuple(_vote_view(inner, pair) for inner in vote.votes),
    )
