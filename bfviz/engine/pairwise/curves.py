"""Which variables predict which by a curve. A straight line misses a U-shaped link, and takes a bent one for two."""

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.special import chdtrc, chdtri

from bfviz.engine.scores.partners import strongest_partners
from bfviz.engine.scores.regression import Design, unit_rows

LEVEL = 0.05  # of the test for a curve, before it is divided by p squared, or for a hub's curve by p
LEAST_SHARE = 0.01  # A curve must explain this much of what the neighbours leave.
MOST_ROWS = 10_000  # On this many rows a curve of that size cannot be missed.
SHORTLIST = 6  # columns of curves that are looked at closely for each column that they might predict
BY_CHANCE = 500  # In a wide table, the bar for a close look rises so that about this many pairs clear it by chance.


def apparent_curves(design: Design) -> np.ndarray:
    """(m, 2) as from `find_curves`, but with no neighbour held fixed.

    Where lines alone are fitted, the followers of one curve become each other's neighbours, which hides it from them.
    """
    return find_curves(design, eye_array(design.first[-1], format="csr"))


def find_curves(design: Design, to_residuals: csr_array, hubs: np.ndarray | None = None) -> np.ndarray:
    """(m, 2): each variable, with a variable whose curve adds to its regression on its neighbours.

    `to_residuals` has a row for each of the variables' own columns, which makes its residual from `design.columns`.
    `hubs` is a mask of the few variables whose curves are to be expected.
    """
    level, own_columns = LEVEL / design.p**2, design.first[-1]
    levels = np.full(design.p, level) if hubs is None else np.where(hubs, LEVEL / design.p, level)
    bendable = np.flatnonzero(design.curve_widths)
    # The robust statistic cannot exceed the number of rows, and seldom reaches a third of it.
    if not len(bendable) or design.n < 3 * chdtri(2, level):
        return np.zeros((0, 2), np.int64)
    sample = design.with_curves(bendable).sample(MOST_ROWS)
    seen, columns = ~np.isnan(sample.values), np.nan_to_num(sample.columns)
    if sample.weights is not None:
        columns *= np.sqrt(sample.weights)
    variable_of = np.repeat(np.tile(np.arange(design.p), 2), np.r_[sample.widths, np.diff(sample.curve_first)])
    # The design in use may have the columns of some curves, which stand elsewhere among the columns of all.
    places = np.r_[:own_columns, own_columns + np.flatnonzero(np.isin(variable_of[own_columns:], design.curved))]

    lines, bends = columns[design.first[variable_of[own_columns:]]], columns[own_columns:]
    bends = unit_rows(bends - lines * ((bends * lines).sum(axis=1) / (lines**2).sum(axis=1).clip(1e-12))[:, None])
    residuals = unit_rows((to_residuals[:, :own_columns] @ columns[:own_columns]) * seen[variable_of[:own_columns]])
    lucky = chdtri(1, min(BY_CHANCE / len(residuals) / len(bends), 1))
    least = max(LEAST_SHARE / 4, max(chdtri(1, level) / 4, lucky) / columns.shape[1])
    promising: dict[int, set[int]] = {}
    for partners in strongest_partners(residuals, SHORTLIST, bends).T:
        squared = (residuals * bends[partners]).sum(axis=1) ** 2
        for column in np.flatnonzero(squared > least):
            promising.setdefault(variable_of[column], set()).add(variable_of[own_columns + partners[column]])

    found = []
    for v, others in sorted(promising.items()):
        regressors = places[to_residuals.indices[slice(*to_residuals.indptr[design.first[v] :][:2])]]
        given = [column for column in regressors if column < own_columns and variable_of[column] != v]
        waiting = sorted(others.union(variable_of[regressors[regressors >= own_columns]]) - {v})
        while waiting:  # The best curve goes in first, as its variable's neighbours show a shadow of it.
            tests = [_test(sample, columns, seen[v] & seen[u], v, u, given) for u in waiting]
            shares = [share * (chance < levels[u]) for u, (chance, share) in zip(waiting, tests, strict=True)]
            if max(shares) < LEAST_SHARE:
                break
            u = waiting[int(np.argmax(shares))]
            found.append((v, u))
            given += np.flatnonzero(variable_of == u).tolist()
            waiting = [other for other, share in zip(waiting, shares, strict=True) if other != u and share]
    return np.array(found, np.int64).reshape(-1, 2)


def _test(
    design: Design, columns: np.ndarray, rows: np.ndarray, v: int, u: int, given: list[int]
) -> tuple[float, float]:
    """The p-value of u's curve in the regression of v, and the share of the residual variance that it explains."""
    own, line = range(*design.first[v : v + 2]), range(*design.first[u : u + 2])
    bend = range(*design.curve_first[u : u + 2])
    table = columns[[*own, *bend, *sorted({*given, *line})]][:, rows]
    if table.shape[1] < 2 * len(table):
        return 1.0, 0.0
    table = table - table.mean(axis=1, keepdims=True)
    left, regressors = np.split(table, [len(own) + len(bend)])
    left = left - _solve(regressors @ regressors.T, regressors @ left.T).T @ regressors
    residuals, bends = np.split(left, [len(own)])
    # Each row's own product gives the variance, so that one shared outlier or an uneven spread is no curve.
    products = (residuals[:, None] * bends).reshape(-1, left.shape[1])
    totals = products.sum(axis=1)
    cross = bends @ residuals.T
    share = (cross * _solve(bends @ bends.T, cross)).sum() / max((residuals**2).sum(), 1e-9 * rows.sum())
    return float(chdtrc(len(totals), totals @ _solve(products @ products.T, totals))), float(share)


def _solve(gram: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.linalg.solve(gram + 1e-6 * np.eye(len(gram)), right)
