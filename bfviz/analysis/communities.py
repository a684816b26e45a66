"""Communities: groups of variables, of any size, with more weight inside them than between them."""

import networkx as nx
import numpy as np

MOST_STARTS = 8  # Louvain's method stops at a local optimum, so a small graph takes the best of several starts,
STARTING_WORK = 1500  # as many as it takes to visit this many edges.


def find_communities(p: int, pairs: np.ndarray, weights: np.ndarray, starts: int | None = None) -> np.ndarray:
    """Each of p variables' community, numbered from 1 by falling size. A variable with no edge is one by itself.

    They maximise modularity (Newman 2004) by the Louvain method (Blondel et al. 2008). The result depends on nothing
    but the graph.
    """
    kept = np.flatnonzero(weights > 0)
    kept = kept[np.lexsort(pairs[kept].T)]
    labels = np.arange(p)
    if len(kept):
        graph = nx.Graph()
        graph.add_weighted_edges_from(zip(*pairs[kept].T.tolist(), weights[kept].tolist(), strict=True))
        starts = starts or int(np.clip(STARTING_WORK // len(kept), 1, MOST_STARTS))
        tries = [nx.community.louvain_communities(graph, seed=seed) for seed in range(starts)]
        best = max(tries, key=lambda parts: nx.community.modularity(graph, parts)) if starts > 1 else tries[0]
        for members in best:
            labels[list(members)] = min(members)
    _, inverse, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    return np.argsort(np.argsort(-sizes, kind="stable"))[inverse] + 1


def stays_with(communities: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Whether each variable keeps its community in another partition.

    Two communities correspond if each is the one that shares most variables with the other.
    """
    cells, inverse, shared = np.unique(np.c_[communities, others], axis=0, return_inverse=True, return_counts=True)
    order, matched = np.argsort(-shared, kind="stable"), np.ones(len(cells), bool)
    for side in cells[order].T:
        matched &= np.isin(np.arange(len(cells)), order[np.unique(side, return_index=True)[1]])
    return matched[inverse.ravel()]
