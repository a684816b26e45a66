"""Communities: groups of variables, of any size, with more weight inside them than between them."""

from collections import deque

import numpy as np
from scipy.sparse import csr_array

from bfviz.engine.neighbours import both_ways

MOST_STARTS = 8  # Louvain's method stops at a local optimum, so a small graph takes the best of several starts,
STARTING_WORK = 1500  # as many as it takes to visit this many edges.
LEAST_GAIN = 1e-12  # A node moves for no less, so that rounding cannot send it to and fro.


def find_communities(p: int, pairs: np.ndarray, weights: np.ndarray, starts: int | None = None) -> np.ndarray:
    """Each of p variables' community, numbered from 1 by falling size. A variable with no edge is one by itself.

    They maximise modularity (Newman 2004) by the Louvain method (Blondel et al. 2008). The result depends on nothing
    but the graph. A live picture waits for it, and NetworkX's version takes ten times as long.
    """
    kept = np.flatnonzero(weights > 0)
    kept = kept[np.lexsort(pairs[kept].T)]
    pairs, weights, labels = pairs[kept], weights[kept], np.arange(p)
    if len(kept):
        starts = starts or int(np.clip(STARTING_WORK // len(kept), 1, MOST_STARTS))
        tries = [_louvain(p, pairs, weights, np.random.default_rng(seed)) for seed in range(starts)]
        labels = max(tries, key=lambda labels: modularity(labels, pairs, weights))
    _, firsts, inverse, sizes = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    return np.argsort(np.lexsort((firsts, -sizes)))[inverse] + 1


def modularity(labels: np.ndarray, pairs: np.ndarray, weights: np.ndarray) -> float:
    """The share of the weight that lies inside communities, less that which chance would put there."""
    ends, shares = labels[pairs], weights / weights.sum()
    totals = np.bincount(ends.ravel(), np.repeat(shares, 2)) / 2
    return float(shares @ (ends[:, 0] == ends[:, 1]) - totals @ totals)


def _louvain(p: int, pairs: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Nodes join their neighbours' communities, which become the nodes of the next round, until none moves."""
    labels, nodes, shares = np.arange(p), p, np.tile(weights, 2) / (2 * weights.sum())
    while True:
        graph = csr_array((shares, tuple(labels[both_ways(pairs).T])), (nodes, nodes))
        kept, joined = np.unique(_move_nodes(graph, rng), return_inverse=True)
        if len(kept) == nodes:
            return labels
        labels, nodes = joined[labels], len(kept)


def _move_nodes(graph: csr_array, rng: np.random.Generator) -> list[int]:
    """Each node's community once no move raises the modularity. A node is tried again when a neighbour has moved."""
    start, others, shares = graph.indptr.tolist(), graph.indices.tolist(), graph.data.tolist()
    degrees = graph.sum(axis=1).tolist()
    community, totals = list(range(len(degrees))), degrees.copy()
    queue = deque(rng.permutation(np.flatnonzero(degrees)).tolist())
    waiting = set(queue)
    while queue:
        waiting.remove(node := queue.popleft())
        low, high, was, degree = start[node], start[node + 1], community[node], degrees[node]
        totals[was] -= degree
        gains = {was: LEAST_GAIN - degree * totals[was]}
        for other, share in zip(others[low:high], shares[low:high], strict=True):
            if other != node:
                joined = community[other]
                gains[joined] = gains.get(joined, -degree * totals[joined]) + share
        best = community[node] = max(gains, key=gains.__getitem__)
        totals[best] += degree
        if best != was:
            woken = [other for other in others[low:high] if community[other] != best and other not in waiting]
            queue.extend(woken)
            waiting.update(woken)
    return community


def stays_with(communities: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Whether each variable keeps its community in another partition.

    Two communities correspond if each is the one that shares most variables with the other.
    """
    cells, inverse, shared = np.unique(np.c_[communities, others], axis=0, return_inverse=True, return_counts=True)
    order, matched = np.argsort(-shared, kind="stable"), np.ones(len(cells), bool)
    for side in cells[order].T:
        matched &= np.isin(np.arange(len(cells)), order[np.unique(side, return_index=True)[1]])
    return matched[inverse.ravel()]
