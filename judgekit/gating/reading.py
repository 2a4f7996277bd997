"""Reads a run once, keeping the little that a gate needs of each row."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from judgekit.results.census import Census
from judgekit.results.findings import Finding, finding, require_scores
from judgekit.results.model import UNFINISHED, Reason, Result
from judgekit.results.setup import Setup, Setups, setup_of


@dataclass(frozen=True, slots=True)
class GatedRow:
    id: str
    group: str
    reason: Reason | None
    passed: bool | None
    score: float | None
    failing_share: float | None
    failing_turns: tuple[int, ...]
    """Those that failed or have no verdict."""
    turns: int
    allowed_failures: int
    dimensions: dict[str, float]
    setup: Setup
    finding: Finding


@dataclass
class GatedRun:
    census: Census
    rows: list[GatedRow] = field(default_factory=list)
    first: Result | None = None
    setups: Setups = field(default_factory=Setups)
    scales: set[tuple[float, float] | None] = field(default_factory=set)
    repeats: int = 0
    unfinished: set[str] = field(default_factory=set)
    """Rows that a rerun can mend, and conversations whose roll-up never came."""
    calibration_warnings: dict[str, str] = field(default_factory=dict)
    """By their codes."""

    @property
    def has_pass_rule(self) -> bool:
        return any(row.passed is not None for row in self.rows)

    @property
    def incomplete(self) -> str | None:
        """Why no verdict can rest on this run."""
        if self.unfinished:
            total = len(self.unfinished.union(row.id for row in self.rows))
            return f"{len(self.unfinished):,} of {total:,} rows are unfinished. Run them again."
        if gap := self.census.gap:
            return str(gap)
        if not self.rows:
            return "There are no results."
        if all(row.reason for row in self.rows):
            return f"None of the {len(self.rows):,} rows was scored."
        return None


def read_run(results: Iterable[Result], census: Census) -> GatedRun:
    """`census` is the one that `results` are being read with."""
    run = GatedRun(census)
    rows: dict[tuple[str, str], GatedRow] = {}
    bad_turns: dict[str, list[tuple[tuple[bool, bool, float], Finding]]] = {}
    conversations: set[str] = set()
    setups: dict[object, Setup] = {}
    for result in results:
        require_scores(result, "gate")
        if run.first is None or run.first.reason == "bad_row":
            run.first = result
        notices = (n for n in result.warnings if n.code.startswith("calibration"))
        run.calibration_warnings.update((notice.code, notice.message) for notice in notices)
        if result.is_turn:
            conversations.add(row_id := result.id.rpartition("#")[0])
            if result.critical or result.reason or result.passed is False:
                bad_turns.setdefault(row_id, []).append((_badness(result), finding(result)))
            continue
        run.setups.add(result)
        run.scales.add(result.rubric.scale)
        setup, bad = setup_of(result, same_row=True), bad_turns.pop(result.id, [])
        row = _row(result, setups.setdefault(tuple(setup.items()), setup), bad)
        earlier = rows.get(key := (result.id, result.evaluation_id))
        run.repeats += earlier is not None
        rows[key] = max(earlier or row, row, key=_standing)
    run.rows = list(rows.values())
    run.unfinished = {row.id for row in run.rows if row.reason in UNFINISHED}
    run.unfinished |= conversations.difference(row.id for row in run.rows)
    return run


def _standing(row: GatedRow) -> tuple[bool, bool, bool]:
    """Of a row that was judged twice, the worse verdict counts, so trying again cannot pass it."""
    return row.reason not in UNFINISHED, row.finding.outcome == "critical", not row.passed


def _row(
    result: Result, setup: Setup, bad_turns: list[tuple[tuple[bool, bool, float], Finding]]
) -> GatedRow:
    _, worst_turn = max(bad_turns, key=lambda turn: turn[0], default=(None, None))
    scored = result.status == "scored"
    verdict = (result.verdict or {}) if scored and result.kind == "rollup" else {}
    return GatedRow(
        id=result.id,
        group=result.group_id,
        reason=result.reason,
        passed=result.passed if scored else None,
        score=result.score if scored else None,
        failing_share=verdict.get("failing_share"),
        failing_turns=tuple(turn.turn or 0 for _, turn in bad_turns),
        turns=verdict.get("turns") or 1,
        allowed_failures=verdict.get("allowed_failures") or 0,
        dimensions={name: d.score for name, d in result.dimensions.items() if scored},
        setup=setup,
        finding=finding(result, worst_turn),
    )


def _badness(turn: Result) -> tuple[bool, bool, float]:
    score = turn.score or 0
    return bool(turn.critical), not turn.reason, -score if turn.rubric.higher_is_better else score
