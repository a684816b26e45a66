"""Correlations from a table with missing cells, estimated once so that no chain's graph can feed on its own draws."""

from collections.abc import Callable

import numpy as np

from bfviz.engine.jit import kernel
from bfviz.engine.scores.regression_sparse import best_forest, imputed_from, sparse_covariance

STEADYING_ROWS = 0.25  # For each column, the E step adds this many rows of independence,
SPARSE_ROWS = 2.0  # or on a short table this many of a sparse model.
EM_WORK = 2e10  # multiplications in all the E steps: some ten seconds
FEWEST_STEPS, MOST_STEPS = 10, 200
TOLERANCE = 0.01  # EM stops when no covariance moves by more than this many standard errors.
SPARSE_STEPS = 12  # The sparse model changes by leaps, so with it EM makes a fixed number of steps.
MOST_SPARSE_COLUMNS = 400  # These take about a second.

Step = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]  # from a mean and covariance to the next


def completed_rows(columns: np.ndarray, weights: np.ndarray | None, short: bool) -> np.ndarray:
    """A complete row for each of (q, n) standardised columns, whose products are in proportion to the covariances.

    A `short` table has too few rows to regress each column on all the others.
    """
    missing = np.isnan(columns)
    if not missing.any():
        return columns if weights is None else columns * np.sqrt(weights)
    count, rows = columns.shape
    weights = np.ones(rows) if weights is None else weights
    incomplete = np.flatnonzero(missing.any(axis=0))
    packed = np.ascontiguousarray(np.packbits(missing[:, incomplete], axis=0).T)
    _, firsts, pattern = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True)
    work = (missing[:, incomplete[firsts]].sum(axis=0) ** 3.0).sum() + count**2 * (len(incomplete) + count) / 20
    steps, by_pattern = min(int(EM_WORK / work), MOST_STEPS), incomplete[np.argsort(pattern, kind="stable")]
    if not short and steps >= FEWEST_STEPS:
        return _root(_by_em(_em_step(columns, weights, by_pattern), count, rows, steps))
    forest = best_forest(columns, missing)
    imputed = imputed_from(forest, columns, missing, weights)
    if steps < SPARSE_STEPS or count > MOST_SPARSE_COLUMNS:
        return imputed
    step, steadying = _em_step(columns, weights, by_pattern), SPARSE_ROWS * count / rows
    mean, covariance = np.zeros(count), imputed @ imputed.T / rows
    for _ in range(SPARSE_STEPS):
        sparse = sparse_covariance(covariance, forest.order, rows)
        mean, covariance = step(mean, (covariance + steadying * sparse) / (1 + steadying))
    return _root(covariance)


def _root(covariance: np.ndarray) -> np.ndarray:
    return np.linalg.cholesky(covariance + 1e-9 * np.eye(len(covariance)))


def _by_em(step: Step, count: int, rows: int, steps: int) -> np.ndarray:
    """The covariance matrix of a long table."""
    mean, covariance = np.zeros(count), np.eye(count)
    steadying = STEADYING_ROWS * count / rows
    for _ in range(steps):
        before = covariance
        mean, covariance = step(mean, (covariance + steadying * np.eye(count)) / (1 + steadying))
        if np.abs(covariance - before).max() < TOLERANCE / np.sqrt(rows):
            break
    return covariance


def _em_step(columns: np.ndarray, weights: np.ndarray, incomplete: np.ndarray) -> Step:
    """`incomplete` lists the rows with gaps, and those with the same gaps side by side."""
    rows, roots = columns.shape[1], np.sqrt(weights)
    whole = np.delete(columns, incomplete, axis=1) * np.delete(roots, incomplete)
    whole_sums, whole_products = whole @ np.delete(roots, incomplete), whole @ whole.T
    table, weights, roots = np.ascontiguousarray(columns[:, incomplete].T), weights[incomplete], roots[incomplete]
    missing = np.isnan(table)
    most = missing.sum(axis=1).max()
    scratch = np.zeros(most, np.int64), np.zeros((most, most)), np.zeros(most)

    def step(mean: np.ndarray, covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        products = whole_products.copy()
        _expect(table, missing, weights, mean, np.linalg.inv(covariance), products, *scratch)
        scaled = table * roots[:, None]
        mean = (whole_sums + roots @ scaled) / rows
        return mean, (products + scaled.T @ scaled) / rows - np.outer(mean, mean)

    return step


@kernel
def _expect(
    table: np.ndarray,
    missing: np.ndarray,
    weights: np.ndarray,
    mean: np.ndarray,
    precision: np.ndarray,
    products: np.ndarray,
    gaps: np.ndarray,
    spread: np.ndarray,
    pull: np.ndarray,
) -> None:
    """Put each missing cell at its conditional mean, and add the conditional covariances to `products`."""
    size = 0
    for row in range(len(table)):
        before, size, changed = size, 0, False
        for column in range(table.shape[1]):
            if missing[row, column]:
                changed |= gaps[size] != column
                gaps[size] = column
                table[row, column] = mean[column]
                size += 1
        if changed or size != before:  # `spread` becomes the inverse of the gaps' precision, by Gauss-Jordan.
            for i in range(size):
                for j in range(size):
                    spread[i, j] = precision[gaps[i], gaps[j]]
            for k in range(size):
                pivot, spread[k, k] = 1 / spread[k, k], 1.0
                for j in range(size):
                    pull[j] = spread[k, j] = spread[k, j] * pivot
                for i in range(size):
                    if i != k:
                        multiple, spread[i, k] = spread[i, k], 0.0
                        for j in range(size):
                            spread[i, j] -= multiple * pull[j]
        for i in range(size):
            total = 0.0
            for column in range(table.shape[1]):
                total += precision[gaps[i], column] * (table[row, column] - mean[column])
            pull[i] = total
        for i in range(size):
            for j in range(size):
                table[row, gaps[i]] -= spread[i, j] * pull[j]
                products[gaps[i], gaps[j]] += weights[row] * spread[i, j]
