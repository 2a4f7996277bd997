"""Where things go in a chart. `templates/charts.html` turns these into SVG."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

WIDTH, HEIGHT = 500, 236
LEFT, RIGHT, TOP, BOTTOM = 46, 486, 12, 192


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    label: Callable[[float], str] = "{:,g}".format
    whole: bool = False

    def share(self, value: float) -> float:
        span = self.high - self.low
        return min(max((value - self.low) / span, 0), 1) if span else 0.5

    def ticks(self) -> list[float]:
        step = round_step(self.high - self.low, self.whole)
        first, last = math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9)
        return [round(n * step, 9) for n in range(first, last + 1)]


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    low: float | None = None
    high: float | None = None
    tip: str = ""


@dataclass(frozen=True)
class Series:
    name: str
    points: Sequence[Point]
    tone: str = "accent"
    dots: bool = True


@dataclass(frozen=True)
class Bar:
    start: float
    end: float
    base: float
    top: float
    tone: str
    tip: str


@dataclass(frozen=True)
class Guide:
    """A dashed line between two points, such as a threshold or a target."""

    name: str
    start: tuple[float, float]
    end: tuple[float, float]


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    across: Axis
    up: Axis
    series: Sequence[Series] = ()
    bars: Sequence[Bar] = ()
    guides: Sequence[Guide] = ()
    legend: Sequence[tuple[str, str]] = ()
    """Tones, each with its meaning."""

    def x(self, value: float) -> float:
        return round(LEFT + self.across.share(value) * (RIGHT - LEFT), 1)

    def y(self, value: float) -> float:
        return round(BOTTOM - self.up.share(value) * (BOTTOM - TOP), 1)

    def line(self, series: Series) -> str:
        return " ".join(f"{self.x(point.x)},{self.y(point.y)}" for point in series.points)

    def band(self, series: Series) -> str:
        """The outline of a series' intervals."""
        upper = [(p.x, p.high) for p in series.points if p.high is not None]
        lower = [(p.x, p.low) for p in reversed(series.points) if p.low is not None]
        return " ".join(f"{self.x(x)},{self.y(y)}" for x, y in upper + lower)


def round_step(span: float, whole: bool = False) -> float:
    """1, 2 or 5 times a power of ten, that cuts a span into at most six steps."""
    least = max(span / 6, 1 if whole else 1e-9) if span > 0 else 1
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)


def share_axis(title: str = "", low: float = 0) -> Axis:
    return Axis(title, low, 1, "{:.0%}".format)


def count_axis(most: float) -> Axis:
    step = round_step(most, whole=True)
    return Axis("", 0, math.ceil(most / step) * step, "{:,.0f}".format, whole=True)


def stacked(
    bins: Sequence[tuple[float, float]], layers: Mapping[str, Sequence[int]], *, exact: bool = False
) -> list[Bar]:
    """A histogram's bars, with each layer's name as its tone. An `exact` bin holds one value."""
    bars, heights = [], [0] * len(bins)
    for tone, counts in layers.items():
        for n, ((start, end), count) in enumerate(zip(bins, counts, strict=True)):
            if count:
                middle = round((start + end) / 2, 6)
                where = f"at {middle:zg}" if exact else f"from {start:.3g} to {end:.3g}"
                top = heights[n] + count
                bars.append(Bar(start, end, heights[n], top, tone, f"{count:,} {where}"))
                heights[n] = top
    return bars
