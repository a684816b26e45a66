"""From the chains' counts to probabilities and their Monte Carlo errors."""

from typing import Any

import numpy as np

from bfviz.engine.mcmc.graphs import Graphs
from bfviz.engine.mcmc.summary import ALWAYS_LISTED, CliqueTests, EdgeTests, Estimates, Summary, worth_listing
from bfviz.engine.mcmc.tally import ARC, CLIQUE, EDGE, Tally, contents, make_tally, record_all
from bfviz.engine.problem import Problem
from bfviz.engine.scores.bayes import fill_log_bf
from bfviz.engine.scores.cliques import Score
from bfviz.engine.scores.evidence import clique_tests, edge_tests, observed_tests


def tally_of(graphs: np.ndarray, weights: np.ndarray, directed: bool) -> Tally:
    """The counts of a few given graphs."""
    tally = make_tally(graphs.shape[1], directed, batches=1)
    record_all(tally, np.array(graphs, np.int32), np.array(weights, float))
    return tally


def summarise(
    problem: Problem, tallies: list[Tally], score: Score, best: np.ndarray, graphs: np.ndarray, **rest: Any
) -> Summary:
    """The summary of these counts, with each edge tested given the rest of its most probable clique.

    `best` and `graphs` are rows of parents, and `rest` are the other fields of `Summary`.
    """
    edges, arcs, cliques = (estimate(tallies, kind) for kind in (EDGE, ARC, CLIQUE))
    given = companions(edges.members, cliques.members)
    z, df, sign = edge_tests(score, edges.members[:, 0], edges.members[:, 1], given)
    log_bf, spread = np.empty(len(z)), np.full(len(z), score.spread)
    # Cells that were drawn from the graph would flatter its edges. A run from bfviz 0.2 shows what it showed there.
    if len(problem.missing) and not problem.legacy:
        sets = np.column_stack([given, edges.members[:, :2]])
        retested = np.isin(sets, problem.missing[:, 0]).any(axis=1) & (edges.probability >= ALWAYS_LISTED)
        z[retested], _, sign[retested], rows = observed_tests(problem.values, problem.levels, sets[retested])
        spread[retested] *= rows.clip(1) / problem.n
    fill_log_bf(score.prior, spread, z, df.clip(1), log_bf)
    return Summary(
        edges=edges,
        edge_tests=EdgeTests(z, df, log_bf, sign, given),
        cliques=cliques,
        clique_tests=CliqueTests(*clique_tests(score, cliques.members)),
        arcs=arcs,
        best=Graphs.of_rows(best[None]),
        graphs=Graphs.of_rows(graphs),
        **rest,
    )


def estimate(tallies: list[Tally], kind: int) -> Estimates:
    """Pool the chains, each of which has at least one sample, with equal weights."""
    tables = [contents(tally) for tally in tallies]
    rows = [np.flatnonzero(table["keys"] & 3 == kind) for table in tables]
    keys, places = np.unique(
        np.concatenate([t["keys"][r] for t, r in zip(tables, rows, strict=True)]), return_inverse=True
    )
    by_chain, row_of = np.zeros((len(keys), len(tables))), np.full((len(keys), len(tables)), -1)
    for c, (table, own) in enumerate(zip(tables, np.split(places, np.cumsum([len(r) for r in rows])), strict=False)):
        by_chain[own, c], row_of[own, c] = table["counts"].sum(axis=1)[rows[c]] / table["samples"].sum(), rows[c]
    probability = by_chain.mean(axis=1).clip(0, 1)
    order = worth_listing(probability)
    probability, by_chain, row_of = probability[order], by_chain[order], row_of[order]

    members = np.zeros((len(order), tallies[0].members.shape[1]), np.int64)
    squares, halves, batches = np.zeros(len(order)), [], 0
    for table, own in zip(tables, row_of.T, strict=True):
        samples = table["samples"][table["samples"] > 0]
        counts = np.zeros((len(order), len(samples)))
        counts[own >= 0] = table["counts"][own[own >= 0]][:, table["samples"] > 0]
        members[own >= 0] = table["members"][own[own >= 0]]
        squares += (((counts - probability[:, None] * samples) / samples.sum()) ** 2).sum(axis=1)
        batches += len(samples)
        for half in np.array_split(np.arange(len(samples)), min(len(samples), 2)):
            halves.append(counts[:, half].sum(axis=1) / samples[half].sum())
    error = np.sqrt(squares * batches / max(batches - 1, 1)) / len(tables)
    if kind != ARC:
        members = np.sort(members.view(np.uint64), axis=1).view(np.int64)  # in order, with the padding last
    return Estimates.of(members, by_chain, error, np.array(halves))


def companions(edges: np.ndarray, cliques: np.ndarray) -> np.ndarray:
    """For each edge, the other members of the first clique that holds it, -1 padded. Both have members in order."""
    i, j = np.triu_indices(cliques.shape[1], 1)
    clique, pair = np.nonzero(cliques[:, j] >= 0)
    codes, first = np.unique(cliques[clique, i[pair]] << 32 | cliques[clique, j[pair]], return_index=True)
    wanted = edges[:, 0] << 32 | edges[:, 1]
    held = np.isin(wanted, codes)
    given = np.full((len(edges), cliques.shape[1]), -1)
    given[held] = cliques[clique[first[np.searchsorted(codes, wanted[held])]]]
    return np.where((given == edges[:, :1]) | (given == edges[:, 1:2]), -1, given)
