"""Numbers that only name groups, such as laboratories, under a title that does not say so."""

import numpy as np

from bfviz.data import clusters
from bfviz.data.answers import make_nominal
from bfviz.data.bookkeeping import is_occasion
from bfviz.data.coding import MOST_DISCRETE
from bfviz.data.columns import Columns, distinct_values, whole
from bfviz.io.limits import MAX_LEVELS
from bfviz.notes import Note

_ROWS_IN_A_GROUP = 5
_ALIKE = 0.05  # the correlation between two rows of one group
_TRIED, _SAMPLED_VARIABLES, _SAMPLED_ROWS = 10, 50, 5000


def mark_numbered_groups(table: Columns, places: list[int], notes: list[Note]) -> None:
    """Take away the order of numbers 1, 2, 3 ... if two other columns jump to and fro along them, and follow no curve.

    A column with few values is left as it is, since the network can bend to each of those.
    """
    sample = table.values[:, :: -(-table.rows // _SAMPLED_ROWS)]
    numbers = [i for i in places if i not in table.unordered]
    lowest, highest = np.fmin.reduce(sample, axis=1), np.fmax.reduce(sample, axis=1)
    most = min(MAX_LEVELS, sample.shape[1] / _ROWS_IN_A_GROUP)
    tried = [i for i in table.unclaimed(numbers) if lowest[i] in (0, 1) and MOST_DISCRETE < highest[i] <= most]
    tried = [i for i in tried if whole(sample[i]) and len(distinct_values(sample[i])) > 0.9 * highest[i]]
    found = []
    for i in [i for i in tried if i not in table.labels and not (table.kind(i) or is_occasion(table, i))][:_TRIED]:
        others, known = [j for j in numbers if j != i], ~np.isnan(sample[i])
        values = sample[others[:: 1 + len(others) // _SAMPLED_VARIABLES]][:, known]
        if len(values) > 1 and np.sum(clusters.likeness(values, sample[i, known], False, True) > _ALIKE) >= 2:
            found.append(i)
    make_nominal(table, found, notes)
