"""Interactions in a run's summary. No sampler's regressions hold a product, so its edges and tests are added here."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from bfviz.engine.interactions import Interactions
from bfviz.engine.mcmc.summary import CliqueTests, EdgeTests, Estimates, Summary
from bfviz.priors import log_bayes_factor


def with_edges(summary: Summary, interactions: Interactions) -> Summary:
    """For a model that cannot see them: a pair or a triple is linked if the model says so or a product does."""
    links, whole = interactions.links(), interactions.evidence.all(axis=1)
    edges, rows = _joined(summary.edges, links.pairs, links.evidence)
    triples, evidence = np.sort(interactions.triples[whole]), interactions.evidence[whole].min(axis=1)
    cliques, clique_rows = _joined(summary.cliques, triples, evidence)
    *tests, given = summary.edge_tests
    return replace(
        summary,
        edges=edges,
        edge_tests=EdgeTests._make([*(_taken(field, rows) for field in tests), _taken(given, rows, -1)]),
        cliques=cliques,
        clique_tests=CliqueTests(*(_taken(field, clique_rows) for field in summary.clique_tests)),
        best=summary.best.with_edges(links.pairs),
        graphs=summary.graphs.with_edges(links.pairs),
        interactions=interactions,
    )


def with_tests(summary: Summary, n: float, prior: str, scale: float) -> Summary:
    """An edge that is mostly a product is tested with it, and has no sign. So is a clique that holds all three."""
    interactions = summary.interactions
    z, df, log_bf, sign, given = (np.array(field) for field in summary.edge_tests)
    places, links = interactions.links().outweighing(summary.edges.members[:, :2], z)
    z[places], df[places], sign[places] = z[places] + links.z, df[places] + links.df, 0
    log_bf[places] = log_bayes_factor(z[places], df[places], n, prior, scale)

    cliques = CliqueTests(*(np.array(field, float) for field in summary.clique_tests))
    for triple, gain, width in zip(interactions.triples, interactions.z[:, 0], interactions.df[:, 0], strict=True):
        holding = np.isin(summary.cliques.members, triple).sum(axis=1) == len(triple)
        cliques.z[holding] += gain
        cliques.df[holding] += width
        cliques.log_bf[holding] = log_bayes_factor(cliques.z[holding], cliques.df[holding], n, prior, scale)
    return replace(summary, edge_tests=EdgeTests(z, df, log_bf, sign, given), clique_tests=cliques)


def _joined(found: Estimates, members: np.ndarray, log_odds: np.ndarray) -> tuple[Estimates, np.ndarray]:
    """With these further chances for some `members`; and the row of `found` that each comes from, or -1."""
    width, count = max(found.members.shape[1], members.shape[1]), len(found.members)
    padded = [
        np.pad(each, ((0, 0), (0, width - each.shape[1])), constant_values=-1) for each in (found.members, members)
    ]
    listed, firsts, places = np.unique(np.vstack(padded), axis=0, return_index=True, return_inverse=True)
    rows, missed = np.where(firsts < count, firsts, -1), np.ones(len(listed))
    missed[places.ravel()[count:]] = expit(-log_odds)
    by_chain = _taken(found.by_chain, rows) * missed[:, None] + (1 - missed[:, None])
    error, drift = _taken(found.error, rows) * missed, _taken(found.drift, rows) * missed
    joined = Estimates(listed, by_chain.mean(axis=1).clip(0, 1), by_chain, error, _taken(found.rhat, rows, 1), drift)
    order = np.argsort(-joined.probability, kind="stable")
    return Estimates(*(field[order] for field in joined)), rows[order]


def _taken(values: np.ndarray, rows: np.ndarray, otherwise: int = 0) -> np.ndarray:
    """These rows, with `otherwise` for a row of -1."""
    return np.r_[values, np.full((1, *values.shape[1:]), otherwise, values.dtype)][rows]
