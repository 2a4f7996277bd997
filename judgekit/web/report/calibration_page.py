"""The page about a judge: how far it agrees with labels, and where it does not."""

import math
from collections.abc import Iterator

from judgekit.calibration.model import Calibration, threshold_sentence
from judgekit.phrases import count
from judgekit.statistics.intervals import Estimate
from judgekit.web.report.charts import Axis, Chart, Guide, Point, Series, share_axis
from judgekit.web.report.mistakes import count_mistakes, mistakes
from judgekit.web.report.page import Page, Tile
from judgekit.web.report.rows import rows_page
from judgekit.web.report.words import interval, percent, spelled

# Each field of `Metrics` or `ErrorRates`, with its name and whether it is a rate.
_MEASURES = {
    "balanced_accuracy": ("Balanced accuracy", True),
    "uncalibrated_balanced_accuracy": ("Balanced accuracy before calibration", True),
    "accuracy": ("Accuracy", True),
    "ties": ("Pairs that the judge ties", True),
    "decided_accuracy": ("Accuracy where it names a winner", True),
    "kappa": ("Cohen's kappa", False),
    "auc": ("Area under the ROC curve", False),
    "rank_correlation": ("Rank correlation", False),
    "calibration_error": ("Calibration error", False),
    "rater_agreement": ("Agreement between raters", True),
    "rater_alpha": ("Krippendorff's alpha of the raters", False),
    "recall": ("Violations caught", True),
    "precision": ("Failed rows that were violations", True),
    "false_fail": ("Clean rows failed", True),
    "false_veto": ("Clean rows failed by a rule", True),
    "false_critical": ("Clean rows called critical", True),
}


def calibration_pages(calibration: Calibration) -> list[Page]:
    """Its findings and, if there are any, the rows that the judge gets wrong."""
    listed, total = len(calibration.disagreements), count_mistakes(calibration)
    findings = _findings_page(calibration, total)
    if not listed:
        return [findings]
    note = f"Rows of {calibration.golden} on which judge and label differ. Either may be wrong."
    if calibration.labels == "numeric":
        note += " The judge ranks each a quarter of the set or more from where its label does."
    elif calibration.labels == "boolean":
        note += " Each is judged by a threshold fitted without it, not quite the chosen one."
    if listed < total:
        note += (
            f" This calibration file holds only {listed:,} of the {total:,}, with their texts "
            "shortened. Run judgekit calibrate again to get them all."
        )
    order = "furthest first" if calibration.labels == "numeric" else "most confident first"
    return [findings, rows_page("mistakes", "Wrong rows", mistakes(calibration), order, note)]


def _findings_page(calibration: Calibration, wrong: int) -> Page:
    groups = {"Agreement": dict(calibration.metrics), "Errors": dict(calibration.errors or ())}
    measures = {
        title: [(*_MEASURES[key], found[key]) for key in _MEASURES if found.get(key)]
        for title, found in groups.items()
    }
    curves = (_threshold(calibration), _reliability(calibration), _coverage(calibration))
    headline, _, lede = calibration.finding.message.partition(". ")
    return Page(
        "calibration",
        "Calibration",
        {
            "c": calibration,
            "headline": headline,
            "lede": lede,
            "threshold": threshold_sentence(calibration),
            "wrong": wrong,
            "is_rate": calibration.finding.metric == "balanced_accuracy",
            "tiles": list(_tiles(calibration)) if calibration.counts.rows else [],
            "measures": measures,
            "curves": [chart for chart in curves if chart],
        },
    )


def _tiles(c: Calibration) -> Iterator[Tile]:
    finding = c.finding
    yield Tile.of(spelled(finding.metric), finding.estimate, finding.metric == "balanced_accuracy")
    if c.metrics.rater_agreement:
        yield Tile.of("Two raters agree", c.metrics.rater_agreement)
    if c.errors:
        yield Tile.of("Violations caught", c.errors.recall)
        yield Tile.of("Clean rows failed", c.errors.false_fail)
    elif c.metrics.kappa:
        yield Tile.of("Cohen's kappa", c.metrics.kappa, is_rate=False)
    note = f"in {count(c.counts.groups, 'group')}, {count(c.counts.unscored)} unscored"
    yield Tile(
        f"Labelled {'criteria' if c.unit == 'criterion' else 'rows'}", count(c.counts.rows), note
    )


def _threshold(c: Calibration) -> Chart | None:
    curve, cut = c.curves.threshold, c.rule.threshold
    if not curve:
        return None
    lines = (
        ("Balanced accuracy", "accent", [p.balanced_accuracy for p in curve]),
        ("Violations caught", "passed", [p.recall for p in curve]),
        ("Clean rows failed", "failed", [p.false_fail for p in curve]),
    )
    cuts = [point.threshold for point in curve]
    return Chart(
        "Threshold",
        "What each pass mark would catch, and what it would cost.",
        Axis("Least kept criterion" if c.rule.per_criterion else "Threshold", min(cuts), max(cuts)),
        share_axis(),
        [Series(name, list(map(Point, cuts, ys)), tone, dots=False) for name, tone, ys in lines],
        guides=[] if cut is None else [Guide(f"Chosen: {cut:g}", (cut, 0), (cut, 1))],
        legend=[(tone, name) for name, tone, _ in lines],
    )


def _reliability(c: Calibration) -> Chart | None:
    points = [_point(bin.probability, bin.observed) for bin in c.curves.reliability]
    if not points:
        return None
    what = "A wins" if c.labels == "pairwise" else "the label is true"
    return Chart(
        "Reliability",
        f"How often {what}, by the probability given. The band is a 95% interval.",
        share_axis("Calibrated probability"),
        share_axis(),
        [Series("Observed", points)],
        guides=[Guide("Perfectly calibrated", (0, 0), (1, 1))],
    )


def _coverage(c: Calibration) -> Chart | None:
    points = [_point(point.coverage, point.agreement) for point in c.curves.coverage]
    if not points:
        return None
    targets = [c.promise.target] if c.promise else []
    lowest = min(0.5, *(point.low or 0 for point in points))
    return Chart(
        "Coverage",
        "Agreement with labels when only the most confident verdicts are kept.",
        share_axis("Share of verdicts kept"),
        share_axis(low=math.floor(lowest * 10) / 10),
        [Series("Agreement", sorted(points, key=lambda point: point.x))],
        guides=[Guide(f"Target: {percent(t)}", (0, t), (1, t)) for t in targets],
    )


def _point(x: float, rate: Estimate) -> Point:
    tip = f"At {percent(x)}: {percent(rate.value)} ({interval(rate)}), {count(rate.n, 'row')}"
    return Point(x, rate.value, rate.low, rate.high, tip)
