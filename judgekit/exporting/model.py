"""What an export is asked for, and what it reports."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

from judgekit.errors import InputError
from judgekit.results.model import Result, falls_short
from judgekit.results.ratings import Labels, Ratings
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


class Line(NamedTuple):
    """A row to write."""

    record: Record
    by_person: bool = False
    notes: Sequence[str] = ()
    """Each ends the sentence "N of the rows ...", where N counts those that were written."""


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
    """One export: its options, people's labels, and a count of what it leaves out."""

    format: Format
    labels: Labels
    min_confidence: float | None
    pairs: Pairs
    conversational: bool
    people_only: bool
    conflicts: Conflicts
    matched: bool
    balance_length: bool
    left_out: Counter[LeftOut] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        if self.format not in (formats := get_args(Format)):
            raise InputError(
                f"There is no format {self.format!r}. Choose from {', '.join(formats)}."
            )
        if self.pairs not in get_args(Pairs):
            raise InputError(f"--pairs is best-worst or all, not {self.pairs!r}.")
        if self.min_confidence is not None and not 0 <= self.min_confidence <= 1:
            raise InputError(f"--min-confidence is at most 1, like 0.8, not {self.min_confidence}.")
        if self.conflicts not in get_args(Conflicts):
            raise InputError(f"--conflicts is judge, label, drop or only, not {self.conflicts!r}.")
        if self.conflicts == "label" and self.format in ("contrastive", "csv"):
            raise InputError("--conflicts label goes with --format trl, openai-dpo or golden.")
        if self.matched and self.format != "contrastive":
            raise InputError("--matched goes with --format contrastive only.")
        if not self.conversational and self.format != "trl":
            raise InputError("--plain goes with --format trl only.")
        if self.balance_length and self.format not in ("trl", "openai-dpo"):
            raise InputError("--balance-length goes with --format trl or openai-dpo.")

    def leave_out(self, why: LeftOut) -> None:
        self.left_out[why] += 1

    def too_unsure(self, confidence: float | None) -> bool:
        return falls_short(confidence, self.min_confidence)

    def reviewers(self, said: Ratings) -> Record:
        """As text, so that a loader infers one type for the column whoever the reviewers are."""
        answers: dict[str, bool | str] = {}
        for one in said.labels:
            side = "chosen" if said.decided and one.label == said.decided.label else "rejected"
            preferred = "tie" if one.label == "TIE" else side
            answers[one.reviewer] = one.label if isinstance(one.label, bool) else preferred
        return {"reviewer_labels": json.dumps(answers, ensure_ascii=False)} if self.labels else {}


def doubt(result: Result) -> LeftOut | None:
    """Why the judge's word is not enough for this result."""
    if result.status == "unscored":
        return "incoherent" if result.reason == "incoherent" else "unscored"
    if result.needs_review:
        reasons = result.review_reasons or ("uncertain",)
        return "tie" if "tie" in reasons and "disputed" not in reasons else reasons[0]
    return "tie" if result.winner == "TIE" else None


def input_provenance(result: Result) -> Record:
    """For a label that came with the row. One that was exported before keeps its credit."""
    return {key: result.sample.extra.get(key, "input") for key in ("labelled_by", "labeller")}


def without_nulls(variables: Record) -> Record:
    return {name: value for name, value in variables.items() if value is not None}
