"""How alike the rows of one group are, such as the pupils of a school, by an analysis of variance of their ranks."""

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from bfviz.data.coding import mid_ranks

_BY_CHANCE = 0.01  # the chance that any of the columns passes for differing between groups
_JAGGED = 0.5  # Groups with neighbouring numbers differ at least this much, beside any two, if the numbers are names.


def likeness(values: np.ndarray, groups: np.ndarray, sure: bool, numbered: bool) -> np.ndarray:
    """The correlation between two rows of one group in each of (p, n) columns, or 0 where chance could give it.

    Unless the groups are `sure` to be subjects, it is also 0 for a column that they determine and, if they are
    `numbered`, for one that follows their numbers.
    """
    ranks = pd.DataFrame(mid_ranks(values).T)
    by_group = ranks.groupby(groups)
    means, counts = by_group.mean(), by_group.count()
    count, rows = counts.gt(0).sum(), counts.sum()
    between = (counts * (means - ranks.mean()) ** 2).sum() / (count - 1)
    within = ((ranks - by_group.transform("mean")) ** 2).sum() / (rows - count)
    clear = fdtrc(count - 1, rows - count, between / within) < _BY_CHANCE / len(values)
    if not sure:
        clear &= within > 1e-12
    if numbered and not sure:
        neighbours = (means.diff() ** 2 / (1 / counts + 1 / counts.shift())).mean()
        beyond_chance = fdtrc(2 / 3 * count, rows - count, neighbours / within) < _BY_CHANCE  # The steps overlap.
        clear &= beyond_chance & (neighbours > _JAGGED * between)
    return np.where(clear, (between - within) / (between + (rows / count - 1) * within), 0.0)
