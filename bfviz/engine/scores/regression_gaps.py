"""Correlations from a table with missing cells, estimated once so that no chain's graph can feed on its own draws."""

import numpy as np

from bfviz.engine.jit import kernel
from bfviz.engine.scores.partners import strongest_partners

STEADYING_ROWS = 0.25  # The E step adds this many rows of independence for each column.
ROWS_A_COLUMN = 3  # With fewer, a regression on all the other columns mostly fits noise.
EM_WORK = 2e10  # multiplications in all the E steps: some ten seconds
FEWEST_STEPS, MOST_STEPS = 10, 200
TOLERANCE = 0.01  # EM stops when no covariance moves by more than this many standard errors.
IMPUTED_CELLS = 2e7  # A wide table is imputed as often as fits in this many cells,
MOST_IMPUTATIONS = 16  # up to this many times.


def completed_rows(columns: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """A complete row for each of (q, n) standardised columns, whose products are in proportion to the covariances."""
    missing = np.isnan(columns)
    if not missing.any():
        return columns if weights is None else columns * np.sqrt(weights)
    count, rows = columns.shape
    weights = np.ones(rows) if weights is None else weights
    incomplete = np.flatnonzero(missing.any(axis=0))
    packed = np.ascontiguousarray(np.packbits(missing[:, incomplete], axis=0).T)
    _, firsts, pattern = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True)
    work = (missing[:, incomplete[firsts]].sum(axis=0) ** 3.0).sum() + count**2 * (len(incomplete) + count) / 20
    steps = min(int(EM_WORK / work), MOST_STEPS)
    if rows < ROWS_A_COLUMN * count or steps < FEWEST_STEPS:
        return _imputed_from_forest(columns, missing, weights)
    covariance = _by_em(columns, weights, incomplete[np.argsort(pattern, kind="stable")], steps)
    return np.linalg.cholesky(covariance + 1e-9 * np.eye(count))


def _by_em(columns: np.ndarray, weights: np.ndarray, incomplete: np.ndarray, steps: int) -> np.ndarray:
    """The covariance matrix. `incomplete` lists the rows with gaps, and those with the same gaps side by side."""
    count, rows = columns.shape
    roots = np.sqrt(weights)
    whole = np.delete(columns, incomplete, axis=1) * np.delete(roots, incomplete)
    whole_sums, whole_products = whole @ np.delete(roots, incomplete), whole @ whole.T
    table, weights, roots = np.ascontiguousarray(columns[:, incomplete].T), weights[incomplete], roots[incomplete]
    missing = np.isnan(table)
    most = missing.sum(axis=1).max()
    scratch = np.zeros(most, np.int64), np.zeros((most, most)), np.zeros(most)
    mean, covariance = np.zeros(count), np.eye(count)
    steadying = STEADYING_ROWS * count / rows
    for _ in range(steps):
        precision = np.linalg.inv((covariance + steadying * np.eye(count)) / (1 + steadying))
        products = whole_products.copy()
        _expect(table, missing, weights, mean, precision, products, *scratch)
        scaled = table * roots[:, None]
        mean = (whole_sums + roots @ scaled) / rows
        before, covariance = covariance, (products + scaled.T @ scaled) / rows - np.outer(mean, mean)
        if np.abs(covariance - before).max() < TOLERANCE / np.sqrt(rows):
            break
    return covariance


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


def _imputed_from_forest(columns: np.ndarray, missing: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Several imputations side by side, drawn with a fixed seed from the best forest of clear correlations."""
    incomplete = missing.any(axis=0)
    copies = int(np.clip(IMPUTED_CELLS // (len(columns) * incomplete.sum()), 1, MOST_IMPUTATIONS))
    order, parents, slopes = _forest(columns, missing)
    drawn, gaps = (np.tile(array[:, incomplete], copies) for array in (np.nan_to_num(columns), missing))
    noise = 1 - slopes**2
    # Upward, each column tells its parent what it and its descendants have seen, as a precision and a pull.
    precision, pull = np.zeros(drawn.shape), np.zeros(drawn.shape)
    for v in order[::-1]:
        if parents[v] >= 0:
            damping = 1 + noise[v] * precision[v]
            precision[parents[v]] += slopes[v] ** 2 * np.where(gaps[v], precision[v] / damping, 1 / noise[v])
            pull[parents[v]] += slopes[v] * np.where(gaps[v], pull[v] / damping, drawn[v] / noise[v])
    rng = np.random.default_rng(0)
    for v in order:
        gap = gaps[v]
        variance = 1 / (1 / noise[v] + precision[v, gap])
        mean = variance * (slopes[v] * drawn[parents[v], gap] / noise[v] + pull[v, gap])
        drawn[v, gap] = mean + np.sqrt(variance) * rng.normal(size=len(mean))
    shares = np.r_[weights[~incomplete], np.tile(weights[incomplete] / copies, copies)]
    rows = np.hstack([columns[:, ~incomplete], drawn])
    return (rows - (rows @ shares / shares.sum())[:, None]) * np.sqrt(shares)


def _forest(columns: np.ndarray, missing: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The columns with parents first, each one's parent or -1, and its correlation with that parent."""
    from scipy.sparse import coo_array, csgraph

    count, zeroed = len(columns), np.nan_to_num(columns)
    partners = strongest_partners(zeroed / np.sqrt(np.maximum((~missing).sum(axis=1, keepdims=True), 1)), 6)
    correlations, statistics = np.zeros(partners.shape), np.zeros(partners.shape)
    for rank, others in enumerate(partners.T):
        both = ~missing & ~missing[others]
        shared = both.sum(axis=1)
        x, y = (z - both * (z.sum(axis=1) / shared.clip(1))[:, None] for z in (zeroed * both, zeroed[others] * both))
        lengths = np.sqrt((x * x).sum(axis=1) * (y * y).sum(axis=1))
        correlations[:, rank] = ((x * y).sum(axis=1) / lengths.clip(1e-12)).clip(-0.9999, 0.9999)
        statistics[:, rank] = -(shared - 2.5).clip(0) * np.log1p(-(correlations[:, rank] ** 2))
    child, place = np.nonzero(statistics > 4 * np.log(count) + 2)  # Chance seldom gives one such pair in the table.
    other, found = partners[child, place], correlations[child, place]
    # Every column is also offered a dearer link to one more node, which roots each tree.
    ends = np.r_[child, np.full(count, count)], np.r_[other, np.arange(count)]
    tree = csgraph.minimum_spanning_tree(
        coo_array((np.r_[2 - np.abs(found), np.full(count, 3.0)], ends), (count + 1,) * 2)
    )
    order, parents = csgraph.breadth_first_order(tree, count, directed=False)
    slopes = np.zeros(count)
    for one, two in ((child, other), (other, child)):
        slopes[one[parents[one] == two]] = found[parents[one] == two]
    return order[1:], np.where(parents == count, -1, parents)[:count], slopes
