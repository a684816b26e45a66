"""A quick screen for interactions: which products of two columns go with the residual of a third."""

import numpy as np

from bfviz.engine.scores.partners import strongest_partners
from bfviz.engine.scores.regression import unit_rows

WORK = 4e9  # multiplications, which take about a fifth of a second
FEWEST_ROWS, MOST_ROWS = 1000, 4000  # A long table is screened on as many rows as that allows, within these limits.
FEWEST_PARTNERS = 2  # of each column, where not every pair can be afforded
SHORTLIST = 2000  # products that get a robust test
_CELLS_AT_ONCE = 2**18


def promising_triples(
    columns: np.ndarray, residuals: np.ndarray, variable_of: np.ndarray, share: float, statistic: float
) -> np.ndarray:
    """(m, 3) distinct sets of variables, best first, in which a product reaches this `share` and this `statistic`.

    `columns` and their `residuals` are (any, rows), with 0 for a missing cell. The last columns may be covariates,
    which have no residuals. A triple has at most one of those, and has it last.
    """
    count, rows = columns.shape
    kept = int(np.clip(2 * WORK / count**3, FEWEST_ROWS, MOST_ROWS))
    some = np.random.default_rng(0).choice(rows, kept, replace=False) if kept < rows else slice(None)
    few, left = unit(columns[:, some]), unit(residuals[:, some])
    pairs = _affordable_pairs(few, left, variable_of)
    least = max(share, statistic / rows, statistic / 2 / few.shape[1])
    found, shares = _strong_products(few, left, pairs, least)
    members = variable_of[found]
    apart = (members[:, :1] != members[:, 1:]).all(axis=1)
    found = found[apart][np.argsort(-shares[apart], kind="stable")[:SHORTLIST]]

    robust = np.zeros(len(found))
    for places in _pieces(np.arange(len(found)), rows):
        v, a, b = found[places].T
        terms = unit(columns[a] * columns[b]) * residuals[v]
        robust[places] = terms.sum(axis=1) ** 2 / np.einsum("ij,ij->i", terms, terms).clip(1e-12)
    triples = variable_of[found[np.argsort(-robust, kind="stable")[: np.count_nonzero(robust > statistic)]]]
    return triples[np.sort(np.unique(np.sort(triples), axis=0, return_index=True)[1])]


def _affordable_pairs(columns: np.ndarray, residuals: np.ndarray, variable_of: np.ndarray) -> np.ndarray:
    """All pairs of columns, or else each with those that it follows most closely, in value and size, and covariates.

    A variable that depends on a product is large where either factor is, whatever their signs.
    """
    count, rows = residuals.shape
    partners = max(int(WORK / rows / count**2), FEWEST_PARTNERS)
    if 2 * partners >= count - 1:
        pairs = np.column_stack(np.triu_indices(count, 1, len(columns)))
    else:
        by_value = strongest_partners(columns[:count], max(partners // 4, 1))
        by_size = strongest_partners(unit(np.abs(residuals)), partners, unit(np.abs(columns[:count])))
        others = np.c_[by_value, by_size, np.tile(np.arange(count, len(columns))[:partners], (count, 1))]
        pairs = np.unique(np.sort(np.c_[np.repeat(np.arange(count), others.shape[1]), others.ravel()]), axis=0)
    return pairs[variable_of[pairs[:, 0]] != variable_of[pairs[:, 1]]]


def _strong_products(
    columns: np.ndarray, residuals: np.ndarray, pairs: np.ndarray, least: float
) -> tuple[np.ndarray, np.ndarray]:
    """(m, 3) columns, a residual's and then a pair's, whose squared correlation is above `least`; and those squares."""
    found, shares = [], []
    for some in _pieces(pairs, columns.shape[1]):
        products = columns[some[:, 0]] * columns[some[:, 1]]
        sizes = np.einsum("ij,ij->i", products, products) - products.sum(axis=1) ** 2 / products.shape[1]
        squared = (products @ residuals.T) ** 2 / sizes.clip(1e-12)[:, None]
        pair, third = np.nonzero(squared > least)
        found.append(np.c_[third, some[pair]])
        shares.append(squared[pair, third])
    return np.concatenate(found), np.concatenate(shares)


def _pieces(items: np.ndarray, rows: int) -> list[np.ndarray]:
    return np.array_split(items, 1 + len(items) * rows // _CELLS_AT_ONCE)


def unit(rows: np.ndarray) -> np.ndarray:
    """Centred, with a length of 1, in single precision."""
    return unit_rows((rows - rows.mean(axis=1, keepdims=True)).astype(np.float32))
