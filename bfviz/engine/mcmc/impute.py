"""Data augmentation for tables: one Gibbs sweep over the missing cells, given a graph as rows of parents."""

import math

import numpy as np

from bfviz.engine.jit import inline, kernel
from bfviz.engine.rng import uniform
from bfviz.engine.scores.table import Table, refresh


def redraw(table: Table, missing: np.ndarray, parents: np.ndarray, rng: np.ndarray) -> np.ndarray:
    """Redraw the (variable, sample) cells in `missing` in place. Returns the variables that changed."""
    p, width = parents.shape
    variables = np.unique(missing[:, 0])
    families = np.where(np.arange(width) <= parents[:, :1], parents, -1)  # each variable, then its parents
    families[:, 0] = np.arange(p)
    families = families[np.isin(families, variables).any(axis=1)]
    holder, place = np.nonzero(families >= 0)  # the families that hold each variable, and where
    order = np.argsort(families[holder, place], kind="stable")
    starts = np.searchsorted(families[holder, place][order], np.arange(p + 1))
    holders = np.column_stack([holder, place])[order]
    # A family's table has the child's levels and then their total, for each combination of the parents' levels.
    sides = np.where(families >= 0, table.levels[families], 1) + (np.arange(width) == 0)
    ends = sides.cumprod(axis=1)
    offsets = np.r_[0, ends[:, -1].cumsum()]
    counts, weights = np.zeros(offsets[-1], np.int32), np.zeros(table.levels.max())
    arrays = families, starts, holders, ends // sides, offsets, counts, weights
    _redraw_codes(table.codes, table.levels, missing, *arrays, rng)
    refresh(table, variables)
    return variables


@inline
def _row_of(codes: np.ndarray, family: np.ndarray, strides: np.ndarray, i: int) -> int:
    """Where sample i's combination of parents starts in the family's table."""
    row = 0
    for j in range(1, len(family)):
        if family[j] < 0:
            break
        row += strides[j] * codes[family[j], i]
    return row


@inline
def _enter(codes: np.ndarray, family: np.ndarray, strides: np.ndarray, counts: np.ndarray, i: int, by: int) -> None:
    row = _row_of(codes, family, strides, i)
    counts[row + codes[family[0], i]] += by
    counts[row + strides[1] - 1] += by


@kernel
def _redraw_codes(
    codes: np.ndarray,
    levels: np.ndarray,
    missing: np.ndarray,
    families: np.ndarray,
    starts: np.ndarray,
    holders: np.ndarray,
    strides: np.ndarray,
    offsets: np.ndarray,
    counts: np.ndarray,
    weights: np.ndarray,
    rng: np.ndarray,
) -> None:
    """Collapsed: each family's Dirichlet(1/2) table is integrated out, given all the other samples."""
    for f in range(len(families)):
        for i in range(codes.shape[1]):
            _enter(codes, families[f], strides[f], counts[offsets[f] :], i, 1)
    for cell in range(len(missing)):
        v, i = missing[cell, 0], missing[cell, 1]
        mine = holders[starts[v] : starts[v + 1], 0]
        for f in mine:
            _enter(codes, families[f], strides[f], counts[offsets[f] :], i, -1)
        top = -math.inf
        for level in range(levels[v]):
            codes[v, i], weights[level] = level, 0.0
            for f in mine:
                child = families[f, 0]
                row = offsets[f] + _row_of(codes, families[f], strides[f], i)
                total = counts[row + levels[child]] + levels[child] / 2
                weights[level] += math.log((counts[row + codes[child, i]] + 0.5) / total)
            top = max(top, weights[level])
        total = 0.0
        for level in range(levels[v]):
            weights[level] = total = total + math.exp(weights[level] - top)
        pick, level = uniform(rng) * total, 0
        while weights[level] < pick:
            level += 1
        codes[v, i] = level
        for f in mine:
            _enter(codes, families[f], strides[f], counts[offsets[f] :], i, 1)
