"""Sparse models of the columns, to fill missing cells from where a regression on all the others would fit noise."""

from typing import NamedTuple

import numpy as np

from bfviz.engine.scores.partners import strongest_partners

IMPUTED_CELLS = 2e7  # A wide table is imputed as often as fits in this many cells,
MOST_IMPUTATIONS = 16  # up to this many times.
WORTH_ADDING = 4.0  # the statistic for which a regression takes in a predictor,
ROWS_A_PREDICTOR, MOST_PREDICTORS = 8, 12  # within these limits
RIDGE = 1e-3  # It lets a column be constant, or a copy of another.


class Forest(NamedTuple):
    order: np.ndarray  # the columns, with parents first
    parents: np.ndarray  # each column's, or -1
    slopes: np.ndarray  # its correlation with that parent


def sparse_covariance(covariance: np.ndarray, order: np.ndarray, rows: int) -> np.ndarray:
    """That which results if each column depends only on a few of those before it, chosen by forward selection."""
    count, each = len(order), np.arange(len(order))
    covariance = covariance + RIDGE * np.eye(count)
    open_ = np.argsort(order)[:, None] > np.argsort(order)
    # Row v holds every column's covariance with v, and its variance, given the predictors that v has so far.
    shared, left = covariance.copy(), np.tile(covariance.diagonal(), (count, 1))
    weights, steps = np.eye(count), list[tuple[np.ndarray, np.ndarray]]()
    for _ in range(np.clip(rows // ROWS_A_PREDICTOR, 1, MOST_PREDICTORS)):
        gains = open_ * shared**2 / left.clip(RIDGE)
        best = gains.argmax(axis=1)
        taken = gains[each, best] > -np.expm1(-WORTH_ADDING / rows) * shared.diagonal()
        # What is new in each one's best predictor: its covariances with the columns, and its weights on them.
        new, made_of = covariance[best], np.eye(count)[best]
        for earlier, its_weights in steps:
            overlap = earlier[each, best, None]
            new, made_of = new - overlap * earlier, made_of - overlap * its_weights
        scale = (taken / np.sqrt(left[each, best].clip(RIDGE)))[:, None]
        new, made_of, open_[each, best] = new * scale, made_of * scale, False
        slopes = new.diagonal()[:, None]
        shared, left, weights = shared - slopes * new, left - new**2, weights - slopes * made_of
        steps.append((new, made_of))
    return np.linalg.inv(weights.T / shared.diagonal() @ weights)


def imputed_from(forest: Forest, columns: np.ndarray, missing: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Several imputations side by side, drawn with a fixed seed from the forest."""
    incomplete = missing.any(axis=0)
    copies = int(np.clip(IMPUTED_CELLS // (len(columns) * incomplete.sum()), 1, MOST_IMPUTATIONS))
    order, parents, slopes = forest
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


def best_forest(columns: np.ndarray, missing: np.ndarray) -> Forest:
    """Of the correlations that could make an edge. Imputation weakens any other, by the share of rows that lack it."""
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
    child, place = np.nonzero(statistics > 2 * np.log(count))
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
    return Forest(order[1:], np.where(parents == count, -1, parents)[:count], slopes)
