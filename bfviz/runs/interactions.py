"""Interactions in a run's summary. No sampler's regressions hold a product, so its edges and tests are added here."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from bfviz.engine.interactions import Interactions
from bfviz.engine.mcmc.summary import EdgeTests, Estimates, Summary
from bfviz.engine.neighbours import around_both, neighbours_of, places_among
from bfviz.engine.scores.regression import Design
from bfviz.engine.scores.regression_tests import pair_tests
from bfviz.priors import log_bayes_factor


def with_edges(summary: Summary, interactions: Interactions, design: Design, prior: str, scale: float) -> Summary:
    """For a model that cannot see them: a pair has an edge if the model gives it one or a product does."""
    links, old = interactions.links(), summary.edges
    new = links.pairs[places_among(links.pairs, old.members[:, :2]) < 0]
    pairs = np.r_[old.members[:, :2], new]

    def extended(values: np.ndarray, fill: float = 0.0) -> np.ndarray:
        return np.r_[values, np.full((len(new), *values.shape[1:]), fill, values.dtype)]

    missed = 1 - np.r_[expit(links.evidence), 0.0][places_among(pairs, links.pairs)]
    by_chain = 1 - (1 - extended(old.by_chain)) * missed[:, None]
    error, drift = extended(old.error) * missed, extended(old.drift) * missed
    edges = Estimates(pairs, by_chain.mean(axis=1), by_chain, error, extended(old.rhat, 1.0), drift)

    order = np.argsort(-edges.probability, kind="stable")
    edges = Estimates(*(field[order] for field in edges))
    given = around_both(neighbours_of(edges.members, edges.probability, design.widths, design.n), edges.members)
    z, df, sign = pair_tests(design, edges.members, given)
    return replace(
        summary,
        edges=edges,
        edge_tests=EdgeTests(z, df, log_bayes_factor(z, df, design.n, prior, scale), sign, given),
        best=summary.best.with_edges(links.pairs),
        graphs=summary.graphs.with_edges(links.pairs),
        interactions=interactions,
    )


def with_tests(summary: Summary, n: float, prior: str, scale: float) -> Summary:
    """An edge that is mostly a product is tested by its line and its product together, and has no sign."""
    z, df, log_bf, sign, given = (np.array(field) for field in summary.edge_tests)
    places, links = summary.interactions.links().outweighing(summary.edges.members[:, :2], z)
    z[places], df[places], sign[places] = z[places] + links.z, df[places] + links.df, 0
    log_bf[places] = log_bayes_factor(z[places], df[places], n, prior, scale)
    return replace(summary, edge_tests=EdgeTests(z, df, log_bf, sign, given))
