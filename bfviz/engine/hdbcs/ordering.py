"""HdBCS's second and third steps: an ordering from a dependency network, then annealed swaps of neighbours in it.

An ordering is a position for each variable, and a variable's parents are candidates at lower positions. `build` and
`sweep` work from step `start` until the work reaches `until`, and return the step that they got to.
"""

import math
from typing import NamedTuple

import numpy as np

from bfviz.engine.hdbcs.filtering import Candidates
from bfviz.engine.hdbcs.score import Searcher, change, climb, copy_row, place_of, survey
from bfviz.engine.jit import helper, inline, kernel
from bfviz.engine.moves.screen import make_room
from bfviz.engine.rng import uniform
from bfviz.engine.scores.table import WIDTH


class Dag(NamedTuple):
    positions: np.ndarray  # (p,) between 0 and p + 1; 0 until placed
    parents: np.ndarray  # (p, WIDTH) rows
    scores: np.ndarray  # (p,) of those rows
    costs: np.ndarray  # (p, WIDTH) while placing: what each regression would lose without each of its parents
    losses: np.ndarray  # (p,) while placing: those costs, summed by parent; infinite once placed
    rng: np.ndarray


class Trial(NamedTuple):
    """Scratch for moving one variable past its candidates. Gap i is the one before candidate i."""

    others: np.ndarray  # the candidates, in order
    edges: np.ndarray  # minus their positions
    rows: np.ndarray  # (2, gaps, WIDTH): the variable's row in each gap, and each candidate's once it has been passed
    scores: np.ndarray  # (3, gaps): of those rows, and then the change in the total


def make_dag(p: int, rng: np.ndarray) -> Dag:
    return Dag(np.zeros(p), np.zeros((p, WIDTH), np.int32), np.zeros(p), np.zeros((p, WIDTH)), np.zeros(p), rng)


def make_trial(p: int) -> Trial:
    return Trial(np.zeros(p, np.int64), np.zeros(p), np.zeros((2, p, WIDTH), np.int32), np.zeros((3, p)))


@helper
def _offer(searcher: Searcher, candidates: Candidates, dag: Dag, v: int, without: int) -> int:
    """Fill the pool with the candidates that do not come after v, leaving one out. Returns their number."""
    size = 0
    for u in candidates.others[candidates.starts[v] : candidates.starts[v + 1]]:
        searcher.pool[size] = u
        size += dag.positions[u] <= dag.positions[v] and u != without
    return size


@helper
def _refit(searcher: Searcher, candidates: Candidates, dag: Dag, v: int, row: np.ndarray, without: int) -> float:
    change(row, place_of(row, without), -1)
    return climb(searcher, v, row, _offer(searcher, candidates, dag, v, without))


@helper
def _charge(dag: Dag, v: int, sign: float) -> None:
    for j in range(1, dag.parents[v, 0] + 1):
        dag.losses[dag.parents[v, j]] += sign * dag.costs[v, j]


@helper
def _depend(searcher: Searcher, candidates: Candidates, dag: Dag, v: int, without: int, spare: np.ndarray) -> None:
    """Bring v's regression in the dependency network up to date, with what it stands to lose."""
    row = dag.parents[v]
    _charge(dag, v, -1.0)
    dag.scores[v] = _refit(searcher, candidates, dag, v, row, without)
    for j in range(1, row[0] + 1):
        copy_row(row, spare)
        dag.costs[v, j] = dag.scores[v] - _refit(searcher, candidates, dag, v, spare, np.int64(row[j]))  # type: ignore[arg-type]
    _charge(dag, v, 1.0)


@kernel
def build(searcher: Searcher, candidates: Candidates, dag: Dag, trial: Trial, start: int, until: int) -> int:
    """Regress each of the p variables on all its candidates; then, p times, place last the one least missed."""
    p, spare = len(dag.scores), trial.rows[0, 0]
    for step in range(start, 2 * p):
        if searcher.work[0] >= until:
            return step
        if step < p:
            _depend(searcher, candidates, dag, step, step, spare)
            continue
        v, least = 0, math.inf
        for u in range(p):
            if dag.losses[u] < least:
                v, least = u, dag.losses[u]
        searcher.work[0] += 1 + p // 64
        dag.positions[v], dag.losses[v] = 2 * p - step, math.inf
        _charge(dag, v, -1.0)
        for u in candidates.others[candidates.starts[v] : candidates.starts[v + 1]]:
            if dag.positions[u] == 0 and place_of(dag.parents[u], v):
                _depend(searcher, candidates, dag, u, v, spare)
    return 2 * p


@helper
def _passed(
    searcher: Searcher, candidates: Candidates, dag: Dag, v: int, row: np.ndarray, score: float, u: int
) -> float:
    """v's score and row, now that u has changed sides. Most swaps change neither, which is quick to see."""
    if dag.positions[u] < dag.positions[v]:
        searcher.pool[0] = u
        own, best, _, _ = survey(searcher, v, row, np.int64(1))  # type: ignore[arg-type]
        stale = best > own + 1e-6
    else:
        stale = place_of(row, u) > 0
    return (
        _refit(searcher, candidates, dag, v, row, v if dag.positions[u] < dag.positions[v] else u) if stale else score
    )


@inline
def _within(trial: Trial, gap: int, count: int, p: int, share: float) -> float:
    low, high = -trial.edges[gap - 1] if gap else 0.0, -trial.edges[gap] if gap < count else p + 1.0
    return low + (0.05 + 0.9 * share) * (high - low)


@helper
def _move(searcher: Searcher, candidates: Candidates, dag: Dag, trial: Trial, v: int, power: float) -> None:
    """Swap v with one neighbour after another, both ways, and leave it in a gap drawn by its annealed weight."""
    p, count, home = len(dag.scores), 0, 0
    for u in candidates.others[candidates.starts[v] : candidates.starts[v + 1]]:
        count += 1
        trial.others[make_room(trial.edges[:count], trial.others[:count], -dag.positions[u])] = u
        home += dag.positions[u] < dag.positions[v]
    rows, own, theirs, totals = trial.rows, trial.scores[0], trial.scores[1], trial.scores[2]
    copy_row(dag.parents[v], rows[0, home])
    own[home], totals[home], top = dag.scores[v], 0.0, 0.0
    for way in (-1, 1):
        for gap in range(home + way, -1 if way < 0 else count + 1, way):
            j, last = min(gap, gap - way), gap - way
            u = trial.others[j]
            dag.positions[v] = _within(trial, gap, count, p, 0.5)
            copy_row(rows[0, last], rows[0, gap])
            copy_row(dag.parents[u], rows[1, j])
            own[gap] = _passed(searcher, candidates, dag, v, rows[0, gap], own[last], u)
            theirs[j] = _passed(searcher, candidates, dag, u, rows[1, j], dag.scores[u], v)
            totals[gap] = totals[last] + own[gap] - own[last] + theirs[j] - dag.scores[u]
            top = max(top, totals[gap])
    total = 0.0
    for gap in range(count + 1):
        totals[gap] = total = total + math.exp(power * (totals[gap] - top))
    pick, gap = uniform(dag.rng) * total, 0
    while totals[gap] <= pick and gap < count:
        gap += 1
    dag.positions[v], dag.scores[v] = _within(trial, gap, count, p, uniform(dag.rng)), own[gap]
    copy_row(rows[0, gap], dag.parents[v])
    for j in range(min(gap, home), max(gap, home)):
        copy_row(rows[1, j], dag.parents[trial.others[j]])
        dag.scores[trial.others[j]] = theirs[j]
    searcher.work[0] += 1


@kernel
def sweep(
    searcher: Searcher, candidates: Candidates, dag: Dag, trial: Trial, start: int, until: int, power: float
) -> int:
    """Move each variable once."""
    for step in range(start, len(dag.scores)):
        if searcher.work[0] >= until:
            return step
        _move(searcher, candidates, dag, trial, searcher.region[step], power)
    return len(dag.scores)


@kernel
def runners_up(searcher: Searcher, candidates: Candidates, dag: Dag, rows: np.ndarray, changes: np.ndarray) -> None:
    """Each variable's best other regression one change away in this ordering, and the change in score."""
    for v in range(len(rows)):
        size = _offer(searcher, candidates, dag, v, v)
        own, best, dropped, added = survey(searcher, v, dag.parents[v], size)
        copy_row(dag.parents[v], rows[v])
        change(rows[v], dropped, added)
        changes[v] = best - own
