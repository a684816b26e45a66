"""From the pairwise chains' counts and draws to a summary.

A candidate's probability is the mean of its probabilities given the rest of the graph, which settles much sooner than
the share of graphs that hold it. Any other pair has that share, until it is made a candidate.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from bfviz.engine.mcmc.graphs import Graphs
from bfviz.engine.mcmc.summary import CliqueTests, EdgeTests, Estimates, PairProbabilities, Summary, worth_listing
from bfviz.engine.neighbours import around_both, neighbours_of
from bfviz.engine.pairwise.brackets import log_bayes_factors
from bfviz.engine.pairwise.chain import Chain
from bfviz.engine.pairwise.cliques import clique_shares
from bfviz.engine.pairwise.prior import PairPrior, codes_of, learnt_log_odds, no_pairs, pair_count, pairs_of
from bfviz.engine.scores.regression import Design
from bfviz.engine.scores.regression_tests import pair_tests, set_tests

MOST_CLIQUES_LISTED = 5000
# Among thousands of unlikely pairs some are drawn a few times by chance, so it takes this many draws to list one.
DRAWS_TO_LIST = 6


class Found(NamedTuple):
    """Probabilities for the candidates, and after them for the other pairs that have been drawn often enough."""

    pairs: np.ndarray  # (m, 2)
    by_chain: np.ndarray  # (m, chains)

    @property
    def probability(self) -> np.ndarray:
        return self.by_chain.mean(axis=1).clip(0, 1)


def pool(chains: list[Chain], prior: PairPrior, least_draws: int = DRAWS_TO_LIST) -> Found:
    """What the chains have found in the rounds that they keep. A chain's graph stands in where it has no count yet."""
    p = len(prior.variable_terms)
    listed, columns, strays = codes_of(prior.candidates, p), [], []
    for chain in chains:
        sums, visits = chain.batches.sum(axis=0).T
        held = 0.0 if visits.all() else np.isin(listed, codes_of(chain.edges, p))
        columns.append(np.where(visits > 0, sums / visits.clip(1), held))
        drawn = codes_of(np.concatenate([no_pairs(), *(chain.draws if len(listed) < pair_count(p) else ())]), p)
        strays.append(drawn[listed[np.searchsorted(listed, drawn).clip(max=len(listed) - 1)] != drawn])
    codes, counts = np.unique(np.concatenate(strays), return_counts=True)
    codes = codes[counts >= least_draws]
    shares = [
        np.bincount(np.searchsorted(codes, own[np.isin(own, codes)]), minlength=len(codes)) / max(len(chain.draws), 1)
        for chain, own in zip(chains, strays, strict=True)
    ]
    return Found(np.r_[prior.candidates, pairs_of(codes, p)], np.r_[np.column_stack(columns), np.column_stack(shares)])


def edge_estimates(found: Found, chains: list[Chain]) -> Estimates:
    """The pairs worth listing, with errors by batch means. A pair that is no candidate has no batches, and no error."""
    probability = found.probability
    order = worth_listing(probability)
    probability, by_chain = probability[order], found.by_chain[order]
    squares, halves, batches = np.zeros(len(order)), [], 0
    for chain, own in zip(chains, by_chain.T, strict=True):
        counted = order < chain.batches.shape[1]
        sums, visits = np.moveaxis(chain.batches[:, np.where(counted, order, 0)] * counted[:, None], 2, 0)
        squares += (((sums - probability * visits) / visits.sum(axis=0).clip(1)) ** 2).sum(axis=0)
        batches += len(sums)
        for half in np.array_split(np.arange(len(sums)), 2):
            total = visits[half].sum(axis=0)
            halves.append(np.where(total > 0, sums[half].sum(axis=0) / total.clip(1), own))
    error = np.sqrt(squares * batches / max(batches - 1, 1)) / len(chains)
    return Estimates.of(found.pairs[order], by_chain, error, np.array(halves))


def unmeasured(members: np.ndarray, probability: np.ndarray) -> Estimates:
    """Estimates that come from one source, with nothing known of their errors."""
    order = worth_listing(probability)
    unknown = np.full(len(order), np.nan)
    return Estimates(members[order], probability[order], probability[order, None], unknown, unknown, unknown)


def summarise(
    design: Design,
    graph_prior: PairPrior,
    effect_prior: tuple[int, float],
    found: Found,
    edges: Estimates,
    graphs: list[np.ndarray],
    **rest: Any,
) -> Summary:
    """Each listed edge is tested given the neighbours of both its ends. `rest` are the other fields of `Summary`."""
    prior, spread = effect_prior[0], design.n * effect_prior[1]
    hubs = np.flatnonzero(graph_prior.hubs)
    given = around_both(neighbours_of(edges.members, edges.probability, design.widths, design.n, hubs), edges.members)
    z, freedom, sign = pair_tests(design, edges.members, given)
    cliques = unmeasured(*clique_shares(graphs, design.p, MOST_CLIQUES_LISTED))
    clique_z, clique_freedom = set_tests(design, cliques.members)
    log_prior_odds = learnt_log_odds(graph_prior, found.pairs, found.probability)
    by_chance = log_bayes_factors(prior, spread, np.ones(1), np.ones(1))[0]  # at the mean of a chance statistic
    return Summary(
        edges=edges,
        edge_tests=EdgeTests(z, freedom, log_bayes_factors(prior, spread, z, freedom), sign, given),
        cliques=cliques,
        clique_tests=CliqueTests(clique_z, clique_freedom, log_bayes_factors(prior, spread, clique_z, clique_freedom)),
        graphs=Graphs(graphs),
        pairs=PairProbabilities(found.pairs, found.probability, float(expit(log_prior_odds + by_chance))),
        log_prior_odds=log_prior_odds,
        hubs=hubs,
        **rest,
    )
