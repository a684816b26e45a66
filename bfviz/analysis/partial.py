"""Regressions and residuals of many columns at once, from the correlations of the regression score."""

from typing import NamedTuple

import numpy as np

from bfviz.engine.neighbours import CELLS_AT_ONCE, batches, count
from bfviz.engine.scores.regression import Design
from bfviz.engine.scores.regression_tests import steadied

MOST_ROWS = 20_000  # So many rows, evenly spaced, show the shape of the residuals well enough.


class Regressions(NamedTuple):
    """Columns regressed on sets of columns."""

    slopes: np.ndarray  # (m, k), and 0 for the padding
    left: np.ndarray  # (m,) the share of the variance that the set leaves
    shares: np.ndarray  # (m, k) the squared partial correlation with each member


def regress(design: Design, columns: np.ndarray, given: np.ndarray) -> Regressions:
    """Regress each of (m,) columns on its row of `given`."""
    slopes, shares, left = np.zeros(given.shape), np.zeros(given.shape), np.ones(len(columns))
    sizes = count(given)
    length = sizes + 1 if len(design.correlations.matrix) else design.correlations.factor.shape[1]
    for places, (size,) in batches(sizes, cells=(sizes + 1) * length):
        precision = np.linalg.inv(steadied(design, np.c_[columns[places], given[places, :size]]))
        diagonal = np.diagonal(precision, axis1=1, axis2=2)
        left[places] = np.minimum(1 / diagonal[:, 0], 1)
        slopes[places, :size] = -precision[:, 0, 1:] / diagonal[:, :1]
        shares[places, :size] = precision[:, 0, 1:] ** 2 / (diagonal[:, :1] * diagonal[:, 1:])
    return Regressions(slopes, left, shares)


def residuals(design: Design, columns: np.ndarray, given: np.ndarray, step: int = 1) -> np.ndarray:
    """(m, rows): what the regression of each column leaves, in every `step`th row. A missing predictor counts as 0."""
    slopes, table = regress(design, columns, given).slopes, design.columns[:, ::step]
    left = table[columns]
    for place in range(given.shape[1]):
        some = given[:, place] >= 0
        predictors = table[given[some, place]]
        predictors[np.isnan(predictors)] = 0
        left[some] -= slopes[some, place, None] * predictors
    return left


def variance_inflation(design: Design, pairs: np.ndarray, around: np.ndarray) -> np.ndarray:
    """By what factor each partial correlation varies more than it would in normal data; at least 1.

    It is the sandwich estimate, from the two ends' residuals. Rare symptoms that occur together reach 3 or more.
    `pairs` are (m, 2) columns, and `around[c]` has the columns that column c is regressed on.
    """
    rows = design.values.shape[1]
    step = -(-rows // MOST_ROWS)
    columns, ends = np.unique(pairs, return_inverse=True)
    left = residuals(design, columns, around[columns], step)
    seen = ~np.isnan(left)
    left[~seen] = 0
    spread = np.sqrt((left**2).sum(axis=1) / np.maximum(seen.sum(axis=1), 1))
    left = (left / np.maximum(spread, 1e-9)[:, None]).astype(np.float32)
    weights = np.ones(left.shape[1], np.float32) if design.weights is None else design.weights[::step] ** 2
    inflation, at_once = np.ones(len(pairs)), max(CELLS_AT_ONCE // 8 // left.shape[1], 1)
    for start in range(0, len(pairs), at_once):
        a, b = ends.reshape(-1, 2)[start : start + at_once].T
        both = seen[a] & seen[b]
        x, y = left[a] * both, left[b] * both
        products, squares = x * y, x * x + y * y
        r = 2 * products.sum(axis=1) / np.maximum(squares.sum(axis=1), 1e-9)
        influence = products - r[:, None] / 2 * squares
        variance = (influence**2 * weights).sum(axis=1) / np.maximum((both * weights).sum(axis=1), 1e-9)
        inflation[start : start + at_once] = variance / np.maximum(1 - r**2, 1e-3) ** 2
    return np.maximum(inflation, 1)


def shared_rows(design: Design, pairs: np.ndarray) -> np.ndarray:
    """How many rows hold both variables of each pair."""
    observed = design.margins.observed.view(np.uint64)
    if not observed.shape[1]:
        return np.full(len(pairs), design.values.shape[1])
    pieces = np.array_split(pairs, 1 + len(pairs) * observed.shape[1] // CELLS_AT_ONCE)
    return np.concatenate(
        [np.bitwise_count(observed[a] & observed[b]).sum(axis=1) for a, b in map(np.transpose, pieces)]
    )
