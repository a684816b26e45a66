"""A graph as sorted lists of neighbours, and what all the models' moves share.

A graph is an int32 array `rows`: row v holds a count, then that many neighbours in order. A directed graph has 2p rows,
the parents of each variable and then the children. Its `status` holds the four running totals named below.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bfviz.engine.jit import inline
from bfviz.engine.moves.screen import Screen
from bfviz.engine.rng import uniform
from bfviz.engine.scores.cliques import Score
from bfviz.engine.scores.table import shared_bits

SCORE, PRIOR, EDGES, RANK = range(4)  # RANK is p less the number of components
SPARE = 5  # the most that a jump adds to a row, straight after a move that may have added two


class Rules(NamedTuple):
    """Which graphs are allowed, and their log prior: by_rank[rank] + by_edges[edges] + sum of by_parents[parents]."""

    limit: int  # the largest clique or family
    restricted: bool
    by_rank: np.ndarray
    by_edges: np.ndarray
    by_parents: np.ndarray
    required: np.ndarray  # sorted pair codes, each pair both ways: a * p + b
    forbidden: np.ndarray
    observed: np.ndarray  # (p or 0, words): the rows that are not missing
    overlap: int


class Heat(NamedTuple):
    """The weights in the log of what a walk samples. Tempering lowers the first; only a search changes the others."""

    score: float
    prior: float
    edge: float


class Walker(NamedTuple):
    """All that a move needs beside the graph."""

    score: Score
    rules: Rules
    screen: Screen
    rng: np.ndarray
    kinds: np.ndarray  # (256,) a random byte -> a kind of move
    region: np.ndarray  # (p,) where moves start, when they do not start anywhere
    plan: np.ndarray  # scratch: (4, 32), the move in hand
    shared: np.ndarray  # scratch: (p + 16,)
    queue: np.ndarray  # scratch: (8, p + 1)
    marks: np.ndarray  # scratch: (p + 1,), of which the last is the latest mark used


class Space(NamedTuple):
    """A space of graphs with its moves."""

    moves: dict[str, int]  # each kind's name and its share of 256 proposals; the driver's own jumps come last
    directed: bool
    advance: Callable  # from `driver.compile_space`
    measure: Callable
    held_back: Callable | None = None  # says whether the limit on size costs a graph an edge; None if it always does
    starts_local: bool = False  # whether a run under a non-local prior starts where a local one ended


@inline
def holds(rows: np.ndarray, v: int, x: int) -> bool:
    found = False
    for j in range(1, rows[v, 0] + 1):
        if rows[v, j] >= x:
            found = rows[v, j] == x
            break
    return found


@inline
def flip(rows: np.ndarray, v: int, x: int) -> None:
    """Put `x` into row `v`, or take it out."""
    j = 1
    while j <= rows[v, 0] and rows[v, j] < x:
        j += 1
    if j <= rows[v, 0] and rows[v, j] == x:
        while j < rows[v, 0]:
            rows[v, j] = rows[v, j + 1]
            j += 1
        rows[v, 0] -= 1
    else:
        rows[v, 0] += 1
        while j <= rows[v, 0]:
            rows[v, j], x = x, rows[v, j]
            j += 1


@inline
def common(rows: np.ndarray, a: int, b: int, out: np.ndarray) -> int:
    """Write the entries that rows a and b share to `out`, and return their number."""
    i = j = 1
    k = 0
    while i <= rows[a, 0] and j <= rows[b, 0]:
        x, y = rows[a, i], rows[b, j]
        out[k] = x
        k += x == y
        i += x <= y
        j += y <= x
    return k


@inline
def crowded(rows: np.ndarray, v: int) -> bool:
    return rows[v, 0] + SPARE + 2 >= rows.shape[1]


@inline
def fresh_marks(walker: Walker, count: int) -> int:
    """The first of `count` consecutive marks that no variable bears; all older marks are lower."""
    walker.marks[-1] += count
    return walker.marks[-1] - count + 1


@inline
def _listed(codes: np.ndarray, code: int) -> bool:
    low, high = 0, len(codes)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if codes[middle] < code else (low, middle)
    return low < len(codes) and codes[low] == code


@inline
def may_join(walker: Walker, a: int, b: int) -> bool:
    rules = walker.rules
    if len(rules.observed) and shared_bits(rules.observed[a], rules.observed[b]) < rules.overlap:
        return False
    return not _listed(rules.forbidden, a * len(walker.region) + b)


@inline
def may_part(walker: Walker, a: int, b: int) -> bool:
    return not _listed(walker.rules.required, a * len(walker.region) + b)


@inline
def accepts(walker: Walker, heat: Heat, score: float, prior: float, edges: int, ratio: float) -> bool:
    """The Metropolis-Hastings decision for these changes. `ratio` is the chance of the way back over the way there."""
    change = heat.score * score + heat.prior * prior + heat.edge * edges
    return change > -40 and uniform(walker.rng) < ratio * math.exp(min(change, 40.0))


@inline
def add_to_status(status: np.ndarray, score: float, prior: float, edges: int, rank: int) -> None:
    status[SCORE] += score
    status[PRIOR] += prior
    status[EDGES] += edges
    status[RANK] += rank


def rows_of(pairs: np.ndarray, size: int, width: int) -> np.ndarray:
    """Rows from (row, entry) pairs."""
    row, entry = pairs[np.lexsort(pairs.T[::-1])].T
    rows = np.zeros((size, width), np.int32)
    rows[:, 0] = np.bincount(row, minlength=size)
    rows[row, 1 + np.arange(len(row)) - np.searchsorted(row, row)] = entry
    return rows
