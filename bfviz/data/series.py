"""Rows that follow each other in time. Two series that each drift will look linked, however unrelated they are."""

import warnings

import numpy as np
import pandas as pd
from scipy.special import chdtri

from bfviz.data.columns import distinct_values
from bfviz.data.covariates import residuals
from bfviz.data.sorting import likely_sum, sorted_in_turn, sorting_of, within
from bfviz.data.steps import signals_of, sudden_blocks

_LEAST_ROWS = 30
_FAR_LAG = 5
_LEAST_MEMORY = 0.1  # A lower correlation with the previous row does no harm.
_STANDARD_ERRORS = 3
_SHARE_IF_TIMED, _SHARE_IF_UNTIMED = 0.1, 0.5  # of the variables, which have to show memory
_WANDERING = 0.8  # Two variables with this much memory are enough, among however many.
_FEW_TIES = 0.02  # Neighbours with more equal values than this tend to be of one kind, and not of one time.
_CLOSE = 0.6  # of the fading that a first-order autoregression would show
_FEW_STATES = 3
_LEAST_SWITCHES = 4  # A column that changes less often may be what the file is sorted by.
_TOGETHER = 0.08  # a correlation between the moments at which two variables change
_LONG_BLOCK = 12  # rows, on average
_PERIODS = (4, 5, 7, 12, 24)  # quarters, working days, days, months and hours


def is_series(values: np.ndarray, untimed: np.ndarray | None = None) -> bool:
    """Whether several of these (p, n) variables remember their previous rows.

    If the rows are not known to be in order of time, give as `untimed` the columns that the file might be sorted by.
    """
    if len(values) < 2 or values.shape[1] < _LEAST_ROWS:
        return False
    steps = np.diff(values)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        memory = 1 - np.nanmean(steps**2, axis=1) / (2 * np.nanvar(values, axis=1))
        remembers = memory > np.maximum(_LEAST_MEMORY, _STANDARD_ERRORS / np.sqrt((~np.isnan(steps)).sum(axis=1)))
        if remembers.sum() < 2:
            return False
        if untimed is None:
            return bool(remembers.mean() >= _SHARE_IF_TIMED or np.sum(memory > _WANDERING) >= 2)
        fades = _fades(values[remembers], memory[remembers], untimed, _SHARE_IF_UNTIMED * len(values))
        return fades and not _only_steps(values[remembers])


def _only_steps(values: np.ndarray) -> bool:
    """Whether these variables remember nothing but which of some long blocks they are in."""
    centred = residuals(values, values[:0])
    blocks = sudden_blocks(signals_of(centred, np.zeros(values.shape[1], int)))
    if not 0 < blocks[-1] < len(blocks) / _LONG_BLOCK:
        return False
    left = within(centred, blocks)
    return bool(np.median((left[:, 1:] * left[:, :-1]).sum(axis=1) / (left**2).sum(axis=1)) < _LEAST_MEMORY / 2)


def _switch_apart(steps: np.ndarray, least: float) -> bool:
    """Whether `least` of these variables, which have few values, go to and fro between them at moments of their own.

    In a file that is sorted or grouped, they change together, where one block ends and the next begins.
    """
    changes = np.abs(steps) > 0
    changes = changes[changes.sum(axis=1) >= _LEAST_SWITCHES]
    if len(changes) < max(least, 3):
        return False
    together = np.corrcoef(changes)[np.triu_indices(len(changes), 1)]
    return bool(np.median(together) < _TOGETHER)


def _fades(values: np.ndarray, memory: np.ndarray, untimed: np.ndarray, least: float) -> bool:
    """Whether these variables' memory fades with distance, as in a series: in `least` of them, or plainly in two.

    In a file that is only sorted or grouped, a row is nearly as much like its fifth neighbour as its first.
    """
    steps, leaps = np.diff(values), values[:, _FAR_LAG:] - values[:, :-_FAR_LAG]
    few = np.array([len(distinct_values(row)) <= _FEW_STATES for row in values])
    fades = np.nanmean(leaps**2, axis=1) > (1 + memory / 2) * np.nanmean(steps**2, axis=1)
    if _switch_apart(steps[few & fades], least):
        return not sorted_in_turn(untimed)
    blocks = np.r_[0, np.cumsum(np.diff(sorting_of(untimed).stretches) != 0)]
    leaps = leaps[:, blocks[_FAR_LAG:] == blocks[:-_FAR_LAG]]
    fading = np.log(np.nanmean(leaps**2, axis=1) / np.nanmean(steps**2, axis=1))
    expected = np.log(np.sum(memory[:, None] ** np.arange(_FAR_LAG), axis=1))  # if each row follows from the last
    rises, falls, still = (np.sum(each, axis=1) for each in (steps > 0, steps < 0, steps == 0))
    # A column that the file is sorted by moves mostly one way, or has few values.
    free = (np.minimum(rises, falls) > 0.3 * (rises + falls)) & ~few
    fades = free & (fading > np.maximum(_LEAST_MEMORY, _STANDARD_ERRORS * np.sqrt(2 / (~np.isnan(leaps)).sum(axis=1))))
    moving = still < _FEW_TIES * (rises + falls)
    if np.sum(fades & moving & (memory > _WANDERING) & (fading > _CLOSE * expected)) >= 2:
        return True
    enough = blocks[-1] == 0 and np.sum(fades & (moving | (fading > _CLOSE * expected))) >= least
    # A file that is sorted by one score and then by another has a sawtooth in the second, whose memory fades too.
    return bool(enough and not sorting_of(likely_sum(values[free])).cells.any())


def season_columns(values: np.ndarray) -> np.ndarray:
    """(k, rows) indicators of the places in a cycle, such as weekdays, if two of these variables follow one."""
    rows = values.shape[1]
    steps = pd.DataFrame(np.diff(values).T)  # Steps are free of any drift.
    best, most = 1, 0.0
    for period in (period for period in _PERIODS if rows >= 5 * period and len(values) > 1):
        places = steps.groupby(np.arange(rows - 1) % period)
        statistics = ((places.mean() - steps.mean()) ** 2 * places.count()).sum() / steps.var()
        # Steps of pure noise give up to twice the statistic of independent values.
        excess = statistics.fillna(0).nlargest(2).min() / 2 - chdtri(period - 1, 1e-3 / len(values))
        if excess > most:
            best, most = period, excess
    return 1.0 * (np.arange(rows) % best == np.arange(1, best)[:, None])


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
