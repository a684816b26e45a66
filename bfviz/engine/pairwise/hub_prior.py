"""The prior on a hub's pairs. Each hub has its own share of followers and size of effects.

A hub is regressed on other hubs alone, so the score tests its other pairs from one end, at half weight. The other half
of their evidence is worked out here, given the pilot's graph.
"""

import math

import numpy as np
from scipy.special import logit

from bfviz.engine.neighbours import as_sets, both_ways, neighbours_of
from bfviz.engine.pairwise.brackets import log_bayes_factors
from bfviz.engine.pairwise.hub_terms import spread_terms
from bfviz.engine.pairwise.many_levels import MANY_LEVELS
from bfviz.engine.pairwise.prior import PairPrior, no_pairs, places_of, plain_prior, with_candidates
from bfviz.engine.scores.bayes import LOCAL, LOCAL_SCALE
from bfviz.engine.scores.regression import Design
from bfviz.engine.scores.regression_margins import pair_log_priors
from bfviz.engine.scores.regression_tests import pair_tests

TESTED_A_FOLLOWER = 20  # A hub's candidates are those closest to it, this many for each that clearly goes with it.
CLEAR = 15.0  # the statistic of one that does
SHARES, SCALES = 24, 16  # on the grid that each hub's are chosen from
MOST_SHARE = 0.2  # At a larger share, one test in twenty would pass by chance.
RIVALS = 3  # Each test also holds fixed this many hubs, the closest to its own, so that it cannot settle a tie.
MOST_BRIDGES = 4  # More variables that go with two hubs are their followers, and no path between them.
MOST_EVIDENCE = 8.0  # A log Bayes factor counts up to this, so that the chains can still overrule the pilot.


def with_hubs(
    prior: PairPrior, design: Design, hubs: np.ndarray, edges: np.ndarray, curves: np.ndarray, scale: float
) -> PairPrior:
    """A prior with plain terms, given these hubs and the candidates and terms for them."""
    if not hubs.any():
        return prior
    arcs, rivals = _closest(design, hubs)
    around = neighbours_of(edges, np.ones(len(edges)), design.widths, design.n, np.flatnonzero(hubs))
    given = np.hstack([around[arcs[:, 1]], rivals[arcs[:, 0]]])
    z, freedom, _ = pair_tests(design, arcs, as_sets(np.where(given == arcs[:, :1], -1, given)))
    log_bf = log_bayes_factors(LOCAL, design.n * scale, z, freedom)
    margins, fitted, log_odds = pair_log_priors(prior.margins, arcs), log_bf.copy(), np.zeros(design.p)
    for hub in np.flatnonzero(hubs) if prior.learns_density else ():
        own = arcs[:, 0] == hub
        log_odds[hub], fitted[own] = _followers(design, z[own], freedom[own], margins[own])
    untested = hubs * (1 - math.log1p(design.n * scale)) / 4
    own_terms = log_odds + untested + spread_terms(design, hubs, edges, prior.margins.needed)
    among = np.flatnonzero(hubs)[np.column_stack(np.triu_indices(hubs.sum(), 1))]
    bent = curves[hubs[curves[:, 1]] & ~hubs[curves[:, 0]]]
    plain = plain_prior(prior.margins, own_terms, prior.learns_density)._replace(hubs=hubs)
    prior = with_candidates(plain, np.r_[prior.candidates, arcs, among, bent])
    terms = prior.terms.copy()
    other_half = (np.minimum(fitted, MOST_EVIDENCE) + fitted - log_bf) / 2
    terms[places_of(prior, arcs)] = log_odds[arcs[:, 0]] + margins + other_half
    terms[places_of(prior, bent)] += prior.margins.needed  # The curve has passed a far stricter test, and may be held.
    terms[places_of(prior, among)] -= _bridged(design, hubs, among, edges) / 2
    return prior._replace(terms=terms)


def likely_followers(design: Design, hubs: np.ndarray) -> np.ndarray:
    """(m, 2) hubs and the variables that clearly go with them, given their rivals."""
    if not hubs.any():
        return no_pairs()
    arcs, rivals = _closest(design, hubs)
    z, freedom, _ = pair_tests(design, arcs, as_sets(rivals[arcs[:, 0]]))
    return arcs[_clear(z, freedom)]


def _closest(design: Design, hubs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(m, 2) hubs and the other variables that may follow them, and (p, any) each hub's rivals."""
    rows, arcs, rivals = design.correlations.factor[: design.first[-1]], [], np.full((design.p, RIVALS), -1)
    for hub in np.flatnonzero(hubs):
        products = rows[slice(*design.first[hub : hub + 2])] @ rows.T
        z = design.n * np.maximum.reduceat((products**2).max(axis=0), design.first[:-1])
        order = np.argsort(-z, kind="stable")
        others = order[hubs[order] & (order != hub) & (design.widths[order] <= MANY_LEVELS)][:RIVALS]
        rivals[hub, : len(others)] = others
        tested = order[~hubs[order]][: TESTED_A_FOLLOWER * np.count_nonzero(z > CLEAR)]
        arcs.append(np.c_[np.full(len(tested), hub), tested])
    return np.concatenate(arcs), rivals


def _bridged(design: Design, hubs: np.ndarray, pairs: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """For each pair of hubs, the part of its statistic that comes by way of a few neighbours which are no hubs."""
    arcs, lost = both_ways(edges), np.zeros(len(pairs))
    arcs, whole = arcs[~hubs[arcs[:, 1]]], pair_tests(design, pairs, np.full((len(pairs), 1), -1))[0]
    for place in np.flatnonzero(whole > CLEAR / 2):
        own = arcs[np.isin(arcs[:, 0], pairs[place])]
        z, freedom, _ = pair_tests(design, np.c_[own[:, 1], pairs[place].sum() - own[:, 0]], own[:, :1])
        if 0 < len(bridges := np.unique(own[_clear(z, freedom), 1])) <= MOST_BRIDGES:
            lost[place] = max(whole[place] - pair_tests(design, pairs[[place]], bridges[None])[0][0], 0)
    return lost


def _clear(z: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    return z > CLEAR + 2 * (freedom - 1)


def _followers(design: Design, z: np.ndarray, freedom: np.ndarray, margins: np.ndarray) -> tuple[float, np.ndarray]:
    """At the share of followers and the scale that suit a hub's tests best: its log odds, and their log factors."""
    shares = np.geomspace(1 / design.p, MOST_SHARE, SHARES)[:, None]
    spreads = np.geomspace(1, LOCAL_SCALE * design.n, SCALES)
    log_bf = np.array([log_bayes_factors(LOCAL, spread, z, freedom) for spread in spreads])
    fits = np.array([np.logaddexp(0, logit(shares) + each + margins).sum(axis=1) for each in log_bf])
    scale, share = np.unravel_index(np.argmax(fits + design.p * np.log1p(-shares.T)), fits.shape)
    return float(logit(shares[share, 0])), log_bf[scale]
