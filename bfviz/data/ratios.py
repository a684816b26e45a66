"""Ratios and products of two other columns, such as BMI. Given its ratio, one part looks linked to the other."""

from itertools import permutations, product

import numpy as np
import pandas as pd

from bfviz.data.coding import MOST_DISCRETE
from bfviz.data.columns import distinct_values

_LEAST_ROWS = 30
_EXPLAINED = 0.97  # of a ratio's logarithm, by its two parts. Rounding takes the rest.
_POWERS = ((1, -1), (1, 1), (1, -2))
_EXACT_SHARE = 0.95  # of the rows
_MOST_COLUMNS, _MOST_TRIED = 200, 50


def exact_ratios(values: np.ndarray, places: list[int]) -> dict[int, list[int]]:
    """The columns that are a / b, a * b or a / b² to their last digit, in any units, with their a and b.

    Each of three such columns follows from the other two, so the last is taken as the computed one.
    """
    lowest = np.fmin.reduce(values, axis=1)
    positive = [i for i in places if lowest[i] > 0 and len(distinct_values(values[i])) > MOST_DISCRETE][:_MOST_COLUMNS]
    found: dict[int, list[int]] = {}
    for trio in _close_trios(np.log(values[positive]))[:_MOST_TRIED]:
        *parts, last = (positive[j] for j in trio)
        if found.keys().isdisjoint([*parts, last]) and _is_ratio(values[last], values[parts]):
            found[last] = parts
    return found


def _close_trios(logs: np.ndarray) -> list[tuple[int, int, int]]:
    """For each of these (p, n) columns, the two earlier ones that explain it best, if that is nearly all of it."""
    if len(logs) < 3:
        return []
    between, trios = pd.DataFrame(logs.T).corr().fillna(0).to_numpy(), []
    for last in range(2, len(logs)):
        own, others = between[last, :last], between[:last, :last]
        explained = own[:, None] ** 2 + (own - others * own[:, None]) ** 2 / (1 - others**2).clip(1e-3)
        first, second = sorted(np.unravel_index(np.argmax(explained), explained.shape))
        if explained.max() > _EXPLAINED > (own**2).max():
            trios.append((int(first), int(second), last))
    return trios


def _is_ratio(column: np.ndarray, parts: np.ndarray) -> bool:
    complete = ~np.isnan(column + parts.sum(axis=0))
    column, parts = column[complete], parts[:, complete]
    if len(column) < _LEAST_ROWS or np.ptp(column) == 0:
        return False
    rounding = 0.6 * np.diff(np.unique(column)).min() + 1e-6 * column
    for (a, b), (first, second) in product(permutations(parts), _POWERS):
        computed = a**first * b**second
        units = np.median(column / computed), column @ computed / (computed @ computed)  # for slips, and for rounding
        if any(np.mean(np.abs(column - unit * computed) <= rounding) >= _EXACT_SHARE for unit in units):
            return True
    return False
