"""One depth-first search up a graph, for every question about ancestors and cycles."""

from typing import NamedTuple

import numpy as np

from bfviz.engine.jit import helper, inline

OPEN = -1  # the label of a variable whose ancestors are still being searched


class Search(NamedTuple):
    """Scratch space. A label counts only if its stamp is that of the present search."""

    stamps: np.ndarray  # (p + 1,) The last is the present search's.
    labels: np.ndarray  # (p,)
    path: np.ndarray  # (p, 2): a variable, and how many of its parents have been searched


def make_search(p: int) -> Search:
    return Search(np.zeros(p + 1, np.int64), np.zeros(p, np.int64), np.zeros((p, 2), np.int64))


@inline
def forget_labels(search: Search) -> None:
    search.stamps[-1] += 1


@inline
def set_label(search: Search, v: int, label: int) -> None:
    """The search goes no further up than a variable with a label."""
    search.stamps[v], search.labels[v] = search.stamps[-1], label


@inline
def has_label(search: Search, v: int) -> bool:
    return search.stamps[v] == search.stamps[-1]


@helper
def inherited(search: Search, graph: np.ndarray, start: int) -> int:
    """The union of the bits in the labels at or above `start`, or OPEN if there is a cycle up there."""
    labels, path = search.labels, search.path
    depth = -1
    if not has_label(search, start):
        set_label(search, start, OPEN)
        depth, path[0, 0], path[0, 1] = 0, start, 0
    while depth >= 0:
        v = path[depth, 0]
        if path[depth, 1] == graph[v, 0]:
            label = 0
            for j in range(1, graph[v, 0] + 1):
                label |= labels[graph[v, j]]
            labels[v], depth = label, depth - 1
            continue
        path[depth, 1] += 1
        u = graph[v, path[depth, 1]]
        if not has_label(search, u):
            set_label(search, u, OPEN)
            depth += 1
            path[depth, 0], path[depth, 1] = u, 0
    return labels[start]
