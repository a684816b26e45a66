"""A quick search for a good graph, through orders of the variables (after Teyssier and Koller 2005).

Given an order, each variable climbs to good parents among those before it. A move takes one variable out of the order
and puts it back where the graph scores best, which can turn many arcs at once.
"""

import math
from typing import NamedTuple

import numpy as np

from bfviz.engine.directed.families import BARRED, Score, child_key, fresh_score, parent_key
from bfviz.engine.directed.rows import copy_row, depths, has_parent, merged, toggle
from bfviz.engine.jit import kernel
from bfviz.engine.rng import uniform

ALONE = -1  # in place of the second variable of a change
MOST_GAINED = 2  # parents in one climb. A variable without its true parents would try ever more others, which is slow.
MOST_SLOTS = 10  # A hub tries about this many of its places, beside the first and its present one.


class Ordering(NamedTuple):
    """A graph with an order that fits it, and the changes that each family may try."""

    graph: np.ndarray
    places: np.ndarray  # (p,) A parent's is below its child's.
    first: np.ndarray  # (p + 1,) where each variable's changes begin
    changes: np.ndarray  # (any, 2): one or two parents to toggle. If u is among v's alone, v is among u's alone.
    near: np.ndarray  # scratch: the moving variable's partners, in order
    slots: np.ndarray  # scratch: places for it before, between and after them
    rows: np.ndarray  # scratch: (3, partners + 1, width), the rows of parents named below
    scores: np.ndarray  # scratch: (3, partners + 1), theirs
    trial: np.ndarray  # scratch: a row


OWN, BEFORE, AFTER = range(3)  # the moving variable's parents in each slot; a partner's if it is before that, or after


def make_ordering(graph: np.ndarray, pairs: np.ndarray, triples: np.ndarray, rng: np.random.Generator) -> Ordering:
    """Arcs may join the (m, 2) `pairs`, which hold the graph's. One of each of the `triples` may take both others."""
    p, width = graph.shape
    triples = np.concatenate([np.roll(triples, shift, axis=1) for shift in range(3)])
    pairs = np.r_[pairs, triples[:, :2]]
    pairs = np.column_stack(np.divmod(np.unique(np.r_[pairs @ [p, 1], pairs @ [1, p]]), p))
    changes = np.r_[np.c_[pairs, np.full(len(pairs), ALONE)], triples]
    changes = changes[np.argsort(changes[:, 0], kind="stable")]
    first = np.searchsorted(changes[:, 0], np.arange(p + 1))
    most = np.diff(first).max() + 1
    return Ordering(
        graph=graph.copy(),
        places=np.lexsort([rng.random(p), depths(graph)]).argsort().astype(float),  # type: ignore[arg-type]
        first=first,
        changes=changes[:, 1:].copy(),
        near=np.zeros(most, np.int64),
        slots=np.zeros(most),
        rows=np.zeros((3, most, width + 2), np.int64),
        scores=np.zeros((3, most)),
        trial=np.zeros(width + 2, np.int64),
    )


def move_variables(
    ordering: Ordering, score: Score, variables: np.ndarray, price: float, heat: float, rng: np.ndarray
) -> None:
    """Move each of these in turn. Each arc costs `price`, and a loss of about `heat` is put up with."""
    _move_variables(ordering, score, variables, price, heat, rng)
    ordering.places[:] = np.argsort(ordering.places, kind="stable").argsort()  # Halved gaps would run out of digits.


@merged
def _climb(ordering: Ordering, score: Score, v: int, row: np.ndarray, price: float) -> float:
    """Drop the parents that come after v, then make the best change while one gains. Returns the score, less prices."""
    places, trial, cache = ordering.places, ordering.trial, score.cache
    key, count = child_key(v), 0
    most = row[0] + MOST_GAINED
    for j in range(1, row[0] + 1):
        if places[row[j]] < places[v]:
            count += 1
            row[count], key = row[j], key + parent_key(row[j])
    row[0] = count
    while True:
        best, best_key, best_change = 2 * BARRED, key, -1
        for change in range(ordering.first[v] - 1, ordering.first[v + 1]):  # The first turn is for no change.
            size = 0 if change < ordering.first[v] else 1 + (ordering.changes[change, 1] != ALONE)
            new_key, count, possible = key, row[0], True
            for j in range(size):
                u = ordering.changes[change, j]
                sign = -1 if has_parent(row, u) else 1
                new_key, count = new_key + sign * parent_key(u), count + sign
                possible &= places[u] < places[v]
            if not possible or count > most:
                continue
            entry = cache[new_key & len(cache) - 1]
            if entry.key != new_key:
                copy_row(row, trial)
                for j in range(size):
                    toggle(trial, ordering.changes[change, j])
                entry.key, entry.score = new_key, fresh_score(score, v, trial)
            if entry.score - price * count > best + 1e-5:
                best, best_key, best_change = entry.score - price * count, new_key, change
        if best_key == key:
            return best
        key = best_key
        for u in ordering.changes[best_change]:
            if u != ALONE:
                toggle(row, u)


@merged
def _list_slots(ordering: Ordering, v: int, rng: np.ndarray) -> int:
    """Sort the partners of v by place, choose a place in each gap between them, and return how many they are."""
    places, near, count = ordering.places, ordering.near, 0
    for change in range(ordering.first[v], ordering.first[v + 1]):
        if ordering.changes[change, 1] == ALONE:
            u, j = ordering.changes[change, 0], count
            while j and places[near[j - 1]] > places[u]:
                near[j], j = near[j - 1], j - 1
            near[j], count = u, count + 1
    for j in range(count + 1):
        low = places[near[j - 1]] if j else (places[near[0]] if count else 0.0) - 1
        high = places[near[j]] if j < count else low + 1
        ordering.slots[j] = low + (high - low) * (0.25 + uniform(rng) / 2)
    return count


@kernel
def _move_variables(
    ordering: Ordering, score: Score, variables: np.ndarray, price: float, heat: float, rng: np.ndarray
) -> None:
    graph, rows, scores, near = ordering.graph, ordering.rows, ordering.scores, ordering.near
    for v in variables:
        count, present = _list_slots(ordering, v, rng), 0
        for j in range(count):
            present += ordering.places[near[j]] < ordering.places[v]
        for kind in range(3):
            for j in range(count + (kind == OWN)):
                u = v if kind == OWN else near[j]
                if kind == OWN and 0 < j != present and uniform(rng) * count > MOST_SLOTS:
                    scores[OWN, j] = 4 * BARRED
                    continue
                ordering.places[v] = ordering.slots[j + (kind == BEFORE)]
                copy_row(graph[u], rows[kind, j])
                scores[kind, j] = _climb(ordering, score, u, rows[kind, j], price)
        best, chosen, partners = -math.inf, 0, 0.0
        for j in range(count + 1):
            # Gumbel noise makes the best slot a draw by the slots' odds at this heat.
            value = scores[OWN, j] + partners - heat * math.log(1e-300 - math.log(uniform(rng) + 1e-300))
            if value > best:
                best, chosen = value, j
            partners += scores[BEFORE, j] - scores[AFTER, j]
        ordering.places[v] = ordering.slots[chosen]
        copy_row(rows[OWN, chosen], graph[v])
        for j in range(count):
            copy_row(rows[BEFORE if j < chosen else AFTER, j], graph[near[j]])
