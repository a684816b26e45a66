"""The compiled loop that all the models share: tempering, the regional search, and counting what is sampled.

Work is cut into visits, each some updates of one graph at one temperature. The cursor says where the loop is, even
within a visit, so a run can stop after any number of updates and carry on as if it had not.

A model supplies three helpers:

    walk(walker, rows, status, heat, region, count, moves) -> (updates made, whether a row is running out of room)
    list_parents(rows, parents, queue) -> whether the graph could be written as rows of parents
    admits(walker, rows, parents) -> whether a graph that a jump has made is one of the model's
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bfviz.engine.jit import helper, inline, kernel
from bfviz.engine.mcmc.regions import STEPS, choose_region, cooling
from bfviz.engine.mcmc.tally import Tally, nearly_full, record
from bfviz.engine.moves import jumps
from bfviz.engine.moves.state import EDGES, PRIOR, RANK, SCORE, Heat, Walker, accepts
from bfviz.engine.rng import below, bits, uniform
from bfviz.engine.scores.cliques import set_score

BEST, BASE, SCOUT, FIRST_RUNG = range(4)  # the best graph so far, the search's before and after, then the ladder's
RIVAL = 2.0  # a graph whose log posterior is this close to the best ought to turn up among the samples
JUMP_GAP = 5.0  # two that are this close to each other are worth a jump

CURSOR = np.dtype(
    [
        ("searching", "i8"),
        ("left", "i8"),  # updates left in this visit
        ("step", "i8"),  # this visit's place in the scan of the ladder, or in the cooling of a region
        ("batch", "i8"),
        ("stride", "i8"),  # updates in a visit to a rung
        ("cold_visits", "i8"),  # in each scan
        ("scans", "i8"),
        ("trips", "i8"),  # of a graph from the coldest rung to the hottest and back
        ("region", "i8"),  # how many variables are melted; 0 for all
        ("effort", "i8"),  # updates in each step of cooling
        ("melt", "f8"),  # the inverse temperature that cooling starts from
        ("bonus", "f8"),  # for each edge, while the region is hot
        ("slack", "f8"),  # the typical loss in log posterior that the search puts up with
        ("found", "f8"),  # what this search has added to the best log posterior
        ("scouting", "i8"),  # whether to note rivals in the tally, with no weight
        ("hottest", "f8"),  # one at which even the strongest edge melts
    ]
)
RUNG = np.dtype([("beta", "f8"), ("graph", "i8"), ("rejections", "f8")])


class Replicas(NamedTuple):
    rows: np.ndarray  # (graphs, rows, width)
    status: np.ndarray  # (graphs, 4)
    heading: np.ndarray  # (graphs,) 1 after the coldest rung, 2 after the hottest too
    ladder: np.ndarray  # (rungs,) of RUNG, coldest first
    cursor: np.ndarray  # (1,) of CURSOR
    moves: np.ndarray  # (2, kinds, 2): at the true temperature and at others, proposed and accepted
    jumps: np.ndarray
    parents: np.ndarray  # scratch: (p, WIDTH)
    trial: np.ndarray  # scratch: a status


@inline
def pick_start(walker: Walker, region: int) -> tuple[int, int]:
    """The kind of the next move, and the variable that it starts from."""
    draw = bits(walker.rng)
    share = draw >> 8 & 0xFFFFFFFFFF
    start = walker.region[share * region >> 40] if region else share * len(walker.region) >> 40
    return walker.kinds[draw & 255], start


@inline
def family_score(walker: Walker, parents: np.ndarray, v: int) -> float:
    """f(parents + v) - f(parents), for a row of parents."""
    k, members = parents[0], walker.shared
    for j in range(k):
        members[j] = parents[j + 1]
    members[k] = v
    total = 0.0
    for size in range(max(k, 2), k + 2):
        total = set_score(walker.score, members, size) - total
    return total


@helper
def _copy(rows: np.ndarray, status: np.ndarray, source: int, target: int) -> None:
    for v in range(rows.shape[1]):
        for j in range(rows[source, v, 0] + 1):
            rows[target, v, j] = rows[source, v, j]
    for j in range(status.shape[1]):
        status[target, j] = status[source, j]


@inline
def _lead(status: np.ndarray, graph: int) -> float:
    """How far a graph's log posterior is above the best one's."""
    return status[graph, SCORE] + status[graph, PRIOR] - status[BEST, SCORE] - status[BEST, PRIOR]


@inline
def _swap(walker: Walker, replicas: Replicas, cursor: Any) -> None:
    """Non-reversible parallel tempering (Syed et al. 2022): even and odd neighbours swap in turn."""
    ladder, status, heading = replicas.ladder, replicas.status, replicas.heading
    for i in range(len(ladder) - 1):
        colder, hotter = ladder[i].graph, ladder[i + 1].graph
        gap = status[hotter, SCORE] - status[colder, SCORE]
        chance = math.exp(min((ladder[i].beta - ladder[i + 1].beta) * gap, 0.0))
        ladder[i].rejections += 1 - chance
        if (i + cursor.scans) & 1 and uniform(walker.rng) < chance:
            ladder[i].graph, ladder[i + 1].graph = hotter, colder
    cursor.scans += 1
    cursor.trips += heading[ladder[0].graph] == 2
    heading[ladder[0].graph] = 1
    if heading[ladder[-1].graph] == 1:
        heading[ladder[-1].graph] = 2


@helper
def _total(walker: Walker, parents: np.ndarray, status: np.ndarray) -> float:
    """Work out the status of a graph given as rows of parents. Returns the score of its strongest family."""
    rules = walker.rules
    score = prior = strongest = 0.0
    edges = rank = 0
    for v in range(len(parents)):
        gain = family_score(walker, parents[v], v)
        score, strongest = score + gain, max(strongest, gain)
        prior += rules.by_parents[parents[v, 0]]
        edges, rank = edges + parents[v, 0], rank + (parents[v, 0] > 0)
    status[SCORE], status[PRIOR] = score, prior + rules.by_rank[rank] + rules.by_edges[edges]
    status[EDGES], status[RANK] = edges, rank
    return strongest


@inline
def _jump(
    list_parents: Callable, admits: Callable, walker: Walker, replicas: Replicas, rows: np.ndarray, status: np.ndarray
) -> bool:
    """Try one of the learnt jumps. Returns whether a row is running out of room."""
    chosen = replicas.jumps[1 + below(walker.rng, jumps.known(replicas.jumps))]
    if not jumps.applies(chosen, rows):
        return False
    cramped, parents, trial = jumps.make(chosen, rows), replicas.parents, replicas.trial
    replicas.moves[0, -1, 0] += 1
    if list_parents(rows, parents, walker.queue) and admits(walker, rows, parents):
        _total(walker, parents, trial)
        if accepts(walker, Heat(1.0, 1.0, 0.0), trial[SCORE] - status[SCORE], trial[PRIOR] - status[PRIOR], 0, 1.0):
            for j in range(len(status)):
                status[j] = trial[j]
            replicas.moves[0, -1, 1] += 1
            return cramped
    jumps.make(chosen, rows)
    return False


def compile_space(name: str, walk: Callable, list_parents: Callable, admits: Callable) -> tuple[Callable, Callable]:
    """The `advance` and `measure` kernels around one model's moves."""

    def advance(walker: Walker, replicas: Replicas, tally: Tally, count: int) -> tuple[int, bool]:
        """Make `count` updates, or fewer if rows or tally need room first. Returns how many, and whether they do."""
        rows, status, ladder, cursor = replicas.rows, replicas.status, replicas.ladder, replicas.cursor[0]
        done, cramped = 0, False
        while done < count and not cramped:
            rung = max(cursor.step - cursor.cold_visits + 1, 0)
            if cursor.searching:
                if cursor.left == 0 and cursor.step == 0:
                    choose_region(walker, rows[SCOUT], cursor)
                heat, graph, region, length = cooling(cursor), SCOUT, cursor.region, cursor.effort
            else:
                heat, graph, region, length = Heat(ladder[rung].beta, 1.0, 0.0), ladder[rung].graph, 0, cursor.stride
            if cursor.left == 0:
                cursor.left = length
            share, moves = min(cursor.left, count - done), replicas.moves[int(heat.score != 1)]
            made, cramped = walk(walker, rows[graph], status[graph], heat, region, share, moves)
            done += made
            cursor.left -= made
            if cursor.left:
                continue
            cursor.step += 1
            lead = _lead(status, graph)
            if lead > 1e-6:
                cursor.found += lead * cursor.searching
                _copy(rows, status, graph, BEST)
            frozen = cursor.searching and cursor.step == STEPS
            if rung == 0 and not cursor.searching and jumps.known(replicas.jumps):
                cramped |= _jump(list_parents, admits, walker, replicas, rows[graph], status[graph])
            if (frozen and cursor.scouting and lead > -RIVAL) or (rung == 0 and not cursor.searching):
                list_parents(rows[graph], replicas.parents, walker.queue)
                record(tally, replicas.parents, cursor.batch, 1.0 - cursor.searching)
                cramped |= nearly_full(tally)
            if frozen:
                cursor.step = 0
                gain = _lead(status, SCOUT) - _lead(status, BASE)
                if abs(gain) < JUMP_GAP and cursor.slack < JUMP_GAP:
                    jumps.learn(replicas.jumps, rows[BASE], rows[SCOUT])
                kept = gain > cursor.slack * math.log(uniform(walker.rng)) - 1e-6
                _copy(rows, status, SCOUT if kept else BASE, BASE if kept else SCOUT)
            elif not cursor.searching and cursor.step == cursor.cold_visits + len(ladder) - 1:
                cursor.step = 0
                _swap(walker, replicas, cursor)
        return done, cramped

    def measure(walker: Walker, rows: np.ndarray, status: np.ndarray, parents: np.ndarray) -> float:
        """Work out a graph's status and parents afresh. Returns as `_total`, or -1 if it is not one of the model's."""
        if list_parents(rows, parents, walker.queue) and admits(walker, rows, parents):
            return _total(walker, parents, status)
        return -1.0

    for function in (advance, measure):  # numba files compiled code by name
        function.__qualname__ = f"{name}_{function.__name__}"
    return kernel(advance), kernel(measure)
