"""Numbers that stand for no answer, such as 99 or -1. Each rule gives the codes that it finds in each column."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np
import pandas as pd

from bfviz.data.coding import MOST_DISCRETE, RARE
from bfviz.data.columns import Columns, distinct_values, whole

Cell = TypeVar("Cell", str, float)

_LONG = [int(stem + last) for stem in ("9", "99", "999", "9999") for last in "789"] + [77, 88, 777, 888, 7777, 8888]
FAR_CODES = np.array([*_LONG, -7, -8, -9, *(-code for code in _LONG)], float)
_CODES = np.array([*FAR_CODES, 7, 8, 9, *range(-6, 0)], float)
_FAR = 5  # A code is this many times the size of any real value, unless the real values are the steps of a scale.
_BEYOND_SCALE = 1.25  # A 9 is apart from a scale that ends at 7, and a 99 is not from counts that reach 95.
_COMMON_SHARE = 0.005  # A rarer 9 may be the tail of a count.
_SHORT_SCALE = 11  # steps, as from 0 to 10
_MOST_CODES = 5  # in one column
_SAMPLED_ROWS = 5000
_SAMPLED_COLUMNS = 50


def in_several(found: Mapping[int, Sequence[Cell]], least: int) -> dict[int, list[Cell]]:
    """Those of each column's values that were found in at least this many columns."""
    columns = Counter(cell for cells in found.values() for cell in cells)
    return {i: [cell for cell in cells if columns[cell] >= least] for i, cells in found.items()}


def usual_codes(table: Columns, places: list[int]) -> dict[int, list[float]]:
    """The numbers that recur apart from the rest of a column, and the same numbers in columns on the same scale."""
    if not places:
        return {}
    ends = np.fmin.reduce(table.values, axis=1), np.fmax.reduce(table.values, axis=1)
    suspects = np.isin(ends[0], _CODES) | np.isin(ends[1], _CODES)
    found: dict[int, list[float]] = {}
    doubtful: dict[int, tuple[float, np.ndarray]] = {}  # the top of a column's scale, and what lies apart from it
    support: dict[float, float] = defaultdict(float)  # how sure it is that scales with this top have codes
    from_minus_one = []
    for i in (i for i in places if suspects[i]):
        values, counts = np.unique(table.values[i][~np.isnan(table.values[i])], return_counts=True)
        far, apart = _far_from_the_rest(values), _apart_from_the_scale(values)
        # Among a few steps, which keep their values, even one 999 would swamp all the rest.
        if counts[far].sum() >= RARE or far.any() and len(values) <= MOST_DISCRETE and counts.sum() >= 10 * len(values):
            found[i] = values[far].tolist()
        if apart.any():
            doubtful[i] = values[~apart][-1], values[apart]
            if i in found or counts[apart].sum() >= max(RARE, _COMMON_SHARE * counts.sum()):
                # A 7 or an 8 with no 9 beside it has to be seen in two columns.
                support[values[~apart][-1]] += 0.5 if np.isin(values[apart], (7, 8)).all() else 1
        if values[0] == -1 and counts[0] >= RARE and values[-1] >= 3 and whole(values):
            from_minus_one.append(i)
    for i, (top, codes) in doubtful.items():
        if support[top] >= 1:
            found[i] = sorted({*found.get(i, ()), *codes.tolist()})
    # In one column, -1 beside 0 may be a real value. Several scales that start there, and none lower, use it as a code.
    if len(from_minus_one) > 1 and not np.isin(ends[0][[i for i in places if i not in found]], (-2, -3)).any():
        found |= {i: sorted({-1.0, *found.get(i, ())}) for i in from_minus_one}
    return found


def _far_from_the_rest(values: np.ndarray) -> np.ndarray:
    """Which of a column's distinct values are codes such as 999 or -9, beside real values of any kind."""
    suspect = np.isin(values, FAR_CODES)
    real = values[~suspect]
    if len(real) < 2:
        return np.zeros(len(values), bool)
    return suspect & ((np.abs(values) > _FAR * np.abs(real).max()) | (values < 0) & (real.min() >= 0))


def _apart_from_the_scale(values: np.ndarray) -> np.ndarray:
    """Which of a column's distinct values are codes such as -1 or 9, with a gap between them and the real ones."""
    negative, real = values < 0, values[values >= 0]
    apart = np.zeros(len(values), bool)
    if len(real) < 2:
        return apart
    if real[0] in (0, 1):
        steps = int(np.sum(real == real[0] + np.arange(len(real))))
        top, beyond = real[steps - 1], real[steps:]
        is_apart = len(beyond) and beyond[0] > max(top + 1, _BEYOND_SCALE * top) and np.isin(beyond, _CODES).all()
        if steps > 1 and is_apart and (beyond[-1] >= 9 or beyond[0] > top + 2):
            apart, real = values > top, real[:steps]
    balanced = real[-1] <= -values[0] <= 2 * real[-1] and -real[0] in values  # as in -2, -1, 1, 2
    below_a_gap = not np.isin(values[negative] + 1, real).any() or not whole(real)
    if np.isin(values[negative], _CODES).all() and below_a_gap and not balanced:
        apart |= negative
    return apart


def shared_codes(table: Columns, places: list[int]) -> dict[int, list[float]]:
    """Any number that recurs far from a short scale, in three columns or more."""
    sample = table.values[places, :: -(-table.rows // _SAMPLED_ROWS)]
    reaching = np.fmax.reduce(np.abs(sample), axis=1) >= 9
    found = {}
    for row in np.flatnonzero(reaching & ~(sample[:, :20] % 1 > 0).any(axis=1)):
        values, counts = np.unique(sample[row][~np.isnan(sample[row])], return_counts=True)
        if len(values) > _SHORT_SCALE + _MOST_CODES:
            continue
        runs = np.r_[0, np.cumsum(np.diff(values) != 1)]
        on_scale = runs == np.bincount(runs, counts).argmax()
        far = np.abs(values) >= max(9, 2.5 * np.abs(values[on_scale]).max())
        if on_scale.sum() >= 3 and (on_scale | far).all() and far.sum() <= _MOST_CODES:
            found[places[row]] = values[far & (counts >= max(RARE, _COMMON_SHARE * counts.sum()))].tolist()
    return in_several(found, 3)


def touching_codes(table: Columns, places: list[int]) -> dict[int, list[float]]:
    """-1, or 8 and 9, at the very end of short scales, where only the way in which people use them can tell."""
    lowest, highest = np.fmin.reduce(table.values, axis=1), np.fmax.reduce(table.values, axis=1)
    found: dict[int, list[float]] = defaultdict(list)
    for ending, choices in ((lowest == -1, [[-1.0]]), (highest == 9, [[8.0, 9.0], [9.0]])):
        short = [i for i in places if ending[i] and highest[i] - lowest[i] < _SHORT_SCALE and whole(table.values[i])]
        short = [i for i in short if len(distinct_values(table.values[i])) > 2]
        sample = table.values[short[:_SAMPLED_COLUMNS], :_SAMPLED_ROWS].T
        if len(short) >= 3 and (codes := next((each for each in choices if say_nothing(sample, each)), None)):
            for i in short:
                found[i] += codes
    return found


def say_nothing(answers: np.ndarray, codes: list[float]) -> bool:
    """Whether people give these codes in many (rows, columns) answers at once, but are like anyone in the others."""
    count, skipped = answers.shape[1], np.isin(answers, codes)
    given = pd.DataFrame(np.where(skipped, np.nan, answers))
    others = ~np.eye(count, dtype=bool)

    def correlations(first: np.ndarray, second: np.ndarray | pd.DataFrame) -> np.ndarray:
        return pd.DataFrame(np.hstack([first, second])).corr().fillna(0).to_numpy()[:count, count:][others]

    together = min(np.quantile(correlations(answers == code, skipped), 0.25) for code in codes)
    # Those who give an end of a real scale tend to give answers near it, or extreme ones.
    telling = max(np.abs(correlations(skipped, each)).mean() for each in (given, (given - given.mean()).abs()))
    return bool(together > 0.2 and telling < together / 4)
