"""Cooling a graph through orders of the variables, and keeping the parts of the result that are better."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from bfviz.engine.directed.families import Score, family_scores
from bfviz.engine.directed.orders import Ordering, move_variables
from bfviz.engine.directed.rows import arcs_of, depths, tidied
from bfviz.engine.directed.target import Target

COLDEST = 0.3  # the heat of a last sweep
MOST_PARTS = 32  # that are tried one at a time, if together they make a cycle


def cooling(
    target: Target, score: Score, ordering: Ordering, heat: float, sweeps: int, moves: int, rng: np.ndarray
) -> Iterator[None]:
    """Move every variable in each sweep, pausing after so many `moves`. `heat` is a share of an arc's mean score."""
    p, graph, shuffler = target.p, ordering.graph, np.random.default_rng(rng)
    hottest = heat * target.log_posterior(graph, family_scores(score, graph)) / max(graph[:, 0].sum(), 1)
    for now in np.geomspace(max(hottest, COLDEST), COLDEST, sweeps):
        for some in np.split(shuffler.permutation(p), range(moves, p, moves)):
            move_variables(ordering, score, some, target.price(max(graph[:, 0].sum(), 1)), now, rng)
            yield


def better_parts(target: Target, score: Score, graph: np.ndarray, other: np.ndarray, least_gain: float) -> np.ndarray:
    """`graph`, with each part of `other` that gains this much. A part is families that turned arcs tie together."""
    p, other, arcs = target.p, tidied(other), arcs_of(graph)
    turned = arcs[np.isin(arcs @ [p, 1], arcs_of(other) @ [1, p])]
    parts = connected_components(coo_array((np.ones(len(turned)), tuple(turned.T)), shape=(p, p)), directed=False)[1]
    gains = family_scores(score, other) - family_scores(score, graph)
    gains = np.bincount(parts, gains - target.price(len(arcs)) * (other[:, 0] - graph[:, 0]))
    wanted = np.argsort(-gains)[: np.count_nonzero(gains > least_gain)]
    for chosen in (wanted, *wanted[:MOST_PARTS]):
        trial = np.where(np.isin(parts, chosen)[:, None], other, graph)
        if depths(trial) is not None:
            graph = trial
            if chosen is wanted:
                return graph
    as_it_is, as_other = (target.log_posterior(each, family_scores(score, each)) for each in (graph, other))
    return other if as_other > as_it_is + least_gain else graph
