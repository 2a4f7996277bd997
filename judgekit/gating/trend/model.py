"""What a trend reports."""

from typing import Literal

from judgekit.statistics.intervals import Estimate
from judgekit.values import Value

MeasureName = Literal["pass_rate", "mean_score", "unscored", "dimension"]


class DimensionTrend(Value):
    mean: float
    failure_rate: float
    """A conversation fails a dimension when any of its turns does."""


class Slice(Value):
    """The rows of one period, or with one value of a field."""

    name: str
    rows: int
    unscored: int
    critical: int
    pass_rate: Estimate | None
    """Of the scored rows. None when there are none, or the rubric has no pass rule."""
    mean_score: float | None
    dimensions: dict[str, DimensionTrend]


class Alert(Value):
    measure: MeasureName
    dimension: str | None = None
    since: str
    """The first period of the window in which the change is clearest."""
    before: float
    after: float
    reference_rows: int
    rows: int
    p_value: float
    """Adjusted for every measure, window and look."""
    message: str


class TrendReport(Value):
    format_version: Literal[1] = 1
    rubric: str
    every: str
    """`hour`, `day`, `week`, `month`, or a number of rows."""
    overall: Slice
    baseline: Slice | None
    periods: tuple[Slice, ...]
    """Oldest first. Periods with no rows are left out."""
    by: dict[str, tuple[Slice, ...]]
    tested: bool
    """False when there was nothing to compare the last period with."""
    alerts: tuple[Alert, ...]
    alpha: float
    looks: int
    notes: tuple[str, ...] = ()
