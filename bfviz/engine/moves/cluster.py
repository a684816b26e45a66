"""Moves over partitions (Joshi 2010, Chapter III), each held as a graph of separate cliques.

A move gathers up to three clusters and deals their members out again. `split` and `merge` are the dissertation's;
the others start from a screened pair or triple.
"""

import numpy as np

from bfviz.engine.jit import helper, inline
from bfviz.engine.mcmc.driver import compile_space, pick_start
from bfviz.engine.moves.graph import admits as is_chordal
from bfviz.engine.moves.graph import list_parents
from bfviz.engine.moves.screen import TRIPLES, draw_partner, partner_chance
from bfviz.engine.moves.state import RANK, Heat, Space, Walker, accepts, add_to_status, flip, holds, may_join, may_part
from bfviz.engine.rng import below, bits
from bfviz.engine.scores.cliques import set_score

MOVES = {"split": 16, "merge": 16, "pair": 128, "redeal": 32, "transfer": 32, "triple": 32, "jump": 0}
SPLIT, MERGE, PAIR, REDEAL, TRANSFER, TRIPLE = range(6)
MEMBER, OLD, NEW = range(3)  # rows of the plan: each variable gathered, with its cluster before and after


@helper
def _gather(plan: np.ndarray, rows: np.ndarray, k: int, v: int, label: int) -> int:
    """Add v and then the rest of its cluster to the `k` variables in the plan, all bound for cluster 0."""
    for j in range(rows[v, 0] + 1):
        plan[MEMBER, k + j], plan[OLD, k + j], plan[NEW, k + j] = (rows[v, j] if j else v), label, 0
    return k + rows[v, 0] + 1


@helper
def _any_cluster(rows: np.ndarray, rng: np.ndarray) -> int:
    """The lowest member of a cluster chosen uniformly."""
    while True:
        v = below(rng, len(rows))
        if rows[v, 0] == 0 or v < rows[v, 1]:
            return v


@inline
def propose(walker: Walker, rows: np.ndarray, kind: int, a: int, clusters: int) -> tuple[int, float]:
    """Write a move to the plan. Returns the number of variables in it, 0 for no move, and its proposal ratio."""
    rng, screen, plan = walker.rng, walker.screen, walker.plan
    if kind in (SPLIT, MERGE):
        a = _any_cluster(rows, rng)
    size = _gather(plan, rows, 0, a, 0)
    draw = bits(rng)
    if kind == SPLIT:  # (3.6) and (3.7): one of 2 ** (size - 1) ways, of which one is no split
        for j in range(1, size):
            plan[NEW, j] = draw >> j & 1
        return size if (draw & (1 << size) - 1) > 1 else 0, (1 << size) / (clusters + 1)
    if kind == MERGE:  # (3.8) and (3.9)
        b = a
        while b == a and clusters > 1:
            b = _any_cluster(rows, rng)
        k = _gather(plan, rows, size, b, 1)
        return k if b != a else 0, clusters / (1 << k)
    if kind == TRIPLE:  # three on their own, or together
        triple = screen.triples[a, (draw & 255) % TRIPLES]
        b, c = triple[0], triple[1]
        if b != c and size == 3 and holds(rows, a, b) and holds(rows, a, c):
            plan[NEW, 1], plan[NEW, 2] = 1, 2
            return 3, 1.0
        if b != c and size == 1 and rows[b, 0] + rows[c, 0] == 0:
            return _gather(plan, rows, _gather(plan, rows, 1, b, 1), c, 2), 1.0
        return 0, 1.0
    b = draw_partner(screen, rng, a)
    together = holds(rows, a, b)
    k = size if together else _gather(plan, rows, size, b, 1)
    if kind == PAIR and not together:
        return k, 4 / (1 << k)
    if (together and kind != PAIR) or (kind == TRANSFER and size == 1):
        return 0, 1.0
    if kind == TRANSFER:  # a leaves its cluster for b's
        back = there = 0.0
        for j in range(1, k):
            plan[NEW, j] = j < size
            chance = partner_chance(screen, a, plan[MEMBER, j])
            back, there = (back + chance, there) if j < size else (back, there + chance)
        return k, back / there
    for j in range(1, k):  # a and b apart, and the others with either
        plan[NEW, j] = plan[MEMBER, j] == b or draw >> j & 1 == 1
    return k, (1 << k) / 4 if together else 1.0


@helper
def walk(
    walker: Walker, rows: np.ndarray, status: np.ndarray, heat: Heat, region: int, count: int, moves: np.ndarray
) -> tuple[int, bool]:
    rules, plan, members = walker.rules, walker.plan, walker.shared
    for _ in range(count):
        kind, start = pick_start(walker, region)
        moves[kind, 0] += 1
        r = int(status[RANK])
        k, ratio = propose(walker, rows, kind, start, len(rows) - r)
        score, prior, edges, rank, allowed = 0.0, 0.0, 0, 0, k > 0
        for term in range(6 if k else 0):
            sign, when = (1, NEW) if term < 3 else (-1, OLD)
            size = 0
            for j in range(k):
                members[size] = plan[MEMBER, j]
                size += plan[when, j] == term % 3
            if size > rules.limit:
                allowed = False
                break
            score += sign * set_score(walker.score, members, size)
            for earlier in range(1, size):
                prior += sign * rules.by_parents[earlier]
                edges += sign * earlier
                rank += sign
        if not allowed:
            continue
        prior += rules.by_rank[r + rank] - rules.by_rank[r]
        if not accepts(walker, heat, score, prior, edges, ratio):
            continue
        changed = False
        for checking in (True, False):
            for i in range(k if allowed else 0):
                for j in range(k):
                    a, b, joined = plan[MEMBER, i], plan[MEMBER, j], plan[NEW, i] == plan[NEW, j]
                    if joined == (plan[OLD, i] == plan[OLD, j]):
                        continue
                    if checking:
                        allowed = allowed and (may_join(walker, a, b) if joined else may_part(walker, a, b))
                    else:
                        flip(rows, a, b)
                        changed = True
        if changed:
            add_to_status(status, score, prior, edges, rank)
            moves[kind, 1] += 1
    return count, False


@helper
def admits(walker: Walker, rows: np.ndarray, parents: np.ndarray) -> bool:
    """A chordal graph in which neighbours have equal degrees is one of separate cliques."""
    for v in range(len(parents)):
        if parents[v, 0] and rows[v, 0] != rows[parents[v, 1], 0]:
            return False
    return is_chordal(walker, rows, parents)


CLUSTER = Space(MOVES, False, *compile_space("cluster", walk, list_parents, admits))
PUBLISHED_CLUSTER = CLUSTER._replace(moves={"split": 128, "merge": 128})
