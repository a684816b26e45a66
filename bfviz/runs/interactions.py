"""Interactions in a run's tests. No sampler's regressions hold a product, so its statistics are added here."""

from dataclasses import replace

import numpy as np

from bfviz.engine.mcmc.summary import CliqueTests, EdgeTests, Summary
from bfviz.engine.scores.regression import Design
from bfviz.priors import log_bayes_factor


def with_tests(summary: Summary, design: Design, prior: str, scale: float) -> Summary:
    """An edge that is mostly a product is tested with it, and has no sign. So is a clique that holds its variables."""
    interactions, n = summary.interactions, design.n
    z, df, log_bf, sign, given = (np.array(field) for field in summary.edge_tests)
    places, links = interactions.links().outweighing(summary.edges.members[:, :2], z)
    z[places], df[places], sign[places] = z[places] + links.z, df[places] + links.df, 0
    log_bf[places] = log_bayes_factor(z[places], df[places], n, prior, scale)

    cliques = CliqueTests(*(np.array(field, float) for field in summary.clique_tests))
    for triple, gain, width in zip(interactions.triples, interactions.z[:, 0], interactions.df[:, 0], strict=True):
        holding = np.isin(summary.cliques.members, triple).sum(axis=1) == (triple < design.p).sum()
        cliques.z[holding] += gain
        cliques.df[holding] += width
        cliques.log_bf[holding] = log_bayes_factor(cliques.z[holding], cliques.df[holding], n, prior, scale)
    return replace(summary, edge_tests=EdgeTests(z, df, log_bf, sign, given), clique_tests=cliques)
