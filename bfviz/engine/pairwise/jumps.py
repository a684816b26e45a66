"""Jumps between peaks of the posterior, for where two sets of neighbours explain a variable equally well.

A jump is a few pairs, each marked present or absent. It toggles them all at once, if they all stand as marked or all
the other way. That is its own reverse, so it needs no proposal ratio.
"""

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from bfviz.engine.pairwise.score import MOST_TOGGLED

NO_JUMPS = np.zeros((0, MOST_TOGGLED, 3), np.int32)  # For each pair, its ends and its mark. -1 pads the list.
MOST_JUMPS = 2000
CLEAR_GAP = 0.5  # Peaks differ on the pairs whose probabilities are this far apart.
CLEAR_CORRELATION = 4.0  # standard errors, for two pairs to count as coming and going together
LEAST_DOUBT = 0.005  # a probability times its complement
MOST_SWAPPED = 4  # pairs in a jump that is learnt from such correlations


def with_jumps(jumps: np.ndarray, pairs: np.ndarray, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """`jumps`, and one for each connected set of `pairs` on which two lists of their probabilities clearly differ."""
    differing = np.flatnonzero(np.abs(one - other) > CLEAR_GAP)
    if len(differing) < 2:
        return jumps
    ends, marks = pairs[differing], one[differing] > other[differing]
    graph = coo_array((np.ones(len(ends)), tuple(ends.T)), shape=(ends.max() + 1,) * 2)
    component = connected_components(graph, directed=False)[1][ends[:, 0]]
    order = np.argsort(component, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(component[order])) + 1)
    return _with(jumps, [(ends[members], marks[members]) for members in groups if 2 <= len(members) <= MOST_TOGGLED])


def with_swaps(jumps: np.ndarray, pairs: np.ndarray, held: np.ndarray) -> np.ndarray:
    """`jumps`, and for each of the (m, 2) `pairs` those with the few that come and go most closely with it.

    `held` is (m, draws): whether each draw of the graph had each pair.
    """
    varying = held.any(axis=1) & ~held.all(axis=1)
    pairs, held = pairs[varying], held[varying]
    if len(pairs) < 2:
        return jumps
    correlations, found = np.corrcoef(held), []
    clear = CLEAR_CORRELATION / np.sqrt(held.shape[1])
    for row in correlations:
        closest = np.argsort(-np.abs(row), kind="stable")[:MOST_SWAPPED]  # The pair itself is first.
        for size in range(2, 1 + np.count_nonzero(np.abs(row[closest]) > clear)):
            members = np.sort(closest[:size])
            found.append((pairs[members], row[members] > 0))
    return _with(jumps, found)


def with_hub_swaps(jumps: np.ndarray, pairs: np.ndarray, probability: np.ndarray, hubs: np.ndarray) -> np.ndarray:
    """`jumps`, and those by which a variable trades a doubtful edge with a hub for another. No other move does that."""
    doubt = probability * (1 - probability)
    pairs, doubt = pairs[doubt > LEAST_DOUBT], doubt[doubt > LEAST_DOUBT]
    places, ends = np.nonzero(~hubs[pairs])
    ends_of = csr_array((doubt[places], (places, pairs[places, ends])), shape=(len(pairs), len(hubs)))
    at_hub = hubs[pairs].any(axis=1)
    both = (ends_of[at_hub] @ ends_of[~at_hub].T).tocoo()
    best = np.argsort(both.data, kind="stable")[-MOST_JUMPS // 2 :]
    traded = np.stack([pairs[at_hub][both.row[best]], pairs[~at_hub][both.col[best]]], axis=1)
    return _with(jumps, [(each, np.array([True, False])) for each in traded])


def _with(jumps: np.ndarray, more: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """The latest distinct jumps, once these lists of pairs with their marks are added."""
    found = [jump.tobytes() for jump in jumps]
    for pairs, marks in more:
        jump = np.full(jumps.shape[1:], -1, jumps.dtype)
        jump[: len(pairs)] = np.column_stack([pairs, marks == marks[0]])
        found.append(jump.tobytes())
    latest = list(dict.fromkeys(found))[-MOST_JUMPS:]
    return np.frombuffer(b"".join(latest), jumps.dtype).reshape(-1, *jumps.shape[1:]).copy()
