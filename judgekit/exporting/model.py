"""What an export is asked for, and what it reports."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from judgekit.results.model import Result, falls_short
from judgekit.results.preferences import overturns_label
from judgekit.results.table import Record
from judgekit.values import Value

Format = Literal["trl", "openai-dpo", "contrastive", "golden", "csv"]
Pairs = Literal["best-worst", "all"]
Conflicts = Literal["judge", "label", "drop", "only"]
LeftOut = Literal[
    "unscored",
    "incoherent",
    "tie",
    "disputed",
    "uncertain",
    "low_confidence",
    "against_ranking",
    "no_polarity",
    "wrong_side",
    "unmatched",
    "no_verdict",
    "not_reviewed",
    "reviewers_split",
    "conflict",
    "no_conflict",
    "uses_tools",
    "length",
]

WHY: dict[LeftOut, str] = {
    "unscored": "the judge gave no verdict",
    "incoherent": "the response failed the coherence check",
    "tie": "neither response is better",
    "disputed": "flagged, as judges or rubrics disagree",
    "uncertain": "flagged, as the judge is unsure",
    "low_confidence": "below --min-confidence, which `judgekit review` takes too",
    "against_ranking": "the pair's verdict goes against the ranking",
    "no_polarity": "the row's polarity is not positive or negative",
    "wrong_side": "the score is not on its polarity's side",
    "unmatched": "the other side of its pair is missing or left out",
    "no_verdict": "the rubric has no pass rule",
    "not_reviewed": "no person labelled it",
    "reviewers_split": "reviewers split evenly, which `judgekit review --disputed` settles",
    "conflict": "the judge overturns the row's own label",
    "no_conflict": "the judge does not overturn a label that came with the row",
    "uses_tools": "--plain cannot hold tool calls",
    "length": "too few pairs go the other way in length, for --balance-length",
}


class Outcome(NamedTuple):
    """A row to write, or why there is none."""

    item: Record | LeftOut
    by_person: bool = False


class ExportSummary(Value):
    format_version: Literal[1] = 1
    format: Format
    written: int
    labelled_by_people: int
    """How many of those written carry a label from `judgekit review`."""
    left_out: dict[LeftOut, int]
    """Rows by reason. Where every pair of a ranking is exported, a single pair counts too."""
    conflicts: int = 0
    """Rows that came with a label which the judge overturns, and that no person has settled."""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Job:
    """One export's options, and the remarks that its rows give rise to."""

    min_confidence: float | None
    pairs: Pairs
    conversational: bool
    people_only: bool
    conflicts: Conflicts = "judge"
    matched: bool = False
    balance_length: bool = False
    notes: Counter[str] = field(default_factory=Counter)

    def doubt(self, result: Result) -> LeftOut | None:
        """Why the judge's word is not enough for this result."""
        if result.status == "unscored":
            return "incoherent" if result.reason == "incoherent" else "unscored"
        if result.needs_review:
            reasons = result.review_reasons or ("uncertain",)
            return "tie" if "tie" in reasons and "disputed" not in reasons else reasons[0]
        return "tie" if result.winner == "TIE" else None

    def keeps_label(self, result: Result) -> bool:
        return self.conflicts == "label" and overturns_label(result)

    def too_unsure(self, confidence: float | None) -> bool:
        return falls_short(confidence, self.min_confidence)


def input_provenance(result: Result) -> Record:
    """For a label that came with the row. One that was exported before keeps its credit."""
    return {key: result.sample.extra.get(key, "input") for key in ("labelled_by", "labeller")}
