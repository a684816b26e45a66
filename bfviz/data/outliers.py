"""A few wild samples, such as failed arrays. As they are extreme in most variables at once, they link them all."""

import math
import warnings

import numpy as np
from scipy.special import ndtri

from bfviz.data.columns import Columns
from bfviz.io.dataset import counted, listed
from bfviz.notes import Level, Note

_LEAST_VARIABLES = 5
_LEAST_ROWS = 20
_MOST_SHARE = 0.08  # More rows than this are a group of their own, and not a few accidents.
_ORDINARY = 1.5  # Most of an ordinary row's values lie within this many standard deviations.
_GAP = 2  # A wild row is this many times as far out as any other. The tail of a skewed table has no such gap.
_SAMPLED_VARIABLES = 100
_SAMPLED_ROWS = 2000


def drop_wild_rows(table: Columns, continuous: list[int], notes: list[Note]) -> bool:
    """Drop the few rows that stand far from all others in most of these columns, and say whether there were any."""
    if len(continuous) < _LEAST_VARIABLES or table.rows < _LEAST_ROWS:
        return False
    values = table.values[continuous[:: -(-len(continuous) // _SAMPLED_VARIABLES)]]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        wild = _wild(values)
        # A failed sample of intensities, with every value near zero, stands out only on the log scale.
        positive = ~(values < 0).any(axis=1)
        if positive.mean() > 0.5:
            floor = np.nanmean(values[positive], axis=1, keepdims=True) / 100
            values[positive] = np.log(values[positive] + floor)
            wild |= _wild(values)
    count = int(wild.sum())
    if matter := _could_make_edges(count, table.rows):
        names = table.index[wild] if table.index.dtype.kind not in "iu" else []
        fact = f"Dropped {counted(count, 'row')} far from all the others in most variables, as that links them all."
        undo = {"outliers": "keep"}
        notes.append(Note("outliers", fact, (), Level.FINDING, "To keep every row", undo, examples=listed(names, 3)))
        table.keep_rows(~wild)
    return matter


def _could_make_edges(count: int, rows: int) -> bool:
    """Whether so many rows with the highest normal scores would add half a standard error to a correlation."""
    return bool(np.sum(ndtri((np.arange(count) + 0.5) / rows) ** 2) > 0.5 * math.sqrt(rows))


def _wild(values: np.ndarray) -> np.ndarray:
    """A mask of the rows whose median distance from the middle lies beyond a gap."""
    sample = np.sort(values[:, :: -(-values.shape[1] // _SAMPLED_ROWS)], axis=1)
    last = (~np.isnan(sample)).sum(axis=1, keepdims=True) - 1
    low, middle, high = np.take_along_axis(sample, np.rint(last * [0.16, 0.5, 0.84]).astype(int), axis=1).T[..., None]
    distances = np.abs(values - middle) / np.where(high > low, (high - low) / 2, np.nan)
    seen, beyond = (~np.isnan(distances)).sum(axis=0), (distances > _ORDINARY).sum(axis=0)
    suspects = np.flatnonzero((seen >= _LEAST_VARIABLES) & (2 * beyond >= seen))
    wild = np.zeros(values.shape[1], bool)
    if len(suspects):
        typical = np.nanmedian(distances[:, suspects], axis=0)
        farthest_first = np.argsort(-typical)
        typical = np.append(typical[farthest_first], 0).clip(_ORDINARY)
        gaps = np.flatnonzero(typical[:-1] > _GAP * typical[1:])
        gaps = gaps[gaps < math.ceil(_MOST_SHARE * len(wild))]
        wild[suspects[farthest_first[: gaps.max(initial=-1) + 1]]] = True
    return wild
