"""The compiled loop of the pairwise model, and its three moves.

An update follows the next entry of a fixed schedule, which the count of updates indexes. So a run may stop after any
number of them and carry on as if it had not.
"""

import math
from typing import NamedTuple

import numpy as np

from bfviz.engine.jit import inline, kernel
from bfviz.engine.pairwise.brackets import Brackets
from bfviz.engine.pairwise.prior import PairPrior, odds_of_one_more, term
from bfviz.engine.pairwise.score import NOBODY, Fits, Regressions, Trial, place_in, refit, score_after
from bfviz.engine.rng import below, bits, uniform

MOVES = ("toggle", "move an end", "add or drop")
TOGGLE, MOVE_END, ADD_OR_DROP = range(3)
EDGES, STAMP, STALE = range(3)  # the counters: edges in the graph, refits so far, and variables that await one


class Target(NamedTuple):
    """The posterior: half of every variable's score, as each edge is tested from both ends, and the log prior."""

    data: Regressions
    brackets: Brackets
    prior: PairPrior


class Walker(NamedTuple):
    """All that changes as a graph is walked, beside its `Fits`."""

    rng: np.ndarray
    schedule: np.ndarray  # a candidate's number for a toggle, or minus the number of another move
    counters: np.ndarray
    stale: np.ndarray  # the variables whose neighbours have changed since they were fitted
    stamps: np.ndarray  # (p,) the count of refits when each variable was last fitted
    memo: np.ndarray  # (c, 2, 2): for each end of a candidate, the change in its score by a toggle, and its stamp then
    sums: np.ndarray  # (c, 2): each candidate's conditional probabilities added up, and how many
    moves: np.ndarray  # (kinds, 2): proposed and accepted
    plan: np.ndarray  # scratch: (3, 3), a row for each variable that a move changes: it, who leaves, and who joins
    gained: np.ndarray  # (1,) what the moves have added to the log posterior


@inline
def _linked(fits: Fits, a: int, b: int) -> bool:
    end = fits.start[a] + fits.degree[a]
    place = place_in(fits.neighbours, fits.start[a], end, b)
    return place < end and fits.neighbours[place] == b


@inline
def _any_neighbour(fits: Fits, rng: np.ndarray, v: int) -> int:
    return fits.neighbours[fits.start[v] + below(rng, fits.degree[v])]


@inline
def _plan(plan: np.ndarray, row: int, v: int, leaving: int, joining: int) -> None:
    plan[row, 0], plan[row, 1], plan[row, 2] = v, leaving, joining


@inline
def _add_or_drop(fits: Fits, rng: np.ndarray) -> tuple[int, int, float]:
    """Join a random variable to any other, or part it from a random neighbour. This reaches every pair.

    Returns the pair, and the chance of the way back over the way there, which is 0 if there is no move.
    """
    p = len(fits.degree)
    a, adding = below(rng, p), bits(rng) & 1
    if adding:
        b = (a + 1 + below(rng, p - 1)) % p
        if _linked(fits, a, b):
            return a, b, 0.0
        return a, b, (1 / (fits.degree[a] + 1) + 1 / (fits.degree[b] + 1)) * (p - 1) / 2
    if fits.degree[a] == 0:
        return a, a, 0.0
    b = _any_neighbour(fits, rng, a)
    return a, b, 2 / (p - 1) / (1 / fits.degree[a] + 1 / fits.degree[b])


@inline
def _move_end(fits: Fits, rng: np.ndarray) -> tuple[int, int, int, float]:
    """Turn an edge v-u into v-w, where w is a neighbour of u. Returns v, u, w and the ratio, as above."""
    v = below(rng, len(fits.degree))
    if fits.degree[v] == 0:
        return v, v, v, 0.0
    u = _any_neighbour(fits, rng, v)
    w = _any_neighbour(fits, rng, u)
    if w == v or _linked(fits, v, w):
        return v, u, w, 0.0
    return v, u, w, fits.degree[u] / (fits.degree[w] + 1)


@inline
def _relink(fits: Fits, v: int, leaving: int, joining: int) -> None:
    start, neighbours = fits.start[v], fits.neighbours
    if leaving != NOBODY:
        fits.degree[v] -= 1
        for place in range(place_in(neighbours, start, start + fits.degree[v], leaving), start + fits.degree[v]):
            neighbours[place] = neighbours[place + 1]
    if joining != NOBODY:
        place = start + fits.degree[v]
        while place > start and neighbours[place - 1] > joining:
            neighbours[place] = neighbours[place - 1]
            place -= 1
        neighbours[place] = joining
        fits.degree[v] += 1


@kernel
def advance(
    target: Target, fits: Fits, trial: Trial, walker: Walker, clock: int, count: int, heat: float, least_odds: float
) -> int:
    """Make `count` updates, or fewer if a regression needs more room, which leaves it stale. Returns how many.

    The score is multiplied by `heat`, and a move is refused if its odds are below `least_odds`. Sampling needs 1 and 0.
    """
    data, brackets, prior = target
    counters, plan, rng = walker.counters, walker.plan, walker.rng
    position, done = clock % len(walker.schedule), 0
    while True:
        # Refitting shares the loop below, so that `score_after` is compiled once.
        refitting, candidate, kind, changed = counters[STALE] > 0, -1, TOGGLE, 0
        ratio = density = 1.0
        terms, step = 0.0, 0
        if refitting:
            v = walker.stale[counters[STALE] - 1]
            if not refit(data, fits, trial, v):
                return done
            counters[STALE] -= 1
            counters[STAMP] += 1
            walker.stamps[v], changed = counters[STAMP], 1
            _plan(plan, 0, v, NOBODY, NOBODY)
        elif done == count:
            return done
        else:
            entry = walker.schedule[position]
            position, done = (position + 1 if position + 1 < len(walker.schedule) else 0), done + 1
            kind, candidate = max(-entry, TOGGLE), max(entry, -1)
            walker.moves[kind, 0] += 1
            if kind == MOVE_END:
                v, u, w, ratio = _move_end(fits, rng)
                if ratio == 0:
                    continue
                terms, changed = term(prior, v, w) - term(prior, v, u), 3
                _plan(plan, 0, v, u, w)
                _plan(plan, 1, u, v, NOBODY)
                _plan(plan, 2, w, NOBODY, v)
            else:
                if kind == TOGGLE:
                    a, b, terms = prior.candidates[candidate, 0], prior.partners[candidate], prior.terms[candidate]
                else:
                    a, b, ratio = _add_or_drop(fits, rng)
                    if ratio == 0:
                        continue
                    terms = term(prior, a, b)
                step, changed = (-1 if _linked(fits, a, b) else 1), 2
                density = odds_of_one_more(prior, counters[EDGES] + min(step, 0))
                if step < 0:
                    terms, density = -terms, 1 / density
                _plan(plan, 0, a, b if step < 0 else NOBODY, b if step > 0 else NOBODY)
                _plan(plan, 1, b, a if step < 0 else NOBODY, a if step > 0 else NOBODY)

        change = 0.0
        for row in range(changed):
            v = plan[row, 0]
            if candidate >= 0 and walker.memo[candidate, row, 1] == walker.stamps[v]:
                change += walker.memo[candidate, row, 0] / 2
                continue
            score = score_after(data, brackets, fits, trial, v, plan[row, 1], plan[row, 2])
            if refitting:
                fits.scores[v] = score
            elif candidate >= 0:
                walker.memo[candidate, row, 0], walker.memo[candidate, row, 1] = score - fits.scores[v], walker.stamps[v]
            change += (score - fits.scores[v]) / 2
        if refitting:
            continue

        log_odds = heat * change + terms
        odds = density * math.exp(min(log_odds, 60.0)) if log_odds > -40 else 0.0
        if candidate >= 0:
            walker.sums[candidate, 0] += (odds if step > 0 else 1.0) / (1 + odds)
            walker.sums[candidate, 1] += 1
        if odds > least_odds and uniform(rng) < odds * ratio:
            walker.moves[kind, 1] += 1
            walker.gained[0] += change + terms + math.log(density)
            counters[EDGES] += step
            counters[STALE] = changed
            for row in range(changed):
                _relink(fits, plan[row, 0], plan[row, 1], plan[row, 2])
                walker.stale[row] = plan[row, 0]


@kernel
def list_edges(fits: Fits, out: np.ndarray) -> None:
    """Write the graph's edges in order, each with its smaller end first."""
    count = 0
    for v in range(len(fits.degree)):
        for u in fits.neighbours[fits.start[v] : fits.start[v] + fits.degree[v]]:
            if u > v:
                out[count, 0], out[count, 1] = v, u
                count += 1
