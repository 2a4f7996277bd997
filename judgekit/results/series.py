"""Figures gathered from a stream of results, in a few bytes a row."""

import heapq
import math
from array import array
from itertools import count
from typing import Generic, TypeVar

import numpy as np

from judgekit.statistics.intervals import Estimate, mean_interval, rate_interval

T = TypeVar("T")


class Series:
    """Values with their groups. Rows of one group are not independent."""

    def __init__(self) -> None:
        self._values, self._groups = array("d"), array("q")

    def add(self, value: float, group: str) -> None:
        self._values.append(value)
        self._groups.append(hash(group))

    def __len__(self) -> int:
        return len(self._values)

    def total(self) -> float:
        return math.fsum(self._values)

    def average(self) -> float:
        """With no interval. There must be a value."""
        return self.total() / len(self)

    def rate(self) -> Estimate | None:
        return rate_interval(self._values, np.asarray(self._groups)) if self._values else None

    def mean(self, bounds: tuple[float, float] | None) -> Estimate | None:
        """Without bounds, a single group's interval is endless, and its ends are null in JSON."""
        groups = np.asarray(self._groups)
        return mean_interval(self._values, groups, bounds=bounds) if self._values else None


class Top(Generic[T]):
    """The few items with the highest keys. Of equals, the earliest is kept."""

    def __init__(self, size: int) -> None:
        self._size, self._order = size, count()
        self._heap: list[tuple[tuple[float, ...], int, T]] = []

    def add(self, item: T, *key: float) -> None:
        push = heapq.heappush if len(self._heap) < self._size else heapq.heappushpop
        push(self._heap, (key, -next(self._order), item))

    def items(self) -> list[T]:
        return [item for *_, item in sorted(self._heap, reverse=True)]
