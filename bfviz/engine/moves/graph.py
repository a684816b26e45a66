"""Moves over decomposable graphs. Each is a short list of edges to toggle, through graphs that are all chordal."""

import numpy as np

from bfviz.engine.jit import helper, inline, kernel
from bfviz.engine.mcmc.driver import compile_space, pick_start
from bfviz.engine.moves.screen import TRIPLES, draw_partner, partner_chance
from bfviz.engine.moves.state import (
    EDGES,
    RANK,
    Heat,
    Space,
    Walker,
    accepts,
    add_to_status,
    common,
    crowded,
    flip,
    fresh_marks,
    holds,
    may_join,
    may_part,
)
from bfviz.engine.rng import below, bits
from bfviz.engine.scores.cliques import edge_gain

MOVES = {"toggle": 112, "chord": 56, "slide": 36, "shift": 24, "diagonal": 20, "triangle": 8, "jump": 0}
TOGGLE, CHORD, SLIDE, SHIFT, DIAGONAL, TRIANGLE = range(6)


@inline
def propose(walker: Walker, rows: np.ndarray, kind: int, a: int) -> tuple[int, float]:
    """Write a move from `a` to the plan. Returns its number of toggles, 0 for no move, and its proposal ratio."""
    rng, screen, ends, others = walker.rng, walker.screen, walker.plan[0], walker.plan[1]
    ends[0] = ends[1] = a
    if kind == TOGGLE:
        others[0] = draw_partner(screen, rng, a)
        return 1, 1.0
    if kind == TRIANGLE:  # between a whole triangle and either none of it or one side
        draw = bits(rng)
        triple = screen.triples[a, (draw & 255) % TRIPLES]
        b, c = triple[0], triple[1]
        whole, side = holds(rows, a, b), draw >> 8 & 1
        if b == c or holds(rows, a, c) != whole or holds(rows, b, c) != (whole or side == 1):
            return 0, 1.0
        others[0], others[1], ends[2], others[2] = b, c, b, c
        if whole:
            last = 2 - side
            ends[0], others[0], ends[last], others[last] = ends[last], others[last], ends[0], others[0]
        return 3 - side, 1.0
    degree = rows[a, 0]
    if degree == 0:
        return 0, 1.0
    others[0] = b = rows[a, 1 + below(rng, degree)]
    if kind == CHORD:  # between two neighbours of a
        ends[0] = rows[a, 1 + below(rng, degree)]
        return int(ends[0] != b), 1.0
    if kind == DIAGONAL:  # a-b gives way to c-d, where both a and b are joined to both c and d
        k = common(rows, a, b, walker.shared)
        if k < 2:
            return 0, 1.0
        c, d = walker.shared[below(rng, k)], walker.shared[below(rng, k)]
        ends[0], others[0], others[1] = c, d, b
        return 0 if c == d or holds(rows, c, d) else 2, degree / (rows[c, 0] + 1)
    # a-b becomes a-c: c is a neighbour of b, or any partner of a
    others[1] = c = rows[b, 1 + below(rng, rows[b, 0])] if kind == SLIDE else draw_partner(screen, rng, a)
    if c == a or holds(rows, a, c):
        return 0, 1.0
    if kind == SLIDE:
        return 2, rows[b, 0] / (rows[c, 0] + 1)
    return 2, partner_chance(screen, a, b) / partner_chance(screen, a, c)


@helper
def toggle(rows: np.ndarray, a: int, b: int) -> None:
    flip(rows, a, b)
    flip(rows, b, a)


@inline
def complete(rows: np.ndarray, members: np.ndarray, k: int) -> bool:
    for i in range(k):
        for j in range(i):
            if not holds(rows, members[i], members[j]):
                return False
    return True


@helper
def smaller_side(rows: np.ndarray, a: int, b: int, marks: np.ndarray, mark: int, queue: np.ndarray) -> tuple[int, int]:
    """Search from a and b in turn, around the variables that bear `mark` + 2.

    Returns which search ran out (0 for a's) and how many it found, which start that row of `queue`; or -1 if they met.
    """
    marks[a], marks[b] = mark, mark + 1
    queue[0, 0], queue[1, 0] = a, b
    side, head, found, other_found = 0, 0, 1, 1
    while head < found:
        v = queue[side, head]
        for j in range(1, rows[v, 0] + 1):
            w = rows[v, j]
            if marks[w] < mark:
                marks[w] = mark + side
                queue[side, found] = w
                found += 1
            elif marks[w] == mark + 1 - side:
                return -1, 0
        head += side
        side, found, other_found = 1 - side, other_found, found
    return side, found


@inline
def separates(walker: Walker, rows: np.ndarray, k: int, a: int, b: int) -> bool:
    """Whether the `k` common neighbours in `shared` cut a from b, so that joining them keeps the graph chordal."""
    if min(rows[a, 0], rows[b, 0]) == k:
        return True
    mark = fresh_marks(walker, 3)
    for j in range(k):
        walker.marks[walker.shared[j]] = mark + 2
    return smaller_side(rows, a, b, walker.marks, mark, walker.queue)[0] >= 0


@helper
def stays_restricted(rows: np.ndarray, a: int, b: int, s: int, scratch: np.ndarray) -> bool:
    """For a and b with the one common neighbour s. The restricted graphs are those with no block of more than four."""
    near_a = common(rows, a, s, scratch)
    near_b = common(rows, b, s, scratch[near_a:])
    if near_a + near_b != 1:
        return near_a + near_b == 0
    t = scratch[0]
    return common(rows, t, s, scratch) + common(rows, t, a if near_a else b, scratch) == 2


@inline
def _carry_out(walker: Walker, rows: np.ndarray, steps: int) -> bool:
    """Make the planned toggles if they are allowed. The costly checks are here, as few moves get this far."""
    ends, others = walker.plan[0], walker.plan[1]
    for step in range(steps):
        a, b = ends[step], others[step]
        if holds(rows, a, b):
            allowed = may_part(walker, a, b)
        else:
            k = common(rows, a, b, walker.shared)
            allowed = may_join(walker, a, b) and separates(walker, rows, k, a, b)
            if allowed and walker.rules.restricted and k == 1:
                allowed = stays_restricted(rows, a, b, walker.shared[0], walker.shared)
        if not allowed:
            for earlier in range(step):
                toggle(rows, ends[earlier], others[earlier])
            return False
        toggle(rows, a, b)
    return True


@helper
def walk(
    walker: Walker, rows: np.ndarray, status: np.ndarray, heat: Heat, region: int, count: int, moves: np.ndarray
) -> tuple[int, bool]:
    rules, ends, others = walker.rules, walker.plan[0], walker.plan[1]
    for done in range(count):
        kind, start = pick_start(walker, region)
        moves[kind, 0] += 1
        steps, ratio = propose(walker, rows, kind, start)
        score, edges, rank, step = 0.0, 0, 0, 0
        while step < steps:
            a, b = ends[step], others[step]
            sign = -1 if holds(rows, a, b) else 1
            k = common(rows, a, b, walker.shared)
            # Swapping a diagonal passes through a clique that is gone again by the end of the move.
            if k + 2 > rules.limit + (kind == DIAGONAL) or (sign < 0 and not complete(rows, walker.shared, k)):
                break
            score += sign * edge_gain(walker.score, walker.shared, k, a, b)
            edges += sign
            rank += sign * (k == 0)
            step += 1
            if step < steps:
                toggle(rows, a, b)
        for earlier in range(min(step, steps - 1)):
            toggle(rows, ends[earlier], others[earlier])
        if step == 0 or step < steps:
            continue
        r, m = int(status[RANK]), int(status[EDGES])
        prior = rules.by_rank[r + rank] - rules.by_rank[r] + rules.by_edges[m + edges] - rules.by_edges[m]
        if accepts(walker, heat, score, prior, edges, ratio) and _carry_out(walker, rows, steps):
            add_to_status(status, score, prior, edges, rank)
            moves[kind, 1] += 1
            for step in range(steps):
                if crowded(rows, ends[step]) or crowded(rows, others[step]):
                    return done + 1, True
    return count, False


@helper
def list_parents(rows: np.ndarray, parents: np.ndarray, queue: np.ndarray) -> bool:
    """Each variable's earlier neighbours in a perfect ordering, by maximum cardinality search. False if too many."""
    p = len(parents)
    placed = queue[7]  # the other rows are stacks of variables by how many placed neighbours they have, height last
    for weight in range(7):
        queue[weight, p] = 0
    for v in range(p):
        parents[v, 0] = placed[v] = 0
    weight = fresh = 0
    while fresh < p or weight > 0:
        if weight == 0:
            v = fresh
            fresh += 1
        elif queue[weight, p] == 0:
            weight -= 1
            continue
        else:
            queue[weight, p] -= 1
            v = queue[weight, queue[weight, p]]
        if placed[v]:
            continue
        placed[v] = 1
        for j in range(1, rows[v, 0] + 1):
            w = rows[v, j]
            if not placed[w]:
                parents[w, 0] = k = parents[w, 0] + 1
                if k == 7:
                    return False
                parents[w, k] = v
                queue[k, queue[k, p]] = w
                queue[k, p] += 1
                weight = max(weight, k)
    return True


@helper
def admits(walker: Walker, rows: np.ndarray, parents: np.ndarray) -> bool:
    shared = walker.shared
    for v in range(len(parents)):
        if parents[v, 0] >= walker.rules.limit or not complete(rows, parents[v, 1:], parents[v, 0]):
            return False
        for u in parents[v, 1 : 1 + parents[v, 0] * walker.rules.restricted]:
            k = common(rows, u, v, shared)
            if k > 2:
                return False
            for tip in shared[: 2 * (k == 2 and not holds(rows, shared[0], shared[1]))]:  # two triangles, and no more
                if common(rows, u, tip, shared[2:]) + common(rows, v, tip, shared[2:]) > 2:
                    return False
    return True


@kernel
def held_back(walker: Walker, rows: np.ndarray) -> bool:
    """Whether some edge that would raise the log posterior is ruled out by the size of its clique alone."""
    rules = walker.rules
    for s in range(len(rows)):
        for i in range(1, min(rows[s, 0], 64) + 1):
            for j in range(1, i):
                a, b = rows[s, i], rows[s, j]
                k = common(rows, a, b, walker.shared)
                if k + 1 != rules.limit or walker.shared[0] != s or holds(rows, a, b):
                    continue
                gain = edge_gain(walker.score, walker.shared, k, a, b) + rules.by_edges[1]
                if gain > 0 and may_join(walker, a, b) and separates(walker, rows, k, a, b):
                    return True
    return False


GRAPH = Space(MOVES, False, *compile_space("graph", walk, list_parents, admits), held_back=held_back)
