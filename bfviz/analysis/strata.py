"""Tests of many pairs at once in contingency tables, within the strata of other variables."""

from typing import NamedTuple

import numpy as np

from bfviz.engine.neighbours import as_sets, batches, count

ROWS_A_CELL = 3  # With fewer, the statistic is too far from chi-squared to give an effect.


class StratifiedTests(NamedTuple):
    """Arrays with an entry for each pair."""

    z: np.ndarray  # G squared
    df: np.ndarray  # It counts only the levels that occur in each stratum.
    rows: np.ndarray  # that hold the pair and all of the strata's variables
    trend: np.ndarray  # the correlation of the level numbers within strata
    variance: np.ndarray  # of one row's log likelihood ratio


def strata_for(neighbours: np.ndarray, pairs: np.ndarray, levels: np.ndarray, n: int) -> np.ndarray:
    """The variables that each pair's table is split by.

    All the neighbours of both ends would leave most cells empty, and fewer do the job. A linked pair takes the
    neighbours that its ends share. Any other takes those of the end that has fewer, which cut it off from the rest.
    Shared and likely neighbours come first, for as long as the table stays thick enough.
    """
    one, other = neighbours[pairs[:, 0]], neighbours[pairs[:, 1]]
    linked = (one == pairs[:, 1:]).any(axis=1) | (other == pairs[:, :1]).any(axis=1)
    swapped = (count(other) < count(one))[:, None]
    one, other = np.where(swapped, other, one), np.where(swapped, one, other)
    shared = np.column_stack([(other == member[:, None]).any(axis=1) for member in one.T])
    members = np.where(shared | ~linked[:, None], one, -1)
    members = np.take_along_axis(members, np.argsort(~shared, axis=1, kind="stable"), axis=1)
    cells = np.where(members >= 0, levels[members], 1.0).cumprod(axis=1) * levels[pairs].prod(axis=1)[:, None]
    return as_sets(np.where(cells * ROWS_A_CELL <= n, members, -1))


def stratified_tests(codes: np.ndarray, levels: np.ndarray, pairs: np.ndarray, given: np.ndarray) -> StratifiedTests:
    """Test each pair within the strata of its row of `given`. `codes` are (p, n) levels, with -1 for missing."""
    strata = np.where(given >= 0, levels[given], 1).prod(axis=1)
    doublings = np.ceil(np.log2(strata)).astype(int)  # Tables of nearly one size are padded to share a batch.
    out = np.zeros((len(StratifiedTests._fields), len(pairs)))
    for places, (held, doubled, down, across) in batches(
        count(given),
        doublings,
        *levels[pairs].T,
        cells=np.maximum(codes.shape[1], 8 * strata * levels[pairs].prod(axis=1)),
    ):
        members = np.c_[given[places, :held], pairs[places]]
        counts = _counts(codes, levels, members, 2**doubled * down * across)
        out[:, places] = _tests(counts.reshape(len(places), -1, down, across).astype(float))
    return StratifiedTests(*out)


def _counts(codes: np.ndarray, levels: np.ndarray, members: np.ndarray, size: int) -> np.ndarray:
    """(m, size): each row of members' table, flat. Rows with a missing cell go to one more cell, which is dropped."""
    cells, signs = np.zeros((len(members), codes.shape[1]), np.int32), np.zeros((len(members), codes.shape[1]), np.int8)
    for variables in members.T:
        values = codes[variables]
        cells *= levels[variables, None].astype(np.int32)
        cells += values
        signs |= values
    cells[signs < 0] = size
    cells += (size + 1) * np.arange(len(members), dtype=np.int32)[:, None]
    return np.bincount(cells.ravel(), minlength=len(members) * (size + 1)).reshape(len(members), -1)[:, :size]


def _tests(counts: np.ndarray) -> StratifiedTests:
    """From (m, strata, levels, levels) counts."""
    down, across = counts.sum(axis=3, keepdims=True), counts.sum(axis=2, keepdims=True)
    totals = np.maximum(down.sum(axis=2, keepdims=True), 1)

    def total(cells: np.ndarray) -> np.ndarray:
        return cells.sum(axis=(1, 2, 3))

    rows = total(counts)
    log_ratio = np.log(np.where(counts > 0, counts * totals / np.maximum(down * across, 1), 1))
    mean = total(counts * log_ratio) / np.maximum(rows, 1)
    free = [np.maximum((margin > 0).sum(axis=(2, 3)) - 1, 0) for margin in (down, across)]
    x, y = np.arange(counts.shape[2])[:, None], np.arange(counts.shape[3])
    x, y = x - (down * x).sum(axis=2, keepdims=True) / totals, y - (across * y).sum(axis=3, keepdims=True) / totals
    return StratifiedTests(
        z=np.maximum(2 * rows * mean, 0),
        df=(free[0] * free[1]).sum(axis=1),
        rows=rows,
        trend=total(counts * x * y) / np.sqrt(np.maximum(total(down * x**2) * total(across * y**2), 1e-12)),
        variance=total(counts * log_ratio**2) / np.maximum(rows, 1) - mean**2,
    )
