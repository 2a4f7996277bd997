"""The page on what changed since a baseline."""

from judgekit.gating import words as gate_words
from judgekit.gating.model import BaselineComparison
from judgekit.web.report.overview.model import Overview
from judgekit.web.report.page import Page
from judgekit.web.report.words import OUTCOMES, count


def baseline_page(run: Overview, baseline: BaselineComparison) -> Page:
    drops = [gate_words.describe_change(c) for c in baseline.measures if c.regressed]
    return Page(
        "baseline",
        "Baseline",
        {
            "baseline": baseline,
            "headline": baseline_headline(baseline),
            "drops": drops,
            "worse": run.marked("worse"),
            "better": run.marked("better"),
            "outcomes": OUTCOMES,
            "words": gate_words,
        },
    )


def regressed(baseline: BaselineComparison) -> bool:
    return bool(baseline.missing) or any(change.regressed for change in baseline.measures)


def baseline_headline(baseline: BaselineComparison) -> str:
    if not baseline.paired:
        return "No row is in both this run and the baseline"
    if any(change.regressed for change in baseline.measures):
        return "This run is significantly worse than the baseline"
    if baseline.missing:
        return f"This run lacks {count(len(baseline.missing), 'row')} of the baseline"
    return "No significant drop from the baseline"
