"""Rows that follow each other in time. Two series that each drift will look linked, however unrelated they are."""

import warnings

import numpy as np
import pandas as pd

from bfviz.data.columns import distinct_values
from bfviz.data.covariates import residuals

_LEAST_ROWS = 30
_FAR_LAG = 5
_LEAST_MEMORY = 0.1  # A lower correlation with the previous row does no harm.
_STANDARD_ERRORS = 3
_SHARE_IF_TIMED, _SHARE_IF_UNTIMED = 0.1, 0.25  # of the variables, which have to show memory
_MOST_TREND_TERMS = 10


def is_series(values: np.ndarray, untimed: np.ndarray | None = None) -> bool:
    """Whether several of these (p, n) variables remember their previous rows.

    If the rows are not known to be in order of time, give as `untimed` the columns that the file might be sorted by.
    The memory then has to fade with distance, within the file's blocks. In a file that is only sorted, a row is as
    much like its fifth neighbour as its first.
    """
    if len(values) < 2 or values.shape[1] < _LEAST_ROWS:
        return False
    steps = np.diff(values)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        near = np.nanmean(steps**2, axis=1)
        error = 1 / np.sqrt((~np.isnan(steps)).sum(axis=1))
        if untimed is None:
            memory, share = 1 - near / (2 * np.nanvar(values, axis=1)), _SHARE_IF_TIMED
        else:
            blocks = _blocks(untimed)
            leaps = (values[:, _FAR_LAG:] - values[:, :-_FAR_LAG])[:, blocks[_FAR_LAG:] == blocks[:-_FAR_LAG]]
            memory, share = np.log(np.nanmean(leaps**2, axis=1) / near), _SHARE_IF_UNTIMED
            error = np.sqrt(2 / (~np.isnan(leaps)).sum(axis=1))
        remembers = memory > np.maximum(_LEAST_MEMORY, _STANDARD_ERRORS * error)
    if untimed is not None:  # A column that the file is sorted by moves mostly one way, or has few values.
        for v in np.flatnonzero(remembers):
            rises, falls = np.sum(steps[v] > 0), np.sum(steps[v] < 0)
            remembers[v] = min(rises, falls) > 0.3 * (rises + falls) and len(distinct_values(values[v])) > 3
    return bool(remembers.sum() >= max(2, share * len(values)))


def _blocks(values: np.ndarray) -> np.ndarray:
    """Each row's block: a stretch in which the variables that the file seems to be grouped by keep their values."""
    changes = np.abs(np.diff(values)) > 0
    by_chance = (np.abs(values - np.roll(values, values.shape[1] // 2, axis=1)) > 0).sum(axis=1)
    grouping = changes.sum(axis=1) < by_chance / 3
    return np.r_[0, changes[grouping].any(axis=0).cumsum()]


def trend_columns(rows: int) -> np.ndarray:
    """(k, rows) smooth curves of time, which can follow a drift or the seasons."""
    terms = min(1 + rows // 40, _MOST_TREND_TERMS)
    return np.polynomial.legendre.legvander(np.linspace(-1, 1, rows), terms).T[1:]


def previous(values: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """Each variable's last observed value in the same subject's earlier rows, or NaN."""
    return pd.DataFrame(values.T).groupby(subjects).ffill().groupby(subjects).shift().to_numpy().T


def innovations(values: np.ndarray, subjects: np.ndarray, covariates: np.ndarray) -> np.ndarray:
    """What is new in each row: every variable less its regression on its own previous value.

    A row with no previous value counts as following the mean. The `covariates` only help to estimate the slopes.
    """
    before = previous(values, subjects)
    paired = ~np.isnan(values + before)
    now, then = (residuals(np.where(paired, each, np.nan), covariates) for each in (values, before))
    slopes = (now * then).sum(axis=1, keepdims=True) / (then**2).sum(axis=1, keepdims=True).clip(1e-12)
    slopes = slopes.clip(-1, 1)
    none = np.empty((0, values.shape[1]))
    centred = np.where(np.isnan(values), np.nan, residuals(values, none))
    earlier = previous(centred, subjects)
    # A first row varies more than the others, as nothing is taken from it. Prais and Winsten's factor evens that out.
    return np.where(np.isnan(earlier), centred * np.sqrt(1 - slopes**2), centred - slopes * earlier)
