"""Which arcs of a graph the data can point, and counting sampled graphs with the others as half each way.

Graphs with the same links and the same unlinked pairs of parents say the same about independence. An arc is compelled
if all such graphs that respect the tiers point it alike, which Meek's (1995) four rules decide.
"""

import numpy as np

from bfviz.engine.directed.rows import has_parent
from bfviz.engine.jit import helper, inline, kernel
from bfviz.engine.mcmc.tally import Tally, record


@inline
def _linked(graph: np.ndarray, a: int, b: int) -> bool:
    return has_parent(graph[a], b) or has_parent(graph[b], a)


@inline
def _points(graph: np.ndarray, reversible: np.ndarray, tail: int, head: int) -> bool:
    """Whether this arc is there and is known to be compelled."""
    found = False
    for j in range(1, graph[head, 0] + 1):
        found |= graph[head, j] == tail and not reversible[head, j]
    return found


@helper
def _is_compelled(graph: np.ndarray, reversible: np.ndarray, u: int, v: int) -> bool:
    """Whether the arcs that are known to be compelled compel the one from u to v."""
    for j in range(1, graph[u, 0] + 1):
        if not reversible[u, j] and not _linked(graph, graph[u, j], v):  # Turning it would make a new collider.
            return True
    for j in range(1, graph[v, 0] + 1):
        w = graph[v, j]
        if w == u:
            continue
        if not _linked(graph, u, w):  # It is part of a collider.
            return True
        if reversible[v, j]:
            continue
        if _points(graph, reversible, u, w):  # Turning it would make a cycle.
            return True
        for i in range(1, j):  # Meek's third rule
            x = graph[v, i]
            if x != u and not _linked(graph, w, x) and not (has_parent(graph[u], w) and has_parent(graph[u], x)):
                return True
        for i in range(1, graph[w, 0] + 1):  # and his fourth
            x = graph[w, i]
            if x != u and not reversible[w, i] and _linked(graph, x, u) and not _linked(graph, x, v):
                return True
    return False


@helper
def find_reversible(graph: np.ndarray, tiers: np.ndarray, reversible: np.ndarray) -> None:
    """Flag each place in the graph's rows whose arc is not compelled."""
    for v in range(len(graph)):
        for j in range(1, graph[v, 0] + 1):
            reversible[v, j] = not 0 <= tiers[graph[v, j]] < tiers[v]
    changed = True
    while changed:
        changed = False
        for v in range(len(graph)):
            for j in range(1, graph[v, 0] + 1):
                if reversible[v, j] and _is_compelled(graph, reversible, graph[v, j], v):
                    reversible[v, j], changed = False, True


@kernel
def record_classes(tally: Tally, graphs: np.ndarray, tiers: np.ndarray, reversible: np.ndarray, batch: int) -> None:
    """Count these graphs. `reversible` is scratch space of one graph's shape."""
    for g in range(len(graphs)):
        find_reversible(graphs[g], tiers, reversible)
        record(tally, graphs[g], batch, 1.0, reversible)
