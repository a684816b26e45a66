"""Jumps between peaks of the posterior, for where two sets of neighbours explain a variable equally well.

A jump is a few pairs, each marked present or absent. It toggles them all at once, if they all stand as marked or all
the other way. That is its own reverse, so it needs no proposal ratio.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from bfviz.engine.pairwise.score import MOST_TOGGLED

NO_JUMPS = np.zeros((0, MOST_TOGGLED, 3), np.int32)  # For each pair, its ends and its mark. -1 pads the list.
MOST_JUMPS = 2000
CLEAR_GAP = 0.5  # Peaks differ on the pairs whose probabilities are this far apart.


def with_jumps(jumps: np.ndarray, pairs: np.ndarray, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """`jumps`, and one for each connected set of `pairs` on which two lists of their probabilities clearly differ."""
    differing = np.flatnonzero(np.abs(one - other) > CLEAR_GAP)
    if len(differing) < 2:
        return jumps
    ends, marks = pairs[differing], one[differing] > other[differing]
    graph = coo_array((np.ones(len(ends)), tuple(ends.T)), shape=(ends.max() + 1,) * 2)
    component = connected_components(graph, directed=False)[1][ends[:, 0]]
    order = np.argsort(component, kind="stable")
    found = [jump.tobytes() for jump in jumps]
    for members in np.split(order, np.flatnonzero(np.diff(component[order])) + 1):
        if 2 <= len(members) <= MOST_TOGGLED:
            jump = np.full(jumps.shape[1:], -1, jumps.dtype)
            jump[: len(members)] = np.column_stack([ends[members], marks[members] == marks[members[0]]])
            found.append(jump.tobytes())
    latest = list(dict.fromkeys(found))[-MOST_JUMPS:]
    return np.frombuffer(b"".join(latest), jumps.dtype).reshape(-1, *jumps.shape[1:]).copy()
