"""The compiled loop of the pairwise model. Each of its moves toggles some pairs, and one rule accepts them all.

An update follows the next entry of a fixed schedule, which the count of updates indexes. So a run may stop after any
number of them and carry on as if it had not.
"""

import math
from typing import NamedTuple

import numpy as np

from bfviz.engine.jit import inline, kernel
from bfviz.engine.pairwise.brackets import Brackets
from bfviz.engine.pairwise.prior import PairPrior, odds_of_one_more, term
from bfviz.engine.pairwise.score import Fits, Regressions, Trial, linked, lists, place_in, refit, score_after
from bfviz.engine.rng import below, bits, uniform

MOVES = ("toggle", "move an end", "add or drop", "jump")
TOGGLE, MOVE_END, ADD_OR_DROP, JUMP = range(4)
# The counters: edges in the graph, those that touch no hub, refits so far, and variables that await one.
EDGES, ORDINARY, STAMP, STALE = range(4)


class Target(NamedTuple):
    """The posterior: half of every variable's score, as each edge is tested from both ends, and the log prior."""

    data: Regressions
    brackets: Brackets
    prior: PairPrior


class Walker(NamedTuple):
    """All that moves need beside the graph."""

    rng: np.ndarray
    schedule: np.ndarray  # a candidate's number for a toggle, or minus the number of another move
    jumps: np.ndarray
    counters: np.ndarray
    stale: np.ndarray  # the variables whose neighbours have changed since they were fitted
    stamps: np.ndarray  # (p,) the count of refits when each variable was last fitted
    memo: np.ndarray  # (c, 2, 2): for each end of a candidate, the change in its score by a toggle, and its stamp then
    sums: np.ndarray  # (c, 2): each candidate's conditional probabilities added up, and how many
    moves: np.ndarray  # (kinds, 2): proposed and accepted
    pairs: np.ndarray  # scratch: those that the move in hand toggles
    plan: np.ndarray  # scratch: the same by variable, a row each: the variable, a count, and that many others


# Each move writes its pairs, and returns their number, or 0 for no move, and the chance of the way back over the way
# there.


@inline
def _add_or_drop(fits: Fits, rng: np.ndarray, pairs: np.ndarray) -> tuple[int, float]:
    """Join a random variable to any other, or part it from a random neighbour. This reaches every pair."""
    p = len(fits.degree)
    a = pairs[0, 0] = below(rng, p)
    if bits(rng) & 1:
        b = pairs[0, 1] = (a + 1 + below(rng, p - 1)) % p
        return 1 - linked(fits, a, b), _chance_to_pick(fits, a, b, 1) * (p - 1) / 2
    if fits.degree[a] == 0:
        return 0, 1.0
    b = pairs[0, 1] = _any_neighbour(fits, rng, a)
    return 1, 2 / (p - 1) / _chance_to_pick(fits, a, b, 0)


@inline
def _chance_to_pick(fits: Fits, a: int, b: int, more: int) -> float:
    """An edge from the list of one end, added to that from the other's, once each is longer by `more`."""
    return lists(fits, a, b) / max(fits.degree[a] + more, 1) + lists(fits, b, a) / max(fits.degree[b] + more, 1)


@inline
def _move_end(fits: Fits, rng: np.ndarray, pairs: np.ndarray) -> tuple[int, float]:
    """Turn an edge v-u into v-w, where w is a neighbour of u. For a way back, both or neither must be hubs."""
    v = pairs[0, 0] = pairs[1, 0] = below(rng, len(fits.degree))
    if fits.degree[v] == 0:
        return 0, 1.0
    u = pairs[0, 1] = _any_neighbour(fits, rng, v)
    if fits.degree[u] == 0:
        return 0, 1.0
    w = pairs[1, 1] = _any_neighbour(fits, rng, u)
    refused = w == v or fits.hubs[w] != fits.hubs[u] or linked(fits, v, w)
    return (0 if refused else 2), fits.degree[u] / max(fits.degree[w] + lists(fits, w, v), 1)


@inline
def _jump(fits: Fits, rng: np.ndarray, pairs: np.ndarray, jumps: np.ndarray) -> tuple[int, float]:
    """Make one of the learnt jumps, if the graph is at either end of it."""
    jump, count, as_marked = jumps[below(rng, len(jumps))], 0, 0
    while count < len(jump) and jump[count, 0] >= 0:
        pairs[count, 0], pairs[count, 1] = jump[count, 0], jump[count, 1]
        as_marked += linked(fits, jump[count, 0], jump[count, 1]) == jump[count, 2]
        count += 1
    return (0 if 0 < as_marked < count else count), 1.0


@inline
def _any_neighbour(fits: Fits, rng: np.ndarray, v: int) -> int:
    return fits.neighbours[fits.start[v] + below(rng, fits.degree[v])]


@inline
def _add_to_plan(plan: np.ndarray, rows: int, v: int, other: int) -> int:
    """Note that v is to lose or gain `other`. Returns how many of the plan's rows are then in use."""
    row = 0
    while row < rows and plan[row, 0] != v:
        row += 1
    count = plan[row, 1] if row < rows else 0
    plan[row, 0], plan[row, 1], plan[row, 2 + count] = v, count + 1, other
    return max(rows, row + 1)


@inline
def _toggle_neighbour(fits: Fits, v: int, other: int) -> None:
    neighbours, end = fits.neighbours, fits.start[v] + fits.degree[v]
    place = place_in(neighbours, fits.start[v], end, other)
    if place < end and neighbours[place] == other:
        for later in range(place, end - 1):
            neighbours[later] = neighbours[later + 1]
        fits.degree[v] -= 1
    else:
        for later in range(place, end + 1):
            neighbours[later], other = other, neighbours[later]
        fits.degree[v] += 1


@kernel
def advance(
    target: Target, fits: Fits, trial: Trial, walker: Walker, clock: int, count: int, heat: float, least_odds: float
) -> int:
    """Make `count` updates, or fewer if a regression needs more room, which leaves it stale. Returns how many.

    The score is multiplied by `heat`, and a move is refused if its odds are below `least_odds`. Sampling needs 1 and 0.
    """
    data, brackets, prior = target
    counters, pairs, plan, rng = walker.counters, walker.pairs, walker.plan, walker.rng
    position, done = clock % len(walker.schedule), 0
    while counters[STALE] or done < count:
        # A stale variable goes through the loop as a move that changes nothing, so `score_after` is compiled once.
        refitting, kind, candidate, toggled, ratio, rows = counters[STALE] > 0, TOGGLE, -1, 0, 1.0, 0
        if refitting:
            v = plan[0, 0] = walker.stale[counters[STALE] - 1]
            if not refit(data, fits, trial, v):
                break
            counters[STALE] -= 1
            counters[STAMP] += 1
            walker.stamps[v], plan[0, 1], rows = counters[STAMP], 0, 1
        else:
            entry = walker.schedule[position]
            position, done = (position + 1 if position + 1 < len(walker.schedule) else 0), done + 1
            kind, candidate = max(-entry, TOGGLE), max(entry, -1)
            walker.moves[kind, 0] += 1
            if kind == TOGGLE:
                pairs[0, 0], pairs[0, 1], toggled = prior.candidates[candidate, 0], prior.candidates[candidate, 1], 1
            elif kind == MOVE_END:
                toggled, ratio = _move_end(fits, rng, pairs)
            elif kind == ADD_OR_DROP:
                toggled, ratio = _add_or_drop(fits, rng, pairs)
            else:
                toggled, ratio = _jump(fits, rng, pairs, walker.jumps)

        edges, ordinary, terms, density = counters[EDGES], counters[ORDINARY], 0.0, 1.0
        for pair in range(toggled):
            a, b = pairs[pair, 0], pairs[pair, 1]
            own = prior.terms[candidate] if candidate >= 0 else term(prior, a, b)
            step = -1 if linked(fits, a, b) else 1
            edges, terms = edges + step, terms + step * own
            if not (prior.hubs[a] or prior.hubs[b]):
                one_more = odds_of_one_more(prior, min(ordinary, ordinary + step))
                ordinary, density = ordinary + step, (density * one_more if step > 0 else density / one_more)
            for v, other in ((a, b), (b, a)):
                if lists(fits, v, other):
                    rows = _add_to_plan(plan, rows, v, other)

        change = 0.0
        for row in range(rows):
            v = plan[row, 0]
            if candidate >= 0 and walker.memo[candidate, row, 1] == walker.stamps[v]:
                change += walker.memo[candidate, row, 0]
                continue
            score = score_after(data, brackets, fits, trial, v, plan[row, 2 : 2 + plan[row, 1]])
            if refitting:
                fits.scores[v] = score
            elif candidate >= 0:
                walker.memo[candidate, row, 0], walker.memo[candidate, row, 1] = (
                    score - fits.scores[v],
                    walker.stamps[v],
                )
            change += score - fits.scores[v]
        if not toggled:
            continue

        log_odds = heat * change / 2 + terms
        odds = density * math.exp(min(log_odds, 200.0)) if log_odds > -50 else 0.0
        if candidate >= 0:
            walker.sums[candidate, 0] += (odds if edges > counters[EDGES] else 1.0) / (1 + odds)
            walker.sums[candidate, 1] += 1
        if odds > least_odds and uniform(rng) < odds * ratio:
            walker.moves[kind, 1] += 1
            counters[EDGES], counters[ORDINARY], counters[STALE] = edges, ordinary, rows
            for row in range(rows):
                walker.stale[row] = plan[row, 0]
                for other in plan[row, 2 : 2 + plan[row, 1]]:
                    _toggle_neighbour(fits, plan[row, 0], other)
    return done


@kernel
def list_edges(fits: Fits, out: np.ndarray) -> None:
    """Write the graph's edges, each with its smaller end first. With no hubs they are in order."""
    count = 0
    for v in range(len(fits.degree)):
        for u in fits.neighbours[fits.start[v] : fits.start[v] + fits.degree[v]]:
            if u > v or not lists(fits, u, v):
                out[count, 0], out[count, 1] = min(u, v), max(u, v)
                count += 1
