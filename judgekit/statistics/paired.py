"""Tests for a drop between two runs over the same rows, and the smallest drop they can detect."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtr, gammaln, ndtr, ndtri, stdtrit, xlog1py, xlogy

from judgekit.statistics.intervals import Floats, Groups, group_codes, variance_of_mean

POWER = 0.8
_GRID = 32
_EXACT_UP_TO = 2000
_ROUNDING = 1e-9
_FLIP_BITS, _MOST_BLOCKS, _LEAST_SPREAD = 14, 512, 3


def drop_p_value(changes: ArrayLike, groups: Groups = None) -> float:
    """One-sided sign-flip test that the changes lean below zero. A group flips as one.

    For independent yes-or-no rows this is McNemar's exact test. It assumes nothing about the shape
    of the scores, only that with no real change either run was as likely to be the better one.
    """
    values = np.asarray(changes, dtype=np.float64)
    totals = np.bincount(group_codes(groups, len(values)), values)
    totals = totals[np.abs(totals) > _ROUNDING]
    if totals.sum() >= 0:
        return 1.0
    if len(totals) > _EXACT_UP_TO:
        return float(ndtr(totals.sum() / math.sqrt(totals @ totals)))
    # Rounding the sizes to a grid keeps the test exact, and makes all the flips one convolution.
    sizes = np.ceil(np.abs(totals) / np.abs(totals).max() * _GRID - _ROUNDING).astype(np.int64)
    sizes //= np.gcd.reduce(sizes)
    length = 1 << int(sizes.sum()).bit_length()
    turns = np.exp(-2j * np.pi * np.fft.rfftfreq(length))
    spectrum = np.ones_like(turns)
    for size, count in zip(*np.unique(sizes, return_counts=True), strict=True):
        spectrum *= ((1 + turns**size) / 2) ** count
    chances = np.fft.irfft(spectrum, length)
    return float(np.clip(chances[: sizes[totals > 0].sum() + 1].sum(), 0.5 ** len(totals), 1))


def joint_p_values(
    measures: Sequence[tuple[Floats, Sequence[str]]], alpha: float
) -> tuple[list[float], list[float]]:
    """Sign-flip tests of several measures for a drop, and for a rise, adjusted for each other.

    Each measure is its changes with their groups. This is Westfall and Young's step-down max-T: a
    group flips in all measures at once, so those that move together, or hardly move, cost the
    others little. One that moved in too few groups ever to reach `alpha` is left out, with a 1.
    """
    totals = {}
    for index, (changes, groups) in enumerate(measures):
        sums = np.bincount(group_codes(groups, len(groups)), changes)
        named = zip(dict.fromkeys(groups), sums, strict=True)
        moved = {group: total for group, total in named if abs(total) > _ROUNDING}
        if 0.5 ** len(moved) <= alpha:
            totals[index] = moved
    drops, rises = np.ones((2, len(measures)))
    if totals:
        # Sorted, so that the order of the rows changes nothing. Many groups flip in blocks.
        names = sorted({group for moved in totals.values() for group in moved})
        block = {name: place % _MOST_BLOCKS for place, name in enumerate(names)}
        table = np.zeros((min(len(names), _MOST_BLOCKS), len(totals)))
        for column, moved in zip(table.T, totals.values(), strict=True):
            np.add.at(column, [block[group] for group in moved], list(moved.values()))
            sizes = np.abs(list(moved.values()))
            # Without the floor, six flips that all go one way would outrank ten against two.
            column /= max(math.sqrt(sizes @ sizes), _LEAST_SPREAD * sizes.max())
        flipped = _flipped_sums(table)
        for found, sign in ((drops, -1), (rises, 1)):
            found[list(totals)] = _step_down(sign * flipped)
            # No share of the flips lies below one in their number, and Bonferroni's bound can.
            for least in np.flatnonzero(found <= 1 / len(flipped)).tolist():
                alone = drop_p_value(-sign * measures[least][0], measures[least][1])
                found[least] = min(found[least], alone * len(totals))
    return drops.tolist(), rises.tolist()


def _flipped_sums(table: Floats) -> Floats:
    """Under every way to flip a few rows, or a fixed draw of the ways. The first flips none."""
    groups = len(table)
    if groups <= _FLIP_BITS:
        flips = (np.arange(1 << groups)[:, None] >> np.arange(groups) & 1).astype(bool)
    else:
        flips = np.random.default_rng(0).integers(2, size=(1 << _FLIP_BITS, groups), dtype=bool)
        flips[0] = 0
    parts = np.array_split(flips, _FLIP_BITS)  # Each becomes floats as it is multiplied.
    sums: Floats = table.sum(axis=0) - 2 * np.vstack([part @ table for part in parts])
    return sums


def _step_down(statistics: Floats) -> Floats:
    """For each column, how often it or a weaker one reaches what it has in the first row."""
    order = np.argsort(statistics[0])
    highest = np.maximum.accumulate(statistics[:, order], axis=1)
    shares = (highest >= statistics[0, order] - _ROUNDING).mean(axis=0)
    adjusted = np.empty(len(order))
    adjusted[order[::-1]] = np.maximum.accumulate(shares[::-1])
    return adjusted


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values: a level then holds for all the tests together."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(np.argsort(p_values)):
        highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[index]))
        adjusted[index] = highest
    return adjusted


def detectable_rate_drop(
    before: Floats, after: Floats, groups: Groups, alpha: float
) -> float | None:
    """The smallest fall in a rate that `drop_p_value` finds with probability `POWER`.

    The rarer direction of change shows how often rows flip by chance. None when even a fall to
    zero could be missed.
    """
    changes = after - before
    rows = _independent_rows(changes, groups)
    noise = min(float((changes > 0).mean()), float((changes < 0).mean()))
    low, high = 0.0, min(float(before.mean()), 1 - 2 * noise)
    if _mcnemar_power(rows, noise, high, alpha) < POWER:
        return None
    for _ in range(16):
        middle = (low + high) / 2
        enough = _mcnemar_power(rows, noise, middle, alpha) >= POWER
        low, high = (low, middle) if enough else (middle, high)
    return high


def detectable_mean_drop(
    before: Floats, after: Floats, groups: Groups, alpha: float
) -> float | None:
    """The same for a mean. None when there are too few groups, or nothing varies.

    Identical runs show no noise, so the spread between rows stands in for it.
    """
    codes = group_codes(groups, len(before))
    count = int(codes.max()) + 1
    variance = variance_of_mean(after - before, codes)
    if variance < _ROUNDING**2:
        variance = 2 * variance_of_mean(before, codes)
    if 0.5**count > alpha or variance < _ROUNDING**2:
        return None
    return float(stdtrit(count - 1, 1 - alpha) + stdtrit(count - 1, POWER)) * math.sqrt(variance)


def _independent_rows(changes: Floats, groups: Groups) -> int:
    codes = group_codes(groups, len(changes))
    count, grouped = int(codes.max()) + 1, variance_of_mean(changes, codes)
    effective = round(float(changes.var()) / grouped) if grouped else count
    return min(max(effective, count), len(changes))


def _mcnemar_power(rows: int, noise: float, drop: float, alpha: float) -> float:
    """Sums, over how many rows flip, the chance that few enough of them flip upwards."""
    share = 2 * noise + drop
    if share <= 0:
        return 0.0
    reach = 6 * math.sqrt(rows * share) + 6
    flips = np.arange(max(1, int(rows * share - reach)), min(rows, int(rows * share + reach)) + 1)
    ways = gammaln(rows + 1) - gammaln(flips + 1) - gammaln(rows - flips + 1)
    chances = np.exp(ways + xlogy(flips, share) + xlog1py(rows - flips, -share))
    # The normal approximation lies within one of the exact critical count.
    allowed = np.floor((flips - 1 + ndtri(alpha) * np.sqrt(flips)) / 2).astype(np.int64) + 1
    for _ in range(2):
        allowed -= bdtr(np.maximum(allowed, 0), flips, 0.5) > alpha
    found = np.where(allowed >= 0, bdtr(np.maximum(allowed, 0), flips, noise / share), 0)
    return float(chances @ found)
