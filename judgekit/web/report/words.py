"""Figures as a report prints them."""

from judgekit.statistics.formatting import span
from judgekit.statistics.intervals import Estimate

OUTCOMES = {
    "critical": "Critical",
    "failed": "Failed",
    "passed": "Passed",
    "scored": "Scored",
    "A": "A wins",
    "TIE": "Tie",
    "B": "B wins",
    "ranked": "Ranked",
    "unscored": "Unscored",
}


def percent(share: float) -> str:
    """One failure in 100,000 is not shown as 100%, nor one success as 0%."""
    if 0 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 else f"{share * 100:.1f}".removesuffix(".0") + "%"


def figure(value: float) -> str:
    if 0.0001 <= abs(value) < 0.01:
        return f"{value:.3g}"
    return f"{value:z,.1f}" if abs(value) >= 10 else f"{value:z.2f}"


def interval(estimate: Estimate, is_rate: bool = True) -> str:
    return span(estimate.low, estimate.high, percent if is_rate else figure)


def spelled(code: str) -> str:
    text = code.replace("_", " ")
    return text[:1].upper() + text[1:]
