"""Tests of many pairs or cliques at once under the regression score, for the tables of a result."""

from collections.abc import Iterator

import numpy as np

from bfviz.engine.neighbours import batches, columns_of, count
from bfviz.engine.scores.regression import Design

RIDGE = 1e-9  # It lets a set hold the same column twice.
DETERMINED = 1e-6  # A column with less of its variance left than this has nothing to correlate.


def partial_blocks(
    design: Design, one: np.ndarray, other: np.ndarray, given: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The partial correlations between two blocks of columns, for each row of three padded lists of columns.

    Yields the places of some rows and a (rows, width of one, width of the other) array. Each block's columns have been
    made uncorrelated, so the singular values are the canonical correlations. NaN means that `given` determines a block.
    """
    sizes = count(given), count(one), count(other)
    length = sum(sizes) if len(design.correlations.matrix) else design.correlations.factor.shape[1]
    for places, (held, first, second) in batches(*sizes, cells=sum(sizes) * length):
        columns = np.hstack([given[places, :held], one[places, :first], other[places, :second]])
        roots = np.linalg.cholesky(steadied(design, columns))
        last = roots[:, held + first :, held:]
        own = np.linalg.cholesky(last @ last.mT)
        blocks = (last[:, :, :first] / own if second == 1 else np.linalg.solve(own, last[:, :, :first])).mT
        left = [np.diagonal(root, axis1=1, axis2=2) ** 2 for root in (roots[:, held:, held:][:, :first], own)]
        blocks[np.minimum(left[0].max(axis=1), left[1].max(axis=1)) < DETERMINED] = np.nan
        yield places, blocks


def pair_tests(design: Design, pairs: np.ndarray, given: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Wilks' test of each of (m, 2) pairs given its padded row of variables: Z, d, and the sign if d is 1."""
    one, other, held = (columns_of(members, design.first) for members in (pairs[:, :1], pairs[:, 1:], given))
    correlation, log_lambda = wilks(design, one, other, held)
    rows = np.maximum(design.n - count(held) - (count(one) + count(other) + 3) / 2, 0)
    freedom = count(one) * count(other)
    return np.maximum(-rows * log_lambda, 0), freedom, np.sign(np.nan_to_num(correlation)) * (freedom == 1)


def wilks(design: Design, one: np.ndarray, other: np.ndarray, given: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For lists of columns as in `partial_blocks`: the first partial correlation, or NaN, and log lambda."""
    correlation, log_lambda = np.zeros(len(one)), np.zeros(len(one))
    for places, blocks in partial_blocks(design, one, other, given):
        correlation[places] = blocks[:, 0, 0]
        blocks = np.nan_to_num(blocks)
        log_lambda[places] = np.linalg.slogdet((1 + 1e-12) * np.eye(blocks.shape[1]) - blocks @ blocks.mT)[1]
    return correlation, log_lambda


def set_tests(design: Design, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Z and d against the mutual independence of each padded row of variables, with Bartlett's correction."""
    widths = np.where(members >= 0, design.widths[members], 0)
    own = np.r_[_log_determinants(design, np.arange(design.p)[:, None]), 0.0]
    log_lambda = _log_determinants(design, members) - own[members].sum(axis=1)
    squares, cubes = (widths.sum(axis=1) ** power - (widths**power).sum(axis=1) for power in (2, 3))
    rows = np.maximum(design.n - 1.5 - cubes / np.maximum(3 * squares, 1), 0)
    return np.maximum(-rows * log_lambda, 0), squares // 2


def _log_determinants(design: Design, members: np.ndarray) -> np.ndarray:
    columns, out = columns_of(members, design.first), np.zeros(len(members))
    sizes = count(columns)
    length = sizes if len(design.correlations.matrix) else design.correlations.factor.shape[1]
    for places, (size,) in batches(sizes, cells=sizes * length):
        out[places] = np.linalg.slogdet(steadied(design, columns[places, :size]))[1]
    return out


def steadied(design: Design, columns: np.ndarray) -> np.ndarray:
    """The correlation matrices of lists of columns, made safe to invert."""
    return design.correlations_of(columns) + RIDGE * np.eye(columns.shape[1])
