"""Numbers such as 99 and -999 that stand for no answer. As values, they link the columns that people skip together."""

import numpy as np

from bfviz.data.coding import RARE
from bfviz.data.columns import Columns
from bfviz.io.dataset import listed

_HIGH = [int(stem + last) for stem in ("9", "99", "999", "9999") for last in "789"] + [77, 88, 777, 888, 7777, 8888]
_CODES = np.array([*_HIGH, -7, -8, -9, *(-code for code in _HIGH)], float)


def blank_codes(table: Columns, notes: list[str]) -> dict[int, list[float]]:
    """Make missing the codes that recur far from all of a column's other values. Gives each column's."""
    ends = np.fmin.reduce(table.values, axis=1), np.fmax.reduce(table.values, axis=1)
    found = {}
    for i in np.flatnonzero(np.isin(ends, _CODES).any(axis=0)).tolist():
        values = table.values[i]
        suspect = np.isin(values, _CODES)
        real = values[~suspect & ~np.isnan(values)]
        if i in table.labels or not len(real) or not np.ptp(real):
            continue
        apart = suspect & ((np.abs(values) > 5 * np.abs(real).max()) | (values < 0) & (real.min() >= 0))
        if apart.sum() >= RARE:
            found[i] = np.unique(values[apart]).tolist()
            values[apart] = np.nan
    if found:
        codes = listed(sorted({int(code) for codes in found.values() for code in codes}))
        notes.append(
            f"Took {codes} to mean no answer in {listed(table.names[i] for i in found)}. "
            "To choose what counts as missing, set missing_values."
        )
    return found
