"""The break and join chain of Joshi (2010, section 4.6), over the restricted graphs under a uniform prior.

Several cliques can propose the same join, so its chance is a sum over them. With n0 cliques in the smaller graph and n1
cliques of two or more in the larger:

    join:   1/2 * 1/n0 * sum over the cliques C that can propose the edge of 1 / (nP21(C) + nP22(C))
    break:  1/2 * 1/n1 * 1 / (the unshared edges of the clique that holds it)
"""

import math

import numpy as np

from bfviz.engine.jit import helper, inline
from bfviz.engine.mcmc.driver import compile_space, pick_start
from bfviz.engine.moves.graph import admits, held_back, list_parents, smaller_side, toggle
from bfviz.engine.moves.state import (
    Heat,
    Space,
    Walker,
    accepts,
    add_to_status,
    common,
    crowded,
    fresh_marks,
    holds,
    may_join,
    may_part,
)
from bfviz.engine.rng import below
from bfviz.engine.scores.bayes import log_bf
from bfviz.engine.scores.cliques import WAYS, edge_gain, edge_key, edge_test, find, keep

MOVES = {"break": 128, "join": 128}
BREAK, JOIN = range(2)
# Rows of the walker's queue. For each variable: the cliques of which it is the lowest member (with their total last),
# its cliques of two, whether it is alone (with their total last), and its component; then each component's size.
OWNED, BRIDGES, ALONE, COMPONENT, SIZE = range(2, 7)
STRONGEST = (3, 0)  # the place in the plan that keeps the largest log Bayes factor proposed, rounded up


@helper
def _clique(rows: np.ndarray, v: int, j: int, out: np.ndarray) -> int:
    """Write the clique that v's j-th neighbour stands for, or v alone for j = 0. Each of v's comes at just one j."""
    out[0] = v
    if j == 0:
        return int(rows[v, 0] == 0)
    out[1] = u = rows[v, j]
    k = common(rows, v, u, out[2:])
    if k == 1:
        return 3 if u < out[2] or common(rows, v, out[2], out[3:]) == 2 else 0
    return 2 if k == 0 else 4 if u < out[2] and holds(rows, out[2], out[3]) else 0


@inline
def _owns(clique: np.ndarray, size: int) -> bool:
    return size > 1 and clique[0] < clique[1] and (size == 2 or clique[0] < clique[2])


@helper
def _recount(rows: np.ndarray, books: np.ndarray, v: int, scratch: np.ndarray) -> None:
    owned = bridges = 0
    for j in range(1, rows[v, 0] + 1):
        size = _clique(rows, v, j, scratch)
        owned += _owns(scratch, size)
        bridges += size == 2
    for row, value in ((OWNED, owned), (ALONE, int(rows[v, 0] == 0))):
        books[row, -1] += value - books[row, v]
        books[row, v] = value
    books[BRIDGES, v] = bridges


@helper
def _open_books(rows: np.ndarray, books: np.ndarray, scratch: np.ndarray) -> None:
    for v in range(len(rows) + 1):
        books[OWNED, v], books[ALONE, v], books[SIZE, v], books[COMPONENT, v] = 0, 0, 0, -1
    for v in range(len(rows)):
        _recount(rows, books, v, scratch)
        if books[COMPONENT, v] >= 0:
            continue
        books[COMPONENT, v] = books[0, 0] = v
        head, found = 0, 1
        while head < found:
            u = books[0, head]
            head += 1
            for w in rows[u, 1 : rows[u, 0] + 1]:
                if books[COMPONENT, w] < 0:
                    books[COMPONENT, w], books[0, found] = v, w
                    found += 1
        books[SIZE, v] = found


@helper
def _toggle(rows: np.ndarray, books: np.ndarray, shared: np.ndarray, k: int, scratch: np.ndarray) -> None:
    """Toggle the edge between the two variables that follow their `k` common neighbours in `shared`."""
    toggle(rows, shared[k], shared[k + 1])
    for j in range(k + 2):
        _recount(rows, books, shared[j], scratch)


@helper
def _shared_edge(rows: np.ndarray, triangle: np.ndarray) -> int:
    """The place of the corner opposite a triangle's shared edge, or -1. The other triangle's tip is put after it."""
    for corner in range(3):
        if common(rows, triangle[(corner + 1) % 3], triangle[(corner + 2) % 3], triangle[3:]) == 2:
            triangle[3] += triangle[4] - triangle[corner]
            return corner
    return -1


@helper
def _local_joins(rows: np.ndarray, books: np.ndarray, clique: np.ndarray, size: int) -> int:
    """nP22 of step 5."""
    if size == 2:
        return books[BRIDGES, clique[0]] + books[BRIDGES, clique[1]] - 2
    if size != 3:
        return 0
    if _shared_edge(rows, clique) >= 0:
        return 1
    return 2 * (books[BRIDGES, clique[0]] + books[BRIDGES, clique[1]] + books[BRIDGES, clique[2]])


@helper
def _propose(rows: np.ndarray, books: np.ndarray, rng: np.ndarray, kind: int, clique: np.ndarray) -> tuple[int, int]:
    """Steps 3 to 9: the edge to break or join, or (-1, -1)."""
    p = len(rows)
    choices = books[OWNED, p] + kind * books[ALONE, p]
    if choices == 0:
        return -1, -1
    pick, v = below(rng, choices), 0
    while pick >= books[OWNED, v] + kind * books[ALONE, v]:
        pick -= books[OWNED, v] + kind * books[ALONE, v]
        v += 1
    size = j = 0
    while pick >= 0:
        size = _clique(rows, v, j, clique)
        pick -= size == 1 or _owns(clique, size)
        j += 1
    place = below(rng, size)
    if kind == BREAK:
        corner = _shared_edge(rows, clique) if size == 3 else -1
        place = corner if corner >= 0 else place
        return clique[place], clique[(place + 1 + below(rng, size - 1)) % size]
    distant, local = size * (p - books[SIZE, books[COMPONENT, v]]), _local_joins(rows, books, clique, size)
    if distant + local == 0:
        return -1, -1
    pick = below(rng, distant + local)
    if pick >= local:
        b = v
        while books[COMPONENT, b] == books[COMPONENT, v]:
            b = below(rng, p)
        return clique[place], b
    corner = _shared_edge(rows, clique) if size == 3 else -1
    if corner >= 0:
        return clique[corner], clique[3]
    for place in range(size):
        s = clique[place]
        for b in rows[s, 1 : rows[s, 0] + 1]:
            if b != clique[(place + 1) % size] and common(rows, s, b, clique[4:]) == 0:
                if pick < size - 1:
                    return clique[(place + 1 + pick) % size], b
                pick -= size - 1
    return -1, -1


@helper
def _join_ratio(
    rows: np.ndarray, books: np.ndarray, shared: np.ndarray, k: int, sizes: tuple[int, int], clique: np.ndarray
) -> float:
    """In the smaller graph: the chance of the break over that of the join. `sizes` are of the ends' components."""
    p = len(rows)
    chance, largest = 0.0, 0
    for end in range(2):
        v = shared[k + end]
        for j in range(rows[v, 0] + 1):
            size = _clique(rows, v, j, clique)
            if size == 0:
                continue
            if k:  # only the cliques that hold the common neighbour, and of a triangle and an edge, the triangle
                if size < largest or not (clique[1] == shared[0] or (size > 2 and clique[2] == shared[0])):
                    continue
                chance, largest = chance if size == largest else 0.0, size
            chance += 1 / (size * (p - sizes[end]) + _local_joins(rows, books, clique, size))
    gained, unshared = (1, 1) if k == 0 else (-1, 6) if k == 2 else (-1, 3) if largest == 2 else (0, 2)
    return (books[OWNED, p] + books[ALONE, p]) / (chance * (books[OWNED, p] + gained) * unshared)


@inline
def _own_bayes_factor(walker: Walker, k: int) -> float:
    score = walker.score
    key = edge_key(score, walker.shared, k + 2, 1)
    bucket, way = find(score.tags, key)
    value = score.values[bucket, WAYS + way]
    if way < 0 or math.isnan(value):
        z, d = edge_test(score, walker.shared, k + 2)
        value = log_bf(score.prior, score.spread, z, d)
        keep(score, key, z, value)
    return value


@helper
def walk(
    walker: Walker, rows: np.ndarray, status: np.ndarray, heat: Heat, region: int, count: int, moves: np.ndarray
) -> tuple[int, bool]:
    books, shared, scratch = walker.queue, walker.shared, walker.plan[0]
    _open_books(rows, books, scratch)
    for done in range(count):
        kind = pick_start(walker, region)[0]
        moves[kind, 0] += 1
        a, b = _propose(rows, books, walker.rng, kind, scratch)
        if a < 0:
            continue
        k = common(rows, a, b, shared)
        shared[k], shared[k + 1] = a, b
        if k + 2 > walker.rules.limit or not (may_join(walker, a, b) if kind == JOIN else may_part(walker, a, b)):
            continue
        sign = 1 if kind == JOIN else -1
        evidence = _own_bayes_factor(walker, k)
        walker.plan[STRONGEST] = max(walker.plan[STRONGEST], math.ceil(evidence))
        if sign * heat.score * evidence < -60:  # beyond what any proposal ratio can make up
            continue
        sizes = books[SIZE, books[COMPONENT, a]], books[SIZE, books[COMPONENT, b]]
        side = found = 0
        if kind == BREAK:
            _toggle(rows, books, shared, k, scratch)
        if k == 0:
            side, found = smaller_side(rows, a, b, walker.marks, fresh_marks(walker, 3), books)
            if kind == BREAK:
                sizes = (sizes[0] - found, found) if side else (found, sizes[0] - found)
        ratio = _join_ratio(rows, books, shared, k, sizes, scratch)
        accepted = accepts(walker, heat, sign * evidence, 0.0, 0, ratio if kind == JOIN else 1 / ratio)
        if accepted == (kind == JOIN):
            _toggle(rows, books, shared, k, scratch)
        if not accepted:
            continue
        label = books[COMPONENT, a if side else b]
        while found and kind == BREAK and books[SIZE, label]:
            label = (label + 1) % len(rows)
        for v in books[side, :found]:
            books[SIZE, books[COMPONENT, v]] -= 1
            books[SIZE, label] += 1
            books[COMPONENT, v] = label
        add_to_status(status, sign * edge_gain(walker.score, shared, k, a, b), 0.0, sign, sign * (k == 0))
        moves[kind, 1] += 1
        if crowded(rows, a) or crowded(rows, b):
            return done + 1, True
    return count, False


_KERNELS = compile_space("published", walk, list_parents, admits)
PUBLISHED = Space(MOVES, False, *_KERNELS, held_back=held_back, starts_local=True)
