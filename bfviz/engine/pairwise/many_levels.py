"""Links with a category of many levels, such as the site.

The prior expects each level to have as large an effect as a whole ordinary link, and charges for each. A plain link is
then refused, and the variables that differ by site are linked to each other in its place.
"""

import numpy as np
from scipy.special import chdtrc, chdtri

from bfviz.engine.joint import orthonormal, squares
from bfviz.engine.neighbours import both_ways
from bfviz.engine.scores.regression import Design

MANY_LEVELS = 10  # columns
ROWS_A_COLUMN = 4
MOST_ROWS, MOST_FOLLOWERS = 10_000, 200
BY_CHANCE = 0.01  # that any variable seems to differ by a category


def wide_categories(design: Design) -> np.ndarray:
    return np.flatnonzero((design.widths > MANY_LEVELS) & (ROWS_A_COLUMN * design.widths < design.n))


def differing_by(design: Design, category: int) -> np.ndarray:
    """The variables of one column whose means clearly differ between its levels."""
    single = np.flatnonzero(design.widths == 1)
    columns = np.nan_to_num(design.columns[design.first[single]])
    shares = squares(columns @ orthonormal(np.nan_to_num(design.block(category))).T) / squares(columns)
    best = np.argsort(-shares, kind="stable")[:MOST_FOLLOWERS]
    return np.sort(single[best[design.n * shares[best] > chdtri(design.widths[category], BY_CHANCE / design.p)]])


def level_terms(design: Design, edges: np.ndarray, needed: float, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """(m, 2) pairs of such a category and a variable that differs by it beside its neighbours, and their log priors.

    Each is given back so much that it needs only the p-value of an ordinary edge, whose statistic is `needed`.
    """
    sample, arcs, pairs, terms = design.sample(MOST_ROWS), both_ways(edges), [], []
    for category in wide_categories(design):
        width = design.widths[category]
        bar = chdtri(width, min(chdtrc(1, needed), BY_CHANCE / design.p))
        term = ((width - 1) * np.log1p(design.n * scale) + needed - bar) / 2
        for v in differing_by(sample, category) if term > 0 else ():
            if _statistic(design, v, category, np.setdiff1d(arcs[arcs[:, 0] == v, 1], category)) > bar:
                pairs.append(sorted([v, category]))
                terms.append(term)
    return np.array(pairs, np.int64).reshape(-1, 2), np.array(terms)


def _statistic(design: Design, v: int, category: int, given: np.ndarray) -> float:
    """The likelihood-ratio statistic for adding the category to the regression of v."""
    columns = np.concatenate([np.arange(*design.first[u : u + 2]) for u in (*given, category, v)])
    factor = np.linalg.cholesky(design.correlations_of(columns) + 1e-6 * np.eye(len(columns)))
    left = factor[-1, -1 - design.widths[category] :] ** 2
    return float((design.n - len(columns)) * np.log(left.sum() / left[-1]))
