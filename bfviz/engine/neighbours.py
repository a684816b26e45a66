"""Each variable's neighbours in the graph of likely edges, which is what effects hold fixed.

Sets of variables or of columns are rows of an integer array, padded with -1, so that thousands are handled at once.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

LIKELY = 0.5  # An edge at least this probable makes its ends neighbours.
# A variable is adjusted for its likeliest neighbours alone. The cost grows as the cube of their columns, and each
# column needs some rows.
MOST_COLUMNS, ROWS_A_COLUMN = 48, 5
CELLS_AT_ONCE = 2**20  # Batches of this size keep temporary arrays small.


def neighbours_of(
    pairs: np.ndarray, probability: np.ndarray, widths: np.ndarray, n: float, hubs: ArrayLike = ()
) -> np.ndarray:
    """(p, any): each variable's neighbours, the likeliest first. `widths` are the variables' numbers of columns.

    Those that are listed in `hubs` have only each other, as their followers would leave nothing of them to correlate.
    """
    likely = probability >= LIKELY
    own, other = both_ways(pairs[likely]).T
    order = np.lexsort((other, -np.tile(probability[likely], 2), own))
    order = order[(np.isin(other, hubs) | ~np.isin(own, hubs))[order]]
    own, other = own[order], other[order]
    starts = np.searchsorted(own, own)
    columns = np.cumsum(widths[other])
    fits = columns - (columns - widths[other])[starts] <= max(min(MOST_COLUMNS, n / ROWS_A_COLUMN), 1)
    return as_rows(own[fits], other[fits], len(widths))


def as_rows(rows: np.ndarray, members: np.ndarray, length: int) -> np.ndarray:
    """(length, any): each of `members` in its row, in the order given. `rows` must be in rising order."""
    rank = np.arange(len(rows)) - np.searchsorted(rows, rows)
    padded = np.full((length, rank.max(initial=0) + 1), -1)
    padded[rows, rank] = members
    return padded


def around_both(neighbours: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """For each pair, the neighbours of either end but for the ends themselves."""
    members = np.hstack([neighbours[pairs[:, 0]], neighbours[pairs[:, 1]]])
    members[(members == pairs[:, :1]) | (members == pairs[:, 1:])] = -1
    return as_sets(members)


def as_sets(members: np.ndarray) -> np.ndarray:
    """Each row's distinct members in falling order, so that the padding comes last."""
    members = -np.sort(-members, axis=1)
    members[:, 1:][members[:, 1:] == members[:, :-1]] = -1
    members = -np.sort(-members, axis=1)
    return members[:, : max((members >= 0).any(axis=0).sum(), 1)]


def columns_of(members: np.ndarray, first: np.ndarray) -> np.ndarray:
    """The columns of each row's variables, where variable v has those from `first[v]` up to `first[v + 1]`."""
    row, place = np.nonzero(members >= 0)
    variables = members[row, place]
    widths = np.diff(first)[variables]
    rows = np.repeat(row, widths)
    columns = np.arange(len(rows)) + np.repeat(first[variables] - (np.cumsum(widths) - widths), widths)
    return as_rows(rows, columns, len(members))


def batches(*sizes: np.ndarray, cells: np.ndarray | int) -> Iterator[tuple[np.ndarray, tuple[int, ...]]]:
    """The places of items whose `sizes` are all alike, with those sizes. Each item takes up this many `cells`."""
    if not len(sizes[0]):
        return
    kinds = np.ravel_multi_index(sizes, [size.max() + 1 for size in sizes])
    order, cells = np.argsort(kinds, kind="stable"), np.broadcast_to(cells, kinds.shape)
    for alike in np.split(order, np.flatnonzero(np.diff(kinds[order])) + 1):
        step = max(CELLS_AT_ONCE // max(int(cells[alike[0]]), 1), 1)
        for start in range(0, len(alike), step):
            yield alike[start : start + step], tuple(int(size[alike[0]]) for size in sizes)


def both_ways(pairs: np.ndarray) -> np.ndarray:
    """(2m, 2): the pairs, and then each of them turned round."""
    return np.r_[pairs, pairs[:, ::-1]]


def places_among(pairs: np.ndarray, listed: np.ndarray) -> np.ndarray:
    """Where each pair is in `listed`, whichever way round either is given, or -1."""
    wanted, codes = (np.sort(each, axis=1).astype(np.int64) @ [2**32, 1] for each in (pairs, listed))
    order = np.r_[np.argsort(codes), -1]
    places = order[np.searchsorted(codes[order[:-1]], wanted)]
    return np.where(np.r_[codes, -1][places] == wanted, places, -1)


def count(members: np.ndarray) -> np.ndarray:
    """The size of each row's set."""
    return (members >= 0).sum(axis=1)
