"""Moves over directed acyclic graphs. Each gives new parents to one or two variables."""

import numpy as np

from bfviz.engine.jit import helper, inline
from bfviz.engine.mcmc.driver import compile_space, family_score, pick_start
from bfviz.engine.moves.screen import TRIPLES, draw_partner, partner_chance
from bfviz.engine.moves.state import (
    EDGES,
    Heat,
    Space,
    Walker,
    accepts,
    add_to_status,
    crowded,
    flip,
    fresh_marks,
    holds,
    may_join,
    may_part,
)
from bfviz.engine.rng import below, bits

MOVES = {"toggle": 72, "chord": 32, "reverse": 56, "reshuffle": 48, "slide": 28, "shift": 16, "collider": 4, "jump": 0}
TOGGLE, CHORD, REVERSE, RESHUFFLE, SLIDE, SHIFT, COLLIDER = range(7)
HEADS = 2  # Rows 0 and 1 of the plan are the new parents of the variables that this row lists.


@inline
def _degree(rows: np.ndarray, v: int) -> int:
    return rows[v, 0] + rows[len(rows) // 2 + v, 0]


@inline
def _neighbour(rows: np.ndarray, rng: np.ndarray, v: int) -> int:
    """A random parent or child."""
    j = below(rng, _degree(rows, v))
    return rows[v, 1 + j] if j < rows[v, 0] else rows[len(rows) // 2 + v, 1 + j - rows[v, 0]]


@helper
def _plan_arc(plan: np.ndarray, rows: np.ndarray, tail: int, head: int) -> None:
    """Add the toggling of an arc to the plan."""
    slot = 1 if plan[HEADS, 0] and plan[HEADS, 1] != head else 0
    if slot == plan[HEADS, 0]:
        plan[HEADS, 0] += 1
        plan[HEADS, 1 + slot] = head
        for j in range(rows[head, 0] + 1):
            plan[slot, j] = rows[head, j]
    flip(plan, slot, tail)


@inline
def propose(walker: Walker, rows: np.ndarray, kind: int, a: int) -> float:
    """Write a move from `a` to the plan. Returns its proposal ratio, or 0 for no move."""
    rng, screen, plan = walker.rng, walker.screen, walker.plan
    plan[HEADS, 0] = 0
    draw = bits(rng)
    if kind == COLLIDER:  # two parents at once, for an interaction that neither shows alone
        triple = screen.triples[a, (draw & 255) % TRIPLES]
        _plan_arc(plan, rows, triple[0], a)
        _plan_arc(plan, rows, triple[1], a)
        return 1.0 if triple[0] != triple[1] else 0.0
    if kind != TOGGLE and _degree(rows, a) == 0:
        return 0.0
    b = draw_partner(screen, rng, a) if kind == TOGGLE else _neighbour(rows, rng, a)
    if kind in (TOGGLE, CHORD):
        a = _neighbour(rows, rng, a) if kind == CHORD else a
        tail, head = (a, b) if draw & 1 else (b, a)
        _plan_arc(plan, rows, tail, head)
        return 0.0 if a == b or holds(rows, tail, head) else 1.0
    inward = holds(rows, a, b)
    tail, head = (b, a) if inward else (a, b)
    _plan_arc(plan, rows, tail, head)
    if kind in (REVERSE, RESHUFFLE):
        _plan_arc(plan, rows, head, tail)
        if kind == REVERSE:
            return 1.0
        # Each other parent of either end goes to one end, the other, or both. This undoes a wrong collider in one step.
        degree = _degree(rows, a)
        grown = -plan[int(not inward), 0]
        for end, other in ((head, tail), (tail, head)):
            for j in range(1, rows[end, 0] + 1):
                x = rows[end, j]
                both = holds(rows, other, x)
                if x == tail or (both and end == tail):
                    continue
                draw >>= 2
                if draw & 2:
                    if draw & 1:
                        _plan_arc(plan, rows, x, end)
                    if not (both and draw & 1):
                        _plan_arc(plan, rows, x, other)
        return degree / (degree + grown + plan[int(not inward), 0])
    # a-b becomes a-c, mostly in the same direction: c is a neighbour of b, or any partner of a
    c = _neighbour(rows, rng, b) if kind == SLIDE else draw_partner(screen, rng, a)
    if c == a or holds(rows, a, c) or holds(rows, c, a):
        return 0.0
    tail, head = (c, a) if inward == (draw & 3 > 0) else (a, c)
    _plan_arc(plan, rows, tail, head)
    if kind == SLIDE:
        return _degree(rows, b) / (_degree(rows, c) + 1)
    return partner_chance(screen, a, b) / partner_chance(screen, a, c)


@helper
def _exchange(plan: np.ndarray, rows: np.ndarray) -> None:
    """Swap the planned parents with the graph's."""
    for slot in range(plan[HEADS, 0]):
        head = plan[HEADS, 1 + slot]
        for j in range(max(plan[slot, 0], rows[head, 0]) + 1):
            plan[slot, j], rows[head, j] = rows[head, j], plan[slot, j]


@inline
def _allowed(walker: Walker, rows: np.ndarray, slot: int, equivalent: bool) -> bool:
    """Check a variable's new parents, in `rows`, against its old ones in the plan."""
    plan, marks, stack = walker.plan, walker.marks, walker.queue[0]
    head = plan[HEADS, 1 + slot]
    for j in range(1, plan[slot, 0] + 1):
        x = plan[slot, j]
        if not (may_part(walker, x, head) or holds(rows, head, x) or holds(rows, x, head)):
            return False
    mark, height = fresh_marks(walker, 1), 0
    for j in range(1, rows[head, 0] + 1):
        x = rows[head, j]
        if not (equivalent or holds(plan, slot, x)):
            for i in range(1, rows[head, 0] + 1):  # Parents of one child are neighbours in the graph that is shown.
                if not may_join(walker, x, head if i == j else rows[head, i]):
                    return False
            marks[x], stack[height] = mark, x
            height += 1
    while height:  # Is the head an ancestor of a new parent?
        height -= 1
        v = stack[height]
        for j in range(1, rows[v, 0] + 1):
            x = rows[v, j]
            if x == head:
                return False
            if marks[x] != mark:
                marks[x], stack[height] = mark, x
                height += 1
    return True


@inline
def _covered(plan: np.ndarray, rows: np.ndarray) -> bool:
    """Whether the ends of the arc to reverse have the same other parents, so that the model stays as it is."""
    tail = plan[HEADS, 2]
    same = plan[0, 0] == rows[tail, 0]
    for j in range(1, plan[0, 0] + 1):
        same = same and plan[0, j] == rows[tail, j]
    return same


@helper
def walk(
    walker: Walker, rows: np.ndarray, status: np.ndarray, heat: Heat, region: int, count: int, moves: np.ndarray
) -> tuple[int, bool]:
    rules, plan, p = walker.rules, walker.plan, len(walker.region)
    for done in range(count):
        kind, start = pick_start(walker, region)
        moves[kind, 0] += 1
        ratio = propose(walker, rows, kind, start)
        heads = plan[HEADS, 0]
        if ratio == 0 or max(plan[0, 0], plan[heads - 1, 0]) >= rules.limit:
            continue
        equivalent = kind == REVERSE and _covered(plan, rows)
        score, arcs = 0.0, 0
        for term in range(0 if equivalent else 2 * heads):
            head = plan[HEADS, 1 + term // 2]
            sign, parents = (1, plan[term // 2]) if term & 1 else (-1, rows[head])
            score += sign * family_score(walker, parents, head)
            arcs += sign * parents[0]
        m = int(status[EDGES])
        prior = rules.by_edges[m + arcs] - rules.by_edges[m]
        if not accepts(walker, heat, score, prior, arcs, ratio):
            continue
        _exchange(plan, rows)
        allowed = True
        for slot in range(heads):
            allowed = allowed and _allowed(walker, rows, slot, equivalent)
        if not allowed:
            _exchange(plan, rows)
            continue
        add_to_status(status, score, prior, arcs, 0)
        moves[kind, 1] += 1
        full = False
        for term in range(2 * heads):  # the lists of children: out with the old, in with the new
            head = plan[HEADS, 1 + term // 2]
            parents = rows[head] if term & 1 else plan[term // 2]
            for j in range(1, parents[0] + 1):
                flip(rows, p + parents[j], head)
                full |= crowded(rows, p + parents[j])
        if full:
            return done + 1, True
    return count, False


@helper
def list_parents(rows: np.ndarray, parents: np.ndarray, queue: np.ndarray) -> bool:
    for v in range(len(parents)):
        if rows[v, 0] >= parents.shape[1]:
            return False
        for j in range(rows[v, 0] + 1):
            parents[v, j] = rows[v, j]
    return True


@helper
def admits(walker: Walker, rows: np.ndarray, parents: np.ndarray) -> bool:
    p, ready, waiting = len(parents), walker.queue[0], walker.queue[1]
    found = 0
    for v in range(p):
        waiting[v], ready[found] = rows[v, 0], v
        found += rows[v, 0] == 0
        if rows[v, 0] >= walker.rules.limit:
            return False
        for i in range(1, rows[v, 0] + 1):
            for j in range(1, i):
                if not may_join(walker, rows[v, i], rows[v, j]):
                    return False
    placed = 0
    while placed < found:  # There is no cycle if every variable can be placed after its parents.
        for child in rows[p + ready[placed], 1 : rows[p + ready[placed], 0] + 1]:
            waiting[child] -= 1
            ready[found] = child
            found += waiting[child] == 0
        placed += 1
    return found == p


DAG = Space(MOVES, True, *compile_space("dag", walk, list_parents, admits))
