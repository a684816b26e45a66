"""Rating scales that a file calls nominal. SPSS does that unasked to most columns of a few whole numbers."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from bfviz.io.declared import Declared

MOST_CODES = 12  # A column with more unlabelled numbers is a measurement, whatever type it was given.
BATTERY = 3  # So many variables with the same labels are items on one scale.
_SAMPLED_ITEMS, _SAMPLED_ROWS = 40, 5000
_CLEAR = 4  # standard errors
_DOMINANCE = 2  # On a scale, the codes' order explains this many times as much as another way to score them.


def mistaken_for_nominal(frame: pd.DataFrame, stated: Mapping[str, Declared]) -> list[str]:
    """The nominal columns of numbers that share their codes with others, and go with them in the codes' order."""
    batteries: dict[Hashable, list[str]] = defaultdict(list)
    for name, each in stated.items():
        cells = frame[name].infer_objects() if each.kind == "nominal" else None
        if cells is not None and cells.dtype.kind in "fiu" and 2 < cells.nunique() <= MOST_CODES:
            batteries[tuple(each.value_labels.items()) or (cells.min(), cells.max())].append(name)
    sample = frame.iloc[:: 1 + len(frame) // _SAMPLED_ROWS]
    scales = (
        names for names in batteries.values() if len(names) >= BATTERY and _ordered(sample[names[:_SAMPLED_ITEMS]])
    )
    return [name for names in scales for name in names]


def _ordered(items: pd.DataFrame) -> bool:
    """Whether a trend accounts for much of Pearson's chi-squared between these items.

    Names that tend to agree, such as a father's and a son's trade, have no more of it in one scoring than in another.
    """
    codes = items.astype(float).rank(method="dense").fillna(0).to_numpy(int).T
    size, trend, rest, pairs = codes.max() + 1, 0.0, 0.0, 0
    for one, other in combinations(codes, 2):
        table = np.bincount(one * size + other, minlength=size**2).reshape(size, size)[1:, 1:]
        table = table[table.any(axis=1)][:, table.any(axis=0)]
        if min(table.shape) > 1:
            expected, both = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum(), (one > 0) & (other > 0)
            straight = table.sum() * np.corrcoef(one[both], other[both])[0, 1] ** 2 - 1
            excess = ((table - expected) ** 2 / expected).sum() - np.prod(np.subtract(table.shape, 1))
            trend, rest, pairs = trend + straight, rest + excess - straight, pairs + 1
    return bool(trend > max(_CLEAR * np.sqrt(2 * pairs), _DOMINANCE * rest / max(size - 3, 1)))
