"""A directed graph as an array with a row for each variable: how many parents it has, and then those in order."""

from collections.abc import Collection, Sequence
from typing import Any

import numba
import numpy as np

from bfviz.engine.jit import helper, inline
from bfviz.engine.mcmc.soundness import require, within

# numba optimises a helper's callees again with each caller. A function that only passes work on is merged into its
# caller before it is compiled, which halves the wait for a first run.
merged: Any = numba.njit(inline="always")


def graph_of(arcs: np.ndarray, p: int, most_parents: int) -> np.ndarray:
    """From (m, 2) distinct arcs, each as its tail and its head."""
    tails, heads = arcs[np.lexsort(arcs.T)].T
    graph = np.zeros((p, most_parents + 1), np.int64)
    graph[:, 0] = np.bincount(heads, minlength=p)
    graph[heads, 1 + np.arange(len(heads)) - np.searchsorted(heads, heads)] = tails
    return graph


def rows_from(sets: Sequence[Collection[int]], width: int) -> np.ndarray:
    """A row for each set of parents."""
    rows = np.zeros((len(sets), width), np.int64)
    for row, parents in zip(rows, sets, strict=True):
        row[: 1 + len(parents)] = len(parents), *sorted(parents)
    return rows


def arcs_of(graph: np.ndarray) -> np.ndarray:
    """The reverse of `graph_of`."""
    heads, places = np.nonzero(np.arange(graph.shape[1] - 1) < graph[:, :1])
    return np.column_stack([graph[heads, places + 1], heads])


def tidied(graphs: np.ndarray) -> np.ndarray:
    """A copy with zeros after each row's parents, where moves leave old entries behind."""
    return graphs * (np.arange(graphs.shape[-1]) <= graphs[..., :1])


def depths(graph: np.ndarray) -> np.ndarray | None:
    """The length of the longest path to each variable, or None if there is a cycle."""
    tails, heads = arcs_of(graph).T
    depth = np.zeros(len(graph), np.int64)
    for _ in range(len(graph)):
        if (depth[tails] < depth[heads]).all():
            return depth
        np.maximum.at(depth, heads, depth[tails] + 1)
    return None


def check_graphs(graphs: np.ndarray, acyclic: bool, p: int | None = None) -> None:
    """Refuse saved graphs whose rows are not lists of parents in order."""
    p, width = p or graphs.shape[1], graphs.shape[2]
    require(within(graphs[..., 0], 0, width) and within(graphs[..., 1:], 0, p), "graph")
    require(((np.diff(graphs[..., 1:]) > 0) | (np.arange(2, width) > graphs[..., :1])).all(), "graph")
    require(not acyclic or all(depths(graph) is not None for graph in graphs), "graph")


def check_free_rows(rows: np.ndarray, p: int) -> None:
    """Refuse saved rows that are not a variable and then a list of others, in order."""
    check_graphs(rows[None, :, 1:], acyclic=False, p=p)
    require(within(rows[:, 0], 0, p), "list of variables")


@helper
def toggle(row: np.ndarray, parent: int) -> None:
    """Put a parent into a row, which has room for one more, or take it out."""
    j = 1
    while j <= row[0] and row[j] < parent:
        j += 1
    if j <= row[0] and row[j] == parent:
        for i in range(j, row[0]):
            row[i] = row[i + 1]
        row[0] -= 1
    else:
        row[0] += 1
        for i in range(row[0], j, -1):
            row[i] = row[i - 1]
        row[j] = parent


@inline
def copy_row(source: np.ndarray, target: np.ndarray) -> None:
    for j in range(source[0] + 1):
        target[j] = source[j]


@inline
def has_parent(row: np.ndarray, parent: int) -> bool:
    found = False
    for j in range(1, row[0] + 1):
        found |= row[j] == parent
    return found
