"""Contingency tables over the rows that hold all their variables. The engine's own tables have no missing cells."""

import math

import numpy as np
from scipy.special import xlogy


def cross(first: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """Counts (m, levels of the first, levels of the next, ...) from codes (m, n), or (n,) for one shared by all m."""
    sides = [int(codes.max(initial=0)) + 2 for codes in (first, *others)]  # with a place for missing, first
    cells = np.add(first, 1, dtype=np.min_scalar_type(-math.prod(sides)))  # narrow integers are several times faster
    for codes, side in zip(others, sides[1:], strict=True):
        cells *= side
        cells += codes + 1
    counts = np.array([np.bincount(row, minlength=math.prod(sides)) for row in cells]).reshape(-1, *sides)
    return counts[(slice(None),) + (slice(1, None),) * len(sides)]


def g_squared(counts: np.ndarray) -> np.ndarray:
    """The statistic for the independence of the last two axes."""
    margins = counts.sum(axis=-1, keepdims=True), counts.sum(axis=-2, keepdims=True)
    tables = counts, counts.sum(axis=(-2, -1), keepdims=True), *margins
    joint, total, one, other = (xlogy(table, table).sum(axis=(-2, -1)) for table in tables)
    return np.maximum(2 * (joint + total - one - other), 0)
