"""What a file is sorted or grouped by. An order that its own columns give says nothing new about its rows."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bfviz.data.covariates import residuals

_SELDOM = 1 / 4  # of what chance gives
_LEAST_CHANGES = 6  # that chance gives. A column with fewer is often in order by luck.
_MOST_ROUNDS = 20
_ROWS_IN_A_CELL = 10  # A column with finer values than this allows is taken in bands.
_FEW_LEVELS, _SEVERAL = 20, 4  # More than a year, a month and a day.
_SAMPLED_ROWS = 20_000


class Sorting(NamedTuple):
    """Each row's combination of values in the columns that give the order. All are 0 if no column does."""

    cells: np.ndarray
    stretches: np.ndarray  # by those columns alone that keep one value for many rows
    groups: np.ndarray  # by those alone that hardly ever change


def sorting_of(columns: np.ndarray) -> Sorting:
    """The order that any of these (p, n) columns give, or give among the rows that are equal in those."""
    found = np.zeros((len(Sorting._fields), columns.shape[1]), int)
    cells, some = found[0], slice(None, None, -(-columns.shape[1] // _SAMPLED_ROWS))
    for _ in range(_MOST_ROUNDS):
        before = cells.max()
        for kind, i in np.argwhere(_keys(columns[:, some], cells[some])):
            found[kind] = _split(found[kind], columns[i])
        if cells.max() == before:
            break
    return Sorting(*found)


def _keys(columns: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Masks of the columns that, within a cell, seldom turn back, seldom change, and hardly ever change."""
    neighbours = np.diff(cells) == 0
    steps = np.diff(columns)[:, neighbours]
    rises, falls = (steps > 0).sum(axis=1), (steps < 0).sum(axis=1)
    shuffled = np.lexsort([np.random.default_rng(0).random(len(cells)), cells])
    leaps = np.abs(np.diff(columns[:, shuffled])[:, np.diff(cells[shuffled]) == 0])
    by_chance = (leaps > 0).sum(axis=1) / (leaps >= 0).sum(axis=1).clip(1) * (~np.isnan(steps)).sum(axis=1)
    allowed = np.where(by_chance > _LEAST_CHANGES, _SELDOM * by_chance, 0)
    turns, changes = 2 * np.minimum(rises, falls), rises + falls
    return np.array([turns < allowed, changes < allowed, changes < np.minimum(allowed, 1.5 * np.sqrt(by_chance))])


def _split(cells: np.ndarray, column: np.ndarray) -> np.ndarray:
    codes, distinct = pd.factorize(column, sort=True)
    if len(distinct) > len(column) / _ROWS_IN_A_CELL:
        below = np.r_[0, np.bincount(codes + 1).cumsum()]
        codes = below[codes + 1] // _ROWS_IN_A_CELL
    return pd.factorize(cells * (codes.max() + 2) + codes + 1)[0]


def sorted_in_turn(columns: np.ndarray) -> bool:
    """Whether the rows are grouped exactly by one of these columns, within that by another, and so on for several."""
    codes = [each + 1 for each, levels in map(pd.factorize, columns) if len(levels) <= _FEW_LEVELS]
    cells = np.zeros(columns.shape[1], int)
    for _ in range(_SEVERAL):
        splits = (cells * (_FEW_LEVELS + 1) + each for each in codes)
        exact = (each for each in splits if np.count_nonzero(np.diff(each)) + 1 == len(pd.unique(each)))
        if (finer := next((each for each in exact if len(pd.unique(each)) > cells[-1] + 1), None)) is None:
            return False
        cells = pd.factorize(finer)[0]
    return True


def likely_sum(values: np.ndarray) -> np.ndarray:
    """(1, n): the plain sum of some of these variables that best follows the order, as a total that the file lacks."""
    centred = residuals(values, np.empty((0, values.shape[1])))
    slopes = np.linalg.lstsq(centred.T, np.arange(values.shape[1]), rcond=None)[0]
    summed = np.abs(slopes) > np.abs(slopes).max(initial=0) / 2
    return np.sign(slopes[None, summed]) @ values[summed]


def within(values: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """(p, n) values, with no missing cell, less the means of their cells."""
    sums = np.array([np.bincount(cells, row) for row in values])
    return values - (sums / np.bincount(cells).clip(1))[:, cells]
