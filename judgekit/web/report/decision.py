"""The gate's answer, for a reader who wants to know whether to ship and what to work on."""

from collections.abc import Iterator
from dataclasses import dataclass

from judgekit.gating.model import GateReport
from judgekit.gating.words import not_compared, rules_of, untested
from judgekit.phrases import count
from judgekit.results.rules import RuleChange
from judgekit.web.report.words import percent


@dataclass(frozen=True)
class Decision:
    tone: str
    headline: str
    reasons: list[str]


def decision_of(gate: GateReport, noun: str) -> Decision:
    failed = [check for check in gate.checks if not check.passed]
    rules, baseline = rules_of(gate), gate.baseline
    if failed:
        causes = dict(_causes(gate, noun))
        first = min((check.name for check in failed), key=list(causes).index)
        return Decision("bad", f"Do not ship: {causes[first]}", [c.message for c in failed])
    reasons = [check.message for check in gate.checks if check.name in ("pass_rate", "regression")]
    reasons += (*untested(gate), *not_compared(rules))
    unmatched = sum(bool(rule.after and rule.after.broken and not rule.before) for rule in rules)
    if suspects := sum(rule.suspect for rule in rules):
        doubt = f"{count(suspects, 'rule')} may have got worse"
    elif baseline and unmatched:
        doubt = f"replies break {count(unmatched, 'new or edited rule')}"
    elif baseline and baseline.answer == "too_few_rows":
        doubt = f"too few {noun}s to rule out a drop"
    elif baseline:
        change = "better than" if baseline.answer == "better" else "no change from"
        return Decision("good", f"OK to ship: {change} the baseline", reasons)
    else:
        return Decision("good", "OK to ship: the pass rate meets your minimum", reasons)
    return Decision("warn", f"The gate passes, but {doubt}", reasons)


def _causes(gate: GateReport, noun: str) -> Iterator[tuple[str, str]]:
    """Words for each check that can fail, the one to mend first at the top."""
    worse = sum(rule.answer == "worse" for rule in rules_of(gate))
    yield "complete", "this run is not complete"
    yield "regression", f"{count(worse, 'rule')} got worse" if worse else "worse than the baseline"
    yield "critical", f"{count(gate.critical, noun)} had a critical failure"
    yield "pass_rate", f"only {percent(gate.passing / max(gate.rows, 1))} of {noun}s passed"
    yield "missing_rows", f"some of the baseline's {noun}s are missing"
    yield "calibration", "the judge cannot be trusted"


def first_to_mend(gate: GateReport) -> RuleChange | None:
    """One that got worse, or may have, and else the most broken."""
    return next((rule for rule in rules_of(gate) if rule.after and rule.after.broken), None)
