"""Missing cells on tables: filling them in from a graph, without letting them count as evidence for it."""

import networkx as nx
import numpy as np
from scipy.special import xlogy

from bfviz.engine.directed.families import family_scores
from bfviz.engine.directed.rows import arcs_of, graph_of
from bfviz.engine.directed.tables import Tables, make_tables
from bfviz.engine.directed.target import Target, plain_rules
from bfviz.engine.mcmc.impute import redraw
from bfviz.engine.problem import Problem
from bfviz.engine.scores.regression_margins import needed_statistic
from bfviz.engine.scores.table import make_table
from bfviz.engine.starting import eliminated

WEAK = 15.0  # Drawn cells cannot have made a log Bayes factor above this out of nothing.


def observed_forest(problem: Problem, pairs: np.ndarray) -> np.ndarray:
    """The best forest of these pairs (Chow and Liu 1968), each judged on the rows that hold it, as a graph.

    Cells are first filled in from this. Random ones would blur a hub, whose neighbours would link up around it.
    """
    forest, codes = nx.Graph(), problem.values + np.int16(1)
    for a, b in pairs.tolist():
        shape = problem.levels[a] + 1, problem.levels[b] + 1
        counts = np.bincount(codes[a] * shape[1] + codes[b], minlength=shape[0] * shape[1]).reshape(shape)[1:, 1:]
        rows = max(counts.sum(), 1)
        z = 2 * xlogy(counts, counts * rows / np.outer(counts.sum(axis=1), counts.sum(axis=0)).clip(1)).sum()
        excess = z - (shape[0] - 2) * (shape[1] - 2) + 1 - needed_statistic(rows, problem.p)
        if excess > 0:
            forest.add_edge(a, b, weight=excess / rows)
    arcs = eliminated(nx.maximum_spanning_tree(forest), nx.Graph(), directed=True)[0]
    return graph_of(np.array(arcs, np.int64).reshape(-1, 2), problem.p, 1)


def redrawn_cells(
    problem: Problem, completed: np.ndarray, graph: np.ndarray, sweeps: int, rng: np.ndarray
) -> np.ndarray:
    """A level for each missing cell, after Gibbs sweeps under this graph that start from the `completed` table."""
    table = make_table(completed, problem.levels)
    for _ in range(sweeps):
        redraw(table, problem.missing, graph, rng)
    return table.codes[tuple(problem.missing.T)]


def borne_out(problem: Problem, target: Target, graph: np.ndarray) -> np.ndarray:
    """The graph without each weak arc that fails on the rows that hold both its ends. Drawn cells would entrench it."""
    if not len(problem.missing) or not isinstance(target.data, Tables):
        return graph
    arcs, score, kept = arcs_of(graph), target.score(cached=False), []
    gains = family_scores(score, graph)[arcs[:, 1]] - family_scores(score, graph, arcs)
    for (tail, head), gain in zip(arcs, gains, strict=True):
        rows = (problem.values[[tail, head]] >= 0).all(axis=0)
        if gain < WEAK and 1 < rows.sum() < problem.n:
            family = np.r_[head, graph[head, 1 : 1 + graph[head, 0]]]
            tables = make_tables(target.data.columns.codes[family][:, rows], problem.levels[family])
            gain = _gain_of_parent(tables, family.tolist().index(tail), target.scale)
        kept.append(gain > target.price(len(arcs)))
    return graph_of(arcs[np.array(kept, bool)], problem.p, graph.shape[1] - 1)


def _gain_of_parent(tables: Tables, parent: int, scale: float) -> float:
    """The log Bayes factor of one parent, where the first variable is the child of all the others."""
    count = len(tables.columns.codes) - 1
    score = Target(tables, plain_rules(1 + count, count), sparse=False, scale=scale).score(cached=False)
    whole, without = family_scores(score, np.r_[count, 1 : 1 + count][None], np.array([(0, 0), (parent, 0)]))
    return float(whole - without)


def gap_terms(problem: Problem, pairs: np.ndarray, scale: float) -> np.ndarray:
    """For pairs that were linked when cells were drawn, terms in the log prior of their arcs.

    Drawn cells repeat whatever the graph says of its neighbours. Each such pair is therefore asked for as much more
    evidence as makes it pass its test on the rows that hold both ends.
    """
    observed = problem.values >= 0
    shared = (observed[pairs[:, 0]] & observed[pairs[:, 1]]).sum(axis=1).clip(1)
    freedom = (problem.levels[pairs] - 1).prod(axis=1)
    needed = freedom - 1 + needed_statistic(problem.n * scale, problem.p)
    return -needed * (problem.n / shared - 1) / 2
