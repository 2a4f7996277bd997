"""Several judges or rubrics on the same labelled rows."""

from collections.abc import Mapping

from judgekit.calibrating.fitness import headline_statistic
from judgekit.calibrating.measure import Measured
from judgekit.calibration.figures import Candidate
from judgekit.statistics.agreement import difference


def ranked(candidates: Mapping[str, Measured]) -> tuple[Candidate, ...]:
    """Best first, by the figure that their findings rest on."""
    names = sorted(candidates, key=lambda n: -candidates[n].calibration.finding.estimate.value)
    listed = (_candidate(name, candidates[name], candidates[names[0]]) for name in names)
    return tuple(_with_changes(one, candidates) for one in listed)


def _with_changes(one: Candidate, candidates: Mapping[str, Measured]) -> Candidate:
    """With the rows that it fixed and broke, against the candidate that was named first."""
    first = next(iter(candidates))
    if one.name == first or candidates[first].rows.kind == "numeric":
        return one
    before, after = (
        {
            row
            for row, right in zip(m.ids, m.predictions.side == m.rows.labels, strict=True)
            if right
        }
        for m in (candidates[first], candidates[one.name])
    )
    fixed, broken = tuple(sorted(after - before)), tuple(sorted(before - after))
    return one.replace(against=first, fixed=fixed, broken=broken)


def _candidate(name: str, own: Measured, best: Measured) -> Candidate:
    calibration = own.calibration
    ahead, behind = (headline_statistic(m.rows, m.predictions) for m in (best, own))
    return Candidate(
        name=name,
        status=calibration.finding.status,
        estimate=calibration.finding.estimate,
        behind_best=None if own is best else difference(ahead, behind, own.rows.groups),
        auc=calibration.metrics.auc,
        unscored=calibration.counts.unscored,
        usage=calibration.usage,
    )
